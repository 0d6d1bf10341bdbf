"""The front end against other readers and writers of OpenQASM, and against public files."""

import json
import random
import re
from pathlib import Path

import pytest

import qdebug.language.qasm
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_statements
from qdebug.language.qasm.frontend import analyse, parse_expression
from qdebug.language.source.files import read_source
from tests.support.corpus import corpus_files, corpus_path
from tests.support.qasm_trees import TOUR, format_expression, format_statement, problems, read


def test_the_reference_parser_reads_printed_text_as_it_reads_the_original():
    openqasm3 = pytest.importorskip("openqasm3")
    printed = "\n".join(["OPENQASM 3.0;", *map(format_statement, read(TOUR).program.statements)])
    assert openqasm3.parse(printed) == openqasm3.parse(TOUR)


def test_precedence_is_the_reference_parser_s():
    openqasm3 = pytest.importorskip("openqasm3")
    rng = random.Random(5)
    operators = ["||", "&&", "|", "^", "&", "==", "!=", "<", ">=", "<<", ">>", "+", "-", "*", "/", "%", "**"]

    def bracketed(node):
        if hasattr(node, "left"):
            return f"({bracketed(node.left)} {node.operator} {bracketed(node.right)})"
        return f"({node.operator}{bracketed(node.operand)})" if hasattr(node, "operand") else format_expression(node)

    for _ in range(40):
        text = "a" + "".join(f" {rng.choice(operators)} {rng.choice(['', '', '-', '~'])}{name}" for name in "bcde")
        first, second = openqasm3.parse(f"v = {text}; v = {bracketed(parse_expression(text, 3))};").statements
        assert first == second, text


def test_qiskit_agrees_on_which_line_is_wrong():
    qasm2 = pytest.importorskip("qiskit.qasm2")
    rng, rejected = random.Random(11), 0

    def operand():
        return rng.choices(
            ["q[0]", "q[1]", "q[2]", "r[0]", "q", "r", "w", "c[0]", "r[2]", "z"], [9] * 4 + [2] * 3 + [1] * 3
        )[0]

    def statement():
        name, count = rng.choice(
            [("h", 1), ("cx", 2), ("ccx", 3), ("rz(pi/2)", 1), ("g(1)", 2), ("reset", 1)] * 6
            + [("rz(1, 2)", 1), ("cx", 1), ("k", 1)]
        )
        measurement = f"measure {operand()} -> {rng.choice(['c[0]', 'c[1]', 'c', 'c[3]', 'q[0]'])};"
        return measurement if rng.random() < 0.1 else f"{name} {', '.join(operand() for _ in range(count))};"

    head = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; qreg r[2]; qreg w[2]; creg c[3]; gate g(t) a, b { }\n'
    for _ in range(500):
        text, line = head + "\n".join(statement() for _ in range(3)), None
        try:
            qasm2.loads(text)
        except qasm2.QASM2ParseError as error:
            line = int(re.search(r":(\d+),", error.message)[1])
            rejected += 1
        assert next((found.line for found in read(text).errors), None) == line, text
    assert 100 < rejected < 450


def test_qiskit_s_exports_load():
    qiskit = pytest.importorskip("qiskit")
    from qiskit import qasm2, qasm3
    from qiskit.circuit.classical import expr
    from qiskit.circuit.random import random_circuit

    for seed in range(4):
        circuit = random_circuit(5, 6, max_operands=4, measure=True, reset=True, seed=seed)
        circuit.delay(100, 0)
        for text in (qasm2.dumps(circuit), qasm3.dumps(circuit)):
            assert read(text).errors == [], text
    circuit = qiskit.QuantumCircuit(3, 3)
    circuit.rx(2 * qiskit.circuit.Parameter("θ") + 1, 0)
    flag = circuit.add_var("flag", expr.logic_and(circuit.clbits[0], expr.less(circuit.cregs[0], 3)))
    with circuit.while_loop(flag), circuit.for_loop(range(0, 4, 2)) as turn:
        circuit.rz(turn, 1)
        with circuit.if_test(expr.equal(expr.bit_xor(circuit.cregs[0], 5), 1)):
            circuit.break_loop()
    with circuit.switch(circuit.cregs[0]) as case, case(0, 1), circuit.box():
        circuit.x(2)
    assert problems(qasm3.dumps(circuit)) == []


@pytest.mark.parametrize("version", ["2.0", "3.0"])
def test_cirq_s_exports_load(version):
    cirq = pytest.importorskip("cirq")
    circuit = cirq.testing.random_circuit(4, 12, 0.9, random_state=1)
    a, b, *_ = sorted(circuit.all_qubits())
    circuit.append([cirq.ISWAP(a, b) ** 0.3, cirq.measure(a, key="a b"), cirq.X(b).with_classical_controls("a b")])
    assert problems(circuit.to_qasm(version=version)) == []


@pytest.mark.parametrize("path", corpus_files("corpus/qasmbench/*/*.qasm"))
def test_qasmbench_loads_or_fails_where_qiskit_does(path):
    expected = json.loads(corpus_path("corpus/qasmbench/expected.json").read_text())
    invalid = expected[f"{path.parent.name}/{path.name}"].get("invalid")
    lines = [found.line for found in analyse(read_source(path)).diagnostics]
    assert lines[:1] == ([int(invalid.partition(",")[0])] if invalid else [])


FAULTY_LINES = {
    "arrays": [76],
    "cphase": [9],
    "dd": [25],
    "msd": [48, 80, 115, 156, 161, 164],
    "scqec": [53, 76],
    "varteleport": [31],
    "vqe": [25, 25, 65],
    "repeated-operand": [5],
    "undeclared-register": [6, 6],
}


@pytest.mark.parametrize(
    "path",
    [
        *corpus_files("corpus/openqasm-examples/*.qasm"),
        *corpus_files("corpus/mqt-debugger/*.qasm"),
        *corpus_files("cases/*/*.qasm"),
    ],
)
def test_examples_load_or_fail_on_their_own_faults(path):
    analysis = analyse(read_source(path))
    assert [found.line for found in analysis.errors] == FAULTY_LINES.get(path.stem, [])
    written = len(re.findall(r"^\s*assert-", path.read_text(encoding="utf-8"), re.MULTILINE))
    assert sum(isinstance(each, s.Assertion) for each in all_statements(analysis.program.statements)) == written


def test_every_code_is_documented():
    documented = (Path(__file__).parents[3] / "docs/diagnostics.md").read_text(encoding="utf-8")
    sources = "".join(
        path.read_text(encoding="utf-8") for path in Path(qdebug.language.qasm.__file__).parent.rglob("*.py")
    )
    codes = set(re.findall(r'(?:Diagnostic|InputError|error|warn|misspelt)\(\s*"([a-z-]+)",', sources))
    assert len(codes) > 30
    assert [code for code in sorted(codes) if f"`{code}`" not in documented] == []
