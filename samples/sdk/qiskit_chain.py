"""Entangles chains of qubits, with a loop that stops one link early in the longer one.

Try `qdebug check samples/sdk/qiskit_chain.py`.
"""

from qiskit import QuantumCircuit
from qiskit.primitives import StatevectorSampler

import qdebug


def links(n):
    part = QuantumCircuit(n)
    for k in range(n // 2):
        part.cx(k, k + 1)
    qdebug.assert_ent(part, range(n))
    return part


def main():
    for n in (2, 3):
        chain = QuantumCircuit(n)
        chain.h(0)
        chain.compose(links(n), inplace=True)
        chain.measure_all()
        StatevectorSampler().run([chain]).result()


if __name__ == "__main__":
    main()
