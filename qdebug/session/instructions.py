"""The run as a flat list of instructions: what has happened, what is certain to come, and what each depends on."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from qdebug.language.gates.gate import grouped_control_words
from qdebug.language.program import statements as s
from qdebug.language.source.prose import call_text
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.trace import (
    CallEvent,
    Collapse,
    Decision,
    Event,
    GateEvent,
    Operation,
    RandomGates,
    events_backwards,
    events_until,
)
from qdebug.session.outcomes import error_at
from qdebug.session.results import Circuit, Condition, Instruction
from qdebug.session.timeline import Timeline

# Statements to look ahead through for each instruction wanted; classical loops may hold none.
_LOOKAHEAD = 20
# A counter leads back through every turn of its loop, so the search ends after this many events.
_FARTHEST = 200
_NAME = re.compile(r"\w+(\[[^\]]*\])?")


def instructions(timeline: Timeline, first: int, count: int, cone: Collection[int] | None) -> list[Instruction]:
    """The instructions with the ids from `first` on, as far as they are known."""
    run = timeline.run
    now, end = run.event_count, first + count
    events = [event for event in events_until(run.last_event, first - 1) if event.number < end]
    found, seen = [_instruction(run, event, now, cone) for event in events], now
    for ahead in timeline.preview((end - now) * _LOOKAHEAD):
        events = events_until(ahead.last_event, max(seen, first) - 1)
        found += [_instruction(ahead, event, now, cone) for event in events if event.number < end]
        seen = ahead.event_count
        if seen >= end:
            break
    return found


def circuit(timeline: Timeline, before: int, after: int, cone: Collection[int] | None, skipped: bool) -> Circuit:
    def is_drawn(event: Event) -> bool:
        if isinstance(event, RandomGates):
            return error_at(run, event) is not None
        return (isinstance(event, Operation) and bool(event.qubits)) or (skipped and is_skipped_block(event))

    run = timeline.run
    now = run.event_count
    past = list(islice(filter(is_drawn, events_backwards(run.last_event)), before + 1))
    found = [_drawn(run, event, now, cone) for event in reversed(past[:before])]
    names = _names(run, found)
    future: list[Instruction] = []
    seen, ended = now, run.statement is None
    for ahead in timeline.preview((after + 1) * _LOOKAHEAD):
        events = islice(filter(is_drawn, events_until(ahead.last_event, seen - 1)), after + 1 - len(future))
        new = [_drawn(ahead, event, now, cone) for event in events]
        names |= _names(ahead, new[: after - len(future)])
        future += new
        seen, ended = ahead.event_count, ahead.statement is None
        if len(future) > after:
            break
    forced = {None if q is None else run.qubits.name(q): value for q, value in _pending(timeline).items()}
    found += _with_forced(timeline, future[:after])
    return Circuit(found, dict(sorted(names.items())), len(past) > before, len(future) > after or not ended, forced)


def interactions(run: Execution) -> dict[tuple[int, int], int]:
    """How many gates have joined each pair of qubits since either was last measured or reset.

    A gate joins each of its other qubits with its last target.
    """
    counts: dict[tuple[int, int], int] = {}
    collapsed: set[int] = set()
    for event in events_backwards(run.last_event):
        if isinstance(event, Collapse):
            collapsed.add(event.qubits[0])
        elif isinstance(event, GateEvent) and len(event.qubits) > 1:
            live = [qubit for qubit in event.qubits if qubit not in collapsed]
            for other in live[:-1]:
                pair = (other, live[-1]) if other < live[-1] else (live[-1], other)
                counts[pair] = counts.get(pair, 0) + 1
    return dict(sorted(counts.items()))


def _drawn(run: Execution, event: Event, now: int, cone: Collection[int] | None) -> Instruction:
    drawn = replace(_instruction(run, event, now, cone), condition=condition_of(event))
    return replace(drawn, targets=tuple(dict.fromkeys(event.spared))) if isinstance(event, Decision) else drawn


def _pending(timeline: Timeline) -> dict[int | None, int]:
    """The forced outcomes that wait. After a step back, those of qubits that are not yet declared are left out."""
    declared = len(timeline.run.qubits)
    return {qubit: value for qubit, value in timeline.outcomes.forced.items() if qubit is None or qubit < declared}


def _with_forced(timeline: Timeline, future: list[Instruction]) -> Iterator[Instruction]:
    """A measurement that has run once keeps its outcome, so a forced one waits for a later measurement."""
    pending, first_new = _pending(timeline), timeline.events[timeline.frontier]
    for each in future:
        if each.kind == "measure" and each.id >= first_new:
            yield replace(each, forced=pending.pop(each.targets[0] if each.targets[0] in pending else None, None))
        else:
            yield each


def _names(run: Execution, found: list[Instruction]) -> dict[int, str]:
    return {qubit: run.qubits.name(qubit) for each in found for qubit in each.controls + each.targets}


def _instruction(run: Execution, event: Event, now: int, cone: Collection[int] | None) -> Instruction:
    span, done = event.statement.span, event.number < now
    written = span.source.text[span.start : min(span.end, span.start + 80)].partition("\n")[0].rstrip()
    in_cone = None if cone is None else event.number in cone
    base = Instruction(event.number, "classical", "", "", written, span, event.frame.depth, done, in_cone=in_cone)
    if isinstance(event, GateEvent):
        gate, label = event.gate, repr(event.gate.unitary)
        controls = grouped_control_words(gate.controls, gate.negated)
        text = call_text(controls, label, (), map(run.qubits.name, gate.qubits))
        base = replace(base, targets=gate.targets, controls=gate.controls, negated=gate.negated)
        return replace(base, kind="gate", name=gate.unitary.written_name, label=label, text=text)
    if isinstance(event, Collapse):
        return _collapse(run, event, base)
    if isinstance(event, RandomGates):
        if error := error_at(run, event):
            return replace(
                base, kind="gate", name="error", label=f"{error.label} error", text=error.text, targets=error.qubits
            )
        return replace(base, text="no error" if done else "noise")
    if isinstance(event, CallEvent) and event.callee.definition:
        name = event.callee.definition.name
        return replace(base, kind="call", name=name, label=name, text=f"call {name}")
    return replace(base, kind="branch") if isinstance(event, Decision) else base


def _collapse(run: Execution, event: Collapse, base: Instruction) -> Instruction:
    base = replace(base, kind="reset" if event.is_reset else "measure", targets=event.qubits)
    base = replace(base, bit=event.bit_name)
    into = f" -> {base.bit}" if base.bit else ""
    outcome = run.state.outcomes.get(event) if base.done else None
    text = f"{base.kind} {run.qubits.name(event.qubits[0])}{into}"
    return replace(base, name=base.kind, label=base.kind, text=text, outcome=outcome.value if outcome else None)


def condition_of(event: Event) -> Condition | None:
    """What an event needs of earlier measurements; None if none decides whether it happens or what it does."""
    tests, read = [], _measurements(event.reads)
    for decision in _decisions_round(event):
        if found := _measurements(decision.reads):
            tests.append(_test(decision.statement, decision.branch))
            read |= found
    if not read:
        return None
    if isinstance(event, Decision):
        tests.insert(0, _test(event.statement, 0 if event.branch else 1))
    tests = [test for test in reversed(tests) if test]
    text = " && ".join(f"({test})" if "||" in test and len(tests) > 1 else test for test in tests)
    ordered = sorted(read, key=lambda each: each.number)
    bits = dict.fromkeys(bit for each in ordered if (bit := each.bit_name))
    return Condition(text, tuple(each.number for each in ordered), tuple(bits))


def is_skipped_block(event: Event) -> bool:
    """Whether this is an `if` that, because of a measurement, left out a block with gates in it."""
    if not (isinstance(event, Decision) and isinstance(event.statement, s.If)):
        return False
    return bool(event.spared and _measurements(event.reads))


def _decisions_round(event: Event) -> Iterator[Decision]:
    """The branches and loop turns that an event is inside, the innermost first."""
    guard = event.guard
    while guard is not None:
        if isinstance(guard, Decision):
            yield guard
        guard = guard.guard


def _measurements(reads: Iterable[Event]) -> set[Collapse]:
    """The measurements that these values come from, through assignments and the conditions round those."""
    waiting, seen = deque(reads), set[Event]()
    while waiting and len(seen) < _FARTHEST:
        event = waiting.popleft()
        if event in seen:
            continue
        seen.add(event)
        if not isinstance(event, Collapse):
            waiting.extend(event.reads)
            if event.guard:
                waiting.append(event.guard)
    return {event for event in (*seen, *waiting) if isinstance(event, Collapse)}


def _test(statement: s.Statement, branch: int | None) -> str:
    """What holds when this block of the statement runs."""
    if isinstance(statement, (s.If, s.While)):
        text = " ".join(statement.condition.span.text.split())
        return _negated(text) if branch else text
    if isinstance(statement, s.Switch) and branch is not None:
        subject, values = statement.subject.span.text, statement.cases[branch].values
        if values is not None:
            return " || ".join(f"{subject} == {value.span.text}" for value in values)
        return " && ".join(f"{subject} != {value.span.text}" for case in statement.cases for value in case.values or ())
    return ""


def _negated(text: str) -> str:
    if _NAME.fullmatch(text):
        return f"!{text}"
    return text[1:] if text.startswith("!") and _NAME.fullmatch(text[1:]) else f"!({text})"
