"""A bare matrix as standard gates, for targets that have no matrix gates."""

from __future__ import annotations

import cmath
import math

import numpy as np

from qdebug.language.gates.matrices import Matrix, euler_angles
from qdebug.runtime.circuit import Apply, Inexpressible

_MOST_QUBITS = 7
_ZERO = 1e-14


def synthesise(matrix: Matrix) -> list[Apply]:
    """Gates on the qubits 0, 1, … whose product is the matrix, global phase included.

    Rows that are neighbours in Gray order differ in one bit, so a rotation between them is one controlled gate.
    """
    width = len(matrix).bit_length() - 1
    if width > _MOST_QUBITS:
        raise Inexpressible(f"a gate given by its matrix on more than {_MOST_QUBITS} qubits")
    if width == 0:
        return [Apply("gphase", (), (cmath.phase(matrix[0, 0]),))]
    left, order = matrix.copy(), [k ^ k >> 1 for k in range(len(matrix))]
    undone: list[Apply] = []
    for start, column in enumerate(order[:-2]):
        for place in range(len(order) - 1, start, -1):
            rows = [order[place - 1], order[place]]
            kept, cleared = left[rows, column]
            if abs(cleared) > _ZERO or (place == start + 1 and abs(kept - 1) > _ZERO):
                rotation = np.array([[kept.conjugate(), cleared.conjugate()], [-cleared, kept]])
                rotation /= math.hypot(abs(kept), abs(cleared))
                left[rows] = rotation @ left[rows]
                undone += _two_level(rotation.conj().T, rows, width)
    return _two_level(left[np.ix_(order[-2:], order[-2:])], order[-2:], width) + undone[::-1]


def _two_level(block: Matrix, rows: list[int], width: int) -> list[Apply]:
    if np.abs(block - np.eye(2)).max() < _ZERO:
        return []
    target = (rows[0] ^ rows[1]).bit_length() - 1
    controls = tuple(qubit for qubit in range(width) if qubit != target)
    negated = tuple(qubit for qubit in controls if not rows[0] >> qubit & 1)
    angles = euler_angles(block if rows[0] < rows[1] else block[::-1, ::-1])
    return [Apply("phased_u", (target,), angles, controls, negated)]
