"""Tidying a file's white space. Tokens, comments and line breaks stay as they are, so the meaning does too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from qdebug.language.program.expressions import Braces, Node, Unary
from qdebug.language.program.program import all_nodes
from qdebug.language.program.statements import Directive, Statement, SwitchCase
from qdebug.language.qasm.assertions.part import Part
from qdebug.language.qasm.findings import Findings
from qdebug.language.qasm.lexer import TOKEN, Token, tokenize
from qdebug.language.qasm.parser.statements import Parser, detect_version
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import LINE_END, Source, Span

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_BEFORE_BRACKETS = frozenset({"if", "while", "switch", "in", "return", "case", "else"})
# `pi/2` and `a / b` both read well, so these keep their style.
_ARITHMETIC = frozenset({"+", "-", "*", "/", "**", "^", "%"})


def format_text(source: Source, indent: str = "  ") -> str:
    """Raises `InputError` if the file has a syntax error."""
    parts, position = [], 0
    for gap, text in format_edits(source, indent):
        parts += [source.text[position : gap.start], text]
        position = gap.end
    return "".join([*parts, source.text[position:]])


def format_edits(source: Source, indent: str = "  ", version: int | None = None) -> list[tuple[Span, str]]:
    """The stretches of white space that change, in order, with what they become. Raises as `format_text` does."""
    findings = Findings(Limits())
    statements = Parser(source, version or detect_version(source), findings).statements()
    if any(each.severity == "error" for each in findings.diagnostics):
        raise InputError.of(findings.diagnostics)
    nodes = [node for statement in statements for node in all_nodes(statement)]
    return [(gap, text) for gap, text in _Formatter(source, nodes, indent).gaps() if gap.text != text]


class _OpenStatement(NamedTuple):
    """A statement that has begun, and the indentation of the line on which it did."""

    end: int
    level: int


class _Formatter:
    """Goes through a file's tokens, and chooses the white space before each."""

    def __init__(self, source: Source, nodes: list[Node], indent: str) -> None:
        self._source, self._indent = source, indent
        self._tokens = list(_tokens(source, [each.span for each in nodes if type(each) is Directive]))
        self._ends = {each.span.start: each.span.end for each in nodes if isinstance(each, (Statement, SwitchCase))}
        self._signs = {each.span.start for each in nodes if type(each) is Unary}
        self._parts = {each.span.start: each for each in nodes if isinstance(each, Part)}
        self._last_part: Part | None = None
        # The braces of values, which unlike those of blocks have no space inside.
        self._tight = {at for each in nodes if type(each) is Braces for at in (each.span.start, each.span.end - 1)}
        self._statements: list[_OpenStatement] = []
        self._brackets: list[int] = []
        self._level = 0

    def gaps(self) -> Iterator[tuple[Span, str]]:
        source, position, newline = self._source, 0, self._source.newline
        for index, token in enumerate(self._tokens):
            gap = Span(source, position, token.span.start)
            while self._statements and self._statements[-1].end <= gap.end:
                self._statements.pop()
            if breaks := len(LINE_END.findall(gap.text)) if index else 0:
                self._level = self._level_of(token)
                yield gap, newline * min(breaks, 2) + self._indent * self._level
            else:
                yield gap, self._space(index, gap.text) if index else ""
            self._pass(token)
            position = token.span.end
        yield Span(source, position, len(source.text)), newline if self._tokens else ""

    def _pass(self, token: Token) -> None:
        start, text = token.span.start, token.span.text
        if start in self._ends:
            self._statements.append(_OpenStatement(self._ends[start], self._level))
        self._last_part = self._parts.get(start, self._last_part)
        if text in _OPENING:
            self._brackets.append(self._level)
        elif text in _CLOSING and self._brackets:
            self._brackets.pop()

    def _level_of(self, token: Token) -> int:
        """The indentation of a token that starts a line."""
        text, is_tight = token.span.text, token.span.start in self._tight
        if not self._statements:
            return 0
        if self._brackets and (text in (")", "]") or (text == "}" and is_tight)):
            return self._brackets[-1]
        is_clause = text in ("{", "}", "else") and not is_tight and token.span.start not in self._ends
        return self._statements[-1].level + (not is_clause)

    def _space(self, index: int, written: str) -> str:
        before, token = self._tokens[index - 1 : index + 1]
        if token.kind == "comment" and token.span.text.startswith("//"):
            return written if written and not written.strip(" \t") else " "  # People line these up.
        if "comment" in (before.kind, token.kind):
            return " " if written else ""
        needs_space = self._wants_space(index) or _would_fuse(before.span.text, token.span.text)
        return " " if needs_space else ""

    def _wants_space(self, index: int) -> bool:
        before, token = self._tokens[index - 1 : index + 1]
        left, right = before.span.text, token.span.text
        if self._last_part and token.span.start < self._last_part.span.end:
            wanted = self._last_part.has_space_between(before.span, token.span)
            if wanted is not None:
                return wanted
        if right in (",", ";", ")", "]") or left in ("(", "[") or ":" in (left, right) or left + right == "{}":
            return False
        if left == "{" or right == "}":
            return (before if left == "{" else token).span.start not in self._tight
        if self._is_sign(index - 1):
            return False
        if left in _ARITHMETIC or (right in _ARITHMETIC and not self._is_sign(index)):
            return self._is_spaced(index - 1 if left in _ARITHMETIC else index)
        if right in ("(", "["):
            is_called = before.kind == "name" and left not in _BEFORE_BRACKETS
            return not (is_called or left == "]" or (left, right) == (")", "[")) or token.span.start in self._ends
        return True

    def _is_sign(self, index: int) -> bool:
        token = self._tokens[index]
        if token.span.text not in ("+", "-", "!", "~"):
            return False
        before = self._tokens[max(index - 1, 0)]
        return token.span.start in self._signs or (before.kind == "operator" and before.span.text not in _CLOSING)

    def _is_spaced(self, index: int) -> bool:
        before, operator, after = (each.span for each in self._tokens[index - 1 : index + 2])
        return before.end < operator.start or operator.end < after.start or self._is_sign(index + 1)


def _tokens(source: Source, directives: list[Span]) -> Iterator[Token]:
    """The parser knows best where text for other tools lies."""
    position = 0
    for directive in sorted(directives, key=lambda each: each.start):
        yield from tokenize(source, position, directive.start)
        yield Token("verbatim", directive)
        position = directive.end
    yield from tokenize(source, position)


def _would_fuse(left: str, right: str) -> bool:
    match = TOKEN.match(left + right) if len(left) <= 3 else None
    return match is not None and match.end() > len(left)
