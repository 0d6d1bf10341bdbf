"""Cancel a known detuning in a Ramsey sequence."""

import cirq

import qdebug

DETUNING, WAIT, SLICES = 0.8, 1.5, 5


def ramsey(qubit):
    yield cirq.H(qubit)
    for _ in range(SLICES):
        yield cirq.rz(DETUNING * WAIT / SLICES).on(qubit)
    correction = -DETUNING * WAIT
    yield cirq.rz(correction).on(qubit)
    yield cirq.H(qubit)


q = cirq.LineQubit(0)
sequence = cirq.Circuit(ramsey(q), cirq.measure(q, key="fringe"))
qdebug.assert_counts(sequence, {"0": 1.0})
