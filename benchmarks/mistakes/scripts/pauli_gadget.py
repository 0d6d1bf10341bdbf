"""exp(-i t ZZZZ) from a ladder of CNOTs."""

import numpy as np
from qiskit import QuantumCircuit

import qdebug

n, t = 4, 0.35
qc = QuantumCircuit(n)
qc.h(range(n))
qc.s(1)
qc.t(2)
for i in range(n - 1):
    qc.cx(i, i + 1)
qc.rz(2 * t, n - 1)
for i in reversed(range(n - 1)):
    qc.cx(i, i + 1)

x = np.arange(2**n)
parity = np.array([(-1) ** int(k).bit_count() for k in x])
start = 1j ** (x >> 1 & 1) * np.exp(1j * np.pi / 4 * (x >> 2 & 1)) / 4
qdebug.assert_eq(qc, range(n), start * np.exp(-1j * t * parity))
