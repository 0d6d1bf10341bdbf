"""An eight-qubit GHZ state in logarithmic depth."""

from qiskit import QuantumCircuit

import qdebug

N = 8


def main():
    qc = QuantumCircuit(N)
    qc.h(0)
    reach = 1
    while reach < N:
        for source in range(reach):
            qc.cx(source, source + reach)
        reach *= 2
    qdebug.assert_eq(qc, qc.qubits, "|00000000> + |11111111>")
    print("depth", qc.depth())


if __name__ == "__main__":
    main()
