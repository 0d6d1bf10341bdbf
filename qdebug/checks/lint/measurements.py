"""The rules about the order of measurements, gates and reads."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from qdebug.checks.diagnosis.cause import place_of
from qdebug.checks.lint.runs import Delay, Look, Overwrite, Trace, Walks
from qdebug.language.program.statements import GateDefinition, Statement
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import listed
from qdebug.runtime.trace import Collapse, Event, GateEvent, Operation


@dataclass(slots=True)
class _MeasuredNames:
    """Qubits or bits by name, and the statements that measured them."""

    names: dict[str, None] = field(default_factory=dict)
    measurements: dict[Statement, None] = field(default_factory=dict)

    def add(self, name: str, measurement: Event) -> None:
        self.names[name] = self.measurements[measurement.statement] = None

    def warning(self, code: str, statement: Statement, template: str, help: str) -> Diagnostic:
        spans = [each.span for each in self.measurements]
        places = listed(list(dict.fromkeys(place_of(span, statement.span) for span in spans)), most=3)
        message = template.format(names=listed(list(self.names)), places=places)
        related = tuple((span, "measured here") for span in spans[:4] if span != statement.span)
        return Diagnostic(code, message, statement.span, "warning", help, related=related)


def _is_measurement(event: Event | None) -> bool:
    return type(event) is Collapse and not event.is_reset


def double_measurements(traces: list[Trace], walks: Walks) -> Iterator[Diagnostic]:
    """Warns of a measurement that, each time it runs, comes straight after another of the same qubit."""
    repeats: dict[tuple[Statement, str], Operation | None] = {}
    for trace in traces:
        latest: dict[int, Operation] = {}
        for event in trace.events:
            if type(event) is Delay:
                latest.clear()  # On a device, waiting changes qubits.
            elif isinstance(event, Operation):
                if _is_measurement(event):
                    key, before = (event.statement, trace.qubits.name(event.qubits[0])), latest.get(event.qubits[0])
                    repeats[key] = repeats.get(key, before) if _is_measurement(before) else None
                latest.update(dict.fromkeys(event.qubits, event))
    found: dict[Statement, _MeasuredNames] = defaultdict(_MeasuredNames)
    for (statement, name), earlier in repeats.items():
        if earlier and walks.saw_all_of(statement):
            found[statement].add(name, earlier)
    for statement, suspects in found.items():
        template = "this measures {names} again, with no operation since {places}, so it can only repeat the result"
        yield suspects.warning("double-measurement", statement, template, "is a gate or a reset missing in between?")


def gates_after_measurement(traces: list[Trace], walks: Walks) -> Iterator[Diagnostic]:
    """Warns of a gate that, each time it runs, acts on measured qubits that nothing later looks at."""
    if not walks.are_complete:
        return
    found: dict[Statement, _MeasuredNames] = defaultdict(_MeasuredNames)
    cleared: set[Statement] = set()
    for trace in traces:
        unseen = set() if trace.inspects_state else set(_unseen_gates(trace))
        measured: dict[int, Collapse] = {}
        for event in trace.events:
            if type(event) is Collapse and event.is_reset:
                measured.pop(event.qubits[0], None)
            elif type(event) is Collapse:
                measured[event.qubits[0]] = event
            elif type(event) is GateEvent and event in unseen and all(qubit in measured for qubit in event.qubits):
                for qubit in event.qubits:
                    found[_written_at(event)].add(trace.qubits.name(qubit), measured[qubit])
            elif type(event) is GateEvent:
                cleared.add(_written_at(event))
    for statement in (each for each in found if each not in cleared):
        template = "this acts on {names} after the last measurement, at {places}, so no result depends on it"
        advice = "move it before the measurement, or measure again"
        yield found[statement].warning("gate-after-measurement", statement, template, advice)


def _unseen_gates(trace: Trace) -> Iterator[GateEvent]:
    """The gates outside the light cone of every measurement and assertion."""
    seen: set[int] = set()
    for event in reversed(trace.events):
        if type(event) is GateEvent and seen.isdisjoint(event.qubits):
            yield event
        elif isinstance(event, (Look, GateEvent)) or (type(event) is Collapse and not event.is_reset):
            seen.update(event.qubits)


def _written_at(event: Event) -> Statement:
    """The statement of an event, or the outermost call of one of the program's own gates that it is part of."""
    statement, frame = event.statement, event.frame
    while isinstance(frame.definition, GateDefinition) and frame.site and frame.caller:
        statement, frame = frame.site, frame.caller
    return statement


def overwritten_bits(traces: list[Trace], walks: Walks, asserted: Collection[str]) -> Iterator[Diagnostic]:
    """Warns where the same measurement loses its result on every path. Assertions read the `asserted` names."""
    fates: dict[tuple[Statement, str, int], tuple[Collapse, Overwrite] | None] = {}
    for trace in traces:
        lost = {each: event for event in trace.events if type(event) is Overwrite for each in event.lost}
        turns = Counter[tuple[Statement, str]]()
        for event in trace.events:
            if type(event) is Collapse and event.bit and event.bit[0] not in asserted:
                bit = str(event.bit_name)
                turns[event.statement, bit] += 1
                key = event.statement, bit, turns[event.statement, bit]
                is_lost = event in lost and walks.saw_all_of(lost[event].statement)
                fates[key] = fates.get(key, (event, lost[event])) if is_lost else None
    found: dict[Statement, _MeasuredNames] = defaultdict(_MeasuredNames)
    for (statement, bit, _), fate in fates.items():
        if fate and walks.saw_all_of(statement):
            found[fate[1].statement].add(bit, fate[0])
    for statement, suspects in found.items():
        template = "this overwrites {names} before anything reads what was measured at {places}"
        yield suspects.warning("overwritten-bit", statement, template, "give each result a bit of its own")
