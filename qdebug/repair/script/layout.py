"""Putting Python statements in, taking them out and moving them, with the file's own indentation and line ends."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from qdebug.language.source.text import LINE_END, Span
from qdebug.repair.script.tree import ScriptTree, blocks_of
from qdebug.repair.text.edits import TextEdit
from qdebug.repair.text.layout import indentation, removal, text_after, text_before


class InsertionPoint(NamedTuple):
    """The place just before or just after a statement, in the same block."""

    anchor: ast.stmt
    is_after: bool

    @property
    def line(self) -> int:
        """The line that a new statement goes above."""
        return (self.anchor.end_lineno or 0) + 1 if self.is_after else self.anchor.lineno


def has_own_lines(tree: ScriptTree, statement: ast.stmt) -> bool:
    """False after a `;` or a header's colon, and for an `elif`."""
    span = tree.span(statement)
    is_alone = not text_before(span).strip() and text_after(span).strip()[:1] in ("", "#")
    return is_alone and not span.text.startswith("elif")


def indent_step(tree: ScriptTree) -> str:
    for statement in tree.module.body:
        if (blocks := blocks_of(statement)) and (step := indentation(tree.span(blocks[0][0]))):
            return step
    return "    "


def lines_of(tree: ScriptTree, statements: Sequence[ast.stmt], with_comment: bool = False) -> list[str]:
    """Of neighbouring statements, without the indentation that they share."""
    first, last = tree.span(statements[0]), tree.span(statements[-1])
    text = tree.source.text[first.start : last.end] + (text_after(last) if with_comment else "")
    return [line.removeprefix(indentation(first)) for line in LINE_END.split(text)]


def nested(tree: ScriptTree, header: str, lines: Sequence[str]) -> list[str]:
    return [header, *(indent_step(tree) + line for line in lines)]


def inserted(tree: ScriptTree, gap: InsertionPoint, lines: Sequence[str]) -> TextEdit | None:
    """None if they cannot stand there without a change to other text."""
    span, source = tree.span(gap.anchor), tree.source
    if not has_own_lines(tree, gap.anchor):
        if len(lines) > 1 or blocks_of(gap.anchor):
            return None
        place = span.end if gap.is_after else span.start
        return TextEdit(Span(source, place, place), f"; {lines[0]}" if gap.is_after else f"{lines[0]}; ")
    text = "".join((indentation(span) + line if line else "") + source.newline for line in lines)
    if gap.line > len(source.line_starts):
        return TextEdit(Span(source, len(source.text), len(source.text)), source.newline + text.rstrip("\r\n"))
    place = source.line_starts[gap.line - 1]
    return TextEdit(Span(source, place, place), text)


def replaced(tree: ScriptTree, statement: ast.stmt, lines: Sequence[str]) -> TextEdit:
    span = tree.span(statement)
    return TextEdit(span, (tree.source.newline + indentation(span)).join(lines))


def removed(tree: ScriptTree, statements: Sequence[ast.stmt], with_comment: bool = False) -> TextEdit | None:
    """Of neighbouring statements. None if that would leave their block empty."""
    block, first, last = tree.blocks[statements[0]], tree.span(statements[0]), tree.span(statements[-1])
    if len(statements) == len(block):
        return None
    if text_after(last).lstrip().startswith(";"):
        rest = text_after(last)
        return TextEdit(Span(tree.source, first.start, last.end + len(rest) - len(rest.lstrip("; "))), "")
    if text_before(first).rstrip().endswith(";"):
        rest = text_before(first)
        return TextEdit(Span(tree.source, first.start - len(rest) + len(rest.rstrip("; ")), last.end), "")
    return removal(Span(tree.source, first.start, last.end + (len(text_after(last)) if with_comment else 0)))
