"""Edits of arithmetic: signs, factors, units, operators, and integers that are off."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from qdebug.language.gates.mistakes import ANGLE_UNITS
from qdebug.language.source.python_syntax import last_name, names_in, receiver
from qdebug.language.source.text import Span
from qdebug.repair.script.propose.edit import Rewrite, ScriptEdit, edited, rewritten
from qdebug.repair.script.propose.operands import is_angle, is_operand
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.script.watching import UNITARY, Sort
from qdebug.repair.text.edits import TextEdit
from qdebug.repair.text.python import ATOM, OPERATORS, PRODUCT, ScriptTree, binding, integer, is_operation

_OTHER_OPERATORS = {
    "+": {"-": 1.05, "*": 1.7, "|": 2.2},
    "-": {"+": 1.05},
    "*": {"/": 1.3, "**": 1.1, "+": 1.7, "@": 1.2},
    "/": {"*": 1.3, "//": 1.6},
    "//": {"/": 0.8, "%": 1.4, "*": 1.8},
    "%": {"//": 1.4},
    "**": {"*": 1.4},
    "^": {"**": 0.8, "|": 1.4, "&": 1.4},
    "<<": {">>": 1.2},
    ">>": {"<<": 1.2},
    "&": {"|": 1.4, "^": 1.5, "%": 1.6},
    "|": {"&": 1.4, "^": 1.4},
    "@": {"*": 1.6},
}
# How each of the units that an angle may be taken in is put right: the cost, an operator, and its other operand.
_UNIT_FIXES = {
    "half angles": (1.1, "*", "2"),
    "double angles": (1.1, "/", "2"),
    "half turns": (1.2, "*", "{pi}"),
    "whole turns": (1.2, "*", "2 * {pi}"),
    "multiples of 1/π": (1.2, "/", "{pi}"),
}
_RARE_FACTORS = [
    (1.7, "/", "2 * {pi}"),
    (1.8, "*", "4"),
    (1.8, "/", "4"),
    (1.8, "*", "{pi} / 2"),
    (1.7, "*", "2 / {pi}"),
]
_NUMBERS = (Sort.INT, Sort.REAL, Sort.COMPLEX)
# A fault in a computed value is likelier where it is computed than where it is used.
_ONLY_PASSED_ON = 0.2
_WRAPPING = 0.45
_MOST_QUBITS = 12


def number_edits(file: WatchedFile, node: ast.expr) -> Iterator[ScriptEdit]:
    sort = file.sort(node)
    if isinstance(node, ast.BinOp):
        yield from _operator_edits(file, node)
    is_real = sort in (Sort.REAL, Sort.COMPLEX) or (sort is Sort.INT and is_angle(file, node))
    is_array = sort in (Sort.REALS, Sort.MATRIX) and isinstance(node, (ast.BinOp, ast.Call))
    extra = _ONLY_PASSED_ON if _is_computed_elsewhere(file, node) else 0
    if is_real or is_array:
        rewrites = _real_rewrites(file, node)
        yield from rewritten(file, "change-angle", node, ((cost + extra, text) for cost, text in rewrites))
    if sort is Sort.INT and integer(file.tree.parents[node]) is None:
        kind, rewrites = _integer_kind(file, node), _integer_rewrites(file, node)
        yield from rewritten(file, kind, node, ((cost + extra, text) for cost, text in rewrites))


def negated(tree: ScriptTree, node: ast.expr) -> str:
    first = node
    while is_operation(first, ast.Mult, ast.Div):
        first = first.left
    if isinstance(first, ast.UnaryOp) and isinstance(first.op, ast.USub):
        return tree.text_with(node, tree.replacement(first, tree.text(first.operand)))
    return f"-{tree.text(node, ATOM if is_operation(node, ast.FloorDiv, ast.Mod) else PRODUCT)}"


def shifted(tree: ScriptTree, node: ast.expr, by: int) -> str:
    """`n - 1` moved up by one is `n`."""
    if (value := integer(node)) is not None:
        return str(value + by)
    text = tree.text(node)
    if is_operation(node, ast.Add, ast.Sub) and (last := integer(node.right)) is not None:
        text, by = tree.text(node.left), by + (last if isinstance(node.op, ast.Add) else -last)
    return tree.joined(text, "+" if by > 0 else "-", str(abs(by))) if by else text


def _scaled(file: WatchedFile, node: ast.expr, operator: str, factor: str) -> str:
    tree = file.tree
    text, factor = tree.text(node), factor.format(pi=file.imports.maths("pi"))
    if operator == "/":
        return tree.joined(text, "/", factor)
    if text.startswith("-") and binding(node) >= PRODUCT:
        return "-" + tree.joined(factor, "*", negated(tree, node))
    return tree.joined(factor, "*", text)


def _is_computed_elsewhere(file: WatchedFile, node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) in file.tree.functions
    definitions = file.definitions(node) if isinstance(node, ast.Name) else []
    return any(isinstance(each, ast.Assign) and isinstance(each.value, (ast.BinOp, ast.Call)) for each in definitions)


def _operator_edits(file: WatchedFile, node: ast.BinOp) -> Iterator[ScriptEdit]:
    tree, symbol = file.tree, OPERATORS[type(node.op)][0]
    left, right, is_number = tree.text(node.left), tree.text(node.right), file.sort(node) in _NUMBERS
    kind = "change-angle" if file.sort(node) is Sort.REAL else "change-value"
    if is_number or file.sort(node) in (Sort.MATRIX, Sort.REALS):
        gap = tree.between(node.left, node.right)
        place = gap.start + gap.text.index(symbol)
        for other, cost in _OTHER_OPERATORS[symbol].items():
            if (other == "@" and is_number) or (other == "**" and file.sort(node.right) is not Sort.INT):
                continue
            edit = TextEdit(Span(tree.source, place, place + len(symbol)), other)
            yield edited(file, "change-operator", cost, node, edit)
        yield from rewritten(file, kind, node, _regrouped(tree, node))
    if symbol not in ("+", "*", "&", "|", "^") or not is_number:
        yield edited(file, "exchange-operands", 1.35 if is_number else 1.2, node, *tree.exchange(node.left, node.right))
    # A constant that should not be there is a commoner slip than a variable that should not.
    for kept, dropped, text in (node.left, node.right, left), (node.right, node.left, right):
        is_constant = isinstance(dropped, ast.Constant) or last_name(dropped) == "pi"
        is_plain = is_constant and (kept is node.left or symbol in ("*", "+"))
        if is_number or file.sort(kept) is file.sort(node) or file.sort(node) in UNITARY:
            yield from rewritten(file, kind, node, [(1.0 if is_plain else 1.55, text)])


def _regrouped(tree: ScriptTree, node: ast.BinOp) -> Iterator[Rewrite]:
    """Puts the brackets elsewhere: `a / 2 * b` and `a / (2 * b)`, or `2**n - 1` and `2 ** (n - 1)`."""
    symbol = OPERATORS[type(node.op)][0]
    if isinstance(node.left, ast.BinOp):
        inner = OPERATORS[type(node.left.op)][0]
        group = tree.joined(tree.text(node.left.right), symbol, tree.text(node.right))
        if (inner, symbol) not in (("*", "*"), ("*", "/"), ("+", "+"), ("+", "-")):
            yield 1.2, tree.joined(tree.text(node.left.left), inner, group)
        if is_operation(node.left.right, ast.Pow):
            power = node.left.right
            exponent = tree.joined(tree.text(power.right), symbol, tree.text(node.right))
            yield 1.3, tree.text_with(node.left, tree.replacement(power.right, exponent))
    if isinstance(node.right, ast.BinOp):
        group = tree.joined(tree.text(node.left), symbol, tree.text(node.right.left))
        yield 1.25, tree.joined(group, OPERATORS[type(node.right.op)][0], tree.text(node.right.right))


def _real_rewrites(file: WatchedFile, node: ast.expr) -> Iterator[Rewrite]:
    tree, maths = file.tree, file.imports.maths
    text, parent = tree.text(node), tree.parents[node]
    numbers = [abs(each) for each in file.seen(node).numbers]
    is_inner = isinstance(parent, (ast.BinOp, ast.UnaryOp)) and file.sort(parent) not in UNITARY
    if last_name(node) != "pi" and not (is_inner and isinstance(node, ast.BinOp)):
        is_large = max(numbers, default=0) > math.tau or file.sort(node) is Sort.REALS
        if is_large or not is_inner:
            yield (
                (1.0 if is_large else 1.8) + (0 if isinstance(node, ast.Name) else 0.05),
                f"{maths('radians')}({text})",
            )
    if isinstance(node, ast.Constant) and isinstance(node.value, float):
        yield from ((1.6, repr(node.value * factor)) for factor in (2, 0.5))
    if is_inner and not is_operation(parent, ast.Add, ast.Sub):
        if not isinstance(node, (ast.Constant, ast.BinOp, ast.UnaryOp)) and last_name(node) != "pi":
            yield from ((1.7, f"{maths('sqrt')}({text})"), (1.9, tree.joined(text, "**", "2")))
        return
    extra = 0.4 if is_inner else 0
    opposite = negated(tree, node)
    # Turning the sign of the problem's own angle can make up for a wrong sign in the algorithm.
    has_data = any(
        file.sort(each) is Sort.REAL and each.id != "pi" for each in ast.walk(node) if isinstance(each, ast.Name)
    )
    yield extra + (0.95 if len(opposite) < len(text) else 1.04 if has_data else 1.0), opposite
    units = (_UNIT_FIXES[unit] for unit in ANGLE_UNITS if unit in _UNIT_FIXES)
    for cost, operator, factor in (*units, *_RARE_FACTORS):
        yield extra + cost, _scaled(file, node, operator, factor)
    if is_inner:
        return
    is_fraction = bool(numbers) and max(numbers) <= 1
    is_inside_arc = last_name(parent).removeprefix("arc").removeprefix("a") in ("sin", "cos", "tan")
    yield 1.15 if is_inside_arc else 1.8, f"{maths('sqrt')}({text})"
    yield from ((1.8, tree.joined(text, "**", "2")), (1.9, tree.joined("1", "/", text)))
    yield from ((2.0, tree.joined(whole, "-", text)) for whole in (maths("pi"), tree.joined(maths("pi"), "/", "2")))
    if is_fraction:
        yield 1.6, tree.joined("1", "-", text)
        for inner in (f"{maths('sqrt')}({text})", text):
            yield from ((1.9, tree.joined("2", "*", f"{maths(arc)}({inner})")) for arc in ("asin", "acos"))
    counters, used = tree.loop_variables(node), names_in(node)
    for name, seen in file.expressions(node, [Sort.INT, Sort.REAL]).items():
        if name not in used and last_name(ast.parse(name, mode="eval").body) != "pi":
            cost = 1.25 if name.isidentifier() and not file.uses(name, node) else 1.8
            yield from ((cost, tree.joined(text, "*", name)), (cost + 0.05, tree.joined(text, "/", name)))
            if name in counters and seen.sort is Sort.INT:
                yield from ((cost - 0.2, tree.joined(text, each, tree.joined("2", "**", name))) for each in "*/")


def _integer_kind(file: WatchedFile, node: ast.expr) -> str:
    for outer in (node, *file.tree.ancestors(node)):
        if isinstance(outer, ast.Call) and outer is not node and last_name(outer) == "range":
            return "change-range"
        if isinstance(outer, ast.expr) and is_operand(file, outer):
            return "change-operand"
    return "change-value"


def _integer_rewrites(file: WatchedFile, node: ast.expr) -> Iterator[Rewrite]:
    tree = file.tree
    text, parent, value = tree.text(node), tree.parents[node], integer(node)
    if is_operation(parent, ast.Add, ast.Sub):
        # Moving a term by one is moving the sum by one, which is tried there. Only a constant reads better in place.
        if value is not None and not (
            node is parent.right and not is_operation(tree.parents[parent], ast.Add, ast.Sub)
        ):
            yield from ((1.2, str(value + by)) for by in (1, -1) if value + by)
        elif value is None and not isinstance(node, ast.BinOp):
            yield 1.7, tree.joined("2", "*", text)
        return
    is_bound = last_name(parent) == "range" or isinstance(parent, ast.Slice)
    is_exponent = is_operation(parent, ast.Pow, ast.LShift, ast.RShift) and node is parent.right
    is_index = is_operand(file, node) or isinstance(parent, ast.Subscript)
    near = 1.0 if is_bound else 1.1 if is_exponent else 1.2 if is_index else 1.35
    if is_bound and isinstance(parent, ast.Call) and (node not in parent.args[:2][-1:] or is_operand(file, parent)):
        # It is the end of a loop that people get wrong most.
        near += 0.06
    # An index that wraps round to the end is seldom meant.
    wraps = min(file.seen(node).numbers, default=1) == 0 and (is_index or is_bound)
    yield from ((near, shifted(tree, node, 1)), (near + (_WRAPPING if wraps else 0), shifted(tree, node, -1)))
    if value is not None:
        yield from _literal_rewrites(file, node, value, is_index)
        return
    counters = tree.loop_variables(node)
    if is_bound:
        yield from ((1.9, shifted(tree, node, by)) for by in (2, -2))
    # Swapping each pair from both ends undoes the swaps.
    is_swapping = is_bound and "swap" in tree.text(tree.statement_of(node)).lower()
    yield from (
        (0.95 if is_swapping else 1.35 if is_bound else 1.7, tree.joined(text, "//", "2")),
        (1.6, tree.joined("2", "*", text)),
    )
    if not is_index and not is_exponent:
        yield 1.25 if text in counters else 1.7, tree.joined("2", "**", text)
        if is_operation(node, ast.Add, ast.Sub) and integer(node.right) == 1:
            yield 1.3, tree.joined("2", "**", tree.text(node.left))
    if is_operation(node, ast.Add, ast.Sub):
        # The whole of `n - 1 - i` may be too much.
        yield from ((1.2, name) for name in sorted(names_in(node) & counters))
    if is_index:
        yield from ((1.8, "0"), (1.9, "-1"), (1.9, negated(tree, node)))
    if is_index or is_exponent or not names_in(node).isdisjoint(counters):
        highest = max(file.seen(node).numbers, default=0)
        for size, length in file.sizes(node).items():
            if length > highest:
                fit = 0 if length == highest + 1 else 0.25
                yield 1.2 + fit, tree.joined(tree.joined(size, "-", "1"), "-", text)
            yield from ((1.8, tree.joined(size, "-", text)), (1.75, tree.joined(size, "+", text)))
            if isinstance(node, ast.BinOp) and length <= highest:
                yield 1.4, tree.joined(text, "%", size)
    for name in sorted(counters - names_in(node)):
        if name in file.expressions(node, [Sort.INT]):
            yield from ((1.6, tree.joined(text, "-", name)), (1.7, tree.joined(text, "+", name)))


def _literal_rewrites(file: WatchedFile, node: ast.expr, value: int, is_index: bool) -> Iterator[Rewrite]:
    tree = file.tree
    if is_index:
        parent = tree.parents[node]
        width = file.seen(parent.value if isinstance(parent, ast.Subscript) else receiver(parent)).size or 6
        yield from ((1.45, str(other)) for other in range(min(width, _MOST_QUBITS)))
        yield 1.3 if isinstance(parent, ast.Subscript) else 1.8, "-1"
    else:
        yield from (
            (1.3 if isinstance(tree.parents[node], ast.BinOp) else 1.6, str(v)) for v in (2 * value, value // 2)
        )
        yield from ((1.8, str(other)) for other in (value + 2, value - 2, -value))
        yield from ((2.2, str(other)) for other in (value + 3, value - 3, value + 4, value - 4))
    for name in file.counters(node):
        yield from ((1.6, tree.joined(name, "+", "1")), (1.8, tree.joined(name, "-", "1")))
        if not is_index:
            yield 1.6, tree.joined("2", "**", name)
    yield from ((1.7, tree.joined(size, "-", "1")) for size in file.sizes(node))
