"""Read two parities through one ancilla."""

from qiskit import QuantumCircuit

import qdebug

qc = QuantumCircuit(4, 2)
ancilla = 3
qc.h(0)
qc.cx(0, 1)
qc.cx(0, 2)
qc.x(0)

for k in range(2):
    qc.cx(k, ancilla)
    qc.cx(k + 1, ancilla)
    qc.measure(ancilla, k)
    qc.reset(ancilla)

qdebug.assert_counts(qc, {"01": 1.0})
