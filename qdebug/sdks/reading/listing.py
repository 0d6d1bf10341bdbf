"""An SDK's circuit in neutral form: generated OpenQASM 3, with what OpenQASM cannot say kept beside it."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace

from qdebug.language.gates.channel import Channel
from qdebug.language.gates.gate import Unitary
from qdebug.language.gates.matrices import Matrix
from qdebug.language.program.program import Layout, Program, all_statements
from qdebug.language.program.statements import Assertion, GateDefinition, Statement, While
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.qasm.frontend import analyse
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span

HEADER = "OPENQASM 3.0;"
_ORIGIN = re.compile(r"// (?:lost \S+ \()?([\w.-]*:\d+)")


@dataclass(slots=True)
class Listing:
    """`text` has one statement a line. `places` says, by line, where a statement came from, if that is known.

    A gate named in `matrices` or `channels` has an empty body in the text; its first operand is the lowest bit.
    `original` is the script or the Quil that it was made from.
    """

    title: str
    text: str
    places: dict[int, Span] = field(default_factory=dict)
    matrices: dict[str, Matrix] = field(default_factory=dict)
    warnings: list[Diagnostic] = field(default_factory=list)
    original: Source | None = None
    layout: Layout | None = None
    sdk: str | None = None
    key_fields: tuple[tuple[str, int], ...] = ()
    input_names: dict[str, str] = field(default_factory=dict)
    channels: dict[str, Channel] = field(default_factory=dict)

    def origins(self) -> set[str]:
        """Where its assertions, and the lost ones, were made: each like `bell.py:12`."""
        return set(_ORIGIN.findall(self.text))

    def add_records(self, losses: Iterable[LostAssertion]) -> None:
        for lost in losses:
            self.text += f"// {lost.text}\n"
            if lost.span:
                self.places[self.text.count("\n")] = lost.span

    def without_assertions(self, places: Container[Span]) -> Listing:
        lines = [
            "" if line.lstrip().startswith(("assert-", "// lost ")) and self.places.get(number) in places else line
            for number, line in enumerate(self.text.split("\n"), 1)
        ]
        return replace(self, text="\n".join(lines))


def to_program(listing: Listing, limits: Limits | None = None) -> Program:
    """Statements stand at their places. Without an original, the listing is the program's source.

    Names and expressions keep their spans in the listing, so their text is always OpenQASM.
    """
    generated = Source(f"<{listing.title}>", listing.text, is_generated=True)
    analysis = analyse(generated, limits=limits)
    if analysis.errors:
        raise InputError.of(_moved(found, listing) for found in analysis.errors)
    program, assertion_lines = analysis.program, set()
    for statement in all_statements(program.statements):
        if isinstance(statement, GateDefinition) and statement.name in listing.matrices:
            _give_matrix(statement, listing.matrices[statement.name])
        elif isinstance(statement, GateDefinition) and statement.name in listing.channels:
            _give_channel(statement, listing.channels[statement.name])
        elif isinstance(statement, Assertion):
            assertion_lines.add(statement.span.line)
        if place := listing.places.get(statement.span.line):
            _move(statement, place)
    # Only in assertions is the OpenQASM the user's own; a warning about the rest is nothing that they could act on.
    warnings = [_moved(found, listing) for found in program.warnings if found.line in assertion_lines]
    return replace(
        program,
        source=listing.original or generated,
        comments=(),
        warnings=listing.warnings + warnings,
        listing=generated,
        layout=listing.layout,
        sdk=listing.sdk,
        key_fields=listing.key_fields,
        input_names=listing.input_names,
        lost=tuple(
            replace(each, span=listing.places.get(each.span.line, each.span)) for each in program.lost if each.span
        ),
    )


def _give_matrix(definition: GateDefinition, matrix: Matrix) -> None:
    if matrix.shape != (1 << len(definition.qubits),) * 2:
        raise InputError("invalid-matrix", f"the matrix of `{definition.name}` has the wrong size", definition.span)
    definition.body, definition.unitary = None, Unitary(matrix, definition.name)


def _give_channel(definition: GateDefinition, channel: Channel) -> None:
    if channel.width != len(definition.qubits):
        raise InputError("invalid-matrix", f"the channel `{definition.name}` has the wrong size", definition.span)
    definition.body, definition.channel = None, channel


def _move(statement: Statement, place: Span) -> None:
    """Gives a statement its place, and also the parts of it that errors point at while the program runs."""
    statement.span = place
    if isinstance(statement, Assertion):
        for part in statement.parts:
            part.span = place
    elif isinstance(statement, While):
        statement.condition.span = place


def _moved(found: Diagnostic, listing: Listing) -> Diagnostic:
    place = listing.places.get(found.line)
    return replace(found, span=place, replacement=None, related=()) if place else found
