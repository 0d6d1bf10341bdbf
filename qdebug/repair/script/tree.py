"""A Python file's syntax tree, tied to its text, so that an edit keeps all that it does not change."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TypeGuard

from qdebug.language.source.text import Source, Span
from qdebug.repair.text.edits import TextEdit, spliced
from qdebug.repair.text.layout import text_after, text_before
from qdebug.sdks.following.places import node_span

Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp

# Each operator's text, and how tightly it binds.
OPERATORS: dict[type[ast.AST], tuple[str, int]] = {
    ast.BitOr: ("|", 5),
    ast.BitXor: ("^", 6),
    ast.BitAnd: ("&", 7),
    ast.LShift: ("<<", 8),
    ast.RShift: (">>", 8),
    ast.Add: ("+", 9),
    ast.Sub: ("-", 9),
    ast.Mult: ("*", 10),
    ast.MatMult: ("@", 10),
    ast.Div: ("/", 10),
    ast.FloorDiv: ("//", 10),
    ast.Mod: ("%", 10),
    ast.Pow: ("**", 12),
}
NEGATION, COMPARISON, PRODUCT, SIGN, POWER, ATOM = 3, 4, 10, 11, 12, 13


def binding(node: ast.AST) -> int:
    """How tightly an expression holds together without brackets."""
    if isinstance(node, ast.BinOp):
        return OPERATORS[type(node.op)][1]
    if isinstance(node, ast.UnaryOp):
        return NEGATION if isinstance(node.op, ast.Not) else SIGN
    if isinstance(node, ast.Compare):
        return COMPARISON
    if isinstance(node, ast.BoolOp):
        return 2 if isinstance(node.op, ast.And) else 1
    return 0 if isinstance(node, (ast.IfExp, ast.Lambda, ast.NamedExpr, ast.Yield, ast.YieldFrom)) else ATOM


def bracketed(text: str, least: int) -> str:
    """An expression's text, fit to stand where nothing looser than `least` may."""
    try:
        return text if not least or binding(ast.parse(f"({text})", mode="eval").body) >= least else f"({text})"
    except SyntaxError:
        return text


def last_name(node: ast.AST | None) -> str:
    """`h` for `h`, `qc.h` and `qc.h(0)`; empty for what has no name."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def receiver(node: ast.AST | None) -> ast.expr | None:
    """`qc` in `qc.h(0)`."""
    return node.func.value if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else None


def is_operation(node: ast.AST | None, *operators: type[ast.operator]) -> TypeGuard[ast.BinOp]:
    return isinstance(node, ast.BinOp) and isinstance(node.op, operators)


def integer(node: ast.AST | None) -> int | None:
    """The value of a literal such as `2` or `-1`."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = integer(node.operand)
        return None if value is None else -value
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None


def names_in(node: ast.AST, context: type[ast.expr_context] = ast.Load) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}


def free_names(node: ast.AST) -> set[str]:
    return names_in(node) - names_in(node, ast.Store)


def blocks_of(node: ast.AST) -> list[list[ast.stmt]]:
    found = (getattr(node, name, None) for name in ("body", "orelse", "finalbody"))
    return [block for block in found if isinstance(block, list) and block]


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All that is in a statement but not in its blocks. Before Python 3.12, the inside of an f-string has no places."""
    for name, value in ast.iter_fields(node):
        if name in ("annotation", "returns", "decorator_list", "handlers", "cases"):
            continue
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not isinstance(child, ast.stmt):
                yield child
                if not isinstance(child, ast.JoinedStr):
                    yield from own_nodes(child)


class ScriptTree:
    """`nodes` are in an order that is the same for each parse of the text. Raises `SyntaxError`."""

    def __init__(self, source: Source) -> None:
        self.source, self.module = source, ast.parse(source.text)
        self._spans: dict[ast.AST, Span] = {}
        self._reads: dict[ast.AST, set[str]] = {}
        self.nodes = list(ast.walk(self.module))
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.statements = sorted((n for n in self.nodes if isinstance(n, ast.stmt)), key=lambda n: self.span(n).start)
        self.blocks = {each: block for node in self.nodes for block in blocks_of(node) for each in block}

    def span(self, node: ast.AST) -> Span:
        if node not in self._spans:
            self._spans[node] = node_span(self.source, node)
        return self._spans[node]

    def text(self, node: ast.AST, least: int = 0) -> str:
        """With brackets, if it binds less tightly than `least`."""
        text = self.span(node).text
        return text if binding(node) >= least else f"({text})"

    def reads(self, node: ast.AST) -> set[str]:
        """Its `free_names`, worked out once."""
        if node not in self._reads:
            self._reads[node] = free_names(node)
        return self._reads[node]

    def text_with(self, node: ast.AST, *edits: TextEdit) -> str:
        return spliced(self.span(node), edits)

    def replacement(self, node: ast.AST, text: str) -> TextEdit:
        """An edit that puts an expression in a node's place, with the brackets that it needs there."""
        span = self.span(node)
        is_enclosed = text_before(span).rstrip().endswith("(") and text_after(span).lstrip().startswith(")")
        return TextEdit(span, text if is_enclosed else bracketed(text, self._least_binding(node)))

    def exchange(self, first: ast.AST, second: ast.AST) -> tuple[TextEdit, TextEdit]:
        return self.replacement(first, self.text(second)), self.replacement(second, self.text(first))

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(each for each in (node, *self.ancestors(node)) if isinstance(each, ast.stmt))

    def function_of(self, node: ast.AST) -> Function | None:
        return next((each for each in self.ancestors(node) if isinstance(each, Function)), None)

    def statement_at(self, line: int) -> ast.stmt | None:
        """The innermost one."""
        found = (each for each in reversed(self.statements) if each.lineno <= line <= (each.end_lineno or 0))
        return next(found, None)

    def loop_variables(self, node: ast.AST) -> set[str]:
        """Those of the loops and comprehensions round a node."""
        targets = []
        inner = node
        for outer in self.ancestors(node):
            if isinstance(outer, ast.For) and isinstance(inner, ast.stmt):
                targets.append(outer.target)
            elif isinstance(outer, Comprehension):
                targets += [each.target for each in outer.generators]
            inner = outer
        return {name for target in targets for name in names_in(target, ast.Store)}

    @cached_property
    def functions(self) -> dict[str, Function]:
        """By the name that calls them: a class stands for its `__init__`."""
        found = {}
        for node in self.nodes:
            if isinstance(node, Function):
                owner = self.parents[node]
                found[owner.name if isinstance(owner, ast.ClassDef) and node.name == "__init__" else node.name] = node
        return found

    def joined(self, left: str, operator: str, right: str) -> str:
        """Two expressions with an operator between them, spaced as the file does it."""
        level = next(level for text, level in OPERATORS.values() if text == operator)
        if level == POWER:
            left, right = bracketed(left, ATOM), bracketed(right, SIGN)
            return f"{left}**{right}" if re.fullmatch(r"[\w.]+", left + right) else f"{left} ** {right}"
        # The order of a product's factors does not matter, as long as none is rounded.
        is_regrouped = operator == "*" and not re.search(r"//|%", right)
        left, right = bracketed(left, level), bracketed(right, level if is_regrouped else level + 1)
        return f"{left}{operator}{right}" if self._is_tight else f"{left} {operator} {right}"

    @cached_property
    def _is_tight(self) -> bool:
        operations = [node for each in self.statements for node in own_nodes(each) if isinstance(node, ast.BinOp)]
        gaps = [self.between(each.left, each.right).text for each in operations if not isinstance(each.op, ast.Pow)]
        return 2 * sum(" " not in gap for gap in gaps) > len(gaps)

    def between(self, first: ast.AST, second: ast.AST) -> Span:
        return Span(self.source, self.span(first).end, self.span(second).start)

    def _least_binding(self, node: ast.AST) -> int:
        parent = self.parents[node]
        if isinstance(parent, ast.BinOp):
            if isinstance(parent.op, ast.Pow):
                return ATOM if node is parent.left else SIGN
            return binding(parent) if node is parent.left else binding(parent) + 1
        if isinstance(parent, ast.UnaryOp):
            return binding(parent)
        if isinstance(parent, (ast.Compare, ast.BoolOp, ast.IfExp)):
            return binding(parent) + 1
        if isinstance(parent, ast.Call):
            return ATOM if node is parent.func else 0
        if isinstance(parent, (ast.Attribute, ast.Subscript)):
            return ATOM if node is parent.value else 0
        return COMPARISON + 1 if isinstance(parent, ast.Starred) else 0
