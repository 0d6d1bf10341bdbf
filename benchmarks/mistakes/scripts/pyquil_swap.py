"""Exchange two qubits with three CNOTs."""

from pyquil import Program
from pyquil.gates import CNOT, RX, RY

import qdebug

p = Program()
p += RY(0.7, 0)
p += RX(1.9, 1)

p += CNOT(0, 1)
p += CNOT(1, 0)
p += CNOT(0, 1)

qdebug.assert_eq(p, [0, 1], Program(RY(0.7, 1), RX(1.9, 0)))
