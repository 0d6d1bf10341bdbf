"""Reading an assertion by its row of the grammar, in code or in `//%` comments."""

from __future__ import annotations

import re

from qdebug.language.program.statements import Assertion
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.near_misses import unknown_assertion
from qdebug.language.qasm.assertions.state import ExpectedState
from qdebug.language.qasm.findings import ParseError
from qdebug.language.qasm.parser.expressions import ExpressionParser
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Span

_NEXT_PRAGMA = re.compile(r"\s*//%([^\r\n]*)")


def parse_assertion(parser: ExpressionParser) -> Assertion:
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


def comment_extent(comment: Span) -> Span:
    """A `//%` assertion with the `//%` lines that continue it: inside brackets, or at a comma or an operator."""
    text, end, line, depth = comment.source.text, comment.end, comment.text[3:], 0
    while following := _NEXT_PRAGMA.match(text, end):
        code = line.partition("//")[0].rstrip()
        depth += code.count("{") + code.count("(") - code.count("}") - code.count(")")
        line = following.group(1)
        is_open = depth > 0 or code.endswith((",", "+", "-", "*", "&&", "||", "==", "where"))
        if not is_open and not line.lstrip().startswith(("{", "+", "&&", "||", "~=", "==", "where ")):
            break
        end = following.end()
    return Span(comment.source, comment.start, end)
