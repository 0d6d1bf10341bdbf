"""Grover's search for one marked bit string. It has a mistake, which the tutorial finds."""

from math import pi, sqrt

from qiskit import QuantumCircuit


def oracle(marked):
    """Flips the sign of the marked basis state."""
    n = len(marked)
    zeros = [k for k, bit in enumerate(marked) if bit == "0"]
    circuit = QuantumCircuit(n)
    for k in zeros:
        circuit.x(k)
    circuit.mcp(pi, list(range(n - 1)), n - 1)
    for k in zeros:
        circuit.x(k)
    return circuit


def search(marked):
    n = len(marked)
    circuit = QuantumCircuit(n)
    circuit.h(range(n))
    for _ in range(int(pi / 4 * sqrt(2**n))):
        circuit.compose(oracle(marked), inplace=True)
        circuit.h(range(n))
        circuit.compose(oracle("0" * n), inplace=True)
        circuit.h(range(n))
    return circuit
