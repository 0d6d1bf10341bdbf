"""What each name in a program stands for, for editors."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from qdebug.language.program.expressions import Node
from qdebug.language.program.values import Type, Value
from qdebug.language.source.text import Source, Span

SymbolKind = Literal["qubit", "variable", "const", "input", "output", "alias", "parameter", "gate", "def", "extern"]


class Fact(NamedTuple):
    """What is known of a value before the program runs. Unless `sized`, only the kind of its type is."""

    type: Type
    value: Value | None = None
    sized: bool = True


@dataclass(slots=True, eq=False)
class Symbol:
    """A definition. `span` is its name, `node` its statement or parameter, and `scope` where it can be used.

    `scope` is None for a global name. `fact` is None for a gate or subroutine, and where the type is unknown.
    """

    name: str
    kind: SymbolKind
    span: Span
    node: Node
    scope: Span | None = None
    fact: Fact | None = None
    read_only: bool = False


@dataclass(slots=True)
class Symbols:
    """`references` maps each use of a name to its definition. Built-in names and `$n` have none."""

    definitions: list[Symbol] = field(default_factory=list)
    references: dict[Span, Symbol] = field(default_factory=dict)

    def at(self, source: Source, offset: int) -> Symbol | None:
        """The symbol that is defined or used at an offset; the end of its name counts."""
        places = [*((symbol.span, symbol) for symbol in self.definitions), *self.references.items()]
        return next((symbol for span, symbol in places if _covers(span, source, offset)), None)

    def uses(self, symbol: Symbol) -> list[Span]:
        return [span for span, target in self.references.items() if target is symbol]

    def visible_at(self, source: Source, offset: int) -> list[Symbol]:
        """The global symbols, and the local ones in scope; of two variables with one name, the inner."""
        found: dict[tuple[bool, str], Symbol] = {}
        for symbol in sorted(self.definitions, key=lambda each: each.scope.start if each.scope else -1):
            if symbol.scope is None or _covers(symbol.scope, source, offset):
                found[symbol.kind in ("gate", "def", "extern"), symbol.name] = symbol
        return list(found.values())


def _covers(span: Span, source: Source, offset: int) -> bool:
    return span.source is source and span.start <= offset <= span.end
