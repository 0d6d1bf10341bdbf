"""The Clifford part U of a state U|φ>, kept as the image U†PU of X and of Z on each qubit.

Images act on wires, and sets of wires are integers. A wire is a qubit of |φ> or a symbol, which is the outcome of a
measurement. No image has X on a symbol, so Z on it is just a sign that depends on that outcome.

A gate that is no Clifford gate is written as rotations about products of Paulis, whose axes the tableau then moves.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from qdebug.engines.interface import BeyondEngine
from qdebug.engines.pauli_images import (
    ANGLE_ROUNDING,
    Row,
    clifford_images,
    pauli_coefficients,
    times,
)
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import control_values, gate_matrix
from qdebug.language.gates.masks import set_bits
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import z_diagonal

# A row is named by 2 · place for X, plus 1 for Z. Each step gives a changed row, its factors and their phase.
_Steps = tuple[tuple[int, tuple[int, ...], int], ...]

_WIDEST_ROTATED = 6
_ROUNDING = 1e-14


@lru_cache(maxsize=1 << 12)
def _steps(unitary: Unitary, controls: tuple[int, ...]) -> _Steps | None:
    images = clifford_images(unitary.inverse, controls)
    if images is None:
        return None
    steps, width = [], len(images) // 2
    for number, (x, z, turns) in enumerate(images):
        name = 2 * (number % width) + number // width
        factors = [2 * place for place in set_bits(x)] + [2 * place + 1 for place in set_bits(z)]
        if factors != [name] or turns:
            steps.append((name, tuple(factors), turns))
    return tuple(steps)


class Tableau:
    """The images: `rows` has X of qubit q at 2q and Z at 2q + 1.

    Wire 0 is unused, as a parity keeps its constant there.
    """

    def __init__(self) -> None:
        self.rows: dict[int, Row] = {}
        self.wire_count = 1

    def copy(self) -> Tableau:
        twin = Tableau()
        twin.rows, twin.wire_count = self.rows.copy(), self.wire_count
        return twin

    @property
    def qubits(self) -> list[int]:
        return sorted(name >> 1 for name in self.rows if name & 1)

    def new_wire(self) -> int:
        self.wire_count += 1
        return 1 << self.wire_count - 1

    def touch(self, qubits: Iterable[int]) -> None:
        for qubit in qubits:
            if 2 * qubit not in self.rows:
                wire = self.new_wire()
                self.rows[2 * qubit], self.rows[2 * qubit + 1] = (wire, 0, 0), (0, wire, 0)

    def image(self, qubits: Sequence[int], x: int, z: int) -> Row:
        """The image of a product of X, Y and Z on touched qubits, in which bit k of `x` and `z` is for `qubits[k]`."""
        row = 0, 0, (x & z).bit_count() & 3
        for is_z, mask in enumerate((x, z)):
            while mask:
                lowest = mask & -mask
                row = times(row, self.rows[2 * qubits[lowest.bit_length() - 1] + is_z])
                mask ^= lowest
        return row

    def apply(self, gate: Gate) -> bool:
        """Runs a Clifford gate. For any other gate it changes nothing, and returns False."""
        steps = _steps(gate.unitary, control_values(gate))
        if steps is None:
            return False
        qubits, rows = gate.controls + gate.targets, self.rows
        self.touch(qubits)
        changed = []
        for name, factors, turns in steps:
            x = z = 0
            for factor in factors:
                other_x, other_z, other_turns = rows[2 * qubits[factor >> 1] + (factor & 1)]
                turns += other_turns + 2 * (z & other_x).bit_count()
                x ^= other_x
                z ^= other_z
            changed.append((2 * qubits[name >> 1] + (name & 1), (x, z, turns & 3)))
        rows.update(changed)
        return True

    def quarter_turn(self, qubits: Sequence[int], x: int, z: int) -> None:
        """Applies exp(-iπP/4), where P is given as for `image`."""
        axis = times(self.image(qubits, x, z), (0, 0, 3))
        for place, qubit in enumerate(qubits):
            for name, anticommutes in ((2 * qubit, z >> place & 1), (2 * qubit + 1, x >> place & 1)):
                if anticommutes:
                    self.rows[name] = times(self.rows[name], axis)

    def negate(self, name: int, parity: int) -> None:
        """Changes the sign of a row where a parity of symbols is 1."""
        x, z, turns = self.rows[name]
        self.rows[name] = x, z ^ (parity & ~1), (turns + 2 * (parity & 1)) & 3

    # What follows changes the basis of the wires.

    def _near(self, x: int, z: int) -> list[tuple[int, Row]]:
        """The rows that may anticommute with an operator on these bits."""
        return [(name, row) for name, row in self.rows.items() if row[0] & z or row[1] & x]

    def exchange(self, first: Row, second: Row) -> None:
        """Conjugates by (first + second)/√2, which exchanges two Hermitian operators that anticommute."""
        only_first, only_second = times(second, first), times(first, second)
        for name, row in self._near(first[0] | second[0], first[1] | second[1]):
            x, z, turns = row
            with_first = (x & first[1] ^ z & first[0]).bit_count() & 1
            with_second = (x & second[1] ^ z & second[0]).bit_count() & 1
            if with_first and with_second:
                self.rows[name] = x, z, (turns + 2) & 3
            elif with_first or with_second:
                self.rows[name] = times(row, only_first if with_first else only_second)

    def control(self, wire: int, operator: Row) -> None:
        """Conjugates by a Hermitian operator on other wires, controlled by `wire`."""
        for name, (x, z, turns) in self._near(operator[0], operator[1] | wire):
            anticommutes = (x & operator[1] ^ z & operator[0]).bit_count() & 1
            row = x, z ^ wire if anticommutes else z, turns
            self.rows[name] = times(operator, row) if x & wire else row


class _Rotation(NamedTuple):
    """exp(-i·angle·P/2). Bit k of `x` and `z` says which of X, Y and Z the product P has on the gate's k-th qubit."""

    x: int
    z: int
    angle: float


def turns_under(tableau: Tableau, gate: Gate) -> Iterator[tuple[Row, float]]:
    """The axis under the frame, and the angle, of each of a gate's rotations. Quarter turns go into the frame."""
    qubits = gate.qubits
    tableau.touch(qubits)
    for x, z, angle in _rotations_of(gate):
        quarters = round(angle / (math.pi / 2))
        if abs(angle - quarters * math.pi / 2) > ANGLE_ROUNDING:
            yield tableau.image(qubits, x, z), angle
            continue
        for _ in range(quarters % 4):
            tableau.quarter_turn(qubits, x, z)


def _rotations_of(gate: Gate) -> tuple[_Rotation, ...]:
    """A gate as rotations, up to a global phase, in the order in which they act."""
    found = None
    if len(gate.qubits) <= _WIDEST_ROTATED:
        found = _rotations(gate.unitary, control_values(gate))
    if found is None:
        message = f"`{gate.unitary!r}` on {len(gate.qubits)} qubits is too large a gate for a Clifford frame"
        raise BeyondEngine("beyond-engine", message)
    return found


@lru_cache(maxsize=1 << 12)
def _rotations(unitary: Unitary, controls: tuple[int, ...]) -> tuple[_Rotation, ...] | None:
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


def _euler(matrix: Matrix, qubit: int) -> tuple[_Rotation, ...]:
    special = matrix / cmath.sqrt(np.linalg.det(matrix))
    total, difference = cmath.phase(special[1, 1]), cmath.phase(special[1, 0])
    tilt = 2 * math.atan2(abs(special[1, 0]), abs(special[0, 0]))
    # At the poles the two turns about Z are one.
    if abs(special[1, 0]) <= _ROUNDING:
        return (_Rotation(0, qubit, 2 * total),)
    if abs(special[1, 1]) <= _ROUNDING:
        return _Rotation(qubit, qubit, tilt), _Rotation(0, qubit, 2 * difference)
    return (
        _Rotation(0, qubit, total - difference),
        _Rotation(qubit, qubit, tilt),
        _Rotation(0, qubit, total + difference),
    )


def _commuting(matrix: Matrix) -> tuple[_Rotation, ...] | None:
    """The terms of the matrix's logarithm, if they commute."""
    values, vectors = np.linalg.eig(matrix)
    angles = np.angle(values)
    angles[angles < 1e-9 - math.pi] += math.tau
    logarithm = (vectors * angles) @ np.linalg.pinv(vectors)
    indices = np.arange(len(matrix))
    shared = np.bitwise_count(indices[:, None] & indices)
    terms = (pauli_coefficients(logarithm) * (-1j) ** shared).real
    found = [_Rotation(x, z, -2 * terms[x, z]) for x, z in np.argwhere(abs(terms) > _ROUNDING).tolist() if x or z]
    if any((one.x & other.z ^ one.z & other.x).bit_count() & 1 for one, other in combinations(found, 2)):
        return None
    # Eigenvectors of a repeated eigenvalue can be ill-conditioned, so the result is checked.
    product = np.eye(len(matrix), dtype=np.complex128) * cmath.exp(1j * terms[0, 0])
    for x, z, angle in found:
        turned = (1j ** shared[x, z].item() * z_diagonal(len(matrix), z)[:, None] * product)[indices ^ x]
        product = math.cos(angle / 2) * product - 1j * math.sin(angle / 2) * turned
    return tuple(found) if np.abs(product - matrix).max() < 1e-13 else None
