"""What a search promises: verified repairs, untouched assertions, and honest words."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

import qdebug
from qdebug.engines.interface import EngineContext
from qdebug.repair.fixing import find_repairs
from qdebug.repair.lead import best_lead
from qdebug.repair.verify.verifier import Verifier
from qdebug.runtime.options import Options
from tests.support.corpus import corpus_path
from tests.support.faulty import V2, V3, statements

SAMPLES = Path(__file__).parents[2] / "samples"
NAMES = sorted(path.name for path in (SAMPLES / "broken").glob("*.qasm"))


def fixed(given, **arguments):
    return find_repairs(qdebug.load(given), Options(), **{"seconds": 300, **arguments})


@pytest.mark.parametrize("name", NAMES)
def test_a_broken_sample_becomes_the_mended_one(name):
    result = fixed(SAMPLES / "broken" / name)
    assert statements(result.repairs[0].source) == statements((SAMPLES / "mended" / name).read_text())
    assert all(qdebug.check(repair.source).ok for repair in result.repairs)


@pytest.mark.parametrize("name", NAMES)
def test_a_passing_program_gets_no_repair(name):
    result = fixed(SAMPLES / "mended" / name)
    assert (result.status, result.repairs, result.notes) == ("pass", [], [])


def test_both_faults_of_the_papers_grover_are_mended():
    repair = fixed(corpus_path("cases/paper/grover-buggy.qasm")).repairs[0]
    assert [change.kind for change in repair.changes] == ["add-control", "insert"]
    assert "cccz q0, q1, q2, flag;" in repair.source
    assert "h q;" in repair.source
    assert qdebug.check(repair.source).ok


@pytest.mark.parametrize("seed", range(6))
def test_a_gate_dropped_from_a_random_circuit_is_put_back(seed):
    chance = random.Random(seed)
    lines = [f"u3({chance.uniform(0.3, 2.8):.3f}, {k}, 0) q[{k}];" for k in range(6)]
    for _ in range(60):
        a, b, c = (f"q[{k}]" for k in chance.sample(range(6), 3))
        angle = f"({chance.uniform(0.2, 3):.3f})"
        choices = [f"h {a}", f"ry{angle} {a}", f"cx {a}, {b}", f"crz{angle} {a}, {b}", f"ccx {a}, {b}, {c}"]
        lines.append(chance.choice(choices) + ";")
    assertion = f"assert-eq q {{ {' '.join(lines)} }}"
    good = "\n".join(["qreg q[6];", *lines, assertion])
    del lines[chance.randrange(6, len(lines))]
    result = fixed("\n".join(["qreg q[6];", *lines, assertion]))
    assert statements(good) in [statements(repair.source) for repair in result.repairs[:3]]


def test_an_arbitrary_unitary_is_offered_only_when_nothing_plainer_works():
    result = fixed(
        V2 + "qreg q[2];\nh q[0];\ncx q[0],q[1];\nassert-eq q { h q[0]; cx q[0],q[1]; u3(0.4,1.1,2.3) q[1]; }"
    )
    assert all(qdebug.check(repair.source).ok for repair in result.repairs)
    assert any("u3(" in repair.description for repair in result.repairs)
    plain = fixed(V2 + "qreg q[2];\nh q[0];\ncx q[0],q[1];\nassert-eq q { |01> + |10> }")
    assert plain.repairs[0].description.startswith("insert `x q[")
    assert not any("u3(" in repair.description for repair in plain.repairs)


def test_equivalent_places_are_one_repair():
    result = fixed(
        "qreg q[3];\nh q[0];\nt q[0];\ncz q[0],q[1];\nh q[2];\nassert-eq q { h q[0]; p(5*pi/4) q[0]; h q[2]; }"
    )
    inserted = [repair for repair in result.repairs if repair.description == "insert `z q[0]`"]
    assert [repair.changes[0].equivalent_lines for repair in inserted] == [(3, 6)]


def test_weak_assertions_are_called_weak():
    result = fixed(V3 + "qubit[2] q;\ncx q[0], q[1];\nassert-sup q;")
    assert result.ambiguous
    assert "too weak" in result.notes[0]
    assert not fixed(SAMPLES / "broken" / "ghz.qasm").ambiguous


def test_contradictory_assertions_get_no_repair():
    result = fixed(
        "qreg q[1];\nh q[0];\nassert-eq q { 1, 0 }\nassert-ineq q { 1, 0 }\nassert-eq q { 1, 0 }", most_edits=1
    )
    assert (result.status, result.repairs, result.complete) == ("fail", [], True)
    assert "may itself be wrong" in result.notes[0]


def test_a_search_that_runs_out_of_time_says_so():
    result = fixed(SAMPLES / "broken" / "adder.qasm", seconds=1e-9)
    assert (result.repairs, result.complete) == ([], False)
    assert "--time-limit" in result.notes[0]


def test_the_caller_can_cancel():
    calls = []

    def advance(_):
        calls.append(None)
        if len(calls) > 200:
            raise TimeoutError

    options = replace(Options(), context=EngineContext(advance=advance))
    with pytest.raises(TimeoutError):
        find_repairs(qdebug.load(SAMPLES / "broken" / "adder.qasm"), options)


def test_a_gate_that_an_assertion_calls_is_not_edited():
    text = "gate prepare a { h a; }\nqreg q[1];\nprepare q[0];\nz q[0];\nassert-eq q { prepare q[0]; }"
    repairs = fixed(text).repairs
    assert repairs
    assert all("gate prepare a { h a; }" in repair.source for repair in repairs)


@pytest.mark.parametrize(
    ("before", "after"),
    [("[0:1]", "[0:0]"), ("test q;", ""), ("turn = 1.0", "turn = 0.0"), ("gate want a { x a; }", "gate want a { }")],
)
def test_an_edit_that_silences_or_changes_an_assertion_is_refused(before, after):
    text = {
        "[0:1]": "qubit q; for int i in [0:1] { assert-eq q { 1, 0 } x q; }",
        "test q;": "gate test a { assert-sup a; } qubit q; test q;",
        "turn = 1.0": "qubit q; float turn = 1.0; assert-eq q { ry(turn) q; }",
        "gate want a { x a; }": "gate want a { x a; } qubit q; assert-eq q { want q; }",
    }[before]
    verifier = Verifier(qdebug.load(text), Options())
    assert not qdebug.check(text.replace(before, after)).failures
    assert not verifier.accepts(verifier.judge(qdebug.load(text.replace(before, after))))


def test_a_reference_gives_the_expected_state():
    good = V2 + "qreg q[3];\ncreg c[3];\nh q[0];\ncx q[0],q[1];\nt q[1];\nmeasure q[0] -> c[0];\ncx q[1],q[2];\n"
    good += "measure q[1] -> c[1];\nmeasure q[2] -> c[2];\n"
    result = fixed(good.replace("cx q[1],q[2]", "cx q[2],q[1]"), reference=qdebug.load(good))
    assert result.repairs[0].source == good
    assert fixed(good, reference=qdebug.load(good.replace("q[", "r["))).status == "pass"


def test_a_reference_may_measure_on_the_way():
    good = (SAMPLES / "mended" / "teleportation.qasm").read_text()
    good = "".join(line for line in good.splitlines(keepends=True) if "assert" not in line)
    result = fixed(good.replace("if (phase_flip) z bob;\n", ""), reference=qdebug.load(good))
    assert statements(result.repairs[0].source) == statements(good)


def test_a_reference_of_another_width_is_an_error():
    with pytest.raises(qdebug.InputError, match="has 3 qubits, but the program has 2"):
        fixed("qreg q[2];\nh q;", reference=qdebug.load("qreg q[3];\nh q;"))


def test_the_best_lead_is_the_first_repair():
    program = qdebug.load(SAMPLES / "broken" / "ghz.qasm")
    assert best_lead(program, Options()).source == fixed(program).repairs[0].source


@pytest.mark.parametrize(
    "text",
    [
        "qreg q[1]; h q; assert-sup q;",
        "qreg q[11]; assert-sup q[0];",
        "qubit q; for int i in [0:500] { z q; } assert-sup q;",
    ],
)
def test_passing_wide_and_long_programs_get_no_lead(text):
    assert best_lead(qdebug.load(text), Options()) is None


def test_an_sdks_circuit_is_pointed_to_translate():
    circuit = pytest.importorskip("qiskit").QuantumCircuit(1)
    circuit.h(0)
    with pytest.raises(qdebug.InputError) as raised:
        fixed(circuit)
    assert "qdebug translate" in raised.value.diagnostics[0].help


def test_more_turns_of_a_loop_are_no_progress():
    text = "qubit[2] q; for int k in [1:{}] {{ assert-eq q[0] {{ |0> }} }} {} assert-sup q[1];"
    programs = [qdebug.load(text.format(*blanks)) for blanks in ((3, ""), (9, ""), (3, "h q[1];"))]
    verifier = Verifier(programs[0], Options())
    assert [verifier.progress(verifier.judge(program)) for program in programs] == [3, 3, 4]


@pytest.mark.parametrize(
    "other", ["z q[same(2)];", "reset q[same(2)];", "c = measure q[same(0)];", "z q[int(measure q[0])];"]
)
def test_a_program_is_repaired_beside_an_index_that_calls_or_measures(other):
    start = f"{V3}\ndef same(int k) -> int {{ return k; }}\nqubit[3] q; bit c;\nh q[0];\n"
    text = f"{start}x q[1];\n{other}\nassert-eq q[1] {{ |0> }}\n"
    assert [hit.verdict for hit in qdebug.check(text).assertions] == ["fail"]
    assert qdebug.check(fixed(text).repairs[0].source).ok
