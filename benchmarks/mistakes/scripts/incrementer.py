"""Add one to a register in superposition."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

import qdebug

WIDTH = 4


def increment(qc, wires):
    for top in reversed(range(1, len(wires))):
        qc.mcx(wires[:top], wires[top])
    qc.x(wires[0])


qc = QuantumCircuit(WIDTH)
for k in range(WIDTH):
    qc.ry(0.5 + 0.4 * k, k)
before = Statevector(qc).data
increment(qc, list(range(WIDTH)))
qdebug.assert_eq(qc, range(WIDTH), np.roll(before, 1))
