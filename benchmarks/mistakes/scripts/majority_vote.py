"""Mark the ballots on which at least two of three voters agree."""

from itertools import combinations

from qiskit import QuantumCircuit, QuantumRegister

import qdebug

voters, verdict = QuantumRegister(3, "voters"), QuantumRegister(1, "verdict")
qc = QuantumCircuit(voters, verdict)
qc.h(voters)
for pair in combinations(voters, 2):
    qc.mcx(list(pair), verdict[0])

rows = [ballot + 8 * (ballot.bit_count() >= 2) for ballot in range(8)]
qdebug.assert_probability(qc, [*voters, *verdict], rows)
