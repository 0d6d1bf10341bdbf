"""All the edits of one file of a script, and the clues that say which to try first.

A clue is an edit that would mend the circuit's listing, which the OpenQASM search finds, taken back to the Python.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from qdebug.language.program.statements import Statement
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.python import places_behind
from qdebug.language.source.python_syntax import Function, names_in
from qdebug.language.source.text import Span
from qdebug.repair.budget import Budget, BudgetSpent
from qdebug.repair.outline import Outline
from qdebug.repair.propose.candidates import ARBITRARY, Candidate
from qdebug.repair.propose.edits import InsertGate, Replace
from qdebug.repair.screen.rounds import ScreenedRound, round_for
from qdebug.repair.script.propose.calls import call_edits
from qdebug.repair.script.propose.edit import ScriptEdit, rewritten
from qdebug.repair.script.propose.insertions import insertion_edits
from qdebug.repair.script.propose.numbers import number_edits
from qdebug.repair.script.propose.operands import is_angle
from qdebug.repair.script.propose.statements import statement_edits
from qdebug.repair.script.propose.values import value_edits
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.script.watching import Sort
from qdebug.repair.text.python import own_nodes
from qdebug.repair.verify.verifier import surveyed
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.reading.listing import Listing, to_program
from qdebug.sdks.scripts.results import ScriptRun

# Changing the problem that a script is given can make up for almost any fault in how it solves it.
_INPUT = 0.45
_MATHS_MODULES = {"np", "numpy", "math"}

_MOST_CLUES = 12
_PI_FRACTION = re.compile(r"(-?)(?:(\d+) ?\* ?)?pi(?: ?/ ?(\d+))?")
# What it costs to write a fitted angle, and how much more if that is no fraction of pi or replaces a formula.
_SOLVED_ANGLE, _ODD_ANGLE = 1.7, 0.9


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
    if names_in(whole) - _MATHS_MODULES or "pi" in tree.text(whole):
        return False
    # A table is more often part of the method than of the problem.
    if isinstance(whole, ast.Dict):
        return False
    parent = tree.parents[whole]
    call = tree.parents[parent] if isinstance(parent, ast.keyword) else parent
    if isinstance(call, ast.Call):
        return isinstance(call.func, ast.Name) and call.func.id in tree.functions
    return isinstance(parent, (ast.Assign, ast.AnnAssign)) or isinstance(tree.statement_of(node), Function)


@dataclass(frozen=True, slots=True)
class Clue:
    """An edit of the listing that a screen has passed. `places` are the Python behind the operations at or round it."""

    candidate: Candidate
    places: tuple[Span, ...]

    @property
    def gate(self) -> str:
        """The gate that it inserts, if any."""
        return self.candidate.edit.name if isinstance(self.candidate.edit, InsertGate) else ""

    def statements(self, file: WatchedFile) -> list[ast.stmt]:
        path = file.tree.source.path
        own = (each for each in self.places if path and each.source.path and each.source.path.samefile(path))
        return list(dict.fromkeys(filter(None, (file.tree.statement_at(each.line) for each in own))))


def find_clues(run: ScriptRun, settings: RunSettings, budget: Budget) -> list[Clue]:
    """The clues of the first circuit that fails, the likeliest first."""
    with suppress(BudgetSpent, QdebugError):
        for circuit in run.judged:
            if listing := circuit.own_listing:
                program = to_program(replace(listing, places={}, original=None), settings.limits)
                program.given_inputs = run.program(circuit, circuit.is_as_written).given_inputs
                budget.options = replace(budget.options, inputs=settings.options(program).inputs)
                survey = surveyed(program, budget.options)
                if any(finding.verdict == "fail" for finding in survey.findings):
                    search = round_for(Outline(program), survey, budget, lambda _: False)
                    return _clues(search, listing) if isinstance(search, ScreenedRound) else []
    return []


def _clues(search: ScreenedRound, listing: Listing) -> list[Clue]:
    for candidates in search.mending():
        passed = [each for each in candidates if math.isfinite(each.loss) and each.cost < ARBITRARY]
        if passed:
            return [Clue(each, tuple(_places(each, listing))) for each in passed[:_MOST_CLUES]]
    return []


def _places(candidate: Candidate, listing: Listing) -> Iterator[Span]:
    block, start, stop = candidate.slot
    statements: tuple[Statement, ...] = candidate.slot.statements
    if start == stop:
        first, last = candidate.leeway or (start, stop)
        statements = block.body[max(0, first - 1) : last + 1]
    for statement in statements:
        if place := listing.places.get(statement.span.line):
            yield from places_behind(place)


def solved_edits(file: WatchedFile, clues: list[Clue]) -> Iterator[ScriptEdit]:
    """The angles that were fitted on the listing, written into the statements that they belong to."""
    for clue in clues:
        edit, statements = clue.candidate.edit, clue.statements(file)
        if isinstance(edit, Replace) and clue.candidate.kind == "change-angle":
            feeders = [each for statement in statements[:1] for each in file.feeding(statement)]
            for statement in (each for each in (*statements[:1], *feeders) if each in file.building):
                yield from _with_angle(file, statement, edit.new)
        elif isinstance(edit, InsertGate) and edit.angles:
            angles = tuple(_in_python(file, each) for each in edit.angles)
            found = insertion_edits(file, [(edit.name, angles, len(edit.operands))])
            extra = 0 if all(map(_PI_FRACTION.fullmatch, edit.angles)) else _ODD_ANGLE
            yield from (replace(each, cost=each.cost + extra) for each in found if each.statement in statements)


def _with_angle(file: WatchedFile, statement: ast.stmt, angle: str) -> Iterator[ScriptEdit]:
    fraction = _PI_FRACTION.fullmatch(angle)
    for node in own_nodes(statement):
        is_assigned = isinstance(statement, ast.Assign) and node is statement.value and bool(file.seen(node).numbers)
        if not isinstance(node, ast.expr) or not (is_assigned or is_angle(file, node)):
            continue
        if len(set(file.seen(node).numbers)) != 1:
            continue
        # A number in place of a formula would hold for these inputs only.
        is_literal = names_in(node) <= {*_MATHS_MODULES, "pi"}
        cost = _SOLVED_ANGLE + (0 if fraction else _ODD_ANGLE) + (0 if is_literal else _ODD_ANGLE)
        texts = [_in_python(file, angle)]
        if fraction and file.spelling.has_power_operator:
            turns = Fraction(int(f"{fraction[1]}{fraction[2] or 1}"), int(fraction[3] or 1))
            texts.append(str(float(turns)) if turns.denominator in (1, 2, 4, 8) else str(turns))
        yield from rewritten(file, "change-angle", node, ((cost, text) for text in texts))


def _in_python(file: WatchedFile, angle: str) -> str:
    fraction = _PI_FRACTION.fullmatch(angle)
    if fraction is None:
        return angle
    sign, numerator, denominator = fraction.groups()
    text = file.tree.joined(numerator, "*", file.imports.maths("pi")) if numerator else file.imports.maths("pi")
    return sign + (file.tree.joined(text, "/", denominator) if denominator else text)
