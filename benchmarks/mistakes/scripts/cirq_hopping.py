"""Carry an excitation down a chain."""

import cirq

import qdebug


def transport(chain):
    circuit = cirq.Circuit(cirq.X(chain[0]))
    for site in range(1, len(chain)):
        circuit.append(cirq.ISWAP(chain[site - 1], chain[site]))
    return circuit


chain = cirq.LineQubit.range(5)
walk = transport(chain)
qdebug.assert_probability(walk, [chain[-1]], "1")
