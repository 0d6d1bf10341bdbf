"""The call stack, and the names that each frame can see."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from qdebug.language.program.statements import GateDefinition
from qdebug.language.program.values import Qubits, format_value
from qdebug.language.source.text import Span
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.stack import ActiveCall, StoredVariable
from qdebug.runtime.trace import Frame
from qdebug.session.python_frames import Level, call_text
from qdebug.session.results import StackFrame

MAIN = "main"
# In place of a frame's index: the top level of the program, with nothing in front of its names.
GLOBAL = -1


def call_at(run: Execution, frame: int) -> ActiveCall:
    """`frame` counts only the program's own calls."""
    if frame == GLOBAL:
        return run.seen_from(0).calls()[0]
    return run.calls()[frame]


def frame_name(frame: Frame) -> str:
    return frame.definition.name if frame.definition else MAIN


def stack_frames(run: Execution, levels: Sequence[Level]) -> list[StackFrame]:
    """`levels` has the innermost first."""
    found, calls = [], run.calls()
    for index, level in enumerate(levels):
        call, place = calls[level.call], level.place
        name, text = frame_name(call.frame), _call_text(run, call)
        if place and (level.is_inside or not call.frame.definition):
            python = call_text(place)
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
    head = " @ ".join([*modifiers, definition.name])
    if not isinstance(definition, GateDefinition):
        return f"{head}({', '.join(f'{each.name}={shown(each.name)}' for each in definition.parameters)})"
    arguments = ", ".join(shown(each.name) for each in definition.parameters)
    return f"{head}{f'({arguments})' if arguments else ''} {', '.join(shown(each.name) for each in definition.qubits)}"
