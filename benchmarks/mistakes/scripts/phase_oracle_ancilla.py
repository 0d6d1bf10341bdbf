"""Flip the sign where (a and b) and (c xor d), with two scratch qubits."""

import numpy as np
from qiskit import AncillaRegister, QuantumCircuit, QuantumRegister

import qdebug

v, scratch = QuantumRegister(4, "v"), AncillaRegister(2, "scratch")
qc = QuantumCircuit(v, scratch)
qc.h(v)

qc.ccx(v[0], v[1], scratch[0])
qc.cx(v[2], scratch[1])
qc.cx(v[3], scratch[1])
qc.cz(scratch[0], scratch[1])
qc.cx(v[3], scratch[1])
qc.cx(v[2], scratch[1])
qc.ccx(v[0], v[1], scratch[0])

signs = [-1 if x & 3 == 3 and (x >> 2) in (1, 2) else 1 for x in range(16)]
qdebug.assert_eq(qc, v, np.array(signs) / 4)
