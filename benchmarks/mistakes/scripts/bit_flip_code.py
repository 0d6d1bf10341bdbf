"""Correct one bit flip from its syndrome."""

from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister

import qdebug


def protected(error_on):
    data, check = QuantumRegister(3, "data"), QuantumRegister(2, "check")
    syndrome = ClassicalRegister(2, "syndrome")
    qc = QuantumCircuit(data, check, syndrome)
    qc.ry(1.1, data[0])
    qc.cx(data[0], data[1])
    qc.cx(data[0], data[2])
    qc.x(data[error_on])

    for k in range(2):
        qc.cx(data[k], check[k])
        qc.cx(data[k + 1], check[k])
    qc.measure(check, syndrome)
    with qc.if_test((syndrome, 1)):
        qc.x(data[0])
    with qc.if_test((syndrome, 3)):
        qc.x(data[1])
    with qc.if_test((syndrome, 2)):
        qc.x(data[2])

    qc.cx(data[0], data[2])
    qc.cx(data[0], data[1])
    original = QuantumCircuit(3)
    original.ry(1.1, 0)
    qdebug.assert_eq(qc, data, original)
    return qc


circuits = [protected(k) for k in range(3)]
