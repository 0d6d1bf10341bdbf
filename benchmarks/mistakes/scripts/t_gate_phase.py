"""Phase estimation of a phase gate with three counting qubits."""

import math

from qiskit import QuantumCircuit
from qiskit.circuit.library import QFTGate

import qdebug


def estimate(phase, bits):
    qc = QuantumCircuit(bits + 1, bits)
    qc.x(bits)
    for j in range(bits):
        qc.h(j)
        qc.cp(2 * math.pi * phase * 2**j, j, bits)
    qc.append(QFTGate(bits).inverse(), range(bits))
    qc.measure(range(bits), range(bits))
    return qc


def main():
    qc = estimate(3 / 8, 3)
    qdebug.assert_counts(qc, {"011": 1.0}, atol=1e-7)


if __name__ == "__main__":
    main()
