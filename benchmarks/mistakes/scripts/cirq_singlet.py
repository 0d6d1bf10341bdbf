"""The singlet is the ground state of two Heisenberg spins."""

import cirq

import qdebug

up, down = cirq.NamedQubit("up"), cirq.NamedQubit("down")
energy = sum(pauli(up) * pauli(down) for pauli in (cirq.X, cirq.Y, cirq.Z))

singlet = cirq.Circuit(
    cirq.X(up),
    cirq.X(down),
    cirq.H(up),
    cirq.CNOT(up, down),
)
qdebug.assert_expectation(singlet, energy, -3)
