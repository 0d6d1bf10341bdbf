"""Statements that declare, assign, measure or reset.

Each evaluates all that it needs before it changes anything: it runs again after a call or a choice of outcome.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.indexing import replace, select, stored_bits
from qdebug.language.program.operators import binary, compound
from qdebug.language.program.values import Bits, EvaluationError, Qubits, Type, Value, convert, default_value, type_of
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.runtime.interpreter.reading import CallNeeded, Reader, with_bit
from qdebug.runtime.interpreter.stack import ArrayPlace, BitPlace, StoredVariable
from qdebug.runtime.trace import BarrierEvent, Collapse, Event

if TYPE_CHECKING:
    from qdebug.runtime.interpreter.execution import Execution

# OpenPulse's calls that drive, read or turn a qubit, and the comments and declarations that only name them.
_PULSE = re.compile(r"\b(play|capture\w*|shift_phase|set_phase|swap_phases)\s*\(")
_INERT = re.compile(r"//[^\n]*|/\*.*?\*/|\bextern\b[^;]*", re.DOTALL)


def declare_qubits(run: Execution, statement: s.QubitDeclaration) -> None:
    size = None if statement.size is None else run.reader.integer(statement.size)
    if size is not None and size < 0:
        raise InputError("invalid-size", f"a register cannot have {size} qubits", statement.span)
    if len(run.qubits) + (size or 1) > run.limits.max_qubits:
        raise run.limits.exceeded("max_qubits", "the program declares too many qubits", statement.span)
    run.define(
        statement.name, StoredVariable(Type("qubit", size), run.qubits.add(statement.name, size, statement), None, True)
    )


def declare(run: Execution, statement: s.Declaration) -> None:
    kind = run.reader.resolve_type(statement.type)
    if kind.kind == "bit" and isinstance(statement.value, e.Measure):
        qubits = _measured_into(run, statement.value, kind.length)
        run._stack[-1].variables[statement.name] = StoredVariable(kind, default_value(kind), run.note())
        places = [(len(run._stack) - 1, statement.name, k) for k in range(len(qubits))]
        _measure_bits(run, qubits, places)
        return
    if statement.qualifier == "input":
        value = _input_value(run, statement, kind)
    else:
        value = default_value(kind) if statement.value is None else run.reader.converted(statement.value, kind)
    run.define(statement.name, StoredVariable(kind, value, run.note(), statement.qualifier == "const"))


def give(run: Execution, statement: s.Given) -> None:
    for name, (kind, value) in statement.variables.items():
        run._stack[-1].variables[name] = StoredVariable(kind, value, None, kind.kind == "qubit")
    for gate in statement.gates:
        run.apply(gate)
    run.advance()


def _input_value(run: Execution, statement: s.Declaration, kind: Type) -> Value:
    name = statement.name
    if name not in run.options.inputs:
        message = f"the input `{name}` has no value; give one with --input {name}=VALUE"
        raise InputError("missing-input", message, statement.span)
    given = run.options.inputs[name]
    try:
        value = convert(given, kind)
    except EvaluationError as error:
        raise InputError("invalid-input", f"the value given for `{name}` is wrong: {error}", statement.span) from None
    if kind.kind in ("bit", "int", "uint") and isinstance(given, (int, float)) and binary("!=", value, given):
        raise InputError("invalid-input", f"`{name}` is `{kind}`, which cannot hold {given}", statement.span)
    return value


def declare_alias(run: Execution, statement: s.Alias) -> None:
    reader = run.reader
    single = len(statement.parts) == 1
    if reader.variable(statement.parts[0]).type.kind == "qubit":
        parts = [reader.qubits(part) for part in statement.parts]
        qubits = parts[0] if single else Qubits(tuple(qubit for part in parts for qubit in part.indices))
        run.define(statement.name, StoredVariable(type_of(qubits), qubits, run.note(), True))
        return
    for part in statement.parts:
        if reader.variable(part).type.kind != "bit":
            raise InputError("type-mismatch", "`let` joins qubits with qubits, or bits with bits", part.span)
    found = [reader.bit_places(part) for part in statement.parts]
    places = tuple(place for part, _ in found for place in part)
    kind = Type("bit", None if single and found[0][1] else len(places))
    run.define(statement.name, StoredVariable(kind, default_value(kind), run.note(), aliased=places))


def assign(run: Execution, statement: s.Assignment) -> None:
    reader, target = run.reader, statement.target
    into_bits = reader.variable(target).type.kind == "bit"
    if into_bits and isinstance(statement.value, e.Measure) and statement.operator is None:
        places, _ = reader.bit_places(target)
        _measure_bits(run, _measured_into(run, statement.value, len(places)), places)
        return
    value = reader.evaluate(statement.value)
    if statement.operator is not None:
        value = compound(statement.operator, reader.evaluate(target), value)
    store(reader, target, value)
    run.advance()


def store(reader: Reader, target: e.Reference, value: Value, replace: Callable[..., Value] = replace) -> None:
    """Writes a value to a variable, or to part of one, in the reader's scope."""
    run, variable = reader.run, reader.variable(target)
    if variable.constant:
        raise InputError("read-only", f"`{target.name}` cannot be changed", target.span)
    if variable.type.kind == "bit" and (target.subscripts or variable.aliased):
        places, scalar = reader.bit_places(target)
        pattern = stored_bits(value, len(places), scalar)
        writer = run.note()
        for k, place in enumerate(places):
            write_bit(run, place, writer, pattern >> k & 1)
        return
    # Only an array can be another's reference, and looking for its origin would slow every counter in a loop.
    if part := variable.type.element and place_of(reader, target):
        variable = run._stack[part.depth].variables[part.name]
    selections = part.selections if part else [reader.selection(subscript) for subscript in target.subscripts]
    variable.value = replace(variable.value, selections, value, target.name, variable.type.element or variable.type)
    if selections and variable.writer:
        reader.reads.append(variable.writer)
    variable.writer, variable.bit_writers, variable.unread = run.note(), None, None
    if part:
        _update_array_parameters(run, part)


def is_measurement(statement: s.Statement | None) -> bool:
    return isinstance(statement, s.Assignment) and isinstance(statement.value, e.Measure)


def _measured_into(run: Execution, measure: e.Measure, bits: int) -> Sequence[int]:
    qubits = run.reader.qubits(measure.operand).indices
    if len(qubits) != bits:
        raise InputError("size-mismatch", f"cannot measure {len(qubits)} qubits into {bits} bits", measure.span)
    return qubits


def _measure_bits(run: Execution, qubits: Sequence[int], places: Sequence[BitPlace]) -> None:
    """The outcomes stay undecided until something reads them."""
    for qubit, (depth, name, index) in zip(qubits, places, strict=True):
        scalar = run._stack[depth].variables[name].type.width is None
        write_bit(run, (depth, name, index), run.collapse(qubit, bit=(name, None if scalar else index)), 0)
    run.advance()


def write_bit(run: Execution, place: BitPlace, writer: Event, bit: int) -> None:
    depth, name, index = place
    variable = run._stack[depth].variables[name]
    assert isinstance(variable.value, Bits)
    variable.bit_writers, variable.unread = variable.bit_writers or {}, variable.unread or {}
    variable.bit_writers[index] = writer
    if variable.value.value >> index & 1 != bit:
        variable.value = with_bit(variable.value, index, bit)
    if isinstance(writer, Collapse):
        variable.unread[index] = writer
    else:
        variable.unread.pop(index, None)


def evaluate_and_drop(run: Execution, statement: s.ExpressionStatement) -> None:
    value = statement.value
    if isinstance(value, e.Measure):
        for qubit in run.reader.qubits(value.operand).indices:
            run.collapse(qubit)
    elif isinstance(value, e.Call) and value.name in run.program.subroutines:
        raise CallNeeded(value)
    else:
        run.reader.evaluate(value)
    run.advance()


def directive(run: Execution, statement: s.Directive) -> None:
    """A `cal` block that only declares ports, frames and waveforms leaves the state alone."""
    if statement.kind == "cal" and (pulse := _PULSE.search(_INERT.sub(" ", statement.span.text))):
        message = f"this `cal` block calls `{pulse[1]}`, so what it does to the state is unknown"
        raise InputError("opaque-gate", message, statement.span, "write the gates that its pulses stand for")
    run.advance()


def idle(run: Execution, statement: s.Idle) -> None:
    if statement.kind == "barrier":
        operands = tuple(run.qubit_numbers(operand) for operand in statement.operands)
        run.record(BarrierEvent(*run.event_fields(), operands))
    run.advance()


def entangled_reset(run: Execution, statement: s.Reset, dirty: Sequence[int]) -> Diagnostic:
    names = f"{run.qubits.names(dirty)}, which {'is' if len(dirty) == 1 else 'are'}"
    message = f"this resets {names} entangled with other qubits, and so collapses those too"
    return Diagnostic(
        "entangled-reset", message, statement.span, "warning", "uncompute before the reset, or measure first"
    )


def reset(run: Execution, statement: s.Reset) -> None:
    qubits = [qubit for operand in statement.operands for qubit in run.reader.qubits(operand).indices]
    # Resetting all of an entangled group together harms nothing else, so only what is left entangled counts.
    key = "entangled-reset", statement.span
    if key not in run.warnings and (dirty := run.backend.surely_entangled(qubits)):
        run.warnings[key] = entangled_reset(run, statement, dirty)
    for qubit in qubits:
        run.collapse(qubit, is_reset=True)
    run.advance()


def place_of(reader: Reader, reference: e.Reference) -> ArrayPlace:
    """What a reference names in the variable that holds the value, through any number of parameters."""
    whole = reader.variable(reference).origin or ArrayPlace(reader.locate(reference.name) or 0, reference.name, ())
    return whole._replace(selections=(*whole.selections, *map(reader.selection, reference.subscripts)))


def _update_array_parameters(run: Execution, place: ArrayPlace) -> None:
    """Array parameters are references, so a write through any name has to show under every other."""
    source = run._stack[place.depth].variables[place.name]
    for cursor in run._stack[place.depth + 1 :]:
        for parameter in cursor.variables.values():
            if parameter.origin and parameter.origin[:2] == place[:2]:
                _refresh(parameter, parameter.origin, source)


def _refresh(parameter: StoredVariable, origin: ArrayPlace, source: StoredVariable) -> None:
    value = source.value
    for selection in origin.selections:
        value = select(value, selection, origin.name)
    parameter.value = value if parameter.type.element == source.type.element else convert(value, parameter.type)
    parameter.writer = source.writer
