"""What stands at a place in a file."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from qdebug.language.program.expressions import Node
from qdebug.language.program.program import all_nodes
from qdebug.language.qasm.checker.context import Symbol
from qdebug.language.qasm.lexer import Token
from qdebug.language.source.text import Span
from qdebug_lsp.workspace import FileView

_HEADS = ("if", "while")


def covers(span: Span, offset: int) -> bool:
    return span.start <= offset <= span.end


def nodes_at(view: FileView, offset: int) -> list[Node]:
    """The nodes round an offset, the outermost first. A node's end counts, unless another statement starts there."""
    index = bisect_right(view.statements, offset, key=lambda each: each.span.start) - 1
    return [node for node in all_nodes(view.statements[index]) if covers(node.span, offset)] if index >= 0 else []


def word_at(view: FileView, offset: int) -> Token | None:
    index = bisect_right(view.words, offset, key=lambda each: each.span.start)
    near = reversed(view.words[max(index - 2, 0) : index])
    return next(
        (each for each in near if each.kind in ("name", "assertion", "physical") and covers(each.span, offset)), None
    )


def comment_at(view: FileView, offset: int) -> Span | None:
    index = bisect_left(view.tokens, offset, key=lambda each: each.span.start) - 1
    if index < 0:
        return None
    kind, span = view.tokens[index]
    is_open = span.text.startswith("//") or kind == "verbatim" or (kind == "invalid" and span.text.startswith("/*"))
    return span if (offset <= span.end if is_open else kind == "comment" and offset < span.end) else None


def statement_so_far(view: FileView, offset: int) -> list[Token]:
    """The tokens of the statement that is being typed, up to an offset. It goes by tokens, since that may not parse."""
    found: list[Token] = []
    for token in _backwards(view, offset):
        if token.kind == "verbatim" or token.span.text in (";", "{", "}", "else"):
            break
        if token.kind == "assertion":
            # An assertion may end with its line.
            line = view.source.line_of(offset)
            own = [token, *(each for each in reversed(found) if each.span.line == token.span.line)]
            if line == token.span.line or own[-1].span.text == ",":
                found.append(token)
            else:
                del found[len(found) - len(own) + 1 :]
            break
        found.append(token)
    return _without_heads(found[::-1])


def _backwards(view: FileView, offset: int) -> Iterator[Token]:
    """The tokens before an offset, the nearest first. A `//%` line counts only while the offset is in it."""
    comment = comment_at(view, offset)
    tokens, first = (view.words, comment.start) if comment else (view.tokens, 0)
    for index in reversed(range(bisect_right(tokens, offset, key=lambda each: each.span.end))):
        if tokens[index].span.start < first:
            return
        if tokens[index].kind not in ("comment", "marker"):
            yield tokens[index]


def _without_heads(tokens: list[Token]) -> list[Token]:
    """Drops each finished `if (…)` or `while (…)` from the start."""
    start = depth = 0
    for index, token in enumerate(tokens):
        if tokens[start].span.text not in _HEADS:
            break
        depth += (token.span.text == "(") - (token.span.text == ")")
        if token.span.text == ")" and not depth:
            start = index + 1
    return tokens[start:]


def open_brackets(tokens: list[Token]) -> list[tuple[int, int]]:
    """The index of each bracket that is not closed, outermost first, with the number of commas directly inside it.

    The first entry, with the index -1, stands for the outside.
    """
    stack = [(-1, 0)]
    for index, token in enumerate(tokens):
        text = token.span.text
        if text in ("(", "["):
            stack.append((index, 0))
        elif text in (")", "]") and len(stack) > 1:
            stack.pop()
        elif text == ",":
            stack[-1] = stack[-1][0], stack[-1][1] + 1
    return stack


def is_quantum(symbol: Symbol) -> bool:
    return symbol.kind == "qubit" or (symbol.fact is not None and symbol.fact.type.kind == "qubit")
