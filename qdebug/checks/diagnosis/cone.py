"""The cone of influence: the executed statements that can affect some qubits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qdebug.language.program.statements import Statement
from qdebug.language.source.text import Source, Span
from qdebug.runtime.history import History
from qdebug.runtime.state.cones import EVERYTHING, ConeQuestion
from qdebug.runtime.state.correlations import DisjointSets
from qdebug.runtime.trace import CallEvent, Collapse, Decision, Event, GateEvent, Operation, events_backwards


@dataclass(frozen=True, slots=True)
class Cone:
    """`events` are in order. `statements` adds the headers of what was called and the qubits' declarations."""

    events: list[Event]
    statements: set[Statement]

    def lines(self) -> dict[Source, list[int]]:
        found: dict[Source, set[int]] = {}
        for statement in self.statements:
            found.setdefault(statement.span.source, set()).add(statement.span.line)
        return {source: sorted(found[source]) for source in sorted(found, key=lambda source: source.name)}

    def lines_from(self, main: Source) -> tuple[list[int], dict[str, list[int]]]:
        """The lines of the main file, and those of the other files by name."""
        lines = self.lines()
        return lines.pop(main, []), {source.name: numbers for source, numbers in lines.items()}

    def spans_with_listing(self) -> list[Span] | None:
        """Where each operation stands, in the order that they ran. None unless part of the cone is in a listing."""
        if not any(statement.span.source.is_generated for statement in self.statements):
            return None
        return list(dict.fromkeys(event.statement.span for event in self.events if isinstance(event, Operation)))


def cone_of_influence(
    history: History, targets: Sequence[int], sources: Iterable[Event] = (), letters: str = ""
) -> Cone:
    """`sources` are classical events that count too, such as the calls and conditions round an assertion.

    `letters` are as for `ConeQuestion`. A gate that commutes with the question does not bring in the past of its other
    qubits. It is in the cone itself all the same, since it may be the wrong gate: a `z` where an `x` was meant.
    """
    wanted: set[Event] = {*sources, *_correlated_collapses(history, targets)}
    question, touched = ConeQuestion(targets, letters), set(targets)
    passed: set[Event] = set()
    events: list[Event] = []
    for event in events_backwards(history.last):
        if isinstance(event, Operation):
            if event not in passed:
                if event not in wanted and not question.touches(event):
                    continue
                passed.update(_move_past(question, event, event in wanted))
            touched.update(event.qubits)
        elif event not in wanted and not (isinstance(event, Decision) and question.needs.keys() & event.spared):
            continue
        events.append(event)
        wanted.update(event.reads)
        if event.guard:
            wanted.add(event.guard)
    statements = {event.statement for event in events}
    statements.update(e.callee.definition for e in events if isinstance(e, CallEvent) and e.callee.definition)
    statements.update(filter(None, (history.qubits.register_of(qubit).declaration for qubit in touched)))
    return Cone(events[::-1], statements)


def _move_past(question: ConeQuestion, operation: Operation, is_wanted: bool) -> Sequence[Operation]:
    """The gates that the question has passed in one step."""
    if isinstance(operation, GateEvent) and not is_wanted:
        return question.pass_gates(operation).events
    if _is_reset(operation) and not is_wanted:
        del question.needs[operation.qubits[0]]
    elif isinstance(operation, Collapse):
        question.pass_collapse(operation)
    else:
        question.needs.update(dict.fromkeys(operation.qubits, EVERYTHING))
    return ()


def _is_reset(event: Event) -> bool:
    return isinstance(event, Collapse) and event.is_reset


def _correlated_collapses(history: History, targets: Sequence[int]) -> list[Collapse]:
    """A chance outcome changes every qubit that shares a past with it, or with another such outcome that does."""
    collapses = [collapse for collapse, _ in history.chance_outcomes] if targets else []
    if not collapses:
        return []
    sets, owners = DisjointSets(), dict[Operation, object]()
    starts: list[tuple[object, Sequence[Operation]]] = [(None, _last_operations(history, targets))]
    starts += [(collapse, collapse.parents) for collapse in collapses]
    for owner, roots in starts:
        waiting = list(roots)
        while waiting:
            operation = waiting.pop()
            if operation in owners:
                sets.join(owner, owners[operation])
            elif not _is_reset(operation):
                owners[operation] = owner
                waiting += operation.parents
    return [collapse for collapse in collapses if sets.find(collapse) == sets.find(None)]


def _last_operations(history: History, qubits: Sequence[int]) -> list[Operation]:
    unseen, found = set(qubits), []
    for event in events_backwards(history.last):
        if isinstance(event, Operation) and not unseen.isdisjoint(event.qubits):
            unseen.difference_update(event.qubits)
            found.append(event)
    return found
