"""Plain state vectors, as lanes exchange them. Qubit 0 is the least significant bit. Nothing changes one in place."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from qdebug.checks.assertions.kets import Terms, largest_first
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import Matrix

Vector = NDArray[np.complex128]

# States further apart than this (2-norm, phases aligned) differ. Rounding stays many orders of magnitude below it.
TOLERANCE = 1e-6


def width_of(state: Vector) -> int:
    return len(state).bit_length() - 1


def basis_state(width: int, index: int = 0) -> Vector:
    state = np.zeros(1 << width, dtype=np.complex128)
    state[index] = 1
    return state


def widened(state: Vector, width: int) -> Vector:
    """With new qubits, each |0>, above the others."""
    return state if len(state) >= 1 << width else np.pad(state, (0, (1 << width) - len(state)))


def after(state: Vector, gates: Iterable[Gate]) -> Vector:
    width = width_of(state)
    tensor = state.reshape((2,) * width).copy()
    for gate in gates:
        where = [slice(None)] * width
        for control, value in gate.condition.items():
            where[width - 1 - control] = slice(value, value + 1)
        axes = [width - 1 - target for target in reversed(gate.targets)]
        view = np.moveaxis(tensor[tuple(where)] if width else tensor, axes, range(len(axes)))
        view[...] = (gate.unitary.matrix @ view.reshape(1 << len(axes), -1)).reshape(view.shape)
    return tensor.reshape(-1)


def projected(state: Vector, qubit: int, outcome: int, then_reset: bool = False) -> Vector:
    """Not normalised: the squared norm is the outcome's probability."""
    halves = state.reshape(-1, 2, 1 << qubit)
    result = np.zeros_like(halves)
    result[:, 0 if then_reset else outcome] = halves[:, outcome]
    return result.reshape(-1)


def normalised(state: Vector) -> Vector:
    return state / (float(np.linalg.norm(state)) or 1.0)


def rows(state: Vector, qubits: Sequence[int]) -> Matrix:
    """A row for each value of these qubits, and a column for each of the others'."""
    width = width_of(state)
    axes = [width - 1 - qubit for qubit in reversed(qubits)]
    return np.moveaxis(state.reshape((2,) * width), axes, range(len(axes))).reshape(1 << len(axes), -1)


def aligned(actual: Vector, expected: Vector) -> Vector:
    """`actual` with the global phase that brings it closest."""
    overlap = complex(np.vdot(actual, expected))
    return actual * (overlap / abs(overlap)) if abs(overlap) > 1e-9 else actual


def distance(actual: Vector, expected: Vector) -> float:
    """Global phase aside. Infinite if `actual` is no state of that size."""
    if actual.shape != expected.shape:
        return float("inf")
    found = float(np.linalg.norm(aligned(actual, expected) - expected))
    return found if np.isfinite(found) else float("inf")


def similarity(actual: Vector, expected: Vector) -> float:
    """|<expected|actual>| once both are normalised; for matrices, |tr(E†A)| / dimension."""
    if actual.shape != expected.shape or not np.isfinite(actual).all():
        return 0.0
    return min(1.0, round(abs(complex(np.vdot(normalised(actual), normalised(expected)))), 14))


def largest_terms(state: Vector, count: int) -> Terms:
    indices = np.argsort(-np.round(np.abs(state), 9), kind="stable")[:count]
    return largest_first([(int(index), complex(state[index])) for index in indices if abs(state[index]) > 1e-9])
