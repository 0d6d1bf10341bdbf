"""`verify` against Qiskit's `Operator`, on random circuits with and without a planted fault."""

import random

import numpy as np
import pytest
from qiskit import QuantumCircuit, QuantumRegister, transpile
from qiskit.quantum_info import Operator

import qdebug
from qdebug.checks.contracts import proving
from qdebug.engines.reversible import solving

REVERSIBLE = {"x": 1, "cx": 2, "ccx": 3, "swap": 2, "cswap": 3}
PHASED = {"rccx": 3, "t": 1, "s": 1, "cz": 2, "y": 1, "iswap": 2, "ccz": 3, "cs": 2, "rcccx": 4}
BRANCHING = {"h": 1, "sx": 1, "ch": 2}


def random_circuit(chance, gates, length):
    circuit = QuantumCircuit(QuantumRegister(2, "a"), QuantumRegister(2, "b"), QuantumRegister(1, "c"))
    for name in chance.choices(list(gates), k=length):
        getattr(circuit, name)(*chance.sample(range(5), gates[name]))
    return circuit


def rewritten(chance, circuit):
    basis = chance.choice([None, ["h", "t", "tdg", "s", "sdg", "x", "cx", "rz"], ["rz", "sx", "x", "cx"]])
    return transpile(circuit, basis_gates=basis, optimization_level=chance.randint(0, 1)) if basis else circuit.copy()


def with_fault(chance, circuit):
    place = chance.randrange(len(circuit.data))
    if chance.random() < 0.5:
        del circuit.data[place]
    else:
        extra = random_circuit(chance, REVERSIBLE | PHASED, 1)
        circuit.data.insert(place, extra.data[0])
    return circuit


def agree(found, wanted, columns):
    """Whether these columns are equal up to one phase, and those of them that differ by more than a phase."""
    overlaps = np.einsum("rc,rc->c", wanted[:, columns].conj(), found[:, columns])
    wrong = {column for column, overlap in zip(columns, overlaps, strict=True) if abs(overlap) < 1 - 1e-9}
    return not wrong and np.allclose(overlaps, overlaps[0]), wrong


def assert_matches(result, found, wanted, columns):
    is_equal, wrong = agree(found, wanted, columns)
    assert result.verdict == ("pass" if is_equal else "fail"), str(result)
    example = result.counterexample
    assert (example is not None) == bool(wrong)
    if example:
        assert example["a"] | example["b"] << 2 | example.get("c", 0) << 4 in wrong


@pytest.mark.parametrize("seed", range(36))
def test_a_circuit_or_its_matrix_as_the_specification(seed):
    chance = random.Random(seed)
    wanted = random_circuit(chance, [REVERSIBLE, REVERSIBLE | PHASED, REVERSIBLE | PHASED | BRANCHING][seed % 3], 8)
    circuit = rewritten(chance, wanted)
    if seed % 2:
        circuit = with_fault(chance, circuit)
    limit = chance.choice([4, 4, 2])
    columns = [state for state in range(32) if state & 3 < limit]
    for specification in (wanted, Operator(wanted)):
        result = qdebug.verify(circuit, specification, where=lambda a: a < limit)
        assert_matches(result, Operator(circuit).data, Operator(wanted).data, columns)


@pytest.mark.parametrize("seed", range(24))
def test_a_function_as_the_specification(seed):
    chance = random.Random(seed)
    wanted = random_circuit(chance, REVERSIBLE, 8)
    matrix, circuit = Operator(wanted).data, rewritten(chance, wanted)
    if seed % 2:
        circuit = with_fault(chance, circuit)

    def specification(a, b):
        state = int(np.abs(matrix[:, a | b << 2]).argmax())
        return {"a": state, "b": state >> 2, "c": state >> 4}

    assert_matches(qdebug.verify(circuit, specification), Operator(circuit).data, matrix, list(range(16)))


@pytest.mark.parametrize("seed", range(20))
def test_the_solver_alone_decides_phases(seed, monkeypatch):
    monkeypatch.setattr(solving, "_QUICK_WORK", 0)
    monkeypatch.setattr(solving, "_FIRST_SAMPLE", 0)
    monkeypatch.setattr(proving, "_LISTED", 0)
    monkeypatch.setattr(proving, "_ALWAYS_RUN", 0)
    monkeypatch.setattr(proving.ContractProver, "_fault_among", lambda *_: None)
    chance = random.Random(seed)
    wanted = random_circuit(chance, REVERSIBLE | PHASED, 6)
    wanted.cp(0.3, 0, 3)
    circuit = rewritten(chance, wanted)
    if seed % 2:
        circuit.mcp(chance.choice([1e-4, np.pi, np.pi / 4]), [0, 2], 4)
    limit = chance.choice([4, 4, 1])
    result = qdebug.verify(circuit, wanted, where=lambda a: a < limit)
    assert_matches(result, Operator(circuit).data, Operator(wanted).data, [k for k in range(32) if k & 3 < limit])
