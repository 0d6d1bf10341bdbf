"""What every `//% expect` line has. Each kind is a subclass, which says how it is read, judged and described."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from qdebug.checks.results import Hit
from qdebug.checks.testing.outcomes import BitName
from qdebug.checks.testing.words import Words
from qdebug.language.program.conditions import ABOUT, ORDERINGS, compares
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span

DEFAULT_TOLERANCE = 0.05
# Rounding must not decide `probability "00" == 0.5` on an exact distribution.
_NOISE = 1e-9
OPERATORS = (ABOUT, "==", "!=", *ORDERINGS)
_OPERATOR = re.compile("(?:" + "|".join(sorted(OPERATORS, key=len, reverse=True)) + ")")
_TOLERANCE = re.compile(r"atol\s*=")


@dataclass(frozen=True, slots=True)
class ExpectedComparison:
    operator: str
    value: float
    tolerance: float = 0.0

    @classmethod
    def read(cls, words: Words) -> Self:
        symbol, value = read_operator(words), words.number()
        return cls(symbol, value, read_tolerance(words, symbol, DEFAULT_TOLERANCE))

    def holds(self, actual: Any) -> Any:
        """For a number, or for each of an array. It never holds for NaN."""
        # Integers are compared as they are: a float cannot hold a wide register.
        slack = (self.tolerance or 0) if isinstance(actual, int) else self.tolerance + _NOISE
        return compares(self.operator, actual - self.value, slack)

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, int) else f"{self.value:g}"
        return f"{self.operator} {value}" + (f" ± {self.tolerance:g}" if self.tolerance else "")


def read_operator(words: Words) -> str:
    return words.need(_OPERATOR, f"a comparison ({' '.join(OPERATORS)})")[0]


def read_tolerance(words: Words, symbol: str, default: float) -> float:
    if not words.match(_TOLERANCE):
        return default if symbol == "~=" else 0.0
    if symbol not in ("~=", "==", "!="):
        raise words.error(f"`atol` goes with ~=, == and !=, not with {symbol}")
    tolerance = words.number()
    if tolerance < 0:
        raise words.error("a tolerance cannot be negative")
    return tolerance


@dataclass(frozen=True)
class Expectation(ABC):
    """`word` follows `expect`. `example` is what may follow that, and `summary` is what editors show.

    `bits` and `gates` are those that the line names.
    """

    word: ClassVar[str]
    example: ClassVar[str]
    summary: ClassVar[str]

    span: Span
    bits: tuple[BitName, ...] = field(default=(), kw_only=True)
    gates: tuple[str, ...] = field(default=(), kw_only=True)

    @classmethod
    @abstractmethod
    def read(cls, span: Span, words: Words) -> Expectation:
        """From the words after its own. Raises `InputError`."""

    @property
    def kind(self) -> str:
        """Its name in reports."""
        return self.word

    def loss(self, hit: Hit) -> float:
        """How far the value found is from the one wanted, where that is a matter of degree. Repair minimises it."""
        return 0.0

    def invalid(self, message: str) -> InputError:
        return InputError("invalid-pragma", message, self.span)
