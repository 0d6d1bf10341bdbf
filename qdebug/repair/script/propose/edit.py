"""An edit of a script that is worth trying."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from qdebug.language.source.text import Span
from qdebug.repair.results import KINDS, quoted
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.search import WrittenEdit
from qdebug.repair.text.edits import TextEdit, spliced
from qdebug.repair.text.python import blocks_of, own_nodes

# A cost, and the new text of an expression.
Rewrite = tuple[float, str]
_LONGEST_QUOTE = 60


@dataclass(slots=True)
class ScriptEdit(WrittenEdit):
    """`statement` is the one that it changes, or that a new one goes next to.

    A new gate has its OpenQASM name in `gate`. A statement that repeats or undoes another has that one in `mirrored`.
    """

    statement: ast.stmt
    gate: str = ""
    mirrored: ast.stmt | None = None


def edited(file: WatchedFile, kind: str, cost: float, node: ast.AST, *edits: TextEdit) -> ScriptEdit:
    """An edit inside a node. It is described by as much of the statement round it as is short to quote."""
    tree = file.tree
    statement = tree.statement_of(node)
    start, end = min(each.span.start for each in edits), max(each.span.end for each in edits)
    spans = [tree.span(each) for each in (node, *tree.ancestors(node)) if isinstance(each, ast.expr)]
    spans.append(header(file, statement))
    spans = [span for span in spans if span.start <= start and end <= span.end] or [Span(tree.source, start, end)]
    shown = next((span for span in reversed(spans) if len(span.text) <= _LONGEST_QUOTE), spans[0])
    old, new = shown.text, spliced(shown, edits)
    if len(old) > _LONGEST_QUOTE:
        # The change must not be in the part that is cut off.
        differs = next((k for k, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        same = max(0, differs - _LONGEST_QUOTE // 3)
        old, new = (f"…{text[same:]}" if same else text for text in (old, new))
    description = KINDS[kind].format(old=quoted(old), new=quoted(new))
    return ScriptEdit(kind, cost, tree.source.line_of(start), description, with_imports(file, edits), statement)


def rewritten(file: WatchedFile, kind: str, node: ast.AST, rewrites: Iterable[Rewrite]) -> list[ScriptEdit]:
    old = file.tree.text(node)
    return [edited(file, kind, cost, node, file.tree.replacement(node, new)) for cost, new in rewrites if new != old]


def with_imports(file: WatchedFile, edits: Iterable[TextEdit]) -> tuple[TextEdit, ...]:
    own = tuple(edits)
    return (*own, *file.imports.needed_by(" ".join(each.text for each in own)))


def header(file: WatchedFile, statement: ast.stmt) -> Span:
    """A statement without its blocks."""
    span = file.tree.span(statement)
    if not blocks_of(statement):
        return span
    ends = [file.tree.span(each).end for each in own_nodes(statement) if isinstance(each, ast.expr)]
    return Span(span.source, span.start, span.source.text.index(":", max(ends, default=span.start)))
