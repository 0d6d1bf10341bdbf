"""A partial flip, as a power of X."""

import cirq
import numpy as np

import qdebug


def main():
    qubit = cirq.GridQubit(0, 0)
    angle = np.pi / 3
    circuit = cirq.Circuit(cirq.X(qubit) ** (angle / np.pi))
    qdebug.assert_expectation(circuit, cirq.Z(qubit), np.cos(angle))
    circuit.append(cirq.measure(qubit, key="m"))
    print(cirq.Simulator().run(circuit, repetitions=200).histogram(key="m"))


if __name__ == "__main__":
    main()
