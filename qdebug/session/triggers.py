"""Breakpoints at work: conditions, hit counts and log messages on top of the probes."""

from __future__ import annotations

import operator
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from qdebug.language.program.operators import COMPARISONS
from qdebug.language.program.program import Program
from qdebug.language.qasm.frontend import parse_expression
from qdebug.language.source.diagnostics import InputError, QdebugError
from qdebug.language.source.python import places_behind
from qdebug.language.source.text import Span
from qdebug.runtime.interpreter import Execution
from qdebug.session.breakpoints import Breakpoint, CallBreakpoint, DataBreakpoint, LineBreakpoint, Request
from qdebug.session.places import Places
from qdebug.session.probes import BreakpointProbe, DataProbe, EntryProbe, PlaceProbe
from qdebug.session.python_frames import with_values
from qdebug.session.timeline import Timeline
from qdebug.session.watching import Question, answer, holds, parse_question

_HIT_COUNT = re.compile(r"\s*(==|=|!=|>=|<=|>|<|%|)\s*(\d{1,18})\s*")
_HIT_RULES: dict[str, Callable[[int, int], bool]] = {
    **COMPARISONS,
    **dict.fromkeys(("", "="), operator.eq),
    "%": lambda hits, every: hits % every == 0,
}
# One level of braces may stand inside, for the state of an `assert-eq`.
_PLACEHOLDER = re.compile(r"\{((?:[^{}]|\{[^{}]*\})+)\}")


@dataclass(frozen=True, slots=True)
class Firing:
    """`text` is a log point's message, or else what there is to say about the stop."""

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
        """It may use the Python variables of the breakpoint's line."""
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
        """With a `number`, in place of that breakpoint."""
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


class Scan:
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
