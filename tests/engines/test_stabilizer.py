"""The stabilizer engine, and the recognition of Clifford gates."""

import math

import numpy as np
import pytest
from qiskit.quantum_info import random_clifford

from qdebug.engines.frame.engine import StabilizerEngine
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.engines.pauli_images import is_clifford
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.table import standard_gate as gate
from qdebug.language.gates.table import unitary
from qdebug.language.source.limits import Limits
from tests.support.engine_checks import check_every_question
from tests.support.reference_state import ReferenceState, random_gates
from tests.support.wide_circuits import cluster, even_parity, ghz, on_each, prepared

CLIFFORDS = [
    gate("rz", 0, parameters=[math.pi / 2]),
    gate("rx", 1, parameters=[1.5707963267949]),
    gate("u2", 0, parameters=[0, math.pi]),
    gate("cp", 0, 1, parameters=[math.pi]),
    gate("crz", 2, 1, parameters=[math.pi]),
    gate("rzz", 0, 2, parameters=[-math.pi / 2]),
    gate("ccrz", 0, 1, 2, parameters=[2 * math.pi]),
    Gate(unitary("y"), (0,), (1,), (1,)),
    Gate(unitary("p", (0.0,)), (0,), (1, 2, 3)),
    Gate(Unitary(random_clifford(4, seed=1).to_matrix()), (2, 0, 3, 1)),
]
OTHERS = [
    gate("t", 0),
    gate("rz", 0, parameters=[math.pi / 2 + 1e-7]),
    gate("rx", 0, parameters=[1e-11]),
    gate("cs", 0, 1),
    gate("ch", 0, 1),
    gate("ccx", 0, 1, 2),
    gate("rccx", 0, 1, 2),
    gate("mcz", *range(300)),
]


@pytest.mark.parametrize("clifford", CLIFFORDS, ids=lambda each: repr(each.unitary))
def test_cliffords_are_known_by_their_matrices(clifford):
    assert is_clifford(clifford)
    random, reference = np.random.default_rng(0), ReferenceState([0, 1, 2, 3, 4])
    gates = [*random_gates("clifford", reference.qubits, 40, random), clifford]
    reference.apply(gates)
    check_every_question(prepared(StabilizerEngine, gates), reference, random, has_phase=False)


@pytest.mark.parametrize("other", OTHERS, ids=lambda each: repr(each.unitary))
def test_other_gates_are_refused(other):
    assert not is_clifford(other)
    with pytest.raises(BeyondEngine, match="not a Clifford gate"):
        prepared(StabilizerEngine, [other])


def test_a_wide_ghz_state():
    qubits, ones = list(range(0, 7000, 7)), (1 << 1000) - 1
    engine = prepared(StabilizerEngine, [*ghz(qubits), gate("s", 7)])
    assert engine.distribution(qubits, 2) == {0: 0.5, ones: 0.5}
    assert engine.probability(dict.fromkeys(qubits, 1)) == 0.5
    assert engine.amplitude(qubits, ones) / engine.amplitude(qubits, 0) == pytest.approx(1j)
    assert engine.fidelity(qubits, {0: 0.5**0.5, ones: 0.5**0.5 * 1j}) == pytest.approx(1)
    assert engine.fidelity(qubits[1:], {0: 0.6, ones >> 1: 0.8}) == pytest.approx(0.5)
    assert engine.entangled_with(0) == qubits[1:]


def test_wide_samples_keep_their_parity():
    qubits = list(range(1000))
    engine = prepared(StabilizerEngine, ghz(qubits) + on_each("h", qubits))
    counts = engine.sample(qubits, 300, np.random.default_rng(0))
    assert len(counts) == 300
    assert all(outcome.bit_count() % 2 == 0 and 400 < outcome.bit_count() < 600 for outcome in counts)
    with pytest.raises(BeyondEngine, match="outcomes"):
        engine.distribution(qubits, 1 << 30)


def test_wide_splits():
    line, parity = list(range(0, 600, 3)), list(range(1, 600, 3))
    engine = prepared(StabilizerEngine, cluster(line) + even_parity(parity, list(range(2, 600, 3))))
    assert engine.product_groups(sorted(line + parity)) == [line, parity]
    assert engine.product_groups(parity[1:]) == [[qubit] for qubit in parity[1:]]


def test_syndromes_of_a_repetition_code_locate_an_error():
    data = list(range(0, 2001, 2))
    engine = prepared(StabilizerEngine, [*ghz(data), gate("x", 500)])
    engine.apply([gate("cx", check + side, check) for check in range(1, 2000, 2) for side in (-1, 1)])
    syndrome = {check: round(engine.probability({check: 1})) for check in range(1, 2000, 2)}
    for check, bit in syndrome.items():
        engine.project(check, bit)
    assert [check for check, bit in syndrome.items() if bit] == [499, 501]
    assert engine.product_groups(data) == [data]


def test_fingerprints_tell_states_apart_but_not_their_histories():
    def fingerprint(gates, ignored=()):
        return prepared(StabilizerEngine, gates).fingerprint(frozenset(ignored))

    assert fingerprint(ghz([0, 1, 2])) == fingerprint([*ghz([2, 0, 1]), gate("z", 5)])
    assert fingerprint(ghz([0, 1])) == fingerprint([*ghz([0, 1]), gate("x", 5)], [5, 0])
    assert fingerprint(ghz([0, 1])) != fingerprint([*ghz([0, 1]), gate("x", 5)])
    assert fingerprint(ghz([0, 1])) != fingerprint([*ghz([0, 1]), gate("z", 1)], [1])


def test_budgets():
    with pytest.raises(BeyondEngine, match="--max-memory"):
        StabilizerEngine(EngineContext(Limits(max_memory=1 << 20))).apply(ghz(range(2000)))
