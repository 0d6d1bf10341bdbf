"""What all `//% expect` lines share: the reader of their words, their comparisons and their base class."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar

from qdebug.checks.results import Hit
from qdebug.language.program.conditions import ABOUT, ORDERINGS, compares
from qdebug.language.source.diagnostics import Diagnostic, InputError, closest
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Span

PREFIX = "//%"
_Item = TypeVar("_Item")
_SPACE = re.compile(r"\s*(?://.*)?")
_NEXT = re.compile(r"[\w.]+|\S")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.])")
_WHOLE = re.compile(r"\d[\d_]{0,30}(?![\w.])")
_NAME = re.compile(r"[^\W\d]\w*")
_QUOTED = re.compile(r"\"([^\"]*)\"|'([^']*)'")
DEFAULT_TOLERANCE = 0.05
# Rounding must not decide `probability "00" == 0.5` on an exact distribution.
_NOISE = 1e-9
OPERATORS = (ABOUT, "==", "!=", *ORDERINGS)
_OPERATOR = re.compile("(?:" + "|".join(sorted(OPERATORS, key=len, reverse=True)) + ")")
_TOLERANCE = re.compile(r"atol\s*=")


class Words:
    """Reads the words of one pragma, with errors that point at the word at fault.

    `form` shows how the pragma should look, and becomes the help of any error.
    """

    def __init__(self, span: Span, start: int) -> None:
        self._source, self._text, self._end = span.source, span.source.text, span.end
        self._place = span.start + start
        self.last = Span(span.source, span.start, self._place)
        self.form = ""

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        space = _SPACE.match(self._text, self._place, self._end)
        self._place = space.end() if space else self._place
        found = pattern.match(self._text, self._place, self._end)
        if found:
            self._place, self.last = found.end(), Span(self._source, found.start(), found.end())
        return found

    def accept(self, symbol: str) -> bool:
        return bool(self.match(re.compile(re.escape(symbol))))

    def need(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        if found := self.match(pattern):
            return found
        instead = self.match(_NEXT)
        raise self.error(f"expected {what}, " + (f"not `{instead[0]}`" if instead else "but the line ends"))

    def symbol(self, symbol: str) -> None:
        self.need(re.compile(re.escape(symbol)), f"`{symbol}`")

    def name(self, what: str) -> str:
        return self.need(_NAME, what)[0]

    def one_of(self, what: str, choices: Collection[str]) -> str:
        self.form = self.form or f"one of {listed(list(choices), ' or ', most=20)}"
        word = self.name(what)
        if word not in choices:
            guess = closest(word, choices)
            raise self.error(f"`{word}` is not {what}" + (f"; did you mean `{guess}`?" if guess else ""), guess)
        return word

    def number(self) -> float:
        value = float(self.need(_NUMBER, "a number")[0])
        if not math.isfinite(value):
            raise self.error("this number is too large")
        return value

    def whole(self) -> int:
        return int(self.need(_WHOLE, "a whole number")[0].replace("_", ""))

    def quoted(self, what: str) -> str:
        found = self.need(_QUOTED, f"{what} in straight quotes")
        return found[1] if found[1] is not None else found[2]

    def sequence(self, opening: str, closing: str, read: Callable[[], _Item]) -> list[_Item]:
        """Reads one item or more, with commas between."""
        self.symbol(opening)
        items = [read()]
        while self.accept(","):
            if self.accept(closing):
                return items
            items.append(read())
        self.symbol(closing)
        return items

    def finish(self) -> None:
        self.accept(";")
        if extra := self.match(_NEXT):
            raise self.error(f"`{extra[0]}` is one word too many")

    def error(self, message: str, replacement: str | None = None) -> InputError:
        hint = f"write {self.form}" if self.form else None
        return InputError.of([Diagnostic("invalid-pragma", message, self.last, help=hint, replacement=replacement)])


@dataclass(frozen=True, slots=True)
class BitName:
    """A register or one bit of it. With no `name`, `index` counts from the right of the whole outcome."""

    name: str | None
    index: int | None

    def __str__(self) -> str:
        if self.name is None:
            return f"bit {self.index}"
        return self.name if self.index is None else f"{self.name}[{self.index}]"


@dataclass(frozen=True, slots=True)
class ExpectedComparison:
    """The end of an expectation, such as `~= 0.5 atol=0.05`."""

    operator: str
    value: float
    tolerance: float = 0.0

    @classmethod
    def read(cls, words: Words) -> Self:
        symbol, value = read_operator(words), words.number()
        return cls(symbol, value, read_tolerance(words, symbol, DEFAULT_TOLERANCE))

    def holds(self, actual: Any) -> Any:
        """Takes a number or an array of them. It never holds for NaN."""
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
        return default if symbol == ABOUT else 0.0
    if symbol not in (ABOUT, "==", "!="):
        raise words.error(f"`atol` goes with ~=, == and !=, not with {symbol}")
    tolerance = words.number()
    if tolerance < 0:
        raise words.error("a tolerance cannot be negative")
    return tolerance


@dataclass(frozen=True)
class Expectation(ABC):
    """One `//% expect` line. Each kind is a subclass, which says how it is read, judged and described.

    `word` follows `expect`. `example` is what may follow that, and `summary` is what editors show.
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
        """Reads the words that follow its own. Raises `InputError`."""

    @property
    def kind(self) -> str:
        """Its name in reports."""
        return self.word

    def loss(self, hit: Hit) -> float:
        """How far the value found is from the one wanted, where that is a matter of degree. Repair minimises it."""
        return 0.0

    def invalid(self, message: str) -> InputError:
        return InputError("invalid-pragma", message, self.span)
