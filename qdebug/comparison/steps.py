"""What lanes are fed: the gates of one path through a program, and its measurements with their outcomes."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from qdebug.language.program.program import Program
from qdebug.language.program.statements import GateDefinition
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Choice, Collapse, Decision, Entry, Event, GateEvent, Outcome, events_until


@dataclass(slots=True, eq=False)
class Call:
    """An outermost call of one of the program's own gates, which takes `length` steps. Controls come first."""

    entry: Entry
    parameters: tuple[float, ...]
    qubits: tuple[int, ...]
    length: int = 0


@dataclass(frozen=True, slots=True)
class Step:
    """`outcome` is forced on a measurement or reset. Importers get a `call` whole, if all of it is fed at once."""

    event: GateEvent | Collapse
    outcome: Outcome | None = None
    call: Call | None = None


def steps_of(events: Sequence[Event], outcomes: Mapping[Choice, Outcome], call: Call | None = None) -> list[Step]:
    """Each collapse among the events needs an outcome. A global phase is no step."""
    return [
        Step(event, outcomes[event]) if isinstance(event, Collapse) else Step(event, None, call)
        for event in events
        if isinstance(event, (GateEvent, Collapse)) and event.qubits
    ]


class Paths:
    """A seeded path, then those that differ from an earlier one in an outcome that comes before some gate."""

    def __init__(self, program: Program, options: Options, most: int) -> None:
        self._program, self._options, self._most = program, options, most
        self._random = random.Random(options.seed)
        self._waiting: deque[list[int]] = deque([[]])
        self.followed = 0

    @property
    def complete(self) -> bool:
        return not self._waiting

    def __iter__(self) -> Iterator[tuple[Execution, list[Step]]]:
        while self._waiting and self.followed < self._most:
            forced = self._waiting.popleft()
            execution, steps = self._follow(forced)
            self.followed += 1
            chances = [step for step in steps if step.outcome and step.outcome.probability < 1]
            values = [step.outcome.value for step in chances if step.outcome]
            last = _last_that_could_differ(execution)
            for place in range(len(forced), len(chances)):
                if chances[place].event.number < last and len(self._waiting) <= self._most:
                    self._waiting.append([*values[:place], 1 - values[place]])
            yield execution, steps

    def _follow(self, forced: list[int]) -> tuple[Execution, list[Step]]:
        execution, ahead = Execution(self._program, self._options), deque(forced)
        state = execution.state
        state.choose = lambda _, odds: ahead.popleft() if ahead else int(self._random.random() < odds[1])
        steps: list[Step] = []
        call: Call | None = None
        while execution.statement is not None:
            last = state.last_event
            execution.step()
            state.decide_all()
            for event in events_until(state.last_event, last.number if last else -1):
                if call is None or event.frame.depth <= call.entry.frame.depth:
                    call = call_of(execution, event)
                found = steps_of([event], state.outcomes, call)
                steps += found
                if call:
                    call.length += len(found)
        return execution, steps


def call_of(execution: Execution, event: Event) -> Call | None:
    if not (isinstance(event, Entry) and isinstance(event.callee.definition, GateDefinition)):
        return None
    if execution.frame is not event.callee:
        return None
    return Call(event, event.parameters, event.callee.controls + event.operands)


def _last_that_could_differ(execution: Execution) -> int:
    event = execution.state.last_event
    while event is not None and not isinstance(event, (GateEvent, Decision)):
        event = event.previous
    return event.number if event else -1


def shared_length(first: Sequence[Step], second: Sequence[Step]) -> int:
    """How many steps two paths of one program have in common at their start."""
    pairs = enumerate(zip(first, second, strict=False))
    differing = (place for place, (one, other) in pairs if one != other and _meaning(one) != _meaning(other))
    return next(differing, min(len(first), len(second)))


def _meaning(step: Step) -> object:
    event = step.event
    if isinstance(event, Collapse):
        return event.statement, event.qubits, step.outcome and step.outcome.value
    return event.statement, event.qubits, event.gate.negated, event.gate.unitary.matrix.tobytes()
