"""The condition of an `assert-that`, in which `prob`, `expval` and `negativity` may take qubits."""

from __future__ import annotations

from qdebug.language.program import expressions as e
from qdebug.language.program.conditions import ABOUT, PAULIS, STATE_FUNCTIONS, asks_state
from qdebug.language.program.values import Type
from qdebug.language.qasm.checker.calls import CallChecker
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.expressions import ExpressionChecker
from qdebug.language.qasm.checker.facts import is_kind
from qdebug.language.qasm.checker.operands import OperandChecker
from qdebug.language.qasm.findings import misspelt
from qdebug.language.qasm.symbols import Fact
from qdebug.language.source.text import Span

_NUMBER = Fact(Type("float"))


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
        return Fact(Type("bit", fact.type.width), sized=fact.sized)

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
