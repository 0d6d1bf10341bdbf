"""An operator as a sum of Paulis, which stays short through Clifford gates however many wires it comes to cover."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from qdebug.engines.equivalence.blocks import matrix_on
from qdebug.engines.equivalence.residue import TooWide
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import z_diagonal, z_diagonals

# The coefficient of each X^x·Z^z, where bit k of x and of z stands for wire k.
PauliSum = dict[tuple[int, int], complex]

_WIDEST, _MOST_WORK, _ROUNDING = 5, 200_000, 1e-12


def pauli_sum(matrix: Matrix, wires: Sequence[int]) -> PauliSum:
    if len(wires) > _WIDEST:
        raise TooWide
    indices = np.arange(len(matrix))
    coefficients = matrix[indices[:, None] ^ indices, indices] @ z_diagonals(len(matrix)) / len(matrix)
    masks = [sum(1 << wire for place, wire in enumerate(wires) if value >> place & 1) for value in range(len(matrix))]
    return {(masks[x], masks[z]): complex(coefficients[x, z]) for x, z in np.argwhere(np.abs(coefficients) > _ROUNDING)}


def moved_past(terms: PauliSum, gates: Iterable[Gate]) -> PauliSum:
    """U·terms·U† for each gate in turn. Raises `TooWide` once the terms have become too many."""
    work = 0
    for gate in gates:
        mask = sum(1 << wire for wire in gate.qubits)
        images: dict[tuple[int, int], PauliSum] = {(0, 0): {(0, 0): 1}}
        moved: PauliSum = defaultdict(complex)
        for (x, z), coefficient in terms.items():
            own = x & mask, z & mask
            if own not in images:
                images[own] = _image(gate, *own)
            for (new_x, new_z), factor in images[own].items():
                moved[x & ~mask | new_x, z & ~mask | new_z] += coefficient * factor
        work += len(moved)
        if work > _MOST_WORK:
            raise TooWide
        terms = {pauli: coefficient for pauli, coefficient in moved.items() if abs(coefficient) > _ROUNDING}
    return terms


def _image(gate: Gate, x: int, z: int) -> PauliSum:
    wires = gate.qubits
    if len(wires) > _WIDEST:
        raise TooWide
    matrix = matrix_on(gate, wires)
    own_x, own_z = (sum(1 << place for place, wire in enumerate(wires) if mask >> wire & 1) for mask in (x, z))
    product = matrix[:, np.arange(len(matrix)) ^ own_x] * z_diagonal(len(matrix), own_z)
    return pauli_sum(product @ matrix.conj().T, wires)
