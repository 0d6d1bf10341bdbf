"""Control-value analysis: controlled gates whose condition has never held."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from qdebug.checks.diagnosis.cause import Cause
from qdebug.checks.diagnosis.cone import Cone
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine
from qdebug.language.program.statements import Statement
from qdebug.language.source.prose import listed
from qdebug.runtime.backend import OutcomeNeeded, Simulator
from qdebug.runtime.history import History
from qdebug.runtime.options import Options
from qdebug.runtime.trace import CallEvent, Event, GateEvent


def own_condition(event: Event) -> dict[int, int]:
    return event.own_condition if isinstance(event, (GateEvent, CallEvent)) else {}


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
        in_cone = set(cone.events)
        # After the first outcome of chance in the cone, another path may give the controls other values.
        fork = next((collapse.number for collapse, _ in history.chance_outcomes if collapse in in_cone), end + 1)
        return [self._cause(history, events, events[-1].number > fork) for events in silent.values()]

    def _cause(self, history: History, events: list[Event], depends_on_path: bool) -> Cause:
        stuck = {qubit: 1 - own_condition(event)[qubit] for event in events for qubit in self.blockers[event]}
        names = [history.qubits.name(qubit) for qubit in stuck or own_condition(events[0])]
        subject = f"its controls {listed(names)} are" if names[1:] else f"its control {names[0]} is"
        values = set(stuck.values())
        if len(values) == 1:
            state = f"|{values.pop()}>" if depends_on_path else f"always |{values.pop()}>"
        else:
            state = "never satisfied" if stuck else "never satisfied together"
        opening = "does not act on this path, where" if depends_on_path else "never acts:"
        return Cause("control-always-zero", events[0].statement.span, names, f"{opening} {subject} {state}")


def _blockers(state: Simulator, condition: dict[int, int]) -> list[int] | None:
    """The controls that cannot be satisfied, each taken alone; None if all may be satisfied at once."""
    try:
        engine = state.cone_engine(list(condition))
    except OutcomeNeeded:
        return None
    if (quick := engine.probability_range(condition, may_count=False)) and quick.value:
        return None
    if engine.probability(condition) > IMPOSSIBLE or engine.error**2 > IMPOSSIBLE:
        return None
    return [q for q, value in condition.items() if len(condition) == 1 or engine.probability({q: value}) <= IMPOSSIBLE]
