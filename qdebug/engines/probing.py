"""Whether the mixed state of two groups of qubits is a product, judged from its purification."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice, pairwise
from typing import Protocol

import numpy as np

from qdebug.engines.interface import PRODUCT_DISTANCE, Engine
from qdebug.engines.splitting import Group, is_product, merge_groups
from qdebug.language.gates.matrices import Matrix

_LARGEST_MATRIX = 6
_FIRST_PROBES = 12
_MOST_PROBES = 400
_CLEAR_FACTOR = 30

# A vector for each of two groups.
Probe = tuple[Matrix, Matrix]


class Purification(Protocol):
    """A pure state of two groups and the rest."""

    @property
    def sizes(self) -> tuple[int, int]:
        """The dimensions of the two groups."""

    def elements(self, left: Probe, right: Probe) -> Matrix:
        """The matrix elements between two probes of the first group's state, the second's, and their joint state."""


def mixed_groups(engine: Engine, units: Iterable[Group], purify: Callable[[Group, Group], Purification]) -> list[Group]:
    """The finest product split that keeps each unit whole, for an engine whose state `purify` lays open."""

    def separates(first: Group, second: Group) -> bool:
        # One correlated pair settles most cases in a single pass over the state.
        if _matrix_distance(engine, first[-1:], second[-1:]) > PRODUCT_DISTANCE + 6 * engine.error:
            return False
        if len(first) + len(second) <= _LARGEST_MATRIX:
            return is_product(_matrix_distance(engine, first, second), engine.error)
        return is_product(_probed_distance(purify(first, second)), engine.error)

    return merge_groups(units, separates)


def _matrix_distance(engine: Engine, first: Group, second: Group) -> float:
    joint = engine.reduced_state(second + first).reshape((1 << len(first), 1 << len(second)) * 2)
    product = np.einsum("ac,bd->abcd", joint.trace(axis1=1, axis2=3), joint.trace(axis1=0, axis2=2))
    return float(np.linalg.norm(joint - product))


def _probed_distance(state: Purification) -> float:
    """The Frobenius norm of Δ = ρ - ρ₁⊗ρ₂, as the root mean square of <u|Δ|v> over Gaussian product vectors.

    No square is subtracted from a square, so rounding stays near 1e-16. A few probes give the order of magnitude,
    which is all that a verdict needs unless the distance is close to the threshold.
    """
    random = np.random.default_rng(0)

    def gaussian(size: int) -> Matrix:
        values: Matrix = (random.standard_normal(2 * size) * 0.5**0.5).view(np.complex128)
        return values

    probes = ((gaussian(state.sizes[0]), gaussian(state.sizes[1])) for _ in range(_MOST_PROBES))
    elements = (state.elements(*pair) for pair in pairwise(probes))
    samples = (abs(joint - first * second) ** 2 for first, second, joint in elements)
    squares = list(islice(samples, _FIRST_PROBES))
    if 1 / _CLEAR_FACTOR < np.sqrt(np.mean(squares)) / PRODUCT_DISTANCE < _CLEAR_FACTOR:
        squares += samples
    return float(np.sqrt(np.mean(squares)))
