"""Where the text mentions each register, and how. It takes no run, so it works at any size."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, bodies
from qdebug.language.qasm.assertions.part import PartRole

Role = Literal["operand", "write", "condition", "alias", "other"]
Register = s.QubitDeclaration | s.Declaration


class Mention(NamedTuple):
    """`moment` orders mentions in time, where all of one outermost loop are at once; None may be at any time."""

    reference: e.Reference
    role: Role
    moment: int | None

    @property
    def element(self) -> int | None:
        """The one bit or qubit that is named outright."""
        subscripts = self.reference.subscripts
        entry = subscripts[0][0] if len(subscripts) == 1 == len(subscripts[0]) else None
        return entry.value if type(entry) is e.Literal and type(entry.value) is int and entry.value >= 0 else None


@dataclass(frozen=True, slots=True)
class _Scope:
    """Each name has its register, if it is one, and the definition that declares it."""

    names: ChainMap[str, tuple[Register, s.Statement | None] | None] = field(default_factory=ChainMap)
    definition: s.Statement | None = None
    loop: int | None = None


class Mentions:
    """`in_assertions` are the names whose values an assertion may read, and `in_contracts` all that a contract uses."""

    def __init__(self, program: Program) -> None:
        self.of: dict[Register, list[Mention]] = defaultdict(list)
        self.in_assertions: set[str] = set()
        self.in_contracts: set[str] = set()
        # Stim has no declarations, and numbers its qubits with gaps.
        self.unwritten = program.unseen_steps
        self._moment = 0
        self._aliased: set[str] = set()
        scope = _Scope()
        definitions = [each for each in program.statements if isinstance(each, (s.GateDefinition, s.Subroutine))]
        self._block(
            (each for each in program.statements if not isinstance(each, (s.GateDefinition, s.Subroutine))), scope
        )
        self._block(definitions, scope)
        if self.in_assertions & {*program.subroutines, *self._aliased}:
            self.in_assertions |= {each.name for each in self.of}

    def _block(self, body: Iterable[s.Statement], scope: _Scope) -> None:
        for statement in body:
            self._moment += 1
            is_loop = isinstance(statement, (s.For, s.While)) and scope.loop is None
            here = replace(scope, loop=self._moment) if is_loop else scope
            for reference, role in _references(statement):
                self._note(reference, role, here)
                indices = [each for part in reference.subscripts for each in part if type(each) is not e.Literal]
                for inner_reference, inner_role in _within(indices, "other") if role != "other" else ():
                    self._note(inner_reference, inner_role, here)
            if type(statement) is not s.GateCall:
                self._declare(statement, scope)
                for inner in bodies(statement):
                    self._block(inner, _inside(statement, here))

    def _note(self, reference: e.Reference, role: Role, scope: _Scope) -> None:
        if found := scope.names.get(reference.name):
            moment = (scope.loop or self._moment) if found[1] is scope.definition else None
            self.of[found[0]].append(Mention(reference, role, moment))

    def _declare(self, statement: s.Statement, scope: _Scope) -> None:
        if isinstance(statement, s.QubitDeclaration | s.Declaration):
            scope.names[statement.name] = statement, scope.definition
            self.of[statement] = []
        elif isinstance(statement, s.Alias):
            scope.names[statement.name] = None
            self._aliased.add(statement.name)
        elif isinstance(statement, s.Assertion):
            nodes = (node for part in statement.parts_in(PartRole.EXPECTATION) for node in all_nodes(part))
            self.in_assertions.update(node.name for node in nodes if isinstance(node, (e.Reference, e.Call)))
            self.in_contracts.update(each.name for each, _ in _within(statement.parts_in(PartRole.CIRCUIT), "other"))


def _inside(statement: s.Statement, scope: _Scope) -> _Scope:
    own: tuple[s.Parameter, ...] = (statement.variable,) if isinstance(statement, s.For) else ()
    if isinstance(statement, (s.GateDefinition, s.Subroutine)):
        own = statement.parameters + (statement.qubits if isinstance(statement, s.GateDefinition) else ())
        scope = replace(scope, definition=statement)
    return replace(scope, names=scope.names.new_child({each.name: None for each in own}))


def _references(statement: s.Statement) -> Iterator[tuple[e.Reference, Role]]:
    """Those of the statement itself, not of its blocks."""
    if isinstance(statement, (s.GateCall, s.Reset)):
        yield from ((operand, "operand") for operand in statement.operands)
        # Only a call in a parameter could act on a qubit or write a bit.
        if isinstance(statement, s.GateCall) and (statement.arguments or statement.modifiers):
            parts = (*statement.arguments, *statement.modifiers)
            yield from _within((each for each in parts if type(each) is not e.Literal), "other")
    elif isinstance(statement, s.Assignment):
        yield statement.target, "write"
        yield from _within([statement.value], "other")
    elif isinstance(statement, (s.If, s.While, s.Switch)):
        yield from _within([statement.subject if isinstance(statement, s.Switch) else statement.condition], "condition")
    elif isinstance(statement, s.Alias):
        yield from ((part, "alias") for part in statement.parts)
    elif isinstance(statement, s.Assertion):
        yield from ((target, "operand") for target in statement.targets)
        yield from _within(statement.parts_in(PartRole.SUBJECT, PartRole.CIRCUIT), "other")
    elif isinstance(statement, s.For):
        yield from _within([statement.values], "other")
    elif not bodies(statement) and not (isinstance(statement, s.Idle) and statement.kind == "barrier"):
        yield from _within([statement], "operand" if isinstance(statement, s.Idle) else "other")


def _within(roots: Iterable[e.Node], role: Role) -> Iterator[tuple[e.Reference, Role]]:
    """`sizeof` does not look at a value."""
    for root in roots:
        special: dict[e.Node, Role] = {}
        for node in all_nodes(root):
            if type(node) is e.Measure:
                special[node.operand] = "operand"
            elif type(node) is e.Call and node.name == "sizeof":
                special.update(dict.fromkeys(node.arguments, "other"))
            elif type(node) is e.Reference:
                yield node, special.get(node, role)
