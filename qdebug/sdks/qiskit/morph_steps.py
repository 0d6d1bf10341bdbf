"""The functions that `morph` copies into its scripts for Qiskit."""

import io
import re
from typing import Any

import cirq
import numpy as np
from cirq.contrib.qasm_import import circuit_from_qasm
from qiskit import QuantumCircuit, QuantumRegister, qasm2, qasm3, qpy, transpile
from qiskit.circuit.library import StatePreparation
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import DensityMatrix, Operator, Statevector, random_statevector
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerError, AerSimulator

from qdebug.sdks.morph_steps import as_vector, edges


def state(circuit: QuantumCircuit) -> Any:
    start = Statevector.from_int(0, 2**circuit.num_qubits)
    start.seed(0)
    return start.evolve(circuit).data


def density_state(circuit: QuantumCircuit) -> Any:
    return as_vector(DensityMatrix(circuit).data)


def operator_state(circuit: QuantumCircuit) -> Any:
    return Operator(circuit).data[:, 0]


def aer_state(circuit: QuantumCircuit, method: str, values: dict[str, float], **options: int) -> Any:
    simulator = AerSimulator(method=method, **options)
    circuit = transpile(circuit, target=simulator.target, optimization_level=0, seed_transpiler=0)
    if method == "density_matrix":
        circuit.save_density_matrix(label="end")
    else:
        circuit.save_statevector(label="end")
    binds = [{each: [values[each.name]] for each in circuit.parameters}] if circuit.parameters else None
    result = simulator.run(circuit, parameter_binds=binds, shots=1, seed_simulator=0).result()
    if not result.success:
        raise AerError(result.status)
    end = np.asarray(result.data()["end"])
    return as_vector(end) if method == "density_matrix" else end


def with_null_effect(circuit: QuantumCircuit, block: QuantumCircuit, boxed: bool) -> QuantumCircuit:
    """The block and its inverse, half-way through."""
    result, middle = circuit.copy_empty_like(), len(circuit.data) // 2
    for instruction in circuit.data[:middle]:
        result.append(instruction)
    for half in (block, block.inverse()):
        result.compose(half, range(block.num_qubits), inplace=True, wrap=boxed)
    for instruction in circuit.data[middle:]:
        result.append(instruction)
    return result


def with_register(circuit: QuantumCircuit, size: int) -> QuantumCircuit:
    circuit.add_register(QuantumRegister(size, "unused"))
    return circuit


def with_barriers(circuit: QuantumCircuit) -> QuantumCircuit:
    result = circuit.copy_empty_like()
    result.barrier()
    for instruction in circuit.data:
        result.append(instruction)
        result.barrier(instruction.qubits[-1:] or circuit.qubits)
    return result


def reset_and_repeated(circuit: QuantumCircuit) -> QuantumCircuit:
    result = circuit.copy()
    result.reset(result.qubits)
    return result.compose(circuit)


def initialized_and_repeated(circuit: QuantumCircuit, zero: Any) -> QuantumCircuit:
    result = circuit.copy()
    result.initialize(zero, result.qubits)
    return result.compose(circuit)


def initialized_and_undone(circuit: QuantumCircuit, seed: int) -> QuantumCircuit:
    result, qubits = circuit.copy_empty_like(), circuit.qubits[:3]
    start = random_statevector(2 ** len(qubits), seed)
    result.initialize(start, qubits)
    result.append(StatePreparation(start).inverse(), qubits)
    return result.compose(circuit)


def bound(circuit: QuantumCircuit, values: dict[str, float]) -> QuantumCircuit:
    return circuit.assign_parameters({each: values[each.name] for each in circuit.parameters})


def via_dag(circuit: QuantumCircuit) -> QuantumCircuit:
    return dag_to_circuit(circuit_to_dag(circuit))


def to_qasm2(circuit: QuantumCircuit) -> Any:
    return qasm2.dumps(circuit)


def from_qasm2(text: str) -> QuantumCircuit:
    return qasm2.loads(text, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)


def imported_qasm2(text: str) -> QuantumCircuit:
    return qasm2.loads(text)


def to_qasm3(circuit: QuantumCircuit) -> Any:
    return qasm3.dumps(circuit)


def from_qasm3(text: str) -> QuantumCircuit:
    return qasm3.loads(text)


def imported_qasm3(text: str) -> QuantumCircuit:
    return qasm3.loads(text)


def to_qpy(circuit: QuantumCircuit) -> bytes:
    stream = io.BytesIO()
    qpy.dump(circuit, stream)
    return stream.getvalue()


def from_qpy(data: bytes) -> QuantumCircuit:
    return qpy.load(io.BytesIO(data))[0]


def via_cirq(text: str) -> QuantumCircuit:
    registers = re.findall(r"^qreg (\w+)\[(\d+)\];", text, re.MULTILINE)
    qubits = [cirq.NamedQubit(f"{name}_{k}") for name, size in registers for k in range(int(size))]
    return QuantumCircuit.from_qasm_str(circuit_from_qasm(text).to_qasm(qubit_order=qubits))


def coupling(circuit: QuantumCircuit, shape: str, seed: int) -> CouplingMap:
    """With one spare qubit."""
    result = CouplingMap(edges(shape, circuit.num_qubits + 1, seed))
    if shape != "one-way":
        result.make_symmetric()
    return result


def generic_backend(circuit: QuantumCircuit, entangler: str, seed: int) -> GenericBackendV2:
    size = circuit.num_qubits + 1
    return GenericBackendV2(size, ["id", "rz", "sx", "x", entangler], coupling_map=edges("ring", size, 0), seed=seed)


def aer_backend(method: str) -> AerSimulator:
    return AerSimulator(method=method)


def basic_backend() -> BasicSimulator:
    return BasicSimulator()


def transpiled(circuit: QuantumCircuit, places: list[int], **options: Any) -> tuple[QuantumCircuit, list[int]]:
    """Also gives where the qubits end up."""
    circuit = transpile(circuit, **options)
    ends = circuit.layout.final_index_layout() if circuit.layout else range(circuit.num_qubits)
    return circuit, [ends[place] for place in places]


def transpiled_from(
    circuit: QuantumCircuit, starts: list[int], places: list[int], **options: Any
) -> tuple[QuantumCircuit, list[int], list[int]]:
    """For every input, so it also gives where the qubits start."""
    circuit, places = transpiled(circuit, places, qubits_initially_zero=False, **options)
    begins = circuit.layout.initial_index_layout() if circuit.layout else range(circuit.num_qubits)
    return circuit, [begins[start] for start in starts], places


def on_all(circuit: QuantumCircuit, qubits: Any) -> QuantumCircuit:
    """A Qiskit circuit keeps its idle qubits."""
    return circuit
