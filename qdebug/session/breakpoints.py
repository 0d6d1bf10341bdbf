"""Breakpoints: what a user can ask to stop at, and how that is noticed.

A probe notices that a breakpoint's place is reached or that its value has changed. A trigger adds the breakpoint's
condition, hit count and log message.
"""

from __future__ import annotations

import math
import operator
import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from typing import Protocol

from qdebug.language.program.expressions import Expression
from qdebug.language.program.operators import COMPARISONS
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Statement
from qdebug.language.program.values import Qubits, Value
from qdebug.language.qasm.frontend import parse_expression
from qdebug.language.source.diagnostics import InputError, QdebugError
from qdebug.language.source.python import places_behind
from qdebug.language.source.text import Span
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.trace import CallEvent, Collapse, Operation, events_backwards
from qdebug.session.expressions import Question, Watcher, answer, holds, parse_question, value_text
from qdebug.session.frames import frame_name, with_values
from qdebug.session.places import Places
from qdebug.session.quantum import Bloch, bloch_vector, format_bloch
from qdebug.session.timeline import Timeline

_HIT_COUNT = re.compile(r"\s*(==|=|!=|>=|<=|>|<|%|)\s*(\d{1,18})\s*")
_HIT_RULES: dict[str, Callable[[int, int], bool]] = {
    **COMPARISONS,
    **dict.fromkeys(("", "="), operator.eq),
    "%": lambda hits, every: hits % every == 0,
}
# One level of braces may stand inside, for the state of an `assert-eq`.
_PLACEHOLDER = re.compile(r"\{((?:[^{}]|\{[^{}]*\})+)\}")
_MOVED = 1e-9


@dataclass(frozen=True, slots=True)
class _BreakpointRules:
    """What every kind of breakpoint can have.

    `condition` is an expression or an assertion. With `log`, the breakpoint says that text and does not stop.

    `hit_count` is `5`, `>= 5`, `< 5`, `% 5` or the like. It counts the times since the start of the program that the
    condition held, so it means the same in both directions. Expressions in `log` stand in braces.
    """

    _: KW_ONLY
    condition: str | None = None
    hit_count: int | str | None = None
    log: str | None = None


@dataclass(frozen=True, slots=True)
class LineBreakpoint(_BreakpointRules):
    """Stops before the statement at this place, or else the next one. `file` may name an included file."""

    line: int
    column: int | None = None
    file: str | os.PathLike[str] | None = None


@dataclass(frozen=True, slots=True)
class CallBreakpoint(_BreakpointRules):
    """Stops on entering the program's own gate or subroutine; or before a built-in gate, `measure` or `reset`."""

    name: str


@dataclass(frozen=True, slots=True)
class DataBreakpoint(_BreakpointRules):
    """Stops after a statement that changes this value; going backwards, before it.

    A qubit changes when its own state (its Bloch vector) does, or with `on_touch` whenever an operation acts on it.
    `scope` names the gate or subroutine (or `main`) whose local variables the expression uses; without it, global
    variables come first.
    """

    expression: str
    scope: str | None = None
    on_touch: bool = False


Request = LineBreakpoint | CallBreakpoint | DataBreakpoint


@dataclass(frozen=True, slots=True)
class Breakpoint:
    """A request that was accepted. `span` is where it came to lie, if it has one place."""

    id: int
    request: Request
    span: Span | None = None


@dataclass(frozen=True, slots=True)
class Firing:
    """A breakpoint has fired. `text` is a log point's message, or else what there is to say about the stop."""

    breakpoint: Breakpoint
    text: str
    stops: bool


class Trigger:
    """A breakpoint with its texts parsed, and the positions before `_counted` at which its condition held."""

    def __init__(self, breakpoint: Breakpoint, new_probe: Callable[[Timeline], BreakpointProbe], version: int) -> None:
        request = breakpoint.request
        condition = (request.condition or "").strip()
        self.breakpoint, self.new_probe = breakpoint, new_probe
        self._condition, self._parse = condition, cache(partial(parse_question, version=version))
        self._wanted = _parse_hit_count(request.hit_count)
        # Text and expressions take turns.
        self._log = _PLACEHOLDER.split(request.log or "")
        for expression in filter(None, [condition, *self._log[1::2]]):
            self._parse(expression)
        self._hits: list[int] = []
        self._counted = 0

    def check(self, probe: BreakpointProbe, run: Execution, position: int) -> Firing | None:
        try:
            happened = self._happened(probe, run, position)
            if self._wanted and position >= self._counted:
                if happened is not None:
                    self._hits.append(position)
                self._counted = position + 1
            if happened is None or (self._wanted and not self._wanted(bisect_right(self._hits, position))):
                return None
            if not self.breakpoint.request.log:
                return Firing(self.breakpoint, happened, stops=True)
            parts = (self._logged(run, part) if k % 2 else part for k, part in enumerate(self._log))
            return Firing(self.breakpoint, "".join(parts), stops=False)
        except QdebugError as error:
            problem = f"breakpoint {self.breakpoint.id} cannot be tested: {error.diagnostics[0].message}"
            return Firing(self.breakpoint, problem, stops=True)

    def count_until(self, timeline: Timeline, position: int) -> None:
        """Positions that went by unseen, such as those before the breakpoint was set, count too."""
        if not self._wanted or self._counted > position:
            return
        probe, first, hits = self.new_probe(timeline), self._counted, []
        for now, run in timeline.replay(max(first - 1, 0), position):
            try:
                if self._happened(probe, run, now) is not None and now >= first:
                    hits.append(now)
            except QdebugError:
                continue
        self._hits += hits
        self._counted = position + 1

    def forget_from(self, position: int) -> None:
        del self._hits[bisect_left(self._hits, position) :]
        self._counted = min(self._counted, position)

    def _happened(self, probe: BreakpointProbe, run: Execution, position: int) -> str | None:
        happened = probe.look(run, position)
        if happened is None or not self._condition:
            return happened
        return happened if holds(run.seen_from(run.depth), self._question(run, self._condition)) else None

    def _question(self, run: Execution, expression: str) -> Question:
        """Parses an expression, which may use the Python variables of the breakpoint's line."""
        places = list(places_behind(run.statement.span)) if run.statement else []
        own = [place for place in places if place == self.breakpoint.span] or places
        return self._parse(with_values(expression, own[0] if own else None))

    def _logged(self, run: Execution, expression: str) -> str:
        try:
            return answer(run.seen_from(run.depth), self._question(run, expression)).text
        except QdebugError as error:
            return f"<{error.diagnostics[0].message}>"


class Triggers:
    """The breakpoints of a session. They may be added and removed while it runs."""

    def __init__(self, program: Program) -> None:
        self.places = Places(program)
        self.active: dict[int, Trigger] = {}
        self._version = program.version
        self._last_number = 0

    def add(self, request: Request, number: int | None = None) -> Breakpoint:
        """Adds a breakpoint, or with a `number` replaces that one."""
        span, new_probe = self._bind(request)
        added = Breakpoint(number or self._last_number + 1, request, span)
        self.active = {**self.active, added.id: Trigger(added, new_probe, self._version)}
        self._last_number = max(self._last_number, added.id)
        return added

    def get(self, number: int) -> Breakpoint:
        if number not in self.active:
            raise InputError("invalid-breakpoint", f"there is no breakpoint {number}")
        return self.active[number].breakpoint

    def remove(self, number: int) -> None:
        self.get(number)
        self.active = {k: trigger for k, trigger in self.active.items() if k != number}

    def forget_from(self, position: int) -> None:
        for trigger in self.active.values():
            trigger.forget_from(position)

    def _bind(self, request: Request) -> tuple[Span | None, Callable[[Timeline], BreakpointProbe]]:
        if isinstance(request, LineBreakpoint):
            span, statements = self.places.at(request.file, request.line, request.column)
            return span, partial(PlaceProbe, statements=statements)
        if isinstance(request, CallBreakpoint):
            if definition := self.places.definition(request.name):
                return definition.name_span, partial(EntryProbe, definition=definition)
            return None, partial(PlaceProbe, statements=self.places.uses_of(request.name))
        if not isinstance(request, DataBreakpoint):
            raise InputError("invalid-breakpoint", f"a `{type(request).__name__}` is no kind of breakpoint")
        expression = parse_expression(request.expression, self._version)
        self.places.require_declared(expression)
        return None, partial(DataProbe, request=request, expression=expression)


class BreakpointScan:
    """Checks every breakpoint at consecutive positions."""

    def __init__(self, triggers: Triggers, timeline: Timeline) -> None:
        self._triggers, self._timeline = triggers, timeline
        self._probes: dict[int, BreakpointProbe] = {}

    def at(self, run: Execution, position: int) -> list[Firing]:
        fired = []
        for number, trigger in self._triggers.active.items():
            probe = self._probes.get(number)
            if probe is None:
                probe = self._probes[number] = trigger.new_probe(self._timeline)
                trigger.count_until(self._timeline, position)
            if firing := trigger.check(probe, run, position):
                fired.append(firing)
        return fired


def _parse_hit_count(written: int | str | None) -> Callable[[int], bool] | None:
    if written is None or not str(written).strip():
        return None
    match = _HIT_COUNT.fullmatch(str(written))
    if not match or (match[1] == "%" and not int(match[2])):
        raise InputError("invalid-breakpoint", f"`{written}` is no hit count; write 5, >= 5, < 5 or % 5")
    return lambda hits: _HIT_RULES[match[1]](hits, int(match[2]))


class BreakpointProbe(Protocol):
    def look(self, run: Execution, position: int) -> str | None:
        """None if nothing happened on arriving here; else what did, which may be empty."""


class PlaceProbe:
    """Notices that one of some statements is next."""

    def __init__(self, timeline: Timeline, statements: Sequence[Statement]) -> None:
        self._timeline, self._statements = timeline, frozenset(statements)

    def look(self, run: Execution, position: int) -> str | None:
        return "" if run.statement in self._statements and not self._timeline.resumed[position] else None


class EntryProbe:
    """Notices that a gate or subroutine has just been entered."""

    def __init__(self, timeline: Timeline, definition: Statement) -> None:
        self._timeline, self._definition = timeline, definition

    def look(self, run: Execution, position: int) -> str | None:
        if run.frame.definition is not self._definition or not position:
            return None
        events = events_backwards(run.last_event, self._timeline.events[position - 1] - 1)
        return "" if any(isinstance(event, CallEvent) and event.callee is run.frame for event in events) else None


class DataProbe:
    """Notices that a value differs from that at the position before, so it reports nothing at the first one."""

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
        """The watched value, or None while the expression is out of scope."""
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
        events = list(events_backwards(run.last_event, self._timeline.events[position - 1] - 1))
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
