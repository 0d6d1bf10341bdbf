"""What one reading of a program gathers, across all its files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from qdebug.language.source.diagnostics import Diagnostic, closest
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Span

MAX_REPORTED = 100


class ParseError(Exception):
    """Abandons the statement being read."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


def syntax_error(message: str, span: Span, help: str | None = None, replacement: str | None = None) -> ParseError:
    return ParseError(Diagnostic("syntax-error", message, span, help=help, replacement=replacement))


@dataclass(eq=False, repr=False)
class Findings:
    """The diagnostics and the comments found so far.

    `excused` names may have been declared by a statement that could not be read, so their uses are not errors.
    If the program is `incomplete`, as when an include is missing, every name is excused.
    """

    limits: Limits
    diagnostics: list[Diagnostic] = field(default_factory=list)
    comments: list[Span] = field(default_factory=list)
    excused: set[str] = field(default_factory=set)
    incomplete: bool = False
    _counts: dict[str, int] = field(default_factory=lambda: {"error": 0, "warning": 0})
    _seen: set[tuple[Span | None, str]] = field(default_factory=set)

    @property
    def full(self) -> bool:
        """Whether further errors go unreported."""
        return self._counts["error"] > MAX_REPORTED

    def add(self, found: Diagnostic) -> None:
        key = (found.span, found.message)
        if key in self._seen or self._counts[found.severity] > MAX_REPORTED:
            return
        self._seen.add(key)
        self._counts[found.severity] += 1
        if self._counts[found.severity] > MAX_REPORTED:
            message = f"there are more {found.severity}s; only {MAX_REPORTED} are shown"
            found = Diagnostic("too-many-problems", message, found.span, found.severity)
        self.diagnostics.append(found)

    def error(self, code: str, message: str, span: Span, help: str | None = None) -> None:
        self.add(Diagnostic(code, message, span, help=help))

    def warn(self, code: str, message: str, span: Span, help: str | None = None) -> None:
        self.add(Diagnostic(code, message, span, "warning", help))


def misspelt(code: str, message: str, span: Span, known: Iterable[str]) -> Diagnostic:
    """An error about the word at `span`, which offers the closest known word in its place."""
    match = closest(span.text, known)
    return Diagnostic(code, f"{message}; did you mean `{match}`?" if match else message, span, replacement=match)
