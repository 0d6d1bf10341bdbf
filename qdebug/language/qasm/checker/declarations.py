"""Statements that introduce names."""

from __future__ import annotations

from collections.abc import Callable

from qdebug.language.gates.standard_names import STANDARD_LIBRARIES
from qdebug.language.program import statements as s
from qdebug.language.program.values import Qubits, Type
from qdebug.language.qasm.checker.calls import CallChecker
from qdebug.language.qasm.checker.context import Context, Place, Symbol, SymbolKind
from qdebug.language.qasm.checker.expressions import ExpressionChecker, OperandChecker, numbers
from qdebug.language.qasm.checker.facts import Fact, is_kind, some, total_width


class DeclarationChecker:
    """Checks declarations and definitions. `statements` checks the body of a definition."""

    def __init__(
        self,
        context: Context,
        expressions: ExpressionChecker,
        operands: OperandChecker,
        calls: CallChecker,
        statements: Callable[[s.Body], None],
    ) -> None:
        self.context, self.expressions, self.operands = context, expressions, operands
        self.calls, self.statements = calls, statements

    def require_global(self, what: str, statement: s.Statement) -> bool:
        if self.context.place.depth:
            self.context.error(
                "misplaced-statement", f"{what} only at the top level, outside every block", statement.span
            )
        return not self.context.place.depth

    def include(self, statement: s.Include) -> None:
        if not self.require_global("a file can be included", statement) and statement.path not in STANDARD_LIBRARIES:
            self.context.findings.incomplete = True

    def directive(self, statement: s.Directive) -> None:
        if statement.kind in ("defcal", "defcalgrammar"):
            self.require_global(f"`{statement.kind}` can stand", statement)

    def qubit_declaration(self, statement: s.QubitDeclaration) -> None:
        place, size = (
            self.context.place,
            self.expressions.constant(statement.size, "a size") if statement.size else None,
        )
        if not (place.in_expected_state or isinstance(place.definition, s.Subroutine)):
            self.require_global("outside a `def`, qubits can be declared", statement)
        fact = some("qubit")
        if statement.size and size is not None and size < 0:
            self.context.error("invalid-size", "a register's size cannot be negative", statement.size.span)
        elif statement.size is None or size is not None:
            # An expected state's qubits stand for the targets, so they count only if they are too many by themselves.
            if not place.in_expected_state or (size or 1) > self.context.findings.limits.max_qubits:
                self.context.count_qubits(1 if size is None else size, statement.span)
            fact = self.context.new_qubits(statement.name, size)
        self.context.declare(Symbol(statement.name, "qubit", statement.name_span, statement, fact=fact))

    def declaration(self, statement: s.Declaration) -> None:
        qualifier, fact = statement.qualifier, self.expressions.resolve_type(statement.type)
        if qualifier in ("input", "output"):
            self.require_global(f"an `{qualifier}` can be declared", statement)
        if statement.type.rank:
            self.context.error(
                "invalid-size", "only a parameter can leave its lengths open with `#dim`", statement.type.span
            )
        if statement.value:
            given = self.calls.stored(statement.value, fact, statement.name_span)
            if qualifier == "const" and given and given.value is not None:
                fact = given
            elif qualifier == "const" and not self.context.place.depth:
                self.expressions.require_constant(statement.value, f"`{statement.name}` is `const`")
        kind: SymbolKind = "variable" if qualifier is None or qualifier == "scratch" else qualifier
        self.context.declare(
            Symbol(statement.name, kind, statement.name_span, statement, None, fact, qualifier == "const")
        )

    def alias(self, statement: s.Alias) -> None:
        facts = [self.expressions.fact(part) for part in statement.parts]
        kind = next((fact.type.kind for fact in facts if fact), "")
        fact = None
        for part, each in zip(statement.parts, facts, strict=True):
            whole = self.context.visible[part.name].fact if part.name in self.context.visible else each
            if each and not (each.type.kind == kind and is_kind(whole, "qubit", "bit")):
                self.context.error(
                    "type-mismatch", "`let` names qubits or bits, and joins only like with like", part.span
                )
                break
        else:
            fact = facts[0] if len(facts) == 1 else self._joined(statement, facts, kind) if kind else None
        read_only = any(
            self.context.visible[part.name].read_only for part in statement.parts if part.name in self.context.visible
        )
        self.context.declare(Symbol(statement.name, "alias", statement.name_span, statement, None, fact, read_only))

    def _joined(self, statement: s.Alias, facts: list[Fact | None], kind: str) -> Fact:
        width = total_width(facts)
        if width is None or width > self.context.findings.limits.max_qubits:
            return some(kind)
        if kind == "qubit":
            self.operands.check_distinct(list(zip(statement.parts, facts, strict=True)))
        qubits = tuple([qubit for fact in facts for qubit in numbers(fact)])
        return Fact(Type(kind, width), Qubits(qubits) if qubits and len(qubits) == width else None)

    def declare_callables(self) -> list[s.GateDefinition | s.Subroutine]:
        """Gates and subroutines can be used anywhere, so they are known before anything is checked."""
        definitions = [
            each for each in self.context.program.statements if isinstance(each, (s.GateDefinition, s.Subroutine))
        ]
        by_name: dict[str, Symbol] = {}
        for node in definitions:
            kind: SymbolKind = (
                "gate" if isinstance(node, s.GateDefinition) else "extern" if node.body is None else "def"
            )
            symbol = self.context.callables[node] = Symbol(node.name, kind, node.name_span, node)
            if by_name.setdefault(node.name, symbol) is not symbol:
                self.context.report_duplicate(symbol, by_name[node.name])
            if self.context.symbols and not (isinstance(node, s.GateDefinition) and (node.unitary or node.channel)):
                self.context.symbols.definitions.append(symbol)
        return definitions

    def definition(self, node: s.GateDefinition | s.Subroutine) -> None:
        """Checks a definition's heading. The body waits until every global name is known."""
        if not self.require_global("gates and subroutines can be defined", node):
            self.context.findings.excused.add(node.name)
        elif isinstance(node, s.Subroutine):
            for spec in (*(parameter.type for parameter in node.parameters), node.returns):
                if spec:
                    self.context.signature_types[spec] = self.expressions.resolve_type(spec)

    def gate_body(self, node: s.GateDefinition) -> None:
        with self.context.scope(Place(definition=node, unitary=f"the gate `{node.name}`", unitary_depth=1), node.span):
            for each in node.parameters:
                self.context.declare(Symbol(each.name, "parameter", each.span, each, None, Fact(Type("float")), True))
            for each in node.qubits:
                self.context.declare(
                    Symbol(each.name, "parameter", each.span, each, None, self.context.new_qubits(each.name, None))
                )
            self.statements(node.body or ())

    def subroutine_body(self, node: s.Subroutine) -> None:
        with self.context.scope(Place(definition=node), node.span):
            for each in node.parameters if node.body is not None else ():
                assert each.type
                fact = self.context.signature_types[each.type]
                if is_kind(fact, "qubit") and fact.sized:
                    is_possible = (fact.type.width or 1) <= self.context.findings.limits.max_qubits
                    fact = self.context.new_qubits(each.name, fact.type.width) if is_possible else some("qubit")
                read_only = each.type.kind == "array" and not each.type.mutable
                self.context.declare(Symbol(each.name, "parameter", each.span, each, None, fact, read_only))
            self.statements(node.body or ())
