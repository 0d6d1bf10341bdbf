"""The paths of a program that lanes are fed: their gates, and their measurements with the outcomes to force."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Iterator, Sequence

from qdebug.comparison.states import Step
from qdebug.language.program.program import Program
from qdebug.language.program.statements import GateDefinition
from qdebug.runtime.circuit import Apply, instructions_of
from qdebug.runtime.explorer import Explorer, Forced, Path, drawn
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import (
    CallEvent,
    Collapse,
    Decision,
    Event,
    GateEvent,
    Operation,
    events_backwards,
    events_until,
)


class _OnePath(Explorer):
    """Decides each measurement at once, since a lane cannot put one off."""

    def follow(self, path: Path) -> None:
        while path.execution.statement is not None:
            path.execution.step()
            path.execution.state.decide_all()


class LanePaths:
    """Yields a seeded path, and then those that differ from an earlier one in an outcome that comes before a gate."""

    def __init__(self, program: Program, options: Options, most: int) -> None:
        self._program, self._options, self._most = program, options, most
        self._random = random.Random(options.seed)
        # Outcomes to force, by the ordinals of their measurements.
        self._waiting: deque[dict[int, int]] = deque([{}])
        self.followed = 0

    @property
    def complete(self) -> bool:
        return not self._waiting

    def __iter__(self) -> Iterator[tuple[Execution, list[Step]]]:
        while self._waiting and self.followed < self._most:
            script = self._waiting.popleft()
            policy = Forced(script, lambda _, odds: drawn(odds, self._random.random()))
            explorer = _OnePath(self._program, self._options, policy=policy)
            explorer.explore_or_raise()
            self.followed += 1
            execution = explorer.start
            self._add_alternatives(execution, max(script, default=-1))
            yield execution, instructions_of(events_until(execution.last_event), execution.state.outcomes)

    def _add_alternatives(self, execution: Execution, last_forced: int) -> None:
        matter = (each for each in events_backwards(execution.last_event) if isinstance(each, (GateEvent, Decision)))
        script: dict[int, int] = {}
        for event in events_until(next(matter, None)):
            if isinstance(event, Collapse) and (outcome := execution.state.outcomes[event]).probability < 1:
                if event.ordinal > last_forced and len(self._waiting) <= self._most:
                    self._waiting.append({**script, event.ordinal: 1 - outcome.value})
                script[event.ordinal] = outcome.value


def event_of(step: Step) -> Operation:
    assert step.event is not None
    return step.event


def call_of(step: Step) -> CallEvent | None:
    """The outermost call of one of the program's own gates that a step is part of."""
    return step.call if isinstance(step, Apply) else None


def call_under_way(guard: Event | None) -> CallEvent | None:
    """As `call_of`, for whatever runs under this guard."""
    found = None
    while guard is not None:
        if isinstance(guard, CallEvent) and isinstance(guard.callee.definition, GateDefinition):
            found = guard
        guard = guard.guard
    return found


def shared_length(first: Sequence[Step], second: Sequence[Step]) -> int:
    """How many steps two paths of one program have in common at their start."""
    pairs = enumerate(zip(first, second, strict=False))
    differing = (place for place, (one, other) in pairs if one is not other and _meaning(one) != _meaning(other))
    return next(differing, min(len(first), len(second)))


def _meaning(step: Step) -> object:
    if isinstance(step, Apply):
        return event_of(step).statement, step.qubits, step.negated, step.gate.unitary.matrix.tobytes()
    return event_of(step).statement, step.qubits, step.outcome and step.outcome.value
