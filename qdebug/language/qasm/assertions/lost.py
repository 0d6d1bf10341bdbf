"""The record of an assertion that a transformation or a translation could not keep."""

from __future__ import annotations

import re
from dataclasses import dataclass

from qdebug.language.program.statements import Assertion
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.source.text import Span

_TEXT = r"lost (assert-\w+)(?: \(([\w.-]*:\d+)\))?: (.*)"


@dataclass(frozen=True, slots=True)
class LostAssertion:
    """`name` is like `assert-eq`, and `origin`, where it was made, like `bell.py:12`. `span` is where to report it.

    In OpenQASM the record is a comment that holds its `text`.
    """

    name: str
    reason: str
    origin: str = ""
    span: Span | None = None

    @property
    def text(self) -> str:
        where = f" ({self.origin})" if self.origin else ""
        return f"lost {self.name}{where}: {' '.join(self.reason.split())}"

    @property
    def message(self) -> str:
        which = f"the assertion made at {self.origin}" if self.origin else "an assertion"
        return f"{which} was lost: {self.reason}"

    def assertion(self) -> Assertion:
        """A statement without qubits to report it by. Only a record that was read from a program has the place."""
        assert self.span is not None
        return Assertion(self.span, ASSERTIONS[self.name])

    @classmethod
    def parse(cls, text: str, span: Span | None = None) -> LostAssertion | None:
        match = re.fullmatch(_TEXT, text.strip())
        return cls(match[1], match[3], match[2] or "", span) if match and match[1] in ASSERTIONS else None
