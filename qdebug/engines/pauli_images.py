"""Pauli operators as pairs of bit masks, and their images U·P·U† under gates.

A Clifford gate is one under which each image is again a single Pauli. It is recognised by its matrix, whatever it is
called. In the masks of one gate, bit k stands for `gate.qubits[k]`.
"""

from __future__ import annotations

import cmath
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Indices, control_values, gate_matrix, matrix_on
from qdebug.language.gates.masks import mask_of, set_bits
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import z_diagonals

# Room for π/2 written with 15 digits, but not for a rotation that many gates could add up to something.
ANGLE_ROUNDING = 2e-14
_WIDEST_CLIFFORD = 8
_SMALLEST_TERM = 1e-12


class Pauli(NamedTuple):
    """The operator i^turns · X^x · Z^z."""

    x: int
    z: int
    turns: int = 0


# A `Pauli` as a plain tuple, which is far quicker to make. A tableau makes a few for every gate.
Row = tuple[int, int, int]
# The coefficient of X^x · Z^z for each (x, z).
PauliSum = dict[tuple[int, int], complex]


def times(left: Row, right: Row) -> Row:
    return left[0] ^ right[0], left[1] ^ right[1], (left[2] + right[2] + 2 * (left[1] & right[0]).bit_count()) & 3


def hermitian(x: int, z: int) -> Row:
    """The product of X, Y and Z with these bits, and the sign +."""
    return x, z, (x & z).bit_count() & 3


def is_negative(row: Row) -> int:
    """1 if a Hermitian operator has the sign -, and 0 if it has +."""
    return (row[2] - (row[0] & row[1]).bit_count()) >> 1 & 1


def pauli_coefficients(matrix: Matrix) -> Matrix:
    """Entry [x, z] is the coefficient of X^x · Z^z in the matrix."""
    indices, flipped, signs = _pauli_basis(len(matrix))
    return np.asarray(matrix[flipped, indices] @ signs / len(matrix))


@cache
def _pauli_basis(size: int) -> tuple[Indices, Indices, Matrix]:
    """The indices of a vector, where each X^x takes them, and the sign that each Z^z gives them."""
    indices = np.arange(size)
    return indices, indices[:, None] ^ indices, z_diagonals(size)


def _image(matrix: Matrix, x: int, z: int) -> Matrix:
    _, flipped, signs = _pauli_basis(len(matrix))
    return np.asarray((matrix[:, flipped[x]] * signs[z]) @ matrix.conj().T)


def is_clifford(gate: Gate) -> bool:
    return clifford_images(gate.unitary, control_values(gate)) is not None


@lru_cache(maxsize=1 << 14)
def clifford_images(unitary: Unitary, controls: tuple[int, ...]) -> tuple[Pauli, ...] | None:
    """The image of X on each qubit of a gate with these `control_values`, and then that of Z on each.

    They are empty for a gate that does nothing, and None for one that is no Clifford gate.
    """
    size = len(unitary.matrix)
    factor = 1 if controls else unitary.matrix[0, 0]
    if np.abs(unitary.matrix - factor * np.eye(size)).max() <= ANGLE_ROUNDING:
        return ()
    width = len(controls) + size.bit_length() - 1
    # Two controls on -1 make a CZ; under more, only the identity is a Clifford gate.
    if len(controls) > 2 or width > _WIDEST_CLIFFORD:
        return None
    matrix, images = gate_matrix(unitary, controls), []
    for x, z in [(1 << place, 0) for place in range(width)] + [(0, 1 << place) for place in range(width)]:
        coefficients = pauli_coefficients(_image(matrix, x, z))
        terms = np.argwhere(np.abs(coefficients) > ANGLE_ROUNDING).tolist()
        if len(terms) != 1:
            return None
        new_x, new_z = terms[0]
        images.append(Pauli(new_x, new_z, round(cmath.phase(coefficients[new_x, new_z]) / (math.pi / 2)) & 3))
    return tuple(images)


def pauli_sum(matrix: Matrix, qubits: Sequence[int]) -> PauliSum:
    """A matrix on a few qubits as a sum in which bit q of a mask stands for qubit q."""
    coefficients = pauli_coefficients(matrix)
    masks = [mask_of(qubits[place] for place in set_bits(value)) for value in range(len(matrix))]
    terms = np.argwhere(np.abs(coefficients) > _SMALLEST_TERM)
    return {(masks[x], masks[z]): complex(coefficients[x, z]) for x, z in terms}


def moved_past(terms: PauliSum, gate: Gate) -> PauliSum:
    """The image of a sum under any small gate. Bit q of a mask stands for qubit q."""
    qubits, mask = gate.qubits, mask_of(gate.qubits)
    images: dict[tuple[int, int], PauliSum] = {(0, 0): {(0, 0): 1}}
    moved: PauliSum = defaultdict(complex)
    for (x, z), coefficient in terms.items():
        own = x & mask, z & mask
        if own not in images:
            own_x, own_z = (mask_of(map(qubits.index, set_bits(bits))) for bits in own)
            images[own] = pauli_sum(_image(matrix_on(gate, qubits), own_x, own_z), qubits)
        for (new_x, new_z), factor in images[own].items():
            moved[x & ~mask | new_x, z & ~mask | new_z] += coefficient * factor
    return {pauli: coefficient for pauli, coefficient in moved.items() if abs(coefficient) > _SMALLEST_TERM}
