"""The run as a flat list of instructions: what has happened, and what is certain to come."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from qdebug.runtime.interpreter import Execution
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
from qdebug.session.conditions import bit_name, condition_of, is_skipped_block
from qdebug.session.results import Circuit, Instruction, NoiseError
from qdebug.session.timeline import Timeline, event_count

# Statements to look ahead through for each instruction wanted; classical loops may hold none.
_LOOKAHEAD = 20


def instructions(timeline: Timeline, first: int, count: int, cone: Collection[int] | None) -> list[Instruction]:
    """Those with the ids from `first` on, as far as they are known."""
    run = timeline.run
    now, end = event_count(run), first + count
    events = [event for event in events_until(run.state.last_event, first - 1) if event.number < end]
    found, seen = [_instruction(run, event, now, cone) for event in events], now
    for ahead in timeline.preview((end - now) * _LOOKAHEAD):
        events = events_until(ahead.state.last_event, max(seen, first) - 1)
        found += [_instruction(ahead, event, now, cone) for event in events if event.number < end]
        seen = event_count(ahead)
        if seen >= end:
            break
    return found


def circuit(timeline: Timeline, before: int, after: int, cone: Collection[int] | None, skipped: bool) -> Circuit:
    def is_drawn(event: Event) -> bool:
        if isinstance(event, RandomGates):
            return _error(run, event) is not None
        return (isinstance(event, Operation) and bool(event.qubits)) or (skipped and is_skipped_block(event))

    run = timeline.run
    now = event_count(run)
    past = list(islice(filter(is_drawn, events_backwards(run.state.last_event)), before + 1))
    found = [_drawn(run, event, now, cone) for event in reversed(past[:before])]
    names = _names(run, found)
    future: list[Instruction] = []
    seen, ended = now, run.statement is None
    for ahead in timeline.preview((after + 1) * _LOOKAHEAD):
        events = islice(filter(is_drawn, events_until(ahead.state.last_event, seen - 1)), after + 1 - len(future))
        new = [_drawn(ahead, event, now, cone) for event in events]
        names |= _names(ahead, new[: after - len(future)])
        future += new
        seen, ended = event_count(ahead), ahead.statement is None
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
    for event in events_backwards(run.state.last_event):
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
    """After a step back, a forced outcome may be for a qubit that is not declared yet."""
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
        gate = event.gate
        # The gate table tells version 3's `u2` and `u3` from version 2's by a prefix that no program has.
        name, label = gate.unitary.name.removeprefix("std_"), repr(gate.unitary).replace("std_", "")
        modifiers = "".join("negctrl @ " if qubit in gate.negated else "ctrl @ " for qubit in gate.controls)
        if not gate.negated and len(gate.controls) > 1:
            modifiers = f"ctrl({len(gate.controls)}) @ "
        text = f"{modifiers}{label} {', '.join(map(run.qubits.name, gate.qubits))}".rstrip()
        base = replace(base, targets=gate.targets, controls=gate.controls, negated=gate.negated)
        return replace(base, kind="gate", name=name, label=label, text=text)
    if isinstance(event, Collapse):
        return _collapse(run, event, base)
    if isinstance(event, RandomGates):
        if error := _error(run, event):
            return replace(
                base, kind="gate", name="error", label=f"{error.label} error", text=error.text, targets=error.qubits
            )
        return replace(base, text="no error" if done else "noise")
    if isinstance(event, CallEvent) and event.callee.definition:
        name = event.callee.definition.name
        return replace(base, kind="call", name=name, label=name, text=f"call {name}")
    return replace(base, kind="branch") if isinstance(event, Decision) else base


def _error(run: Execution, noise: RandomGates) -> NoiseError | None:
    from qdebug.session.errors import error_at

    return error_at(run, noise)


def _collapse(run: Execution, event: Collapse, base: Instruction) -> Instruction:
    base = replace(base, kind="reset" if event.is_reset else "measure", targets=event.qubits)
    base = replace(base, bit=bit_name(event))
    into = f" -> {base.bit}" if base.bit else ""
    outcome = run.state.outcomes.get(event) if base.done else None
    text = f"{base.kind} {run.qubits.name(event.qubits[0])}{into}"
    return replace(base, name=base.kind, label=base.kind, text=text, outcome=outcome.value if outcome else None)
