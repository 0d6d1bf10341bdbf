"""Holds an engine to the reference state on every question, through gates, measurements and copies."""

import itertools

import numpy as np
import pytest

from qdebug.engines.interface import BeyondEngine
from tests.support.reference_state import ReferenceState, random_gates

TOLERANCE = 1e-9


def some_of(qubits, random, most):
    return random.permutation(qubits)[: random.integers(1, most + 1)].tolist()


def check_odds(engine, reference, random):
    qubits = some_of(reference.qubits, random, len(reference.qubits))
    odds = reference.odds(qubits)
    for index in (int(odds.argmax()), int(random.integers(len(odds)))):
        pattern = {qubit: index >> place & 1 for place, qubit in enumerate(qubits)}
        assert engine.probability(pattern) == pytest.approx(odds[index], abs=1e-13, rel=TOLERANCE)
    possible = {index: value for index, value in enumerate(odds) if value > 1e-12}
    assert engine.distribution(qubits, len(odds)) == pytest.approx(possible, abs=TOLERANCE)
    if len(possible) > 1:
        with pytest.raises(BeyondEngine):
            engine.distribution(qubits, len(possible) - 1)
    counts = engine.sample(qubits, 400, random)
    assert sum(counts.values()) == 400
    assert set(counts) <= set(possible)
    for mask in (1, len(odds) - 1):
        odd = [index for index in possible if (index & mask).bit_count() % 2]
        assert sum(counts.get(index, 0) for index in odd) / 400 == pytest.approx(odds[odd].sum(), abs=0.125)


def check_mixed_states(engine, reference, random):
    qubits = some_of(reference.qubits, random, 3)
    np.testing.assert_allclose(engine.reduced_state(qubits), reference.reduced_state(qubits), atol=TOLERANCE)
    qubits = some_of(reference.qubits, random, min(6, len(reference.qubits)))
    assert engine.product_groups(qubits) == reference.product_groups(qubits)
    density = reference.reduced_state(qubits)
    wanted = density[:, density.diagonal().real.argmax()].copy()
    wanted[random.integers(len(wanted), size=2)] += 0.3j
    wanted /= np.linalg.norm(wanted)
    state = {index: complex(value) for index, value in enumerate(wanted) if abs(value) > 1e-14}
    assert engine.fidelity(qubits, state) == pytest.approx((wanted.conj() @ density @ wanted).real, abs=TOLERANCE)


def check_amplitudes(engine, qubits, expected, has_phase):
    largest = engine.largest_amplitudes(qubits, 5)
    sizes = [size for size in np.sort(np.abs(expected))[::-1][:5] if size > 1e-11]
    assert [abs(value) for _, value in largest] == pytest.approx(sizes, abs=TOLERANCE)
    assert len(dict(largest)) == len(largest)
    phase = 1 if has_phase else largest[0][1] / expected[largest[0][0]]
    for index, value in largest:
        assert value == pytest.approx(phase * expected[index], abs=TOLERANCE)
    for index in (0, largest[-1][0], len(expected) - 1):
        assert engine.amplitude(qubits, index) == pytest.approx(phase * expected[index], abs=TOLERANCE)


def check_pure_states(engine, reference, random, has_phase):
    qubits = random.permutation(reference.qubits).tolist()
    check_amplitudes(engine, qubits, reference.pure_state(qubits), has_phase)
    groups = reference.pure_groups(qubits)
    assert engine.product_groups(qubits) == groups
    for group in groups:
        assert engine.entangled_with(group[-1]) == sorted(group[:-1])
    check_amplitudes(engine, groups[-1], reference.pure_state(groups[-1]), has_phase=False)


def check_every_question(engine, reference, random, has_phase):
    check_odds(engine, reference, random)
    check_mixed_states(engine, reference, random)
    check_pure_states(engine, reference, random, has_phase)
    assert engine.error < 1e-10
    assert engine.memory >= 0


def run_and_measure(engine, reference, family, random, count):
    """Gates in batches of every size, on all qubits but the last, and then perhaps a measurement."""
    gates = random_gates(family, reference.qubits[:-1], count, random)
    reference.apply(gates)
    cuts = range(1, count) if random.random() < 0.3 else sorted(random.integers(count, size=2))
    for start, end in itertools.pairwise([0, *cuts, count]):
        engine.apply(gates[start:end])
    for qubit in random.permutation(reference.qubits)[: random.integers(3)].tolist():
        outcome = int(random.random() < reference.odds([qubit])[1])
        engine.project(qubit, outcome)
        reference.project(qubit, outcome)


def check_run(engine, family, width, random, has_phase=True):
    reference = ReferenceState(random.choice(3000, width, replace=False).tolist())
    check_every_question(engine, reference, random, has_phase)
    checkpoints = []
    for _ in range(3):
        run_and_measure(engine, reference, family, random, int(random.integers(2, 4 * width)))
        check_every_question(engine, reference, random, has_phase)
        checkpoints.append((engine.copy(), reference.copy()))
    twin, twin_reference = checkpoints[random.integers(3)]
    run_and_measure(twin, twin_reference, family, random, width)
    for each, expected in [*checkpoints, (engine, reference)]:
        check_pure_states(each, expected, random, has_phase)
