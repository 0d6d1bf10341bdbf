"""Add a constant in the Fourier basis."""

from math import pi

from qiskit import QuantumCircuit
from qiskit.circuit.library import QFTGate

import qdebug

BITS, START, ADDEND = 4, 5, 6

qc = QuantumCircuit(BITS)
for k in range(BITS):
    if START >> k & 1:
        qc.x(k)

qc.append(QFTGate(BITS), range(BITS))
for k in range(BITS):
    qc.p(2 * pi * ADDEND * 2**k / 2**BITS, k)
qc.append(QFTGate(BITS).inverse(), range(BITS))

qdebug.assert_probability(qc, list(range(BITS)), (START + ADDEND) % 2**BITS)
qc.measure_all()
