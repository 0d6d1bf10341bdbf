"""One dense factor of the state under a Clifford frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from qdebug.engines.frame.tableau import Row
from qdebug.language.gates.matrices import Matrix

# Two halves of a state that miss being proportional by no more than this, for their size, are so up to rounding.
_ROUNDING = 1e-14


class DensePart:
    """Normalised amplitudes with an axis for each of `wires`. Never changed, so copies of a state share it.

    An axis that is a symbol keeps both outcomes of a measurement side by side, with their weights.
    """

    def __init__(self, wires: Sequence[int], amplitudes: Matrix) -> None:
        self.wires, self.amplitudes = tuple(wires), amplitudes
        self.mask = sum(wires)

    @classmethod
    def product(cls, parts: Sequence[DensePart]) -> DensePart:
        amplitudes = reduce(np.multiply.outer, (part.amplitudes for part in parts))
        return cls([wire for part in parts for wire in part.wires], amplitudes)

    def _signs(self, z: int) -> Matrix:
        """The diagonal of Z^z, to be broadcast."""
        signs = np.ones((), dtype=np.complex128)
        for wire in reversed(self.wires):
            signs = np.stack([signs, -signs]) if wire & z else signs[None]
        return signs

    def times(self, row: Row, factor: complex = 1) -> Matrix:
        """The amplitudes after an operator, of which only the bits on these wires count."""
        x, z, turns = row
        signed = self.amplitudes * (self._signs(z) * (factor * 1j**turns))
        return np.flip(signed, [axis for axis, wire in enumerate(self.wires) if wire & x])

    def mixed(self, first: Row, first_factor: complex, second: Row, second_factor: complex) -> DensePart:
        """After a sum of two operators."""
        return DensePart(self.wires, self.times(first, first_factor) + self.times(second, second_factor))

    def expectation(self, row: Row) -> complex:
        return complex(np.vdot(self.amplitudes, self.times(row)))

    def odds(self, parity: int) -> tuple[float, float]:
        """Of the XOR of these wires being 0, and 1."""
        weights, is_odd = abs(self.amplitudes) ** 2, self._signs(parity).real < 0
        return float(weights.sum(where=~is_odd)), float(weights.sum(where=is_odd))

    def given(self, parity: int, value: int, dropped: int) -> DensePart:
        """Where the XOR of these wires has a value. That settles `dropped`, one of them, whose axis goes."""
        axis = self.wires.index(dropped)
        kept = np.where((self._signs(parity).real < 0) == value, self.amplitudes, 0).sum(axis=axis)
        return DensePart(self.wires[:axis] + self.wires[axis + 1 :], kept / np.linalg.norm(kept))

    def renamed(self, old: int, new: int) -> DensePart:
        return DensePart([new if wire == old else wire for wire in self.wires], self.amplitudes)

    def split_off(self, wire: int) -> list[DensePart]:
        """The wire and the rest, if they are a product; else the part itself."""
        if len(self.wires) == 1:
            return [self]
        axis = self.wires.index(wire)
        halves = np.moveaxis(self.amplitudes, axis, 0)
        norms = [float(np.linalg.norm(half)) for half in halves]
        larger = int(norms[1] > norms[0])
        rest = halves[larger] / norms[larger]
        own = np.array([np.vdot(rest, half) for half in halves])
        if np.linalg.norm(halves[1 - larger] - own[1 - larger] * rest) > _ROUNDING * norms[1 - larger]:
            return [self]
        others = self.wires[:axis] + self.wires[axis + 1 :]
        return [DensePart([wire], own / math.hypot(*abs(own))), DensePart(others, rest)]

    def likeliest(self, symbols: int) -> int:
        """Those of the symbols that are 1 in the largest amplitude."""
        values = np.unravel_index(int(abs(self.amplitudes).argmax()), self.amplitudes.shape)
        return symbols & sum(wire for wire, value in zip(self.wires, values, strict=True) if value)
