"""One dense factor of the state under a Clifford frame."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from qdebug.engines.pauli_images import Row
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import z_diagonal

# Two halves of a state that miss being proportional by no more than this, for their size, are so up to rounding.
_ROUNDING = 1e-14
_WIDEST_AT_ONCE = 10
_GLANCE = 32


class _Recipe(NamedTuple):
    """How to work out a part's amplitudes, once those of its `sources` are known."""

    sources: Sequence[DensePart]
    compute: Callable[[], Matrix]


class DensePart:
    """Normalised amplitudes with an axis for each of `wires`. Never changed, so copies of a state share it.

    An axis that is a symbol keeps both outcomes of a measurement side by side, with their weights.

    A wide part is only a recipe until its amplitudes are read. So a state that will not fit is refused before any
    arithmetic, and a question that the frame alone answers costs none.
    """

    def __init__(self, wires: Sequence[int], amplitudes: Matrix | _Recipe) -> None:
        self.wires, self._held = tuple(wires), amplitudes
        self.mask, self.size = sum(wires), 1 << len(wires)
        if isinstance(amplitudes, _Recipe) and len(wires) <= _WIDEST_AT_ONCE:
            self._held = amplitudes.compute()

    @property
    def amplitudes(self) -> Matrix:
        waiting = [self]
        while isinstance(self._held, _Recipe):
            part = waiting.pop()
            if isinstance(part._held, _Recipe):
                if missing := [source for source in part._held.sources if isinstance(source._held, _Recipe)]:
                    waiting += [part, *missing]
                else:
                    part._held = part._held.compute()
        return self._held

    @classmethod
    def product(cls, parts: Sequence[DensePart]) -> DensePart:
        if len(parts) == 1:
            return parts[0]
        one = np.ones((), dtype=np.complex128)
        recipe = _Recipe(parts, lambda: reduce(np.multiply.outer, (part.amplitudes for part in parts), one))
        return cls([wire for part in parts for wire in part.wires], recipe)

    def _signs(self, z: int) -> Matrix:
        """The diagonal of Z^z."""
        return z_diagonal(self.size, self._index_bits(z)).reshape((2,) * len(self.wires))

    def _index_bits(self, wires: int) -> int:
        return sum(1 << place for place, wire in enumerate(reversed(self.wires)) if wire & wires)

    def times(self, row: Row, factor: complex = 1) -> Matrix:
        """The amplitudes after an operator, of which only the bits on these wires count."""
        # As rows and columns, since numpy is slow over many short axes.
        columns = min(self.size, 1 << _WIDEST_AT_ONCE)
        rows, table = self.size // columns, self.amplitudes.reshape(-1, columns)
        (high_x, low_x), (high_z, low_z) = (divmod(self._index_bits(bits), columns) for bits in row[:2])
        table = table * (z_diagonal(columns, low_z) * (factor * 1j ** row[2]))
        if high_z:
            table *= z_diagonal(rows, high_z)[:, None]
        if high_x:
            table = table.take(np.arange(rows) ^ high_x, axis=0)
        if low_x:
            table = table.take(np.arange(columns) ^ low_x, axis=1)
        return table.reshape((2,) * len(self.wires))

    def mixed(self, terms: Sequence[tuple[Row, complex]], pause: Callable[[], None]) -> DensePart:
        """The part after a sum of operators, each of which comes with its factor."""

        def compute() -> Matrix:
            pause()
            return reduce(iadd, (self.times(*term) for term in terms))

        return DensePart(self.wires, _Recipe([self], compute))

    def expectation(self, row: Row) -> complex:
        return complex(np.vdot(self.amplitudes, self.times(row)))

    def odds(self, parity: int) -> tuple[float, float]:
        """The probabilities that the XOR of these wires is 0, and that it is 1."""
        columns = min(self.size, 1 << _WIDEST_AT_ONCE)
        high, low = divmod(self._index_bits(parity), columns)
        odd_rows, odd_columns = z_diagonal(self.size // columns, high).real < 0, z_diagonal(columns, low).real < 0
        table = self.amplitudes.reshape(-1, columns)
        sums = (table.real**2 + table.imag**2) @ np.array([~odd_columns, odd_columns], dtype=np.float64).T
        even, odd = sums[~odd_rows].sum(axis=0) + sums[odd_rows].sum(axis=0)[::-1]
        return float(even), float(odd)

    def given(self, parity: int, value: int, dropped: int) -> DensePart:
        """The part given that the XOR of these wires has a value.

        That settles `dropped`, one of them, whose axis goes.
        """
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
        # A few amplitudes mostly show at once that the halves are not proportional.
        zero, one = (np.asarray(half).flat[:_GLANCE] for half in halves)
        if np.abs(np.outer(zero, one) - np.outer(one, zero)).max() > 10 * _ROUNDING:
            return [self]
        norms = [float(np.linalg.norm(half)) for half in halves]
        larger = int(norms[1] > norms[0])
        rest = halves[larger] / norms[larger]
        own = np.array([np.vdot(rest, half) for half in halves])
        if np.linalg.norm(halves[1 - larger] - own[1 - larger] * rest) > _ROUNDING * norms[1 - larger]:
            return [self]
        others = self.wires[:axis] + self.wires[axis + 1 :]
        return [DensePart([wire], own / math.hypot(*abs(own))), DensePart(others, rest)]

    def likeliest(self, symbols: int) -> int:
        """The symbols, among these, that are 1 in the largest amplitude."""
        values = np.unravel_index(int(abs(self.amplitudes).argmax()), self.amplitudes.shape)
        return symbols & sum(wire for wire, value in zip(self.wires, values, strict=True) if value)
