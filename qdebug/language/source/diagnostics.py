"""Coded messages about a program, and the errors that carry them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from qdebug.language.source.text import Span

Severity = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One problem. `message` stands alone; `replacement` is text for `span` that would mend it."""

    code: str
    message: str
    span: Span | None = None
    severity: Severity = "error"
    help: str | None = None
    replacement: str | None = None
    related: tuple[tuple[Span, str], ...] = ()

    @property
    def line(self) -> int:
        """Counts from 1. A problem with a whole file stands at its start."""
        return self.span.line if self.span else 1

    @property
    def column(self) -> int:
        return self.span.column if self.span else 1

    def __str__(self) -> str:
        return f"{self.span!r}: {self.message}" if self.span else self.message


class QdebugError(Exception):
    """The base of every error that qdebug raises on purpose."""

    exit_code = 2

    def __init__(self, code: str, message: str, span: Span | None = None, help: str | None = None) -> None:
        super().__init__(code, message, span, help)
        self.diagnostics = [Diagnostic(code, message, span, help=help)]

    def __str__(self) -> str:
        return "\n".join(str(found) for found in self.diagnostics if found.severity == "error")


class InputError(QdebugError):
    """The program, a file or an argument is wrong."""

    @classmethod
    def of(cls, diagnostics: Iterable[Diagnostic]) -> InputError:
        """One error for all that is wrong with a program, its warnings included."""
        found = list(diagnostics)
        first = next(each for each in found if each.severity == "error")
        error = cls(first.code, first.message, first.span, first.help)
        error.diagnostics = found
        return error


class LimitError(QdebugError):
    """The question has an answer, but not within a limit. The message names the flag that raises it."""

    exit_code = 3


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely misspells."""
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in sorted(known) if candidate != name}
    matches = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.65)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name; empty when nothing is close."""
    match = closest(name, known)
    return f"; did you mean `{match}`?" if match else ""
