"""Steps Aer. Runs in a worker, and is copied into reproducers: it cannot import qdebug."""

from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator

SIMULATOR = AerSimulator(method="statevector", enable_truncation=False)
KNOWN = set(SIMULATOR.configuration().basis_gates)


def place(whole: Any, circuit: Any, qubits: Any) -> None:
    """Each instruction goes to Aer as it stands; one that Aer lacks, as Qiskit defines it."""
    whole.global_phase += circuit.global_phase
    for instruction in circuit.data:
        operation, operands = instruction.operation, [qubits[circuit.find_bit(q).index] for q in instruction.qubits]
        if operation.name in KNOWN or operation.definition is None:
            whole.append(operation, operands)
        else:
            place(whole, operation.definition, operands)


def evolve(state: Any, circuit: Any, qubits: Any) -> Any:
    """The state after the circuit has acted on these qubits. Qubit 0 is the least significant bit."""
    whole = QuantumCircuit(len(state).bit_length() - 1)
    whole.set_statevector(state)
    place(whole, circuit, qubits)
    whole.save_statevector()
    return np.asarray(SIMULATOR.run(whole, shots=1).result().get_statevector())
