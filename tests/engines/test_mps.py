"""The matrix-product-state engine on wide states, and its error bound and budgets."""

import math

import numpy as np
import pytest
from qiskit.quantum_info import random_unitary

from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.engines.mps.engine import MpsEngine
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.table import standard_gate as gate
from qdebug.language.source.limits import Limits
from tests.support.engine_checks import check_every_question
from tests.support.reference_state import ReferenceState, random_gates, scrambled
from tests.support.wide_circuits import brickwork, ghz, grover, on_each, prepared, rotations, swap_test, w_state


def test_gates_with_many_targets_and_controls():
    random, reference = np.random.default_rng(0), ReferenceState(list(range(9)))
    gates = scrambled(reference.qubits, 2, random)
    for targets, controls in [(5, 0), (5, 2), (3, 4), (2, 7), (4, 1)]:
        order = tuple(random.permutation(9).tolist())
        matrix = Unitary(random_unitary(1 << targets, seed=controls).data)
        gates.append(Gate(matrix, order[:targets], order[targets:][:controls], order[targets:][: controls // 2]))
    reference.apply(gates)
    check_every_question(prepared(MpsEngine, gates), reference, random, has_phase=True)


def test_a_wide_brickwork_agrees_with_its_light_cone():
    gates, cone = brickwork(100, 6), list(range(44, 58))
    reference = ReferenceState(cone)
    reference.apply([each for each in gates if set(each.qubits) <= set(cone)])
    engine = prepared(MpsEngine, gates, max_bond=8)
    np.testing.assert_allclose(engine.reduced_state([51, 50]), reference.reduced_state([51, 50]), atol=1e-12)
    assert engine.product_groups(list(range(100))) == [list(range(100))]


@pytest.mark.parametrize("is_stepped", [False, True])
def test_a_swap_test_on_two_entangled_registers(is_stepped):
    first, second = range(1, 21), range(21, 41)
    gates = ghz(first) + w_state(second) + on_each("x", second[:1]) + swap_test(0, first, second)
    engine = MpsEngine(EngineContext(), max_bond=32)
    for batch in [[each] for each in gates] if is_stepped else [gates]:
        engine.apply(batch)
    assert engine.probability({0: 0}) == pytest.approx((1 + 1 / 40) / 2, abs=1e-12)


def test_a_wide_w_state():
    qubits = list(range(0, 900, 3))
    engine, expected = prepared(MpsEngine, w_state(qubits)), {1 << place: 1 / 300 for place in range(300)}
    assert engine.distribution(qubits, 300) == pytest.approx(expected)
    assert engine.fidelity(qubits, dict.fromkeys(expected, 300**-0.5)) == pytest.approx(1, abs=1e-12)
    assert dict(engine.largest_amplitudes(qubits, 500)) == pytest.approx(dict.fromkeys(expected, 300**-0.5))
    assert set(engine.sample(qubits, 200, np.random.default_rng(0))) <= set(expected)
    assert engine.probability({0: 1, 897: 1}) < 1e-25
    engine.project(450, 1)
    assert engine.distribution(qubits, 1) == pytest.approx({1 << 150: 1})


def test_grover_with_many_controls():
    qubits, marked = list(range(30)), 0x2F0F35A1
    engine = prepared(MpsEngine, grover(qubits, marked, 5), max_bond=4)
    ((index, amplitude),) = engine.largest_amplitudes(qubits, 1)
    assert index == marked
    assert abs(amplitude) == pytest.approx(math.sin(11 * math.asin(2**-15)))


def test_rounding_does_not_pile_up():
    random, qubits = np.random.default_rng(0), list(range(6))
    gates = random_gates("general", qubits, 1500, random)
    engine = prepared(MpsEngine, rotations(qubits) + gates + [each.inverse() for each in reversed(gates)])
    assert engine.product_groups(qubits) == [[qubit] for qubit in qubits]


def test_many_measurements_leave_verdicts_decidable():
    engine, random = prepared(MpsEngine, brickwork(150, 4) + w_state(range(200, 210))), np.random.default_rng(0)
    for qubit in range(150):
        engine.project(qubit, int(random.random() < engine.probability({qubit: 1})))
    assert engine.error < 1e-11


def test_the_error_bounds_the_distance_after_truncation_and_measurement():
    qubits = list(range(8))
    gates = [gate("rzz", k, (k + 1) % 8, parameters=[0.02]) for k in qubits] + rotations(qubits)
    engine, reference = prepared(MpsEngine, gates * 4, cutoff=1e-6), ReferenceState(qubits)
    reference.apply(gates * 4)
    for each in (engine, reference):
        each.project(3, 1)
    found = [engine.amplitude(qubits, index) for index in range(256)]
    assert 1e-8 < np.linalg.norm(found - reference.state.data) <= engine.error
    with pytest.raises(BeyondEngine, match="too roughly"):
        engine.apply([gate("ry", 20, parameters=[1e-5]), gate("cx", 20, 21), gate("cx", 21, 22)])
        engine.product_groups([20, 21])


@pytest.mark.parametrize(
    ("budget", "reason"),
    [({"max_bond": 16}, "bond passes 16"), ({"max_work": 1e6}, "work"), ({"cutoff": 0.1}, "moved")],
)
def test_budgets(budget, reason):
    with pytest.raises(BeyondEngine, match=reason):
        prepared(MpsEngine, scrambled(list(range(40)), 12, np.random.default_rng(0)), **budget)


def test_memory_is_held_to_the_limit():
    with pytest.raises(BeyondEngine, match="--max-memory"):
        MpsEngine(EngineContext(Limits(max_memory=1 << 20))).apply(brickwork(100, 30))


def test_a_sweep_of_questions_is_linear_and_gates_are_counted_once():
    calls = []
    engine = MpsEngine(EngineContext(advance=calls.append))
    engine.apply(ghz(range(500)))
    assert sum(calls) == 500
    calls.clear()
    for qubit in range(500):
        np.testing.assert_allclose(engine.reduced_state([qubit]), np.eye(2) / 2, atol=1e-12)
    assert len(calls) <= 1000


def test_seeded_shots_do_not_depend_on_earlier_questions():
    first, second = (prepared(MpsEngine, brickwork(20, 5)) for _ in range(2))
    second.reduced_state([3, 17])
    shots = [engine.sample([9, 12, 10], 500, np.random.default_rng(1)) for engine in (first, second)]
    assert shots[0] == shots[1]


def test_fingerprints():
    def fingerprint(gates, ignored=()):
        return prepared(MpsEngine, gates).fingerprint(frozenset(ignored))

    assert fingerprint(w_state([0, 1, 2])) == fingerprint([*w_state([2, 0, 1]), gate("y", 5)], [5])
    assert fingerprint(w_state([0, 1, 2])) != fingerprint([*w_state([0, 1, 2]), gate("y", 5)])
    assert fingerprint(ghz([0, 1])) != fingerprint([*ghz([0, 1]), gate("rz", 1, parameters=[1e-9])])
