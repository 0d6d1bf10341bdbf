"""Gather the parity of four qubits in a fifth."""

import cirq

import qdebug

*data, parity = cirq.LineQubit.range(5)
circuit = cirq.Circuit()
for qubit in data:
    circuit.append(cirq.H(qubit))
    circuit.append(cirq.CNOT(qubit, parity))

all_z = cirq.PauliString(dict.fromkeys([*data, parity], cirq.Z))
qdebug.assert_expectation(circuit, all_z, 1)
