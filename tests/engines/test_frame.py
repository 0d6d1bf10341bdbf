"""The Clifford frame against the reference state."""

import numpy as np
import pytest

from qdebug.engines.frame import parts
from qdebug.engines.frame.engine import FrameEngine
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.language.gates.table import standard_gate
from tests.support.engine_checks import check_every_question, check_run, some_of
from tests.support.reference_state import ReferenceState, random_gates

OTHER_GATES = [("t", 1, 0), ("ry", 1, 1), ("u", 1, 3), ("ccx", 3, 0), ("ch", 2, 0), ("cswap", 3, 0), ("cu3", 2, 3)]


@pytest.mark.parametrize("seed", range(6))
def test_clifford_circuits_answer_every_question(seed):
    check_run(FrameEngine(EngineContext()), "clifford", 5, np.random.default_rng(seed), has_phase=False)


@pytest.mark.parametrize("seed", range(12))
def test_other_gates_and_measurements_between_clifford_gates(seed, monkeypatch):
    monkeypatch.setattr(parts, "_WIDEST_AT_ONCE", 1 + seed % 2 * 9)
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


def test_a_rotation_that_is_undone_leaves_a_stabilizer_state():
    engine, qubits = FrameEngine(EngineContext()), list(range(40))
    engine.apply([standard_gate("h", 0), *(standard_gate("cx", 0, qubit) for qubit in qubits[1:])])
    engine.apply([standard_gate("t", 3), standard_gate("tdg", 17)])
    assert engine.fidelity(qubits, {0: 0.5**0.5, 2**40 - 1: 0.5**0.5}) == pytest.approx(1)


def test_a_gate_with_many_controls_is_refused():
    with pytest.raises(BeyondEngine):
        FrameEngine(EngineContext()).apply([standard_gate("mcx", *range(9))])
