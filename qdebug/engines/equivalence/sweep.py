"""Cancels two circuits against each other, block by block.

For circuits A and B, the forward end keeps B·A† of the blocks that it has taken, as a product of small factors, each
from some of A's wires to some of B's. It always takes the block that keeps the factors smallest, so matching blocks
cancel and swaps only move legs. The backward end does the same from the final layout. When the two have taken every
block between them, the circuits are equal just if the two ends hold the same map.
"""

from __future__ import annotations

import copy
import heapq
import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qdebug.engines.blocks import GateBlock, gather
from qdebug.engines.equivalence.factors import IN, MOST_LEGS, OUT, FactoredMap, TensorFactor, joined, split
from qdebug.engines.equivalence.problem import Problem, Side
from qdebug.engines.interface import EngineContext
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.matrices import Matrix

_EXACT = 1e-13

# Two wires, each with its two legs: all that matching blocks need.
_PLAIN_LEGS = 4
# Taking more from the circuit that is already ahead seldom helps, so it counts as this many more legs.
_AHEAD = 3
# Entries of factors that one run may work through. It bounds the time that is spent before "undecided".
_WORK = 1 << 26
_IDENTITY = TensorFactor.identity(0, 0).tensor


class SeparableBlock(NamedTuple):
    """What a block does if it entangles nothing: a matrix for each of its wires, and then perhaps a swap."""

    matrices: tuple[Matrix, ...]
    swaps: bool


@dataclass(slots=True, eq=False)
class SweptBlock(GateBlock):
    """A block that has `separate` if it entangles nothing."""

    separate: SeparableBlock | None = None


def blocks_of(gates: Sequence[Gate]) -> list[SweptBlock]:
    """The blocks of a circuit. Each has a matrix, unless it is one gate that is too wide for a factor."""
    blocks = []
    # Blocks that repeat share one matrix, which is then looked at once.
    known: dict[int, SeparableBlock | None] = {}
    for block in gather(gates, lambda gate: 2 * len(gate.qubits) > MOST_LEGS):
        if block.matrix is not None and id(block.matrix) not in known:
            known[id(block.matrix)] = _separate(block.matrix)
        blocks.append(SweptBlock(block.wires, block.gates, block.matrix, known.get(id(block.matrix))))
    return blocks


def _separate(matrix: Matrix) -> SeparableBlock | None:
    if len(matrix) != 4:
        return SeparableBlock((matrix,), False) if len(matrix) == 2 else None
    parts, _ = split(TensorFactor((3, 1, 2, 0), matrix.reshape(2, 2, 2, 2) / 2), (0, 2), _EXACT)
    if len(parts) == 1:
        return None
    return SeparableBlock(tuple(part.matrix() * math.sqrt(2) for part in parts), swaps=3 in parts[0].legs)


def origins(blocks: Sequence[SweptBlock]) -> dict[int, int]:
    """The wire on which each wire's content began. A block counts as a swap if it is more like one than not."""
    holds: dict[int, int] = {}
    for block in blocks:
        if len(block.wires) != 2 or block.matrix is None:
            continue
        tensor = block.matrix.reshape(2, 2, 2, 2)
        straight, crossed = (np.linalg.norm(tensor.transpose(0, k, 1, 5 - k).reshape(4, 4), 2) for k in (2, 3))
        if crossed > straight + 1e-9:
            one, other = block.wires
            holds[one], holds[other] = holds.get(other, other), holds.get(one, one)
    return holds


def without_swaps(side: Side, blocks: Sequence[SweptBlock]) -> Side:
    """A shorter circuit in which nothing is routed: its swaps only change where the wires end."""
    short: list[Gate] = []
    holds: dict[int, int] = {}
    unitaries: dict[int, Unitary] = {}

    def add(matrix: Matrix, wires: tuple[int, ...]) -> None:
        if id(matrix) not in unitaries:
            unitaries[id(matrix)] = Unitary(matrix)
        short.append(Gate(unitaries[id(matrix)], wires))

    for block in blocks:
        wires = tuple(holds.get(wire, wire) for wire in block.wires)
        if block.separate:
            for matrix, wire in zip(block.separate.matrices, wires, strict=True):
                add(matrix, (wire,))
            if block.separate.swaps:
                holds.update(zip(block.wires, reversed(wires), strict=True))
        elif len(block.gates) == 1 or block.matrix is None:
            short.append(side.gates[block.gates[0]].on(dict(zip(block.wires, wires, strict=True))).with_target())
        else:
            add(block.matrix, wires)
    return Side(short, side.starts, {wire: holds.get(end, end) for wire, end in side.ends.items()})


class RemainingBlocks:
    """The blocks of both circuits that neither end has taken, in a queue for each leg."""

    def __init__(self, blocks: Sequence[Sequence[SweptBlock]]) -> None:
        self.queues: dict[int, deque[SweptBlock]] = {}
        self.count = sum(map(len, blocks))
        for side, own in enumerate(blocks):
            for block in own:
                for wire in block.wires:
                    self.queues.setdefault(2 * wire + side, deque()).append(block)

    def copy(self) -> RemainingBlocks:
        twin = copy.copy(self)
        twin.queues = {leg: queue.copy() for leg, queue in self.queues.items()}
        return twin

    def ready(self, leg: int, end: int) -> SweptBlock | None:
        """The block at one end (0 or -1) of a leg's queue, if it is at that end on all its wires."""
        queue = self.queues.get(leg)
        if not queue:
            return None
        block, side = queue[end], leg & 1
        for wire in block.wires:
            if self.queues[2 * wire + side][end] is not block:
                return None
        return block

    def remove(self, legs: Iterable[int], end: int) -> None:
        self.count -= 1
        for leg in legs:
            del self.queues[leg][end]


class SweepEnd:
    """One end of a sweep. `taken` has the blocks that it took from each circuit."""

    def __init__(self, problem: Problem, remaining: RemainingBlocks, is_forward: bool, tolerance: float) -> None:
        self._circuits, self._tolerance = (problem.first, problem.second), tolerance
        self.remaining, self._end = remaining, 0 if is_forward else -1
        order = problem.initial if is_forward else problem.final
        self.product = FactoredMap(TensorFactor.identity(*pair) for pair in order.items())
        legs = {*remaining.queues, *(2 * w + OUT for w in (*problem.initial.values(), *problem.final.values()))}
        self.product.put([TensorFactor.zero(leg) for leg in legs if leg not in self.product.at])
        self.taken: tuple[list[SweptBlock], list[SweptBlock]] = [], []
        self.work = 0
        # For each leg, how many more blocks its factor has taken from the second circuit than from the first.
        self._lead: dict[int, int] = {}
        self._changed = set(remaining.queues)
        self._moves: list[tuple[int, int, int, int]] = []

    def copy(self, remaining: RemainingBlocks) -> SweepEnd:
        twin = copy.copy(self)
        twin.remaining, twin.product = remaining, self.product.copy()
        twin.taken = self.taken[0].copy(), self.taken[1].copy()
        twin._lead, twin._changed, twin._moves = self._lead.copy(), self._changed.copy(), self._moves.copy()
        return twin

    def cheapest(self) -> int | None:
        """Takes every block that costs nothing, and gives the cost of the best other one; None if all are too big."""
        while self._changed:
            self._consider(self._changed.pop())
        while self._moves:
            move = self._moves[0]
            block = self.remaining.ready(move[3], self._end)
            if block and move == self._move(block, move[3] & 1):
                return move[0]
            heapq.heappop(self._moves)
        return None

    def take_cheapest(self) -> None:
        leg = heapq.heappop(self._moves)[3]
        block = self.remaining.ready(leg, self._end)
        assert block
        self._take(block, leg & 1, *self._outcome(block, leg & 1))

    def _consider(self, leg: int) -> None:
        block, side = self.remaining.ready(leg, self._end), leg & 1
        if block is None:
            return
        if block.separate:
            self._take_separate(block, side)
            return
        if len(block.wires) > 2 and self._take_with_twin(block, side):
            return
        self._changed.difference_update(2 * wire + side for wire in block.wires)
        if len(self.product.holding(2 * wire + side for wire in block.wires)) == 1:
            parts, error = self._outcome(block, side)
            if len(parts) > 1:
                self._take(block, side, parts, error)
                return
        if move := self._move(block, side):
            heapq.heappush(self._moves, move)

    def _move(self, block: SweptBlock, side: int) -> tuple[int, int, int, int] | None:
        """The cost, what breaks ties, and a leg by which to find the block."""
        factors = self.product.holding([2 * wire + side for wire in block.wires])
        cost = sum([len(factor.legs) for factor in factors])
        if cost > MOST_LEGS or block.matrix is None:
            return None
        lead = sum([self._lead.get(factor.legs[0], 0) for factor in factors])
        if len(factors) == 1:
            cost -= 1
        elif lead > 0 if side == OUT else lead < 0:
            cost += _AHEAD
        position = block.gates[-1]
        return cost, -side, -position if self._end else position, 2 * block.wires[0] + side

    def _oriented(self, matrix: Matrix, side: int) -> Matrix:
        """How a block's matrix acts on the legs of its side."""
        if self._end:
            return matrix.conj().T if side == OUT else matrix.T
        return matrix if side == OUT else matrix.conj()

    def _outcome(self, block: SweptBlock, side: int) -> tuple[list[TensorFactor], float]:
        assert block.matrix is not None
        legs = [2 * wire + side for wire in block.wires]
        factor = joined(self.product.holding(legs)).after(self._oriented(block.matrix, side), legs)
        self.work += factor.tensor.size
        return split(factor, legs, self._tolerance)

    def _take(self, block: SweptBlock, side: int, parts: list[TensorFactor], error: float) -> None:
        legs = [2 * wire + side for wire in block.wires]
        lead = sum(self._lead.get(factor.legs[0], 0) for factor in self.product.holding(legs))
        lead += 1 if side == OUT else -1
        self.product.put(parts)
        self.product.error += error
        for part in parts:
            self._lead.update(dict.fromkeys(part.legs, lead if len(part.legs) > 2 else 0))
            self._changed.update(part.legs)
        self._remove(block, side)

    def _take_separate(self, block: SweptBlock, side: int) -> None:
        assert block.separate
        legs, at = [2 * wire + side for wire in block.wires], self.product.at
        if block.separate.swaps and self._end:
            self._swap(*legs)
        for leg, matrix in zip(legs, block.separate.matrices, strict=True):
            self.product.put([at[leg].after(self._oriented(matrix, side), (leg,))])
        if block.separate.swaps and not self._end:
            self._swap(*legs)
        for leg in legs:
            self._changed.update(at[leg].legs)
        self._remove(block, side)

    def _swap(self, one: int, other: int) -> None:
        names = {one: other, other: one}
        factors = self.product.holding(names)
        self.product.put([TensorFactor(tuple([names.get(leg, leg) for leg in f.legs]), f.tensor) for f in factors])
        self._lead[one], self._lead[other] = self._lead.get(other, 0), self._lead.get(one, 0)

    def _take_with_twin(self, block: SweptBlock, side: int) -> bool:
        """Cancels a wide gate against the same gate in the other circuit, which needs no matrix."""
        partners = {}
        for wire in block.wires:
            factor = self.product.at[2 * wire + side]
            if len(factor.legs) != 2 or not factor.wires(1 - side) or not _is_identity(factor):
                return False
            partners[wire] = factor.wires(1 - side)[0]
        twin = self.remaining.ready(2 * partners[block.wires[0]] + 1 - side, self._end)
        if twin is None or len(twin.wires) != len(block.wires):
            return False
        if not same_gate(self._circuits[side][block.gates[0]].on(partners), self._circuits[1 - side][twin.gates[0]]):
            return False
        for each, its_side in ((block, side), (twin, 1 - side)):
            self._remove(each, its_side)
            self._changed.update(2 * wire + its_side for wire in each.wires)
        return True

    def _remove(self, block: SweptBlock, side: int) -> None:
        self.remaining.remove([2 * wire + side for wire in block.wires], self._end)
        self.taken[side].append(block)


def _is_identity(factor: TensorFactor) -> bool:
    return bool(np.abs(factor.tensor - _IDENTITY * (factor.tensor[0, 0] / _IDENTITY[0, 0])).max() < 1e-10)


def same_gate(one: Gate, other: Gate) -> bool:
    if one.targets != other.targets or one.condition != other.condition:
        return False
    return one.unitary is other.unitary or bool(np.abs(one.unitary.matrix - other.unitary.matrix).max() < 1e-12)


@dataclass(frozen=True)
class Meeting:
    """What the two ends of a sweep hold where they stopped.

    They `met` if no block is left between them, and the meeting `is_at_end` if the forward end took all blocks.
    For each circuit, `behind` has the indices of the gates that the forward end took, and `stuck` those of the blocks
    that it met next when the circuits first stopped cancelling.
    """

    forward: FactoredMap
    backward: FactoredMap
    behind: tuple[frozenset[int], frozenset[int]]
    met: bool
    is_at_end: bool
    stuck: tuple[tuple[int, ...], tuple[int, ...]]

    @property
    def error(self) -> float:
        return self.forward.error + self.backward.error

    @property
    def order(self) -> Mapping[int, int] | None:
        """The second circuit's wire for each of the first's, if each factor is one such pair or an ancilla."""
        pairs = [(factor.wires(IN), factor.wires(OUT)) for factor in self.forward.factors if len(factor.legs) > 1]
        if not self.is_at_end or any(len(ins) != 1 or len(outs) != 1 for ins, outs in pairs):
            return None
        return dict(sorted((ins[0], outs[0]) for ins, outs in pairs))


class Sweep:
    """Cancels the blocks of two circuits. It treats clean wires as inputs, and knows nothing of measurements.

    A factor comes apart if it is within `tolerance` of a product. `blocks` are those of the two circuits.
    """

    def __init__(
        self, problem: Problem, blocks: Sequence[Sequence[SweptBlock]], tolerance: float, context: EngineContext
    ) -> None:
        self._context = context
        self._plain = SweepEnd(problem, RemainingBlocks(blocks), True, tolerance)
        self._backward = SweepEnd(problem, self._plain.remaining, False, tolerance)
        self._run([self._plain], _PLAIN_LEGS)

    @property
    def uncancelled(self) -> int:
        """How many blocks are left when the circuits first stop cancelling pair by pair."""
        return self._plain.remaining.count

    @cached_property
    def forwards(self) -> Meeting:
        """Sweeps from the start alone.

        If that reaches the end, it needs no final order and no guess at erased phases.
        """
        forward = self._plain.copy(self._plain.remaining.copy())
        self._run([forward])
        return self._meeting(forward, self._backward)

    def from_both_ends(self) -> Meeting:
        """Closes in on a fault from both sides, so that it cannot spread."""
        remaining = self._plain.remaining.copy()
        forward, backward = self._plain.copy(remaining), self._backward.copy(remaining)
        self._run([forward, backward])
        return self._meeting(forward, backward)

    def best(self) -> Meeting:
        """The meeting that leaves the least to explain."""
        if self.forwards.order is not None:
            return self.forwards
        meeting = self.from_both_ends()
        return self.forwards if self.forwards.met and not meeting.met else meeting

    def _run(self, ends: list[SweepEnd], most_cost: int = MOST_LEGS + _AHEAD) -> None:
        while sum(end.work for end in ends) < _WORK:
            self._context.advance(0)
            for end in ends:
                end.cheapest()
            # One end may just have taken what the other was about to.
            costs = [(cost, place) for place, end in enumerate(ends) if (cost := end.cheapest()) is not None]
            if not costs or min(costs)[0] > most_cost:
                return
            ends[min(costs)[1]].take_cheapest()

    def _meeting(self, forward: SweepEnd, backward: SweepEnd) -> Meeting:
        first, second = (frozenset(index for block in own for index in block.gates) for own in forward.taken)
        stuck = self._unmatched(IN), self._unmatched(OUT)
        met = not forward.remaining.count
        return Meeting(forward.product, backward.product, (first, second), met, met and not any(backward.taken), stuck)

    def _unmatched(self, side: int) -> tuple[int, ...]:
        """The earliest block that was taken and did not cancel, or else the earliest that could not be taken."""
        at, seen, found = self._plain.product.at, set[int](), []
        for block in reversed(self._plain.taken[side]):
            legs = [2 * wire + side for wire in block.wires]
            if seen.isdisjoint(legs) and len(at[legs[0]].legs) > 2:
                found.append(block)
            seen.update(legs)
        found = found or [queue[0] for leg, queue in self._plain.remaining.queues.items() if leg & 1 == side and queue]
        return tuple(sorted(min(found, key=lambda block: block.gates[-1]).gates)) if found else ()
