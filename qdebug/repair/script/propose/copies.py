"""Missing statements that repeat or undo what the script already has."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator, Sequence

from qdebug.language.source.python_syntax import last_name
from qdebug.language.source.text import LINE_END
from qdebug.repair.script.propose.calls import inverted
from qdebug.repair.script.propose.numbers import negated
from qdebug.repair.script.propose.operands import angle_count
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.script.watching import UNITARY, Sort
from qdebug.repair.text.edits import TextEdit, indentation
from qdebug.repair.text.python import InsertionPoint, lines_of, nested, own_nodes

_LONGEST_MIRROR, _FARTHEST_COPY = 4, 30
# How much likelier a statement is where it completes a symmetry.
_MIRRORED = 0.1
_OWN_INVERSES = ("h", "x", "y", "z", "swap")

# A cost, the lines of a statement, and either the name of its new gate or the statement that it is made from.
NewStatement = tuple[float, list[str], str | ast.stmt]


class StatementCopier:
    """Proposes, for one gap, the statements that apply gates elsewhere, and their inverses."""

    def __init__(self, file: WatchedFile, gap: InsertionPoint) -> None:
        self._file, self._tree = file, file.tree
        self._gap = self._anchor, self._is_after = gap
        self._scope = file.scope(self._anchor, self._is_after)

    def copies(self) -> Iterator[NewStatement]:
        file, tree = self._file, self._tree
        function, here = tree.function_of(self._anchor), self._gap.line
        for statement in filter(self._file.applies_gates, file.building):
            is_own = tree.function_of(statement) is function
            is_far = is_own and abs(statement.lineno - here) > _FARTHEST_COPY
            if is_far or statement in tree.ancestors(self._anchor) or not self._can_run([statement]):
                continue
            is_earlier = statement.lineno < here
            is_beside = tree.blocks[statement] is tree.blocks[self._anchor]
            # What is there an odd number of times has not been undone.
            block = tree.blocks[statement]
            near = block[max(0, block.index(statement) - _FARTHEST_COPY) :][: 2 * _FARTHEST_COPY]
            copies = sum(tree.text(each) == tree.text(statement) for each in near)
            cost = (1.3 if is_earlier else 1.45) + (0 if is_beside else 0.2) + (0 if is_own else 0.4)
            cost += 0 if copies % 2 else 0.15
            if is_beside and copies % 2 and self._is_mirror_place(statement):
                cost -= _MIRRORED
            if statement is not self._anchor:
                yield cost, lines_of(tree, [statement]), statement
            elif self._is_after:
                yield 1.9, lines_of(tree, [statement]), ""
            if is_own and statement is not self._anchor:
                # A loop is turned round only if its order matters, but an inverse is right in any case.
                yield cost + (0.02 if isinstance(statement, ast.For) else -0.02), self._undone([statement]), statement
            if is_beside and is_earlier:
                yield from self._mirrors(statement, cost)

    def _is_mirror_place(self, statement: ast.stmt) -> bool:
        """Whether what lies between a statement and this place reads the same from both ends, as in `A B C B`."""
        block = self._tree.blocks[statement]
        own, here = block.index(statement), block.index(self._anchor) + self._is_after
        texts = [self._tree.text(each) for each in (block[own + 1 : here] if own < here else block[here:own])]
        return bool(texts) and texts == texts[::-1]

    def _mirrors(self, first: ast.stmt, cost: float) -> Iterator[NewStatement]:
        """Undoes or repeats the runs of several statements that start with `first`."""
        block = self._tree.blocks[first]
        start = block.index(first)
        for stop in range(start + 2, min(start + _LONGEST_MIRROR, block.index(self._anchor)) + 1):
            run = block[start:stop]
            if all(map(self._file.applies_gates, run)) and self._can_run(run):
                yield cost + 0.1 * len(run), self._undone(run), ""
                yield cost + 0.3 + 0.1 * len(run), lines_of(self._tree, run), ""

    def _can_run(self, statements: Sequence[ast.stmt]) -> bool:
        """Whether the variables that they read exist here. Modules are in no scope."""
        used = {name for each in statements for name in self._tree.reads(each)}
        there = self._file.scope(statements[0]).keys() | self._tree.loop_variables(statements[0])
        return all(name in self._scope or name not in there or hasattr(builtins, name) for name in used)

    def _undone(self, statements: Sequence[ast.stmt]) -> list[str]:
        """Statements that undo these. What has no known inverse is taken to be its own."""
        return [line for statement in reversed(statements) for line in self._undone_one(statement)]

    def _undone_one(self, statement: ast.stmt) -> list[str]:
        tree = self._tree
        if isinstance(statement, ast.For) and not statement.orelse:
            values = tree.text(statement.iter)
            if isinstance(statement.iter, ast.Call) and last_name(statement.iter) == "reversed":
                values = tree.text(statement.iter.args[0])
            else:
                is_lazy = self._file.sort(statement.iter) is Sort.ITERATOR
                values = f"reversed(list({values}))" if is_lazy else f"reversed({values})"
            return nested(tree, f"for {tree.text(statement.target)} in {values}:", self._undone(statement.body))
        if isinstance(statement, ast.If) and not statement.orelse:
            return nested(tree, f"if {tree.text(statement.test)}:", self._undone(statement.body))
        edit = _inverting_edit(self._file, statement)
        text = tree.text_with(statement, edit) if edit else tree.text(statement)
        return [line.removeprefix(indentation(tree.span(statement))) for line in LINE_END.split(text)]


def _inverting_edit(file: WatchedFile, statement: ast.stmt) -> TextEdit | None:
    tree = file.tree
    for node in own_nodes(statement):
        name, spelling, parent = last_name(node), file.spelling_of(node), tree.parents[node]
        if isinstance(node, ast.Call) and angle_count(file, node) == 1 and node.args:
            return tree.replacement(node.args[0], negated(tree, node.args[0]))
        is_method = isinstance(node, ast.Attribute) and file.sort(node.value) is Sort.CIRCUIT
        if is_method and (inverse := spelling.inverse_gate(name)):
            return TextEdit(tree.span(node), tree.text(node).removesuffix(name) + inverse)
        is_argument = isinstance(parent, ast.Call) and node in parent.args
        is_added = is_argument and last_name(parent) in ("append", *spelling.adding_methods)
        is_added |= isinstance(parent, (ast.AugAssign, ast.Yield, ast.YieldFrom))
        if is_added and isinstance(node, ast.expr) and file.sort(node) in (*UNITARY, Sort.ITERATOR):
            gate = spelling.gate_named(name) if spelling.gate_module else None
            is_own_inverse = gate is not None and gate[0] in _OWN_INVERSES
            if not is_own_inverse and name not in spelling.angles and (inverse := inverted(file, node)):
                return tree.replacement(node, inverse)
    return None
