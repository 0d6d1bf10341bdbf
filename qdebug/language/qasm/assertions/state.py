"""The parts that name qubits and a state for them: targets, a threshold, and amplitudes, kets or a circuit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_nodes, all_statements
from qdebug.language.program.values import Type
from qdebug.language.qasm.assertions.part import AssertionScope, Part, PartRole
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.expressions import Operand, numbers
from qdebug.language.qasm.checker.facts import Fact, is_kind, total_width
from qdebug.language.qasm.findings import ParseError
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import counted, quoted
from qdebug.language.source.text import Span

if TYPE_CHECKING:
    from qdebug.language.qasm.parser.cursor import Cursor
    from qdebug.language.qasm.parser.expressions import ExpressionParser
    from qdebug.language.qasm.printer import Printer

_AMPLITUDE = Fact(Type("complex"))
_KetTerm = tuple[e.Expression | None, e.Ket]


@e.tree_node
class Targets(Part):
    """The qubits that an assertion speaks of. The first is the least significant bit."""

    references: tuple[e.Reference, ...]

    usage = "qubits"
    role = PartRole.OPERANDS

    @classmethod
    def read(cls, parser: ExpressionParser, assertion: s.Assertion) -> Self:
        start = parser.cursor.start
        references = parser.cursor.one_or_more(parser.reference)
        return cls(parser.cursor.since(start), references)

    def disambiguate(self, context: Context, assertion: s.Assertion) -> None:
        """Only its declaration tells the `s` of `assert-eq s, q {…}` from a target."""
        if len(self.references) < 2 or Threshold not in assertion.form.parts or assertion.find(Threshold):
            return
        first = self.references[0]
        symbol = context.visible.get(first.name)
        if symbol is not None and is_kind(symbol.fact, "float", "int", "uint", "array"):
            place = assertion.parts.index(self)
            assertion.parts = (*assertion.parts[:place], Threshold(first.span, first), *assertion.parts[place:])
            self.references = self.references[1:]

    def check(self, scope: AssertionScope) -> None:
        """The targets of all parts have been checked together."""

    def text(self, printer: Printer) -> str:
        return printer.joined(self.references)

    @property
    def targets(self) -> tuple[e.Reference, ...]:
        return self.references


@e.tree_node
class Threshold(Part):
    """The similarity from which two states count as equal."""

    value: e.Expression

    usage = "[similarity,]"
    role = PartRole.EXPECTATION

    @classmethod
    def read(cls, parser: ExpressionParser, assertion: s.Assertion) -> Self | None:
        if not _at_threshold(parser.cursor):
            return None
        parser.in_state = True
        value = parser.expression()
        parser.in_state = False
        if _has_ket(value):
            raise _invalid("the expected state goes in braces, after the qubits", value.span)
        parser.cursor.expect(",")
        return cls(value.span, value)

    def check(self, scope: AssertionScope) -> None:
        threshold = scope.expressions.real(self.value)
        if threshold is not None and not 0 <= threshold <= 1:
            message = f"a similarity lies between 0 and 1, but this is {threshold:g}"
            scope.context.error("invalid-threshold", message, self.value.span)

    def text(self, printer: Printer) -> str:
        return printer.for_state().real(self.value) + ","


class ExpectedState(Part):
    """A state in braces. What is read is one of the three subclasses."""

    __slots__ = ()

    usage = "{ state }"
    role = PartRole.EXPECTATION

    @classmethod
    def read(cls, parser: ExpressionParser, assertion: s.Assertion) -> ExpectedState:
        cursor = parser.cursor
        start = cursor.start
        if cursor.word != "{":
            raise cursor.unexpected("`,` or the expected state in braces")
        if _at_circuit(cursor):
            body = parser.block()
            return Preparation(cursor.since(start), body)
        cursor.open_brace()
        parser.in_state = True
        values = cursor.listed(parser.expression, "}")
        parser.in_state = False
        cursor.close_brace()
        span = cursor.since(start)
        if "|" not in span.text or not any(map(_has_ket, values)):
            return Amplitudes(span, values)
        if len(values) > 1:
            raise _invalid("kets are joined by `+` and `-`, not by commas", values[1].span)
        return Kets(span, tuple([(factor or e.Literal(ket.span, 1), ket.bits) for factor, ket in _terms(values[0])]))

    def _report_size(self, scope: AssertionScope, problem: str) -> None:
        assert scope.width is not None
        scope.context.error("state-size", f"the assertion is on {counted(scope.width, 'qubit')}, {problem}", self.span)

    def _check_coefficients(self, scope: AssertionScope, values: Sequence[e.Expression]) -> None:
        context = scope.context
        outer, context.place = context.place, context.place.apart("an expected state")
        facts = [scope.expressions.value_as(value, _AMPLITUDE) for value in values]
        context.place = outer
        if all(fact and fact.value == 0 for fact in facts):
            context.error("invalid-state", "every amplitude is 0, which is no state", self.span)
        visible = context.visible
        shadowed = [name for name in "ij" if name in visible and not is_kind(visible[name].fact, "qubit")]
        if not shadowed:
            return
        for node in all_nodes(self):
            if isinstance(node, e.Literal) and (name := node.span.text) in shadowed:
                message = f"in an expected state `{name}` is the imaginary unit, not the variable `{name}`"
                hint = f"write `1{name}` for the unit, or give the variable another name"
                context.findings.warn("imaginary-unit", message, node.span, hint)


@e.tree_node
class Amplitudes(ExpectedState):
    """An expected state as 2^n constant expressions. A bare `i` or `j` in one is already the literal 1j."""

    values: tuple[e.Expression, ...]

    def check(self, scope: AssertionScope) -> None:
        self._check_coefficients(scope, self.values)
        given, width = len(self.values), scope.width
        if width is not None and given != 1 << min(width, 64):
            needed = f"{1 << width:,}" if width < 40 else f"2^{width}"
            self._report_size(scope, f"so it needs {needed} amplitudes, not {given:,}")

    def text(self, printer: Printer) -> str:
        return f"{{ {printer.for_state().joined(self.values)} }}"


@e.tree_node
class Kets(ExpectedState):
    """An expected state as (coefficient, bits) terms, the highest bit first. A sign is part of its coefficient."""

    terms: tuple[tuple[e.Expression, str], ...]

    def check(self, scope: AssertionScope) -> None:
        self._check_coefficients(scope, [coefficient for coefficient, _ in self.terms])
        for _, bits in self.terms:
            if scope.width is not None and len(bits) != scope.width:
                self._report_size(scope, f"but {quoted(f'|{bits}>')} has {counted(len(bits), 'bit')}")
                return

    def text(self, printer: Printer) -> str:
        printer, terms = printer.for_state(), []
        for coefficient, bits in self.terms:
            sign, size = "+", coefficient
            if isinstance(coefficient, e.Unary) and coefficient.operator == "-":
                sign, size = "-", coefficient.operand
            factor = printer.expression(size, e.PRECEDENCE["*"])
            terms.append(f"{sign} {'' if factor == '1' else factor}|{bits}>")
        return "{ " + " ".join(terms).removeprefix("+ ") + " }"

    def has_space_between(self, before: Span, after: Span) -> bool:
        """The `|` and `>` of a ket are no operators, so the spaces stay as they were written."""
        return before.end < after.start or before.text == "{" or after.text == "}"


@e.tree_node
class Preparation(ExpectedState):
    """An expected state as a circuit from |0…0>.

    If it declares qubits, they stand for the targets by position; otherwise it acts on the targets' own names.
    """

    body: s.Body

    def check(self, scope: AssertionScope) -> None:
        context = scope.context
        own: list[Fact | None] = []
        used: list[Operand] = []
        with context.scope(context.place.apart("an expected state's circuit"), self.span):
            for statement in self.body:
                scope.check_statements((statement,))
                if isinstance(statement, s.QubitDeclaration):
                    own.append(context.visible[statement.name].fact)
                elif isinstance(statement, s.GateCall):
                    used += [(operand, scope.operands.qubits(operand)) for operand in statement.operands]
        declared = total_width(own)
        if own and scope.width is not None and declared not in (None, scope.width):
            self._report_size(scope, f"but its circuit declares {declared:,}")
        elif sum(isinstance(each, s.QubitDeclaration) for each in all_statements(self.body)) == len(own):
            what = "the qubits that it declares" if own else "the assertion's targets"
            _require_within(context, used, own or scope.targets, what)

    def text(self, printer: Printer) -> str:
        return printer.circuit(self.body)


def _require_within(context: Context, used: list[Operand], allowed: list[Fact | None], what: str) -> None:
    if not all(map(numbers, allowed)):
        return
    inside = {qubit for fact in allowed for qubit in numbers(fact)}
    for operand, fact in used:
        if (stray := next((qubit for qubit in numbers(fact) if qubit not in inside), None)) is not None:
            message = f"this circuit acts on `{context.qubit_name(stray)}`, but may act only on {what}"
            context.error("state-size", message, operand.span)
            return


def _at_threshold(cursor: Cursor) -> bool:
    """A threshold that is a bare name reads as a target here; `Targets.disambiguate` moves it."""
    if cursor.kind != "name":
        return cursor.kind == "number" or cursor.word in ("(", "-", "+")
    return cursor.peek() == "(" or cursor.after_brackets()[1] in ("+", "-", "*", "/", "**", "^")


def _at_circuit(cursor: Cursor) -> bool:
    """A statement starts with a word and goes on, after any brackets, in a way that no expression does."""
    tokens = cursor.upcoming()
    kind, word = next(tokens, ("end", ""))
    if kind != "name":
        return kind == "assertion" or word in ("{", "}")
    depth = 0
    for kind, word in tokens:
        depth += (word in ("(", "[")) - (word in (")", "]"))
        if word == ";" or (depth <= 0 and word not in (")", "]")):
            return kind in ("name", "physical", "string", "number") or word in ("@", ";", "{", "=")
    return False


def _has_ket(node: e.Expression) -> bool:
    return any(isinstance(inner, e.Ket) for inner in all_nodes(node))


def _terms(node: e.Expression) -> list[_KetTerm]:
    """A sum of kets, multiplied out. A coefficient of None is 1."""
    steps = []
    while isinstance(node, e.Binary) and (node.operator in ("+", "-") or not _has_ket(node.right)):
        steps.append(node)
        node = node.left
    if not _has_ket(node):
        whole = next((step.left for step in reversed(steps) if step.operator in ("+", "-")), node)
        raise _invalid(f"{quoted(whole.span.text)} has no ket; put a sum that multiplies a ket in brackets", whole.span)
    terms = _product_terms(node)
    for step in reversed(steps):
        if step.operator == "+":
            terms += _terms(step.right)
        elif step.operator == "-":
            terms += _negated(_terms(step.right))
        elif step.operator in ("*", e.REAL_DIVISION):
            terms = [
                (e.Binary(step.span, step.operator, k or e.Literal(ket.span, 1), step.right), ket) for k, ket in terms
            ]
        else:
            raise _not_linear(step)
    return terms


def _product_terms(node: e.Expression) -> list[_KetTerm]:
    if isinstance(node, e.Ket):
        return [(None, node)]
    if isinstance(node, e.Unary) and node.operator == "-":
        return _negated(_terms(node.operand))
    if isinstance(node, e.Binary) and node.operator == "*" and not _has_ket(node.left):
        return [(e.Binary(node.span, "*", node.left, k) if k else node.left, ket) for k, ket in _terms(node.right)]
    raise _not_linear(node)


def _negated(terms: list[_KetTerm]) -> list[_KetTerm]:
    return [(e.Unary((k or ket).span, "-", k or e.Literal(ket.span, 1)), ket) for k, ket in terms]


def _not_linear(node: e.Expression) -> ParseError:
    return _invalid("kets can only be added, subtracted and scaled; write all the bits in one, as in `|01>`", node.span)


def _invalid(message: str, span: Span) -> ParseError:
    return ParseError(Diagnostic("invalid-state", message, span))
