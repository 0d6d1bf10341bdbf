"""Contracts in Quil, through `translate`, in saved circuits and in scripts."""

import pytest
from qiskit import qpy

import qdebug
from qdebug.runtime.options import Options
from qdebug.sdks.translation import translate

PROGRAM = """OPENQASM 3.0;
include "stdgates.inc";
gate add a0, a1, b0, b1 { ccx a0, b0, b1; cx a0, b0; cx a1, b1; }
const int limit = 2;
qubit[2] a;
qubit[2] b;
h a;
assert-op a, b { add a[0], a[1], b[0], b[1]; } == { b = a + b; }
assert-op a, b { cx a, b; } == { if (a != 0) b += a; } where a < limit;
assert-op a { swap a[0], a[1]; t a[1]; } == { t a[0]; swap a[0], a[1]; }
"""
QUIL = """DEFCIRCUIT MYSWAP p q:
    CNOT p q
    CNOT q p
H 0
# assert-op 0, 1 { MYSWAP 0 1; CNOT 0 1 } == { SWAP 0 1 }
# assert-op 0 1 { MYSWAP 0 1 } == { SWAP 0 1 }
# assert-op q[0:1] { CNOT 0 1; X 0 } == { q[0:1] = q[0:1] + 1 }
# assert-op q[0:1] { X 0; CNOT 0 2; CNOT 0 2 } == { q[0:1] += 1; } where q[0] == 0
"""


def verdicts(program):
    return [hit.verdict for hit in qdebug.check(program).assertions]


def test_quil(tmp_path):
    (tmp_path / "swap.quil").write_text(QUIL)
    assert verdicts(tmp_path / "swap.quil") == ["pass", "fail", "pass", "pass"]
    (failure,) = qdebug.check(tmp_path / "swap.quil").failures
    assert (failure.line, failure.counterexample, failure.causes[0].line) == (6, {"q[0]": 0, "q[1]": 1}, 2)


@pytest.mark.parametrize("target", ["qasm2", "qasm3", "quil", "qiskit", "cirq"])
def test_a_translation_keeps_each_verdict(target, tmp_path):
    text = translate(qdebug.load(PROGRAM), target, Options())
    if target in ("qiskit", "cirq"):
        exec(text, variables := {})
        given = variables["circuit"]
    else:
        given = tmp_path / f"translated.{target.rstrip('23')}"
        given.write_text(text)
    assert verdicts(given) == verdicts(PROGRAM) == ["pass", "fail", "pass"]
    if target == "qiskit":
        with (tmp_path / "saved.qpy").open("wb") as file:
            qpy.dump(given, file)
        assert qdebug.check(tmp_path / "saved.qpy").failures[0].counterexample == {"a": 1, "b": 1}


def test_a_contract_that_cannot_be_carried_is_undecided_there():
    text = PROGRAM + "assert-op a { } == { int same = a; a = same; }\n"
    assert verdicts(translate(qdebug.load(text), "qasm3", Options()))[0] == "undecided"


def test_a_script_counts_its_contracts(tmp_path):
    lines = ["import cirq, qdebug", "a, b = map(cirq.NamedQubit, 'ab')", "circuit = cirq.Circuit(cirq.CX(b, a))"]
    lines.append("qdebug.verify(circuit, lambda a, b: {'b': a + b})")
    (tmp_path / "adder.py").write_text("\n".join(lines))
    (failure,) = qdebug.check(tmp_path / "adder.py").failures
    assert (failure.line, failure.counterexample) == (4, {"a": 1, "b": 0})
