"""The call stack, and the names that each frame can see."""

from __future__ import annotations

import copy
from collections.abc import Iterator

from qdebug.language.program.statements import GateDefinition
from qdebug.language.program.values import Qubits, format_value
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.reading import Reader
from qdebug.runtime.stack import Cursor
from qdebug.session.results import StackFrame

MAIN = "main"
# In place of a frame's index: the top level of the program, with nothing in front of its names.
GLOBAL = -1


def frame_blocks(run: Execution) -> list[range]:
    """The depths of each frame's cursors, the innermost frame first."""
    starts = [0, *(depth for depth, cursor in enumerate(run.stack) if cursor.opens_frame)]
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(run.stack)], strict=True)][::-1]


def blocks_of(run: Execution, frame: int) -> range:
    if frame == GLOBAL:
        return range(1)
    blocks = frame_blocks(run)
    if not 0 <= frame < len(blocks):
        raise InputError("no-such-frame", f"there is no frame {frame}: the outermost is {len(blocks) - 1}")
    return blocks[frame]


def scoped(run: Execution, depth: int) -> Execution:
    """The execution as the cursor at `depth` sees it. It shares the state and the variables, so only ask it."""
    view = copy.copy(run)
    view.stack, view.warnings = run.stack[: depth + 1], {}
    view.reader = Reader(view)
    return view


def frame_name(cursor: Cursor) -> str:
    return cursor.frame.definition.name if cursor.frame.definition else MAIN


def stack_frames(run: Execution) -> list[StackFrame]:
    found = []
    for index, blocks in enumerate(frame_blocks(run)):
        first, last = run.stack[blocks[0]], run.stack[blocks[-1]]
        span = last.statement.span if last.index < len(last.body) else _end_of_program(run)
        found.append(StackFrame(index, frame_name(first), _call_text(run, first), span))
    return found


def local_names(run: Execution, frame: int) -> list[str]:
    """Parameters, and what the frame's blocks have declared. The outermost block holds the globals."""
    names = (name for depth in blocks_of(run, frame) if depth for name in run.stack[depth].variables)
    return list(dict.fromkeys(names))


def qubit_aliases(run: Execution, frame: int) -> Iterator[tuple[str, Qubits]]:
    """The frame's other names for qubits: its parameters, its loops' variables and every `let`."""
    declared = {(register.name, register.qubits) for register in run.qubits.registers}
    for depth in dict.fromkeys([*reversed(blocks_of(run, frame)), 0]):
        for name, variable in run.stack[depth].variables.items():
            if isinstance(variable.value, Qubits) and (name, variable.value) not in declared:
                yield name, variable.value


def _end_of_program(run: Execution) -> Span:
    source = run.program.source
    end = len(source.text.rstrip())
    return Span(source, end, end)


def _call_text(run: Execution, cursor: Cursor) -> str:
    frame, definition = cursor.frame, cursor.frame.definition
    if definition is None:
        return MAIN

    def shown(name: str) -> str:
        value = cursor.variables[name].value
        if isinstance(value, Qubits):
            return run.qubits.names(value.indices)
        return f"{value:.6g}" if isinstance(value, float) else "{…}" if type(value) is tuple else format_value(value)

    modifiers = "".join(f"{'neg' * (q in frame.negated)}ctrl({run.qubits.name(q)}) @ " for q in frame.controls)
    head = modifiers + "inv @ " * frame.inverted + definition.name
    if not isinstance(definition, GateDefinition):
        return f"{head}({', '.join(f'{each.name}={shown(each.name)}' for each in definition.parameters)})"
    arguments = ", ".join(shown(each.name) for each in definition.parameters)
    return f"{head}{f'({arguments})' if arguments else ''} {', '.join(shown(each.name) for each in definition.qubits)}"
