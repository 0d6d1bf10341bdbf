"""A Fourier transform from Hadamards and controlled phases."""

import cirq
import numpy as np

import qdebug


def fourier(qubits):
    for i, target in enumerate(qubits):
        yield cirq.H(target)
        for distance, control in enumerate(qubits[i + 1 :], start=1):
            yield cirq.CZ(control, target) ** (1 / 2**distance)
    for i in range(len(qubits) // 2):
        yield cirq.SWAP(qubits[i], qubits[-1 - i])


qubits = cirq.LineQubit.range(4)
circuit = cirq.Circuit(cirq.X(qubits[1]), cirq.X(qubits[3]))
circuit.append(fourier(qubits))
qdebug.assert_eq(circuit, qubits, np.exp(2j * np.pi * 5 * np.arange(16) / 16) / 4)
