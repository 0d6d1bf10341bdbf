"""The imaginary part of <psi|U|psi>."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector

import qdebug

prepare = QuantumCircuit(2)
prepare.ry(0.8, 0)
prepare.cx(0, 1)

u = QuantumCircuit(2)
u.rz(1.3, 0)
u.cp(0.6, 0, 1)

test = QuantumCircuit(3)
test.compose(prepare, [1, 2], inplace=True)
test.h(0)
test.sdg(0)
test.append(u.to_gate().control(), [0, 1, 2])
test.h(0)

wanted = np.imag(Statevector(prepare).expectation_value(Operator(u)))
qdebug.assert_expectation(test, SparsePauliOp("IIZ"), wanted, atol=1e-8)
