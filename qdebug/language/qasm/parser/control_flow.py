"""Boxes, branches and loops."""

from __future__ import annotations

from collections.abc import Callable

from qdebug.language.program.expressions import Expression, Range
from qdebug.language.program.statements import (
    Block,
    Body,
    Directive,
    For,
    If,
    Parameter,
    Statement,
    Switch,
    SwitchCase,
    While,
)
from qdebug.language.qasm.findings import ParseError
from qdebug.language.qasm.lexer import CLASSICAL_TYPES
from qdebug.language.qasm.parser.cursor import Cursor
from qdebug.language.qasm.parser.expressions import ExpressionParser
from qdebug.language.source.diagnostics import Diagnostic


class ControlFlowParser:
    """Each method starts at its statement's first word. `statement` reads a body that has no braces."""

    def __init__(self, cursor: Cursor, expressions: ExpressionParser, statement: Callable[[], Statement]) -> None:
        self.cursor, self.expressions = cursor, expressions
        self.block, self.statement = expressions.block, statement

    def _body(self) -> Body:
        """A block, or one statement with its annotations."""
        if self.cursor.word == "{":
            return self.block()
        self.cursor.enter("blocks")
        found = [self.statement()]
        while isinstance(found[-1], Directive) and found[-1].kind == "annotation":
            found.append(self.statement())
        self.cursor.leave("blocks")
        return tuple(found)

    def block_statement(self) -> Block:
        start, is_box = self.cursor.start, self.cursor.accept("box")
        duration = self.expressions.size()
        body = self.block()
        return Block(self.cursor.since(start), body, is_box, duration)

    def if_statement(self) -> If:
        start = self.cursor.start
        self.cursor.advance()
        condition = self.expressions.parenthesised()
        body = self._body()
        otherwise = self._body() if "else" not in self.cursor.keywords_as_gates and self.cursor.accept("else") else ()
        return If(self.cursor.since(start), condition, body, otherwise)

    def while_loop(self) -> While:
        start = self.cursor.start
        self.cursor.advance()
        condition = self.expressions.parenthesised()
        body = self._body()
        return While(self.cursor.since(start), condition, body)

    def for_loop(self) -> For:
        start = self.cursor.start
        self.cursor.advance()
        declared = (
            self.expressions.type() if self.cursor.word in CLASSICAL_TYPES and self.cursor.peek() != "in" else None
        )
        name, name_span = self.cursor.new_name("the loop's variable")
        self.cursor.expect("in")
        values = self._loop_range() if self.cursor.word == "[" else self.expressions.value()
        body = self._body()
        return For(self.cursor.since(start), Parameter(name_span, name, declared), values, body)

    def _loop_range(self) -> Expression:
        start = self.cursor.start
        first, *others = self.expressions.subscript()
        if others or not isinstance(first, Range) or first.start is None or first.stop is None:
            message = "a loop runs over a range with both ends, such as `[0:3]`, or over a set, such as `{1, 5}`"
            raise ParseError(Diagnostic("syntax-error", message, self.cursor.since(start)))
        return first

    def switch(self) -> Switch:
        start = self.cursor.start
        self.cursor.advance()
        subject = self.expressions.parenthesised()
        self.cursor.open_brace()
        cases = [self._case()]
        while self.cursor.word != "}":
            if self.cursor.word == "case" and cases[-1].values is None:
                raise ParseError(Diagnostic("syntax-error", "a `case` cannot follow the `default`", self.cursor.here()))
            cases.append(self._case())
        self.cursor.close_brace()
        return Switch(self.cursor.since(start), subject, tuple(cases))

    def _case(self) -> SwitchCase:
        start, values = self.cursor.start, None
        if self.cursor.accept("case"):
            if not (values := self.cursor.listed(self.expressions.expression, "{")):
                raise self.cursor.unexpected("a value")
        elif not self.cursor.accept("default"):
            raise self.cursor.unexpected("`case` or `default`")
        body = self.block()
        return SwitchCase(self.cursor.since(start), values, body)

    def stray_clause(self) -> Statement:
        owner = "an `if`" if self.cursor.word == "else" else "a `switch`"
        raise ParseError(
            Diagnostic("syntax-error", f"this `{self.cursor.word}` does not belong to {owner}", self.cursor.here())
        )
