"""What a diagnosis reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from qdebug.language.source.prose import line_name
from qdebug.language.source.text import Span


@dataclass(frozen=True, slots=True)
class Cause:
    """A possible reason for a failure. `span` is the gate at fault, or the assertion where a gate is missing."""

    kind: Literal["missing-interaction", "control-always-zero", "last-write", "broken-parity", "rounded-angle"]
    span: Span
    qubits: list[str]
    message: str

    @property
    def line(self) -> int:
        return self.span.line


def place_of(span: Span, seen_from: Span) -> str:
    """`line 3`, or `lib.inc:3` from another file. In a listing, which the user has not seen, the statement itself."""
    if span.source.is_generated:
        return f"`{span.text.splitlines()[0].rstrip(' {;')}`"
    return line_name(span.source.name, span.line, seen_from.source.name)
