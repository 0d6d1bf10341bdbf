"""Edits of what is not arithmetic: the order and extent of sequences, conditions, strings, and the wrong variable."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from qdebug.language.source.python_syntax import last_name, names_in, receiver
from qdebug.language.source.text import Span
from qdebug.repair.script.propose.edit import Rewrite, ScriptEdit, edited, rewritten
from qdebug.repair.script.propose.numbers import shifted
from qdebug.repair.script.propose.operands import is_operand
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.script.watching import SEQUENCES, UNITARY, Sort
from qdebug.repair.text.edits import TextEdit
from qdebug.repair.text.python import ATOM, NEGATION, ScriptTree, integer

_COMPARISONS = {
    "==": {"!=": 1.15},
    "!=": {"==": 1.15, "<": 1.6, ">": 1.6},
    "<": {"<=": 1.05, ">": 1.3, ">=": 1.4, "!=": 1.6},
    "<=": {"<": 1.05, ">=": 1.3, ">": 1.4},
    ">": {">=": 1.05, "<": 1.3, "<=": 1.4, "!=": 1.6},
    ">=": {">": 1.05, "<=": 1.3, "<": 1.4},
    "in": {"not in": 1.2},
    "not in": {"in": 1.2},
}
_LONGEST_LITERAL = 8
_PICKED = {Sort.QUBITS: Sort.QUBIT, Sort.CLBITS: Sort.CLBIT, Sort.INTS: Sort.INT}


def value_edits(file: WatchedFile, node: ast.expr) -> Iterator[ScriptEdit]:
    sort, tree = file.sort(node), file.tree
    if isinstance(node, (ast.List, ast.Tuple)):
        yield from _element_edits(file, node)
    if isinstance(node, ast.Dict) and len(node.values) <= _LONGEST_LITERAL:
        for first, second in combinations(node.values, 2):
            yield edited(file, "change-value", 1.1, node, *tree.exchange(first, second))
    if isinstance(node, ast.Constant):
        yield from rewritten(file, "change-value", node, _constant_rewrites(file, node))
    elif sort in SEQUENCES or (sort is Sort.ITERATOR and _is_iterated(tree, node)):
        yield from rewritten(file, "reverse-order", node, _reversals(file, node))
        kind = "change-range" if _is_iterated(tree, node) else "change-operand"
        yield from rewritten(file, kind, node, _extents(file, node))
    if isinstance(node, ast.Subscript) and file.sort(node.value) in (Sort.QUBITS, Sort.CLBITS):
        yield from rewritten(file, "change-operand", node, [(1.35, tree.text(node.value))])
    if sort is Sort.MATRIX or (sort is Sort.REALS and isinstance(node, ast.Name)):
        forms = [(1.4, ".conj().T"), (1.5, ".T"), (1.5, ".conj()")] if sort is Sort.MATRIX else []
        yield from rewritten(file, "change-value", node, ((cost, tree.text(node, ATOM) + end) for cost, end in forms))
        if isinstance(node, ast.Attribute):
            yield from rewritten(file, "change-value", node, [(1.3, tree.text(node.value))])
    yield from _condition_edits(file, node)
    kind = "change-operand" if is_operand(file, node) else "change-value"
    yield from rewritten(file, kind, node, _other_values(file, node))


def without(tree: ScriptTree, items: Sequence[ast.AST], index: int) -> TextEdit:
    """Takes an item, with its comma, out of a list of several."""
    own = tree.span(items[index])
    if index:
        return TextEdit(Span(tree.source, tree.span(items[index - 1]).end, own.end), "")
    return TextEdit(Span(tree.source, own.start, tree.span(items[1]).start), "")


def _is_iterated(tree: ScriptTree, node: ast.expr) -> bool:
    parent = tree.parents[node]
    if isinstance(parent, (ast.For, ast.comprehension)):
        return node is parent.iter
    return isinstance(parent, ast.Call) and last_name(parent) in ("enumerate", "zip", "list") and node in parent.args


def _is_backwards(node: ast.AST) -> bool:
    cut = node.slice if isinstance(node, ast.Subscript) else None
    return isinstance(cut, ast.Slice) and not cut.lower and not cut.upper and integer(cut.step) == -1


def _reversals(file: WatchedFile, node: ast.expr) -> Iterator[Rewrite]:
    tree, parent = file.tree, file.tree.parents[node]
    if isinstance(node, ast.Subscript) and _is_backwards(node):
        yield 0.95, tree.text(node.value)
    elif isinstance(node, ast.Call) and last_name(node) == "reversed" and node.args:
        yield 0.95, tree.text(node.args[0])
    elif last_name(parent) in ("reversed", "len") or _is_backwards(parent) or isinstance(node, (ast.List, ast.Tuple)):
        return
    elif file.sort(node) is Sort.ITERATOR:
        yield 1.3, f"reversed(list({tree.text(node)}))"
    elif file.seen(node).size > 1:
        is_indexed = isinstance(parent, (ast.Subscript, ast.Attribute))
        is_given = isinstance(parent, (ast.Call, ast.keyword, ast.Starred)) and is_operand(file, node)
        cost = 1.05 if _is_iterated(tree, node) or is_given else 1.5 if is_indexed else 1.25
        if _is_iterated(tree, node):
            yield cost, f"reversed({tree.text(node)})"
        elif last_name(node) == "range" and isinstance(node, ast.Call):
            yield cost, f"list(reversed({tree.text(node)}))"
        else:
            yield cost, f"{tree.text(node, ATOM).removesuffix('[:]')}[::-1]"


def _extents(file: WatchedFile, node: ast.expr) -> Iterator[Rewrite]:
    tree, sort, parent = file.tree, file.sort(node), file.tree.parents[node]
    text = tree.text(node, ATOM)
    if isinstance(node, ast.Call) and last_name(node) == "range":
        yield from _ranges(file, node)
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        whole, cut = tree.text(node.value, ATOM), node.slice
        lower, upper = (tree.text(each) if each else "" for each in (cut.lower, cut.upper))
        if not cut.step:
            yield 1.15, whole
            yield from ((1.4, f"{whole}[{ends}]") for ends in (f"1:{upper}", f"{lower}:-1", f":{upper}", f"{lower}:"))
            yield 1.5, f"{whole}[{upper}:{lower}]"
            yield 1.5, f"{whole}[{':-1' if lower else '1:'}]"
        if lower == "1" and not upper:
            yield 1.5, tree.joined(text, "+", f"{whole}[:1]")
    elif sort is not Sort.ITERATOR and not isinstance(parent, (ast.Subscript, ast.Attribute)):
        if not isinstance(node, (ast.List, ast.Tuple)) and (_is_iterated(tree, node) or is_operand(file, node)):
            yield from ((1.5, f"{text}[:-1]"), (1.55, f"{text}[1:]"))
        if sort in (Sort.QUBITS, Sort.CLBITS) and is_operand(file, node):
            yield from ((1.6, f"{text}[{k}]") for k in (0, 1, -1, *sorted(tree.loop_variables(node))))
    if sort is Sort.BITS and not isinstance(node, ast.Name):
        yield from ((1.2, f"{text}.zfill({size})") for size in file.sizes(node))


def _ranges(file: WatchedFile, node: ast.Call) -> Iterator[Rewrite]:
    """Changes a whole `range`. Each bound alone is moved elsewhere, as any integer is."""
    tree = file.tree
    bounds = [tree.text(each) for each in node.args]
    if len(bounds) == 1:
        yield from ((1.15, f"range(1, {bounds[0]})"), (1.3, f"range(1, {shifted(tree, node.args[0], 1)})"))
        yield from ((1.7, f"range({start}, {bounds[0]}, 2)") for start in (0, 1))
        for name in sorted(tree.loop_variables(node)):
            yield from ((1.5, f"range({start}, {bounds[0]})") for start in (tree.joined(name, "+", "1"), name))
        return
    for by in (1, -1):
        yield 1.3, f"range({', '.join([*(shifted(tree, each, by) for each in node.args[:2]), *bounds[2:]])})"
    if len(bounds) == 2:
        yield 0.98 if bounds[0] == "1" else 1.5, f"range({bounds[1]})"
        yield 1.0 if not file.seen(node).size else 1.9, f"range({bounds[0]}, {bounds[1]}, -1)"
        yield 1.5, f"range({bounds[0]}, {bounds[1]}, 2)"
    else:
        yield 1.4, f"range({bounds[0]}, {bounds[1]})"


def _element_edits(file: WatchedFile, node: ast.List | ast.Tuple) -> Iterator[ScriptEdit]:
    tree, items = file.tree, node.elts
    is_target = isinstance(node.ctx, ast.Store)
    is_operations = any(file.sort(each) in UNITARY for each in items)
    is_operands = not is_target and is_operand(file, node)
    cost = 1.0 if is_operands else 1.3
    for first, second in pairwise(items) if len(items) > _LONGEST_LITERAL or is_operations else combinations(items, 2):
        yield edited(file, "exchange-operands", cost, node, *tree.exchange(first, second))
    for first, second in pairwise(items):
        if isinstance(first, (ast.Tuple, ast.List)) and isinstance(second, (ast.Tuple, ast.List)):
            for pair in zip(first.elts, second.elts, strict=False):
                yield edited(file, "exchange-operands", 1.15, node, *tree.exchange(*pair))
    if 2 < len(items) <= _LONGEST_LITERAL:
        for order in (items[::-1], items[1:] + items[:1], items[-1:] + items[:-1]):
            edits = (TextEdit(tree.span(old), tree.text(new)) for old, new in zip(items, order, strict=True))
            yield edited(file, "reverse-order", cost + 0.05, node, *edits)
    if is_target or not items:
        return
    if len(items) > 1:
        for index in range(len(items)):
            yield edited(file, "change-value", 1.4 if is_operations else 1.7, node, without(tree, items, index))
    if is_operands or file.sort(node) is Sort.QUBITS:
        others = list(file.expressions(node, [_PICKED.get(file.sort(node), Sort.QUBIT)]))
        if all(integer(each) is not None for each in items):
            others = [str(number) for number in range(_LONGEST_LITERAL)]
        for text in (each for each in others if each not in map(tree.text, items)):
            yield edited(
                file, "change-operand", 1.7, node, TextEdit(tree.span(items[-1]), f"{tree.text(items[-1])}, {text}")
            )


def _constant_rewrites(file: WatchedFile, node: ast.Constant) -> Iterator[Rewrite]:
    value, text = node.value, file.tree.text(node)
    if isinstance(value, bool):
        yield 1.1, str(not value)
    if not isinstance(value, str) or not value or value not in text:
        return
    parent = file.tree.parents[node]
    is_label = isinstance(parent, ast.keyword) and parent.arg in ("name", "label")
    if is_label or file.sort(parent) in (Sort.QUBIT, Sort.QUBITS, Sort.CLBITS, Sort.REAL):
        return
    letters = "01" if not value.strip("01") else "IXYZ" if not value.strip("IXYZ") else ""
    if letters:
        yield 1.2, text.replace(value, value[::-1])
        for index in range(min(len(value), _LONGEST_LITERAL)):
            others = (value[:index] + letter + value[index + 1 :] for letter in letters)
            yield from ((1.1 if len(value) == 1 else 1.7, text.replace(value, other)) for other in others)
    else:
        for other in _keys(file):
            yield 1.3, text.replace(value, other)
    if value in ("little", "big"):
        yield 1.1, text.replace(value, "big" if value == "little" else "little")


def _keys(file: WatchedFile) -> list[str]:
    """The file's short strings, such as the keys of its measurements."""
    strings = (each.value for each in file.tree.nodes if isinstance(each, ast.Constant) and file.seen(each).count)
    return list(dict.fromkeys(each for each in strings if isinstance(each, str) and re.fullmatch(r"\w{1,20}", each)))


def _condition_edits(file: WatchedFile, node: ast.expr) -> Iterator[ScriptEdit]:
    tree, parent, kind = file.tree, file.tree.parents[node], "change-condition"
    if isinstance(node, ast.Compare):
        for left, right in pairwise([node.left, *node.comparators]):
            gap = tree.between(left, right)
            symbol = gap.text.strip("() \r\n")
            for other, cost in _COMPARISONS.get(symbol, {}).items():
                yield edited(file, kind, cost, node, TextEdit(gap, gap.text.replace(symbol, other)))
            # A character of a bit string never equals a number.
            if file.sort(left) is Sort.BITS and integer(right) is not None:
                yield from rewritten(file, kind, right, [(0.8, f'"{tree.text(right)}"')])
            if file.sort(left) is Sort.INT and file.sort(right) is Sort.BITS and isinstance(right, ast.Constant):
                yield from rewritten(file, kind, right, [(0.8, str(right.value))])
            if symbol == "==" and integer(right) == 1:
                yield from rewritten(file, kind, node, [(1.3, tree.text(left))])
    if isinstance(node, ast.BoolOp):
        gap = tree.between(*node.values[:2])
        old, new = ("and", "or") if isinstance(node.op, ast.And) else ("or", "and")
        yield edited(file, kind, 1.2, node, TextEdit(gap, gap.text.replace(old, new)))
        yield from rewritten(file, kind, node, ((1.6, tree.text(each)) for each in node.values))
    if isinstance(node, ast.IfExp):
        yield edited(file, kind, 1.15, node, *tree.exchange(node.body, node.orelse))
    is_test = isinstance(parent, (ast.If, ast.IfExp, ast.While)) and node is parent.test
    is_filter = isinstance(parent, ast.comprehension) and node in parent.ifs
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yield from rewritten(file, kind, node, [(1.05, tree.text(node.operand))])
    elif (is_test or is_filter) and not isinstance(node, ast.Compare):
        yield from rewritten(file, kind, node, [(1.15, f"not {tree.text(node, NEGATION)}")])
    if (is_test or is_filter or isinstance(parent, ast.UnaryOp)) and file.sort(node) is Sort.BITS:
        yield from rewritten(file, kind, node, [(0.8, f'{tree.text(node)} == "1"'), (1.3, f'{tree.text(node)} == "0"')])
    if is_test and file.sort(node) is Sort.INT:
        yield from rewritten(file, kind, node, [(1.3, tree.joined(tree.text(node), "&", "1"))])


def _other_values(file: WatchedFile, node: ast.expr) -> Iterator[Rewrite]:
    """Another variable or element of the same sort. One that nothing uses yet is the likeliest."""
    tree, sort, parent = file.tree, file.sort(node), file.tree.parents[node]
    is_reference = isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)) or last_name(node) in ("len", "range")
    is_literal = isinstance(node, ast.Constant) and sort in (Sort.INT, Sort.REAL)
    if sort in (Sort.OTHER, Sort.ITERATOR) or not (is_reference or is_literal) or last_name(node) == "pi":
        return
    if isinstance(parent, ast.Call) and node is parent.func and not isinstance(node, ast.Name):
        return
    sorts = {sort}
    if (
        is_operand(file, node)
        and file.sort(receiver(parent)) is Sort.CIRCUIT
        and sort in (*_PICKED, Sort.INT, Sort.QUBIT)
    ):
        sorts |= {Sort.QUBITS, Sort.INTS} if sort is not Sort.CLBITS else set()
    statement, counters = tree.statement_of(node), tree.loop_variables(node)
    is_last_use = isinstance(node, ast.Name) and file.uses(node.id, node) == 1
    for text, seen in file.expressions(node, sorts).items():
        if text in names_in(statement, ast.Store) - counters and not isinstance(statement, ast.For):
            continue
        cost = 1.3 if isinstance(node, ast.Name) == text.isidentifier() and not is_literal else 1.55
        if text.isidentifier() and not file.uses(text, node):
            cost = min(cost, 1.05 if text in counters or tree.function_of(node) else 1.3)
        elif text in counters:
            cost -= 0.1
        if is_last_use:
            cost += 0.5
        yield cost if seen.sort is sort else cost + 0.15, text
