"""How a factor came to be, so that another engine can make it again from |0…0>."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import count, groupby
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from qdebug.engines.interface import Engine
from qdebug.language.gates.gate import Gate, wires_of


class Projection(NamedTuple):
    """A collapse of one qubit.

    One that `is_certain` changes nothing: it marks that the qubit is |0> and leaves the factor.
    """

    qubit: int
    outcome: int
    is_certain: bool = False


Event = Gate | Projection
# A time and its events on top of what came earlier, or the meeting of two histories. Copies share their past.
History: TypeAlias = "tuple[int, tuple[Event, ...], History] | tuple[History, History] | None"

_clock = count()


def extended(history: History, *events: Event) -> History:
    return next(_clock), events, history


def events_of(history: History) -> list[Event]:
    """Lists the events by time, which matters because a qubit may have left one branch and entered another."""
    timed, waiting = [], [history]
    while waiting:
        node = waiting.pop()
        while node is not None and len(node) == 3:
            timed.append(node)
            node = node[2]
        waiting += node or ()
    return [event for node in sorted(timed, key=itemgetter(0)) for event in node[1]]


def gates_in(events: Iterable[Event]) -> list[Gate]:
    return [event for event in events if isinstance(event, Gate)]


def qubits_of(events: Iterable[Event]) -> set[int]:
    return wires_of(gates_in(events))


def uses(events: Iterable[Event]) -> Counter[int]:
    return Counter(qubit for gate in gates_in(events) for qubit in gate.qubits)


def may_entangle(gates: Iterable[Gate], superposed: set[int]) -> bool:
    """False only if each gate has one target, and no control that may be in superposition.

    `superposed` has the qubits that may be at the start, and gains those of the gates.
    """
    found = False
    for gate in gates:
        if not found and (len(gate.targets) > 1 or not superposed.isdisjoint(gate.controls)):
            found = True
        if gate.targets and gate.targets[0] not in superposed and gate.unitary.images is None:
            superposed.add(gate.targets[0])
    return found


def peak_width(events: Iterable[Event]) -> int:
    """The most qubits that are in the factor at once."""
    present: set[int] = set()
    peak = 0
    for event in events:
        if isinstance(event, Gate):
            present.update(event.qubits)
            peak = max(peak, len(present))
        elif event.is_certain:
            present.discard(event.qubit)
    return peak


def clear_of(events: list[Event], taken: Collection[int]) -> list[Event]:
    """The same events, but with spare qubits in place of `taken` ones, which only pass through and end in |0>."""
    used = qubits_of(events)
    clashing = [qubit for qubit in used if qubit in taken]
    if not clashing:
        return events
    places = {qubit: qubit for qubit in used} | dict(zip(clashing, count(max(*used, *taken) + 1), strict=False))
    return [each.on(places) if isinstance(each, Gate) else each._replace(qubit=places[each.qubit]) for each in events]


def replay(engine: Engine, events: Iterable[Event], keeps_idle_qubits: bool) -> None:
    """Runs events on an engine.

    One that `keeps_idle_qubits` is not told when a qubit leaves, and so gets longer batches.
    """
    if keeps_idle_qubits:
        events = (event for event in events if isinstance(event, Gate) or not event.is_certain)
    for _, run in groupby(events, key=type):
        gates = []
        for event in run:
            if isinstance(event, Gate):
                gates.append(event)
            else:
                engine.project(event.qubit, event.outcome)
        if gates:
            engine.apply(gates)
