"""The Fourier transform of a basis state is a wave. One operator is wrong."""

import numpy as np
from qiskit import QuantumCircuit

import qdebug


def fourier(n):
    qc = QuantumCircuit(n)
    for high in reversed(range(n)):
        qc.h(high)
        for low in range(high):
            qc.cp(np.pi // 2 ** (high - low), low, high)
    for k in range(n // 2):
        qc.swap(k, n - 1 - k)
    return qc


circuit = QuantumCircuit(3)
circuit.x([0, 2])
circuit.compose(fourier(3), inplace=True)
qdebug.assert_eq(circuit, circuit.qubits, np.exp(2j * np.pi * 5 * np.arange(8) / 8) / np.sqrt(8))
