"""Entangle two qubits that never met."""

from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister

import qdebug

alice, relay, bob = QuantumRegister(1, "alice"), QuantumRegister(2, "relay"), QuantumRegister(1, "bob")
heard = ClassicalRegister(2, "heard")
qc = QuantumCircuit(alice, relay, bob, heard)

for left, right in ((alice[0], relay[0]), (relay[1], bob[0])):
    qc.h(left)
    qc.cx(left, right)

qc.cx(relay[0], relay[1])
qc.h(relay[0])
qc.measure(relay, heard)
with qc.if_test((heard[1], 1)):
    qc.x(bob)
with qc.if_test((heard[0], 1)):
    qc.z(bob)

qdebug.assert_eq(qc, [alice[0], bob[0]], "|00> + |11>")
