"""The slips that people make in an expression: an operator, a name, an index that is off by one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from qdebug.language.program import expressions as e
from qdebug.language.program.program import all_nodes
from qdebug.repair.propose.edits import ExpressionEdit, Replace, ReplaceOperator, Shift

_OPPOSITES = {"+": "-", "-": "+", "*": "/", "/": "*", e.REAL_DIVISION: "*", "==": "!=", "!=": "=="}
_OPPOSITES |= {"&&": "||", "||": "&&", "<": "<=", "<=": "<", ">": ">=", ">=": ">"}


def off_by_one(expression: e.Expression) -> Iterator[Shift]:
    """Each integer in it, and each end of a range, moved by one."""
    for node in all_nodes(expression):
        if isinstance(node, e.Literal) and type(node.value) is int:
            yield from (Shift(node, 1), Shift(node, -1))
        elif isinstance(node, e.Range):
            for end in (node.start, node.stop):
                if end is not None and not isinstance(end, e.Literal) and _offset(end) is None:
                    yield from (Shift(end, 1), Shift(end, -1))
        elif isinstance(node, e.Binary) and _offset(node) == 1:
            yield Shift(node, -1 if node.operator == "+" else 1)


def variants(expression: e.Expression, variables: Sequence[str] = ()) -> Iterator[ExpressionEdit]:
    """One operator, integer or name in it changed."""
    yield from off_by_one(expression)
    for node in all_nodes(expression):
        if isinstance(node, e.Binary) and node.operator in _OPPOSITES:
            yield ReplaceOperator(node, _OPPOSITES[node.operator])
        elif isinstance(node, e.Reference) and node.name in variables and not node.subscripts:
            yield from (Replace(node, other) for other in variables if other != node.name)
            if node is not expression:
                yield from (Shift(node, by, is_inner=True) for by in (1, -1))


def _offset(node: e.Expression) -> object:
    """The literal that it adds or takes away last, if any."""
    if isinstance(node, e.Binary) and node.operator in ("+", "-") and isinstance(node.right, e.Literal):
        return node.right.value
    return None
