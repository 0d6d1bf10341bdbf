"""When two states, or two matrices, are the same up to a global phase."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from qdebug.language.gates.gate import Gate, wires_of
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import Matrix

# States further apart than this (2-norm, phases aligned) differ. Rounding stays many orders of magnitude below it.
TOLERANCE = 1e-6


def normalised(state: Matrix) -> Matrix:
    return state / (float(np.linalg.norm(state)) or 1.0)


def aligned(actual: Matrix, expected: Matrix) -> Matrix:
    """`actual` with the global phase that brings it closest to `expected`."""
    overlap = complex(np.vdot(actual, expected))
    return actual * (overlap / abs(overlap)) if overlap else actual


def distance(actual: Matrix, expected: Matrix) -> float:
    """The norm of the difference, global phase aside. Infinite if the shapes differ or an entry is not a number."""
    if actual.shape != expected.shape or not np.isfinite(actual).all():
        return math.inf
    return float(np.linalg.norm(aligned(actual, expected) - expected))


def same_up_to_phase(actual: Matrix, expected: Matrix) -> bool:
    return distance(actual, expected) <= TOLERANCE


def similarity(actual: Matrix, expected: Matrix) -> float:
    """|<expected|actual>| once both are normalised; for unitary matrices, |tr(E†A)| / dimension."""
    if actual.shape != expected.shape or not np.isfinite(actual).all():
        return 0.0
    return min(1.0, round(abs(complex(np.vdot(normalised(actual), normalised(expected)))), 14))


def same_effect(first: Iterable[Gate], second: Iterable[Gate]) -> bool:
    """Whether two circuits on a few qubits do the same to every state."""
    circuits = list(first), list(second)
    qubits = sorted(wires_of(circuits[0] + circuits[1]))
    return same_up_to_phase(*(operator(gates, qubits) for gates in circuits))
