"""The likely causes of failures: controls that never hold, qubits that no gate connects, and rounded angles."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.checks.diagnosis.cause import Cause, place_of
from qdebug.checks.diagnosis.cone import Cone, cone_of_influence
from qdebug.engines.interface import BeyondEngine
from qdebug.language.gates.pi import pi_fractions
from qdebug.language.program.statements import Statement
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Span
from qdebug.runtime.backend import OutcomeNeeded, blocking_controls
from qdebug.runtime.history import History
from qdebug.runtime.options import Options
from qdebug.runtime.state.correlations import DisjointSets
from qdebug.runtime.trace import Collapse, Event, GateEvent

_FEW_EVENTS = 50
# A qubit, and the measurement or reset after which it started afresh.
_Wire = tuple[int, Collapse | None]
# An angle that is off by the first is rounded, and one that is off by less than the second is as exact as can be.
_ROUNDED_ANGLE, _EXACT_ANGLE = 1e-3, 1e-12
_DENOMINATORS = (1, 2, 4)
_MOST_ANGLES = 3


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """The statements that can affect a failed assertion, and the likely causes among them."""

    cone: Cone
    causes: list[Cause]


def diagnose(failures: Sequence[Judgement], options: Options) -> list[Diagnosis]:
    """A diagnosis for each failed judgement, in the same order. Failures on one path share one replay."""
    histories = [failure.history for failure in failures if failure.history]
    claims = [failure.claim for failure in failures]
    cones = [
        claim.cone(history) or cone_of_influence(history, claim.involved, claim.sources, claim.letters)
        for history, claim in zip(histories, claims, strict=True)
    ]
    by_path: dict[Hashable, list[int]] = {}
    for k, history in enumerate(histories):
        if _may_have_idle_controls(failures[k], history):
            by_path.setdefault(history.run_key, []).append(k)
    records = {
        path: ControlRecord.of(max((histories[k] for k in ks), key=_length), (cones[k] for k in ks), options)
        for path, ks in by_path.items()
    }
    found = []
    traces = _traced([failure.traced or history for failure, history in zip(failures, histories, strict=True)], claims)
    replayed = {k for ks in by_path.values() for k in ks}
    for k, (history, claim, cone, traced) in enumerate(zip(histories, claims, cones, traces, strict=True)):
        idle_gates = records[history.run_key].causes(history, cone) if k in replayed else []
        found.append(
            Diagnosis(cone, claim.causes(history, cone) + traced + idle_gates + _rounded_angles(history, cone))
        )
    return found


def _may_have_idle_controls(failure: Judgement, history: History) -> bool:
    """False for a long run with a traced parity: an error-correcting code has many controls that rightly never hold."""
    return history.is_worth_replaying and not (failure.traced and _length(history)[0] > _FEW_EVENTS)


def _traced(histories: Sequence[History], claims: Sequence[Claim]) -> list[list[Cause]]:
    """For each failure that one XOR of measurements made, where that XOR goes wrong."""
    found: list[list[Cause]] = [[] for _ in histories]
    by_path: dict[int, dict[int, frozenset[Collapse]]] = {}
    for k, history in enumerate(histories):
        if history.broken:
            by_path.setdefault(id(history.path_outcomes), {})[k] = history.broken
    for broken in by_path.values():
        from qdebug.checks.diagnosis.parities import ParityTracer

        tracer = ParityTracer(max((histories[k] for k in broken), key=_length), list(broken.values()))
        for k, records in broken.items():
            found[k] = tracer.causes(records, claims[k].assertion.span)
    return found


def _length(history: History) -> tuple[int, int]:
    return -1 if history.last is None else history.last.number, history.decided


@dataclass(slots=True)
class ControlRecord:
    """Finds controlled gates whose condition has never held. It replays a path once, for every failure on it.

    `first_acted` has the first execution of each statement whose condition could hold, or could not be told.
    `blockers` has, for each execution before that, the controls that were certainly wrong.
    """

    first_acted: dict[Statement, int] = field(default_factory=dict)
    blockers: dict[Event, list[int]] = field(default_factory=dict)

    @classmethod
    def of(cls, history: History, cones: Iterable[Cone], options: Options) -> ControlRecord:
        record = cls()
        events = set[Event]().union(*(cone.events for cone in cones))
        watched = {event.statement for event in events if event.own_condition}
        within_reach = True
        for event, state in history.replay(options) if watched else ():
            if event.statement in watched and (condition := event.own_condition):
                blockers = None
                try:
                    if within_reach:
                        blockers = blocking_controls(state.cone_engine(list(condition)), condition)
                except OutcomeNeeded:
                    pass  # It cannot be told for this gate, but may be for a later one.
                except BeyondEngine:
                    within_reach = False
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
        stuck = {qubit: 1 - event.own_condition[qubit] for event in events for qubit in self.blockers[event]}
        names = [history.qubits.name(qubit) for qubit in stuck or events[0].own_condition]
        subject = f"its controls {listed(names)} are" if names[1:] else f"its control {names[0]} is"
        values = set(stuck.values())
        if len(values) == 1:
            state = f"|{values.pop()}>" if depends_on_path else f"always |{values.pop()}>"
        else:
            state = "never satisfied" if stuck else "never satisfied together"
        opening = "does not act on this path, where" if depends_on_path else "never acts:"
        return Cause("control-always-zero", events[0].statement.span, names, f"{opening} {subject} {state}")


def _linked_wires(history: History) -> tuple[DisjointSets, dict[int, _Wire]]:
    """The sets of wires that gates joined, and the current wire of collapsed qubits.

    An old wire stays in its set, since it still links the others (entanglement swapping).
    """
    linked = DisjointSets()
    current: dict[int, _Wire] = {}
    for event in history.events():
        if isinstance(event, Collapse):
            current[event.qubits[0]] = (event.qubits[0], event)
        elif isinstance(event, GateEvent) and len(event.qubits) > 1:
            *others, last = (current.get(qubit, (qubit, None)) for qubit in event.qubits)
            for other in others:
                linked.join(other, last)
    return linked, current


def missing_interactions(history: History, targets: Sequence[int], cone: Cone, assertion: Span) -> list[Cause]:
    """Targets that no chain of gates connects cannot be entangled.

    There is one cause for each unconnected group of them. A group that is larger than all others is taken to be right.
    """
    linked, current = _linked_wires(history)
    wires = {qubit: current.get(qubit, (qubit, None)) for qubit in targets}
    by_component: dict[Hashable, list[int]] = {}
    for qubit, wire in wires.items():
        by_component.setdefault(linked.find(wire), []).append(qubit)
    groups = sorted(by_component.values(), key=len)
    if len(groups) == 1:
        return []
    main = set(groups.pop()) if len(groups[-1]) > len(groups[-2]) else set()
    controlled = (e for e in reversed(cone.events) if isinstance(e, GateEvent) and e.own_condition)
    suspect = next((event for event in controlled if main.intersection(event.qubits)), None)
    causes = []
    for group in groups:
        others = "others" if len(targets) > len(group) + 1 else "other"
        message = f"no gate connects {history.qubits.names(group)} with the {others}"
        collapse = wires[group[0]][1]
        if len(group) == 1 and collapse and collapse.parents:
            verb = "reset" if collapse.is_reset else "measured"
            message += f" after it is {verb} at {place_of(collapse.statement.span, assertion)}"
        elif suspect and len(group) == 1 and len(suspect.qubits) > 2:
            message += f": is a control missing at {place_of(suspect.statement.span, assertion)}?"
        else:
            message += ": is a gate missing, or on the wrong qubit?"
        causes.append(Cause("missing-interaction", assertion, [history.qubits.name(q) for q in group], message))
    return causes


def _rounded_angles(history: History, cone: Cone) -> list[Cause]:
    """Angles that look rounded, if the failing path has an outcome that is rare enough for them to explain it."""
    rarest = min((outcome.probability for _, outcome in history.chance_outcomes), default=1.0)
    if rarest > _ROUNDED_ANGLE**2:
        return []
    found = {}
    for event in cone.events:
        if not isinstance(event, GateEvent):
            continue
        for angle in event.gate.unitary.parameters:
            meant = next(pi_fractions(angle, _DENOMINATORS, _ROUNDED_ANGLE), None)
            if meant and meant.numerator and (gap := abs(angle - meant.radians)) > _EXACT_ANGLE:
                message = f"its angle is {gap:.2g} from {meant.text()}, and is taken as exact: write `{meant.text()}`"
                found[event.statement] = Cause("rounded-angle", event.statement.span, [], f"{message} if you mean that")
    return list(found.values())[:_MOST_ANGLES]
