"""One QAOA layer for the maximum cut of a square."""

from math import pi

from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

import qdebug

EDGES = [(0, 1), (1, 2), (2, 3), (3, 0)]


class Qaoa:
    def __init__(self, nodes):
        self.circuit = QuantumCircuit(nodes)
        self.circuit.h(range(nodes))

    def layer(self, gamma, beta):
        for u, v in EDGES:
            self.circuit.rzz(-gamma, u, v)
        for node in range(self.circuit.num_qubits):
            self.circuit.rx(2 * beta, node)


qaoa = Qaoa(4)
qaoa.layer(pi / 4, pi / 8)
cut = SparsePauliOp.from_sparse_list([("", [], 2.0)] + [("ZZ", list(edge), -0.5) for edge in EDGES], 4)
qdebug.assert_expectation(qaoa.circuit, cut, 3.0, atol=1e-6)
