"""The blocks and the `where` of an `assert-op`."""

from __future__ import annotations

from collections.abc import Callable

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.values import Type
from qdebug.language.qasm.checker.calls import CallChecker
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.control_flow import ControlFlowChecker
from qdebug.language.qasm.checker.declarations import DeclarationChecker
from qdebug.language.qasm.checker.expressions import ExpressionChecker
from qdebug.language.qasm.checker.facts import is_kind
from qdebug.language.qasm.checker.operands import OperandChecker
from qdebug.language.qasm.symbols import Fact


def check_contract(
    context: Context, operands: OperandChecker, statements: Callable[[s.Body], None], node: s.ContractBlocks
) -> None:
    """`statements` checks a circuit."""
    place = context.place._replace(
        unitary="a block of `assert-op`",
        unitary_depth=context.place.depth + 1,
        in_loop=False,
        in_expected_state=True,
    )
    rules = RuleChecker(context, operands)
    for block in (node.body, node.specification):
        with context.scope(place, block.span):
            if block is node.body or node.is_circuit:
                statements(block.body)
            else:
                rules.statements(block.body)
    if node.where:
        rules.condition(node.where)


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
        return Fact(Type("bit", fact.type.width), sized=fact.sized)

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
