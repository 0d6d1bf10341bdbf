"""The functions that `morph` copies into its scripts for Cirq. Between steps, qubit k is `LineQubit(k)`."""

from typing import Any

import cirq
import networkx as nx
import numpy as np
from cirq.contrib.qasm_import import circuit_from_qasm
from qiskit import QuantumCircuit, qasm2

from qdebug.sdks.morph_steps import as_vector, edges


def line(circuit: cirq.Circuit) -> Any:
    return cirq.LineQubit.range(1 + max((qubit.x for qubit in circuit.all_qubits()), default=0))


def state(circuit: cirq.Circuit) -> Any:
    simulator = cirq.Simulator(dtype=np.complex128, seed=0, split_untangled_states=False)
    return simulator.simulate(circuit, qubit_order=line(circuit)[::-1]).final_state_vector


def split_state(circuit: cirq.Circuit) -> Any:
    simulator = cirq.Simulator(dtype=np.complex128, seed=0, split_untangled_states=True)
    return simulator.simulate(circuit, qubit_order=line(circuit)[::-1]).final_state_vector


def density_state(circuit: cirq.Circuit) -> Any:
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128, seed=0)
    return as_vector(simulator.simulate(circuit, qubit_order=line(circuit)[::-1]).final_density_matrix)


def operator_state(circuit: cirq.Circuit) -> Any:
    return circuit.unitary(qubit_order=line(circuit)[::-1])[:, 0]


def with_null_effect(circuit: cirq.Circuit, block: cirq.Circuit, boxed: bool) -> cirq.Circuit:
    """The block and its inverse, half-way through."""
    forth, middle = cirq.CircuitOperation(block.freeze()) if boxed else block, len(circuit) // 2
    return circuit[:middle] + cirq.Circuit(forth, cirq.inverse(forth)) + circuit[middle:]


def with_register(circuit: cirq.Circuit, size: int) -> cirq.Circuit:
    used = len(line(circuit))
    return circuit + cirq.I.on_each(cirq.LineQubit.range(used, used + size))


def reset_and_repeated(circuit: cirq.Circuit) -> cirq.Circuit:
    return circuit + cirq.Moment(cirq.reset_each(*line(circuit))) + circuit


def initialized_and_repeated(circuit: cirq.Circuit) -> cirq.Circuit:
    zero = cirq.StatePreparationChannel(np.array([1, 0]))
    return circuit + cirq.Moment(zero.on_each(line(circuit))) + circuit


def bound(circuit: cirq.Circuit, values: dict[str, float]) -> cirq.Circuit:
    return cirq.resolve_parameters(circuit, values)


def to_qasm(circuit: cirq.Circuit, version: str) -> Any:
    return circuit.to_qasm(qubit_order=line(circuit), version=version)


def from_qasm(text: str) -> cirq.Circuit:
    return circuit_from_qasm(text).transform_qubits(lambda qubit: cirq.LineQubit(int(qubit.name[2:])))


def imported_qasm2(text: str) -> cirq.Circuit:
    return circuit_from_qasm(text).transform_qubits(lambda qubit: cirq.LineQubit(int(qubit.name[2:])))


def via_qiskit(text: str) -> Any:
    return qasm2.dumps(QuantumCircuit.from_qasm_str(text))


def to_json(circuit: cirq.Circuit) -> Any:
    return cirq.to_json(circuit)


def from_json(text: str) -> cirq.Circuit:
    return cirq.read_json(json_text=text)


def in_gate_set(circuit: cirq.Circuit, gate_set: cirq.Gateset) -> cirq.Circuit:
    return cirq.optimize_for_target_gateset(circuit, gateset=gate_set)


def optimised(circuit: cirq.Circuit, *transformers: Any) -> cirq.Circuit:
    for transformer in transformers:
        circuit = transformer(circuit)
    return circuit


def merge_pairs(circuit: cirq.Circuit) -> cirq.Circuit:
    return cirq.merge_k_qubit_unitaries(circuit, k=2)


def routed(circuit: cirq.Circuit, places: list[int], shape: str, seed: int) -> tuple[cirq.Circuit, list[int]]:
    """Also gives where the qubits end up."""
    circuit, _, places = routed_from(circuit, [], places, shape, seed)
    return circuit, places


def routed_from(
    circuit: cirq.Circuit, starts: list[int], places: list[int], shape: str, seed: int
) -> tuple[cirq.Circuit, list[int], list[int]]:
    """On a device with one spare qubit. Also gives where the qubits start and end up."""
    small = cirq.Circuit(cirq.decompose(circuit, keep=lambda operation: len(operation.qubits) <= 2))
    small += cirq.I.on_each(map(cirq.LineQubit, dict.fromkeys([*places, *starts])))
    device = nx.relabel_nodes(nx.Graph(edges(shape, len(line(small)) + 1, seed)), cirq.LineQubit)
    circuit, start, moves = cirq.RouteCQC(device).route_circuit(small)
    begins = [start[cirq.LineQubit(place)].x for place in starts]
    return circuit, begins, [moves[start[cirq.LineQubit(place)]].x for place in places]


def on_all(circuit: cirq.Circuit, qubits: Any) -> cirq.Circuit:
    """With idle qubits too, up to the highest of these, so that each keeps its number."""
    return circuit + cirq.I.on_each(cirq.LineQubit.range(max(1 + max(qubits), len(line(circuit)))))
