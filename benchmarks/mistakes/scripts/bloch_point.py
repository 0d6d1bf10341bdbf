"""Put a qubit at a chosen point of the Bloch sphere."""

import numpy as np
from qiskit import QuantumCircuit

import qdebug


def point(polar, azimuth):
    qc = QuantumCircuit(1)
    qc.u(polar, azimuth, 0, 0)
    return qc


polar, azimuth = 1.2, 0.5
qubit = point(polar, azimuth)
qdebug.assert_eq(qubit, 0, [np.cos(polar / 2), np.exp(1j * azimuth) * np.sin(polar / 2)])
