"""Trotter steps for a transverse-field Ising chain, beside the exact evolution."""

from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy.linalg import expm

import qdebug

L, J, FIELD, TIME, STEPS = 4, 1.0, 0.7, 1.2, 12
dt = TIME / STEPS

qc = QuantumCircuit(L)
for _ in range(STEPS):
    qc.rx(FIELD * dt, range(L))
    for site in range(L - 1):
        qc.rzz(2 * J * dt, site, site + 1)
    qc.rx(FIELD * dt, range(L))

terms = [("ZZ", [i, i + 1], J) for i in range(L - 1)] + [("X", [i], FIELD) for i in range(L)]
H = SparsePauliOp.from_sparse_list(terms, num_qubits=L).to_matrix()
exact = Statevector.from_int(0, 2**L).evolve(expm(-1j * H * TIME))
qdebug.assert_eq(qc, range(L), exact, similarity=0.999)
