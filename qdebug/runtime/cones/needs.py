"""Which part of each qubit's state a question needs, and how that changes on the way back through gates.

A question is an operator. Moved back through a gate U it becomes U†·O·U, and on each qubit it then holds no Pauli,
only the Pauli along one axis, or any. A gate that commutes with all such operators has no bearing on the answer.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from qdebug.language.gates import matrices
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Reals, operator
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import pauli_matrix

Axis = tuple[float, ...]
# The directions on the Bloch sphere that a question needs of one qubit: none, one or all three.
Need = tuple[Axis, ...]

NOTHING: Need = ()
EVERYTHING: Need = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
LETTERS: dict[str, Need] = {letter: (axis,) for letter, axis in zip("XYZ", EVERYTHING, strict=True)}

# Room for π/2 written with 15 digits, as for Clifford gates.
_ROUNDING = 2e-14
_MOST_TARGETS = 2


class Passage(NamedTuple):
    """`needs` are those before some gates. `stand_ins` do as much for the question, each on one qubit, if any can."""

    needs: tuple[Need, ...]
    stand_ins: tuple[Gate, ...] | None


def through_gate(gate: Gate, needs: tuple[Need, ...]) -> Passage:
    """`needs` are those of `gate.qubits` after the gate. Stand-ins act on places in that list."""
    count = len(gate.controls)
    if len(gate.targets) > _MOST_TARGETS:
        return Passage((EVERYTHING,) * len(needs), None)
    if count <= 1:
        return _through_one(gate.unitary, count, bool(gate.negated), needs)
    # All controls together act as one, on which the gate is diagonal.
    diagonal = [need in (NOTHING, LETTERS["Z"]) for need in needs[:count]]
    joint = LETTERS["Z"] if all(diagonal) else EVERYTHING
    passage = _through_one(gate.unitary, 1, False, (joint, *needs[count:]))
    if passage.stand_ins == ():
        return Passage(needs, ())
    controls = [LETTERS["Z"] if is_diagonal else EVERYTHING for is_diagonal in diagonal]
    return Passage((*controls, *passage.needs[1:]), None)


@lru_cache(maxsize=1 << 12)
def _through_one(unitary: Unitary, controls: int, is_negated: bool, needs: tuple[Need, ...]) -> Passage:
    places = tuple(range(len(needs)))
    return through_block((Gate(unitary, places[controls:], places[:controls], (0,) if is_negated else ()),), needs)


@lru_cache(maxsize=1 << 12)
def through_block(gates: tuple[Gate, ...], needs: tuple[Need, ...]) -> Passage:
    """For gates on the qubits 0, 1, …, which have these needs after them."""
    width = len(needs)
    matrix, basis = operator(gates, range(width)), _basis(width)
    asked = np.array([_terms(width, place, axis) for place, need in enumerate(needs) for axis in need])
    moved = matrix.conj().T @ np.tensordot(asked.reshape(len(asked), -1), basis, 1) @ matrix
    images = (moved.reshape(len(asked), -1) @ basis.reshape(len(basis), -1).conj().T).real.reshape(asked.shape)
    images /= len(matrix)
    if np.abs(images - asked).max() <= _ROUNDING:
        return Passage(needs, ())
    before = tuple(_span(np.moveaxis(images, place + 1, -1).reshape(-1, 4)[:, 1:]) for place in range(width))
    return Passage(before, _stand_ins(needs, images) if width > 1 else None)


@lru_cache
def _basis(width: int) -> Matrix:
    """All products of Paulis. The letter of qubit 0 is the highest digit of a product's number, in base 4."""
    return np.array([pauli_matrix(tuple(enumerate(letters))) for letters in product("IXYZ", repeat=width)])


def _alone(width: int, place: int) -> tuple[int | slice, ...]:
    """Where the terms are that act on one qubit only."""
    return tuple(slice(1, None) if other == place else 0 for other in range(width))


def _terms(width: int, place: int, axis: Sequence[float]) -> Reals:
    terms = np.zeros((4,) * width)
    terms[_alone(width, place)] = axis
    return terms


def _span(vectors: Reals) -> Need:
    sizes = np.sqrt((vectors**2).sum(axis=1))
    if sizes.max() <= _ROUNDING:
        return NOTHING
    axis = vectors[sizes.argmax()] / sizes.max()
    if np.abs(vectors - np.outer(vectors @ axis, axis)).max() > _ROUNDING:
        return EVERYTHING
    largest = int(np.abs(axis).argmax())
    if np.count_nonzero(np.abs(axis) > _ROUNDING) == 1:
        return (EVERYTHING[largest],)
    return (tuple((axis * np.sign(axis[largest])).tolist()),)


def _stand_ins(needs: tuple[Need, ...], images: Reals) -> tuple[Gate, ...] | None:
    """Where gates only turn each needed axis into another on the same qubit, as an `ecr` does to Z on its control."""
    if EVERYTHING in needs:
        return None
    gates = []
    for (place, (after,)), image in zip(((k, need) for k, need in enumerate(needs) if need), images, strict=True):
        before = image[_alone(len(needs), place)]
        if np.abs(image - _terms(len(needs), place, before)).max() > _ROUNDING:
            return None
        gates.append(Gate(Unitary(_from_pole(*after) @ _from_pole(*before.tolist()).conj().T), (place,)))
    return tuple(gates)


def _from_pole(x: float, y: float, z: float) -> Matrix:
    """Turns Z into this axis. It is a Clifford gate for an axis along X, Y or Z."""
    tilt = math.hypot(x, y)
    return matrices.u(math.atan2(tilt, z), math.atan2(y, x) if tilt > _ROUNDING else 0.0, 0.0)
