"""The rules about qubits that nothing uses and bits that nothing sets, from where the text mentions them."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from qdebug.checks.lint.runs import Look, Trace, Walks
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, bodies
from qdebug.language.qasm.assertions.part import PartRole
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.trace import Operation

MentionRole = Literal["operand", "write", "condition", "alias", "other"]
_Declared = s.QubitDeclaration | s.Declaration


class Mention(NamedTuple):
    """One place where the text names a register.

    `moment` orders mentions in time. All in one outermost loop have the same, and None means at any time.
    """

    reference: e.Reference
    role: MentionRole
    moment: int | None

    @property
    def element(self) -> int | None:
        """The one bit or qubit that is named outright."""
        return self.reference.plain_index


@dataclass(frozen=True, slots=True)
class _MentionScope:
    """Each name has its register, if it is one, and the definition that declares it."""

    names: ChainMap[str, tuple[_Declared, s.Statement | None] | None] = field(default_factory=ChainMap)
    definition: s.Statement | None = None
    loop: int | None = None


class Mentions:
    """Where the text mentions each register, and how. It takes no run, so it works at any size.

    `in_assertions` are the names whose values an assertion may read, and `in_contracts` all that a contract uses.
    """

    def __init__(self, program: Program) -> None:
        self.of: dict[_Declared, list[Mention]] = defaultdict(list)
        self.in_assertions: set[str] = set()
        self.in_contracts: set[str] = set()
        # Stim has no declarations, and numbers its qubits with gaps.
        self.unwritten = program.unseen_steps
        self._moment = 0
        self._aliased: set[str] = set()
        scope = _MentionScope()
        definitions = [each for each in program.statements if isinstance(each, (s.GateDefinition, s.Subroutine))]
        self._block(
            (each for each in program.statements if not isinstance(each, (s.GateDefinition, s.Subroutine))), scope
        )
        self._block(definitions, scope)
        if self.in_assertions & {*program.subroutines, *self._aliased}:
            self.in_assertions |= {each.name for each in self.of}

    def _block(self, body: Iterable[s.Statement], scope: _MentionScope) -> None:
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

    def _note(self, reference: e.Reference, role: MentionRole, scope: _MentionScope) -> None:
        if found := scope.names.get(reference.name):
            moment = (scope.loop or self._moment) if found[1] is scope.definition else None
            self.of[found[0]].append(Mention(reference, role, moment))

    def _declare(self, statement: s.Statement, scope: _MentionScope) -> None:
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


def _inside(statement: s.Statement, scope: _MentionScope) -> _MentionScope:
    own: tuple[s.Parameter, ...] = (statement.variable,) if isinstance(statement, s.For) else ()
    if isinstance(statement, (s.GateDefinition, s.Subroutine)):
        own = statement.parameters + (statement.qubits if isinstance(statement, s.GateDefinition) else ())
        scope = replace(scope, definition=statement)
    return replace(scope, names=scope.names.new_child({each.name: None for each in own}))


def _references(statement: s.Statement) -> Iterator[tuple[e.Reference, MentionRole]]:
    """The references of the statement itself, not of its blocks."""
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


def _within(roots: Iterable[e.Node], role: MentionRole) -> Iterator[tuple[e.Reference, MentionRole]]:
    """The references inside these nodes. `sizeof` does not look at a value, so its argument has no role."""
    for root in roots:
        special: dict[e.Node, MentionRole] = {}
        for node in all_nodes(root):
            if type(node) is e.Measure:
                special[node.operand] = "operand"
            elif type(node) is e.Call and node.name == "sizeof":
                special.update(dict.fromkeys(node.arguments, "other"))
            elif type(node) is e.Reference:
                yield node, special.get(node, role)


def unmeasured_conditions(mentions: Mentions) -> Iterator[Diagnostic]:
    for declaration, own in mentions.of.items():
        if not isinstance(declaration, s.Declaration) or declaration.type.kind != "bit":
            continue
        if declaration.value or declaration.qualifier == "input" or any(each.role == "alias" for each in own):
            continue
        writes = _first_writes(own)
        for read in (each for each in own if each.role == "condition"):
            keys = list(writes) if read.element is None else [key for key in (None, read.element) if key in writes]
            first = min((writes[key] for key in keys), key=lambda each: each.moment or 0, default=None)
            if first is None or (first.moment and read.moment and read.moment < first.moment):
                yield _unmeasured(read, first)


def _first_writes(mentions: list[Mention]) -> dict[int | None, Mention]:
    writes = sorted((each for each in mentions if each.role == "write"), key=lambda each: each.moment or 0)
    return {each.element: each for each in reversed(writes)}


def _unmeasured(read: Mention, later: Mention | None) -> Diagnostic:
    span = read.reference.span
    name = read.reference.name + ("" if read.element is None else f"[{read.element}]")
    when = "has not been measured or set yet" if later else "is never measured or set"
    related = ((later.reference.span, "first written here"),) if later else ()
    message, advice = f"{name} {when}, so it is always 0 here", "measure into it before this condition"
    return Diagnostic("unmeasured-condition", message, span, "warning", advice, related=related)


def unused_qubits(mentions: Mentions, traces: list[Trace], walks: Walks) -> Iterator[Diagnostic]:
    """Reads the text first. Where that does not say which qubits it means, complete runs do."""
    sizes, touched = _usage(traces)
    for declaration, own in mentions.of.items():
        if not isinstance(declaration, s.QubitDeclaration) or declaration in mentions.unwritten:
            continue
        # A contract's gates are in no run.
        if declaration.name in mentions.in_contracts:
            continue
        if any(each.role == "operand" and not each.reference.subscripts for each in own):
            continue
        if any(each.element is None for each in own) and not (walks.are_complete and declaration in sizes):
            continue
        size = _size(declaration, sizes.get(declaration, set()) if walks.are_complete else set())
        used = touched[declaration] | {each.element for each in own if each.element is not None}
        if size is not None and len(used) < size:
            yield _unused(declaration, size, used)
        elif size is None and not own:
            yield _unused(declaration, 1, set())


def _size(declaration: s.QubitDeclaration, seen: set[int]) -> int | None:
    size = declaration.size
    if type(size) is e.Literal and type(size.value) is int:
        return size.value
    return 1 if size is None else max(seen, default=None)


def _usage(traces: list[Trace]) -> tuple[dict[s.QubitDeclaration, set[int]], dict[s.QubitDeclaration, set[int]]]:
    """The sizes that each declaration had, and which of its qubits were acted on or asserted."""
    sizes: dict[s.QubitDeclaration, set[int]] = {}
    touched: dict[s.QubitDeclaration, set[int]] = defaultdict(set)
    for trace in traces:
        for register in trace.qubits.registers:
            if register.declaration:
                sizes.setdefault(register.declaration, set()).add(register.size)
        for qubit in {q for event in trace.events if isinstance(event, (Operation, Look)) for q in event.qubits}:
            register = trace.qubits.register_of(qubit)
            if register.declaration:
                touched[register.declaration].add(qubit - register.start)
    return sizes, touched


def _unused(declaration: s.QubitDeclaration, size: int, used: set[int]) -> Diagnostic:
    names = declaration.name
    if used:
        table = QubitTable()
        table.add(declaration.name, size, declaration)
        names = table.names([index for index in range(size) if index not in used])
    message = f"no gate, measurement, reset or assertion uses {names}"
    return Diagnostic("unused-qubit", message, declaration.name_span, "warning")
