"""A one-bit full adder, tried on all eight inputs."""

from itertools import product

from qiskit import QuantumCircuit

import qdebug


def full_adder():
    qc = QuantumCircuit(4, name="add")
    qc.ccx(0, 1, 3)
    qc.cx(0, 1)
    qc.ccx(1, 2, 3)
    qc.cx(1, 2)
    qc.cx(0, 1)
    return qc


trials = []
for a, b, carry in product((0, 1), repeat=3):
    trial = QuantumCircuit(4)
    for wire, bit in enumerate((a, b, carry)):
        if bit:
            trial.x(wire)
    trial.append(full_adder(), range(4))
    qdebug.assert_probability(trial, [2, 3], a + b + carry)
    trials.append(trial)
