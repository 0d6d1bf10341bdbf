"""The call stack as the debugger shows it, and the names that each frame can see.

The Python calls behind a script's operations are frames too. They ended when the script did, and the program itself is
flat. So, as with inlined functions, one position has several frames, and a stop may leave the innermost ones out to
stand at a call rather than inside it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from qdebug.language.program.statements import GateDefinition
from qdebug.language.program.values import Qubits, format_value
from qdebug.language.source.prose import call_text
from qdebug.language.source.python import PythonPlace
from qdebug.language.source.text import Span
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.stack import ActiveCall, StoredVariable
from qdebug.runtime.trace import Frame
from qdebug.session.results import StackFrame, Variable

MAIN = "main"
# In place of a frame's index: the top level of the program, with nothing in front of its names.
GLOBAL = -1
# A name that is neither indexed nor called, so that a loop's `q` leaves `q[0]` alone.
_PLAIN_NAME = re.compile(r"(?<![\w.$])[^\W\d]\w*\b(?!\s*[(\[])")


def call_at(run: Execution, frame: int) -> ActiveCall:
    """The call with this index, which counts only the program's own calls and no Python frames."""
    if frame == GLOBAL:
        return run.seen_from(0).calls()[0]
    return run.calls()[frame]


def frame_name(frame: Frame) -> str:
    return frame.definition.name if frame.definition else MAIN


def stack_frames(run: Execution, levels: Sequence[Level]) -> list[StackFrame]:
    """The frames to show for these levels, the innermost first."""
    found, calls = [], run.calls()
    for index, level in enumerate(levels):
        call, place = calls[level.call], level.place
        name, text = frame_name(call.frame), _call_text(run, call)
        if place and (level.is_inside or not call.frame.definition):
            python = python_call_text(place)
            name, text = place.function, f"{python} in {text}" if call.frame.definition else python
        span = place or (call.statement.span if call.statement else _end_of_program(run))
        found.append(StackFrame(index, name, text, span))
    return found


def local_names(run: Execution, frame: int) -> list[str]:
    """Parameters, and what the frame's blocks have declared. The program's outermost block holds the globals."""
    call = call_at(run, frame)
    scopes = call.scopes if call.frame.definition else call.scopes[1:]
    return list(dict.fromkeys(name for scope in scopes for name in scope))


def qubit_aliases(run: Execution, frame: int) -> Iterator[tuple[str, Qubits]]:
    """The frame's other names for qubits: its parameters, its loops' variables and every `let`."""
    declared = {(register.name, register.qubits) for register in run.qubits.registers}
    call = call_at(run, frame)
    scopes: list[Mapping[str, StoredVariable]] = [*reversed(call.scopes)]
    if call.frame.definition:
        scopes.append(run.global_variables)
    for scope in scopes:
        for name, variable in scope.items():
            if isinstance(variable.value, Qubits) and (name, variable.value) not in declared:
                yield name, variable.value


def _end_of_program(run: Execution) -> Span:
    source = run.program.source
    end = len(source.text.rstrip())
    return Span(source, end, end)


def _call_text(run: Execution, call: ActiveCall) -> str:
    frame, definition = call.frame, call.frame.definition
    if definition is None:
        return MAIN

    def shown(name: str) -> str:
        value = call.scopes[0][name].value
        if isinstance(value, Qubits):
            return run.qubits.names(value.indices)
        return f"{value:.6g}" if isinstance(value, float) else "{…}" if type(value) is tuple else format_value(value)

    modifiers = [f"{'negctrl' if q in frame.negated else 'ctrl'}({run.qubits.name(q)})" for q in frame.controls]
    if frame.inverted:
        modifiers.append("inv")
    if not isinstance(definition, GateDefinition):
        arguments = ", ".join(f"{each.name}={shown(each.name)}" for each in definition.parameters)
        return f"{call_text(modifiers, definition.name)}({arguments})"
    angles, qubits = ([shown(each.name) for each in group] for group in (definition.parameters, definition.qubits))
    return call_text(modifiers, definition.name, angles, qubits)


@dataclass(frozen=True, slots=True)
class Level:
    """One frame. `call` is the index of the program's own call that it belongs to, and `place` its Python, if any.

    It is `inside` a Python function of its own unless an outer frame is in that same call, as after `compose`.
    """

    call: int
    place: PythonPlace | None
    is_inside: bool = False

    def is_same(self, other: Level) -> bool:
        if self.place is None or other.place is None:
            return self.place is other.place
        return self.place.visit == other.place.visit


def levels(run: Execution) -> list[Level]:
    """All frames of this position, the outermost first."""
    found: list[Level] = []
    for index, call in reversed(list(enumerate(run.calls()))):
        span = call.statement.span if call.statement else None
        found += _levels_of(span, index, found) if isinstance(span, PythonPlace) else [Level(index, None)]
    return found


def _levels_of(place: PythonPlace, call: int, outer: list[Level]) -> list[Level]:
    """The Python frames of an operation, from the last line that moved it to the one that made it."""
    shown = [level.place for level in outer if level.place]
    found: list[Level] = []
    for chain in (*reversed(place.moves), place):
        for each in reversed(list(chain.stack)):
            is_new = not any(each.is_in_same_call(other) for other in shown)
            if not is_new and each is not chain:
                continue
            is_optional = bool(found) or chain is not place
            if not is_new and is_optional and each.line == shown[-1].line and each.is_in_same_call(shown[-1]):
                # As in `qc.compose(part.inverse())`, which moves it twice.
                continue
            shown.append(each)
            found.append(Level(call, each, is_new))
    return found


def shared_levels(one: Sequence[Level], other: Sequence[Level]) -> int:
    """How many frames, from the outermost, stand at the same visit of the same line."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (ours, theirs) in pairs if not ours.is_same(theirs)), min(len(one), len(other)))


def python_call_text(place: PythonPlace) -> str:
    """A Python call in words, without the variables of which only the type is known."""
    values = ", ".join(f"{name}={_text(value)}" for name, value in place.variables if not str(value).startswith("<"))
    return f"{place.function}({values})" if values or place.function != "<module>" else place.function


def python_variables(place: PythonPlace | None) -> Iterator[Variable]:
    for name, value in place.variables if place else ():
        kind = "python" if isinstance(value, str) else type(value).__name__
        yield Variable(name, kind, _text(value), value)


def with_values(expression: str, place: Span | None) -> str:
    """An expression with the numbers of a frame's Python variables in place of their names."""
    if not isinstance(place, PythonPlace):
        return expression
    numbers = {
        name: f"({str(value).lower()})"
        for name, value in place.variables
        if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    }
    return _PLAIN_NAME.sub(lambda match: numbers.get(match[0], match[0]), expression) if numbers else expression


def _text(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
