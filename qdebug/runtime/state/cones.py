"""Light cones that know which gates commute with a question.

A question is an operator. Moved back through a gate U it becomes U†·O·U, and on each qubit it then holds no Pauli,
only the Pauli along one axis, or any. A gate that commutes with all such operators has no bearing on the answer.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import starmap
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from qdebug.engines.auto.history import Event, Projection
from qdebug.engines.pauli_images import ANGLE_ROUNDING
from qdebug.language.gates import matrices
from qdebug.language.gates.channel import transfer_of, unitary_transfer
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Reals, control_values, operator
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.trace import Choice, Collapse, GateEvent, Operation, Outcome, in_order, operation_before

_LONGEST_BLOCK = 24
Axis = tuple[float, ...]
# The directions on the Bloch sphere that a question needs of one qubit: none, one or all three.
Need = tuple[Axis, ...]

NOTHING: Need = ()
EVERYTHING: Need = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
LETTERS: dict[str, Need] = {letter: (axis,) for letter, axis in zip("XYZ", EVERYTHING, strict=True)}

_MOST_TARGETS = 2


class PassedGates(NamedTuple):
    """Some `events` in order, and `gates` that do as much for the question: none if the events commute with it."""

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
    """What a question needs before some gates, and one-qubit `stand_ins` for those gates, if there are such."""

    needs: tuple[Need, ...]
    stand_ins: tuple[Gate, ...] | None


def through_gate(gate: Gate, needs: tuple[Need, ...]) -> Passage:
    """Moves the needs of `gate.qubits` back through a gate. Stand-ins act on places in that list."""
    count = len(gate.controls)
    if len(gate.targets) > _MOST_TARGETS:
        return Passage((EVERYTHING,) * len(needs), None)
    if count <= 1:
        return _through_one(gate.unitary, control_values(gate), needs)
    # All controls together act as one, on which the gate is diagonal.
    diagonal = [need in (NOTHING, LETTERS["Z"]) for need in needs[:count]]
    joint = LETTERS["Z"] if all(diagonal) else EVERYTHING
    passage = _through_one(gate.unitary, (1,), (joint, *needs[count:]))
    if passage.stand_ins == ():
        return Passage(needs, ())
    controls = [LETTERS["Z"] if is_diagonal else EVERYTHING for is_diagonal in diagonal]
    return Passage((*controls, *passage.needs[1:]), None)


@lru_cache(maxsize=1 << 12)
def _through_one(unitary: Unitary, controls: tuple[int, ...], needs: tuple[Need, ...]) -> Passage:
    if len(needs) == 1 and len(needs[0]) == 1:
        return _turned_back(unitary.unrounded, needs[0][0])
    return _through(unitary_transfer(unitary, controls), needs)


def _turned_back(matrix: Matrix, axis: Axis) -> Passage:
    """Moves one axis back through a one-qubit gate. Most gates are such and few repeat, so this avoids arrays."""
    (a, b), (c, d) = matrix.tolist()
    x, y, z = axis
    # The first column of U†·(xX + yY + zZ)·U is (z, x + iy) for the new axis.
    upper, lower = z * a + complex(x, -y) * c, complex(x, y) * a - z * c
    across = b.conjugate() * upper + d.conjugate() * lower
    before = [across.real, across.imag, (a.conjugate() * upper + c.conjugate() * lower).real]
    if math.dist(before, axis) <= ANGLE_ROUNDING:
        return Passage(((axis,),), ())
    return Passage((_span([before]),), None)


@lru_cache(maxsize=1 << 12)
def through_block(gates: tuple[Gate, ...], needs: tuple[Need, ...]) -> Passage:
    """Moves needs back through gates on the qubits 0, 1, …."""
    return _through(transfer_of(operator(gates, range(len(needs)))), needs)


def _through(transfer: Reals, needs: tuple[Need, ...]) -> Passage:
    """Moves needs back through a transfer matrix. Each axis is kept as its coefficients on all Pauli strings."""
    width = len(needs)
    asked = np.zeros((sum(map(len, needs)), 4**width))
    for row, (place, axis) in enumerate((place, axis) for place, need in enumerate(needs) for axis in need):
        asked[row, _alone(width, place)] = axis
    images = asked.dot(transfer)
    if np.abs(images - asked).max() <= ANGLE_ROUNDING:
        return Passage(needs, ())
    by_letter = (images.reshape(-1, 4, 4 ** (width - 1 - place)).swapaxes(1, 2) for place in range(width))
    before = tuple([_span(terms.reshape(-1, 4)[:, 1:].tolist()) for terms in by_letter])
    return Passage(before, _stand_ins(needs, images) if width > 1 else None)


def _alone(width: int, place: int) -> slice:
    """The indices of the strings that have X, Y and Z on one qubit, and nothing on the others."""
    step = 4 ** (width - 1 - place)
    return slice(step, 4 * step, step)


def _span(vectors: list[list[float]]) -> Need:
    """The need that covers these vectors. Plain Python is several times as quick as numpy on so few numbers."""
    sizes = list(starmap(math.hypot, vectors))
    size = max(sizes)
    longest = vectors[sizes.index(size)]
    if size <= ANGLE_ROUNDING:
        return NOTHING
    scale = math.copysign(size, max(longest, key=abs))
    a, b, c = axis = longest[0] / scale, longest[1] / scale, longest[2] / scale
    for x, y, z in vectors:
        along = a * x + b * y + c * z
        if max(abs(x - along * a), abs(y - along * b), abs(z - along * c)) > ANGLE_ROUNDING:
            return EVERYTHING
    present = [direction for direction, part in zip(EVERYTHING, axis, strict=True) if abs(part) > ANGLE_ROUNDING]
    return tuple(present) if len(present) == 1 else (axis,)


def _stand_ins(needs: tuple[Need, ...], images: Reals) -> tuple[Gate, ...] | None:
    """One-qubit gates for gates that only turn each needed axis on its own qubit, as `ecr` does to its control."""
    if EVERYTHING in needs:
        return None
    gates = []
    for (place, (after,)), image in zip(((k, need) for k, need in enumerate(needs) if need), images, strict=True):
        alone, others = _alone(len(needs), place), image.copy()
        others[alone] = 0
        if np.abs(others).max() > ANGLE_ROUNDING:
            return None
        gates.append(Gate(Unitary(_from_pole(*after) @ _from_pole(*image[alone].tolist()).conj().T), (place,)))
    return tuple(gates)


def _from_pole(x: float, y: float, z: float) -> Matrix:
    """Turns Z into this axis. It is a Clifford gate for an axis along X, Y or Z."""
    tilt = math.hypot(x, y)
    return matrices.u(math.atan2(tilt, z), math.atan2(y, x) if tilt > ANGLE_ROUNDING else 0.0, 0.0)
