"""Changing Python files: a syntax tree that is tied to its text, so that an edit keeps all that it does not change.

New text gets the file's own indentation, line ends, spacing and imports.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeGuard

from qdebug.language.source.python_syntax import (
    Comprehension,
    Function,
    free_names,
    imports_of,
    names_in,
    node_span,
    parse_python,
)
from qdebug.language.source.text import LINE_END, Source, Span
from qdebug.repair.text.edits import TextEdit, indentation, removal, spliced, text_after, text_before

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

_NUMPY_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}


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
        return text if not least or binding(_expression(text)) >= least else f"({text})"
    except SyntaxError:
        return text


def _expression(text: str) -> ast.AST:
    (expression,) = ast.iter_child_nodes(parse_python(f"({text})").body[0])
    return expression


def is_operation(node: ast.AST | None, *operators: type[ast.operator]) -> TypeGuard[ast.BinOp]:
    return isinstance(node, ast.BinOp) and isinstance(node.op, operators)


def integer(node: ast.AST | None) -> int | None:
    """The value of a literal such as `2` or `-1`."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = integer(node.operand)
        return None if value is None else -value
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None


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
    """One Python file. `nodes` are in the same order for each parse of its text. Raises `SyntaxError`."""

    def __init__(self, source: Source) -> None:
        self.source, self.module = source, parse_python(source.text)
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
        """A node's text, in brackets if it binds less tightly than `least`."""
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
        """The innermost statement on a line."""
        found = (each for each in reversed(self.statements) if each.lineno <= line <= (each.end_lineno or 0))
        return next(found, None)

    def loop_variables(self, node: ast.AST) -> set[str]:
        """The variables of the loops and comprehensions round a node."""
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
        """The file's functions, by the name that calls them. A class stands for its `__init__`."""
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


class InsertionPoint(NamedTuple):
    """The place just before or just after a statement, in the same block."""

    anchor: ast.stmt
    is_after: bool

    @property
    def line(self) -> int:
        """The line that a new statement goes above."""
        return (self.anchor.end_lineno or 0) + 1 if self.is_after else self.anchor.lineno


def has_own_lines(tree: ScriptTree, statement: ast.stmt) -> bool:
    """Whether a statement stands alone. One after a `;` or a header's colon does not, and nor does an `elif`."""
    span = tree.span(statement)
    is_alone = not text_before(span).strip() and text_after(span).strip()[:1] in ("", "#")
    return is_alone and not span.text.startswith("elif")


def indent_step(tree: ScriptTree) -> str:
    for statement in tree.module.body:
        if (blocks := blocks_of(statement)) and (step := indentation(tree.span(blocks[0][0]))):
            return step
    return "    "


def lines_of(tree: ScriptTree, statements: Sequence[ast.stmt], with_comment: bool = False) -> list[str]:
    """The lines of neighbouring statements, without the indentation that they share."""
    first, last = tree.span(statements[0]), tree.span(statements[-1])
    text = tree.source.text[first.start : last.end] + (text_after(last) if with_comment else "")
    return [line.removeprefix(indentation(first)) for line in LINE_END.split(text)]


def nested(tree: ScriptTree, header: str, lines: Sequence[str]) -> list[str]:
    return [header, *(indent_step(tree) + line for line in lines)]


def inserted(tree: ScriptTree, gap: InsertionPoint, lines: Sequence[str]) -> TextEdit | None:
    """Puts lines in a gap. None if they cannot stand there without a change to other text."""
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
    """Takes neighbouring statements out. None if that would leave their block empty."""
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


class Imports:
    """How a file spells `pi` or a gate's name, and the import that it needs if it has none."""

    def __init__(self, tree: ScriptTree) -> None:
        self._tree = tree
        self._statements = [each for each in tree.statements if isinstance(each, (ast.Import, ast.ImportFrom))]
        self.all = imports_of(self._statements)
        self._needed: dict[str, TextEdit] = {}

    def maths(self, name: str) -> str:
        """A constant or a function of `math`, or NumPy's if the file uses that."""
        rivals = [(_NUMPY_NAMES.get(name, name), "numpy"), (name, "math")]
        for find in (self._imported, self._qualified):
            if found := next(filter(None, (find(*rival) for rival in rivals)), None):
                return found
        return self.spell(*next((rival for rival in rivals if self._taking_from(rival[1])), rivals[1]))

    def spell(self, name: str, module: str) -> str:
        if found := self._imported(name, module) or self._qualified(name, module):
            return found
        source = self._tree.source
        if statement := self._taking_from(module):
            if statement.names[0].name != "*":
                later = next((each for each in statement.names if each.name.lower() > name.lower()), None)
                place = self._tree.span(later).start if later else self._tree.span(statement.names[-1]).end
                self._needed[name] = TextEdit(Span(source, place, place), f"{name}, " if later else f", {name}")
            return name
        top = [each for each in self._tree.module.body if each in self._statements and _module(each) != "__future__"]
        place = source.line_starts[top[0].lineno - 1] if top else 0
        self._needed[name] = TextEdit(Span(source, place, place), f"from {module} import {name}{source.newline}")
        return name

    def module_of(self, name: str) -> str | None:
        """Where a bare name was imported from."""
        found = (each for wanted in (name, "*") for each in self.all if each.module and each.variable == wanted)
        return next((each.module for each in found), None)

    def needed_by(self, text: str) -> list[TextEdit]:
        """The imports that a new text needs for the names that `spell` gave."""
        return [
            self._needed[name] for name in dict.fromkeys(re.findall(r"(?<![\w.])\w+", text)) if name in self._needed
        ]

    def _taking_from(self, module: str) -> ast.Import | ast.ImportFrom | None:
        return next((each for each in self._statements if _module(each) == module), None)

    def _imported(self, name: str, module: str) -> str | None:
        return next((each.variable for each in self.all if (each.module, each.name) == (module, name)), None)

    def _qualified(self, name: str, module: str) -> str | None:
        return next((f"{each.alias or each.name}.{name}" for each in self.all if each.path == module), None)


def _module(statement: ast.stmt) -> str:
    return imports_of([statement])[0].module
