"""Lanes against the real SDKs: known divergences are found at their lines, and nothing else is."""

import os
import random
import signal
import subprocess
import sys

import pytest

import qdebug
from qdebug.api.comparing import compare
from qdebug.comparison.lanes.names import LaneName
from qdebug.comparison.lanes.simulator import shared_worker
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source
from tests.support.corpus import corpus_files
from tests.support.lanes import follow
from tests.support.random_gates import qasm3, random_calls

NATIVE = "qiskit,cirq,pyquil"
LONG = bool(os.environ.get("QDEBUG_TEST_LONG"))
installs = pytest.mark.skipif(not os.environ.get("QDEBUG_TEST_INSTALLS"), reason="QDEBUG_TEST_INSTALLS is not set")


def qasm2(width, lines):
    return "\n".join(['OPENQASM 2.0; include "qelib1.inc";', f"qreg q[{width}];", *lines, ""])


def filler(seed, count, quil=False):
    """Gates that every lane gets right."""
    rng, lines = random.Random(seed), []
    for _ in range(count):
        (a, b), angle = rng.sample(range(5), 2), round(rng.uniform(0, 3), 3)
        choices = [f"h q[{a}];", f"ry({angle}) q[{a}];", f"rz({angle}) q[{a}];", f"cx q[{a}], q[{b}];"]
        lines.append(rng.choice([f"H {a}", f"RY({angle}) {a}", f"CNOT {a} {b}"] if quil else choices))
    return lines


def only(program, lane, **options):
    (result,) = compare(program, on=lane, **options).lanes
    return result


def run_reproducer(result, tmp_path):
    from qdebug.comparison.lanes.names import parse_lanes
    from qdebug.comparison.lanes.simulator import LaneSimulator

    script = tmp_path / "reproducer.py"
    script.write_text(result.divergence.reproducer, encoding="utf-8")
    assert "qdebug" not in result.divergence.reproducer.split("import", 1)[1]
    python = LaneSimulator(parse_lanes(result.name)[0]).worker.python
    return subprocess.run([python, script], capture_output=True, text=True, timeout=120)


def assert_reproduces(result, tmp_path):
    ran = run_reproducer(result, tmp_path)
    assert (ran.returncode, ran.stderr.splitlines()[-1][:9]) == (1, "diverged:"), ran.stderr
    return ran.stdout


def test_cirqs_importer_wraps_the_angle_of_cu3(tmp_path):
    result = compare(qasm2(2, ["h q[0];", "cu3(-0.7,1.1,2.3) q[0],q[1];", "h q[0];"]))
    assert [(lane.name, lane.status, lane.line) for lane in result.lanes] == [
        ("qiskit", "agree", None),
        ("cirq", "agree", None),
        ("pyquil", "agree", None),
        ("qiskit:qasm", "agree", None),
        ("cirq:qasm", "diverged", 4),
    ]
    lane = result.diverged[0]
    assert not result and lane.similarity == pytest.approx(0, abs=1e-9)
    assert lane.divergence.kind == "angle-wrapping"
    assert lane.divergence.actual_matrix[1][1] == pytest.approx(-lane.divergence.expected_matrix[1][1])
    assert "diverged at line 4" in str(result) and "|01&gt;" in result._repr_html_()
    assert "similarity 0.000000" in assert_reproduces(lane, tmp_path)


def test_pyquils_numpy_simulator_ignores_dagger(tmp_path):
    lane = only(Source("s.quil", "H 0\nS 0\nDAGGER S 0\nH 0\n"), "pyquil:numpy")
    assert (lane.status, lane.line, lane.divergence.kind) == ("diverged", 3, "dropped-modifier")
    assert_reproduces(lane, tmp_path)


def test_divergences_buried_in_200_gates():
    text = qasm2(5, [*filler(1, 137), "cu3(7,1.1,2.3) q[3],q[1];", *filler(2, 62)])
    assert only(text, "cirq:qasm").line == 140
    quil = "\n".join([*filler(3, 120, quil=True), "DAGGER S 2", *filler(4, 79, quil=True)])
    assert only(Source("buried.quil", quil), "pyquil:numpy").line == 121
    refused = only(qasm2(5, [*filler(5, 100), "cu(1,2,3,4) q[0],q[1];", *filler(6, 99)]), "cirq:qasm")
    assert (refused.status, refused.line, refused.refusal) == ("refused", 103, "unsupported")


@installs
@pytest.mark.parametrize("buried", [False, True])
@pytest.mark.parametrize(
    ("lane", "before", "gate", "kind", "similarity"),
    [
        ("pyquil:bloqs", "x q[0]; x q[1];", "rccx q[0], q[1], q[2];", "operand-order", 0),
        ("cirq@1.1.0", "h q[0];", "cu3(0.7, 1.1, 2.3) q[0], q[1];", "phase-under-control", 0.4356**0.5),
        ("qiskit:aer@0.12.0", "input float t; x q[0];", "cu(t, 0, 0, 0) q[0], q[1];", "lost-parameters", 0),
    ],
)
def test_divergences_that_need_an_install(lane, before, gate, kind, similarity, buried, tmp_path):
    text = qasm3(5, [before, *filler(7, 150 * buried), gate, *filler(8, 48 * buried)])
    inputs = {"t": "pi"} if "input" in before else {}
    found, today = compare(text, on=[lane, lane.partition("@")[0].removesuffix(":bloqs")], inputs=inputs).lanes
    assert (found.status, found.line, found.divergence.kind) == ("diverged", 4 + 150 * buried, kind)
    assert buried or found.similarity == pytest.approx(similarity, abs=1e-4)
    assert today.status == "agree"
    assert_reproduces(found, tmp_path)


@installs
@pytest.mark.parametrize(
    "lane", ["qiskit@0.23.2", "qiskit:qasm@0.23.2", "qiskit:aer@0.11.2", "cirq:qasm@1.1.0", "cirq:bloqs"]
)
def test_other_versions_run(lane):
    assert only(qasm2(5, filler(9, 40)), lane).status == "agree"


@installs
def test_a_version_that_does_not_exist_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("QDEBUG_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"cannot install cirq-core==0\.0\.99"):
        compare("qreg q[1]; h q;", on="cirq@0.0.99")
    assert list((tmp_path / "environments").iterdir()) == []


@pytest.mark.parametrize("seed", range(200 if LONG else 8))
def test_random_programs_give_no_false_divergence(seed):
    result = compare(qasm3(6, random_calls(seed, 6, 30)), on=NATIVE, unitary=seed % 4 == 0)
    assert [(lane.status, lane.reason) for lane in result.lanes] == [("agree", "")] * 3


@pytest.mark.parametrize("path", corpus_files("corpus/qasmbench/small/*.qasm"))
def test_qasmbench_gives_no_false_divergence(path):
    if path.stat().st_size > 1200 and not LONG:
        pytest.skip("QDEBUG_TEST_LONG is not set")
    try:
        program = qdebug.load(path)
    except InputError:
        pytest.skip("the file is not valid OpenQASM")
    assert [lane.status for lane in compare(program, on=NATIVE).lanes] == ["agree"] * 3


def test_aer_and_many_controls():
    operands = ", ".join(f"q[{k}]" for k in range(9))
    text = qasm3(
        9, ["input float t;", "h q;", f"ctrl(8) @ ry(t) {operands};", "cu(t, 1, 2, 3) q[0], q[1];", "ch q[2], q[0];"]
    )
    result = compare(text, on=f"{NATIVE},qiskit:aer", inputs={"t": 0.4}, unitary=True)
    assert [lane.status for lane in result.lanes] == ["agree"] * 4


def test_a_recipe_of_ours_does_not_trip_a_simulators_fault():
    assert only(qasm3(3, ["h q;", "ryy(1) q[0], q[1];", "rccx q[0], q[1], q[2];"]), "pyquil:numpy").status == "agree"


def test_a_global_phase_is_no_divergence():
    assert compare(qasm2(2, ["h q;", "rxx(0.3) q[0],q[1];", "rzz(1.1) q[0],q[1];"]), on="cirq:qasm", unitary=True)


def test_unitary_finds_what_the_zero_state_hides():
    text = qasm2(2, ["h q[1];", "cu3(-0.7,1.1,2.3) q[0],q[1];"])
    assert only(text, "cirq:qasm").status == "agree"
    lane = only(text, "cirq:qasm", unitary=True)
    assert (lane.status, lane.line, lane.similarity) == ("diverged", 4, pytest.approx(0, abs=1e-9))


def test_a_program_too_wide_for_states_is_compared_by_operators():
    text = qasm2(60, ["h q;", "cx q[0],q[59];", "cu3(-1,0,0) q[40],q[2];"])
    with pytest.raises(LimitError, match="max_memory="):
        compare(text, on="cirq:qasm", limits=Limits(max_memory=1 << 24))
    assert only(text, "cirq:qasm", unitary=True, limits=Limits(max_memory=1 << 24)).line == 5


@pytest.mark.parametrize("seed", range(3))
def test_every_branch_is_followed_with_its_outcomes_forced(seed):
    lines = ["creg c[2];", "h q;", "measure q[2] -> c[0];", "reset q[2];", "h q[2];", "measure q[2] -> c[1];"]
    result = compare(qasm2(3, [*lines, "if (c == 2) cu3(-1,0,0) q[0],q[1];"]), on="qiskit,cirq:qasm", seed=seed)
    assert [(lane.status, lane.line) for lane in result.lanes] == [("agree", None), ("diverged", 9)]
    assert result.lanes[1].divergence.outcomes == (("q[2] at line 5", 0), ("q[2] at line 8", 1))
    assert (result.paths, result.all_paths) == (4, True)


def test_an_importer_gets_the_users_definitions_and_the_inner_line_is_found():
    lines = [
        "gate twist(t) a, b {",
        "  assert-sup a;",
        "  h b;",
        "  cu3(-t, 0, 0) a, b;",
        "}",
        "h q[0];",
        "twist(0.5) q[0], q[1];",
    ]
    qiskit, cirq = compare(qasm2(2, lines), on="qiskit:qasm,cirq:qasm").lanes
    assert (qiskit.status, cirq.status, cirq.line, cirq.stack) == ("agree", "diverged", 6, [9])


def test_qiskits_importer_binds_parameters_in_alphabetical_order():
    lane = only(qasm3(1, ["gate g(z, a) t { rx(z) t; rz(a) t; }", "g(1, 2) q[0];"]), "qiskit:qasm")
    assert (lane.status, lane.line) == ("diverged", 4)


def test_an_importer_sees_the_spelling_and_not_our_translation():
    lane = only(qasm2(2, ["h q[0];", "cnot q[0], q[1];"]), "qiskit:qasm")
    assert (lane.status, lane.line) == ("refused", 4) and "\"'cnot' is not defined" in lane.reason


def test_a_lane_that_raises_is_reported_at_its_statement_and_the_others_go_on():
    result = compare(qasm3(2, ["h q[0];", "ch q[0], q[1];", "x q[1];"]), on="pyquil:numpy,pyquil")
    assert [(lane.status, lane.line, lane.refusal) for lane in result.lanes] == [
        ("refused", 4, "crash"),
        ("agree", None, None),
    ]
    assert (result.exit_code(), result.exit_code(strict=True)) == (0, 1)


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize(("sent", "refusal"), [("SIGKILL", "crash"), ("SIGSTOP", "hang")])
def test_a_worker_that_dies_or_hangs(sent, refusal):
    from qdebug.comparison.lanes.lockstep import Lockstep
    from qdebug.runtime.interpreter.execution import Execution

    program = qdebug.load(qasm3(1, ["h q;", "t q;", "h q;"]))
    lockstep, execution = Lockstep(program, "qiskit,pyquil"), Execution(program)
    for _ in range(3):
        execution.step()
    assert [lane.status for lane in follow(lockstep, execution)] == ["agree", "agree"]
    lockstep._followers[0].simulator.timeout = 0.3 if refusal == "hang" else 60
    os.kill(shared_worker(sys.executable, "qiskit").worker.pid, getattr(signal, sent))
    execution.step()
    execution.step()
    found = [(lane.status, lane.line, lane.refusal) for lane in follow(lockstep, execution)]
    assert found == [("refused", 4, refusal), ("agree", None, None)]


@pytest.mark.parametrize("version", ["", "1", "latest", "1.1.0 --pre", "../1.1", "1.1.*", "1.1.0\n", "١.١", "1.1;x"])
def test_versions_are_validated(version):
    with pytest.raises(InputError, match="is not a version number"):
        LaneName("cirq", "", version)


def test_wrong_lanes():
    with pytest.raises(InputError, match="did you mean `cirq:qasm`"):
        compare("qreg q[1];", on="cirq:qsam")
    with pytest.raises(InputError, match="imports OpenQASM"):
        compare(Source("a.quil", "H 0\n"), on="cirq:qasm")
