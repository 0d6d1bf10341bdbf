"""The Clifford frame against the reference state."""

from random import Random

import numpy as np
import pytest

from qdebug.engines.auto import methods
from qdebug.engines.auto.methods import Method
from qdebug.engines.choice import create_engine
from qdebug.engines.frame import state as framed_state
from qdebug.engines.frame.engine import FrameEngine
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.language.gates.table import standard_gate
from tests.support.engine_checks import check_amplitudes, check_every_question, check_run, some_of
from tests.support.random_claims import assert_same_hits, hits, random_program
from tests.support.reference_state import ReferenceState, random_gates
from tests.support.wide_circuits import cluster

OTHER_GATES = [("t", 1, 0), ("ry", 1, 1), ("u", 1, 3), ("ccx", 3, 0), ("ch", 2, 0), ("cswap", 3, 0), ("cu3", 2, 3)]


@pytest.mark.parametrize("seed", range(6))
def test_clifford_circuits_answer_every_question(seed):
    check_run(FrameEngine(EngineContext()), "clifford", 5, np.random.default_rng(seed), has_phase=False)


@pytest.mark.parametrize("seed", range(6))
def test_other_gates_and_measurements_between_clifford_gates(seed, monkeypatch):
    monkeypatch.setattr(framed_state, "_WIDEST_AT_ONCE", 1 + seed % 2 * 9)
    random = np.random.default_rng(seed)
    engine, reference = FrameEngine(EngineContext()), ReferenceState([3, 7, 8, 20, 21, 40][: 4 + seed % 3])
    for _ in range(6):
        name, width, parameters = OTHER_GATES[random.integers(len(OTHER_GATES))]
        qubits = random.permutation(reference.qubits)[:width].tolist()
        gates = random_gates("clifford", reference.qubits, 5, random)
        gates.append(standard_gate(name, *qubits, parameters=random.uniform(-3, 3, parameters).tolist()))
        for state in (engine, reference):
            state.apply(gates)
        check_every_question(engine, reference, random, has_phase=False)
        asked = some_of(reference.qubits, random, 4)
        if random.random() < 0.5:
            outcome = int(random.random() < reference.odds(asked[:1])[1])
            for state in (engine, reference):
                state.project(asked[0], outcome)
    check_every_question(engine, reference, random, has_phase=False)


@pytest.mark.parametrize("seed", range(10))
def test_auto_on_a_frame_gives_the_verdicts_of_the_dense_engine(seed, monkeypatch):
    monkeypatch.setattr(methods, "_SMALL_FRAME", Method("frame", 22, 1))
    monkeypatch.setattr(methods, "_FRAME_SAVING", seed % 3)
    monkeypatch.setattr(methods, "_DENSE_SECONDS", 1)
    text = random_program(Random(seed), is_dynamic=True)
    assert_same_hits(hits(text), hits(text, "dense"), text)


def scrambled_with_t(width, count):
    random, gates = np.random.default_rng(width), []
    for qubit in range(count):
        gates += [*random_gates("clifford", list(range(width)), 3 * width, random), standard_gate("t", qubit)]
    return gates


def test_auto_holds_a_wide_clifford_circuit_with_a_few_t_gates():
    said, gates, qubits = [], scrambled_with_t(60, 14), list(range(60))
    engine = create_engine("auto", EngineContext(explain=said.append))
    engine.apply(gates)
    assert "frame engine" in said[-1]
    assert engine.product_groups(qubits) == [qubits]
    ((outcome, amplitude),) = engine.largest_amplitudes(qubits, 1)
    pattern = {qubit: outcome >> qubit & 1 for qubit in qubits}
    assert engine.probability(pattern) == pytest.approx(abs(amplitude) ** 2, rel=1e-9, abs=0)
    engine.apply([gate.inverse() for gate in reversed(gates)])
    assert engine.distribution(qubits, 10) == pytest.approx({0: 1})


def test_a_frame_that_cannot_give_amplitudes_hands_its_qubits_on(monkeypatch):
    monkeypatch.setattr(methods, "_SMALL_FRAME", Method("frame", 22, 1))
    monkeypatch.setattr(methods, "_DENSE_SECONDS", 1)
    qubits = list(range(8))
    gates = [*cluster(qubits), *(standard_gate("t", qubit) for qubit in qubits)]
    said, reference = [], ReferenceState(qubits)
    engine = create_engine("auto", EngineContext(explain=said.append))
    for state in (engine, reference):
        state.apply(gates)
    assert "frame engine" in said[-1]
    check_amplitudes(engine, qubits, reference.pure_state(qubits), has_phase=False)
    assert "dense engine" in said[-1]


def test_a_rotation_that_is_undone_leaves_a_stabilizer_state():
    engine, qubits = FrameEngine(EngineContext()), list(range(40))
    engine.apply([standard_gate("h", 0), *(standard_gate("cx", 0, qubit) for qubit in qubits[1:])])
    engine.apply([standard_gate("t", 3), standard_gate("tdg", 17)])
    assert engine.fidelity(qubits, {0: 0.5**0.5, 2**40 - 1: 0.5**0.5}) == pytest.approx(1)


def test_a_gate_with_many_controls_is_refused():
    with pytest.raises(BeyondEngine):
        FrameEngine(EngineContext()).apply([standard_gate("mcx", *range(9))])
