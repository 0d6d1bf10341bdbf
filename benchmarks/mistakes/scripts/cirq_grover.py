"""Two-qubit Grover search, which needs one round."""

import cirq

import qdebug

a, b = cirq.LineQubit.range(2)
search = cirq.Circuit()
search.append(cirq.H.on_each(a, b))

search.append(cirq.CZ(a, b))

search.append(cirq.H.on_each(a, b))
search.append(cirq.X.on_each(a, b))
search.append(cirq.CZ(a, b))
search.append(cirq.X.on_each(a, b))
search.append(cirq.H.on_each(a, b))

qdebug.assert_eq(search, [a, b], "|11>")
search.append(cirq.measure(a, b, key="found"))
