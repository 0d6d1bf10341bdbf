"""Return qubits to 0 by measuring them and flipping the ones that read 1."""

from pyquil import Program
from pyquil.gates import CNOT, MEASURE, H, X

import qdebug

program = Program(H(0), CNOT(0, 1), H(2))
ro = program.declare("ro", "BIT", 3)
for qubit in range(3):
    program += MEASURE(qubit, ro[qubit])
    program.if_then(ro[qubit], Program(X(qubit)))

qdebug.assert_eq(program, [0, 1, 2], "000")
