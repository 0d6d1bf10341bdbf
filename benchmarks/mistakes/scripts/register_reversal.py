"""Mirror a register that holds a product state."""

from qiskit import QuantumCircuit, QuantumRegister

import qdebug

angles = [0.3, 0.9, 1.4, 2.0, 2.6, 0.1]
data = QuantumRegister(len(angles), "data")
qc = QuantumCircuit(data)
for qubit, angle in zip(data, angles, strict=True):
    qc.ry(angle, qubit)

for i in range(len(data) // 2):
    qc.swap(data[i], data[-1 - i])

mirrored = QuantumCircuit(len(angles))
for i, angle in enumerate(angles[::-1]):
    mirrored.ry(angle, i)
qdebug.assert_eq(qc, data, mirrored)
