"""Assertions: their targets, thresholds and expected states."""

from __future__ import annotations

from collections.abc import Callable

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.assertion_forms import Part
from qdebug.language.program.conditions import DEFAULT_TOLERANCE
from qdebug.language.program.counts import joined_parts, keys_problem, table_problem
from qdebug.language.program.program import all_nodes, all_statements
from qdebug.language.program.values import Type
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.expressions import ExpressionChecker
from qdebug.language.qasm.checker.facts import is_kind, width_of
from qdebug.language.qasm.checker.operands import OperandChecker, numbers
from qdebug.language.qasm.findings import quoted
from qdebug.language.qasm.symbols import Fact
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Span

_AMPLITUDE = Fact(Type("complex"))


class AssertionChecker:
    """`statements` checks the circuit of an expected state."""

    def __init__(
        self,
        context: Context,
        expressions: ExpressionChecker,
        operands: OperandChecker,
        statements: Callable[[s.Body], None],
    ) -> None:
        self.context, self.expressions, self.operands = context, expressions, operands
        self.statements = statements

    def assertion(self, node: s.Assertion) -> None:
        if self.context.place.in_expected_state:
            self.context.error(
                "misplaced-statement", f"{self.context.place.unitary} cannot hold an assertion", node.span
            )
            return
        tolerance = self._tolerance(node.tolerance)
        if node.condition:
            from qdebug.language.qasm.checker.conditions import ConditionChecker

            ConditionChecker(self.context, self.operands).claim(node.condition)
        if node.counts:
            self._counts(node, tolerance)
        self._move_named_threshold(node)
        if node.threshold:
            self._threshold(node.threshold)
        facts = [self.operands.qubits(target) for target in node.targets]
        self.operands.check_distinct(list(zip(node.targets, facts, strict=True)))
        widths = [width for fact in facts if (width := width_of(fact)) is not None]
        width = sum(widths) if len(widths) == len(facts) else None
        least = node.form.least_qubits
        if width is not None and width < least:
            message = f"`{node.form.keyword}` needs at least {counted(least, 'qubit')}, but is given {width}"
            self.context.error("assertion-targets", message, node.span)
        elif isinstance(node.expected, s.Amplitudes):
            self._amplitudes(node.expected, width)
        elif isinstance(node.expected, s.Kets):
            self._kets(node.expected, width)
        elif node.expected:
            self._circuit(node.expected, facts, width)
        elif node.contract:
            from qdebug.language.qasm.checker.contracts import check_contract

            check_contract(self.context, self.operands, self.statements, node.contract)

    def _tolerance(self, written: e.Expression | None) -> float | None:
        if written is None:
            return DEFAULT_TOLERANCE
        tolerance = self.expressions.real(written)
        if tolerance is not None and tolerance < 0:
            self.context.error("invalid-threshold", "`atol` cannot be negative", written.span)
            return None
        return tolerance

    def _counts(self, node: s.Assertion, tolerance: float | None) -> None:
        widths = [self._counted_width(each) for each in node.registers]
        known = [width for width in widths if width is not None]
        is_sized = len(known) == len(widths)
        if is_sized and (error := keys_problem(node, known)):
            self.context.report(error.diagnostics[0])
            return
        values = [self.expressions.real(entry.probability) for entry in node.counts]
        if is_sized and tolerance is not None and None not in values:
            problem = table_problem([value or 0 for value in values], sum(known), tolerance)
            if problem:
                self.context.error("invalid-counts", problem, node.span)

    def _counted_width(self, register: e.Expression) -> int | None:
        fact = self.expressions.fact(register)
        is_named = all(isinstance(part, e.Reference) for part in joined_parts(register))
        if not is_named or (fact and not is_kind(fact, "bit", "qubit")):
            message = f"`assert-counts` counts `bit` variables or qubits, and {quoted(register.span.text)} is neither"
            self.context.error("type-mismatch", message, register.span)
            return None
        return width_of(fact)

    def _threshold(self, written: e.Expression) -> None:
        threshold = self.expressions.real(written)
        if threshold is not None and not 0 <= threshold <= 1:
            message = f"a similarity lies between 0 and 1, but this is {threshold:g}"
            self.context.error("invalid-threshold", message, written.span)

    def _move_named_threshold(self, node: s.Assertion) -> None:
        """Only its declaration tells the `s` of `assert-eq s, q {…}` from a target."""
        if Part.THRESHOLD not in node.form.parts or node.threshold or len(node.targets) < 2:
            return
        symbol = self.context.visible.get(node.targets[0].name)
        if symbol is not None and is_kind(symbol.fact, "float", "int", "uint", "array"):
            node.threshold, node.targets = node.targets[0], node.targets[1:]

    def _wrong_size(self, width: int, problem: str, span: Span) -> None:
        self.context.error("state-size", f"the assertion is on {counted(width, 'qubit')}, {problem}", span)

    def _amplitudes(self, expected: s.Amplitudes, width: int | None) -> None:
        self._coefficients(expected.values, expected)
        given = len(expected.values)
        if width is not None and given != 1 << min(width, 64):
            needed = f"{1 << width:,}" if width < 40 else f"2^{width}"
            self._wrong_size(width, f"so it needs {needed} amplitudes, not {given:,}", expected.span)

    def _kets(self, expected: s.Kets, width: int | None) -> None:
        self._coefficients(tuple([coefficient for coefficient, _ in expected.terms]), expected)
        for _, bits in expected.terms:
            if width is not None and len(bits) != width:
                self._wrong_size(width, f"but {quoted(f'|{bits}>')} has {counted(len(bits), 'bit')}", expected.span)
                return

    def _coefficients(self, values: tuple[e.Expression, ...], expected: e.Node) -> None:
        outer = self.context.place
        self.context.place = outer._replace(
            unitary="an expected state", unitary_depth=outer.depth + 1, in_expected_state=True
        )
        facts = [self.expressions.value_as(value, _AMPLITUDE) for value in values]
        self.context.place = outer
        if all(fact and fact.value == 0 for fact in facts):
            self.context.error("invalid-state", "every amplitude is 0, which is no state", expected.span)
        shadowed = [
            name
            for name in "ij"
            if name in self.context.visible and not is_kind(self.context.visible[name].fact, "qubit")
        ]
        for node in all_nodes(expected) if shadowed else ():
            if isinstance(node, e.Literal) and (name := node.span.text) in shadowed:
                message = f"in an expected state `{name}` is the imaginary unit, not the variable `{name}`"
                hint = f"write `1{name}` for the unit, or give the variable another name"
                self.context.findings.warn("imaginary-unit", message, node.span, hint)

    def _circuit(self, expected: s.Preparation, targets: list[Fact | None], width: int | None) -> None:
        place = self.context.place._replace(
            unitary="an expected state's circuit",
            unitary_depth=self.context.place.depth + 1,
            in_loop=False,
            in_expected_state=True,
        )
        with self.context.scope(place, expected.span):
            own: list[Fact | None] = []
            used: list[tuple[e.Reference, Fact | None]] = []
            for statement in expected.body:
                self.statements((statement,))
                if isinstance(statement, s.QubitDeclaration):
                    own.append(self.context.visible[statement.name].fact)
                elif isinstance(statement, s.GateCall):
                    used += [(operand, self.operands.qubits(operand)) for operand in statement.operands]
        widths = [size for fact in own if (size := width_of(fact)) is not None]
        if own and width is not None and len(widths) == len(own) and sum(widths) != width:
            self._wrong_size(width, f"but its circuit declares {sum(widths):,}", expected.span)
        elif sum(isinstance(each, s.QubitDeclaration) for each in all_statements(expected.body)) == len(own):
            self._require_within(
                used, own or targets, "the qubits that it declares" if own else "the assertion's targets"
            )

    def _require_within(
        self, used: list[tuple[e.Reference, Fact | None]], allowed: list[Fact | None], what: str
    ) -> None:
        if not all(map(numbers, allowed)):
            return
        inside = {qubit for fact in allowed for qubit in numbers(fact)}
        for operand, fact in used:
            if (stray := next((qubit for qubit in numbers(fact) if qubit not in inside), None)) is not None:
                message = f"this circuit acts on `{self.context.qubit_name(stray)}`, but may act only on {what}"
                self.context.error("state-size", message, operand.span)
                return
