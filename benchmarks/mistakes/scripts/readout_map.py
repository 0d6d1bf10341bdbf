"""Three biased coins, each read into the bit of its own number."""

from itertools import product
from math import asin, prod, sqrt

from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator

import qdebug

bias = [0.1, 0.5, 0.8]
qc = QuantumCircuit(3, 3)
for coin, p in enumerate(bias):
    qc.ry(2 * asin(sqrt(p)), coin)
qc.measure([0, 1, 2], [0, 1, 2])

odds = {}
for bits in product("01", repeat=3):
    odds["".join(bits)] = prod(p if b == "1" else 1 - p for b, p in zip(reversed(bits), bias, strict=True))
qdebug.assert_counts(qc, odds)
print(AerSimulator().run(qc, shots=1000).result().get_counts())
