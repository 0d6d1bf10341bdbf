"""Angles as fractions of π. Each caller says which denominators it wants, and how near is near enough."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple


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
