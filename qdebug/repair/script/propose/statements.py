"""Edits of whole statements: one too many, in the wrong order, indented wrongly, or under the wrong condition."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from qdebug.language.source.python_syntax import Function, last_name, names_in, receiver
from qdebug.language.source.text import Span
from qdebug.repair.results import KINDS, quoted
from qdebug.repair.script.propose.edit import ScriptEdit, edited, header
from qdebug.repair.script.propose.operands import measured_bits
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.script.watching import Sort
from qdebug.repair.text.edits import TextEdit
from qdebug.repair.text.python import (
    InsertionPoint,
    blocks_of,
    has_own_lines,
    inserted,
    lines_of,
    nested,
    removed,
    replaced,
)

_STEERING = (ast.For, ast.While, ast.If, ast.With)
_ASSIGNING = {"=": {"+=": 1.0}, "+=": {"=": 1.4, "-=": 1.2, "*=": 1.6}, "-=": {"+=": 1.2}, "*=": {"/=": 1.3, "+=": 1.5}}
_ASSIGNING |= {"/=": {"*=": 1.3}, "//=": {"/=": 0.9}, "|=": {"^=": 1.3}, "^=": {"|=": 1.4}, ">>=": {"<<=": 1.3}}
_LONGEST_RUN, _FARTHEST_MOVE = 3, 8


def statement_edits(file: WatchedFile, statement: ast.stmt) -> Iterator[ScriptEdit]:
    if isinstance(statement, Function):
        return
    yield from _keyword_edits(file, statement)
    if file.holds_claim(statement):
        return
    yield from _deletions(file, statement)
    yield from _exchanges(file, statement)
    if has_own_lines(file.tree, statement):
        yield from _moves(file, statement)
        yield from _indentations(file, statement)
        yield from _guards(file, statement)


def _described(
    file: WatchedFile, kind: str, cost: float, statement: ast.stmt, *edits: TextEdit, **words: str
) -> ScriptEdit:
    description = KINDS[kind].format(old=_quote(file, statement), **words)
    return ScriptEdit(kind, cost, statement.lineno, description, edits, statement)


def _quote(file: WatchedFile, statement: ast.stmt) -> str:
    return quoted(header(file, statement).text)


def _keyword_edits(file: WatchedFile, statement: ast.stmt) -> Iterator[ScriptEdit]:
    tree, span = file.tree, file.tree.span(statement)
    if isinstance(statement, (ast.Assign, ast.AugAssign)):
        target = statement.targets[-1] if isinstance(statement, ast.Assign) else statement.target
        gap = tree.between(target, statement.value)
        symbol, scope = gap.text.strip("() \r\n"), file.scope(statement)
        if symbol != "=" or not isinstance(target, ast.Name) or target.id in scope:
            for other, cost in _ASSIGNING.get(symbol, {}).items():
                yield edited(file, "change-operator", cost, statement, TextEdit(gap, gap.text.replace(symbol, other)))
        if isinstance(target, ast.Name) and file.sort(statement.value) is Sort.CIRCUIT:
            cost = 1.7 if file.uses(target.id, statement) else 1.0
            for name in file.expressions(statement, [Sort.CIRCUIT]).keys() - {target.id}:
                yield edited(file, "keep-result", cost, statement, TextEdit(tree.span(target), name))
    if isinstance(statement, (ast.Break, ast.Continue)):
        other = "continue" if isinstance(statement, ast.Break) else "break"
        yield edited(file, "change-condition", 1.1, statement, TextEdit(span, other))
    if isinstance(statement, ast.If):
        if span.text.startswith("elif"):
            edit = TextEdit(Span(tree.source, span.start, span.start + len("elif")), "if")
            yield edited(file, "change-condition", 1.1, statement, edit)
        yield from _run_time_conditions(file, statement)


def _run_time_conditions(file: WatchedFile, statement: ast.If) -> Iterator[ScriptEdit]:
    """Python's `if` looks at a bit while the circuit is built, and not at its value when the circuit runs."""
    tree, test = file.tree, statement.test
    bit, value = (test.left, tree.text(test.comparators[0])) if isinstance(test, ast.Compare) else (test, "1")
    if file.sort(bit) in (Sort.CLBIT, Sort.CLBITS) and (form := file.spelling_of(bit).conditional_header):
        for circuit in file.expressions(statement, [Sort.CIRCUIT]):
            edit = TextEdit(header(file, statement), form.format(circuit=circuit, bit=tree.text(bit), value=value))
            yield edited(file, "change-condition", 0.8, statement, edit)


def _deletions(file: WatchedFile, statement: ast.stmt) -> Iterator[ScriptEdit]:
    tree = file.tree
    if isinstance(statement, ast.Assign) and names_in(statement, ast.Store) - file.scope(statement).keys():
        return
    if edit := removed(tree, [statement]):
        text, block = tree.text(statement), tree.blocks[statement]
        index = block.index(statement)
        is_doubled = index > 0 and tree.text(block[index - 1]) == text
        is_measurement = isinstance(statement, ast.Expr) and any(word in text for word in ("measure", "reset"))
        cost = 1.0 if is_doubled else 1.25 if is_measurement else 1.5 if blocks_of(statement) else 1.28
        yield _described(file, "delete", cost, statement, edit)


def _neighbours(file: WatchedFile, statement: ast.stmt, step: int) -> Iterator[ast.stmt]:
    """The statements on one side, nearest first. To move past an assertion would be to move the assertion."""
    block = file.tree.blocks[statement]
    index = block.index(statement)
    for other in (block[index + 1 :] if step > 0 else block[:index][::-1])[: 3 * _FARTHEST_MOVE]:
        if file.holds_claim(other) or not file.has_run(other) or isinstance(other, ast.Return):
            return
        yield other


def _exchanges(file: WatchedFile, statement: ast.stmt) -> Iterator[ScriptEdit]:
    tree = file.tree
    later = [each for each in _neighbours(file, statement, 1) if each in file.building][:3]
    for distance, other in enumerate(later):
        is_movable = has_own_lines(tree, statement) == has_own_lines(tree, other) and not isinstance(other, Function)
        if is_movable and tree.text(other) != tree.text(statement):
            edits = TextEdit(tree.span(statement), tree.text(other)), TextEdit(tree.span(other), tree.text(statement))
            cost = 1.5 + distance / 10 if distance else 1.15
            yield _described(file, "exchange-neighbours", cost, statement, *edits, following=_quote(file, other))


def _moved(
    file: WatchedFile, kind: str, cost: float, run: Sequence[ast.stmt], gap: InsertionPoint, where: str
) -> list[ScriptEdit]:
    tree = file.tree
    if not all(has_own_lines(tree, each) and not file.holds_claim(each) for each in run):
        return []
    old, new = removed(tree, run, with_comment=True), inserted(tree, gap, lines_of(tree, run, with_comment=True))
    if old is None or new is None or not has_own_lines(tree, gap.anchor):
        return []
    if run[1:]:
        where = f"and the {'statement' if len(run) == 2 else f'{len(run) - 1} statements'} after it {where}"
    return [_described(file, kind, cost + 0.1 * (len(run) - 1), run[0], old, new, where=where)]


def _moves(file: WatchedFile, statement: ast.stmt) -> Iterator[ScriptEdit]:
    for step, side in (1, "below"), (-1, "above"):
        passed = [each for each in _neighbours(file, statement, step) if file.is_quantum(each)]
        for distance, other in enumerate(passed[1:_FARTHEST_MOVE]):
            where = f"{side} {_quote(file, other)}"
            yield from _moved(file, "move", 1.35 + distance / 20, [statement], InsertionPoint(other, step > 0), where)


def _indentations(file: WatchedFile, statement: ast.stmt) -> Iterator[ScriptEdit]:
    """Moves the runs of statements that start with this one into a block, or out of theirs."""
    tree, kind = file.tree, "change-indentation"
    block, owner = tree.blocks[statement], tree.parents[statement]
    index = block.index(statement)
    for stop in range(index + 1, min(len(block), index + _LONGEST_RUN) + 1):
        run = block[index:stop]
        previous, cost = block[index - 1] if index else None, 1.0
        while isinstance(previous, _STEERING):
            last = blocks_of(previous)[-1][-1]
            yield from _moved(file, kind, cost, run, InsertionPoint(last, True), f"into {_quote(file, previous)}")
            previous, cost = last, cost + 0.1
        if stop < len(block) and isinstance(following := block[stop], _STEERING):
            where = f"into {_quote(file, following)}"
            yield from _moved(file, "move", 1.25, run, InsertionPoint(following.body[0], False), where)
        if not isinstance(owner, _STEERING):
            continue
        where = f"out of {_quote(file, owner)}"
        if stop == len(block):
            yield from _moved(file, kind, 1.0, run, InsertionPoint(owner, True), where)
        else:
            yield from _moved(file, "move", 1.5, run, InsertionPoint(owner, True), f"{where}, to below it")
        yield from _moved(
            file, "move", 1.5 if index else 1.2, run, InsertionPoint(owner, False), f"{where}, to above it"
        )


def _guards(file: WatchedFile, statement: ast.stmt) -> Iterator[ScriptEdit]:
    """A condition or a loop round a statement, or one fewer."""
    tree = file.tree
    if isinstance(statement, (ast.If, ast.With, ast.For)) and len(blocks_of(statement)) == 1:
        edit = replaced(tree, statement, lines_of(tree, statement.body))
        yield _described(file, "drop-header", 1.8 if isinstance(statement, ast.For) else 1.55, statement, edit)
    if not isinstance(statement, (ast.Expr, ast.AugAssign)) or not file.is_quantum(statement):
        return
    headers: dict[str, float] = {}
    circuit, spelling = receiver(statement.value), file.spelling_of(statement.value)
    is_gate = file.sort(circuit) is Sort.CIRCUIT and last_name(statement.value) != spelling.measure
    if circuit and is_gate and spelling.conditional_header:
        for bit in measured_bits(file, statement):
            headers[spelling.conditional_header.format(circuit=tree.text(circuit), bit=bit, value=1) + ":"] = 1.45
    counters = sorted(tree.loop_variables(statement))
    scope = file.scope(statement)
    for name in (each for each in counters if each in scope):
        if scope[name].sort is Sort.BITS:
            headers |= {f'if {name} == "{digit}":': 1.5 for digit in "10"}
        elif scope[name].sort in (Sort.INT, Sort.BOOL):
            headers |= {f"for _ in range({tree.joined('2', '**', name)}):": 1.6, f"if {name}:": 1.8}
            headers |= {f"if {name} < {tree.joined(size, '-', '1')}:": 1.9 for size in file.sizes(statement)}
    for size in file.sizes(statement):
        headers[f"for _ in range({size}):"] = 2.0 if not size.isidentifier() or file.uses(size, statement) else 1.3
    for text, cost in headers.items():
        edit = replaced(tree, statement, nested(tree, text, lines_of(tree, [statement])))
        yield _described(file, "add-header", cost, statement, edit, new=quoted(text[:-1]))
