"""Steps Cirq's state vector. Runs in a worker, and is copied into reproducers: it cannot import qdebug."""

from typing import Any

import cirq
import numpy as np


def evolve(state: Any, circuit: Any, qubits: Any) -> Any:
    """The state after the circuit has acted on these qubits. Qubit 0 is the least significant bit."""
    line = cirq.LineQubit.range(len(state).bit_length() - 1)
    simulation = cirq.StateVectorSimulationState(qubits=line[::-1], initial_state=state.copy(), dtype=np.complex128)
    for operation in circuit.all_operations():
        # The OpenQASM importer calls its qubits q_0, q_1, ...
        own = [q.x if isinstance(q, cirq.LineQubit) else int(q.name.split("_")[-1]) for q in operation.qubits]
        cirq.act_on(operation.with_qubits(*(line[qubits[k]] for k in own)) if own else operation, simulation)
    return simulation.target_tensor.reshape(-1)
