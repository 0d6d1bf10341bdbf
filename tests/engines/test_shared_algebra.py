"""The pieces that several engines share, against brute force and Qiskit."""

import itertools
import random

import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp

from qdebug.engines.auto.history import may_entangle
from qdebug.engines.blocks import gather, is_swap
from qdebug.engines.pauli_images import moved_past, pauli_sum
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import matrix_on, operator
from qdebug.language.gates.masks import Echelon, set_bits, xor_of
from qdebug.language.gates.table import standard_gate
from tests.support.reference_state import FAMILIES, random_gates

QUBITS = [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(10))
def test_elimination_agrees_with_listing_every_xor(seed):
    chance = random.Random(seed)
    masks, basis = [chance.getrandbits(6) for _ in range(5)], Echelon()
    span = {0}
    for place, mask in enumerate(masks):
        relation = basis.add(mask, 1 << place)
        assert (relation is not None) == (mask in span)
        assert not xor_of(masks[k] for k in set_bits(relation or 0))
        span |= {each ^ mask for each in span}
    for mask in range(64):
        rest, label = basis.divide(mask)
        assert rest == min(mask ^ each for each in span)
        assert rest ^ xor_of(masks[k] for k in set_bits(label)) == mask
    solved = basis.solved()
    assert 1 << len(solved) == len(span)
    for place, (row, label) in solved.items():
        assert row == xor_of(masks[k] for k in set_bits(label))
        assert [other for other in solved if row >> other & 1] == [place]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_sum_of_paulis_moves_as_its_matrix_does(family):
    gates = random_gates(family, QUBITS, 12, np.random.default_rng(0))
    start = SparsePauliOp(["IXYZ", "ZIIX"], [0.6, 0.8j]).to_matrix()
    terms, circuit = pauli_sum(start, QUBITS), operator(gates, QUBITS)
    for gate in gates:
        terms = moved_past(terms, gate)
    expected = SparsePauliOp.from_operator(circuit @ start @ circuit.conj().T, atol=1e-12, rtol=0)
    found = np.zeros((16, 16), dtype=complex)
    for (x, z), coefficient in terms.items():
        flips, signs = ("".join(a if m >> k & 1 else "I" for k in QUBITS[::-1]) for a, m in (("X", x), ("Z", z)))
        found += coefficient * SparsePauliOp(flips).to_matrix() @ SparsePauliOp(signs).to_matrix()
    assert np.allclose(found, expected.to_matrix())


@pytest.mark.parametrize("family", FAMILIES)
def test_blocks_do_what_their_gates_do(family):
    gates = random_gates(family, QUBITS, 60, np.random.default_rng(1))
    # Global phases under controls have no target: alone on a wire, in a pair's block, and as a wide gate.
    phase = standard_gate("gphase", parameters=[0.3]).unitary
    gates += [
        Gate(phase, (), (0,)),
        Gate(phase, (), (0, 1, 2), (1,)),
        Gate(phase, (), (1,), (1,)),
        Gate(phase, (), (2, 1)),
    ]
    blocks = list(gather(gates, is_swap))
    fused = [gates[each.gates[0]] if each.matrix is None else Gate(Unitary(each.matrix), each.wires) for each in blocks]
    assert sorted(index for each in blocks for index in each.gates) == list(range(len(gates)))
    assert np.allclose(operator(fused, QUBITS), operator(gates, QUBITS))


def test_the_matrix_of_a_gate_in_any_order_of_qubits():
    gate = Gate(standard_gate("rzx", 0, 1, parameters=[0.4]).unitary, (3, 1), (2,), (2,))
    for order in itertools.permutations(gate.qubits):
        assert np.allclose(matrix_on(gate, order), operator([gate], order))


def test_a_control_entangles_only_once_it_is_in_superposition():
    gates = [standard_gate("h", 0), standard_gate("cx", 1, 0), standard_gate("h", 1)]
    assert not may_entangle(gates, superposed := set())
    assert may_entangle([standard_gate("cx", 1, 2)], superposed)
