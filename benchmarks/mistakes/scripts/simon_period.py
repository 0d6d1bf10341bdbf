"""Simon's algorithm: every outcome is orthogonal to the period."""

from qiskit import QuantumCircuit

import qdebug

n, period = 3, 0b110


def oracle():
    qc = QuantumCircuit(2 * n)
    for i in range(n):
        qc.cx(i, n + i)
    pivot = period.bit_length() - 1
    for i in range(n):
        if period >> i & 1:
            qc.cx(pivot, n + i)
    return qc


simon = QuantumCircuit(2 * n)
simon.h(range(n))
simon = simon.compose(oracle())
simon.h(range(n))
orthogonal = [y for y in range(2**n) if (y & period).bit_count() % 2 == 0]
qdebug.assert_probability(simon, list(range(n)), orthogonal)
