"""Angles and phases as fractions of π."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_PHASE_DENOMINATORS = (*range(1, 65), 128, 256, 512, 1024, 2048)


class PiFraction(NamedTuple):
    """The angle π · numerator / denominator."""

    numerator: int
    denominator: int

    @property
    def radians(self) -> float:
        """Exactly the number that a program computes from `text`."""
        return self.numerator * math.pi / self.denominator

    def text(self, pi: str = "pi", times: str = "*") -> str:
        """`0`, `pi` or `-3*pi/4`."""
        if self.numerator == 0:
            return "0"
        factor = {1: "", -1: "-"}.get(self.numerator, f"{self.numerator}{times}")
        return f"{factor}{pi}" if self.denominator == 1 else f"{factor}{pi}/{self.denominator}"


def pi_fractions(angle: float, denominators: Iterable[int], tolerance: float) -> Iterator[PiFraction]:
    """The fractions in lowest terms that are within `tolerance` of the angle, in the order of `denominators`."""
    for denominator in denominators:
        numerator = round(angle * denominator / math.pi)
        if abs(numerator * math.pi / denominator - angle) <= tolerance and math.gcd(numerator, denominator) == 1:
            yield PiFraction(numerator, denominator)


def phase_of(number: complex, noise: float = 1e-9) -> float:
    """Above -π and up to π. An imaginary part below the share `noise` is rounding, which must not make π into -π."""
    return cmath.phase(complex(number.real, number.imag if abs(number.imag) > noise * abs(number) else 0.0))


def phase_text(radians: float, pi: str = "pi", times: str = "*") -> str:
    """A phase that was worked out: `-3*pi/4` where it is such a fraction but for rounding, and else the number."""
    fraction = next(pi_fractions(radians, _PHASE_DENOMINATORS, 1e-9), None)
    return fraction.text(pi, times) if fraction else f"{radians:.4g}"
