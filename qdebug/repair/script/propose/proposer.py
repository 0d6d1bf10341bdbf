"""All the edits of one file."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from qdebug.repair.script.context import WatchedFile
from qdebug.repair.script.propose.calls import call_edits
from qdebug.repair.script.propose.edit import ScriptEdit
from qdebug.repair.script.propose.insertions import insertion_edits
from qdebug.repair.script.propose.numbers import number_edits
from qdebug.repair.script.propose.statements import statement_edits
from qdebug.repair.script.propose.values import value_edits
from qdebug.repair.script.watching import Sort
from qdebug.repair.text.python import Function, names_in, own_nodes

# Changing the problem that a script is given can make up for almost any fault in how it solves it.
_INPUT = 0.45


def edits_of(file: WatchedFile) -> Iterator[ScriptEdit]:
    for statement in file.building:
        yield from statement_edits(file, statement)
        for node in own_nodes(statement):
            is_unpacked = isinstance(node, (ast.Tuple, ast.List)) and isinstance(node.ctx, ast.Store)
            if isinstance(node, ast.expr) and (file.seen(node).count or is_unpacked):
                found = [*value_edits(file, node)]
                if not is_unpacked:
                    found += [*number_edits(file, node), *call_edits(file, node)]
                extra = _INPUT if _is_input(file, node) else 0
                yield from (replace(each, cost=each.cost + extra) for each in found)
    yield from insertion_edits(file)


def _is_input(file: WatchedFile, node: ast.expr) -> bool:
    """Whether it is part of a literal value that is given a name, or is passed to the script's own function."""
    tree, whole = file.tree, node
    for outer in tree.ancestors(node):
        is_array = isinstance(outer, ast.Call) and file.sort(outer) in (Sort.REALS, Sort.INTS, Sort.MATRIX)
        if not isinstance(outer, (ast.BinOp, ast.UnaryOp, ast.List, ast.Tuple, ast.Dict)) and not is_array:
            break
        assert isinstance(outer, ast.expr)
        whole = outer
    if names_in(whole) - {"np", "numpy", "math"} or "pi" in tree.text(whole):
        return False
    # A table is more often part of the method than of the problem.
    if isinstance(whole, ast.Dict):
        return False
    parent = tree.parents[whole]
    call = tree.parents[parent] if isinstance(parent, ast.keyword) else parent
    if isinstance(call, ast.Call):
        return isinstance(call.func, ast.Name) and call.func.id in tree.functions
    return isinstance(parent, (ast.Assign, ast.AnnAssign)) or isinstance(tree.statement_of(node), Function)
