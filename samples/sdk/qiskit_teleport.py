"""Teleportation that forgets its Z correction, so it fails on half of all runs.

Try `qdebug check samples/sdk/qiskit_teleport.py`, and then mend it as the comment says.
"""

from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister

import qdebug

message, alice, bob = (QuantumRegister(1, name) for name in ("message", "alice", "bob"))
phase, flip = ClassicalRegister(1, "phase"), ClassicalRegister(1, "flip")
circuit = QuantumCircuit(message, alice, bob, phase, flip)

circuit.h(message)
circuit.h(alice)
circuit.cx(alice, bob)
qdebug.assert_ent(circuit, [alice, bob])

circuit.cx(message, alice)
circuit.h(message)
circuit.measure(message, phase)
circuit.measure(alice, flip)
with circuit.if_test((flip, 1)):
    circuit.x(bob)
# To mend it: with circuit.if_test((phase, 1)): circuit.z(bob)
qdebug.assert_eq(circuit, bob, "|0> + |1>")
