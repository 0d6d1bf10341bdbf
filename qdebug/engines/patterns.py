"""Bit patterns of any width, as Python integers and as tables with one row a qubit and one column a pattern."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine
from qdebug.language.gates.kernel import Indices, Reals
from qdebug.language.gates.matrices import Matrix

Bits = NDArray[np.bool_]

_FEW_BITS, _FEW_PATTERNS = 1 << 15, 32
_SLAB = 1 << 16
# An amplitude this far below another is rounding.
LEAST_RATIO = 1e-12


def to_bits(indices: Collection[int], width: int) -> Bits:
    if width <= 64:
        size, data = 8, np.fromiter(indices, dtype="<u8", count=len(indices)).view(np.uint8)
    else:
        size = (width + 7) // 8
        data = np.frombuffer(b"".join(int(index).to_bytes(size, "little") for index in indices), dtype=np.uint8)
    return np.unpackbits(data.reshape(len(indices), size), axis=1, count=width, bitorder="little").T.view(np.bool_)


def to_indices(bits: Bits) -> list[int]:
    words = _words(bits)
    if words.shape[1] == 1:
        indices: list[int] = words[:, 0].tolist()
        return indices
    return [int.from_bytes(row.tobytes(), "little") for row in words]


def spread(indices: Collection[int], places: Sequence[int]) -> list[int]:
    """Moves bit k of each index to bit `places[k]`."""
    if all(place == position for position, place in enumerate(places)):
        return list(indices)
    bits = np.zeros((max(places) + 1, len(indices)), dtype=np.bool_)
    bits[list(places)] = to_bits(indices, len(places))
    return to_indices(bits)


def label(bits: Bits) -> tuple[Indices, Indices]:
    """Numbers the distinct patterns in rising order. Returns each pattern's number, and one pattern for each number."""
    words = _words(bits)
    order = np.lexsort(words.T)
    ordered = words[order]
    is_new = np.ones(len(order), dtype=np.bool_)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    labels = np.empty(len(order), dtype=np.intp)
    labels[order] = is_new.cumsum() - 1
    return labels, order[is_new]


def sum_by_label(labels: Indices, values: Matrix) -> Matrix:
    return np.asarray(np.bincount(labels, values.real) + 1j * np.bincount(labels, values.imag), dtype=np.complex128)


def weights_of(amplitudes: Matrix) -> Reals:
    weights: Reals = np.square(np.abs(amplitudes))
    return weights


def squared_norm(flat: Matrix) -> float:
    # Unlike `vdot`, this wakes no BLAS threads, which costs more than the sum when other processes are busy.
    parts = flat.view(np.float64)
    return float(np.einsum("i,i", parts, parts))


def draw(odds: Reals, shots: int, random: np.random.Generator) -> tuple[Indices, list[int]]:
    """The indices that `shots` draws hit, and how often. Uses up `odds`."""
    odds /= odds.sum()
    if shots >= len(odds):
        counts = random.multinomial(shots, odds)
        hit = np.flatnonzero(counts)
        return hit, counts[hit].tolist()
    bounds = np.cumsum(odds, out=odds)
    hit, counts = np.unique(bounds.searchsorted(random.random(shots) * bounds[-1], side="right"), return_counts=True)
    return hit, counts.tolist()


def largest_first(amplitudes: Matrix, count: int) -> Indices:
    """Where the largest amplitudes are, without those that are rounding. Equal ones stay in order."""
    sizes = np.abs(amplitudes)
    sizes /= sizes.max()
    sizes.round(12, out=sizes)
    least = 0.0
    if 0 < count < len(sizes):
        slabs = np.array_split(sizes, max(1, len(sizes) // max(count, _SLAB)))
        least = np.sort(np.concatenate([np.partition(slab, -count)[-count:].copy() for slab in slabs]))[-count]
    above = np.flatnonzero(sizes > least)
    level = above[:0]
    for start in range(0, len(sizes) if least else 0, _SLAB):
        if len(level) < count:
            level = np.concatenate([level, start + np.flatnonzero(sizes[start : start + _SLAB] == least)])
    return np.concatenate([above[np.argsort(-sizes[above], kind="stable")], level])[:count]


def canonical(amplitudes: Matrix) -> bytes:
    """The same bytes only for amplitudes that are equal up to global phase and rounding."""
    sizes = np.abs(amplitudes)
    reference = amplitudes[np.argmax(sizes > 0.61 * sizes.max())]
    # Adding zero turns -0.0 into 0.0.
    return bytes(((amplitudes / reference).round(12) + 0j).tobytes())


def possible_outcomes(odds: Reals, limit: int) -> Indices:
    """Counted first, so that too many are never listed."""
    is_possible = odds > IMPOSSIBLE
    if np.count_nonzero(is_possible) > limit:
        raise too_many_outcomes(limit)
    return np.flatnonzero(is_possible)


def too_many_outcomes(limit: int) -> BeyondEngine:
    return BeyondEngine(
        "too-many-outcomes", f"there are more than {limit:,} possible outcomes", help="take samples with --shots"
    )


def _words(bits: Bits) -> NDArray[np.uint64]:
    """One row of little-endian words for each pattern."""
    width, count = bits.shape
    if bits.size <= _FEW_BITS or count <= _FEW_PATTERNS:
        packed = np.packbits(bits.T.copy(), axis=1, bitorder="little").T
    else:  # Transposing a large table is slow.
        packed = bits[::8].astype(np.uint8)
        for shift in range(1, min(width, 8)):
            rows = bits[shift::8].view(np.uint8)
            packed[: len(rows)] |= rows * np.uint8(1 << shift)
    data = np.zeros((count, 8 * max(1, (width + 63) // 64)), dtype=np.uint8)
    data[:, : len(packed)] = packed.T
    return data.view("<u8")


class PatternTree:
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

    def count_into(self, totals: Counter[int], shots: Indices) -> None:
        """Adds the shots of each branch to its pattern's total. Several branches may have one pattern."""
        for pattern, count in zip(self.integers(), shots.tolist(), strict=True):
            totals[pattern] += count
