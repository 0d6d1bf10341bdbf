"""Search sixteen items for one."""

import math

from qiskit import QuantumCircuit

import qdebug

n, marked = 4, "0110"


def flip_sign_of(qc, bits):
    zeros = [i for i, b in enumerate(reversed(bits)) if b == "0"]
    qc.x(zeros)
    qc.h(n - 1)
    qc.mcx(list(range(n - 1)), n - 1)
    qc.h(n - 1)
    qc.x(zeros)


def diffuse(qc):
    qc.h(range(n))
    flip_sign_of(qc, "0" * n)
    qc.h(range(n))


qc = QuantumCircuit(n)
qc.h(range(n))
for _ in range(math.floor(math.pi / 4 * math.sqrt(2**n))):
    flip_sign_of(qc, marked)
    diffuse(qc)
qdebug.assert_probability(qc, qc.qubits, marked, at_least=0.95)
qc.measure_all()
