"""Recognising Clifford gates by their matrices, whatever they are called."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import z_diagonal

# Room for π/2 written with 15 digits, but not for a rotation that many gates could add up to something.
_ROUNDING = 2e-14
_WIDEST = 8

# The Pauli strings, such as "-XZ", that X on each of `gate.qubits` becomes, then those that Z becomes.
Images = tuple[str, ...]


def is_clifford(gate: Gate) -> bool:
    return pauli_images(gate) is not None


def pauli_images(gate: Gate) -> Images | None:
    """What a Clifford gate does; empty for one that does nothing, and None for any other gate."""
    if gate.negated:
        return _images(gate.unitary, tuple(gate.condition.values()))
    return _images(gate.unitary, (1,) * len(gate.controls))


@lru_cache(maxsize=1 << 14)
def _images(unitary: Unitary, condition: tuple[int, ...]) -> Images | None:
    size = len(unitary.matrix)
    factor = 1 if condition else unitary.matrix[0, 0]
    if np.abs(unitary.matrix - factor * np.eye(size)).max() <= _ROUNDING:
        return ()
    width = len(condition) + size.bit_length() - 1
    # Two controls on -1 make a CZ; under more, only the identity is a Clifford gate.
    if len(condition) > 2 or width > _WIDEST:
        return None
    places = tuple(range(width))
    negated = tuple(place for place, value in enumerate(condition) if not value)
    matrix = operator([Gate(unitary, places[len(condition) :], places[: len(condition)], negated)], places)
    indices = np.arange(1 << width)
    images = []
    for x, z in [(1 << place, 0) for place in places] + [(0, 1 << place) for place in places]:
        image = _as_pauli((matrix[:, indices ^ x] * z_diagonal(1 << width, z)) @ matrix.conj().T, width)
        if image is None:
            return None
        images.append(image)
    return tuple(images)


def _as_pauli(matrix: Matrix, width: int) -> str | None:
    indices = np.arange(1 << width)
    x = int(np.abs(matrix[:, 0]).argmax())
    entries = matrix[indices ^ x, indices]
    z = sum(1 << place for place in range(width) if (entries[1 << place] * entries[0].conjugate()).real < 0)
    y_phase = 1j ** ((x & z).bit_count() % 4)
    sign = 1 if (entries[0] / y_phase).real > 0 else -1
    difference = matrix.copy()
    difference[indices ^ x, indices] -= sign * y_phase * z_diagonal(1 << width, z)
    if np.abs(difference).max() > _ROUNDING:
        return None
    letters = "".join("_XZY"[(x >> place & 1) + 2 * (z >> place & 1)] for place in range(width))
    return f"-{letters}" if sign < 0 else f"+{letters}"
