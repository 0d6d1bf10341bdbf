"""Recover a hidden bit string with one query."""

from qiskit import QuantumCircuit, transpile
from qiskit_aer import AerSimulator

import qdebug

secret = "110100"
n = len(secret)

qc = QuantumCircuit(n + 1, n)
qc.x(n)
qc.h(range(n + 1))
qc.barrier()
for i, bit in enumerate(reversed(secret)):
    if bit == "1":
        qc.cx(i, n)
qc.barrier()
qc.h(range(n))
qc.measure(range(n), range(n))
qdebug.assert_counts(qc, {secret: 1.0})

backend = AerSimulator()
counts = backend.run(transpile(qc, backend), shots=256).result().get_counts()
print(max(counts, key=counts.get))
