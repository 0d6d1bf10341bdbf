"""The slips that people make in an expression: a sign, a factor of two, an index that is off by one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from qdebug.language.program import expressions as e
from qdebug.language.program.program import all_nodes
from qdebug.language.source.text import Span
from qdebug.repair.text.edits import TextEdit

_OPPOSITES = {"+": "-", "-": "+", "*": "/", "/": "*", "==": "!=", "!=": "==", "&&": "||", "||": "&&"}
_OPPOSITES |= {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}


def off_by_one(expression: e.Expression) -> Iterator[TextEdit]:
    """Each integer in it, and each end of a range, moved by one."""
    for node in all_nodes(expression):
        if isinstance(node, e.Literal) and type(node.value) is int:
            yield from (TextEdit(node.span, str(node.value + shift)) for shift in (1, -1))
        elif isinstance(node, e.Range):
            for end in (node.start, node.stop):
                if end is not None and not isinstance(end, e.Literal):
                    yield from _shifted(end)
        elif isinstance(node, e.Binary) and node.operator in "+-" and node.right.span.text == "1":
            yield TextEdit(node.span, node.span.text[:-1].rstrip()[:-1].rstrip())


def variants(expression: e.Expression, variables: Sequence[str] = ()) -> Iterator[TextEdit]:
    """One operator, integer or name in it changed."""
    yield from off_by_one(expression)
    for node in all_nodes(expression):
        if isinstance(node, e.Binary):
            between = Span(node.span.source, node.left.span.end, node.right.span.start)
            if (written := between.text.strip("() \t")) in _OPPOSITES:
                yield TextEdit(between, between.text.replace(written, _OPPOSITES[written]))
        elif isinstance(node, e.Reference) and node.name in variables and not node.subscripts:
            yield from (TextEdit(node.span, other) for other in variables if other != node.name)
            if node is not expression:
                yield from (TextEdit(node.span, f"({node.name} {sign} 1)") for sign in "+-")


def rescaled(expression: e.Expression) -> Iterator[TextEdit]:
    """Negated, doubled and halved."""
    span, text = expression.span, expression.span.text
    is_sum = isinstance(expression, e.Binary) and expression.operator in "+-"
    factor = f"({text})" if is_sum else text
    yield TextEdit(span, factor[1:] if factor.startswith("-") else f"-{factor}")
    halved = isinstance(expression, e.Binary) and expression.operator in ("/", e.REAL_DIVISION)
    if halved and isinstance(expression, e.Binary) and expression.right.span.text == "2":
        yield TextEdit(span, text[:-1].rstrip()[:-1].rstrip())
    else:
        yield TextEdit(span, f"2 * {factor}")
    doubled = text.replace(" ", "").startswith("2*") and not is_sum
    yield TextEdit(span, text.partition("*")[2].lstrip() if doubled else f"{factor} / 2")


def _shifted(node: e.Expression) -> Iterator[TextEdit]:
    if not (isinstance(node, e.Binary) and isinstance(node.right, e.Literal) and node.operator in "+-"):
        yield from (TextEdit(node.span, f"{node.span.text} {sign} 1") for sign in "+-")
