"""The ground-state energy of H2 from a one-parameter ansatz."""

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp

import qdebug

hamiltonian = SparsePauliOp.from_list(
    [("II", -1.052373), ("IZ", 0.397937), ("ZI", -0.397937), ("ZZ", -0.011280), ("XX", 0.180931)]
)
OPTIMUM = 0.22354

theta = Parameter("theta")
ansatz = QuantumCircuit(2)
ansatz.x(0)
ansatz.ry(-theta, 1)
ansatz.cx(1, 0)

ground = ansatz.assign_parameters({theta: OPTIMUM})
qdebug.assert_expectation(ground, hamiltonian, -1.857275, atol=1e-4)
