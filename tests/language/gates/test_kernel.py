import numpy as np
import pytest
from qiskit.quantum_info import Operator, Statevector, partial_trace, random_statevector, random_unitary

from qdebug.language.gates.equality import distance, same_effect, same_up_to_phase
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Wires, evolved, operator, weights
from qdebug.language.gates.table import standard_gate


@pytest.mark.parametrize("targets", [(2,), (3, 0), (1, 3, 2)])
def test_a_gate_acts_as_in_qiskit(targets):
    state, matrix = random_statevector(16, seed=1), random_unitary(1 << len(targets), seed=2)
    found = evolved(state.data, [Gate(Unitary(matrix.data), targets)])
    assert np.allclose(found, state.evolve(matrix, list(targets)).data)


def test_a_triangular_matrix_is_not_taken_for_a_diagonal_one():
    decay = np.array([[1, 0], [0.5, 0]])
    assert np.allclose(operator([Gate(Unitary(decay), (7,))], [7]), decay)


def test_a_controlled_global_phase_turns_its_control():
    assert np.allclose(operator([Gate(Unitary(np.array([[1j]])), (), (0,))], [0]), Operator.from_label("S").data)


def test_each_column_is_projected_and_reduced_by_itself():
    states = [random_statevector(8, seed=seed) for seed in range(3)]
    wires = Wires(range(3))
    batch = wires.batch(np.column_stack([state.data for state in states]))
    assert np.allclose(wires.reduced_states(batch, [0, 2]), [partial_trace(state, [1]).data for state in states])
    wires.project(batch, 1, 1, then_reset=True)
    assert np.allclose(weights(batch), [state.probabilities([1])[1] for state in states])
    assert not wires.part(batch, {1: 1}).any()


def test_equality_ignores_only_the_global_phase():
    plus = Statevector.from_label("+").data
    assert same_up_to_phase(1j * plus, plus)
    assert not same_up_to_phase(Statevector.from_label("-").data, plus)
    assert distance(plus * np.nan, plus) == np.inf
    x, z = standard_gate("x", 4), standard_gate("z", 4)
    assert same_effect([x, z], [z, x])
    assert not same_effect([standard_gate("cx", 0, 1)], [standard_gate("cx", 1, 0)])
