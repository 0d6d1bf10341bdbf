"""Views of a flat vector by the bits of its index, and the finest split of its state into tensor factors."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from qdebug.engines.amplitudes import Probe
from qdebug.engines.interface import PRODUCT_DISTANCE
from qdebug.engines.patterns import squared_norm
from qdebug.engines.splitting import Group, merge_groups
from qdebug.language.gates.kernel import Indices, width_of
from qdebug.language.gates.masks import mask_of
from qdebug.language.gates.matrices import Matrix

_PIECE_BITS = 14

_SEGMENTS = 32
# A slice that is closer to a product than the first is one, and a slice that is further than the second is none.
_CLEARLY_PRODUCT, _CLEARLY_ENTANGLED = 1e-12, 1e-5


def arranged(amplitudes: Matrix, places: Sequence[int]) -> Matrix:
    """A view with one axis for each bit: first `places` from its last to its first, then the other bits."""
    width = width_of(amplitudes)
    axes = [width - 1 - place for place in reversed(places)]
    return amplitudes.reshape((2,) * width).transpose(axes + [axis for axis in range(width) if axis not in axes])


def pieces(amplitudes: Matrix, places: Sequence[int]) -> Iterator[Matrix]:
    """The matrix with a row for each value of the bits `places`, a few columns at a time, to spare memory."""
    tensor, rows = arranged(amplitudes, places), len(places)
    columns = min(rows, 8) if 2 * rows <= tensor.ndim else 0
    looped = max(0, tensor.ndim - max(_PIECE_BITS, rows + columns))
    for index in np.ndindex((2,) * looped):
        yield tensor[(*[slice(None)] * rows, *index, ...)].reshape(1 << rows, -1)


def weight_of(view: Matrix) -> float:
    """The sum of squared magnitudes of a view with axes of length 1 or 2."""
    view = view.squeeze()
    parts = (view[(*index, ...)].ravel() for index in np.ndindex(view.shape[:-_PIECE_BITS]))
    return float(sum(squared_norm(part) for part in parts))


@cache
def _scattered(size: int) -> Indices:
    golden_steps = np.arange(1, _SEGMENTS + 1) * (math.sqrt(5) - 1) / 2 % 1
    return np.array(golden_steps * size, dtype=np.intp)


class Factoring:
    """Splits one vector into groups of bit places. `pivot` is the index of a largest amplitude.

    A product stays a product when some bits are fixed, so most tests look only at a slice through the pivot.
    """

    def __init__(self, amplitudes: Matrix) -> None:
        self._amplitudes = amplitudes
        segments = amplitudes.reshape(max(1, min(_SEGMENTS, len(amplitudes) >> 10)), -1)
        peaks = np.array([np.abs(segment).argmax() + k * len(segment) for k, segment in enumerate(segments)])
        self.pivot = int(peaks[np.abs(amplitudes[peaks]).argmax()])
        self._witnesses = np.concatenate([peaks, _scattered(len(amplitudes))])

    def groups(self) -> list[Group]:
        doubtful = False

        def nearly_separates(first: Group, second: Group) -> bool:
            nonlocal doubtful
            if self._least_distance(first, second) > _CLEARLY_ENTANGLED:
                return False
            distance = self._slice_distance(first, second)
            doubtful |= _CLEARLY_PRODUCT < distance <= _CLEARLY_ENTANGLED
            return distance <= _CLEARLY_ENTANGLED

        groups = merge_groups(([place] for place in range(width_of(self._amplitudes))), nearly_separates)
        return self._join_faintly_entangled(groups) if doubtful else groups

    def lone_candidates(self) -> list[int]:
        """The bits that a quick look cannot show to be entangled."""
        bits = 1 << np.arange(width_of(self._amplitudes))[:, np.newaxis]
        state, witnesses = self._amplitudes, self._witnesses
        minors = state[self.pivot] * state[witnesses ^ bits] - state[self.pivot ^ bits] * state[witnesses]
        flipped = state[self.pivot] * state[witnesses] - state[self.pivot ^ bits] * state[witnesses ^ bits]
        sizes = np.abs(np.where((witnesses ^ self.pivot) & bits, flipped, minors)).max(axis=1)
        return [int(place) for place in np.flatnonzero(sizes <= _CLEARLY_PRODUCT * abs(state[self.pivot]))]

    def factor(self, places: Group) -> Matrix:
        """The state of bits that are entangled with no others. Its phase is the true one if they are all."""
        part = self._slice(places).flatten()
        part /= math.sqrt(squared_norm(part))
        return part

    def _slice(self, places: Group) -> Matrix:
        others = [place for place in reversed(range(width_of(self._amplitudes))) if place not in places]
        index: Any = (*[slice(None)] * len(places), *(self.pivot >> place & 1 for place in others), ...)
        view: Matrix = arranged(self._amplitudes, places)[index]
        return view

    def _least_distance(self, first: Group, second: Group) -> float:
        """Evidence of entanglement from a few 2×2 minors, which all vanish in a product."""
        state, pivot = self._amplitudes, self.pivot
        changes = self._witnesses ^ pivot
        one, other = changes & mask_of(first), changes & mask_of(second)
        minors = state[pivot] * state[pivot ^ one ^ other] - state[pivot ^ one] * state[pivot ^ other]
        return float(np.abs(minors).max() / abs(state[pivot])) / 4

    def _slice_distance(self, first: Group, second: Group) -> float:
        """The relative distance from a product of the slice in which all other bits are the pivot's."""
        few, many = sorted((first, second), key=len)
        places = sorted(few + many)
        part = self._slice(places).ravel()
        return _distance(part, [places.index(place) for place in few], self._slice(few).flatten())

    def _join_faintly_entangled(self, groups: list[Group]) -> list[Group]:
        """Judges groups that are nearly pure on the whole state, since a slice may overstate a distance."""

        def separates(first: Group, second: Group) -> bool:
            return self._slice_distance(first, second) <= PRODUCT_DISTANCE

        def is_pure(group: Group) -> bool:
            return _distance(self._amplitudes, group, self.factor(group)) <= PRODUCT_DISTANCE

        pure = [group for group in groups if is_pure(group)]
        mixed = [group for group in groups if group not in pure]
        joined = merge_groups(mixed, separates)
        unsplit = [place for group in joined if group in mixed or not is_pure(group) for place in group]
        apart = pure + [group for group in joined if group[0] not in unsplit]
        return [*apart, unsplit] if unsplit else apart


def _distance(amplitudes: Matrix, places: Group, guess: Matrix) -> float:
    """The distance between density matrices from the nearest product, given nearly the state of the bits `places`."""
    factor = np.zeros_like(guess)
    for piece in pieces(amplitudes, places):
        factor += np.einsum("ij,j", piece, np.einsum("i,ij", guess.conj(), piece).conj())
    factor /= math.sqrt(squared_norm(factor))
    residue = 0.0
    for piece in pieces(amplitudes, places):
        residue += squared_norm((piece - np.outer(factor, np.einsum("i,ij", factor.conj(), piece))).ravel())
    return math.sqrt(2 * residue / squared_norm(amplitudes))


class DensePurification:
    """Two groups of bits and the rest, as a `Purification`."""

    def __init__(self, amplitudes: Matrix, first: Group, second: Group) -> None:
        self.sizes = (1 << len(first), 1 << len(second))
        self._amplitudes, self._places = amplitudes, sorted(second) + sorted(first)

    def elements(self, left: Probe, right: Probe) -> Matrix:
        totals = np.zeros(3, dtype=np.complex128)
        for piece in pieces(self._amplitudes, self._places):
            totals += list(map(np.vdot, self._contract(piece, *left), self._contract(piece, *right)))
        return totals

    def _contract(self, piece: Matrix, first: Matrix, second: Matrix) -> Iterator[Matrix]:
        without_first = (first @ piece.reshape(len(first), -1)).reshape(len(second), -1)
        yield without_first
        yield np.einsum("b,abe->ae", second, piece.reshape(*self.sizes, -1))
        yield second @ without_first
