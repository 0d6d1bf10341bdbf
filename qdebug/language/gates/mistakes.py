"""The ordinary mistakes in a call of a gate, each as the small edit that makes it.

Repair tries these edits on a program. Comparison and triage try them to explain what a platform ran.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import TypeVar

from qdebug.language.gates import table
from qdebug.language.gates.gate import Gate, inverse_of

_Item = TypeVar("_Item")
_PERMUTED_OPERANDS = 5

# What an angle may be taken for, and the factor that this puts on it.
ANGLE_UNITS = {
    "half turns": math.pi,
    "whole turns": math.tau,
    "degrees": math.pi / 180,
    "half angles": 2.0,
    "double angles": 0.5,
    "multiples of 1/π": 1 / math.pi,
    "negative": -1.0,
}
# Groups of gates that people take for one another, by how rare that is: 1 is an everyday slip, and 2 a rare one.
CONFUSED_GATES = {
    1.0: "s sdg, t tdg, sx sxdg, cs csdg, cp crz, p rz",
    1.15: "x z, s t, sdg tdg, rx ry rz, cx cz, crx cry crz, rxx ryy rzz, ccx ccz",
    1.3: "h x, x y z, z s, cx swap, swap iswap, ccx cswap",
    1.65: "h x y z s sdg t tdg reset, cx cy cz ch swap cs, rx ry rz p, cp crx cry crz rzz rxx ryy, ccx rccx",
    2.0: "h sx, x sx",
}


class GateEdit:
    """An edit of a call. Operands and angles are given by their places, from 0; controls are the first operands."""

    def operands(self, old: tuple[_Item, ...]) -> tuple[_Item, ...]:
        return old

    def angles(self, old: tuple[float, ...]) -> tuple[float, ...]:
        return old

    def applied(self, gates: Sequence[Gate]) -> list[Gate]:
        """What a call does after the edit, given what it did before. Qubit k is its operand k."""
        return [self._applied_to(gate) for gate in gates]

    def _applied_to(self, gate: Gate) -> Gate:
        unitary = table.unitary(gate.unitary.name, self.angles(gate.unitary.parameters))
        return replace(gate, unitary=unitary.raised(gate.unitary.powers))


@dataclass(frozen=True)
class Delete(GateEdit):
    """The call is left out."""

    def applied(self, gates: Sequence[Gate]) -> list[Gate]:
        return []


@dataclass(frozen=True)
class Invert(GateEdit):
    """The call gives way to its inverse."""

    def applied(self, gates: Sequence[Gate]) -> list[Gate]:
        return inverse_of(gates)


@dataclass(frozen=True)
class DropPower(GateEdit):
    """The gate runs once, whatever power of it was asked for."""

    def _applied_to(self, gate: Gate) -> Gate:
        return replace(gate, unitary=table.unitary(gate.unitary.name, gate.unitary.parameters))


@dataclass(frozen=True)
class DropControls(GateEdit):
    """The gate loses the controls at `places`."""

    places: tuple[int, ...]

    def _applied_to(self, gate: Gate) -> Gate:
        controls = tuple(qubit for qubit in gate.controls if qubit not in self.places)
        return replace(gate, controls=controls, negated=tuple(qubit for qubit in gate.negated if qubit in controls))


@dataclass(frozen=True)
class FlipControls(GateEdit):
    """A control on 0 becomes one on 1, and the other way round."""

    places: tuple[int, ...]

    def _applied_to(self, gate: Gate) -> Gate:
        negated = tuple(qubit for qubit in gate.controls if (qubit in gate.negated) != (qubit in self.places))
        return replace(gate, negated=negated)


@dataclass(frozen=True)
class ReorderOperands(GateEdit):
    """Place k gets the operand that was at `order[k]`."""

    order: tuple[int, ...]

    def operands(self, old: tuple[_Item, ...]) -> tuple[_Item, ...]:
        return tuple(old[place] for place in self.order)

    def _applied_to(self, gate: Gate) -> Gate:
        return gate.on(self.order)


@dataclass(frozen=True)
class ReorderAngles(GateEdit):
    """Place k gets the angle that was at `order[k]`."""

    order: tuple[int, ...]

    def angles(self, old: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(old[place] for place in self.order)


@dataclass(frozen=True)
class ScaleAngles(GateEdit):
    """The angles at `places`, or else all, are multiplied. A factor of 0 loses them."""

    factor: float
    places: tuple[int, ...] | None = None

    def angles(self, old: tuple[float, ...]) -> tuple[float, ...]:
        places = range(len(old)) if self.places is None else self.places
        # Adding 0.0 turns -0.0 into 0.0.
        return tuple(angle * self.factor + 0.0 if place in places else angle for place, angle in enumerate(old))


@dataclass(frozen=True)
class WrapAngles(GateEdit):
    """The angles are brought into (-π, π] if `is_centred`, and else into [0, 2π)."""

    is_centred: bool

    def angles(self, old: tuple[float, ...]) -> tuple[float, ...]:
        if self.is_centred:
            return tuple(math.pi - (math.pi - angle) % math.tau for angle in old)
        return tuple(angle % math.tau for angle in old)


def backwards(count: int) -> tuple[int, ...]:
    return tuple(reversed(range(count)))


def exchanges(count: int) -> Iterator[tuple[int, ...]]:
    """Each order in which just two places are exchanged."""
    for first, second in combinations(range(count), 2):
        order = list(range(count))
        order[first], order[second] = second, first
        yield tuple(order)


def mistakes_in(gates: Sequence[Gate], width: int) -> Iterator[GateEdit]:
    """The edits that apply to a call on `width` operands, which comes to these gates, the more specific first."""
    if len(gates) == 1:
        yield from _in_modifiers(gates[0])
        if gates[0].unitary.standard and (count := len(gates[0].unitary.parameters)):
            yield from (WrapAngles(is_centred=False), WrapAngles(is_centred=True), ScaleAngles(0))
            yield from map(ScaleAngles, ANGLE_UNITS.values())
            yield from map(ReorderAngles, list(permutations(range(count)))[1:])
    if width <= _PERMUTED_OPERANDS:
        yield from map(ReorderOperands, reversed(list(permutations(range(width)))[1:]))
    yield Invert()
    yield Delete()


def is_inverse(gate: Gate) -> bool:
    """Whether it is written as the inverse of another gate."""
    return gate.unitary.powers[-1:] == (-1,) or (gate.unitary.standard and gate.unitary.name.endswith("dg"))


def _in_modifiers(gate: Gate) -> Iterator[GateEdit]:
    if is_inverse(gate):
        yield Invert()
    if gate.unitary.powers and gate.unitary.standard:
        yield DropPower()
    if gate.negated:
        yield FlipControls(gate.negated)
    yield from (DropControls((control,)) for control in gate.controls)
    if len(gate.controls) > 1:
        yield DropControls(gate.controls)
