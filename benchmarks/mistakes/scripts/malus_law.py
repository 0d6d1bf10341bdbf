"""A photon through a polariser at an angle."""

import math

from qiskit import QuantumCircuit

import qdebug


def polariser(degrees):
    qc = QuantumCircuit(1, 1)
    qc.ry(2 * math.radians(degrees), 0)
    qc.measure(0, 0)
    return qc


at_thirty = polariser(30)
qdebug.assert_counts(at_thirty, {"0": 0.75, "1": 0.25})
at_sixty = polariser(60)
qdebug.assert_counts(at_sixty, {"0": 0.25, "1": 0.75})
