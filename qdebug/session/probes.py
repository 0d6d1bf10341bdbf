"""Noticing, position after position, that a breakpoint's place is reached or its value has changed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from qdebug.language.program.expressions import Expression
from qdebug.language.program.statements import Statement
from qdebug.language.program.values import Qubits, Value
from qdebug.language.source.diagnostics import QdebugError
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.trace import CallEvent, Collapse, Operation, events_backwards
from qdebug.session.breakpoints import DataBreakpoint
from qdebug.session.frames import frame_name
from qdebug.session.quantum import Bloch, bloch_vector, format_bloch
from qdebug.session.timeline import Timeline
from qdebug.session.watching import Watcher, value_text

_MOVED = 1e-9


class BreakpointProbe(Protocol):
    def look(self, run: Execution, position: int) -> str | None:
        """None if nothing happened on arriving here; else what did, which may be empty."""


class PlaceProbe:
    def __init__(self, timeline: Timeline, statements: Sequence[Statement]) -> None:
        self._timeline, self._statements = timeline, frozenset(statements)

    def look(self, run: Execution, position: int) -> str | None:
        return "" if run.statement in self._statements and not self._timeline.resumed[position] else None


class EntryProbe:
    def __init__(self, timeline: Timeline, definition: Statement) -> None:
        self._timeline, self._definition = timeline, definition

    def look(self, run: Execution, position: int) -> str | None:
        if run.frame.definition is not self._definition or not position:
            return None
        events = events_backwards(run.state.last_event, self._timeline.events[position - 1] - 1)
        return "" if any(isinstance(event, CallEvent) and event.callee is run.frame for event in events) else None


class DataProbe:
    """Compares with the position before, so it reports nothing at the first one that it sees."""

    def __init__(self, timeline: Timeline, request: DataBreakpoint, expression: Expression) -> None:
        self._timeline, self._request, self._expression = timeline, request, expression
        self._position = -2
        self._value: Value | None = None
        self._vectors: dict[int, Bloch] = {}

    def look(self, run: Execution, position: int) -> str | None:
        old, new = self._value if self._position == position - 1 else None, self._read(run)
        if isinstance(new, Qubits):
            change = self._qubit_change(run, position, new, is_new=old != new)
        elif old is None or new is None or old == new or value_text(old) == "nan" == value_text(new):
            change = None
        else:
            change = f"{self._request.expression} changes from {value_text(old)} to {value_text(new)}"
        self._position, self._value = position, new
        return change

    def _read(self, run: Execution) -> Value | None:
        """None while the expression is out of scope."""
        depths = [0, run.depth]
        if scope := self._request.scope:
            depths = [call.depth for call in run.calls() if frame_name(call.frame) == scope][:1]
        for depth in depths:
            with suppress(QdebugError):
                return Watcher(run, depth).evaluate(self._expression)
        return None

    def _qubit_change(self, run: Execution, position: int, qubits: Qubits, is_new: bool) -> str | None:
        if is_new:
            self._vectors = {} if self._request.on_touch else {q: bloch_vector(run, q) for q in qubits.indices}
            return None
        events = list(events_backwards(run.state.last_event, self._timeline.events[position - 1] - 1))
        touched = sorted(
            {q for each in events if isinstance(each, Operation) for q in each.qubits if q in qubits.indices}
        )
        if self._request.on_touch:
            return f"an operation acts on {run.qubits.names(touched)}" if touched else None
        # A collapse elsewhere also changes the qubits that were entangled with it.
        suspects = qubits.indices if any(isinstance(event, Collapse) for event in events) else touched
        before, after = self._vectors, {qubit: bloch_vector(run, qubit) for qubit in suspects}
        moved = [qubit for qubit in after if math.dist(before[qubit], after[qubit]) > _MOVED]
        self._vectors = before | after
        if len(moved) != 1:
            return f"{run.qubits.names(moved)} change" if moved else None
        vectors = f"from {format_bloch(before[moved[0]])} to {format_bloch(after[moved[0]])}"
        return f"the Bloch vector of {run.qubits.name(moved[0])} changes {vectors}"
