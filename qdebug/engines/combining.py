"""Answers about a product of states, from the answers about its parts."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from qdebug.engines import patterns
from qdebug.engines.interface import IMPOSSIBLE
from qdebug.engines.patterns import Bits, squared_norm
from qdebug.language.gates.matrices import Matrix

# A list of outcomes may leave out this much probability as noise.
_MOST_LEFT_OUT = 1e-6
_BITS_AT_ONCE = 1 << 25

# One pure state of a mixture, scaled by the root of its weight: its amplitude for each column of bits.
Branch = Callable[[Bits], Matrix]


def density(parts: Iterable[tuple[Sequence[int], Matrix]]) -> Matrix:
    """The density matrix of a product. Each part comes with the positions of its qubits."""
    state: Matrix = np.ones((), dtype=np.complex128)
    order: list[tuple[int, int]] = []
    for positions, part in parts:
        state = np.multiply.outer(state, part.reshape((2,) * 2 * len(positions)))
        order += [(side, -position) for side in (0, 1) for position in reversed(positions)]
    return state.transpose(sorted(range(len(order)), key=order.__getitem__)).reshape(1 << len(order) // 2, -1)


def distribution(parts: Iterable[dict[int, float]], limit: int) -> dict[int, float]:
    """The outcomes of a product, from those of its parts, which have no bit in common."""
    outcomes, odds = np.zeros(1, dtype=object), np.ones(1)
    for part in parts:
        ranked = sorted(part, key=part.__getitem__, reverse=True)
        part_odds = np.array([part[outcome] for outcome in ranked])
        partners = np.searchsorted(-part_odds, -IMPOSSIBLE / odds)
        if partners.sum() > limit:
            raise patterns.too_many_outcomes(limit)
        old = np.repeat(np.arange(len(odds)), partners)
        new = np.arange(len(old)) - np.repeat(partners.cumsum() - partners, partners)
        outcomes, odds = outcomes[old] + np.array(ranked, dtype=object)[new], odds[old] * part_odds[new]
    if len(odds) > limit or odds.sum() < 1 - _MOST_LEFT_OUT - len(odds) * IMPOSSIBLE * 100:
        raise patterns.too_many_outcomes(limit)
    return dict(sorted(zip(outcomes.tolist(), odds.tolist(), strict=True)))


def samples(width: int, shots: int, draw: Callable[[Bits], None]) -> dict[int, int]:
    """Counts of the shots that `draw` writes into the columns of a table of zeros."""
    counts: Counter[int] = Counter()
    step = max(1, _BITS_AT_ONCE // (width + 32))
    for start in range(0, shots, step):
        bits = np.zeros((width, min(step, shots - start)), dtype=np.bool_)
        draw(bits)
        labels, examples = patterns.label(bits)
        counts.update(dict(zip(patterns.to_indices(bits[:, examples]), np.bincount(labels).tolist(), strict=True)))
    return dict(counts)


def largest(parts: Iterable[list[tuple[int, complex]]], count: int) -> list[tuple[int, complex]]:
    """Each part lists its largest first, so its j-th times the i-th so far is behind i·j - 1 other products."""
    best: list[tuple[int, complex]] = [(0, 1)]
    for part in parts:
        products = [
            (index + other, product)
            for rank, (other, factor) in enumerate(part, 1)
            for index, value in best[: count // rank]
            if (product := value * factor)
        ]
        best = sorted(products, key=lambda entry: (-round(math.log(abs(entry[1])), 10), entry[0]))[:count]
    return best[:count]


class Mixture(NamedTuple):
    """The mixed state of the qubits at some positions of a question."""

    positions: list[int]
    branches: Sequence[Branch]


def listed_branch(amplitudes: Matrix) -> Branch:
    """The branch with these amplitudes."""
    return lambda bits: amplitudes[(1 << np.arange(len(bits))) @ bits]


def eigenbranches(density: Matrix) -> list[Branch]:
    weights, vectors = np.linalg.eigh(density)
    return [listed_branch(vector * math.sqrt(w)) for w, vector in zip(weights, vectors.T, strict=True) if w > 1e-15]


def fidelity(
    bits: Bits,
    amplitudes: Matrix,
    mixtures: list[Mixture],
    last: list[int],
    last_fidelity: Callable[[dict[int, complex]], float],
) -> float:
    """Contracts the wanted state with each choice of branches, and asks about what remains at the positions `last`."""
    choices = [[branch(bits[each.positions]).conj() for branch in each.branches] for each in mixtures]
    labels, examples = patterns.label(bits[last])
    indices = patterns.to_indices(bits[last][:, examples])

    def total(weighted: Matrix, depth: int) -> float:
        if depth < len(choices):
            return sum(total(weighted * choice, depth + 1) for choice in choices[depth])
        rest = patterns.sum_by_label(labels, weighted)
        weight = squared_norm(rest)
        if weight < 1e-200:
            return 0.0
        values = (rest / math.sqrt(weight)).tolist()
        return weight * last_fidelity({index: value for index, value in zip(indices, values, strict=True) if value})

    for (only,) in (choice for choice in choices if len(choice) == 1):
        amplitudes = amplitudes * only
    choices = [choice for choice in choices if len(choice) != 1]
    return total(amplitudes, 0)
