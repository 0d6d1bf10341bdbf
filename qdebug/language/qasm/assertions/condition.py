"""The parts of an `assert-that`: a condition in which functions such as `prob` take qubits, and a tolerance."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conditions import (
    ABOUT,
    COMPARISONS,
    CONDITION_FUNCTIONS,
    ORDERINGS,
    PAULIS,
    STATE_FUNCTIONS,
    asks_state,
    use_real_division,
)
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Type
from qdebug.language.qasm.assertions.part import AssertionScope, Part, PartRole
from qdebug.language.qasm.checker.calls import CallChecker
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.expressions import ExpressionChecker, OperandChecker
from qdebug.language.qasm.checker.facts import Fact, as_bits, is_kind
from qdebug.language.qasm.findings import misspelt, syntax_error
from qdebug.language.source.text import Span

if TYPE_CHECKING:
    from qdebug.language.qasm.parser.expressions import ExpressionParser
    from qdebug.language.qasm.printer import Printer

_NUMBER = Fact(Type("float"))


@e.tree_node
class AssertedCondition(Part):
    """An expression that must be true. It may ask about the state, and compare with `~=`."""

    test: e.Expression

    usage = "condition"
    functions = CONDITION_FUNCTIONS

    @classmethod
    def read(cls, parser: ExpressionParser, assertion: s.Assertion) -> Self:
        start = parser.cursor.start
        test = parser.expression()
        parser.refuse_assignment()
        for each in all_nodes(test):
            if isinstance(each, e.Binary):
                _refuse_misreading(each)
        if "/" in test.span.text:
            use_real_division(test)
        return cls(parser.cursor.since(start), test)

    def check(self, scope: AssertionScope) -> None:
        ConditionChecker(scope.context, scope.operands).claim(self.test)

    def text(self, printer: Printer) -> str:
        return printer.expression(self.test)


@e.tree_node
class Tolerance(Part):
    """How far apart two numbers may be and still count as equal."""

    value: e.Expression

    usage = "[atol=tolerance]"
    words = ("atol",)
    role = PartRole.EXPECTATION

    @classmethod
    def read(cls, parser: ExpressionParser, assertion: s.Assertion) -> Self | None:
        cursor = parser.cursor
        if cursor.word == "," and cursor.peek() == "atol":
            cursor.advance()
        # On a line of its own, this may be an assignment to the program's own `atol`.
        if cursor.word != "atol" or (cursor.on_new_line() and "atol" in cursor.declared):
            return None
        start = cursor.start
        cursor.advance()
        cursor.expect("=")
        value = parser.real()
        condition = assertion.find(AssertedCondition)
        if condition and not any(isinstance(n, e.Binary) and n.operator == ABOUT for n in all_nodes(condition)):
            message = "`atol` applies only to `~=`, which this condition does not use"
            raise syntax_error(message, cursor.since(start))
        return cls(cursor.since(start), value)

    def check(self, scope: AssertionScope) -> None:
        tolerance = scope.expressions.real(self.value)
        if tolerance is not None and tolerance < 0:
            scope.context.error("invalid-threshold", "`atol` cannot be negative", self.value.span)

    def text(self, printer: Printer) -> str:
        return f"atol={printer.real(self.value)}"

    def has_space_between(self, before: Span, after: Span) -> bool | None:
        return False if "=" in (before.text, after.text) else None


def _refuse_misreading(node: e.Binary) -> None:
    """These would treat a truth value as a number, and so could pass whatever the state."""
    compared = [side for side in (node.left, node.right) if isinstance(side, e.Binary) and side.operator in COMPARISONS]
    if not compared:
        return
    other = node.right if compared[0] is node.left else node.left
    is_number = isinstance(other, (e.Literal, e.Unary)) and other.span.text.lstrip("-")[:1].isdigit()
    if node.operator in (*ORDERINGS, ABOUT):
        message, hint = "comparisons do not chain", "write `a < x && x < b`"
    elif node.operator in ("^", "&", "|") and len(compared) == 1 and (is_number or asks_state(compared[0])):
        message, hint = f"`{node.operator}` binds less tightly than a comparison", "add brackets; a power is `**`"
    else:
        return
    raise syntax_error(f"{message}: this takes a truth value for a number", node.span, help=hint)


class ConditionChecker(ExpressionChecker):
    """`_within` is the function of the state whose arguments are being checked."""

    def __init__(self, context: Context, operands: OperandChecker) -> None:
        super().__init__(context, self._action)
        self._calls, self._operands = CallChecker(context, self, operands), operands
        self._within: str | None = None
        self._qubits_read = 0

    def claim(self, node: e.Expression) -> None:
        fact = self.classical(node)
        if is_kind(fact, "float", "complex") and asks_state(node):
            hint = "compare it with a number, as in `>= 0.9` or `~= 1`"
            self.context.error("type-mismatch", "expected a condition, but this is a number", node.span, hint)
        elif is_kind(fact, "array", "duration", "stretch"):
            self.condition(node)

    def fact(self, node: e.Expression) -> Fact | None:
        fact = super().fact(node)
        if self._within != "prob" or fact is None or fact.type.kind != "qubit":
            return fact
        self._qubits_read += 1
        return as_bits(fact)

    def combined(self, operator: str, left: Fact | None, right: Fact | None, span: Span) -> Fact | None:
        if operator != ABOUT:
            return super().combined(operator, left, right, span)
        super().combined("-", left, right, span)
        return Fact(Type("bool"))

    def _action(self, node: e.Call | e.Measure | e.DurationOf) -> Fact | None:
        if not isinstance(node, e.Call):
            message = "an assertion cannot measure" if isinstance(node, e.Measure) else "only a device knows this"
            self.context.error("side-effect", f"{message}; keep the result in a variable first", node.span)
            return None
        if node.name in self.context.program.subroutines:
            self._calls.call(node)
            message = "an assertion cannot call a subroutine; keep the result in a variable first"
            self.context.error("side-effect", message, node.span)
            return None
        if node.name in STATE_FUNCTIONS:
            return self._state_function(node)
        if node.name.upper() in PAULIS:
            return self._pauli(node)
        return self._calls.call(node, also_known=[*STATE_FUNCTIONS, *PAULIS])

    def _state_function(self, node: e.Call) -> Fact | None:
        if self._within:
            self.context.error("type-mismatch", f"`{node.name}` cannot stand inside `{self._within}`", node.span)
            return None
        self._within, self._qubits_read = node.name, 0
        facts = [self.fact(argument) for argument in node.arguments]
        self._within, hint = None, None
        if node.name == "negativity":
            is_right = len(facts) == 2 and all(fact is None or is_kind(fact, "qubit") for fact in facts)
            if is_right:
                self._operands.check_distinct(list(zip(node.arguments, facts, strict=True)))
        elif node.name == "expval":
            is_right = len(facts) == 1 and not is_kind(facts[0], "qubit", "bit")
        else:
            is_right = self._qubits_read > 0 or None in facts
            hint = "for how often measured bits have a value, use `assert-counts`"
        if not is_right:
            self.context.error("type-mismatch", STATE_FUNCTIONS[node.name].usage, node.span, hint)
        return _NUMBER

    def _pauli(self, node: e.Call) -> Fact | None:
        if node.name not in PAULIS:
            message = f"there is no function `{node.name}`"
            self.context.report(misspelt("undefined-name", message, node.name_span, [node.name.upper()]))
            return None
        if self._within != "expval":
            self.context.error("type-mismatch", f"`{node.name}` has a value only inside `expval(…)`", node.span)
            return None
        facts = [self.fact(argument) for argument in node.arguments]
        if not facts or not all(fact is None or is_kind(fact, "qubit") for fact in facts):
            self.context.error("type-mismatch", f"`{node.name}` takes qubits, as in `{node.name}(q[0])`", node.span)
        return _NUMBER
