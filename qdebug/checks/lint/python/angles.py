"""Telling an angle in degrees from one in radians."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Collection
from contextlib import suppress

from qdebug.checks.lint.python.knowledge import Known

_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_TURNS = (180, 360)


def are_degrees(angles: Collection[float]) -> bool:
    """Whether all are 15° times a binary fraction, as 45 and 22.5 are, and the largest is a usual angle."""
    largest = max(map(abs, angles), default=0)
    if not 22.5 <= largest <= 720 or largest % 7.5:
        return False
    return all(angle * 1024 % 15 == 0 for angle in angles)


def number(value: float) -> Known:
    return Known("number", value, degrees=f"{value:g}" if are_degrees([value]) else "")


def calculated(node: ast.BinOp, left: Known, right: Known) -> Known:
    """Degrees stay degrees when they are halved or doubled, and when a turn is cut into equal parts."""
    result = Known("number")
    if left.number is not None and right.number is not None and type(node.op) in _OPERATORS:
        with suppress(ArithmeticError, ValueError):
            result.number = _OPERATORS[type(node.op)](left.number, right.number)
    is_product, is_quotient = isinstance(node.op, ast.Mult), isinstance(node.op, ast.Div)
    if is_quotient and right.number == math.pi and _has_factor(node.left, 180):
        result.degrees = "times 180/π"
    elif is_quotient and left.number in _TURNS and _is_power_of_two(node.right):
        result.degrees = f"a fraction of {left.number:g}"
    elif result.number is not None and (is_product or is_quotient) and (left.degrees or right.degrees):
        result.degrees = number(result.number).degrees
    return result


def _has_factor(node: ast.expr, factor: int) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _has_factor(node.left, factor) or _has_factor(node.right, factor)
    return isinstance(node, ast.Constant) and node.value == factor


def _is_power_of_two(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow) and ast.unparse(node.left) in ("2", "2.0")
