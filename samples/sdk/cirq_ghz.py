"""A GHZ state whose last gate has its control and target the wrong way round.

Try `qdebug check samples/sdk/cirq_ghz.py`.
"""

import cirq

import qdebug

a, b, c = cirq.LineQubit.range(3)
circuit = cirq.Circuit(
    cirq.H(a),
    cirq.CNOT(a, b),
    cirq.CNOT(c, b),
)
qdebug.assert_ent(circuit, [a, b, c])
circuit.append(cirq.measure(a, b, c, key="result"))
