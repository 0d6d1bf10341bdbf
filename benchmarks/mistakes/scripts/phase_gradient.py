"""The Fourier state of a number, built directly."""

import numpy as np
from qiskit import QuantumCircuit

import qdebug


def fourier_state(value, width):
    qc = QuantumCircuit(width)
    qc.h(range(width))
    for k in range(width):
        turns = value / 2 ** (width - k)
        qc.p(2 * np.pi * turns, k)
    return qc


state = fourier_state(11, 5)
qdebug.assert_eq(state, state.qubits, np.exp(2j * np.pi * 11 * np.arange(32) / 32) / np.sqrt(32))
