"""Send two bits with one qubit."""

from qiskit import QuantumCircuit
from qiskit.primitives import StatevectorSampler

import qdebug


def send(message):
    qc = QuantumCircuit(2, 2)
    qc.h(0)
    qc.cx(0, 1)
    if message[0] == "1":
        qc.x(0)
    if message[1] == "1":
        qc.z(0)
    qc.cx(0, 1)
    qc.h(0)
    qc.measure([0, 1], [0, 1])
    qdebug.assert_counts(qc, {message: 1})
    return qc


messages = ["00", "01", "10", "11"]
results = StatevectorSampler().run([send(m) for m in messages], shots=64).result()
for message, result in zip(messages, results, strict=True):
    print(message, result.data.c.get_counts())
