"""A ring graph state and its stabilizers."""

from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

import qdebug

SIZE = 6
ring = QuantumCircuit(SIZE)
ring.h(range(SIZE))
for node in range(SIZE):
    ring.cz(node, (node + 1) % SIZE)

stabilizers = [("ZXZ", [(k - 1) % SIZE, k, (k + 1) % SIZE], 1.0) for k in range(SIZE)]
qdebug.assert_expectation(ring, SparsePauliOp.from_sparse_list(stabilizers, SIZE), SIZE)
