"""Following a question back through the trace."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter, itemgetter
from typing import NamedTuple

from qdebug.engines.auto.history import Event, Projection
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.cones.needs import EVERYTHING, LETTERS, Need, Passage, through_block, through_gate
from qdebug.runtime.trace import Choice, Collapse, GateEvent, Operation, Outcome

_LONGEST_BLOCK = 24


class PassedGates(NamedTuple):
    """`events` are in order. For the question, `gates` do all that those do; there are none if they commute with it."""

    events: list[GateEvent]
    gates: list[Gate]


class ConeQuestion:
    """What is asked of some qubits, moved back in time. `needs` holds only the qubits that it depends on by now.

    With `letters`, it only measures that Pauli on each qubit.
    """

    def __init__(self, qubits: Sequence[int], letters: str = "") -> None:
        wanted = [LETTERS[letter] for letter in letters] or [EVERYTHING] * len(qubits)
        self.needs: dict[int, Need] = dict(zip(qubits, wanted, strict=True))

    def touches(self, operation: Operation) -> bool:
        return not self.needs.keys().isdisjoint(operation.qubits)

    def pass_collapse(self, collapse: Collapse) -> None:
        """Whatever its outcome, all that is left of the qubit's past is the bit that it read."""
        self.needs[collapse.qubits[0]] = LETTERS["Z"]

    def pass_gates(self, last: GateEvent) -> PassedGates:
        """Moves back past a gate that it touches, and past earlier ones on the same pair: `cx; rz; cx` is diagonal."""
        gate = last.gate.with_target()
        qubits = gate.qubits
        needs = tuple([self.needs.get(qubit, ()) for qubit in qubits])
        if needs.count(EVERYTHING) == len(needs):
            return PassedGates([last], [gate])
        block = _block_until(last)
        if len(block) == 1:
            return self._passed(block, qubits, through_gate(gate, needs))
        places = {qubit: place for place, qubit in enumerate(qubits)}
        local = tuple(event.gate.with_target().on(places) for event in block)
        for start, event in enumerate(block):
            if len(event.qubits) == 2 and (passage := through_block(local[start:], needs)).stand_ins is not None:
                return self._passed(block[start:], qubits, passage)
        return self._passed(block, qubits, through_block(local, needs))

    def _passed(self, events: list[GateEvent], qubits: Sequence[int], passage: Passage) -> PassedGates:
        for qubit, need in zip(qubits, passage.needs, strict=True):
            if need:
                self.needs[qubit] = need
            else:
                self.needs.pop(qubit, None)
        if passage.stand_ins is None:
            return PassedGates(events, [event.gate.with_target() for event in events])
        return PassedGates(events, [gate.on(qubits) for gate in passage.stand_ins])


def operation_before(operation: Operation, qubit: int) -> Operation | None:
    on_qubit = [parent for parent in operation.parents if qubit in parent.qubits]
    return max(on_qubit, key=attrgetter("number"), default=None)


def _block_until(last: GateEvent) -> list[GateEvent]:
    """The gates on a pair of qubits since either met a third, from one that acts on both; else `last` alone."""
    block = [last]
    while len(last.qubits) == 2:
        between: list[GateEvent] = []
        reached = []
        for qubit in last.qubits:
            earlier = operation_before(block[0], qubit)
            while isinstance(earlier, GateEvent) and len(earlier.qubits) == 1 and len(between) < _LONGEST_BLOCK:
                between.append(earlier)
                earlier = operation_before(earlier, qubit)
            reached.append(earlier)
        first, other = reached
        is_same_pair = first is other and first is not None and len(first.qubits) == 2
        if not is_same_pair or not isinstance(first, GateEvent) or len(block) + len(between) >= _LONGEST_BLOCK:
            break
        block = [first, *sorted(between, key=attrgetter("number")), *block]
    return block


def needed_events(
    question: ConeQuestion, roots: Iterable[Operation], outcomes: Mapping[Choice, Outcome]
) -> list[Event] | None:
    """What gives the question its true answer from |0…0>. None if that needs noise, or an outcome that is open.

    `roots` are the last operations on its qubits, and all choices with a chance outcome.
    """
    queued = set(roots)
    waiting = [(-operation.number, operation) for operation in queued]
    heapq.heapify(waiting)
    found: list[tuple[int, Sequence[Event]]] = []
    while waiting:
        operation = first = heapq.heappop(waiting)[1]
        if isinstance(operation, GateEvent):
            if not question.touches(operation):
                continue
            passed = question.pass_gates(operation)
            found.append((operation.number, passed.gates))
            first = passed.events[0]
        elif isinstance(operation, Collapse) and operation in outcomes:
            question.pass_collapse(operation)
            qubit, value = operation.qubits[0], outcomes[operation].value
            flips = [standard_gate("x", qubit)] if operation.is_reset and value else []
            found.append((operation.number, [Projection(qubit, value), *flips]))
        else:
            return None
        for parent in first.parents:
            if parent not in queued and question.touches(parent):
                queued.add(parent)
                heapq.heappush(waiting, (-parent.number, parent))
    return [event for _, events in sorted(found, key=itemgetter(0)) for event in events]
