"""Should entangle four qubits, but the loop stops one short. Try `qdebug check samples/sdk/qiskit_ghz.py`."""

from qiskit import QuantumCircuit

import qdebug

n = 4
circuit = QuantumCircuit(n)
circuit.h(0)
for k in range(1, n - 1):
    circuit.cx(k - 1, k)
qdebug.assert_ent(circuit, range(n))
