"""Reading files, blocks, branches and loops, and carrying on after a statement that cannot be read."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property, partial

from qdebug.language.program.expressions import Expression, Range
from qdebug.language.program.statements import (
    Assertion,
    Block,
    Body,
    Directive,
    For,
    GateDefinition,
    If,
    Include,
    Parameter,
    QubitDeclaration,
    Statement,
    Subroutine,
    Switch,
    SwitchCase,
    While,
)
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.near_misses import mistyped_directive, unknown_assertion
from qdebug.language.qasm.assertions.state import ExpectedState
from qdebug.language.qasm.findings import Findings, ParseError, syntax_error
from qdebug.language.qasm.lexer import ASSIGNMENTS, CLASSICAL_TYPES, COMMENT, end_of_braces, line_end, tokenize
from qdebug.language.qasm.parser.cursor import Cursor
from qdebug.language.qasm.parser.declarations import DeclarationParser
from qdebug.language.qasm.parser.expressions import ExpressionParser
from qdebug.language.qasm.parser.operations import OperationParser
from qdebug.language.qasm.parser.shortcut import Shortcut
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import listed, quoted
from qdebug.language.source.text import Source, Span

_VERSION_3_SIGN = rf"{COMMENT}|(stdgates\.inc|\bqubit\b\s*(?:\[[^;]*?\]\s*)?[^\W\d])"
# The shortcut does not count nesting, and its statements hold this much.
_SIMPLE_NESTING = 2
# Other comments may stand between two `//%` lines. An assertion that was switched off may not, as it may own the rest.
_NEXT_PRAGMA = re.compile(r"(?:\s|//(?!%|[^\r\n]*assert-)[^\r\n]*|/\*(?s:.*?)\*/)*+//%([^\r\n]*)")
# A `//%` line that starts with one of these was meant to continue the line before.
_JOINING = ("{", ",", "+", "&&", "||", "and", "or", "~=", "==", "!=", "<", "<=", ">", ">=")


def detect_version(source: Source) -> int:
    """The header's version. Without one, it is 3 if the text declares a `qubit` or includes `stdgates.inc`."""
    words = (token.span.text for token in tokenize(source) if token.kind != "comment")
    if next(words, "").upper() == "OPENQASM":
        return 2 if next(words, "").startswith(("1", "2")) else 3
    if "qubit" not in source.text and "stdgates.inc" not in source.text:
        return 2
    return 3 if any(match.group(1) for match in re.finditer(_VERSION_3_SIGN, source.text)) else 2


class Parser:
    """Reads one file, or the part of it that is `within`."""

    def __init__(self, source: Source, version: int, findings: Findings, within: Span | None = None) -> None:
        self.cursor = Cursor(source, version, findings, within)
        self.expressions = ExpressionParser(self.cursor, self.block)
        self.declarations = DeclarationParser(self.cursor, self.expressions)
        self.operations = OperationParser(self.cursor, self.expressions)
        self.takes_shortcut = within is None and findings.limits.max_nesting >= _SIMPLE_NESTING
        self._after_unclosed_block: list[Statement] = []
        self._reported_end = False
        self.cursor.advance()
        self._first_token = self.cursor.start

    @cached_property
    def _shortcut(self) -> Shortcut:
        return Shortcut(self.cursor.source, self.cursor.version)

    @cached_property
    def _by_keyword(self) -> dict[str, Callable[[], Statement]]:
        """What reads the statement that starts with each keyword."""
        cursor, declarations, operations = self.cursor, self.declarations, self.operations
        readers: dict[tuple[str, ...], Callable[[], Statement]] = {
            tuple(CLASSICAL_TYPES): self._typed_statement,
            ("const", "input", "output", "creg"): declarations.declaration,
            ("qubit", "qreg"): declarations.qubit_declaration,
            ("let",): declarations.alias,
            ("gate", "opaque"): declarations.gate_definition,
            ("def", "extern"): declarations.subroutine,
            ("measure", "true", "false", "durationof"): operations.expression_statement,
            ("reset",): operations.reset,
            ("barrier", "delay", "nop"): operations.idle,
            ("break", "continue", "end"): operations.jump,
            ("return",): operations.return_statement,
            ("{", "box"): self._block_statement,
            ("if",): self._if_statement,
            ("while",): self._while_loop,
            ("for",): self._for_loop,
            ("switch",): self._switch,
            ("else", "case", "default"): self._stray_clause,
            ("include",): partial(_include, cursor),
            ("pragma", "#pragma", "@"): partial(_line_directive, cursor),
            ("defcalgrammar",): partial(_calibration_grammar, cursor),
            ("cal", "defcal"): partial(_calibration, cursor),
        }
        return {word: read for words, read in readers.items() for word in words}

    def statements(self) -> list[Statement]:
        """Reads up to the end of the text, or of the enclosing block."""
        found: list[Statement] = []
        while True:
            if self.cursor.assertion_comments:
                self._read_assertion_comments(found)
            if self.cursor.kind == "end" or (self.cursor.word == "}" and self.cursor.open_braces):
                return found
            start = self.cursor.start
            end = start
            if self.takes_shortcut and not self.cursor.draft_subroutines:
                end = self._shortcut.read(start, found, self.cursor.findings.comments)
            if end > start:
                self.cursor.start = end - 1
                self.cursor.resume_at(end)
            elif not self.cursor.accept(";"):
                self._read_or_skip(found)

    def _read_or_skip(self, found: list[Statement]) -> None:
        start, open_braces, depth = self.cursor.start, self.cursor.open_braces, self.cursor.depth.copy()
        try:
            if self.cursor.word == "OPENQASM":
                self._header()
            elif self.cursor.word in ("qubit", "bit") and self.cursor.draft_subroutines:
                found += self.declarations.draft_declarations()
            else:
                found.append(self.statement())
        except ParseError as error:
            self._report(error.diagnostic)
            self.cursor.depth, self.expressions.in_state, self.expressions.in_logic = depth, False, False
            self.cursor.skip_statement(start, open_braces)
            self._reported_end |= self.cursor.kind == "end"
            self.cursor.assertion_comments = [
                each for each in self.cursor.assertion_comments if each.start >= self.cursor.previous_end
            ]
        found += self._after_unclosed_block
        self._after_unclosed_block = []

    def _report(self, found: Diagnostic) -> None:
        is_end = found.code in ("unexpected-end", "unclosed-brace")
        if not (is_end and self._reported_end):
            self.cursor.findings.add(found)
        self._reported_end |= is_end

    def _header(self) -> None:
        start = self.cursor.start
        self.cursor.advance()
        if self.cursor.kind != "number":
            raise self.cursor.unexpected("a version, such as `3.0`")
        number = self.cursor.here()
        self.cursor.advance()
        span = self.cursor.finish(start)
        if not re.fullmatch(r"2(\.0*)?|3(\.[0-9]*)?", number.text):
            self.cursor.findings.error(
                "unsupported-version", f"OpenQASM {quoted(number.text)} is neither 2.0 nor 3.x", number
            )
        elif start != self._first_token and not self.cursor.open_braces:
            self.cursor.findings.error(
                "misplaced-statement", "`OPENQASM` must be the first statement of its file", span
            )

    def _read_assertion_comments(self, found: list[Statement]) -> None:
        """They count only between statements, so that tools which skip them read the same program."""
        comments, self.cursor.assertion_comments = self.cursor.assertion_comments, []
        read_to = 0
        for comment in comments:
            if comment.start < self.cursor.previous_end:
                message = "an assertion in a comment must stand between statements, not inside one"
                self.cursor.findings.error("misplaced-statement", message, comment)
            elif comment.start >= read_to:
                read_to = self._read_assertions_from(comment, found)

    def _read_assertions_from(self, comment: Span, found: list[Statement]) -> int:
        """Reads on through further `//%` lines as far as the grammar takes it, and says where the last one ends."""
        extent = _with_following_pragmas(comment)
        inner = Parser(self.cursor.source, self.cursor.version, self.cursor.findings, extent)
        inner.cursor.depth, inner.cursor.declared = self.cursor.depth.copy(), self.cursor.declared
        inner.cursor.keywords_as_gates = self.cursor.keywords_as_gates
        inner.expressions.bit_registers = self.expressions.bit_registers
        try:
            found.append(_assertion(inner.expressions))
            while _has_more_to_read(inner.cursor):
                found.append(_assertion(inner.expressions))
            end = line_end(self.cursor.text, inner.cursor.previous_end)
        except ParseError as error:
            self.cursor.findings.add(error.diagnostic)
            end = extent.end
        # Only the assertions are statements; the lines of the comment stay on record as comments otherwise.
        comments = self.cursor.findings.comments
        first = len(comments)
        while first and comments[first - 1].source is self.cursor.source and comments[first - 1].start >= extent.start:
            first -= 1
        comments[first:] = [each for each in comments[first:] if each.start >= end or not each.text.startswith("//%")]
        return end

    def statement(self) -> Statement:
        word = self.cursor.word
        if self.cursor.kind == "assertion":
            return _assertion(self.expressions)
        if word in self._by_keyword and not self._is_used_as_name():
            return self._by_keyword[word]()
        if self.cursor.kind == "name":
            return self.operations.named_statement()
        if self.cursor.kind in ("number", "string") or word in ("(", "-", "!", "~"):
            return self.operations.expression_statement()
        raise self.cursor.unexpected("a statement", "no `{` is open here" if word == "}" else None)

    def _is_used_as_name(self) -> bool:
        if self.cursor.word in self.cursor.keywords_as_gates:
            return self.cursor.peek() != "["
        return self.cursor.word in self.cursor.declared and self.cursor.after_brackets()[1] in ASSIGNMENTS

    def block(self) -> Body:
        opening = self.cursor.here()
        self.cursor.open_brace()
        self.cursor.enter("blocks")
        in_state, self.expressions.in_state = self.expressions.in_state, False
        found = self.statements()
        self.expressions.in_state = in_state
        self.cursor.leave("blocks")
        if self.cursor.kind != "end":
            self.cursor.close_brace()
            return tuple(found)
        self._report(self.cursor.unclosed(opening))
        self.cursor.open_braces -= 1
        kept = _likely_length(found, opening)
        self._after_unclosed_block = found[kept:]
        if kept < len(found):
            self.cursor.previous_end = found[kept - 1].span.end if kept else opening.end
        return tuple(found[:kept])

    def _typed_statement(self) -> Statement:
        is_cast = self.cursor.after_brackets()[0] != "name" and self.cursor.peek() == "("
        return self.operations.expression_statement() if is_cast else self.declarations.declaration()

    # Boxes, branches and loops. Each method starts at its statement's first word.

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

    def _block_statement(self) -> Block:
        start, is_box = self.cursor.start, self.cursor.accept("box")
        duration = self.expressions.size()
        body = self.block()
        return Block(self.cursor.since(start), body, is_box, duration)

    def _if_statement(self) -> If:
        start = self.cursor.start
        self.cursor.advance()
        condition = self.expressions.parenthesised()
        body = self._body()
        otherwise = self._body() if "else" not in self.cursor.keywords_as_gates and self.cursor.accept("else") else ()
        return If(self.cursor.since(start), condition, body, otherwise)

    def _while_loop(self) -> While:
        start = self.cursor.start
        self.cursor.advance()
        condition = self.expressions.parenthesised()
        body = self._body()
        return While(self.cursor.since(start), condition, body)

    def _for_loop(self) -> For:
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
            raise syntax_error(message, self.cursor.since(start))
        return first

    def _switch(self) -> Switch:
        start = self.cursor.start
        self.cursor.advance()
        subject = self.expressions.parenthesised()
        self.cursor.open_brace()
        cases = [self._case()]
        while self.cursor.word != "}":
            if self.cursor.word == "case" and cases[-1].values is None:
                raise syntax_error("a `case` cannot follow the `default`", self.cursor.here())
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

    def _stray_clause(self) -> Statement:
        owner = "an `if`" if self.cursor.word == "else" else "a `switch`"
        raise syntax_error(f"this `{self.cursor.word}` does not belong to {owner}", self.cursor.here())


def _likely_length(body: list[Statement], opening: Span) -> int:
    """How many statements belong to a block that lacks its `}`, going by indentation or else by their kind."""
    line = opening.line
    margin = opening.source.line_span(line).column
    outside = [each.span.line > line and each.span.column <= margin for each in body]
    if outside and outside[0]:
        outside = [isinstance(each, (GateDefinition, Subroutine, QubitDeclaration)) for each in body]
    return outside.index(True) if True in outside else len(body)


def _assertion(parser: ExpressionParser) -> Assertion:
    cursor = parser.cursor
    start, word = cursor.start, cursor.word
    if word not in ASSERTIONS:
        raise ParseError(unknown_assertion(cursor.here()))
    cursor.advance()
    form = ASSERTIONS[word]
    node = Assertion(cursor.since(start), form, in_comment=cursor.in_comment)
    for kind in form.parts:
        if part := kind.read(parser, node):
            node.parts += (part,)
    ends_in_brace = cursor.text[cursor.previous_end - 1] == "}"
    is_last = cursor.word == "}" or (cursor.kind == "end" and not cursor.open_braces)
    if not (cursor.accept(";") or ends_in_brace or is_last or cursor.on_new_line()):
        with_state = listed([f"`{each.keyword}`" for each in ASSERTIONS.values() if ExpectedState in each.parts])
        expected = "`,` or `;`" if node.targets else "`;`"
        raise cursor.unexpected(expected, f"only {with_state} take a state" if cursor.word == "{" else None)
    node.span = cursor.since(start)
    return node


def _with_following_pragmas(comment: Span) -> Span:
    """A `//%` assertion and all the `//%` lines that could continue it: up to the next assertion outside braces."""
    text, end, line, depth = comment.source.text, comment.end, comment.text[3:], 0
    while following := _NEXT_PRAGMA.match(text, end):
        code, line = line.partition("//")[0], following[1]
        depth += code.count("{") - code.count("}")
        if depth <= 0 and line.lstrip().startswith("assert-"):
            break
        end = following.end()
    return Span(comment.source, comment.start, end)


def _has_more_to_read(cursor: Cursor) -> bool:
    """Whether what follows an assertion in a comment must be another, and so is an error if it is not."""
    if cursor.kind == "end":
        return False
    is_part_of_one = cursor.word in _JOINING or any(cursor.word in form.words for form in ASSERTIONS.values())
    return is_part_of_one or not cursor.on_new_line()


def _include(cursor: Cursor) -> Include:
    start = cursor.start
    cursor.advance()
    path = cursor.string("a file name in double quotes")
    return Include(cursor.finish(start), path.text[1:-1], path)


def _line_directive(cursor: Cursor) -> Directive:
    start, is_annotation = cursor.start, cursor.word == "@"
    if is_annotation and not cursor.text[cursor.end : cursor.end + 1].isidentifier():
        raise cursor.unexpected("a statement")
    cursor.resume_at(min(cursor.stop, line_end(cursor.text, start)))
    if mistake := mistyped_directive(cursor.since(start)):
        cursor.findings.add(mistake)
    if is_annotation and (cursor.kind == "end" or cursor.word == "}"):
        cursor.findings.error("syntax-error", "this annotation has no statement after it", cursor.since(start))
    return Directive(cursor.since(start), "annotation" if is_annotation else "pragma")


def _calibration_grammar(cursor: Cursor) -> Directive:
    start = cursor.start
    cursor.advance()
    cursor.string("a grammar's name in double quotes")
    return Directive(cursor.finish(start), "defcalgrammar")


def _calibration(cursor: Cursor) -> Directive:
    start, name = cursor.start, None
    if cursor.accept("defcal"):
        if cursor.kind != "name":
            raise cursor.unexpected("the name of a gate")
        name = cursor.word
        while cursor.word not in ("{", "}", ";", ""):
            cursor.advance()
    else:
        cursor.advance()
    if cursor.word != "{":
        raise cursor.unexpected("`{`")
    opening, end = cursor.here(), end_of_braces(cursor.text, cursor.start)
    cursor.resume_at(min(cursor.stop, end or cursor.stop))
    if end is None:
        raise ParseError(cursor.unclosed(opening))
    return Directive(cursor.since(start), "defcal" if name else "cal", name)
