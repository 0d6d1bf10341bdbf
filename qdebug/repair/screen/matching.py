"""Matching the vocabulary's gates against many windows at once."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from qdebug.language.gates import matrices
from qdebug.language.gates.kernel import Reals, offsets
from qdebug.language.gates.matrices import Matrix
from qdebug.repair.budget import Budget
from qdebug.repair.propose.candidates import Solution
from qdebug.repair.propose.vocabulary import Head, Vocabulary
from qdebug.repair.screen.angles import run_solvers, solve, spell
from qdebug.repair.screen.overlaps import Overlaps, Window

# A standard gate's entries are sums of e^(i m θ/2) for these m.
_HARMONICS = np.arange(-2, 3)
_SAMPLED = np.arange(5) * 4 * math.pi / 5
_GRID = np.linspace(-2 * math.pi, 2 * math.pi, 33)[1:]
_QUATERNION = np.array([matrices.ID, -1j * matrices.X, -1j * matrices.Y, -1j * matrices.Z])
_WINDOWS_AT_ONCE = 2048
_SEARCHED_WINDOWS = 6


@dataclass(frozen=True, slots=True)
class Match:
    """A gate on a window's qubits, in the order of their places `order`. `angles` are not yet spelt out.

    A gate with one angle has `terms`: its entries for each harmonic.
    """

    window: Window
    head: Head
    order: tuple[int, ...]
    loss: float
    angles: tuple[float, ...] = ()
    terms: Matrix | None = None


class Matcher:
    def __init__(self, overlaps: Overlaps, vocabulary: Vocabulary, budget: Budget, complete: bool) -> None:
        self._heads = vocabulary.heads + (vocabulary.rare if complete and overlaps.is_exact else [])
        self._overlaps, self._vocabulary, self._budget = overlaps, vocabulary, budget

    def matches(self, windows: Sequence[Window], limit: float) -> Iterator[Match]:
        """The gates without angles, or with one, and the one-qubit unitaries, whose loss is at most `limit`."""
        by_width = defaultdict(list)
        for window in windows:
            by_width[len(window.qubits)].append(window)
        for width, alike in by_width.items():
            forms = [form for head in self._heads if head.width == width for form in self._forms(head)]
            for first in range(0, len(alike), _WINDOWS_AT_ONCE):
                share = alike[first : first + _WINDOWS_AT_ONCE]
                overlaps = np.array([window.overlaps.reshape(-1, 4**width) for window in share])
                for head, order, terms in forms:
                    self._budget.spend(20 + overlaps.size * len(terms) ** 2 / 100)
                    losses, angles = self._best(overlaps @ terms.T)
                    for k in np.flatnonzero(losses <= limit):
                        yield Match(share[k], head, order, float(losses[k]), (float(angles[k]),) * head.angles, terms)
                if width == 1:
                    yield from (match for match in self._any_rotations(share, overlaps) if match.loss <= limit)

    def searched(self, windows: Sequence[Window]) -> Iterator[Match]:
        """Gates with several angles, which are fitted one by one, and so only on a few windows."""
        for head in (head for head in self._heads if head.angles):
            for window in [each for each in windows if len(each.qubits) == head.width][:_SEARCHED_WINDOWS]:
                if head.angles > 1 or not self._forms(head):
                    yield from (Match(window, head, order, math.inf) for order in permutations(range(head.width)))

    def spelt(self, match: Match) -> Solution | None:
        def losses(rows: list[tuple[int, Reals]]) -> Reals:
            self._budget.spend((25 if match.angles else 200) * len(rows))
            found = [self._matrix(match, angles) for _, angles in rows]
            return np.array([math.inf if each is None else self._loss(match.window, each) for each in found])

        allowed = self._overlaps.allowed
        if match.angles:
            return run_solvers([spell(np.array(match.angles), match.loss, allowed)], losses)[0]
        return run_solvers([solve((0.0,) * match.head.angles, allowed)], losses)[0]

    def _loss(self, window: Window, matrix: Matrix) -> float:
        return float(self._overlaps.losses((window.overlaps * matrix).sum(axis=(1, 2))))

    def _matrix(self, match: Match, angles: Reals) -> Matrix | None:
        if match.terms is not None:
            return (_waves(angles) @ match.terms).reshape(match.window.overlaps.shape[1:])
        if match.head is self._vocabulary.any_rotation:
            return matrices.u(*angles.tolist())
        matrix = self._vocabulary.matrix(match.head, angles.tolist())
        return None if matrix is None else _reordered(matrix, match.order)

    def _forms(self, head: Head) -> list[tuple[Head, tuple[int, ...], Matrix]]:
        """For each order of operands that differs, the gate's entries: in one row, or in one for each harmonic."""
        if head.angles > 1:
            return []
        angles = [*_SAMPLED, 1.0] if head.angles else [0.0]
        samples = [each for angle in angles if (each := self._vocabulary.matrix(head, [angle])) is not None]
        if len(samples) < len(angles):
            return []
        forms: dict[bytes, tuple[Head, tuple[int, ...], Matrix]] = {}
        for order in permutations(range(head.width)):
            terms = np.array([_reordered(sample, order).ravel() for sample in samples])
            if head.angles:
                terms, probe = np.linalg.solve(_waves(_SAMPLED), terms[:-1]), terms[-1]
                if not np.allclose(_waves(np.ones(1)) @ terms, probe):
                    return []
            forms.setdefault((terms.round(9) + 0j).tobytes(), (head, order, terms))
        return list(forms.values())

    def _best(self, terms: Matrix) -> tuple[Reals, Reals]:
        """The least loss in each window and its angle, from overlaps by (window, state, harmonic)."""
        if terms.shape[-1] == 1:
            return self._overlaps.losses(terms[..., 0]), np.zeros(len(terms))

        def at(angles: Reals) -> Reals:
            return self._overlaps.losses((terms @ _waves(angles)[:, :, None])[..., 0])

        on_grid = self._overlaps.losses((terms @ _waves(_GRID).T).transpose(0, 2, 1))
        angles = _GRID[np.argmin(on_grid + 1e-10 * np.abs(_GRID), axis=1)]
        for step in (0.2, 0.02, 1e-3, 1e-4):
            below, here, above = at(angles - step), at(angles), at(angles + step)
            curvature = np.maximum(above + below - 2 * here, 1e-14)
            angles = angles - np.clip(step * (above - below) / (2 * curvature), -0.2, 0.2)
        return at(angles), angles

    def _any_rotations(self, windows: Sequence[Window], overlaps: Matrix) -> Iterator[Match]:
        """A one-qubit unitary is a unit quaternion, and the loss a quadratic form of it."""
        terms = overlaps @ _QUATERNION.reshape(4, 4).T
        vectors = np.linalg.eigh((terms.conj().transpose(0, 2, 1) @ terms).real)[1]
        for window, extremes in zip(windows, vectors[:, :, [0, -1]], strict=True):
            best = min(np.tensordot(extremes.T, _QUATERNION, 1), key=lambda matrix: self._loss(window, matrix))
            angles = matrices.euler_angles(best, zero=1e-7)[:3]
            yield Match(window, self._vocabulary.any_rotation, (0,), self._loss(window, best), angles)


def _waves(angles: Reals) -> Matrix:
    return np.exp(0.5j * angles[:, None] * _HARMONICS)


def _reordered(matrix: Matrix, order: tuple[int, ...]) -> Matrix:
    """The matrix of the same gate with its kth operand at place `order[k]`."""
    indices = np.argsort(offsets(order))
    return matrix[indices[:, None], indices]
