"""A Qiskit circuit as a listing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from qiskit import circuit as qk

from qdebug.language.program.program import Layout
from qdebug.language.qasm.lexer import NUMBERED_MEASURE
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span
from qdebug.sdks.qiskit.assertions import carried_by
from qdebug.sdks.qiskit.read_classical import Classical, declare_bits
from qdebug.sdks.qiskit.read_gates import Gates, definition_of
from qdebug.sdks.qiskit.read_lines import creation_place, places_of
from qdebug.sdks.reading.builder import Builder, Callee, Unsupported
from qdebug.sdks.reading.formulas import real
from qdebug.sdks.reading.listing import Listing
from qdebug.sdks.reading.markers import write_carried

# Qiskit numbers the circuits that have no name, differently in each run.
_SERIAL_NAME = re.compile(r"^circuit(?:-\d+)+$")
_TIME_UNITS = ("dt", "s", "ms", "us", "ns")


def read(circuit: Any) -> Listing:
    try:
        listing = _QiskitReader(circuit).builder.finish()
    except Unsupported as problem:
        raise InputError("unsupported", str(problem), help=problem.help) from None
    listing.layout = layout_of(circuit.layout)
    _key_as_qiskit_does(listing, circuit)
    return listing


def _key_as_qiskit_does(listing: Listing, circuit: Any) -> None:
    """`get_counts()` cuts the string of all bits by the registers' sizes, whichever bits those registers hold."""
    registers = circuit.cregs
    is_plain = all(register.size for register in registers) and [
        bit for register in registers for bit in register
    ] == list(circuit.clbits)
    if is_plain or not registers:
        return
    listing.key_fields = tuple((register.name, register.size) for register in reversed(registers))


def layout_of(declared: Any) -> Layout | None:
    """From Qiskit's `TranspileLayout`, which only a transpiled circuit has."""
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
    def __init__(self, circuit: Any) -> None:
        self.builder = builder = Builder(f"Qiskit {_SERIAL_NAME.sub('circuit', circuit.name)}")
        self.classical = Classical(builder)
        self.gates = Gates(builder, self.classical, self._subcircuit)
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
                raise InputError("unsupported", str(problem), builder.place, problem.help) from None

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
            definition = definition_of(operation, required=True)
            self._body(definition, qubits + clbits, iter([place or builder.place for place in places_of(definition)]))
        else:
            builder.call(self.gates.callee(operation), qubits)

    def _idle(self, operation: Any, qubits: list[str], scope: _CircuitScope) -> None:
        if carried := carried_by(operation):
            resolve = partial(self.classical.resolved, circuit=scope.circuit, bits=scope.bits)
            write_carried(carried, self.builder, qubits, resolve)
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
