"""The residue: what is left when two circuits have cancelled. It is a small operator that can move along either."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qdebug.engines.equivalence.factors import (
    IN,
    MOST_LEGS,
    OUT,
    ROUNDING,
    FactoredMap,
    TensorFactor,
    joined,
    linked,
    split,
)
from qdebug.engines.equivalence.problem import MOST_LOCAL_ERROR, TOLERANCE
from qdebug.engines.equivalence.sweep import Meeting
from qdebug.language.gates.equality import aligned, distance, normalised
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import matrix_on
from qdebug.language.gates.matrices import Matrix

_COMPARED_LEGS = 18


class TooWide(Exception):
    """The operator does not come apart into small factors."""


class Residue:
    """An operator on one circuit's wires, at some point of it. It is the identity on all wires but its `wires`.

    `strength` is its norm. If it `leaks`, it leaves an ancilla of the other circuit dirty.
    """

    def __init__(self, product: FactoredMap, strength: float, leaks: bool, noise: float) -> None:
        self.product, self.strength, self.leaks, self.noise = product, strength, leaks, noise
        self._drop_identities(product.factors)

    @property
    def doubt(self) -> float:
        """An effect must be larger than this to prove a difference."""
        return self.noise + 2 * self.product.error

    def copy(self) -> Residue:
        twin = copy.copy(self)
        twin.product = self.product.copy()
        return twin

    @property
    def wires(self) -> list[int]:
        return sorted({leg >> 1 for leg in self.product.at})

    def matrix(self) -> Matrix:
        """The lowest of `wires` is the lowest bit."""
        if len(self.product.at) > MOST_LEGS:
            raise TooWide
        return _scaled(joined(self.product.factors).matrix()) * self.strength

    def groups(self) -> list[list[TensorFactor]]:
        """The factors, gathered so that each group maps some wires to themselves."""
        factors = self.product.factors
        return [[factors[k] for k in group] for group in linked([[leg >> 1 for leg in f.legs] for f in factors])]

    def touches(self, gate: Gate) -> bool:
        at = self.product.at
        return any(2 * wire in at for wire in gate.controls + gate.targets)

    def move_past(self, gate: Gate, is_forward: bool, most_legs: int = MOST_LEGS) -> None:
        """Moves to the other side of a gate. If that raises `TooWide`, the residue is unchanged."""
        wires, at = gate.qubits, self.product.at
        outs, ins = [2 * wire + OUT for wire in wires], [2 * wire + IN for wire in wires]
        factors = self.product.holding(leg for leg in outs + ins if leg in at)
        factors += [TensorFactor.identity(wire, wire) for wire in wires if 2 * wire not in at]
        if sum(len(factor.legs) for factor in factors) > most_legs:
            raise TooWide
        matrix = matrix_on(gate, wires) if is_forward else matrix_on(gate, wires).conj().T
        if len(wires) == 1:
            self.product.put([at[outs[0]].after(matrix, outs)])
            self.product.put([at[ins[0]].after(matrix.conj(), ins)])
            return
        parts, error = split(joined(factors).after(matrix, outs).after(matrix.conj(), ins), outs + ins, self.noise)
        self.product.put(parts)
        self.product.error += error
        self._drop_identities(parts)

    def moved(self, gates: Sequence[Gate], indices: Iterable[int], is_forward: bool, most_legs: int) -> Iterator[int]:
        """Moves past these gates in turn, and yields the index of each that it does not simply miss."""
        for index in indices:
            if self.touches(gates[index]):
                self.move_past(gates[index], is_forward, most_legs)
                yield index

    def forget(self, wire: int, states: Sequence[Matrix]) -> None:
        """Keeps only one matrix element on a wire: the one between two states. That makes it weaker."""
        for leg, state in zip((2 * wire + OUT, 2 * wire + IN), states, strict=True):
            if leg not in self.product.at:
                continue
            rows, rest = self.product.at.pop(leg).rows((leg,))
            kept = state.dot(rows)
            self.strength *= float(np.linalg.norm(kept))
            if rest:
                self.product.put([TensorFactor(rest, normalised(kept).reshape((2,) * len(rest)))])

    def _drop_identities(self, factors: Iterable[TensorFactor]) -> None:
        """Forgets the wires that it no longer changes.

        An ancilla's own state, projected on itself, counts as no change.
        """
        at = self.product.at
        for wire in {factor.legs[0] >> 1 for factor in factors if len(factor.legs) <= 2}:
            own = self.product.holding((2 * wire, 2 * wire + 1))
            if sum(len(factor.legs) for factor in own) != 2:
                continue
            if len(own) == 1:
                gap = float(np.linalg.norm(own[0].tensor - np.eye(2) * own[0].tensor.trace() / 2))
            else:
                gap = math.inf if self.leaks else distance(own[0].tensor.conj(), own[1].tensor)
            if gap <= self.noise:
                self.product.error += gap
                del at[2 * wire], at[2 * wire + 1]


def _scaled(matrix: Matrix) -> Matrix:
    """The matrix scaled to the operator norm 1."""
    return matrix / (np.linalg.norm(matrix, 2) or 1.0)


@dataclass(frozen=True)
class EndDifference:
    """How the maps at the two ends of a sweep differ: by at least `least`, and at most `most`, on some input.

    `forward` and `backward` are the factors in which they differ by more than `noise`, which is what approximations
    may leave on a few wires. `largest` is the most that any of them does, and `error` the sum of the approximations.
    """

    least: float
    most: float
    largest: float
    noise: float
    error: float
    forward: list[TensorFactor]
    backward: list[TensorFactor]

    def residue(self, side: int) -> Residue:
        """What this circuit does too much, on its own wires, at the point where the ends met. Raises `TooWide`."""
        factors, parts, strength, leaks = self.forward + self.backward, [], 1.0, False
        for group in linked([[leg for leg in factor.legs if leg & 1 != side] for factor in factors]):
            legs, matrix, is_short = _contracted(*_from_each_end(group, self.forward, self.backward), side)
            norm = float(np.linalg.norm(matrix, 2))
            strength, leaks = strength * norm, leaks or is_short
            if norm < ROUNDING:
                return Residue(FactoredMap(), 0.0, True, self.noise)
            if legs:
                whole = TensorFactor(legs, matrix.reshape((2,) * len(legs)) / np.linalg.norm(matrix))
                parts += split(whole, legs, self.noise)[0]
        return Residue(FactoredMap(parts, self.error), strength, leaks, self.noise)


def _contracted(
    ahead: list[TensorFactor], behind: list[TensorFactor], side: int
) -> tuple[tuple[int, ...], Matrix, bool]:
    """Sums over the other circuit's legs. Also says whether part of the map was lost by that."""
    shared = sorted({leg for factor in ahead + behind for leg in factor.legs if leg & 1 != side})
    blocks, legs = [], []
    for factors, new_side in ((ahead, OUT), (behind, IN)):
        if sum(len(factor.legs) for factor in factors) > _COMPARED_LEGS:
            raise TooWide
        rows, own = joined(factors).rows(shared) if factors else (np.ones((1, 1), dtype=np.complex128), ())
        blocks.append(_scaled(rows))
        legs += [leg & ~1 | new_side for leg in own]
    if len(legs) > MOST_LEGS:
        raise TooWide
    matrix = blocks[0].T @ blocks[1].conj()
    is_short = np.linalg.norm(matrix) ** 2 < np.linalg.norm(blocks[0]) ** 2 - TOLERANCE**2
    return tuple(legs), matrix.conj() if side == IN else matrix, bool(is_short)


def gap_of(meeting: Meeting) -> EndDifference:
    forward, backward = meeting.forward.factors, meeting.backward.factors
    factors, noise = forward + backward, min(max(ROUNDING, 4 * meeting.error), MOST_LOCAL_ERROR)
    least, most, largest, differing = 0.0, meeting.error, 0.0, []
    for group in linked([factor.legs for factor in factors]):
        low, high = _distance(*_from_each_end(group, forward, backward))
        least, most, largest = max(least, low - 2 * meeting.error), most + high, max(largest, high)
        if high > noise:
            differing += group
    return EndDifference(least, most, largest, noise, meeting.error, *_from_each_end(differing, forward, backward))


def _from_each_end(
    indices: list[int], forward: list[TensorFactor], backward: list[TensorFactor]
) -> tuple[list[TensorFactor], list[TensorFactor]]:
    """The factors that some indices into `forward + backward` name, on each side."""
    count = len(forward)
    return [forward[k] for k in indices if k < count], [backward[k - count] for k in indices if k >= count]


def _distance(ahead: list[TensorFactor], behind: list[TensorFactor]) -> tuple[float, float]:
    """Bounds on the distance between two products on the same legs."""
    if sum(len(factor.legs) for factor in ahead) > _COMPARED_LEGS:
        return 0.5 if _has_moved_wire(ahead, behind) or _has_moved_wire(behind, ahead) else 0.0, 2.0
    one, other = joined(ahead).matrix(), joined(behind).matrix()
    rough = float(np.linalg.norm(aligned(one, other) - other)) * math.sqrt(min(one.shape))
    if rough < ROUNDING:
        return 0.0, rough
    one, other = _scaled(one), _scaled(other)
    exact = float(np.linalg.norm(aligned(one, other) - other, 2))
    return exact, exact


def _has_moved_wire(factors: list[TensorFactor], others: list[TensorFactor]) -> bool:
    """Whether a factor carries one wire to another, whose two legs are independent in the other product."""
    holder = FactoredMap(others).at
    pairs = (factor for factor in factors if len(factor.legs) == 2 and abs(np.linalg.det(factor.tensor)) > 0.49)
    return any(holder[pair.legs[0]] is not holder[pair.legs[1]] for pair in pairs)
