"""An assertion as the short text that rides in an SDK's circuit: a barrier's label, a tag, or a pragma's string."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from qdebug.language.program.assertion_forms import ASSERTIONS, Part
from qdebug.language.source.diagnostics import did_you_mean
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Span
from qdebug.sdks.reading.builder import Builder, Unsupported

_LABEL = re.compile(r"(assert-\w+)\((\d{1,9})\) ?(.*)", re.DOTALL)
_DETAILS = re.compile(r"(?:(?P<similarity>[\d.e+-]+) *)?(?:\{(?P<state>[^{}]*)\})? *(?:@(?P<origin>[\w.-]*:\d+))?")
# These would let a state's text reach beyond its braces in the listing.
_ESCAPES = re.compile(r"//|/\*|[{}\"'#\r\n]")

# Circuits carry only a file's name and a line, so that they stay the same from one machine to the next.
_PLACES: dict[Marker, Span] = {}


@dataclass(frozen=True, slots=True)
class Marker:
    """An assertion on the first `width` qubits of whatever carries it. `origin` is like `bell.py:12`.

    Circuits are saved with this text in them, so it must stay readable.
    """

    name: str
    width: int
    similarity: str = ""
    state: str = ""
    origin: str = ""

    def __post_init__(self) -> None:
        if self.name not in ASSERTIONS:
            raise Unsupported(f"`{self.name}` is not an assertion{did_you_mean(self.name, ASSERTIONS)}")
        form = ASSERTIONS[self.name]
        compares = Part.STATE in form.parts
        if compares != bool(self.state) or (self.similarity and Part.THRESHOLD not in form.parts):
            raise Unsupported(f"`{self.name}` {'needs a state' if compares else 'takes only qubits'}")
        if found := _ESCAPES.search(self.state):
            raise Unsupported(f"an expected state cannot hold {found.group()!r}")
        if self.width < form.least_qubits:
            raise Unsupported(f"`{self.name}` needs {counted(form.least_qubits, 'qubit')} or more")

    @property
    def details(self) -> str:
        parts = self.similarity, self.state and f"{{{self.state}}}", self.origin and f"@{self.origin}"
        return " ".join(part for part in parts if part)

    @property
    def label(self) -> str:
        return f"{self.name}({self.width}) {self.details}".rstrip()

    @property
    def expects_circuit(self) -> bool:
        return ";" in self.state

    def made_at(self, place: Span | None) -> Marker:
        if place is None:
            return self
        file = re.sub(r"[^\w.-]", "_", PurePath(place.source.name).name)
        marker = replace(self, origin=f"{file}:{place.line}")
        _PLACES[marker] = place
        return marker

    def statement(self, targets: Sequence[str]) -> str:
        arguments = ", ".join([self.similarity, *targets] if self.similarity else targets)
        return f"{self.name} {arguments}" + (f" {{ {self.state} }}" if self.state else ";")

    def write(self, builder: Builder, targets: Sequence[str]) -> None:
        if len(targets) != self.width:
            raise Unsupported(f"`{self.name}` has lost some of its {self.width} qubits")
        with builder.at(_PLACES.get(self, builder.place)):
            builder.add(self.statement(targets) + (f" // {self.origin}" if self.origin else ""))


def from_label(label: object) -> Marker | None:
    """None for a label that is the user's own."""
    match = _LABEL.fullmatch(label) if isinstance(label, str) else None
    return from_details(match[1], int(match[2]), match[3]) if match else None


def from_details(name: str, width: int, details: str) -> Marker:
    """A state that stands alone may leave its braces out."""
    match = _DETAILS.fullmatch(details.strip())
    if match is None:
        return Marker(name, width, state=details.strip())
    return Marker(name, width, match["similarity"] or "", (match["state"] or "").strip(), match["origin"] or "")
