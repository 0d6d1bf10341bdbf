"""Files, blocks and control flow; and carrying on after a statement that cannot be read."""

from __future__ import annotations

import re
from collections.abc import Callable

from qdebug.language.program.expressions import Expression, Range
from qdebug.language.program.statements import (
    Block,
    Body,
    Case,
    Directive,
    For,
    GateDefinition,
    If,
    Parameter,
    QubitDeclaration,
    Statement,
    Subroutine,
    Switch,
    While,
)
from qdebug.language.qasm.cursor import ParseError
from qdebug.language.qasm.findings import Findings, quoted
from qdebug.language.qasm.lexer import CLASSICAL_TYPES, COMMENT, tokenize
from qdebug.language.qasm.parse_assertions import comment_extent
from qdebug.language.qasm.parse_operations import ASSIGNMENTS, OperationParser
from qdebug.language.qasm.parse_simple import read_simple_statements
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Source, Span

_VERSION_3_SIGN = rf"{COMMENT}|(stdgates\.inc|\bqubit\b\s*(?:\[[^;]*?\]\s*)?[^\W\d])"
# The shortcut does not count nesting, and its statements hold this much.
_SIMPLE_NESTING = 2


def detect_version(source: Source) -> int:
    """That of the header; without one, 3 if the text declares a `qubit` or includes `stdgates.inc`."""
    words = (token.span.text for token in tokenize(source) if token.kind != "comment")
    if next(words, "").upper() == "OPENQASM":
        return 2 if next(words, "").startswith(("1", "2")) else 3
    if "qubit" not in source.text and "stdgates.inc" not in source.text:
        return 2
    return 3 if any(match.group(1) for match in re.finditer(_VERSION_3_SIGN, source.text)) else 2


class Parser(OperationParser):
    def __init__(self, source: Source, version: int, findings: Findings, within: Span | None = None) -> None:
        super().__init__(source, version, findings, within)
        self.takes_shortcut = within is None and findings.limits.max_nesting >= _SIMPLE_NESTING
        self._after_unclosed_block: list[Statement] = []
        self._reported_end = False
        self.advance()
        self._first_token = self.start

    def statements(self) -> list[Statement]:
        """Up to the end of the text, or of the enclosing block."""
        found: list[Statement] = []
        while True:
            if self.assertion_comments:
                self._read_assertion_comments(found)
            if self.kind == "end" or (self.word == "}" and self.open_braces):
                return found
            start = self.start
            end = start
            if self.takes_shortcut:
                end = read_simple_statements(self.source, start, self.version, found, self.findings.comments)
            if end > start:
                self.start = end - 1
                self.resume_at(end)
            elif not self.accept(";"):
                self._read_or_skip(found)

    def _read_or_skip(self, found: list[Statement]) -> None:
        start, open_braces, depth = self.start, self.open_braces, self.depth.copy()
        try:
            if self.word == "OPENQASM":
                self._header()
            else:
                found.append(self.statement())
        except ParseError as error:
            self._report(error.diagnostic)
            self.depth, self.in_state, self.in_logic = depth, False, False
            self.skip_statement(start, open_braces)
            self._reported_end |= self.kind == "end"
            self.assertion_comments = [each for each in self.assertion_comments if each.start >= self.previous_end]
        found += self._after_unclosed_block
        self._after_unclosed_block = []

    def _report(self, found: Diagnostic) -> None:
        is_end = found.code in ("unexpected-end", "unclosed-brace")
        if not (is_end and self._reported_end):
            self.findings.add(found)
        self._reported_end |= is_end

    def _header(self) -> None:
        start = self.start
        self.advance()
        if self.kind != "number":
            raise self.unexpected("a version, such as `3.0`")
        number = self.here()
        self.advance()
        span = self.finish(start)
        if not re.fullmatch(r"2(\.0*)?|3(\.[0-9]*)?", number.text):
            self.findings.error("unsupported-version", f"OpenQASM {quoted(number.text)} is neither 2.0 nor 3.x", number)
        elif start != self._first_token and not self.open_braces:
            self.findings.error("misplaced-statement", "`OPENQASM` must be the first statement of its file", span)

    def _read_assertion_comments(self, found: list[Statement]) -> None:
        """They count only between statements, so that tools which skip them read the same program."""
        comments, self.assertion_comments = self.assertion_comments, []
        read_to = 0
        for comment in comments:
            if comment.start < self.previous_end:
                message = "an assertion in a comment must stand between statements, not inside one"
                self.findings.error("misplaced-statement", message, comment)
            elif comment.start >= read_to:
                extent = comment_extent(comment)
                found += self._assertions_in(extent)
                read_to = extent.end

    def _assertions_in(self, extent: Span) -> list[Statement]:
        inner = Parser(self.source, self.version, self.findings, extent)
        inner.depth, inner.declared = self.depth.copy(), self.declared
        inner.keywords_as_gates = self.keywords_as_gates
        found = []
        try:
            while inner.kind != "end":
                found.append(inner.assertion())
        except ParseError as error:
            self.findings.add(error.diagnostic)
        # Only the assertions are statements; the lines of the comment stay on record as comments otherwise.
        comments = self.findings.comments
        first = len(comments)
        while first and comments[first - 1].source is self.source and comments[first - 1].start >= extent.start:
            first -= 1
        comments[first:] = [each for each in comments[first:] if each.start >= extent.end]
        return found

    def statement(self) -> Statement:
        word = self.word
        if self.kind == "assertion":
            return self.assertion()
        if word in _STATEMENTS and not self._is_used_as_name():
            return _STATEMENTS[word](self)
        if self.kind == "name":
            return self.named_statement()
        if self.kind in ("number", "string") or word in ("(", "-", "!", "~"):
            return self.expression_statement()
        raise self.unexpected("a statement", "no `{` is open here" if word == "}" else None)

    def _is_used_as_name(self) -> bool:
        if self.word in self.keywords_as_gates:
            return self.peek() != "["
        return self.word in self.declared and self.after_brackets()[1] in ASSIGNMENTS

    def block(self) -> Body:
        opening = self.here()
        self.open_brace()
        self.enter("blocks")
        in_state, self.in_state = self.in_state, False
        found = self.statements()
        self.in_state = in_state
        self.leave("blocks")
        if self.kind != "end":
            self.close_brace()
            return tuple(found)
        self._report(self.unclosed(opening))
        self.open_braces -= 1
        kept = _likely_length(found, opening)
        self._after_unclosed_block = found[kept:]
        if kept < len(found):
            self.previous_end = found[kept - 1].span.end if kept else opening.end
        return tuple(found[:kept])

    def _body(self) -> Body:
        """A block, or one statement with its annotations."""
        if self.word == "{":
            return self.block()
        self.enter("blocks")
        found = [self.statement()]
        while isinstance(found[-1], Directive) and found[-1].kind == "annotation":
            found.append(self.statement())
        self.leave("blocks")
        return tuple(found)

    def _block_statement(self) -> Block:
        start, is_box = self.start, self.accept("box")
        duration = self.size()
        body = self.block()
        return Block(self.since(start), body, is_box, duration)

    def _if(self) -> If:
        start = self.start
        self.advance()
        condition = self.parenthesised()
        body = self._body()
        otherwise = self._body() if "else" not in self.keywords_as_gates and self.accept("else") else ()
        return If(self.since(start), condition, body, otherwise)

    def _while(self) -> While:
        start = self.start
        self.advance()
        condition = self.parenthesised()
        body = self._body()
        return While(self.since(start), condition, body)

    def _for(self) -> For:
        start = self.start
        self.advance()
        declared = self.type() if self.word in CLASSICAL_TYPES and self.peek() != "in" else None
        name, name_span = self.new_name("the loop's variable")
        self.expect("in")
        values = self._loop_range() if self.word == "[" else self.value()
        body = self._body()
        return For(self.since(start), Parameter(name_span, name, declared), values, body)

    def _loop_range(self) -> Expression:
        start = self.start
        first, *others = self.subscript()
        if others or not isinstance(first, Range) or first.start is None or first.stop is None:
            message = "a loop runs over a range with both ends, such as `[0:3]`, or over a set, such as `{1, 5}`"
            raise ParseError(Diagnostic("syntax-error", message, self.since(start)))
        return first

    def _switch(self) -> Switch:
        start = self.start
        self.advance()
        subject = self.parenthesised()
        self.open_brace()
        cases = []
        while self.word != "}":
            cases.append(self._case())
        self.close_brace()
        return Switch(self.since(start), subject, tuple(cases))

    def _case(self) -> Case:
        start, values = self.start, None
        if self.accept("case"):
            if not (values := self.listed(self.expression, "{")):
                raise self.unexpected("a value")
        elif not self.accept("default"):
            raise self.unexpected("`case`, `default` or `}`")
        body = self.block()
        return Case(self.since(start), values, body)

    def _typed_statement(self) -> Statement:
        is_cast = self.after_brackets()[0] != "name" and self.peek() == "("
        return self.expression_statement() if is_cast else self.declaration()

    def _stray_clause(self) -> Statement:
        owner = "an `if`" if self.word == "else" else "a `switch`"
        raise ParseError(Diagnostic("syntax-error", f"this `{self.word}` does not belong to {owner}", self.here()))


def _likely_length(body: list[Statement], opening: Span) -> int:
    """How many statements belong to a block that lacks its `}`, going by indentation or else by their kind."""
    line = opening.line
    margin = opening.source.line_span(line).column
    outside = [each.span.line > line and each.span.column <= margin for each in body]
    if outside and outside[0]:
        outside = [isinstance(each, (GateDefinition, Subroutine, QubitDeclaration)) for each in body]
    return outside.index(True) if True in outside else len(body)


_STATEMENTS: dict[str, Callable[[Parser], Statement]] = {
    word: method
    for words, method in (
        (CLASSICAL_TYPES, Parser._typed_statement),
        (("const", "input", "output", "creg"), Parser.declaration),
        (("qubit", "qreg"), Parser.qubit_declaration),
        (("let",), Parser.alias),
        (("gate", "opaque"), Parser.gate_definition),
        (("def", "extern"), Parser.subroutine),
        (("include",), Parser.include),
        (("measure", "true", "false", "durationof"), Parser.expression_statement),
        (("reset",), Parser.reset),
        (("barrier", "delay", "nop"), Parser.idle),
        (("{", "box"), Parser._block_statement),
        (("if",), Parser._if),
        (("while",), Parser._while),
        (("for",), Parser._for),
        (("switch",), Parser._switch),
        (("else", "case", "default"), Parser._stray_clause),
        (("break", "continue", "end"), Parser.jump),
        (("return",), Parser.return_statement),
        (("pragma", "#pragma", "@"), Parser.line_directive),
        (("defcalgrammar",), Parser.calibration_grammar),
        (("cal", "defcal"), Parser.calibration),
    )
    for word in words
}
