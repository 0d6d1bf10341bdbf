"""An assertion as the short text that rides in an SDK's circuit: a barrier's label, a tag, or a pragma's string.

The text is a `Marker`'s label while the assertion holds its place, and a `LostAssertion`'s once it has lost it.
Circuits are saved with these texts in them, so every form must stay readable.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.qasm.assertions.part import Form, PartRole
from qdebug.language.qasm.assertions.state import ExpectedState, Targets, Threshold
from qdebug.language.qasm.frontend import parse_statement
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.text import Span
from qdebug.sdks.markers.templates import CLASSICAL, Resolver, filled, names_in, no_names, with_names
from qdebug.sdks.reading.builder import Builder
from qdebug.sdks.sdk import Unsupported

_LABEL = re.compile(
    r"(?P<inverted>inv )?(?:ctrl\((?P<controls>[01]+)\) )?(?P<name>assert-\w+)\((?P<width>\d{1,9})\) ?"
    r"(?P<details>[^{]*?(?:\{.*\}.*?)?)(?: ?// (?P<caveat>.*))?",
    re.DOTALL,
)
_DETAILS = re.compile(
    r"(?:(?P<similarity>[\d.e+-]+) *)?(?:\{(?P<state>.*)\})? *"
    r"(?:@(?P<origin>[\w.-]*:\d+)(?:~(?P<serial>\d{1,9}))?)?"
)
# These would let a state's text reach beyond its braces in the listing.
_ESCAPES = re.compile(r"//|/\*|[{}\"'#\r\n]")
_ESCAPES_OF_TEMPLATE = re.compile(r"//|/\*|[;'#\r\n]")
_ESCAPES_OF_BLOCKS = re.compile(r"//|/\*|[\"'#\r\n]")
# An assertion may end at these, so a template that goes on after one is parsed to see that it is one statement.
_EARLY_END = re.compile(r"[;}]\s*\S")
ONLY_INVERTED = "it stands only in an inverted circuit, where the state is not the one that it describes"

# Circuits carry only a file's name and a line, so that they stay the same from one machine to the next.
# A marker's place is found by the marker, and a lost assertion's by its origin.
_PLACES: dict[Marker | str, Span] = {}


@dataclass(frozen=True, slots=True)
class Marker:
    """An assertion on `width` qubits of whatever carries it: the first ones, after one for each of its `controls`.

    `origin` is like `bell.py:12`. `controls` has the value that each control needs. The marker is `inverted` if the
    circuit round it is. `caveat` is a warning to give about it. `state` may have the placeholders of `templates`.
    """

    name: str
    width: int
    similarity: str = ""
    state: str = ""
    origin: str = ""
    controls: str = ""
    inverted: bool = False
    caveat: str = ""
    # While a script is followed, this tells apart the assertions that one line makes again and again.
    serial: int = 0

    def __post_init__(self) -> None:
        if self.name not in ASSERTIONS:
            raise Unsupported(f"`{self.name}` is not an assertion{did_you_mean(self.name, ASSERTIONS)}")
        form = ASSERTIONS[self.name]
        if self.is_template:
            has_blocks = any(part.role is PartRole.CIRCUIT for part in form.parts)
            escapes = _ESCAPES_OF_BLOCKS if has_blocks else _ESCAPES_OF_TEMPLATE
            if found := escapes.search(self.state):
                raise Unsupported(f"`{self.name}` cannot hold {found.group()!r} here")
            if self.similarity or not self.state:
                raise Unsupported(f"expected `{form.usage}`")
            return
        compares = ExpectedState in form.parts
        if compares != bool(self.state) or (self.similarity and Threshold not in form.parts):
            raise Unsupported(f"`{self.name}` {'needs a state' if compares else 'takes only qubits'}")
        if found := _ESCAPES.search(self.state):
            raise Unsupported(f"an expected state cannot hold {found.group()!r}")
        if self.width < form.least_qubits:
            least = {1: "a qubit", 2: "two qubits"}.get(form.least_qubits, f"{form.least_qubits} qubits")
            raise Unsupported(f"`{self.name}` needs {least} or more")

    @property
    def details(self) -> str:
        serial = f"~{self.serial}" if self.serial else ""
        parts = self.similarity, self.state and f"{{{self.state}}}", self.origin and f"@{self.origin}{serial}"
        return " ".join(part for part in parts if part)

    @property
    def text(self) -> str:
        """The whole label."""
        parts = (
            "inv" if self.inverted else "",
            self.controls and f"ctrl({self.controls})",
            f"{self.name}({self.width})",
            self.details,
            self.caveat and f"// {self.caveat}",
        )
        return " ".join(part for part in parts if part)

    @property
    def is_template(self) -> bool:
        """Whether `state` is all that follows the keyword."""
        return needs_template(ASSERTIONS[self.name])

    @property
    def is_positional(self) -> bool:
        """Whether it takes its qubits by position, so that the SDK's order of bits does not matter."""
        return self.is_template or ";" in self.state

    @property
    def reads_bits(self) -> bool:
        return any(name.startswith(CLASSICAL) for name in names_in(self.state))

    def renamed(self, change: Callable[[str], str | None]) -> Marker:
        """A copy with a new text for each of the SDK's names for which `change` gives one."""
        marker = replace(self, state=with_names(self.state, change))
        if place := _PLACES.get(self.as_made):
            _PLACES.setdefault(marker.as_made, place)
        return marker

    @property
    def as_made(self) -> Marker:
        """The same for every copy of one assertion, whatever was done to the circuits that hold them."""
        state = with_names(self.state, lambda name: "``" if name.startswith(CLASSICAL) else None)
        return replace(self, state=state, controls="", inverted=False, caveat="")

    @property
    def identity(self) -> Hashable:
        """The same for all that stem from one call in a script that is followed, whatever became of their text."""
        return (self.origin, self.serial) if self.origin else self.as_made

    def made_at(self, place: Span | None, next_serial: Callable[[str], int] | None = None) -> Marker:
        if place is None:
            return self
        origin = origin_of(place)
        marker = replace(self, origin=origin, serial=next_serial(origin) if next_serial else 0)
        _PLACES[marker.as_made] = _PLACES[marker.origin] = place
        return marker

    def inverse(self) -> Marker:
        return replace(self, inverted=not self.inverted)

    def controlled(self, values: Iterable[int]) -> Marker:
        return replace(self, controls="".join(map(str, values)) + self.controls)

    def lost(self, reason: str) -> LostAssertion:
        return LostAssertion(self.name, reason, self.origin)

    def statement(
        self,
        operands: Sequence[str],
        big_endian: bool = False,
        resolve: Resolver = no_names,
        sizes: Mapping[str, int] | None = None,
    ) -> str:
        """The assertion as OpenQASM, whose first target is the least significant. `operands` leave out controls."""
        targets = list(operands[: self.width])
        state = filled(self.state, targets, resolve, sizes or {})
        if self.is_template:
            if Targets in ASSERTIONS[self.name].parts or _EARLY_END.search(state):
                _require_one_statement(f"{self.name} {state};")
            return f"{self.name} {state};"
        if big_endian and not self.is_positional:
            targets.reverse()
        arguments = ", ".join([self.similarity, *targets] if self.similarity else targets)
        return f"{self.name} {arguments}" + (f" {{ {state} }}" if state else ";")

    def write(
        self, builder: Builder, operands: Sequence[str], big_endian: bool = False, resolve: Resolver = no_names
    ) -> None:
        """Adds it to a listing, given all the qubits of its carrier."""
        count = len(self.controls) + self.width

        def add(targets: Sequence[str]) -> None:
            comment = f" // {self.origin}" if self.origin else ""
            try:
                builder.assertion(self.statement(targets, big_endian, resolve, builder.sizes) + comment, self.as_made)
            except Unsupported as problem:
                builder.lose(self.lost(str(problem)))

        place = _PLACES.get(self.as_made, builder.place)
        # The place that was noted with its carrier also knows where that was moved.
        with builder.at(builder.place if builder.place == place else place):
            if self.caveat:
                builder.warn("transpiled-qubits", self.caveat)
            if len(operands) < count:
                builder.lose(self.lost("some of its qubits were removed"))
            elif self.inverted:
                # Without an origin, a copy that runs forwards cannot be told from another assertion.
                builder.lose(self.lost(ONLY_INVERTED), unless=self.as_made if self.origin else None)
            elif self.controls and (self.reads_bits or not self.width):
                builder.lose(self.lost("a claim on classical values cannot stand under a control"))
            elif self.controls:
                callee = builder.subcircuit("assertion", self.width, add)
                builder.call(callee.controlled(map(int, self.controls)), operands[:count])
            else:
                add(operands)


def needs_template(form: Form) -> bool:
    """A marker has fields for a similarity, qubits and a state. Any other kind rides in it as one text."""
    fields = tuple(part for part in (Threshold, Targets, ExpectedState) if part is Targets or part in form.parts)
    return form.parts != fields


def _require_one_statement(text: str) -> None:
    try:
        parse_statement(text, 3)
    except InputError as error:
        raise Unsupported(f"it cannot be read on these qubits: {error.diagnostics[0].message}") from None


Carried = Marker | LostAssertion


def as_lost(carried: Carried, reason: str) -> LostAssertion:
    """What was lost before keeps its first reason."""
    return carried.lost(reason) if isinstance(carried, Marker) else carried


def names_used(found: Iterable[Carried]) -> set[str]:
    """The SDK's names that these assertions read."""
    return {name for each in found if isinstance(each, Marker) for name in names_in(each.state)}


def write_carried(
    carried: Carried, builder: Builder, operands: Sequence[str], resolve: Resolver = no_names, *, big_endian: bool
) -> None:
    """Adds it to a listing. `big_endian` must be the SDK's own, or an expected state is read backwards."""
    if isinstance(carried, Marker):
        carried.write(builder, operands, big_endian, resolve)
    else:
        with builder.at(_PLACES.get(carried.origin, builder.place)):
            builder.lose(carried)


def as_comment(
    carried: Carried, operands: Sequence[str], big_endian: bool = False, resolve: Resolver = no_names
) -> str:
    """The comment that stands for it in an SDK's own OpenQASM export."""
    if isinstance(carried, LostAssertion):
        return f"// {carried.text}"
    if carried.inverted:
        return f"// {carried.lost(ONLY_INVERTED).text}"
    if carried.controls:
        return f"// {carried.lost('the OpenQASM export cannot put it under a control').text}"
    try:
        return f"//% {carried.statement(operands, big_endian, resolve)}"
    except Unsupported as problem:
        return f"// {carried.lost(f'the OpenQASM export cannot hold it: {problem}').text}"


def lost_at(name: str, place: Span | None, reason: str) -> LostAssertion:
    return LostAssertion(name, reason, origin_of(place) if place and place.source.path else "", place)


def origin_of(place: Span) -> str:
    file = re.sub(r"[^\w.-]", "_", PurePath(place.source.name).name)
    return f"{file}:{place.line}"


def from_label(label: object) -> Carried | None:
    """None for a label that is the user's own."""
    if not isinstance(label, str):
        return None
    match = _LABEL.fullmatch(label)
    if match is None:
        return LostAssertion.parse(label)
    marker = from_details(match["name"], int(match["width"]), match["details"])
    caveat = match["caveat"] or ""
    return replace(marker, controls=match["controls"] or "", inverted=bool(match["inverted"]), caveat=caveat)


def from_details(name: str, width: int, details: str) -> Marker:
    """A state that stands alone may leave its braces out."""
    match = _DETAILS.fullmatch(details.strip())
    if match is None:
        return Marker(name, width, state=details.strip())
    state, serial = (match["state"] or "").strip(), int(match["serial"] or 0)
    return Marker(name, width, match["similarity"] or "", state, match["origin"] or "", serial=serial)
