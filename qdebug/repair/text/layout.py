"""Putting statements into a file, and taking them out, in the way that the file is written."""

from __future__ import annotations

import re
from collections.abc import Sequence

from qdebug.language.program import statements as s
from qdebug.language.qasm.lexer import COMMENT
from qdebug.language.source.text import Span
from qdebug.repair.outline import CodeBlock, Slot
from qdebug.repair.text.edits import TextEdit

_COMMENT = re.compile(COMMENT)
_REST_OF_LINE = re.compile(r"[^\r\n]*")


def is_braced(block: CodeBlock) -> bool:
    """False for the one statement after an `if` or a loop's header."""
    if block.owner is None:
        return True
    header = block.owner.span.source.text[block.owner.span.start : block.body[0].span.start]
    return _COMMENT.sub("", header).rstrip().endswith("{")


def extent(statement: s.Statement) -> Span:
    """Its span, with the `//%` of an assertion in a comment."""
    span = statement.span
    if isinstance(statement, s.Assertion) and statement.in_comment:
        return Span(span.source, span.source.text.rfind("//%", 0, span.start), span.end)
    return span


def text_before(span: Span) -> str:
    """On its first line."""
    return span.source.text[span.source.line_starts[span.line - 1] : span.start]


def text_after(span: Span) -> str:
    """On its last line."""
    rest = _REST_OF_LINE.match(span.source.text, span.end)
    return rest.group() if rest else ""


def indentation(span: Span) -> str:
    line = span.source.line_text(span.line)
    return line[: len(line) - len(line.lstrip())]


def insert_before(anchor: s.Statement, texts: Sequence[str]) -> TextEdit:
    span = extent(anchor)
    own_lines = not text_before(span).strip() or any("//" in text for text in texts)
    separator = span.source.newline + indentation(span) if own_lines else " "
    if own_lines and text_before(span).strip():
        return TextEdit(Span(span.source, span.start, span.start), separator + separator.join(texts) + separator)
    return TextEdit(Span(span.source, span.start, span.start), "".join(text + separator for text in texts))


def insert_after(anchor: s.Statement, texts: Sequence[str]) -> TextEdit:
    span = extent(anchor)
    rest, separator = text_after(span), span.source.newline + indentation(span)
    if not _COMMENT.sub("", rest).strip():
        end = span.end + len(rest)
        return TextEdit(Span(span.source, end, end), "".join(separator + text for text in texts))
    if any("//" in text for text in texts):
        return TextEdit(Span(span.source, span.end, span.end), separator + separator.join(texts) + separator)
    return TextEdit(Span(span.source, span.end, span.end), "".join(" " + text for text in texts))


def removal(span: Span) -> TextEdit:
    """Takes the line too, if nothing else is on it. Comments stay."""
    source, before, after = span.source, text_before(span), text_after(span)
    if not before.strip() and not after.strip():
        last = source.line_of(span.end)
        end = source.line_starts[last] if last < len(source.line_starts) else len(source.text)
        return TextEdit(Span(source, span.start - len(before), end), "")
    if after.strip():
        return TextEdit(Span(source, span.start, span.end + len(after) - len(after.lstrip())), "")
    return TextEdit(Span(source, span.start - len(before) + len(before.rstrip()), span.end), "")


def insertion(gap: Slot, texts: Sequence[str], after: bool) -> list[TextEdit]:
    """New statements in a gap: next to the statement before it if `after`, else next to the one that follows."""
    body = gap.block.body
    if not is_braced(gap.block):
        span = body[0].span
        parts = [span.text, *texts] if gap.start else [*texts, span.text]
        return [TextEdit(span, f"{{ {' '.join(parts)} }}")]
    previous = body[gap.start - 1] if gap.start else None
    following = body[gap.start] if gap.start < len(body) else None
    if previous is None or following is None:
        return [insert_after(body[-1], texts) if following is None else insert_before(following, texts)]
    if previous.span.source is not following.span.source:
        # Where two files meet, the program's own is the one to change. A reference's assertion is in no file.
        main, source = body[0].span.source, following.span.source
        after = source is not main and (not isinstance(previous, s.Include) or source.path is None)
    return [insert_after(previous, texts) if after else insert_before(following, texts)]


def first_new_line(edit: TextEdit) -> int:
    """The line that an edit's new text starts on."""
    return edit.span.line + edit.text.startswith(("\r", "\n"))
