from qiskit import QuantumCircuit

flip = QuantumCircuit(2)
flip.x(0)
flip.x(1)
