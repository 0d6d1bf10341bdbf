"""One entry of a quantum kernel, by compute and uncompute."""

import numpy as np
from qiskit import QuantumCircuit

import qdebug


def feature_map(x):
    qc = QuantumCircuit(len(x))
    for i, value in enumerate(x):
        qc.ry(value, i)
    for i in range(len(x) - 1):
        qc.cz(i, i + 1)
    return qc


def kernel_circuit(x, y):
    qc = feature_map(x)
    qc.compose(feature_map(y).inverse(), inplace=True)
    return qc


x, y = np.array([0.9, 1.7, 2.2]), np.array([1.0, 1.5, 2.3])
overlap = float(np.prod(np.cos((x - y) / 2)) ** 2)
circuit = kernel_circuit(x, y)
qdebug.assert_probability(circuit, circuit.qubits, "000", at_least=overlap - 1e-9)
