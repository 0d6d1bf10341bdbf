"""The part of an `assert-op` that follows its qubits: two blocks, and perhaps a `where`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_statements
from qdebug.language.qasm.assertions.part import AssertionScope, Part, PartRole
from qdebug.language.qasm.checker.calls import CallChecker
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.declarations import DeclarationChecker
from qdebug.language.qasm.checker.expressions import ExpressionChecker, OperandChecker
from qdebug.language.qasm.checker.facts import Fact, as_bits, is_kind
from qdebug.language.qasm.checker.statements import ControlFlowChecker
from qdebug.language.qasm.lexer import ASSIGNMENTS

if TYPE_CHECKING:
    from qdebug.language.qasm.parser.cursor import Cursor
    from qdebug.language.qasm.parser.expressions import ExpressionParser
    from qdebug.language.qasm.printer import Printer


@e.tree_node
class ContractBlocks(Part):
    """Unless the `specification` is a circuit, it is assignments that read qubits as integers."""

    body: s.Block
    specification: s.Block
    is_circuit: bool
    where: e.Expression | None = None

    usage = "{ gates } == { specification } [where condition]"
    words = ("where",)
    role = PartRole.CIRCUIT

    @classmethod
    def read(cls, parser: ExpressionParser, assertion: s.Assertion) -> Self:
        """The `where` may also stand before the blocks."""
        cursor = parser.cursor
        start = cursor.start
        where = _where(parser)
        body = _block(parser, "`,` or the gates to check, in braces")
        if not cursor.accept("=="):
            raise cursor.unexpected("`==` and what the gates should do, in braces")
        version = cursor.version
        # Version 2 has no assignments, and its `^` and `/` are for angles.
        cursor.version = 3 if _assigns(cursor) else version
        try:
            specification = _block(parser, "what the gates should do, in braces")
        finally:
            cursor.version = version
        # On a line of its own, `where` may be a variable of the program.
        if where is None and not (cursor.on_new_line() and "where" in cursor.declared):
            where = _where(parser)
        is_circuit = any(map(_acts_on_qubits, all_statements(specification.body)))
        return cls(cursor.since(start), body, specification, is_circuit, where)

    def check(self, scope: AssertionScope) -> None:
        context, rules = scope.context, RuleChecker(scope.context, scope.operands)
        place = context.place.apart(f"a block of `{scope.assertion.form.keyword}`")
        with context.scope(place, self.body.span):
            scope.check_statements(self.body.body)
        with context.scope(place, self.specification.span):
            check = scope.check_statements if self.is_circuit else rules.statements
            check(self.specification.body)
        if self.where:
            rules.condition(self.where)

    def text(self, printer: Printer) -> str:
        printed = printer.circuit if self.is_circuit else printer.assignments
        blocks = f"{printer.circuit(self.body.body)} == {printed(self.specification.body)}"
        return f"{blocks} where {printer.expression(self.where)}" if self.where else blocks


def _where(parser: ExpressionParser) -> e.Expression | None:
    if not parser.cursor.accept("where"):
        return None
    parser.in_logic = True
    try:
        return parser.expression()
    finally:
        parser.in_logic = False


def _block(parser: ExpressionParser, expected: str) -> s.Block:
    start = parser.cursor.start
    if parser.cursor.word != "{":
        raise parser.cursor.unexpected(expected)
    body = parser.block()
    return s.Block(parser.cursor.since(start), body)


def _assigns(cursor: Cursor) -> bool:
    """Whether the block that opens here holds an assignment."""
    depth = 1
    for _, word in cursor.upcoming():
        depth += (word == "{") - (word == "}")
        if word in ASSIGNMENTS or not depth:
            return depth > 0
    return False


def _acts_on_qubits(statement: s.Statement) -> bool:
    if isinstance(statement, s.GateCall):
        return bool(statement.operands)
    return isinstance(statement, s.ExpressionStatement) and isinstance(statement.value, e.Call)


class RuleChecker(ExpressionChecker):
    """Checks assignments and conditions in which qubits stand for their bits."""

    def __init__(self, context: Context, operands: OperandChecker) -> None:
        super().__init__(context, self._action)
        self._operands, self._calls = operands, CallChecker(context, self, operands)
        self._flow = ControlFlowChecker(context, self, self.statements)
        self._declarations = DeclarationChecker(context, self, operands, self._calls, self.statements)

    def fact(self, node: e.Expression) -> Fact | None:
        fact = super().fact(node)
        if fact is None or fact.type.kind != "qubit":
            return fact
        return as_bits(fact)

    def value_as(self, node: e.Expression, wanted: Fact | None) -> Fact | None:
        """A rule converts between integers of any widths."""
        if is_kind(wanted, "int", "uint", "bit"):
            self.classical(node)
            return None
        return super().value_as(node, wanted)

    def statements(self, body: s.Body) -> None:
        for statement in body:
            match statement:
                case s.Assignment():
                    self._assignment(statement)
                case s.Declaration():
                    self._declarations.declaration(statement)
                case s.If():
                    self._flow.if_statement(statement)
                case s.For():
                    self._flow.for_loop(statement)
                case s.Block():
                    with self.context.scope(self.context.place, statement.span):
                        self.statements(statement.body)
                case s.GateCall(name="gphase", arguments=[angle], modifiers=(), bystanders=()):
                    self.classical(angle)
                case _:
                    message = "a block of assignments can hold only those, declarations, `if`, `for` and `gphase`"
                    self.context.error("misplaced-statement", message, statement.span)

    def _assignment(self, statement: s.Assignment) -> None:
        symbol = self.context.visible.get(statement.target.name)
        if symbol and is_kind(symbol.fact, "qubit"):
            self._operands.qubits(statement.target)
            self.classical(statement.value)
        else:
            self._calls.assignment(statement)

    def _action(self, node: e.Call | e.Measure | e.DurationOf) -> Fact | None:
        if isinstance(node, e.Call) and node.name not in self.context.program.subroutines:
            return self._calls.call(node)
        what = "call a subroutine" if isinstance(node, e.Call) else "measure"
        self.context.error("side-effect", f"the assignments and the `where` of a contract cannot {what}", node.span)
        return None
