"""A Qiskit circuit as a listing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from qiskit import circuit as qk
from qiskit.circuit import library
from qiskit.circuit.library.standard_gates import get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Clifford, Kraus, SparsePauliOp, SuperOp

from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import lookup
from qdebug.language.program.program import Layout
from qdebug.language.qasm.lexer import NUMBERED_MEASURE
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span
from qdebug.sdks.markers.marker import write_carried
from qdebug.sdks.qiskit.carrier import carried_by
from qdebug.sdks.qiskit.classical import Classical, declare_bits
from qdebug.sdks.qiskit.follower import creation_place, places_of
from qdebug.sdks.reading.builder import MATRIX_QUBITS, Builder, Callee, noise, summed_phases
from qdebug.sdks.reading.formulas import real
from qdebug.sdks.reading.listing import Listing
from qdebug.sdks.sdk import Unsupported

# Qiskit numbers the circuits that have no name, differently in each run.
_SERIAL_NAME = re.compile(r"^circuit(?:-\d+)+$")
_TIME_UNITS = ("dt", "s", "ms", "us", "ns")
# By class, since a custom gate may have any name.
_STANDARD = {
    gate.base_class: spelling
    for name, gate in get_standard_gate_name_mapping().items()
    if lookup(spelling := "gphase" if name == "global_phase" else name)
}
_CHANNELS = {"kraus", "superop", "quantum_channel", "qerror", "pauli_lindblad_error"}


def read(circuit: Any) -> Listing:
    listing = _QiskitReader(circuit).builder.finish()
    listing.layout = layout_of(circuit.layout)
    _key_as_qiskit_does(listing, circuit)
    return listing


def _key_as_qiskit_does(listing: Listing, circuit: Any) -> None:
    """`get_counts()` cuts the string of all bits by the registers' sizes, whichever bits those registers hold."""
    registers = circuit.cregs
    registered = [bit for register in registers for bit in register]
    is_plain = all(register.size for register in registers) and registered == list(circuit.clbits)
    if is_plain or not registers:
        return
    listing.key_fields = tuple((register.name, register.size) for register in reversed(registers))


def layout_of(declared: Any) -> Layout | None:
    """Converts Qiskit's `TranspileLayout`, which only a transpiled circuit has."""
    if declared is None:
        return None
    initial, final = declared.initial_index_layout(filter_ancillas=True), declared.final_index_layout()
    qubits = sorted(declared.input_qubit_mapping, key=declared.input_qubit_mapping.get)[: len(final)]
    names = [f"{q._register.name}[{q._index}]" if q._register else f"q[{k}]" for k, q in enumerate(qubits)]
    return Layout(tuple(names), tuple(initial), tuple(final))


@dataclass(frozen=True, slots=True)
class _CircuitScope:
    """What the listing calls each bit of a circuit, and the places of its instructions, those in blocks included."""

    circuit: Any
    bits: dict[Any, str]
    places: Iterator[Span | None]


class _QiskitReader:
    """Writes one circuit into `builder`."""

    def __init__(self, circuit: Any) -> None:
        self.builder = builder = Builder(f"Qiskit {_SERIAL_NAME.sub('circuit', circuit.name)}")
        self.classical = Classical(builder)
        self.gates = _GateReader(builder, self.classical, self._subcircuit)
        builder.place = creation_place(circuit)
        if not circuit.qubits:
            raise InputError("empty-file", f"the circuit `{circuit.name}` has no qubits", builder.place)
        self.classical.declare_inputs(circuit)
        qubits = declare_bits(builder, "qubit", circuit.qubits, circuit.qregs)
        clbits = self.classical.declare_clbits(circuit)
        self._body(circuit, [*qubits.values(), *clbits.values()], iter(places_of(circuit)))

    def _subcircuit(self, name: str, definition: Any) -> Callee:
        places = iter(places_of(definition))
        with self.builder.at(creation_place(definition)):
            return self.builder.subcircuit(name, definition.num_qubits, lambda on: self._body(definition, on, places))

    def _body(self, circuit: Any, operands: Sequence[str], places: Iterator[Span | None]) -> None:
        builder = self.builder
        scope = _CircuitScope(circuit, dict(zip([*circuit.qubits, *circuit.clbits], operands, strict=True)), places)
        where = "the start"
        with builder.at(builder.place):
            try:
                self.classical.declare_variables(circuit)
                if circuit.global_phase != 0:
                    builder.call(Callee("gphase", (self.classical.parameter(circuit.global_phase),)), ())
                for index, instruction in enumerate(circuit.data):
                    where, builder.place = f"instruction {index}", next(places, None)
                    self._instruction(instruction, scope)
            except Unsupported as problem:
                if builder.place is None:
                    raise Unsupported(f"{problem} ({where} of `{circuit.name}`)", problem.help) from None
                raise problem.at(builder.place) from None

    def _instruction(self, instruction: Any, scope: _CircuitScope) -> None:
        builder, operation = self.builder, instruction.operation
        qubits, clbits = ([scope.bits[bit] for bit in bits] for bits in (instruction.qubits, instruction.clbits))
        if instruction.is_standard_gate():
            builder.call(self.gates.callee(operation), qubits)
        elif _is_measurement(operation):
            builder.add(f"{clbits[0]} = measure {qubits[0]};", unitary=False)
        elif isinstance(operation, qk.Reset):
            builder.add(f"reset {qubits[0]};", unitary=False)
        elif isinstance(operation, qk.Store):
            builder.add(self.classical.store(operation, scope.bits), unitary=False)
        elif isinstance(operation, (qk.BreakLoopOp, qk.ContinueLoopOp)):
            builder.add(f"{operation.name.removesuffix('_loop')};")
        elif isinstance(operation, qk.ControlFlowOp):
            self._control_flow(operation, qubits + clbits, scope)
        elif _is_idle(operation):
            self._idle(operation, qubits, scope)
        elif clbits or not (qubits or isinstance(operation, qk.AnnotatedOperation)):
            # A subroutine could only hand its bits back by reading them, which would decide every measurement.
            definition = _definition_of(operation, required=True)
            self._body(definition, qubits + clbits, iter([place or builder.place for place in places_of(definition)]))
        else:
            builder.call(self.gates.callee(operation), qubits)

    def _idle(self, operation: Any, qubits: list[str], scope: _CircuitScope) -> None:
        if carried := carried_by(operation):
            resolve = partial(self.classical.resolved, circuit=scope.circuit, bits=scope.bits)
            write_carried(carried, self.builder, qubits, resolve, big_endian=False)
        elif isinstance(operation, qk.Delay) and _has_fixed_duration(operation):
            self.builder.add(f"delay[{real(operation.duration).removesuffix('.0')}{operation.unit}] {qubits[0]};")
        elif qubits:
            self.builder.add(f"barrier {', '.join(qubits)};")

    def _control_flow(self, operation: Any, operands: list[str], scope: _CircuitScope) -> None:
        builder, classical = self.builder, self.classical

        def block(header: str, body: Any) -> None:
            with builder.block(header):
                self._body(body, operands, scope.places)

        if isinstance(operation, qk.IfElseOp):
            headers = f"if ({classical.condition(operation.condition, scope.bits)})", "else"
            for header, body in zip(headers, operation.blocks, strict=False):
                block(header, body)
        elif isinstance(operation, qk.WhileLoopOp):
            block(f"while ({classical.condition(operation.condition, scope.bits)})", operation.blocks[0])
        elif isinstance(operation, qk.ForLoopOp):
            values, variable, body = operation.params
            with classical.loop(variable, values) as header:
                block(header, body)
        elif isinstance(operation, qk.SwitchCaseOp):
            with builder.block(f"switch ({classical.integer(operation.target, scope.bits)})"):
                for values, body in operation.cases_specifier():
                    is_default = any(value is qk.CASE_DEFAULT for value in values)
                    block("default" if is_default else f"case {', '.join(str(int(v)) for v in values)}", body)
        elif isinstance(operation, qk.BoxOp):
            block("box", operation.blocks[0])
        else:
            raise Unsupported(f"`{operation.name}` is a kind of control flow that qdebug does not know")


def _is_measurement(operation: Any) -> bool:
    """IBM's `measure_2` is known only by its name, above all once it has been through QPY."""
    if isinstance(operation, qk.Measure):
        return True
    is_named = NUMBERED_MEASURE.fullmatch(operation.name) and (operation.num_qubits, operation.num_clbits) == (1, 1)
    return bool(is_named) and operation.definition is None


def _is_idle(operation: Any) -> bool:
    """Aer's `save_…` instructions only look at the state."""
    saves = str(type(operation).__module__).startswith("qiskit_aer.library.save_instructions")
    return saves or isinstance(operation, (qk.Barrier, qk.Delay))


def _has_fixed_duration(delay: Any) -> bool:
    return delay.unit in _TIME_UNITS and isinstance(delay.duration, (int, float))


class _GateReader:
    """Reads each gate, and each other operation without classical bits, as one call."""

    def __init__(self, builder: Builder, classical: Classical, subcircuit: Callable[[str, Any], Callee]) -> None:
        self._builder, self._classical, self._subcircuit = builder, classical, subcircuit
        # Each entry keeps its operation alive, so that no other gets the same id.
        self._composites: dict[int, tuple[Any, Callee]] = {}

    def callee(self, operation: Any) -> Callee:
        is_controlled = isinstance(operation, qk.ControlledGate)
        name = _standard_name(operation)
        if name and (not is_controlled or all(_control_values(operation))):
            return _with_phase_as_in_qiskit(Callee(name, tuple(map(self._classical.parameter, operation.params))))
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
            return self._builder.kraus("noise", operators_of(operation))
        if isinstance(operation, library.UnitaryGate):
            return self._builder.matrix_gate(operation.label or operation.name, operation.to_matrix())
        if isinstance(operation, library.PauliEvolutionGate) and not _terms_commute(operation.operator):
            message = "this evolution runs as its product formula, as on a backend; Qiskit's `Statevector` is exact"
            self._builder.warn("approximate-evolution", message)
        definition = _definition_of(operation, required=not _has_matrix(operation))
        if definition is None:
            return self._builder.matrix_gate(operation.name, operation.to_matrix())
        if not operation.num_qubits:
            # OpenQASM defines no gate without qubits, and such a gate is only a phase.
            parts = [self.callee(each.operation) for each in definition.data]
            return summed_phases([Callee("gphase", (self._classical.parameter(definition.global_phase),)), *parts])
        return self._subcircuit(operation.name, definition)


def _definition_of(operation: Any, required: bool) -> Any:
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


def _with_phase_as_in_qiskit(callee: Callee) -> Callee:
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
    """False with ancillas, with the phase of `cu`, or once binding or `reverse_ops` has left the base gate stale."""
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


def operators_of(error: Any) -> list[Matrix]:
    """The Kraus operators of an error of Aer's, or of an instruction that is a channel."""
    error = getattr(error, "_quantum_error", error)
    if hasattr(error, "to_quantumchannel"):
        return list(Kraus(error.to_quantumchannel()).data)
    if isinstance(error, qk.Instruction):
        return list(
            error.params if error.name == "kraus" else Kraus(SuperOp(error.params[0] if error.params else error)).data
        )
    return list(Kraus(error).data)
