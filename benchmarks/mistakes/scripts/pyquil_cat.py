"""A five-qubit cat state."""

from pyquil import Program
from pyquil.gates import CNOT, H

import qdebug


def cat_state(qubits):
    program = Program(H(qubits[0]))
    for i in range(len(qubits) - 1):
        program += CNOT(qubits[i], qubits[i + 1])
    return program


qubits = [0, 1, 2, 3, 4]
cat = cat_state(qubits)
qdebug.assert_eq(cat, qubits, "|00000> + |11111>")
print(cat)
