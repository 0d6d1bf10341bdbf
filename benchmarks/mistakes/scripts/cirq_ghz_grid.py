"""A GHZ state along a snake through a grid."""

from itertools import pairwise

import cirq

import qdebug

snake = [cirq.GridQubit(row, column if row % 2 == 0 else 2 - column) for row in range(2) for column in range(3)]
circuit = cirq.Circuit(cirq.H(snake[0]))
circuit.append(cirq.CNOT(here, there) for here, there in pairwise(snake))
qdebug.assert_eq(circuit, snake, "|000000> + |111111>")
print(circuit)
