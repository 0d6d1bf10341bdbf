"""A Loschmidt echo returns to where it began."""

import cirq

import qdebug

qubits = cirq.LineQubit.range(3)
forward = cirq.Circuit()
for depth in range(2):
    forward.append(cirq.ry(0.4 + 0.3 * k + depth).on(q) for k, q in enumerate(qubits))
    forward.append([cirq.ISWAP(qubits[0], qubits[1]) ** 0.5, cirq.CZ(qubits[1], qubits[2])])

echo = forward + cirq.inverse(forward)
qdebug.assert_probability(echo, qubits, "000")
