"""A whole program, and ways to walk it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, TypeVar, cast

from qdebug.language.program.expressions import Call, Node
from qdebug.language.program.statements import (
    Assertion,
    Block,
    Body,
    Definition,
    For,
    GateCall,
    GateDefinition,
    If,
    Statement,
    Subroutine,
    Switch,
    SwitchCase,
    While,
)
from qdebug.language.program.values import Value
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Source, Span

if TYPE_CHECKING:
    from qdebug.language.gates.table import GateSpec
    from qdebug.language.qasm.assertions.lost import LostAssertion

_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a transpiler says that it put the qubits of its source circuit.

    For each of those qubits, `names` has its name there, and `initial` and `final` have the number of the qubit that
    holds it at the start and at the end. All other qubits are ancillas.
    """

    names: tuple[str, ...]
    initial: tuple[int, ...]
    final: tuple[int, ...]


@dataclass(eq=False, repr=False)
class Program:
    """A program that has passed its static checks, with the statements of its includes spliced in.

    `physical_qubits` are the numbers n of the `$n` that it uses, in order. `comments` are those of every file, in
    order, with their markers; `//%` pragmas are among them, but assertions written so are statements instead.

    `listing` is None for OpenQASM. Otherwise it is the OpenQASM that was generated from an SDK's circuit or from Quil,
    and no span is text to edit: statements stand at the line that made them, or else in the listing.
    """

    source: Source
    version: int
    statements: Body
    physical_qubits: tuple[int, ...] = ()
    comments: tuple[Span, ...] = ()
    warnings: list[Diagnostic] = field(default_factory=list)
    # The test that the last statement calls, if any: its variables are then the program's outputs.
    entry: Subroutine | None = None
    listing: Source | None = None
    # The name of the SDK whose circuit it was, if any.
    sdk: str | None = None
    layout: Layout | None = None
    # For each input of an SDK's circuit, by the name that it has there, such as `θ[0]`, its name here.
    input_names: dict[str, str] = field(default_factory=dict)
    # The values with which a script ran the circuit, by the inputs' names here.
    given_inputs: dict[str, Value] = field(default_factory=dict)
    # Assertions that it once had. Each leaves a check undecided.
    lost: tuple[LostAssertion, ...] = ()
    # Whose gates it can call beside the standard ones: a key of the gate table's `VENDOR_GATES`.
    vendor: str | None = None
    # Where its SDK does not group an outcome's bits by their variables: each group's name and width, from the left.
    key_fields: tuple[tuple[str, int], ...] = ()
    # Statements that a debugger does not stop at: each goes on with the line of the one before, or has no line.
    unseen_steps: frozenset[Statement] = frozenset()
    # For a contract's gates that run by themselves: the input that they get, in words.
    replayed: str | None = None

    def __repr__(self) -> str:
        return f"<Program {self.source.name}: {len(self.statements)} statements>"

    def built_in_gate(self, name: str, parameter_count: int | None = None) -> GateSpec | None:
        """What a name means here if the program does not define it."""
        return self._lookup(name, self.version, parameter_count, self.vendor)

    @cached_property
    def _lookup(self) -> Callable[[str, int, int | None, str | None], GateSpec | None]:
        # The table brings numpy with it, which is slow to import.
        from qdebug.language.gates.table import lookup

        return lookup

    @cached_property
    def gates(self) -> dict[str, GateDefinition]:
        """Its own definitions, which win over built-in gates. An `opaque` that names a built-in gate is that gate."""

        def declares_built_in(gate: GateDefinition) -> bool:
            spec = self.built_in_gate(gate.name, len(gate.parameters))
            shape = spec and (len(spec.parameters), spec.controls + spec.targets)
            is_opaque = gate.body is None and gate.unitary is None and gate.channel is None
            return is_opaque and shape == (len(gate.parameters), len(gate.qubits))

        return {s.name: s for s in self.statements if type(s) is GateDefinition and not declares_built_in(s)}

    @cached_property
    def has_channels(self) -> bool:
        """Whether noise is written in it that every run has. That of a `.stim` file acts only when it is asked for."""
        return any(type(each) is GateDefinition and each.channel for each in self.statements)

    def without_channels(self) -> Program:
        """The ideal program, in which each channel is a gate that does nothing."""
        if not self.has_channels:
            return self
        statements = (
            replace(each, body=(), channel=None) if type(each) is GateDefinition and each.channel else each
            for each in self.statements
        )
        return replace(self, statements=tuple(statements))

    @cached_property
    def subroutines(self) -> dict[str, Subroutine]:
        return {s.name: s for s in self.statements if type(s) is Subroutine}

    def callee(self, node: Node) -> Definition | None:
        """The program's own gate or subroutine that a node calls, if it is such a call."""
        if isinstance(node, GateCall):
            return self.gates.get(node.name)
        return self.subroutines.get(node.name) if isinstance(node, Call) else None

    def direct_callees(self, root: Node) -> list[Definition]:
        """The definitions that are called anywhere inside a node, each once."""
        return list(dict.fromkeys(filter(None, map(self.callee, all_nodes(root)))))

    def callees(self, root: Node) -> list[Definition]:
        """The definitions that a node calls, directly or not, the nearest first."""
        return reachable(self.direct_callees(root), self._callees_of_definition)

    def _callees_of_definition(self, definition: Definition) -> list[Definition]:
        if definition not in self._called_by:
            self._called_by[definition] = self.direct_callees(definition)
        return self._called_by[definition]

    def assertions_under(self, definition: Definition) -> list[Assertion]:
        """The assertions in a definition, and in all that it may call."""
        if definition not in self._assertions_under:
            reached = dict.fromkeys([definition, *self.callees(definition)])
            nodes = (node for each in reached for node in all_nodes(each))
            self._assertions_under[definition] = [node for node in nodes if isinstance(node, Assertion)]
        return self._assertions_under[definition]

    @cached_property
    def _called_by(self) -> dict[Definition, list[Definition]]:
        return {}

    @cached_property
    def _assertions_under(self) -> dict[Definition, list[Assertion]]:
        return {}


def bodies(statement: Statement) -> tuple[Body, ...]:
    """The blocks directly inside a statement; an assertion's expected circuit is not one."""
    if isinstance(statement, If):
        return statement.body, statement.otherwise
    if isinstance(statement, Switch):
        return tuple(case.body for case in statement.cases)
    if isinstance(statement, (Block, For, While, GateDefinition, Subroutine)) and statement.body is not None:
        return (statement.body,)
    return ()


def rewrite(body: Body, change: Callable[[Statement], Statement]) -> Body:
    """Puts `change(statement)` in the place of each statement, at any depth. For a tree not yet checked."""
    for statement in body:
        if type(statement) is GateCall:
            continue
        owners = statement.cases if isinstance(statement, Switch) else (statement,)
        for owner in owners:
            if isinstance(owner, (If, SwitchCase, Block, For, While, GateDefinition, Subroutine)) and owner.body:
                owner.body = rewrite(owner.body, change)
        if isinstance(statement, If):
            statement.otherwise = rewrite(statement.otherwise, change)
    return tuple(map(change, body))


def all_statements(body: Iterable[Statement]) -> Iterator[Statement]:
    """Each statement and those inside it, in the order written."""
    waiting = list(body)[::-1]
    while waiting:
        statement = waiting.pop()
        yield statement
        for inner in reversed(bodies(statement)):
            waiting.extend(reversed(inner))


def assertions_in(body: Iterable[Statement]) -> list[Assertion]:
    """The assertions among these statements and inside them, in the order written."""
    return [each for each in all_statements(body) if type(each) is Assertion]


def reachable(roots: Iterable[_Item], following: Callable[[_Item], Iterable[_Item]]) -> list[_Item]:
    """The roots and all that they lead to in any graph, each once, the nearest first."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for item in found:
        for each in following(item):
            if each not in seen:
                seen.add(each)
                found.append(each)
    return found


def all_nodes(root: Node) -> Iterator[Node]:
    """A node and every statement, expression and type inside it, parents first."""
    waiting: list[object] = [root]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Node):
            yield item
            waiting += _fields_backwards(cast(type, type(item)))(item)
        elif type(item) is tuple:
            waiting.extend(reversed(item))


@cache
def _fields_backwards(kind: type) -> Callable[[Node], tuple[object, ...]]:
    names = [each.name for each in reversed(fields(kind)) if not each.name.endswith("span")]
    return attrgetter(*names) if len(names) > 1 else lambda node: tuple([getattr(node, name) for name in names])
