"""`qdebug.verify` on the circuits of each SDK."""

import math

import cirq
import numpy as np
import pytest
from qiskit import QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit.library import CCXGate, QFTGate
from qiskit.quantum_info import Operator, random_unitary
from qiskit.transpiler import CouplingMap

import qdebug


def add(a, b):
    return {"b": a + b}


def ripple(width, toffoli="ccx"):
    a, b, carry = QuantumRegister(width, "a"), QuantumRegister(width, "b"), QuantumRegister(1, "carry")
    circuit, triples = QuantumCircuit(a, b, carry), list(zip([carry[0], *a], b, a, strict=False))
    for c, y, x in triples:
        circuit.cx(x, y)
        circuit.cx(x, c)
        getattr(circuit, toffoli)(c, y, x)
    for c, y, x in reversed(triples):
        getattr(circuit, toffoli)(c, y, x)
        circuit.cx(x, c)
        circuit.cx(c, y)
    return circuit


def fourier(width, skipped=None):
    a, b = QuantumRegister(width, "a"), QuantumRegister(width, "b")
    circuit = QuantumCircuit(a, b)
    circuit.append(QFTGate(width), b)
    for j in range(width):
        for k in range(width - j):
            if (j, k) != skipped:
                circuit.cp(math.tau * 2 ** (j + k - width), a[j], b[k])
    circuit.append(QFTGate(width).inverse(), b)
    return circuit


@pytest.mark.parametrize("toffoli", ["ccx", "rccx"])
@pytest.mark.parametrize(("basis", "level"), [(["h", "t", "tdg", "cx"], 0), (["rz", "sx", "cx"], 1)])
def test_a_wide_adder_is_proved_however_its_toffolis_are_spelled(toffoli, basis, level):
    circuit = transpile(ripple(24, toffoli), basis_gates=basis, optimization_level=level)
    assert qdebug.verify(circuit, add).ok
    circuit.ccz(0, 20, 40)
    assert "not the right phase" in str(qdebug.verify(circuit, add))


def test_a_fourier_adder():
    assert qdebug.verify(fourier(5), add).ok
    assert qdebug.verify(fourier(5, skipped=(2, 1)), add).counterexample["a"] & 4


def test_a_relative_phase_toffoli_is_no_toffoli():
    circuit = QuantumCircuit(3)
    circuit.rccx(0, 1, 2)
    for specification in (CCXGate(), Operator(CCXGate()), lambda q: {"q": q ^ 4 * (q % 4 == 3)}):
        result = qdebug.verify(circuit, specification)
        assert (result.ok, result.verdict, result.counterexample) == (False, "fail", None)


def test_branches_and_remainders_are_traced():
    def branching(a, b):
        total = a + b
        if total >= 2**32:
            return {"b": total - 2**32}
        return {"b": total}

    circuit = ripple(32)
    assert qdebug.verify(circuit, branching).ok
    modular = lambda a, b: {"b": (a + b) % 4_000_000_007}  # noqa: E731
    assert qdebug.verify(circuit, modular, where=lambda a, b: a < 2**30 and b < 2**30).ok
    example = qdebug.verify(circuit, modular).counterexample
    assert example["a"] + example["b"] >= 4_000_000_007
    rare = qdebug.verify(circuit, lambda a, b: {"b": 0 if a == 123456789 and b == 42 else a + b})
    assert rare.counterexample == {"a": 123456789, "b": 42}


@pytest.mark.parametrize(
    "specification",
    [lambda a, b: {"b": int(str(a)) + b}, lambda a, b: {"b": a + b if isinstance(a, int) else b}],
)
def test_a_function_that_cannot_be_traced_is_run_on_integers(specification):
    assert qdebug.verify(ripple(7), specification).ok
    wide = qdebug.verify(ripple(16), specification)
    assert wide.verdict == "undecided"
    assert "inputs that were tried" in str(wide)


def test_the_text_is_the_whole_diagnosis():
    circuit = ripple(4)
    circuit.ccx(0, 4, 8)
    result = qdebug.verify(circuit, add)
    assert result.counterexample == {"a": 1, "b": 0}
    for words in ("carry ends as 1, not 0", "came out:  a = 1, b = 1, carry = 1", "last writes carry[0]"):
        assert words in str(result)
    replayed = qdebug.Session(result.replay).resume().hit
    assert "carry ends as 1" in replayed.message
    assert (replayed.kind, [cause.kind for cause in replayed.causes]) == ("op", [])


def test_a_transpiled_circuit_is_read_through_its_layout():
    routed = transpile(ripple(2), coupling_map=CouplingMap.from_line(7), optimization_level=1, seed_transpiler=3)
    assert qdebug.verify(routed, add).ok
    assert qdebug.verify(routed, ripple(2)).ok
    assert qdebug.verify(routed, lambda a, b: {"b": a ^ b}).counterexample == {"a": 1, "b": 1}


def test_cirq_keeps_its_own_order_of_bits():
    (a0, a1), (b0, b1) = (cirq.NamedQubit.range(2, prefix=name) for name in "ab")
    circuit = cirq.Circuit(cirq.CCX(a1, b1, b0), cirq.CX(a0, b0), cirq.CX(a1, b1))
    assert qdebug.verify(circuit, add).ok
    assert qdebug.verify(circuit, circuit.unitary()).ok
    assert "opposite order" in str(qdebug.verify(circuit, add, registers={"a": [a1, a0], "b": [b1, b0]}))
    matrix = random_unitary(4, seed=1).data
    assert qdebug.verify(cirq.MatrixGate(matrix), matrix).ok
    assert qdebug.verify(cirq.Circuit(cirq.CX(a0, a1)), cirq.CX).ok
    assert not qdebug.verify(cirq.Circuit(cirq.X(a0), cirq.I(a1)), cirq.Circuit(cirq.X(a1))).ok
    assert qdebug.verify(cirq.Circuit(cirq.X(a0)), cirq.Circuit(cirq.X(a0), cirq.Z(a1))).verdict == "fail"


def test_pyquil():
    pytest.importorskip("pyquil")
    from pyquil import Program
    from pyquil.gates import CCNOT, CNOT
    from pyquil.simulation.tools import program_unitary

    program = Program(CCNOT(0, 3, 4), CNOT(0, 3), CNOT(1, 4))
    assert qdebug.verify(program, add, registers={"a": [0, 1], "b": [3, 4]}).ok
    assert qdebug.verify(program, program_unitary(program, 5)).ok
    assert qdebug.verify(program, Program(CNOT(0, 3), CNOT(1, 4))).verdict == "fail"


def test_openqasm_and_a_phase():
    oracle = "qreg x[3]; ctrl(2) @ z x[0], x[1], x[2];"
    assert qdebug.verify(oracle, lambda x: {"phase": math.pi * (x == 7)}).ok
    assert qdebug.verify(oracle, lambda high: {}, registers={"high": "x[1:2]"}).ok


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((lambda a, c: {},), "no such register"),
        ((lambda a, b: a + b,), "must return a dictionary"),
        ((lambda a, b: {"b": b / 2},), "holds an integer"),
        ((lambda a, b: {"b": b // a},), "ZeroDivisionError.*on the input a = 0"),
        ((lambda a: {}, lambda b: b < 2), "always 0"),
        ((np.ones((2, 2)),), "not unitary"),
        ((np.eye(64),), "circuit has only 5"),
        ((3,), "a function, a circuit, a matrix or an operator"),
    ],
)
def test_a_contract_that_cannot_be_put(arguments, message):
    with pytest.raises(qdebug.InputError, match=message):
        qdebug.verify(ripple(2), *arguments)


def test_a_measurement_is_refused():
    circuit = ripple(2)
    circuit.measure_all()
    with pytest.raises(qdebug.InputError, match="measures"):
        qdebug.verify(circuit, add)


def test_both_programs_are_given_the_folders_of_a_generator(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/pair.inc").write_text("gate pair a, b { h a; cx a, b; }")
    text = 'include "pair.inc"; qreg q[2]; pair q[0], q[1];'
    assert qdebug.verify(text, text, include_dirs=tmp_path.glob("lib"))
