"""Inverses and powers for targets that lack the modifier."""

from __future__ import annotations

import math
from dataclasses import replace

from qdebug.language.gates import table
from qdebug.language.gates.gate import Unitary
from qdebug.runtime.angles import AngleFormula
from qdebug.runtime.circuit import Apply, Definition, Inexpressible
from qdebug.sdks.writing.recipes import ROTATIONS, expand, named_inverse

_MOST_REPEATS = 8
# Multiplying an angle by more would magnify its rounding.
_LARGEST_FACTOR = 1000


def whole_power(gate: Apply) -> int | None:
    """What a gate's powers come to, if each is a whole number."""
    return math.prod(map(int, gate.powers)) if all(power == int(power) for power in gate.powers) else None


def without_powers(gate: Apply) -> list[Apply]:
    """The same operation, by gates whose only power, if any, is the inverse."""
    plain, exponent = replace(gate, powers=()), whole_power(gate)
    if exponent == -1 and isinstance(gate.base, str):
        inverse = named_inverse(plain)
        return [inverse] if inverse else [step.inverse() for step in reversed(expand(plain))]
    if exponent is not None and 1 < abs(exponent) < _LARGEST_FACTOR and gate.base in ROTATIONS:
        return [replace(plain, parameters=(gate.parameters[0] * float(exponent), *gate.parameters[1:]))]
    if exponent is not None and abs(exponent) <= _MOST_REPEATS:
        return [plain if exponent > 0 else plain.inverse()] * abs(exponent)
    return [_as_rotation(gate) or _as_matrix(gate)]


def _as_rotation(gate: Apply) -> Apply | None:
    """A root scales a rotation's angle, once that is wrapped so that every eigenphase is strictly within ±π."""
    if gate.base not in ROTATIONS or len(gate.powers) > 1 or abs(gate.powers[0]) >= _LARGEST_FACTOR:
        return None
    angle, half_period = gate.parameters[0], math.pi if gate.base in ("p", "gphase") else 2 * math.pi
    if isinstance(angle, AngleFormula) or abs(angle) >= _LARGEST_FACTOR:
        return None
    wrapped = math.remainder(angle, 2 * half_period)
    if math.isclose(abs(wrapped), half_period):
        return None
    return replace(gate, parameters=(wrapped * gate.powers[0], *gate.parameters[1:]), powers=())


def _as_matrix(gate: Apply) -> Apply:
    numbers = tuple(angle for angle in gate.parameters if not isinstance(angle, AngleFormula))
    if isinstance(gate.base, Definition) or len(numbers) < len(gate.parameters):
        raise Inexpressible("this power of a gate with unbound parameters")
    unitary = table.unitary(gate.base, numbers) if isinstance(gate.base, str) else gate.base
    name = f"{unitary.name}_power"
    for exponent in gate.powers:
        unitary = unitary.power(exponent)
    return Apply(Unitary(unitary.matrix, name), gate.targets, (), gate.controls, gate.negated)
