"""The decision-diagram engine on wide states, and its guards against the package's limits."""

import math
import sys

import numpy as np
import pytest
from qiskit.quantum_info import random_unitary

from qdebug.engines.dd.engine import DiagramEngine
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.table import standard_gate as gate
from qdebug.language.source.limits import Limits
from tests.support.engine_checks import check_every_question
from tests.support.reference_state import ReferenceState, scrambled
from tests.support.wide_circuits import (
    adder,
    braided,
    brickwork,
    cluster,
    ghz,
    grover,
    on_each,
    prepared,
    rotations,
    swap_test,
)

WIDE = list(range(130))


def test_gates_with_many_targets_and_controls():
    random, reference = np.random.default_rng(0), ReferenceState(list(range(6)))
    gates = scrambled(reference.qubits, 2, random)
    for targets, controls in [(5, 0), (3, 2), (2, 4), (4, 1)]:
        order = tuple(random.permutation(6).tolist())
        matrix = Unitary(random_unitary(1 << targets, seed=controls).data)
        gates.append(Gate(matrix, order[:targets], order[targets:][:controls], order[targets:][: controls // 2]))
    reference.apply(gates)
    check_every_question(prepared(DiagramEngine, gates), reference, random, has_phase=True)


def test_a_wide_ghz_state():
    engine, ones = prepared(DiagramEngine, ghz(WIDE)), (1 << 130) - 1
    assert engine.distribution(WIDE, 2) == pytest.approx({0: 0.5, ones: 0.5})
    assert engine.fidelity(WIDE, {0: 0.5**0.5, ones: 0.5**0.5}) == pytest.approx(1)
    assert engine.product_groups([*WIDE, 500]) == [WIDE, [500]]
    np.testing.assert_allclose(engine.reduced_state([3, 120]), np.diag([0.5, 0, 0, 0.5]), atol=1e-12)


def test_a_uniform_superposition_does_not_vanish():
    engine = prepared(DiagramEngine, on_each("h", WIDE))
    assert engine.amplitude(WIDE, 12345) * 2**65 == pytest.approx(1)
    assert engine.probability(dict.fromkeys(WIDE, 1)) * 2**130 == pytest.approx(1)
    assert [value * 2**65 for _, value in engine.largest_amplitudes(WIDE, 3)] == pytest.approx([1, 1, 1])
    assert len(engine.sample(WIDE, 50, np.random.default_rng(0))) == 50
    with pytest.raises(BeyondEngine, match="outcomes"):
        engine.distribution(WIDE, 1000)
    for qubit in WIDE[1:]:
        engine.project(qubit, 1)
    np.testing.assert_allclose(engine.reduced_state([0]), np.full((2, 2), 0.5), atol=1e-12)
    assert engine.error < 1e-11


def test_deutsch_jozsa():
    oracle = [gate("cx", qubit, 130) for qubit in WIDE[::2]]
    engine = prepared(DiagramEngine, [gate("x", 130), *on_each("h", range(131)), *oracle, *on_each("h", WIDE)])
    assert engine.distribution(WIDE, 1) == pytest.approx({int("01" * 65, 2): 1})


def test_a_wide_cluster_state_keeps_its_correlations():
    engine = prepared(DiagramEngine, [*cluster(WIDE), gate("h", 120)])
    assert engine.distribution([119, 120, 121], 4) == pytest.approx(dict.fromkeys([0, 3, 5, 6], 0.25))
    np.testing.assert_allclose(engine.reduced_state([0, 129]), np.eye(4) / 4, atol=1e-12)


@pytest.mark.parametrize("width", [20, 130])
def test_grover(width):
    qubits, marked = WIDE[:width], int("01" * (width // 2), 2)
    engine = prepared(DiagramEngine, grover(qubits, marked, 2))
    # At 130 qubits the marked amplitude is below any engine's rounding; the rest of the state must survive it.
    expected = math.sin(5 * math.asin(2 ** (-width / 2)))
    assert abs(engine.amplitude(qubits, marked)) == pytest.approx(expected, abs=1e-11)
    np.testing.assert_allclose(engine.reduced_state([7]), np.full((2, 2), 0.5), atol=1e-2 if width == 20 else 1e-11)


def test_an_adder_on_superposed_inputs():
    first, second, copies = WIDE[:40], WIDE[40:80], WIDE[80:120]
    pairs = [gate("cx", *pair) for pair in zip(second, copies, strict=True)]
    order = [qubit for column in zip(first, second, copies, strict=True) for qubit in column]
    gates = braided([on_each("h", first + second), pairs, adder(first, second, 120)], order)
    for outcome in prepared(DiagramEngine, gates).sample(WIDE[:120], 20, np.random.default_rng(0)):
        a, total, b = (outcome >> shift & (1 << 40) - 1 for shift in (0, 40, 80))
        assert total == (a + b) % (1 << 40)


def test_copies_outlive_garbage_collection():
    engine = prepared(DiagramEngine, ghz(WIDE[:10]))
    twin = engine.copy()
    twin.apply(scrambled(WIDE[:10], 12, np.random.default_rng(0)))
    del twin
    assert engine.distribution(WIDE[:10], 2) == pytest.approx({0: 0.5, 1023: 0.5})


def test_amplitudes_too_small_to_hold_count_as_error():
    engine = prepared(DiagramEngine, [gate("ry", 0, parameters=[2e-13])] * 100)
    assert abs(engine.amplitude([0], 1) - 1e-11) <= engine.error * 1.001


@pytest.mark.parametrize("last", [gate("h", 60), gate("cx", 0, 60)], ids=["h", "cx"])
def test_one_gate_that_would_blow_up_is_refused_before_it_runs(last):
    turns = [Gate(each.unitary, each.targets, (60,)) for each in rotations(range(60))]
    engine = prepared(DiagramEngine, braided([rotations(range(61), 1), turns], range(61)), max_nodes=5000)
    with pytest.raises(BeyondEngine, match="5,000 nodes"):
        engine.apply([last])


@pytest.mark.parametrize("gates", [brickwork(100, 8), rotations(WIDE) + swap_test(0, WIDE[1:60], WIDE[60:119])])
def test_circuits_without_structure_are_refused(gates):
    with pytest.raises(BeyondEngine, match="too little structure"):
        prepared(DiagramEngine, gates, max_nodes=4000)


def test_budgets():
    with pytest.raises(BeyondEngine, match="work"):
        prepared(DiagramEngine, ghz(WIDE), max_work=1000)
    with pytest.raises(BeyondEngine, match="--max-memory"):
        DiagramEngine(EngineContext(Limits(max_memory=1 << 20))).apply(brickwork(100, 8))
    with pytest.raises(BeyondEngine, match="70,000 qubits"):
        prepared(DiagramEngine, on_each("x", range(70_000)))


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mqt.core", None)
    with pytest.raises(BeyondEngine, match="dd engine is not installed"):
        DiagramEngine(EngineContext())
