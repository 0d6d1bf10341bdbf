"""Any small gate as rotations about products of Paulis, up to a global phase."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from qdebug.engines.frame.tableau import Tableau
from qdebug.engines.interface import BeyondEngine
from qdebug.engines.pauli_images import ANGLE_ROUNDING, Row, pauli_coefficients
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import control_values, gate_matrix
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import z_diagonal

_WIDEST = 6
_ROUNDING = 1e-14


class Rotation(NamedTuple):
    """exp(-i·angle·P/2). Bit k of `x` and `z` says which of X, Y and Z the product P has on the gate's k-th qubit."""

    x: int
    z: int
    angle: float


def turns_under(tableau: Tableau, gate: Gate) -> Iterator[tuple[Row, float]]:
    """The axis under the frame, and the angle, of each of a gate's rotations. Quarter turns go into the frame."""
    qubits = gate.qubits
    tableau.touch(qubits)
    for x, z, angle in rotations_of(gate):
        quarters = round(angle / (math.pi / 2))
        if abs(angle - quarters * math.pi / 2) > ANGLE_ROUNDING:
            yield tableau.image(qubits, x, z), angle
            continue
        for _ in range(quarters % 4):
            tableau.quarter_turn(qubits, x, z)


def rotations_of(gate: Gate) -> tuple[Rotation, ...]:
    """In the order in which they act."""
    found = None
    if len(gate.qubits) <= _WIDEST:
        found = _rotations(gate.unitary, control_values(gate))
    if found is None:
        message = f"`{gate.unitary!r}` on {len(gate.qubits)} qubits is too large a gate for a Clifford frame"
        raise BeyondEngine("beyond-engine", message)
    return found


@lru_cache(maxsize=1 << 12)
def _rotations(unitary: Unitary, controls: tuple[int, ...]) -> tuple[Rotation, ...] | None:
    if not controls and len(unitary.matrix) == 2:
        return _euler(unitary.matrix, 1)
    found = _commuting(gate_matrix(unitary, controls))
    if found is not None or len(unitary.matrix) != 2:
        return found
    # Between a change of basis on its target and the inverse of that, the gate is diagonal.
    basis = np.linalg.qr(np.linalg.eig(unitary.matrix)[1])[0]
    diagonal = Unitary(np.diag(np.diag(basis.conj().T @ unitary.matrix @ basis)))
    middle = _commuting(gate_matrix(diagonal, controls))
    target = 1 << len(controls)
    return None if middle is None else (*_euler(basis.conj().T, target), *middle, *_euler(basis, target))


def _euler(matrix: Matrix, qubit: int) -> tuple[Rotation, ...]:
    special = matrix / cmath.sqrt(np.linalg.det(matrix))
    total, difference = cmath.phase(special[1, 1]), cmath.phase(special[1, 0])
    tilt = 2 * math.atan2(abs(special[1, 0]), abs(special[0, 0]))
    # At the poles the two turns about Z are one.
    if abs(special[1, 0]) <= _ROUNDING:
        return (Rotation(0, qubit, 2 * total),)
    if abs(special[1, 1]) <= _ROUNDING:
        return Rotation(qubit, qubit, tilt), Rotation(0, qubit, 2 * difference)
    return Rotation(0, qubit, total - difference), Rotation(qubit, qubit, tilt), Rotation(0, qubit, total + difference)


def _commuting(matrix: Matrix) -> tuple[Rotation, ...] | None:
    """The terms of the matrix's logarithm, if they commute."""
    values, vectors = np.linalg.eig(matrix)
    angles = np.angle(values)
    angles[angles < 1e-9 - math.pi] += math.tau
    logarithm = (vectors * angles) @ np.linalg.pinv(vectors)
    indices = np.arange(len(matrix))
    shared = np.bitwise_count(indices[:, None] & indices)
    terms = (pauli_coefficients(logarithm) * (-1j) ** shared).real
    found = [Rotation(x, z, -2 * terms[x, z]) for x, z in np.argwhere(abs(terms) > _ROUNDING).tolist() if x or z]
    if any((one.x & other.z ^ one.z & other.x).bit_count() & 1 for one, other in combinations(found, 2)):
        return None
    # Eigenvectors of a repeated eigenvalue can be ill-conditioned, so the result is checked.
    product = np.eye(len(matrix), dtype=np.complex128) * cmath.exp(1j * terms[0, 0])
    for x, z, angle in found:
        turned = (1j ** shared[x, z].item() * z_diagonal(len(matrix), z)[:, None] * product)[indices ^ x]
        product = math.cos(angle / 2) * product - 1j * math.sin(angle / 2) * turned
    return tuple(found) if np.abs(product - matrix).max() < 1e-13 else None
