"""The structure of a file: its symbols, what can be folded, and what can be run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from qdebug.language.program.statements import Directive, GateDefinition, Include, Named, Subroutine
from qdebug.language.qasm.checker.context import Symbol
from qdebug.language.source.text import Span
from qdebug_lsp.features.signatures import declaration_of
from qdebug_lsp.simulation.verdicts import written_assertions
from qdebug_lsp.workspace import FileView


@dataclass(frozen=True, slots=True)
class OutlineEntry:
    """A declaration, with those inside it."""

    symbol: Symbol
    detail: str
    children: list[OutlineEntry] = field(default_factory=list)


class Fold(NamedTuple):
    """Lines that can be folded, counted from 1. The first stays in sight."""

    first: int
    last: int
    is_comment: bool


def outline(view: FileView) -> list[OutlineEntry]:
    """Declarations; those in a gate or a subroutine are its children."""
    definitions = view.unit.analysis.symbols.definitions
    own = {
        each.span.start: each
        for each in definitions
        if each.span.source is view.source and isinstance(each.node, Named)
    }
    entries: list[OutlineEntry] = []
    for start in sorted(own):
        entry = OutlineEntry(own[start], declaration_of(own[start], view.program.version))
        is_inside = entries and start < entries[-1].symbol.node.span.end
        (entries[-1].children if is_inside else entries).append(entry)
    return entries


def folds(view: FileView) -> list[Fold]:
    return sorted(each for each in (*_blocks(view), *_comments(view)) if each.last > each.first)


def _blocks(view: FileView) -> Iterator[Fold]:
    """Blocks are found by their braces, so broken code folds too. The line of the `}` stays in sight."""
    opened = []
    for kind, span in view.tokens:
        if span.text == "{":
            opened.append(span.line)
        elif span.text == "}" and opened:
            yield Fold(opened.pop(), span.line - 1, False)
        elif kind == "verbatim":
            yield Fold(span.line, view.source.line_of(span.end) - 1, False)


def _comments(view: FileView) -> Iterator[Fold]:
    source, lines = view.source, []
    for span in (each.span for each in view.tokens if each.kind == "comment"):
        if span.text.startswith("/*"):
            yield Fold(span.line, source.line_of(span.end), True)
        elif source.line_span(span.line).start == span.start:
            lines.append(span.line)
    for _, run in groupby(enumerate(lines), key=lambda each: each[1] - each[0]):
        numbers = [line for _, line in run]
        yield Fold(numbers[0], numbers[-1], True)


@dataclass(frozen=True, slots=True)
class Lens:
    """A command that the editor shows above `span`. `test` is the test that it runs, if any."""

    span: Span
    title: str
    command: str
    test: str | None = None


def lenses(view: FileView) -> list[Lens]:
    """Commands above the program and above each of its tests. The editor carries them out."""
    found = []
    if _is_program(view):
        top = next((each.span for each in view.tokens if each.kind != "comment"), Span(view.source, 0, 0))
        titles = ("Run", "Check", "Debug") if written_assertions(view.program) else ("Run", "Debug")
        found += [Lens(top, title, f"qdebug.{title.lower()}") for title in titles]
    for test in view.unit.suite.tests:
        place = test.definition.name_span
        found.append(Lens(place, "Run test", "qdebug.runTest", test.name))
        found.append(Lens(place, "Debug test", "qdebug.debugTest", test.name))
    return found


def _is_program(view: FileView) -> bool:
    """Whether the file has anything to run besides definitions."""
    return not all(
        isinstance(each, (GateDefinition, Subroutine, Include, Directive)) for each in view.program.statements
    )
