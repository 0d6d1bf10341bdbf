"""Spread one excitation evenly over five qubits."""

import numpy as np
from qiskit import QuantumCircuit

import qdebug


def w_circuit(n):
    qc = QuantumCircuit(n)
    qc.x(0)
    for k in range(n - 1):
        theta = 2 * np.arccos(np.sqrt(1 / (n - k)))
        qc.cry(theta, k, k + 1)
        qc.cx(k + 1, k)
    return qc


n = 5
w = w_circuit(n)
target = np.zeros(2**n)
target[[1 << k for k in range(n)]] = 1 / np.sqrt(n)
qdebug.assert_eq(w, range(n), target)
