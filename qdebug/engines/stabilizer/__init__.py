"""Stabilizer states on stim: Clifford circuits on thousands of qubits."""
