"""Reading expressions, operands, types and literals."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from qdebug.language.program.conditions import divide_as_reals
from qdebug.language.program.expressions import (
    PRECEDENCE,
    REAL_DIVISION,
    UNARY_PRECEDENCE,
    Binary,
    Braces,
    Call,
    Cast,
    DurationOf,
    Expression,
    Ket,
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
from qdebug.language.program.values import Bits, Duration, Value
from qdebug.language.qasm.findings import ParseError, misspelt, syntax_error
from qdebug.language.qasm.lexer import CLASSICAL_TYPES, NUMBERED_MEASURE
from qdebug.language.qasm.parser.cursor import Cursor
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import quoted
from qdebug.language.source.text import Span

_KET = re.compile(r"\|[ \t]*([01][01_, ]*)[>⟩〉]")
_MAX_PHYSICAL_DIGITS = 18
_SECONDS = {"dt": math.nan, "ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0}
_DIGITS_AND_UNIT = re.compile(r"([0-9_.]+(?:[eE][-+]?[0-9][0-9_]*)?)\s*(.*)", re.DOTALL)


class ExpressionParser:
    """`block` reads statements in braces. `in_state` is set inside an assertion's state, which has kets."""

    def __init__(self, cursor: Cursor, block: Callable[[], Body]) -> None:
        self.cursor, self.block = cursor, block
        self.in_state = False
        # Exporters that extend version 2 with classical logic mean version 3's `/` and `^` in what a `creg` is set to.
        self.in_logic = False
        self.bit_registers: set[str] = set()

    def expression(self, lowest: int = 1) -> Expression:
        start = self.cursor.start
        left = self._operand()
        return self.operations(left, start, lowest) if self.cursor.word in PRECEDENCE or self.in_state else left

    def operations(self, left: Expression, start: int, lowest: int = 1) -> Expression:
        """Continues the expression that began at `start` with `left`."""
        while (self.cursor.word in PRECEDENCE or self.in_state) and (operator := self._operator(left)):
            level = PRECEDENCE[operator]
            if level < lowest:
                break
            if not (self.in_state and self.cursor.word in ("|", "(")):
                self.cursor.advance()
            right = self._nested(UNARY_PRECEDENCE) if operator == "**" else self.expression(level + 1)
            left = Binary(self.cursor.since(start), operator, left, right)
        return left

    def _operator(self, left: Expression) -> str | None:
        word = self.cursor.word
        if self.in_state and word in ("|", "("):
            return "*"  # A coefficient stands directly before its ket, or before a sum of kets.
        is_real = self.cursor.version == 2 and not self.in_logic
        if word == "/" and (is_real or self.in_state):
            return REAL_DIVISION
        if word == "^" and (self.in_state or (is_real and not self._holds_bits(left))):
            return "**"
        return word if word in PRECEDENCE else None

    def _holds_bits(self, operand: Expression) -> bool:
        return any(isinstance(node, Reference) and node.name in self.bit_registers for node in all_nodes(operand))

    def _nested(self, lowest: int = 1) -> Expression:
        self.cursor.enter("expressions")
        inner = self.expression(lowest)
        self.cursor.leave("expressions")
        return inner

    def _operand(self) -> Expression:
        start, kind, word = self.cursor.start, self.cursor.kind, self.cursor.word
        if kind == "number":
            return self._number()
        if kind == "name":
            return self._named()
        if kind == "physical":
            return self.reference()
        if word in ("-", "!", "~", "+"):
            self.cursor.advance()
            inner = self._nested(UNARY_PRECEDENCE)
            return inner if word == "+" else Unary(self.cursor.since(start), word, inner)
        if word == "(":
            return self.subscripted(self.parenthesised(), start)
        if kind == "string":
            literal = Literal(self.cursor.here(), _bit_string_value(self.cursor.here()))
            self.cursor.advance()
            return self.subscripted(literal, start)
        if word == "|" and self.in_state:
            return self._ket()
        raise self.cursor.unexpected("an expression")

    def parenthesised(self) -> Expression:
        self.cursor.expect("(")
        inner = self._nested()
        self.refuse_assignment()
        self.cursor.expect(")")
        return inner

    def refuse_assignment(self) -> None:
        """Raises the error for an `=` at the end of a condition."""
        if self.cursor.word == "=":
            message = "`=` assigns; did you mean `==`?"
            raise syntax_error(message, self.cursor.here(), replacement="==")

    def real(self) -> Expression:
        """An expression in which `1/2` is a half."""
        number = self.expression()
        divide_as_reals(number)
        return number

    def _number(self) -> Literal:
        start, imaginary = self.cursor.start, ("im", "i", "j") if self.in_state else ("im",)
        self.cursor.advance()
        is_unit = self.cursor.word in _SECONDS or self.cursor.word in imaginary
        if is_unit and not self.cursor.text[self.cursor.previous_end : self.cursor.start].strip(" \t"):
            self.cursor.advance()
        span = self.cursor.since(start)
        return Literal(span, number_value(span, imaginary))

    def _ket(self) -> Ket:
        start = self.cursor.start
        match = _KET.match(self.cursor.text, start, self.cursor.stop)
        if not match:
            message = "a ket holds only 0 and 1, as in `|01>`"
            raise ParseError(
                Diagnostic("invalid-state", message, self.cursor.here(), help="write `|+>` as `|0> + |1>`")
            )
        self.cursor.resume_at(match.end())
        return Ket(self.cursor.since(start), re.sub("[^01]", "", match.group(1)))

    def _named(self) -> Expression:
        start, word = self.cursor.start, self.cursor.word
        is_free = word not in self.cursor.declared
        if word in self.cursor.draft_subroutines:
            return self._draft_call()
        if word == "measure" or (is_free and self._at_numbered_measure()):
            self.cursor.advance()
            operand = self.reference()
            return Measure(self.cursor.since(start), operand)
        if word in CLASSICAL_TYPES and self.cursor.peek() in (("(", "[") if is_free else ("(",)):
            target = self.type()
            inner = self.parenthesised()
            return self.subscripted(Cast(self.cursor.since(start), target, inner), start)
        if word in ("true", "false") and is_free:
            self.cursor.advance()
            return Literal(self.cursor.since(start), word == "true")
        if word == "durationof" and is_free:
            return self._duration_of()
        reference = self.reference("an expression")
        if reference.subscripts:
            return reference
        if self.in_state and word in ("i", "j"):
            return Literal(reference.span, 1j)
        if self.cursor.word != "(" or (self.in_state and self.cursor.peek() == "|"):
            return reference
        outer = self.in_logic
        # Qubits are read as bits there.
        self.in_logic |= word == "prob"
        arguments = self.arguments()
        self.in_logic = outer
        return self.subscripted(Call(self.cursor.since(start), word, reference.span, arguments), start)

    def _at_numbered_measure(self) -> bool:
        if not NUMBERED_MEASURE.fullmatch(self.cursor.word):
            return False
        return next(self.cursor.upcoming(), ("end", ""))[0] in ("name", "physical")

    def _draft_call(self) -> Call:
        """In the 2021 draft, a subroutine's qubits follow the brackets: `f(1) a, b`."""
        cursor, name_span = self.cursor, self.cursor.here()
        cursor.advance()
        arguments = list(self.arguments() if cursor.word == "(" else ())
        if cursor.at_operand() and not cursor.on_new_line():
            arguments += cursor.one_or_more(self.reference)
        return Call(cursor.since(name_span.start), name_span.text, name_span, tuple(arguments))

    def _duration_of(self) -> DurationOf:
        start = self.cursor.start
        self.cursor.advance()
        self.cursor.expect("(")
        body = self.block()
        self.cursor.expect(")")
        return DurationOf(self.cursor.since(start), body)

    def arguments(self) -> tuple[Expression, ...]:
        self.cursor.expect("(")
        self.cursor.enter("expressions")
        found = self.cursor.listed(self.value, ")")
        self.cursor.leave("expressions")
        self.cursor.advance()
        return found

    def value(self) -> Expression:
        """An expression, or values in braces."""
        if self.cursor.word != "{":
            return self.expression()
        start = self.cursor.start
        self.cursor.open_brace()
        self.cursor.enter("expressions")
        items = self.cursor.listed(self.value, "}")
        self.cursor.leave("expressions")
        self.cursor.close_brace()
        return Braces(self.cursor.since(start), items)

    def reference(self, what: str = "a qubit") -> Reference:
        start, name = self.cursor.start, self.cursor.word
        if self.cursor.kind == "physical" and len(name) <= _MAX_PHYSICAL_DIGITS:
            name = f"${int(name[1:])}"
        elif self.cursor.kind != "name" or name in self.cursor.reserved:
            raise self.cursor.unexpected(what)
        self.cursor.advance()
        subscripts = []
        while self.cursor.word == "[":
            subscripts.append(self.subscript())
        return Reference(self.cursor.since(start), name, tuple(subscripts))

    def subscripted(self, base: Expression, start: int) -> Expression:
        outer = self.cursor.depth["expressions"]
        while self.cursor.word == "[":
            subscript = self.subscript()
            base = Subscripted(self.cursor.since(start), base, subscript)
            self.cursor.enter("expressions")
        self.cursor.depth["expressions"] = outer
        return base

    def subscript(self) -> Subscript:
        self.cursor.expect("[")
        if self.cursor.word == "]":
            raise self.cursor.unexpected("an index")
        self.cursor.enter("expressions")
        in_state, self.in_state = self.in_state, False
        entries = self.cursor.listed(self._index, "]")
        self.in_state = in_state
        self.cursor.leave("expressions")
        self.cursor.advance()
        return entries

    def _index(self) -> Expression:
        start = self.cursor.start
        first = None if self.cursor.word == ":" else self.value()
        if first is not None and self.cursor.word != ":":
            return first
        self.cursor.advance()
        second = self._range_part()
        if not self.cursor.accept(":"):
            return Range(self.cursor.since(start), first, None, second)
        third = self._range_part()
        return Range(self.cursor.since(start), first, second, third)

    def _range_part(self) -> Expression | None:
        return None if self.cursor.word in (":", ",", "]") else self.expression()

    def size(self) -> Expression | None:
        """An optional `[n]`."""
        if not self.cursor.accept("["):
            return None
        size = self._nested()
        self.cursor.expect("]")
        return size

    def type(self) -> TypeSpec:
        """A classical type."""
        start, kind = self.cursor.start, self.cursor.word
        if self.cursor.kind == "name" and kind not in CLASSICAL_TYPES:
            raise ParseError(
                misspelt("syntax-error", f"expected a type, found `{kind}`", self.cursor.here(), CLASSICAL_TYPES)
            )
        if self.cursor.kind != "name":
            raise self.cursor.unexpected("a type")
        self.cursor.advance()
        if kind == "array":
            return self._array_type(start)
        if kind == "complex" and self.cursor.accept("["):
            if self.cursor.word != "float":
                raise self.cursor.unexpected("`float`", "the width is that of each part: `complex[float[64]]`")
            self.cursor.advance()
            size = self.size()
            self.cursor.expect("]")
        else:
            size = None if kind in ("bool", "duration", "stretch") else self.size()
        return TypeSpec(self.cursor.since(start), kind, size)

    def _array_type(self, start: int) -> TypeSpec:
        self.cursor.expect("[")
        if self.cursor.word == "array":
            raise self.cursor.unexpected(
                "a type other than `array`", "give one array more dimensions: `array[int, 2, 3]`"
            )
        if self.cursor.word == "stretch":
            raise self.cursor.unexpected("a type that an array can hold")
        self.cursor.enter("expressions")
        element = self.type()
        self.cursor.expect(",")
        rank, dimensions = None, tuple[Expression, ...]()
        if self.cursor.accept("#dim"):
            self.cursor.expect("=")
            rank = self.expression()
        elif not (dimensions := self.cursor.listed(self.expression, "]")):
            raise self.cursor.unexpected("the array's length")
        self.cursor.leave("expressions")
        self.cursor.expect("]")
        return TypeSpec(self.cursor.since(start), "array", None, element, dimensions, rank)


def number_value(span: Span, imaginary_units: tuple[str, ...]) -> Value:
    """The value of digits with any unit: `12`, `0xff`, `1e-3`, `2.5im`, `100 ns`."""
    text = span.text
    try:
        if text.isascii() and text.isdigit():
            return int(text)
        if text[:2].lower() in ("0x", "0o", "0b"):
            return int(text, 0)
        match = _DIGITS_AND_UNIT.match(text)
        assert match
        digits, unit = match.groups()
        if not unit and digits.replace("_", "").isdigit():
            return int(digits)
        number = float(digits)
    except ValueError:
        reason = "has too many digits" if text.isdigit() else "is not a number"
        raise _invalid_number(f"{quoted(text)} {reason}", span) from None
    if math.isinf(number):
        raise _invalid_number(f"{quoted(text)} is too large for a float", span)
    if not unit:
        return number
    if unit in imaginary_units:
        return complex(0, number)
    if unit in _SECONDS:
        return Duration(number * _SECONDS[unit])
    if unit in ("e", "E") or not unit.isidentifier():
        raise _invalid_number(f"{quoted(text)} is not a number", span)
    meant = f"{digits}im" if unit in ("i", "j") else f"{digits}*{unit}"
    raise _invalid_number(f"{quoted(text)} is not a number; did you mean {quoted(meant)}?", span, meant)


def _bit_string_value(span: Span) -> Bits:
    digits = span.text[1:-1].replace("_", "")
    if not digits or digits.strip("01"):
        message = f"{quoted(span.text)} is not a bit string: it needs one or more of 0 and 1, and nothing else"
        raise ParseError(Diagnostic("invalid-string", message, span))
    return Bits(int(digits, 2), len(digits))


def _invalid_number(message: str, span: Span, replacement: str | None = None) -> ParseError:
    return ParseError(Diagnostic("invalid-number", message, span, replacement=replacement))
