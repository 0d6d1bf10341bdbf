"""Reading the words of one pragma, with errors that point at the word at fault."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection
from typing import TypeVar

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


class Words:
    """`form` shows how the pragma should look, and becomes the help of any error."""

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
        """One item or more, with commas between."""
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
