"""Any gate as controlled gates on one target, the only kind whose effect on a diagram is easy to foresee."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qdebug.language.gates.gate import Unitary
from qdebug.language.gates.matrices import Matrix

_ROUNDING = 1e-15


class DiagramStep(NamedTuple):
    """A matrix on target number `place`, where the other targets have their bits in `pattern`."""

    matrix: Matrix
    place: int
    pattern: int


@lru_cache(maxsize=1 << 10)
def steps_of(unitary: Unitary) -> tuple[DiagramStep, ...]:
    """Givens rotations between basis states that are neighbours in the Gray code, and so differ in one bit."""
    if len(unitary.matrix) == 2:
        return (DiagramStep(unitary.matrix.copy(), 0, 0),)
    order = [index ^ index >> 1 for index in range(len(unitary.matrix))]
    rest = unitary.matrix[np.ix_(order, order)]
    undone = []
    for column in range(len(order) - 1):
        for row in range(len(order) - 1, column, -1):
            upper, lower = rest[row - 1 : row + 1, column]
            if abs(lower) > _ROUNDING:
                turn = np.array([[upper, -lower.conjugate()], [lower, upper.conjugate()]])
                turn /= np.hypot(abs(upper), abs(lower))
                rest[row - 1 : row + 1] = turn.conj().T @ rest[row - 1 : row + 1]
                undone.append(_between(order[row - 1], order[row], turn))
    phases = rest.diagonal()
    for row in range(0, len(order), 2):
        if np.abs(phases[row : row + 2] - 1).max() > _ROUNDING:
            undone.append(_between(order[row], order[row + 1], np.diag(phases[row : row + 2])))
    return tuple(reversed(undone))


def _between(first: int, second: int, matrix: Matrix) -> DiagramStep:
    return DiagramStep(
        (matrix if first < second else matrix[::-1, ::-1]).copy(), (first ^ second).bit_length() - 1, first
    )
