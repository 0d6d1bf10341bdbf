"""A uniform superposition of the even-parity strings."""

from qiskit import QuantumCircuit

import qdebug


def uniform(n):
    qc = QuantumCircuit(n + 1)
    qc.h(range(n))
    return qc


n = 3
qc = uniform(n)
for q in range(n):
    qc.cx(q, n)
qc.measure_all()
even = [format(x, "04b") for x in range(16) if x.bit_count() % 2 == 0]
qdebug.assert_counts(qc, dict.fromkeys(even, 1 / 8))
