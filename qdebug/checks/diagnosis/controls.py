"""Control-value analysis: controlled gates whose condition has never held."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from qdebug.checks.diagnosis.cause import Cause
from qdebug.checks.diagnosis.cone import Cone
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine
from qdebug.language.program.statements import Statement
from qdebug.language.source.prose import listed
from qdebug.runtime.backend import OutcomeNeeded
from qdebug.runtime.history import History
from qdebug.runtime.options import Options
from qdebug.runtime.state import QuantumState
from qdebug.runtime.trace import Entry, Event, GateEvent


def own_condition(event: Event) -> dict[int, int]:
    return event.own_condition if isinstance(event, (GateEvent, Entry)) else {}


@dataclass(slots=True)
class ControlRecord:
    """One replay of a path, which serves every failure on it.

    `first_acted` has the first execution of each statement whose condition could hold, or could not be told.
    `blockers` has, for each execution before that, the controls that were certainly wrong.
    """

    first_acted: dict[Statement, int] = field(default_factory=dict)
    blockers: dict[Event, list[int]] = field(default_factory=dict)

    @classmethod
    def of(cls, history: History, cones: Iterable[Cone], options: Options) -> ControlRecord:
        record = cls()
        events = set[Event]().union(*(cone.events for cone in cones))
        watched = {event.statement for event in events if own_condition(event)}
        within_reach = True
        for event, state in history.replay(options) if watched else ():
            if event.statement in watched and (condition := own_condition(event)):
                try:
                    blockers = _blockers(state, condition) if within_reach else None
                except BeyondEngine:
                    blockers, within_reach = None, False
                if blockers is not None:
                    record.blockers[event] = blockers
                    continue
                record.first_acted[event.statement] = event.number
                watched.remove(event.statement)
                if not watched:
                    break
        return record

    def causes(self, history: History, cone: Cone) -> list[Cause]:
        """The gates in a cone that had never acted by the end of `history`."""
        end = -1 if history.last is None else history.last.number
        silent: dict[Statement, list[Event]] = {}
        for event in filter(self.blockers.__contains__, cone.events):
            if self.first_acted.get(event.statement, end + 1) > end:
                silent.setdefault(event.statement, []).append(event)
        return [self._cause(history, events) for events in silent.values()]

    def _cause(self, history: History, events: list[Event]) -> Cause:
        stuck = {qubit: 1 - own_condition(event)[qubit] for event in events for qubit in self.blockers[event]}
        names = [history.qubits.name(qubit) for qubit in stuck or own_condition(events[0])]
        if not stuck:
            problem = f"its controls {listed(names)} are never satisfied together"
        else:
            value = f"always |{next(iter(stuck.values()))}>" if len(set(stuck.values())) == 1 else "never satisfied"
            problem = f"its controls {listed(names)} are {value}" if names[1:] else f"its control {names[0]} is {value}"
        return Cause("control-always-zero", events[0].statement.span, names, f"never acts: {problem}")


def _blockers(state: QuantumState, condition: dict[int, int]) -> list[int] | None:
    """The controls that cannot be satisfied, each taken alone; None if all may be satisfied at once."""
    try:
        engine = state.cone_engine(list(condition))
    except OutcomeNeeded:
        return None
    if engine.probability(condition) > IMPOSSIBLE or engine.error**2 > IMPOSSIBLE:
        return None
    return [q for q, value in condition.items() if len(condition) == 1 or engine.probability({q: value}) <= IMPOSSIBLE]
