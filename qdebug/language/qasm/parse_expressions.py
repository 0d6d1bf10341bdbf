"""Expressions, operands and types."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from qdebug.language.program.expressions import (
    REAL_DIVISION,
    Binary,
    Braces,
    Call,
    Cast,
    DurationOf,
    Expression,
    Literal,
    Measure,
    Range,
    Reference,
    Subscript,
    Subscripted,
    TypeSpec,
    Unary,
)
from qdebug.language.program.program import all_nodes
from qdebug.language.program.statements import Body
from qdebug.language.qasm.cursor import Cursor, ParseError
from qdebug.language.qasm.findings import Findings, misspelt
from qdebug.language.qasm.lexer import CLASSICAL_TYPES
from qdebug.language.qasm.literals import SECONDS, bit_string_value, number_value
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Source, Span

_LEVELS = ("++", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", f"* / % {REAL_DIVISION}", "", "**")
PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS, 1) for operator in operators.split()}
UNARY_PRECEDENCE = PRECEDENCE["**"] - 1
_KET = re.compile(r"\|[ \t]*([01][01_, ]*)[>⟩〉]")
_MAX_PHYSICAL_DIGITS = 18


@dataclass(slots=True, eq=False, repr=False)
class Ket(Expression):
    """`|01>`. It exists only until its assertion's state is split into terms."""

    bits: str


class ExpressionParser(Cursor, ABC):
    def __init__(self, source: Source, version: int, findings: Findings, within: Span | None = None) -> None:
        super().__init__(source, version, findings, within)
        self.in_state = False
        # Exporters that extend version 2 with classical logic mean version 3's `/` and `^` in what a `creg` is set to.
        self.in_logic = False
        self.bit_registers: set[str] = set()

    @abstractmethod
    def block(self) -> Body:
        """Statements in braces."""

    def expression(self, lowest: int = 1) -> Expression:
        start = self.start
        return self.operations(self._operand(), start, lowest)

    def operations(self, left: Expression, start: int, lowest: int = 1) -> Expression:
        """Continues the expression that began at `start` with `left`."""
        while (self.word in PRECEDENCE or self.in_state) and (operator := self._operator(left)):
            level = PRECEDENCE[operator]
            if level < lowest:
                break
            if not (self.in_state and self.word in ("|", "(")):
                self.advance()
            right = self._nested(UNARY_PRECEDENCE) if operator == "**" else self.expression(level + 1)
            left = Binary(self.since(start), operator, left, right)
        return left

    def _operator(self, left: Expression) -> str | None:
        word = self.word
        if self.in_state and word in ("|", "("):
            return "*"  # A coefficient stands directly before its ket, or before a sum of kets.
        is_real = self.version == 2 and not self.in_logic
        if word == "/" and (is_real or self.in_state):
            return REAL_DIVISION
        if word == "^" and (self.in_state or (is_real and not self._holds_bits(left))):
            return "**"
        return word if word in PRECEDENCE else None

    def _holds_bits(self, operand: Expression) -> bool:
        return any(isinstance(node, Reference) and node.name in self.bit_registers for node in all_nodes(operand))

    def _nested(self, lowest: int = 1) -> Expression:
        self.enter("expressions")
        inner = self.expression(lowest)
        self.leave("expressions")
        return inner

    def _operand(self) -> Expression:
        start, kind, word = self.start, self.kind, self.word
        if kind == "number":
            return self._number()
        if kind == "name":
            return self._named()
        if kind == "physical":
            return self.reference()
        if word in ("-", "!", "~", "+"):
            self.advance()
            inner = self._nested(UNARY_PRECEDENCE)
            return inner if word == "+" else Unary(self.since(start), word, inner)
        if word == "(":
            return self.subscripted(self.parenthesised(), start)
        if kind == "string":
            literal = Literal(self.here(), bit_string_value(self.here()))
            self.advance()
            return self.subscripted(literal, start)
        if word == "|" and self.in_state:
            return self._ket()
        raise self.unexpected("an expression")

    def parenthesised(self) -> Expression:
        self.expect("(")
        inner = self._nested()
        if self.word == "=":
            message = "`=` assigns; did you mean `==`?"
            raise ParseError(Diagnostic("syntax-error", message, self.here(), replacement="=="))
        self.expect(")")
        return inner

    def _number(self) -> Literal:
        start, imaginary = self.start, ("im", "i", "j") if self.in_state else ("im",)
        self.advance()
        is_unit = self.word in SECONDS or self.word in imaginary
        if is_unit and not self.text[self.previous_end : self.start].strip(" \t"):
            self.advance()
        span = self.since(start)
        return Literal(span, number_value(span, imaginary))

    def _ket(self) -> Ket:
        start = self.start
        match = _KET.match(self.text, start, self.stop)
        if not match:
            message = "a ket holds only 0 and 1, as in `|01>`"
            raise ParseError(Diagnostic("invalid-state", message, self.here(), help="write `|+>` as `|0> + |1>`"))
        self.resume_at(match.end())
        return Ket(self.since(start), re.sub("[^01]", "", match.group(1)))

    def _named(self) -> Expression:
        start, word, span = self.start, self.word, self.here()
        is_free = word not in self.declared
        if word == "measure":
            self.advance()
            operand = self.reference()
            return Measure(self.since(start), operand)
        if word in CLASSICAL_TYPES and self.peek() in (("(", "[") if is_free else ("(",)):
            target = self.type()
            inner = self.parenthesised()
            return self.subscripted(Cast(self.since(start), target, inner), start)
        if word in ("true", "false") and is_free:
            self.advance()
            return Literal(span, word == "true")
        if word == "durationof" and is_free:
            return self._duration_of()
        reference = self.reference("an expression")
        if reference.subscripts:
            return reference
        if self.in_state and word in ("i", "j"):
            return Literal(span, 1j)
        if self.word != "(" or (self.in_state and self.peek() == "|"):
            return reference
        arguments = self.arguments()
        return self.subscripted(Call(self.since(start), word, span, arguments), start)

    def _duration_of(self) -> DurationOf:
        start = self.start
        self.advance()
        self.expect("(")
        body = self.block()
        self.expect(")")
        return DurationOf(self.since(start), body)

    def arguments(self) -> tuple[Expression, ...]:
        self.expect("(")
        self.enter("expressions")
        found = self.listed(self.value, ")")
        self.leave("expressions")
        self.advance()
        return found

    def value(self) -> Expression:
        """An expression, or values in braces."""
        if self.word != "{":
            return self.expression()
        start = self.start
        self.open_brace()
        self.enter("expressions")
        items = self.listed(self.value, "}")
        self.leave("expressions")
        self.close_brace()
        return Braces(self.since(start), items)

    def reference(self, what: str = "a qubit") -> Reference:
        start, name = self.start, self.word
        if self.kind == "physical" and len(name) <= _MAX_PHYSICAL_DIGITS:
            name = f"${int(name[1:])}"
        elif self.kind != "name" or name in self.reserved:
            raise self.unexpected(what)
        self.advance()
        subscripts = []
        while self.word == "[":
            subscripts.append(self.subscript())
        return Reference(self.since(start), name, tuple(subscripts))

    def subscripted(self, base: Expression, start: int) -> Expression:
        outer = self.depth["expressions"]
        while self.word == "[":
            subscript = self.subscript()
            base = Subscripted(self.since(start), base, subscript)
            self.enter("expressions")
        self.depth["expressions"] = outer
        return base

    def subscript(self) -> Subscript:
        self.expect("[")
        if self.word == "]":
            raise self.unexpected("an index")
        self.enter("expressions")
        in_state, self.in_state = self.in_state, False
        entries = self.listed(self._index, "]")
        self.in_state = in_state
        self.leave("expressions")
        self.advance()
        return entries

    def _index(self) -> Expression:
        start = self.start
        first = None if self.word == ":" else self.value()
        if first is not None and self.word != ":":
            return first
        self.advance()
        second = self._range_part()
        if not self.accept(":"):
            return Range(self.since(start), first, None, second)
        third = self._range_part()
        return Range(self.since(start), first, second, third)

    def _range_part(self) -> Expression | None:
        return None if self.word in (":", ",", "]") else self.expression()

    def size(self) -> Expression | None:
        """An optional `[n]`."""
        if not self.accept("["):
            return None
        size = self._nested()
        self.expect("]")
        return size

    def type(self) -> TypeSpec:
        """A classical type."""
        start, kind = self.start, self.word
        if self.kind == "name" and kind not in CLASSICAL_TYPES:
            raise ParseError(misspelt("syntax-error", f"expected a type, found `{kind}`", self.here(), CLASSICAL_TYPES))
        if self.kind != "name":
            raise self.unexpected("a type")
        self.advance()
        if kind == "array":
            return self._array_type(start)
        if kind == "complex" and self.word == "[" and self.peek() == "float":
            self.advance()
            self.advance()
            size = self.size()
            self.expect("]")
        else:
            size = None if kind in ("bool", "duration", "stretch") else self.size()
        return TypeSpec(self.since(start), kind, size)

    def _array_type(self, start: int) -> TypeSpec:
        self.expect("[")
        if self.word == "array":
            raise self.unexpected("a type other than `array`", "give one array more dimensions: `array[int, 2, 3]`")
        self.enter("expressions")
        element = self.type()
        self.expect(",")
        rank, dimensions = None, tuple[Expression, ...]()
        if self.accept("#dim"):
            self.expect("=")
            rank = self.expression()
        elif not (dimensions := self.listed(self.expression, "]")):
            raise self.unexpected("the array's length")
        self.leave("expressions")
        self.expect("]")
        return TypeSpec(self.since(start), "array", None, element, dimensions, rank)
