import json
import math
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator

from tests.support.commands import qdebug
from tests.support.corpus import corpus_path
from tests.support.programs import V3

# One cx on |00>, and the same after two rotations: the circuits of the coverage paper's Figures 1 and 4.
PLAIN = 'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[2];\ncreg c[2];\ncx q[0], q[1];\nmeasure q -> c;\n'
ROTATED = PLAIN.replace("cx", "u(-0.9709814728188881, 7.9, 0) q[0]; u(1.41, 0, -3.11) q[1]; cx")


@pytest.fixture
def cover(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def cover(text, *flags):
        (tmp_path / "a.qasm").write_text(text)
        return qdebug("coverage", "a.qasm", *flags, *([] if "--format" in flags else ["--format", "json"]))

    return cover


def branches(ran):
    return [gate["branches"] for gate in ran.json["gates"]]


def test_the_papers_figures(cover):
    assert (cover(PLAIN).json["gbc"], cover(ROTATED).json["gbc"]) == (50, 100)
    assert branches(cover(ROTATED))[0][1] == pytest.approx(0.21776, abs=1e-5)
    assert [cover(PLAIN, "--fail-under", least).code for least in (50, 50.1)] == [0, 1]


def test_branch_probabilities_are_qiskits(cover):
    for seed in range(15):
        circuit, state, expected = random_circuit(5, 5, max_operands=3, seed=seed), Statevector.from_int(0, 32), []
        plain = QuantumCircuit(5)
        for each in circuit.data:
            if each.name in ("cx", "ccx", "cswap", "crx", "ch", "cu", "h", "u", "rx", "ry", "sx", "swap"):
                qubits, count = (
                    [circuit.find_bit(q).index for q in each.qubits],
                    getattr(each.operation, "num_ctrl_qubits", 0),
                )
                if count:
                    held = [state.probabilities(qubits[: k + 1])[2**k - 1] for k in range(count)]
                    expected.append(pytest.approx([*held, state.probabilities(qubits[:count])[-1]], abs=1e-10))
                plain.append(each.operation, qubits)
                state = state.evolve(each.operation, qubits)
        assert branches(cover(qasm2.dumps(plain))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gate g a, b { cx a, b; } qubit[2] q; g q[0], q[1]; x q[0]; g q[0], q[1];", [[1, 1]]),
        ("gate g a, b { cx a, b; } qubit q;", [[0, 0]]),
        ("def f(qubit a) -> bit { h a; return measure a; } qubit[2] q; if (f(q[0])) cx q[0], q[1];", [[0, 1]]),
        ("def f() -> float { return 1; } qubit[2] q; x q[0]; cp(f()) q[0], q[1];", [[0, 1]]),
        ("qubit[2] q; negctrl @ x q[0], q[1];", [[0, 1]]),
        ("gate g a, b { cx a, b; } qubit[3] q; x q[1]; ctrl @ g q[0], q[1], q[2];", [[0, 0], [1, 0]]),
        ("qubit[3] q; x q[1]; cx q[{0, 1}], q[{2, 0}];", [[1, 1]]),
        ("qubit[2] q; ry(1) q[0]; bit m = measure q[0]; cx q[0], q[1];", [[math.cos(0.5) ** 2, math.sin(0.5) ** 2]]),
        ("qubit[2] q; h q[0]; if (measure q[0]) cx q[0], q[1];", [[0, 1]]),
        ("qubit[2] q; h q[0]; h q[0]; cx q[0], q[1]; assert-eq q { cz q[0], q[1]; }", [[1, 0]]),
    ],
)
def test_branches(cover, text, expected):
    assert branches(cover(V3 + text)) == [pytest.approx(each) for each in expected]


CLASSICAL = V3 + "qubit[2] q;\nbit m = measure q[0];\nif (m) {\ncx q[0], q[1];\n}\ncz q[0], q[1]; // <i>\n"


def test_a_sentence_for_each_miss(cover):
    out = cover(CLASSICAL, "--format", "text").out
    assert out.startswith(
        "a.qasm:3: the condition is never true\na.qasm:6: `cz` never acts: q[0] is never 1\na.qasm: line 4 never runs\n"
    )


def test_an_included_file_counts_once_over_its_users(cover, tmp_path):
    (tmp_path / "lib.inc").write_text("gate g a, b { cx a, b; }")
    (tmp_path / "b.qasm").write_text('include "lib.inc"; qreg q[2]; x q[0]; g q[0], q[1];')
    assert branches(cover('include "lib.inc"; qreg q[2]; g q[0], q[1];', "b.qasm")) == [[1, 1]]


def test_cobertura_and_html(cover):
    root = ElementTree.fromstring(cover(CLASSICAL, "--format", "cobertura").out)
    assert (root.get("line-rate"), root.get("branches-covered"), root.get("branches-valid")) == ("0.8", "2", "6")
    page = cover(CLASSICAL, "--format", "html").out
    assert ("&lt;i&gt;" in page, "<i>" in page, "Gate branch coverage: 25%" in page) == (True, False, True)


def test_the_page_has_a_legend_and_names_the_gate_on_each_badge(cover):
    program = "qubit a; qubit b; cz a, b;"
    page = cover(program, "--format", "html").out
    assert [text for text in ("Legend", "✓ cz held back by a: 1", "✗ cz acts: 0") if text not in page] == []
    (gate,) = cover(program, "--format", "json").json["gates"]
    assert gate["if_missed"] == ["`cz` is never held back by a: it is never 0", "`cz` never acts: a is never 1"]


@pytest.mark.skipif(not shutil.which("lcov"), reason="lcov is not installed")
def test_lcov_reads_the_report(cover):
    cover(CLASSICAL, "--format", "lcov", "-o", "lcov.info")
    command = ["lcov", "--summary", "lcov.info", "--rc", "lcov_branch_coverage=1"]
    summary = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True).stdout
    assert ("4 of 5 lines" in summary, "2 of 6 branches" in summary) == (True, True), summary


@pytest.mark.parametrize(
    "text", [PLAIN, V3 + "qubit[4] q; reset q; h q[0]; ctrl(3) @ x q[0], q[1], q[2], q[3]; h q[1]; cx q[1], q[0];"]
)
def test_a_suggested_input_gives_full_coverage(cover, text):
    (suggestion,) = cover(text, "--suggest").json["suggestions"]
    assert (suggestion["gbc"], cover(suggestion["source"]).json["gbc"]) == (100, 100)


def test_a_branch_that_no_input_reaches(cover):
    ran = cover(V3 + "qubit[2] q; h q[0]; reset q[0]; cx q[0], q[1];", "--suggest", "--format", "text")
    assert "No input that was tried exercises the other 1 gate branch." in ran.out


DYNAMIC = V3 + "gate g a, b { cx a, b; } qubit[3] q; bit[1] m; h q[0]; m[0] = measure q[0]; if (m[0]) { g q[0], q[1]; }"
MANY = V3 + "qubit[3] q; h q[0]; for int k in [0:7] { ccx q[0], q[1], q[2]; }"


@pytest.mark.parametrize("text", [PLAIN, ROTATED, DYNAMIC, MANY], ids=["plain", "rotated", "dynamic", "shared-ancilla"])
def test_counts_of_the_instrumented_program_give_the_same_coverage(cover, tmp_path, text):
    probed = cover(text, "--instrument").json
    circuit = (qasm2 if "OPENQASM 2" in probed["source"] else qasm3).loads(probed["source"])
    counts = AerSimulator(seed_simulator=1).run(circuit, shots=1000).result().get_counts()
    (tmp_path / "counts.json").write_text(json.dumps(counts))
    assert (cover(text, "--from-counts", "counts.json").json["gbc"], probed["warnings"]) == (
        cover(text).json["gbc"],
        [],
    )


def test_a_probe_that_changes_the_results_is_named(cover):
    text = V3 + "qubit[3] q; h q[0];\ncx q[0], q[1];\ncx q[2], q[1];\nh q[0:1]; bit[3] m = measure q;"
    assert [each["line"] for each in cover(text, "--instrument").json["warnings"] if "path" in each] == [2]


@pytest.mark.parametrize("counts", ["[1]", "{", '{"00": 5}', '{"0 00": 0.5}', "{}"])
def test_bad_counts_are_refused(cover, tmp_path, counts):
    (tmp_path / "counts.json").write_text(counts)
    assert cover(PLAIN, "--from-counts", "counts.json").json["errors"][0]["code"] == "invalid-counts"


def test_counts_of_a_program_that_has_its_own_register_named_probe(cover, tmp_path):
    (tmp_path / "counts.json").write_text('{"1 11": 4, "0 00": 6}')
    text = V3 + "qubit[2] q; h q[0]; cx q[0], q[1]; bit[2] probe = measure q;"
    assert cover(text, "--from-counts", "counts.json").json["gates"][0]["branches"] == [0.6, 0.4]


def test_a_433_qubit_adder():
    report = qdebug("coverage", corpus_path("corpus/qasmbench/large/adder_n433.qasm"), "--format", "json").json
    # Its inputs are one basis state, so each gate takes exactly one branch.
    assert all(sorted(gate["branches"])[-2:] == [0, 1] for gate in report["gates"])
    assert 33 < report["gbc"] < 50


def test_a_gate_inside_a_fractional_power_is_left_out_and_named(cover):
    report = cover(V3 + "gate g a, b {\ncx a, b;\n} qubit[2] q; pow(0.5) @ g q[0], q[1];").json
    assert (report["gbc"], report["line_coverage"], "not counted" in report["gates"][0]["missed"][0]) == (
        100,
        100,
        True,
    )


def test_passing_a_definition_does_not_run_the_body_on_its_line(cover):
    ran = cover("qubit[2] q;\ngate unused a, b { cx a, b; }\ngate used a { x a; }\nused q;\n")
    assert ran.json["files"][0]["lines"] == {"1": 1, "2": 0, "3": 2, "4": 1}


def test_misses_on_one_line_have_columns(cover):
    assert cover("qubit[3] q;\nh q[0]; cx q[1], q[2]; ccx q[0], q[1], q[2];", "--format", "text").out.splitlines()[
        :2
    ] == [
        "a.qasm:2:9: `cx` never acts: q[1] is never 1",
        "a.qasm:2:24: `ccx` never acts: q[1] is never 1 while q[0] is 1",
    ]
