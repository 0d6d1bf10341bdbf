"""Tell a balanced function from a constant one."""

from qiskit import QuantumCircuit

import qdebug


def balanced_oracle(n, mask):
    oracle = QuantumCircuit(n + 1, name="balanced")
    for q in range(n):
        if mask >> q & 1:
            oracle.cx(q, n)
    return oracle


def deutsch_jozsa(oracle):
    n = oracle.num_qubits - 1
    qc = QuantumCircuit(n + 1, n)
    qc.x(n)
    qc.h(range(n + 1))
    qc.compose(oracle, inplace=True)
    qc.h(range(n))
    qdebug.assert_probability(qc, list(range(n)), 0, at_most=1e-9)
    qc.measure(range(n), range(n))
    return qc


if __name__ == "__main__":
    print(deutsch_jozsa(balanced_oracle(4, 0b1011)).draw())
