"""The state of a few qubits for each value of a few formulas, and the polynomials that such tables spell.

A Toffoli in h, t and cx takes its target out of the basis and brings it back. In between, the target is `open`: it has
no formula, only a column of amplitudes for each value of the formulas that acted on it.
"""

from __future__ import annotations

import cmath
import math
from functools import lru_cache
from typing import NamedTuple, SupportsInt

import numpy as np

from qdebug.engines.patterns import Bits
from qdebug.engines.reversible.phases import ROUNDING
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Indices, Reals, Wires
from qdebug.language.gates.masks import mask_of, set_bits
from qdebug.language.gates.matrices import Matrix

# An XOR of a table's variables: bit 0 is the constant 1, and bit k + 1 is variable k.
Parity = int
# A product of variables, by their positions.
Monomial = tuple[int, ...]
Angles = list[tuple[Monomial, float]]

# An amplitude this small is rounding.
ZERO = 1e-10


class BooleanFunction:
    """A Boolean function of a table's variables, by its `values` and as an XOR of `monomials`."""

    def __init__(self, values: Bits) -> None:
        self.values = values
        self.monomials = [_monomial(index) for index in np.flatnonzero(_coefficients(values.astype(np.int64)) % 2)]
        self.products = [each for each in self.monomials if len(each) > 1]
        in_products = {position for each in self.products for position in each}
        # The variables that always flip it, such as the old value of a Toffoli's target.
        self.pivots = [each[0] for each in self.monomials if len(each) == 1 and each[0] not in in_products]


class AmplitudeTable:
    """The state of some open qubits: qubit k is bit k of a row of `amplitudes`, and variable k is bit k of a column.

    A table never changes, and equal steps from one table give the same object, so repeated blocks are worked out once.
    """

    def __init__(self, amplitudes: Matrix) -> None:
        self.amplitudes = amplitudes


EMPTY = AmplitudeTable(np.ones((1, 1), dtype=np.complex128))


class TableMove(NamedTuple):
    """A gate on a table's open qubits, in the columns where the `condition` is true.

    First the table grows to this many `variables`, and gets a further open qubit with each value of `opened`.
    """

    variables: int
    opened: tuple[Parity, ...]
    condition: Parity
    gate: Gate


def values_of(parity: Parity, count: int) -> Bits:
    """The value of a parity in each of `count` columns."""
    return np.asarray((np.bitwise_count(np.arange(count) & parity >> 1) ^ parity & 1) & 1, dtype=np.bool_)


def columns_of(parities: list[Parity], count: int) -> Indices:
    """For each of `count` columns, the number whose bits are these parities."""
    columns = np.zeros(count, dtype=np.intp)
    for place, parity in enumerate(parities):
        columns |= values_of(parity, count).astype(np.intp) << place
    return columns


@lru_cache(maxsize=1024)
def from_zero(unitary: Unitary) -> AmplitudeTable | None:
    """The table of one qubit that a gate takes from |0> into superposition, as it does every input."""
    state = unitary.unrounded[:, :1]
    return AmplitudeTable(state) if len(state) == 2 and min(map(abs, state.ravel().tolist())) > ZERO else None


@lru_cache(maxsize=2048)
def after(table: AmplitudeTable, move: TableMove) -> tuple[AmplitudeTable, list[tuple[int, BooleanFunction]]]:
    """The table without the qubits that are back in the basis, and the position and value of each, the last first."""
    count = 1 << move.variables
    amplitudes = np.tile(table.amplitudes, count // table.amplitudes.shape[1])
    for parity in move.opened:
        is_one = values_of(parity, count)
        amplitudes = np.concatenate([amplitudes * ~is_one, amplitudes * is_one])
    wires = Wires(range(len(amplitudes).bit_length() - 1))
    is_active = values_of(move.condition, count)
    if is_active.any():
        active = wires.batch(amplitudes[:, is_active])
        wires.apply(active, move.gate)
        amplitudes[:, is_active] = active.reshape(wires.size, -1)
    closed = []
    for position in sorted(move.gate.targets, reverse=True):
        halves = amplitudes.reshape(-1, 2, 1 << position, count)
        may_be_zero, may_be_one = np.abs(halves).max(axis=(0, 2)) > ZERO
        if not (may_be_zero & may_be_one).any():
            closed.append((position, BooleanFunction(may_be_one)))
            amplitudes = np.where(may_be_one, halves[:, 1], halves[:, 0]).reshape(-1, count)
    return AmplitudeTable(amplitudes), closed


@lru_cache(maxsize=1024)
def final_angles(
    table: AmplitudeTable, result: BooleanFunction, pivot: int | None, is_undoing: bool
) -> tuple[float, Angles]:
    """The phases of a table with no open qubit left, in which the last to close took the value `result`.

    Gives the angle on that value, and the rest as products. A block that `is_undoing` makes its `pivot` simpler. Then
    the old and the new value change roles, so that its phases are written as those of the block that it undoes.
    """
    turns = _turns(table.amplitudes[0])
    if pivot is None:
        return 0.0, angles_of(turns)
    if is_undoing:
        turns = turns[np.arange(len(turns)) & ~(1 << pivot) | result.values.astype(np.intp) << pivot]
    # An angle on t ^ ab is the only plain source of the product abt.
    index = mask_of((pivot, *result.products[0]))
    own = -math.remainder(_coefficients(turns)[index], 1) / 2
    if () in result.monomials:
        own = -own
    return own, angles_of(turns - own * result.values)


@lru_cache(maxsize=1024)
def permutation_of(unitary: Unitary) -> tuple[list[BooleanFunction], Angles]:
    """Where a gate that only permutes and phases flips each of its targets, and its phases."""
    before = np.arange(len(unitary.matrix))
    flips = before ^ np.array(unitary.images)
    functions = [BooleanFunction(flips >> place & 1 == 1) for place in range(len(before).bit_length() - 1)]
    return functions, angles_of(_turns(unitary.matrix.sum(axis=0)))


class Coin(NamedTuple):
    """One open qubit as a new variable, which is 1 with this `probability`. The qubit is that variable XOR `flip`.

    The `angles` have the new variable after the table's own.
    """

    probability: float
    flip: BooleanFunction
    angles: Angles


@lru_cache(maxsize=1024)
def as_coin(table: AmplitudeTable) -> Coin | None:
    """The table as a coin, if it has one open qubit whose two odds are the same in every column but for their order."""
    if len(table.amplitudes) != 2:
        return None
    if table.amplitudes.size == 2:
        return _lone_coin(*table.amplitudes.ravel().tolist())
    zero, one = table.amplitudes
    is_flipped = np.abs(np.abs(one) - abs(one[0])) > ZERO
    zero, one = np.where(is_flipped, one, zero), np.where(is_flipped, zero, one)
    if np.ptp(np.abs(one)) > ZERO or np.ptp(np.abs(zero)) > ZERO:
        return None
    angles = angles_of(_turns(np.concatenate([zero, one])))
    return Coin(_lone_coin(zero[0], one[0]).probability, BooleanFunction(is_flipped), angles)


def _lone_coin(zero: complex, one: complex) -> Coin:
    """The coin of a qubit that depends on no variable. It is the commonest case, and needs no arrays."""
    probability = 0.5 if abs(abs(one) - abs(zero)) <= ROUNDING else float(abs(one) ** 2)
    return Coin(
        probability,
        _NEVER,
        [((), cmath.phase(zero) / math.tau), ((0,), cmath.phase(one * zero.conjugate()) / math.tau)],
    )


def angles_of(turns: Reals) -> Angles:
    """An angle for each value of some variables, as a sum of angles on their products."""
    coefficients = _coefficients(turns)
    coefficients -= coefficients.round()
    return [(_monomial(k), float(coefficients[k])) for k in np.flatnonzero(np.abs(coefficients) > ROUNDING)]


def _turns(amplitudes: Matrix) -> Reals:
    return np.asarray(np.angle(amplitudes) / math.tau, dtype=np.float64)


def _coefficients(values: Reals | Indices) -> Reals:
    """The polynomial with these values. Entry k belongs to the product of the variables that are set in k."""
    result = np.array(values, dtype=np.float64)
    for position in range(len(result).bit_length() - 1):
        halves = result.reshape(-1, 2, 1 << position)
        halves[:, 1] -= halves[:, 0]
    return result


def _monomial(index: SupportsInt) -> Monomial:
    return tuple(set_bits(int(index)))


_NEVER = BooleanFunction(np.zeros(1, dtype=np.bool_))
