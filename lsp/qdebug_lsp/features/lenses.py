"""Commands above a program and above each of its tests. The editor carries them out."""

from __future__ import annotations

from dataclasses import dataclass

from qdebug.language.program.statements import Directive, GateDefinition, Include, Subroutine
from qdebug.language.source.text import Span
from qdebug_lsp.simulation.verdicts import written_assertions
from qdebug_lsp.workspace import View


@dataclass(frozen=True, slots=True)
class Lens:
    span: Span
    title: str
    command: str
    test: str | None = None


def lenses(view: View) -> list[Lens]:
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


def _is_program(view: View) -> bool:
    """A file of definitions has nothing to run."""
    return not all(
        isinstance(each, (GateDefinition, Subroutine, Include, Directive)) for each in view.program.statements
    )
