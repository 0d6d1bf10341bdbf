"""Qiskit's gates and other operations without classical bits, each as one call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qiskit import circuit as qk
from qiskit.circuit import library
from qiskit.circuit.library.standard_gates import get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Clifford, SparsePauliOp

from qdebug.language.gates.table import lookup
from qdebug.sdks.qiskit.read_classical import Classical
from qdebug.sdks.reading.builder import MATRIX_QUBITS, Builder, Callee, Unsupported, noise, summed_phases
from qdebug.sdks.reading.formulas import real

# By class, since a custom gate may have any name.
_STANDARD = {
    gate.base_class: spelling
    for name, gate in get_standard_gate_name_mapping().items()
    if lookup(spelling := "gphase" if name == "global_phase" else name)
}
_CHANNELS = {"kraus", "superop", "quantum_channel", "qerror", "pauli_lindblad_error"}


class Gates:
    def __init__(self, builder: Builder, classical: Classical, subcircuit: Callable[[str, Any], Callee]) -> None:
        self._builder, self._classical, self._subcircuit = builder, classical, subcircuit
        # Each entry keeps its operation alive, so that no other gets the same id.
        self._composites: dict[int, tuple[Any, Callee]] = {}

    def callee(self, operation: Any) -> Callee:
        is_controlled = isinstance(operation, qk.ControlledGate)
        name = _standard_name(operation)
        if name and (not is_controlled or all(_control_values(operation))):
            return _with_qiskit_s_phase(Callee(name, tuple(map(self._classical.parameter, operation.params))))
        if isinstance(operation, qk.AnnotatedOperation):
            return self._annotated(operation)
        if is_controlled and _is_its_base_under_controls(operation):
            return self.callee(operation.base_gate).controlled(_control_values(operation))
        if id(operation) not in self._composites:
            self._composites[id(operation)] = operation, self._composite(operation)
        callee = self._composites[id(operation)][1]
        self._builder.use(*callee.arguments if callee.name != "gphase" else ())
        return callee

    def _annotated(self, operation: Any) -> Callee:
        callee = self.callee(operation.base_op)
        for modifier in operation.modifiers:
            if isinstance(modifier, qk.ControlModifier):
                callee = callee.controlled(_control_values(modifier))
            elif isinstance(modifier, qk.PowerModifier):
                callee = callee.under(f"pow({real(modifier.power)})")
            elif isinstance(modifier, qk.InverseModifier):
                callee = callee.under("inv")
            else:
                raise Unsupported(f"`{type(modifier).__name__}` is a modifier that qdebug does not know")
        return callee

    def _composite(self, operation: Any) -> Callee:
        if operation.name in _CHANNELS and not isinstance(operation, qk.Gate):
            from qdebug.sdks.qiskit.noise import operators_of

            return self._builder.kraus("noise", operators_of(operation))
        if isinstance(operation, library.UnitaryGate):
            return self._builder.matrix_gate(operation.label or operation.name, operation.to_matrix())
        if isinstance(operation, library.PauliEvolutionGate) and not _terms_commute(operation.operator):
            message = "this evolution runs as its product formula, as on a backend; Qiskit's `Statevector` is exact"
            self._builder.warn("approximate-evolution", message)
        definition = definition_of(operation, required=not _has_matrix(operation))
        if definition is None:
            return self._builder.matrix_gate(operation.name, operation.to_matrix())
        if not operation.num_qubits:
            # OpenQASM defines no gate without qubits, and such a gate is only a phase.
            parts = [self.callee(each.operation) for each in definition.data]
            return summed_phases([Callee("gphase", (self._classical.parameter(definition.global_phase),)), *parts])
        return self._subcircuit(operation.name, definition)


def definition_of(operation: Any, required: bool) -> Any:
    if operation.name == "roerror" and not isinstance(operation, qk.Gate):
        raise noise(f"`{operation.name}`")
    if isinstance(operation, Clifford):
        return operation.to_circuit()
    if isinstance(operation, library.PermutationGate):
        from qiskit.synthesis import synth_permutation_basic

        return synth_permutation_basic(operation.pattern)
    if isinstance(operation, library.WeightedSumGate):
        return _weighted_sum(operation)
    if isinstance(operation, library.GlobalPhaseGate):
        return qk.QuantumCircuit(global_phase=operation.params[0])
    try:
        definition = getattr(operation, "definition", None)
    except (QiskitError, TypeError, ValueError) as error:
        raise Unsupported(f"Qiskit cannot build the definition of `{operation.name}`: {error}") from None
    if definition is None and required:
        message = f"`{operation.name}` has no definition, so what it does to the state is unknown"
        raise Unsupported(message, "give it a `definition`, or replace it with gates")
    if definition is not None and definition.num_qubits < operation.num_qubits:
        # Qiskit leaves out the ancillas that a definition does not need.
        definition = definition.copy()
        definition.add_bits([qk.Qubit() for _ in range(operation.num_qubits - definition.num_qubits)])
    if definition is not None and definition.width() != operation.num_qubits + operation.num_clbits:
        raise Unsupported(f"the definition of `{operation.name}` does not have as many bits as the instruction")
    return definition


def _weighted_sum(gate: Any) -> Any:
    """Qiskit's own synthesis needs spare qubits. This adds each weight's bits to the sum by controlled increments."""
    circuit = qk.QuantumCircuit(gate.num_qubits)
    total = list(range(gate.num_state_qubits, gate.num_qubits))
    for control, weight in enumerate(gate.params):
        for low in (k for k in range(len(total)) if int(weight) >> k & 1):
            for high in reversed(range(low, len(total))):
                circuit.mcx([control, *total[low:high]], total[high])
    return circuit


def _with_qiskit_s_phase(callee: Callee) -> Callee:
    """A listing is OpenQASM 3, in which `u2` and `u3` have another global phase than Qiskit's gates."""
    if callee.name == "u2":
        return Callee("u", ("pi/2", *callee.arguments))
    return Callee("u", callee.arguments) if callee.name == "u3" else callee


def _standard_name(operation: Any) -> str | None:
    return _STANDARD.get(getattr(operation, "base_class", None))


def _has_matrix(operation: Any) -> bool:
    is_gate = isinstance(operation, qk.Gate) and hasattr(operation, "__array__")
    return is_gate and operation.num_qubits <= MATRIX_QUBITS and not operation.is_parameterized()


def _control_values(controlled: Any) -> list[int]:
    return [controlled.ctrl_state >> k & 1 for k in range(controlled.num_ctrl_qubits)]


def _is_its_base_under_controls(gate: Any) -> bool:
    """Not so with ancillas, with the phase of `cu`, or once binding or `reverse_ops` has passed the base gate by."""
    base = gate.base_gate
    if base is None or "_reverse" in gate.name or gate.num_qubits != gate.num_ctrl_qubits + base.num_qubits:
        return False
    if name := _standard_name(base):
        spec = lookup(name)
        return spec is not None and len(gate.params) == len(base.params) == len(spec.parameters)
    if isinstance(base, library.UnitaryGate):
        return True
    unbound = all(isinstance(parameter, qk.Parameter) for parameter in base.params)
    return unbound and base.definition is not None and list(base.definition.parameters) == list(base.params)


def _terms_commute(operator: Any) -> bool:
    parts = operator if isinstance(operator, list) else [operator]
    sums = [part if isinstance(part, SparsePauliOp) else SparsePauliOp.from_sparse_observable(part) for part in parts]
    paulis = SparsePauliOp.sum(sums).paulis
    return all(paulis.commutes(pauli).all() for pauli in paulis)
