"""Steps Qiskit's `Statevector`. Runs in a worker, and is copied into reproducers: it cannot import qdebug."""

from typing import Any

from qiskit.quantum_info import Statevector


def evolve(state: Any, circuit: Any, qubits: Any) -> Any:
    """The state after the circuit has acted on these qubits. Qubit 0 is the least significant bit."""
    return Statevector(state).evolve(circuit, qargs=list(qubits)).data
