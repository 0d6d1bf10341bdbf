"""A three-qubit cat state, sampled."""

from qiskit import QuantumCircuit
from qiskit.primitives import StatevectorSampler

import qdebug


def cat(n):
    qc = QuantumCircuit(n, n)
    qc.h(0)
    for target in range(1, n):
        qc.cx(0, target)
    qc.measure_all(add_bits=False)
    return qc


circuit = cat(3)
qdebug.assert_counts(circuit, {"000": 0.5, "111": 0.5})
print(StatevectorSampler().run([circuit], shots=100).result()[0].data.c.get_counts())
