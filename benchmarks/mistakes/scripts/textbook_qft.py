"""A Fourier transform by recursion, checked against the library's."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import QFTGate
from qiskit.quantum_info import Statevector

import qdebug


def rotations(circuit, n):
    if n == 0:
        return
    n -= 1
    circuit.h(n)
    for qubit in range(n):
        circuit.cp(np.pi / 2 ** (n - qubit), qubit, n)
    rotations(circuit, n)


def reverse(circuit, n):
    for qubit in range(n // 2):
        circuit.swap(qubit, n - qubit - 1)


qc = QuantumCircuit(4)
qc.x([0, 1, 3])
expected = Statevector(qc).evolve(QFTGate(4))
rotations(qc, 4)
reverse(qc, 4)
qdebug.assert_eq(qc, qc.qubits, expected)
