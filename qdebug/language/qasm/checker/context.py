"""What the parts of the checker share: what each name stands for, the kind of place, and the findings."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from qdebug.language.program.expressions import Node, Reference, TypeSpec
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Alias, Declaration, GateDefinition, QubitDeclaration, Subroutine
from qdebug.language.program.values import CONSTANTS, Qubits, Type
from qdebug.language.qasm.checker.call_graph import CallGraph
from qdebug.language.qasm.checker.facts import Fact
from qdebug.language.qasm.findings import Findings, misspelt
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Source, Span

SymbolKind = Literal["qubit", "variable", "const", "input", "output", "alias", "parameter", "gate", "def", "extern"]
# Faults of a value, not of the text. They do not count where constants show that the code cannot run.
_WHEN_RUN = frozenset({"index-out-of-range", "arithmetic", "repeated-operand", "size-mismatch", "state-size"})


@dataclass(slots=True, eq=False, repr=False)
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


@dataclass(slots=True, eq=False, repr=False)
class Symbols:
    """For editors. `references` maps each use of a name to its definition; built-in names and `$n` have none."""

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


class Place(NamedTuple):
    """`unitary` names the construct, if any, that allows only gates here; it cannot assign to names outside itself."""

    span: Span | None = None
    depth: int = 0
    definition: GateDefinition | Subroutine | None = None
    unitary: str | None = None
    unitary_depth: int = 0
    in_loop: bool = False
    in_expected_state: bool = False
    conditional: bool = False
    runs: bool = True

    def apart(self, what: str) -> Place:
        """The place inside `what`, a part of an assertion that must be unitary and never acts on the state."""
        return self._replace(unitary=what, unitary_depth=self.depth + 1, in_loop=False, in_expected_state=True)


class Context:
    """The state of one check: the names in scope, the kind of place, and the numbers of the qubits."""

    def __init__(self, program: Program, findings: Findings, symbols: Symbols | None = None) -> None:
        self.program, self.findings, self.symbols = program, findings, symbols
        self.place = Place()
        self.graph = CallGraph(findings)
        self.signature_types: dict[TypeSpec, Fact] = {}
        self.visible: dict[str, Symbol] = {}
        self.global_qubits: dict[str, Sequence[int]] = {}
        self.depth_of: dict[Symbol, int] = {}
        self.callables: dict[Node, Symbol] = {}
        self.physical_qubits: list[int] = []
        self._hidden: list[tuple[str, Symbol | None]] = []
        self._out_of_scope: dict[str, Symbol] = {}
        self._unknown: set[str] = set()
        self._registers: list[tuple[int, str, bool]] = []
        self._numbered = self._declared_qubits = 0

    def report(self, found: Diagnostic) -> None:
        if self.place.runs or found.code not in _WHEN_RUN:
            self.findings.add(found)

    def error(self, code: str, message: str, span: Span, help: str | None = None) -> None:
        self.report(Diagnostic(code, message, span, help=help))

    def require_collapsible(self, what: str, span: Span) -> None:
        """Notes a statement that cannot be undone, and reports it if only gates may stand here."""
        if self.place.unitary:
            hint = None if self.place.in_expected_state else "use a `def` in place of the gate"
            self.error("not-unitary", f"{self.place.unitary} must be unitary, so it cannot {what}", span, hint)
        elif isinstance(self.place.definition, Subroutine) and self.place.runs:
            self.graph.collapses.setdefault(self.place.definition, span)

    @contextmanager
    def scope(self, place: Place, span: Span) -> Iterator[None]:
        outer, mark = self.place, len(self._hidden)
        self.place = place._replace(span=span, depth=outer.depth + 1)
        yield
        while len(self._hidden) > mark:
            name, hidden = self._hidden.pop()
            self._out_of_scope[name] = self.visible.pop(name)
            if hidden:
                self.visible[name] = hidden
        self.place = outer

    def declare(self, symbol: Symbol) -> None:
        earlier, around = self.visible.get(symbol.name), self.place.span
        if earlier and self.depth_of[earlier] == self.place.depth:
            self.report_duplicate(symbol, earlier)
            if earlier.fact != symbol.fact:
                symbol.fact = None  # Later uses could mean either.
        if around:
            symbol.scope = Span(around.source, symbol.span.start, around.end)
            self._hidden.append((symbol.name, earlier))
        else:
            self._note_global(symbol)
        self.visible[symbol.name], self.depth_of[symbol] = symbol, self.place.depth
        if self.symbols and _is_written(symbol):
            self.symbols.definitions.append(symbol)

    def _note_global(self, symbol: Symbol) -> None:
        value = symbol.fact and symbol.fact.value
        self.global_qubits[symbol.name] = value.indices if isinstance(value, Qubits) else ()

    def report_duplicate(self, symbol: Symbol, earlier: Symbol) -> None:
        message = f"`{symbol.name}` is already declared, {_where(earlier.span, symbol.span)}"
        if earlier.span == symbol.span:
            message = f"`{symbol.name}` is declared again, because its file is included twice"
        self.report(
            Diagnostic("duplicate-name", message, symbol.span, related=((earlier.span, "first declared here"),))
        )

    def note_use(self, span: Span, symbol: Symbol | None) -> None:
        if self.symbols and symbol and _is_written(symbol):
            self.symbols.references[span] = symbol

    def is_excused(self, name: str) -> bool:
        return self.findings.incomplete or self.findings.full or name in self.findings.excused

    def resolve(self, reference: Reference) -> Symbol | None:
        """The symbol of a name. None for a built-in constant, and for a name that is not declared, which it reports."""
        name = reference.name
        if name[0] == "$":
            return self.visible.get(name) or self._physical_qubit(reference)
        symbol = self.visible.get(name)
        if self.symbols:
            self.note_use(reference.name_span, symbol)
        if symbol is None and name not in CONSTANTS and name not in self._unknown and not self.is_excused(name):
            found = self._undefined(name, reference.name_span)
            self.report(found)
            if not found.replacement:
                self._unknown.add(name)  # One declaration mends every use, so one message is enough.
        return symbol

    def _undefined(self, name: str, span: Span) -> Diagnostic:
        declarations = (
            each for each in self.program.statements if isinstance(each, (QubitDeclaration, Declaration, Alias))
        )
        if later := next((each.name_span for each in declarations if each.name == name), None):
            message = f"`{name}` is used before its declaration, {_where(later, span)}"
            return Diagnostic("undefined-name", message, span, related=((later, "declared here"),))
        if gone := self._out_of_scope.get(name):
            message = f"`{name}` is not declared here: the one {_where(gone.span, span)} is local to its block"
            return Diagnostic("undefined-name", message, span, related=((gone.span, "declared here"),))
        if name in self.program.gates or name in self.program.subroutines:
            what = "a gate" if name in self.program.gates else "a subroutine"
            return Diagnostic("undefined-name", f"`{name}` is {what}, not a variable or a qubit", span)
        known = [each for each in (*self.visible, "pi", "tau", "euler", "true", "false") if each[0] != "$"]
        return misspelt("undefined-name", f"`{name}` is not declared", span, known)

    def _physical_qubit(self, reference: Reference) -> Symbol:
        name = reference.name
        self.count_qubits(1, reference.span)
        self.physical_qubits.append(int(name[1:]))
        symbol = self.visible[name] = Symbol(
            name, "qubit", reference.span, reference, None, self.new_qubits(name, None)
        )
        self.depth_of[symbol] = 0
        self._note_global(symbol)
        return symbol

    def count_qubits(self, number: int, span: Span) -> None:
        self._declared_qubits += number
        total, limits = self._declared_qubits, self.findings.limits
        if total > limits.max_qubits:
            shown = f"{total:,}" if total < 10**18 else f"about 2^{total.bit_length() - 1}"
            raise limits.exceeded("max_qubits", f"the program declares {shown} qubits", span)

    def new_qubits(self, name: str, size: int | None) -> Fact:
        """Qubits get numbers of the checker's own, so that it can tell when two operands overlap."""
        first = self._numbered
        self._numbered += 1 if size is None else size
        self._registers.append((first, name, size is None))
        return Fact(Type("qubit", size), Qubits(range(first, self._numbered), size is None))

    def qubit_name(self, number: int) -> str:
        first, name, scalar = self._registers[bisect_right(self._registers, number, key=lambda each: each[0]) - 1]
        return name if scalar else f"{name}[{number - first}]"


def _is_written(symbol: Symbol) -> bool:
    """Editors are not told of the names that stand in for a vendor's statements."""
    return symbol.span.text == symbol.name


def _where(span: Span, seen_from: Span) -> str:
    return f"at line {span.line}" + ("" if span.source is seen_from.source else f" of `{span.source.name}`")
