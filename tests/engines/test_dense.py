"""The fused path and the questions that only wide dense states raise."""

import tracemalloc

import numpy as np
import pytest
from qiskit.quantum_info import random_unitary

from qdebug.engines.dense import engine as dense_engine
from qdebug.engines.dense import long_vectors
from qdebug.engines.dense.engine import DenseEngine
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.table import standard_gate
from qdebug.language.source.limits import Limits
from tests.support.reference_state import FAMILIES, ReferenceState, random_gates, scrambled


def after(gates, context=None):
    engine = DenseEngine(context or EngineContext())
    engine.apply(gates)
    return engine


def assert_same_state(engine, reference):
    amplitudes, qubits = engine.contents()
    np.testing.assert_allclose(amplitudes, reference.pure_state(qubits), atol=1e-12)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("width", [5, 12])
def test_a_long_batch_on_a_short_vector_agrees_with_qiskit(family, width):
    random = np.random.default_rng(width)
    reference = ReferenceState(list(range(width)))
    gates = scrambled(reference.qubits, 1, random) + random_gates(family, reference.qubits, 150, random)
    reference.apply(gates)
    assert_same_state(after(gates), reference)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("width", "chunk"), [(12, 14), (13, 8), (12, 5), (17, 14)])
def test_fused_gates_agree_with_qiskit(family, width, chunk, monkeypatch):
    monkeypatch.setattr(long_vectors, "CHUNK_SLOTS", chunk)
    monkeypatch.setattr(dense_engine, "WIDEST_IN_PAIRS", 0)
    monkeypatch.setattr(dense_engine, "_UNFUSED_UPDATES", 0)
    random = np.random.default_rng([width, chunk])
    reference = ReferenceState(list(range(width)))
    gates = scrambled(reference.qubits, 1, random) + random_gates(family, reference.qubits, 90, random)
    engine = after(gates[:-20])
    for gate in gates[-20:]:
        engine.apply([gate])
    reference.apply(gates)
    assert_same_state(engine, reference)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_few_gates_at_a_time_agree_with_qiskit(family):
    random = np.random.default_rng(1)
    reference = ReferenceState(list(range(12)))
    start, gates = scrambled(reference.qubits, 1, random), random_gates(family, reference.qubits, 30, random)
    engine = after(start)
    for first in range(0, len(gates), 3):
        engine.apply(gates[first : first + 3])
    reference.apply(start + gates)
    assert_same_state(engine, reference)


def test_wide_custom_matrices(monkeypatch):
    monkeypatch.setattr(dense_engine, "_UNFUSED_UPDATES", 0)
    monkeypatch.setattr(long_vectors, "CHUNK_SLOTS", 6)
    random = np.random.default_rng(0)
    reference = ReferenceState(list(range(13)))
    diagonal = Unitary(np.diag(np.exp(1j * random.random(64))))
    gates = [
        *scrambled(reference.qubits, 2, random),
        Gate(Unitary(random_unitary(64, seed=1).data), (12, 0, 7, 3, 9, 5), (1, 11), (11,)),
        Gate(diagonal, (12, 1, 10, 4, 8, 2), (0, 3, 5, 7, 11), (3,)),
    ]
    reference.apply(gates)
    assert_same_state(after(gates), reference)


def test_groups_of_a_wide_state_and_of_most_of_it():
    random = np.random.default_rng(1)
    odd, even = list(range(1, 18, 2)), list(range(0, 18, 2))
    engine = after(scrambled(odd, 8, random) + scrambled(even, 8, random))
    assert engine.product_groups(list(range(18))) == [even, odd]
    assert engine.entangled_with(3) == [1, *odd[2:]]
    engine.apply([standard_gate("cx", 16, 17)])
    assert engine.product_groups(list(range(18))) == [list(range(18))]
    assert engine.product_groups(list(range(16))) == [even[:-1], odd[:-1]]
    assert engine.product_groups(list(range(17))) == [list(range(17))]


def test_a_parity_that_no_subset_shows_is_one_group():
    gates = [standard_gate("h", k) for k in range(8)]
    gates += [standard_gate("cx", k, target) for k in range(8) for target in (8, 10 + k)]
    engine = after(gates)
    assert engine.product_groups(list(range(8))) == [[k] for k in range(8)]
    assert engine.product_groups(list(range(10))) == [list(range(9)), [9]]


@pytest.mark.parametrize(("angle", "is_entangled"), [(1e-3, True), (1e-7, True), (1e-10, False), (0, False)])
def test_faint_entanglement_is_judged_on_the_whole_state(angle, is_entangled):
    gates = [standard_gate("h", k) for k in range(14)] + [standard_gate("cp", 0, 5, parameters=[angle])]
    engine = after([*gates, standard_gate("cz", 7, 9)])
    assert engine.entangled_with(0) == [5] * is_entangled
    assert engine.entangled_with(7) == [9]
    assert engine.entangled_with(13) == []


def test_memory_is_checked_before_it_is_taken():
    context = EngineContext(Limits(max_memory=1 << 20))
    with pytest.raises(BeyondEngine, match=r"60 qubits.*--max-memory"):
        after([standard_gate("h", k) for k in range(60)], context)
    with pytest.raises(BeyondEngine, match="--max-memory"):
        DenseEngine(context).reduced_state(range(20))


def test_a_run_and_its_questions_take_under_three_vectors():
    qubits = list(range(19))
    gates = scrambled(qubits, 6, np.random.default_rng(2))
    tracemalloc.start()
    engine = after(gates)
    engine.reduced_state([0, 18])
    engine.product_groups(qubits[:12])
    engine.fidelity(qubits, {0: 1})
    engine.largest_amplitudes(qubits, 16)
    engine.sample(qubits, 100, np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * engine.memory


def test_progress_counts_every_gate_and_can_cancel():
    gates = scrambled(list(range(17)), 4, np.random.default_rng(3))
    counts = []
    after(gates, EngineContext(advance=counts.append))
    assert sum(counts) == len(gates)

    def cancel(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        after(gates, EngineContext(advance=cancel))
