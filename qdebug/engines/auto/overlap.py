"""The fidelity of a product of mixed states with one pure state that spans them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from qdebug.engines import patterns
from qdebug.engines.dense.vector import squared_norm
from qdebug.engines.patterns import Bits
from qdebug.language.gates.matrices import Matrix

# One pure state of a mixture, scaled by the root of its weight: its amplitude for each column of bits.
Branch = Callable[[Bits], Matrix]


class Mixture(NamedTuple):
    positions: list[int]
    branches: Sequence[Branch]


def listed(amplitudes: Matrix) -> Branch:
    """The branch with these amplitudes."""
    return lambda bits: amplitudes[(1 << np.arange(len(bits))) @ bits]


def eigenbranches(density: Matrix) -> list[Branch]:
    weights, vectors = np.linalg.eigh(density)
    return [listed(vector * math.sqrt(w)) for w, vector in zip(weights, vectors.T, strict=True) if w > 1e-15]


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
