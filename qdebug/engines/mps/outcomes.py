"""Measurement outcomes and amplitudes, grown site by site as a tree of bit patterns."""

from __future__ import annotations

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from qdebug.engines.interface import IMPOSSIBLE
from qdebug.engines.mps.chain import times_left, times_right
from qdebug.engines.mps.ledger import WorkLedger
from qdebug.engines.mps.window import Window
from qdebug.engines.patterns import too_many_outcomes
from qdebug.language.gates.matrices import Matrix

_SAMPLED_NUMBERS = 1 << 20
_SEARCHED_BRANCHES = 1 << 17
# An amplitude this far below another is rounding.
LEAST_RATIO = 1e-12


class Patterns:
    """Bit patterns of any width, one for each branch of a tree."""

    def __init__(self, width: int) -> None:
        self._rows = np.zeros((1, width // 8 + 1), dtype=np.uint8)

    def branch(self, parents: NDArray[np.intp], bits: NDArray[np.intp], place: int | None) -> None:
        """Replaces the branches by children of theirs, which have `bits` at `place` unless that is None."""
        self._rows = self._rows[parents]
        if place is not None:
            self._rows[:, place // 8] |= (bits << place % 8).astype(np.uint8)

    def integers(self) -> list[int]:
        return [int.from_bytes(row.tobytes(), "little") for row in self._rows]


def _squares(array: Matrix, axes: int | tuple[int, ...]) -> NDArray[np.float64]:
    return np.asarray((array.real**2 + array.imag**2).sum(axis=axes))


def distribution(window: Window, width: int, limit: int, ledger: WorkLedger) -> dict[int, float]:
    patterns, branches = Patterns(width), np.ones((1, 1, 1), dtype=np.complex128)
    for place, tensor in window:
        count, rest, bond = len(branches), branches.shape[1], tensor.shape[2]
        ledger.charge(count * rest * tensor.shape[1], bond)
        grown = times_right(branches, tensor.reshape(len(tensor), -1)).reshape(count, rest, -1, bond)
        if place is None:
            branches = grown.reshape(count, -1, bond)
            if branches.shape[1] > bond:
                branches = np.asarray(np.linalg.qr(branches, mode="r"))
            continue
        parents, bits = np.nonzero(_squares(grown, (1, 3)) > IMPOSSIBLE)
        if len(parents) > limit:
            raise too_many_outcomes(limit)
        patterns.branch(parents, bits, place)
        branches = grown[parents, :, bits]
    return dict(zip(patterns.integers(), _squares(branches, (1, 2)).tolist(), strict=True))


def sample(window: Window, width: int, shots: int, random: np.random.Generator, ledger: WorkLedger) -> dict[int, int]:
    """Shots that agree so far share a branch. The sites that are summed over are measured too."""
    at_once = max(_SAMPLED_NUMBERS // max((tensor[0].size for _, tensor in window), default=1), 1)
    totals: Counter[int] = Counter()
    for done in range(0, shots, at_once):
        patterns, branches = Patterns(width), np.ones((1, 1), dtype=np.complex128)
        counts = np.array([min(at_once, shots - done)])
        for place, tensor in window:
            ledger.context.advance(0)
            grown = times_left(branches, tensor)
            odds = _squares(grown, 2)
            drawn = random.multinomial(counts, odds / odds.sum(axis=1, keepdims=True))
            parents, bits = chosen = np.nonzero(drawn)
            patterns.branch(parents, bits, place)
            branches, counts = grown[chosen] / np.sqrt(odds[chosen])[:, None], drawn[chosen]
        for outcome, count in zip(patterns.integers(), counts.tolist(), strict=True):
            totals[outcome] += count
    return dict(totals)


def largest_amplitudes(window: Window, count: int, ledger: WorkLedger) -> list[tuple[int, complex]]:
    """A beam search of a pure state. Every amplitude is exact; in a wide, flat state a larger one may be missed."""
    ceilings = [np.ones(1)]
    for _, tensor in window[:0:-1]:
        ceilings.append(np.minimum((np.abs(tensor) @ ceilings[-1]).max(axis=1), 1))
    beam = max(4 * count, _SEARCHED_BRANCHES // (len(window) + 1))
    patterns, branches = Patterns(len(window)), np.ones((1, 1), dtype=np.complex128)
    for place, tensor in window:
        ledger.charge(2 * len(branches), tensor.shape[2])
        grown = times_left(branches, tensor).reshape(2 * len(branches), -1)
        sizes = np.abs(grown)
        promise = np.minimum(sizes @ ceilings.pop(), np.hypot.reduce(sizes, axis=1))
        kept = np.argsort(-promise, kind="stable")[:beam]
        kept = kept[promise[kept] >= promise[kept[0]] * LEAST_RATIO]
        patterns.branch(kept >> 1, kept & 1, place)
        branches = grown[kept]
    return list(zip(patterns.integers(), branches[:count, 0].tolist(), strict=False))
