"""Finding the order of qubits in which two programs' results are the same.

A layout lists, for each qubit of the first program, its place in the second. The narrower is padded with |0>.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from qdebug.comparison import vectors
from qdebug.comparison.ensembles import Ensemble
from qdebug.comparison.vectors import Vector
from qdebug.language.gates.matrices import Matrix
from qdebug.language.source.diagnostics import LimitError

Layout = tuple[int, ...]
# Looser than for lanes: transpilers drop tiny rotations, and resynthesise to an infidelity of about 1e-9.
TOLERANCE = 1e-4
_MOST_TRIES = 20_000


def reordered(state: Vector, layout: Sequence[int]) -> Vector:
    """A state of the second program, with its qubits in the first's order."""
    return vectors.rows(state, layout)[:, 0]


def inverse(layout: Sequence[int]) -> Layout:
    return tuple(int(place) for place in np.argsort(layout))


def difference(first: Ensemble, second: Ensemble, layout: Layout, measured: bool) -> tuple[float, float]:
    """A distance and the similarity; if `measured`, as they are after the final measurements."""
    parts = [key_difference(first, second, layout, measured, key) for key in {**first.states, **second.states}]
    return max(0.0, sum(part[0] for part in parts)) ** 0.5, min(1.0, round(sum(part[1] for part in parts), 12))


def key_difference(
    first: Ensemble, second: Ensemble, layout: Layout, measured: bool, key: tuple[int, ...]
) -> tuple[float, float]:
    """For one value of the known bits: a squared distance, weighted so that rare outcomes count, and the overlap."""
    one, other = first.states.get(key, []), [reordered(state, layout) for state in second.states.get(key, [])]
    if not one or not other:
        return sum(float(np.vdot(state, state).real) for state in one + other), 0.0
    final = first.final if measured else ()
    a, b = (np.stack([vectors.rows(state, final) for state in states], axis=1) for states in (one, other))
    aa, bb, ab = (x.conj() @ y.transpose(0, 2, 1) for x, y in ((a, a), (b, b), (a, b)))
    squares = [(np.abs(gram) ** 2).sum(axis=(1, 2)) for gram in (aa, bb, ab)]
    weights = (np.trace(aa, axis1=1, axis2=2) + np.trace(bb, axis1=1, axis2=2)).real
    gaps = (squares[0] + squares[1] - 2 * squares[2]) / np.maximum(weights, 1e-100)
    overlap = np.abs(ab).sum() if ab.shape[1:] == (1, 1) else np.linalg.svd(ab, compute_uv=False).sum()
    return float(gaps.sum()), float(overlap)


class LayoutSearch:
    """`fixed` are the places that are known, and `preferred` is tried first."""

    def __init__(self, first: Ensemble, second: Ensemble, fixed: Mapping[int, int], preferred: Layout) -> None:
        self._sides, self._fixed, self._preferred = (first, second), dict(fixed), preferred
        self._width, self._tries = len(preferred), 0
        self._reduced = cache(self._reduced_state)
        self._are_alike = cache(self._are_interchangeable)

    def matches(self, one_of_each_kind: bool = True) -> Iterator[Layout]:
        """Every layout under which the results agree, or but one of those that the result's own symmetry relates.

        Raises `LimitError` if there are too many to try.
        """
        for layout in self._extend(self._fixed, one_of_each_kind):
            self._count(10)
            if difference(*self._sides, layout, measured=True)[0] <= TOLERANCE:
                yield layout

    def nearest(self) -> Layout:
        """A good guess where none matches: the preferred one, unless pairing off similar qubits is clearly better."""
        placed = dict(self._fixed)
        free = [(a, b) for a in range(self._width) for b in range(self._width)]
        for a, b in sorted(free, key=lambda pair: (round(self._gap(pair), 6), self._preferred[pair[0]] != pair[1])):
            if a not in placed and b not in placed.values():
                placed[a] = b
        paired = tuple(placed[a] for a in range(self._width))
        if any(self._preferred[a] != b for a, b in self._fixed.items()):
            return paired
        scores = [difference(*self._sides, layout, measured=True)[1] for layout in (self._preferred, paired)]
        return paired if scores[1] > scores[0] + 0.1 else self._preferred

    def _extend(self, placed: dict[int, int], one_of_each_kind: bool) -> Iterator[Layout]:
        qubit = next((each for each in range(self._width) if each not in placed), None)
        if qubit is None:
            yield tuple(placed[each] for each in range(self._width))
            return
        tried: list[int] = []
        free = set(range(self._width)) - set(placed.values())
        for place in sorted(free, key=lambda place: (place != self._preferred[qubit], place)):
            self._count(1)
            fits = self._gap((qubit, place)) <= 4 * TOLERANCE
            if not fits or (one_of_each_kind and any(self._are_alike(other, place) for other in tried)):
                continue
            tried.append(place)
            if all(self._gap((qubit, place), pair) <= 4 * TOLERANCE for pair in placed.items()):
                yield from self._extend({**placed, qubit: place}, one_of_each_kind)

    def _count(self, tries: int) -> None:
        self._tries += tries
        if self._tries > _MOST_TRIES:
            message = "too many qubit orders would have to be tried to tell whether the programs agree"
            raise LimitError("layout", message, help="measure the qubits in both, or give --same-layout")

    def _gap(self, *pairs: tuple[int, int]) -> float:
        one, other = zip(*pairs, strict=True)
        return float(np.abs(self._reduced(0, one) - self._reduced(1, other)).max())

    def _reduced_state(self, side: int, qubits: tuple[int, ...]) -> Matrix:
        """As it is after the final measurements."""
        blocks = (vectors.rows(state, qubits) for state in self._sides[side].all_states)
        state: Matrix = np.sum([block @ block.conj().T for block in blocks], axis=0)
        measured = sum(1 << k for k, qubit in enumerate(qubits) if qubit in self._sides[side].final)
        indices = np.arange(len(state))
        return np.where((indices[:, None] ^ indices) & measured, 0, state)

    def _are_interchangeable(self, one: int, other: int) -> bool:
        blocks = (vectors.rows(state, (one, other)) for state in self._sides[1].all_states)
        return all(np.linalg.norm(block[1] - block[2]) < 1e-9 for block in blocks)
