"""Gate parameters: numbers, or arithmetic on named parameters."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeAlias

from qdebug.language.gates.pi import pi_fractions

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_DENOMINATORS = (1, 2, 3, 4, 5, 6, 8, 12, *(1 << k for k in range(4, 41)))


class AngleFormula:
    """An angle that is not known until a gate is called or an input is bound."""

    def __add__(self, other: Angle) -> AngleFormula:
        return AngleArithmetic("+", self, other)

    def __radd__(self, other: float) -> AngleFormula:
        return AngleArithmetic("+", other, self)

    def __mul__(self, other: Angle) -> AngleFormula:
        return AngleArithmetic("*", other, self)

    def __truediv__(self, other: Angle) -> AngleFormula:
        return AngleArithmetic("/", self, other)

    def __neg__(self) -> AngleFormula:
        return self.operand if isinstance(self, Negation) else Negation(self)


@dataclass(frozen=True)
class AngleSymbol(AngleFormula):
    """A gate's parameter or an input, by its name."""

    name: str


@dataclass(frozen=True)
class Negation(AngleFormula):
    operand: AngleFormula


@dataclass(frozen=True)
class AngleArithmetic(AngleFormula):
    operator: str
    left: Angle
    right: Angle


Angle: TypeAlias = float | AngleFormula


def angle_text(angle: Angle, names: Mapping[str, str]) -> str:
    """An angle in the arithmetic that Python, OpenQASM and Quil share. `names` spells each symbol."""
    return _text(angle, names)[0]


def number_text(number: float) -> str:
    """Text that reads back as the same float: `2`, `0.25`, `1.0e-07`."""
    if number == int(number) and abs(number) < 1e9:
        return str(int(number))
    mantissa, mark, exponent = repr(float(number)).partition("e")
    return mantissa + ("" if "." in mantissa else ".0") + mark + exponent


def _text(angle: Angle, names: Mapping[str, str]) -> tuple[str, int]:
    """The text and how tightly it binds."""
    if isinstance(angle, AngleSymbol):
        return names[angle.name], 3
    if isinstance(angle, Negation):
        return "-" + _operand(angle.operand, names, 3), 1
    if isinstance(angle, AngleArithmetic):
        level = _PRECEDENCE[angle.operator]
        sign = f" {angle.operator} " if level == 1 else angle.operator
        sides = (_operand(angle.left, names, level), _operand(angle.right, names, level + 1))
        # OpenQASM 3 does not add integers to angles.
        return sign.join(re.sub(r"^(\(?-?\d+)(\)?)$", r"\1.0\2", side) if level == 1 else side for side in sides), level
    assert not isinstance(angle, AngleFormula)
    text = _multiple_of_pi(angle) or number_text(angle)
    return text, 1 if angle < 0 else 2 if "*" in text or "/" in text else 3


def _operand(angle: Angle, names: Mapping[str, str], level: int) -> str:
    text, binding = _text(angle, names)
    return text if binding >= level else f"({text})"


def _multiple_of_pi(angle: float) -> str | None:
    if not 1e-13 < abs(angle) < 100:
        return None
    # Larger denominators would need a numerator above 64.
    denominators = takewhile(lambda each: abs(angle) * each < 64.5 * math.pi, _DENOMINATORS)
    fraction = next(pi_fractions(angle, denominators, 4e-16 * abs(angle)), None)
    return fraction.text() if fraction else None
