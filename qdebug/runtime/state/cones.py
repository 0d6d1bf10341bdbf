"""Light cones that know which gates commute with a question.

A question is an operator. Moved back through a gate U it becomes U†·O·U, and on each qubit it then holds no Pauli,
only the Pauli along one axis, or any. A gate that commutes with all such operators has no bearing on the answer.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from qdebug.engines.auto.history import Event, Projection
from qdebug.language.gates import matrices
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Reals, operator
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import pauli_matrix
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.trace import Choice, Collapse, GateEvent, Operation, Outcome, in_order, operation_before

_LONGEST_BLOCK = 24
Axis = tuple[float, ...]
# The directions on the Bloch sphere that a question needs of one qubit: none, one or all three.
Need = tuple[Axis, ...]

NOTHING: Need = ()
EVERYTHING: Need = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
LETTERS: dict[str, Need] = {letter: (axis,) for letter, axis in zip("XYZ", EVERYTHING, strict=True)}

# Room for π/2 written with 15 digits, as for Clifford gates.
_ROUNDING = 2e-14
_MOST_TARGETS = 2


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
        block = [first, *in_order(between), *block]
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


class Passage(NamedTuple):
    """`needs` are those before some gates. `stand_ins` do as much for the question, each on one qubit, if any can."""

    needs: tuple[Need, ...]
    stand_ins: tuple[Gate, ...] | None


def through_gate(gate: Gate, needs: tuple[Need, ...]) -> Passage:
    """`needs` are those of `gate.qubits` after the gate. Stand-ins act on places in that list."""
    count = len(gate.controls)
    if len(gate.targets) > _MOST_TARGETS:
        return Passage((EVERYTHING,) * len(needs), None)
    if count <= 1:
        return _through_one(gate.unitary, count, bool(gate.negated), needs)
    # All controls together act as one, on which the gate is diagonal.
    diagonal = [need in (NOTHING, LETTERS["Z"]) for need in needs[:count]]
    joint = LETTERS["Z"] if all(diagonal) else EVERYTHING
    passage = _through_one(gate.unitary, 1, False, (joint, *needs[count:]))
    if passage.stand_ins == ():
        return Passage(needs, ())
    controls = [LETTERS["Z"] if is_diagonal else EVERYTHING for is_diagonal in diagonal]
    return Passage((*controls, *passage.needs[1:]), None)


@lru_cache(maxsize=1 << 12)
def _through_one(unitary: Unitary, controls: int, is_negated: bool, needs: tuple[Need, ...]) -> Passage:
    places = tuple(range(len(needs)))
    return through_block((Gate(unitary, places[controls:], places[:controls], (0,) if is_negated else ()),), needs)


@lru_cache(maxsize=1 << 12)
def through_block(gates: tuple[Gate, ...], needs: tuple[Need, ...]) -> Passage:
    """For gates on the qubits 0, 1, …, which have these needs after them."""
    width = len(needs)
    matrix, basis = operator(gates, range(width)), _basis(width)
    asked = np.array([_terms(width, place, axis) for place, need in enumerate(needs) for axis in need])
    moved = matrix.conj().T @ np.tensordot(asked.reshape(len(asked), -1), basis, 1) @ matrix
    images = (moved.reshape(len(asked), -1) @ basis.reshape(len(basis), -1).conj().T).real.reshape(asked.shape)
    images /= len(matrix)
    if np.abs(images - asked).max() <= _ROUNDING:
        return Passage(needs, ())
    before = tuple(_span(np.moveaxis(images, place + 1, -1).reshape(-1, 4)[:, 1:]) for place in range(width))
    return Passage(before, _stand_ins(needs, images) if width > 1 else None)


@lru_cache
def _basis(width: int) -> Matrix:
    """All products of Paulis. The letter of qubit 0 is the highest digit of a product's number, in base 4."""
    return np.array([pauli_matrix(tuple(enumerate(letters))) for letters in product("IXYZ", repeat=width)])


def _alone(width: int, place: int) -> tuple[int | slice, ...]:
    """Where the terms are that act on one qubit only."""
    return tuple(slice(1, None) if other == place else 0 for other in range(width))


def _terms(width: int, place: int, axis: Sequence[float]) -> Reals:
    terms = np.zeros((4,) * width)
    terms[_alone(width, place)] = axis
    return terms


def _span(vectors: Reals) -> Need:
    sizes = np.sqrt((vectors**2).sum(axis=1))
    if sizes.max() <= _ROUNDING:
        return NOTHING
    axis = vectors[sizes.argmax()] / sizes.max()
    if np.abs(vectors - np.outer(vectors @ axis, axis)).max() > _ROUNDING:
        return EVERYTHING
    largest = int(np.abs(axis).argmax())
    if np.count_nonzero(np.abs(axis) > _ROUNDING) == 1:
        return (EVERYTHING[largest],)
    return (tuple((axis * np.sign(axis[largest])).tolist()),)


def _stand_ins(needs: tuple[Need, ...], images: Reals) -> tuple[Gate, ...] | None:
    """Where gates only turn each needed axis into another on the same qubit, as an `ecr` does to Z on its control."""
    if EVERYTHING in needs:
        return None
    gates = []
    for (place, (after,)), image in zip(((k, need) for k, need in enumerate(needs) if need), images, strict=True):
        before = image[_alone(len(needs), place)]
        if np.abs(image - _terms(len(needs), place, before)).max() > _ROUNDING:
            return None
        gates.append(Gate(Unitary(_from_pole(*after) @ _from_pole(*before.tolist()).conj().T), (place,)))
    return tuple(gates)


def _from_pole(x: float, y: float, z: float) -> Matrix:
    """Turns Z into this axis. It is a Clifford gate for an axis along X, Y or Z."""
    tilt = math.hypot(x, y)
    return matrices.u(math.atan2(tilt, z), math.atan2(y, x) if tilt > _ROUNDING else 0.0, 0.0)
