"""A linear map between wires, kept as a product of small tensors that come apart as soon as they can."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from qdebug.language.gates.matrices import Matrix

# A leg is a wire on one side of a map: `2 * wire + side`.
IN, OUT = 0, 1
# A factor on eight wires holds a megabyte.
MOST_LEGS = 16
ROUNDING = 1e-10
# Legs count as linked above the first of these. If that splits nothing off, the second allows for approximations.
_LINKED = (1e-9, 3e-3)

_IDENTITY = np.eye(2, dtype=np.complex128) / math.sqrt(2)
_ZERO = np.array([1, 0], dtype=np.complex128)


class TensorFactor(NamedTuple):
    """One factor of a map: a tensor of norm 1, with an axis for each leg."""

    legs: tuple[int, ...]
    tensor: Matrix

    @classmethod
    def identity(cls, wire_in: int, wire_out: int) -> TensorFactor:
        return cls((2 * wire_out + OUT, 2 * wire_in + IN), _IDENTITY)

    @classmethod
    def zero(cls, leg: int) -> TensorFactor:
        return cls((leg,), _ZERO)

    def wires(self, side: int) -> list[int]:
        return sorted(leg >> 1 for leg in self.legs if leg & 1 == side)

    def rows(self, legs: Sequence[int]) -> tuple[Matrix, tuple[int, ...]]:
        """A row for each value of these legs (the first is the highest bit), and the legs that index the columns."""
        rest = tuple([leg for leg in self.legs if leg not in legs])
        order = [self.legs.index(leg) for leg in (*legs, *rest)]
        return self.tensor.transpose(order).reshape(1 << len(legs), -1), rest

    def matrix(self) -> Matrix:
        """The matrix from the wires that go in to those that come out.

        On each side, the lowest wire is the lowest bit.
        """
        outs, ins = ([2 * wire + side for wire in reversed(self.wires(side))] for side in (OUT, IN))
        return self.rows(outs + ins)[0].reshape(1 << len(outs), -1)

    def after(self, matrix: Matrix, legs: Sequence[int]) -> TensorFactor:
        """The factor after a unitary on some legs, of which the first is that matrix's lowest bit."""
        leading = legs[::-1]
        rows, rest = self.rows(leading)
        return TensorFactor((*leading, *rest), matrix.dot(rows).reshape(self.tensor.shape))


def joined(factors: Iterable[TensorFactor]) -> TensorFactor:
    first, *others = factors
    legs, tensor = first
    for other in others:
        legs, tensor = legs + other.legs, np.multiply.outer(tensor, other.tensor)
    return TensorFactor(legs, tensor)


def split(factor: TensorFactor, touched: Sequence[int], tolerance: float) -> tuple[list[TensorFactor], float]:
    """The parts of a factor that has just been changed on some legs, and a bound on the error that this makes.

    Each new part holds one of those legs, or it would have come apart before.
    """
    parts, error = [], 0.0
    for leg in touched[:-1]:
        if leg in factor.legs and (found := _part_with(factor, leg, tolerance)):
            part, factor, residual = found
            parts.append(part)
            error += residual
    return [*parts, factor], error


def _part_with(factor: TensorFactor, leg: int, tolerance: float) -> tuple[TensorFactor, TensorFactor, float] | None:
    """The smallest part that holds a leg, the rest, and the error.

    With all other legs fixed at random, two legs form a matrix of rank 1 just if they lie in different parts. That
    gives a guess, which is then checked.
    """
    if len(factor.legs) == 1:
        return None
    rows, others = factor.rows((leg,))
    (a, b), *varied = _probes(len(others)).dot(rows.T).tolist()
    size = abs(a) ** 2 + abs(b) ** 2 + 1e-300
    links = [abs(a * d - b * c) / size for c, d in varied]
    tried = len(others)
    for threshold in _LINKED:
        group = [other for other, link in zip(others, links, strict=True) if link > threshold]
        if len(group) < tried:
            tried = len(group)
            if found := _cut(factor, (leg, *group), tolerance):
                return found
    return None


def _cut(
    factor: TensorFactor, legs: tuple[int, ...], tolerance: float
) -> tuple[TensorFactor, TensorFactor, float] | None:
    rows, rest = factor.rows(legs)
    right = rows[int(np.abs(rows).argmax()) // rows.shape[1]]
    right = right / math.sqrt(np.vdot(right, right).real)
    left = rows.dot(right.conj())
    residue = rows - left[:, None] * right
    error = math.sqrt(np.vdot(residue, residue).real)
    if error > tolerance:
        return None
    # The tensor has the norm 1 over all inputs together, and the error may lie on just one of them.
    error *= math.sqrt(1 << len(factor.legs) // 2)
    if error > ROUNDING:
        spoilt = TensorFactor((*legs, *rest), residue.reshape(factor.tensor.shape))
        error = float(np.linalg.norm(spoilt.matrix(), 2) / np.linalg.norm(factor.matrix(), 2))
    left /= math.sqrt(np.vdot(left, left).real)
    return (
        TensorFactor(legs, left.reshape((2,) * len(legs))),
        TensorFactor(rest, right.reshape((2,) * len(rest))),
        error,
    )


@cache
def _probes(count: int) -> Matrix:
    """A random product state of so many legs, and then that state with each leg in turn made orthogonal."""
    random = np.random.default_rng(count)
    rows = np.ones((count + 1, 1), dtype=np.complex128)
    for leg in range(count):
        tilt, phase = random.uniform(0.4, 1.1), np.exp(1j * random.uniform(0, math.tau))
        states = np.tile([math.cos(tilt), math.sin(tilt) * phase], (count + 1, 1))
        states[leg + 1] = -math.sin(tilt), math.cos(tilt) * phase
        rows = (rows[:, :, None] * states[:, None, :]).reshape(count + 1, -1)
    return rows


class FactoredMap:
    """Factors by their legs. `error` bounds the distance from the exact map, in the operator norm."""

    def __init__(self, factors: Iterable[TensorFactor] = (), error: float = 0.0) -> None:
        self.at: dict[int, TensorFactor] = {}
        self.error = error
        self.put(factors)

    def copy(self) -> FactoredMap:
        return FactoredMap(self.factors, self.error)

    @property
    def factors(self) -> list[TensorFactor]:
        return self.holding(self.at)

    def holding(self, legs: Iterable[int]) -> list[TensorFactor]:
        at = self.at
        return list({at[leg].legs[0]: at[leg] for leg in legs}.values())

    def put(self, factors: Iterable[TensorFactor]) -> None:
        for factor in factors:
            for leg in factor.legs:
                self.at[leg] = factor


def linked(keys: Sequence[Iterable[int]]) -> list[list[int]]:
    """The indices of some lists of keys, in groups that are connected by shared keys."""
    holders: dict[int, list[int]] = {}
    for index, own in enumerate(keys):
        for key in own:
            holders.setdefault(key, []).append(index)
    groups, seen = [], set()
    for start in range(len(keys)):
        if start in seen:
            continue
        seen.add(start)
        group = [start]
        for index in group:
            new = {other for key in keys[index] for other in holders[key]} - seen
            seen |= new
            group += sorted(new)
        groups.append(group)
    return groups
