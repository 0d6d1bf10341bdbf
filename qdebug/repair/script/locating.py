"""Where the fault is in a script's circuit: the edits that would mend its listing, taken back to the Python."""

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
from qdebug.language.source.text import Span
from qdebug.repair.budget import Budget, BudgetSpent
from qdebug.repair.outline import Outline
from qdebug.repair.propose.candidates import ARBITRARY, Candidate
from qdebug.repair.propose.edits import InsertGate, Replace
from qdebug.repair.screen.rounds import ScreenedRound, round_for
from qdebug.repair.script.context import WatchedFile
from qdebug.repair.script.propose.edit import ScriptEdit, rewritten
from qdebug.repair.script.propose.insertions import insertion_edits
from qdebug.repair.script.propose.operands import is_angle
from qdebug.repair.text.python import own_nodes
from qdebug.repair.verify.verifier import surveyed
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.reading.listing import Listing, to_program
from qdebug.sdks.scripts.results import ScriptRun

_MOST_CLUES = 12
_PI_FRACTION = re.compile(r"(-?)(?:(\d+) ?\* ?)?pi(?: ?/ ?(\d+))?")
_SOLVED_ANGLE, _ODD_ANGLE = 1.7, 0.9


@dataclass(frozen=True, slots=True)
class Clue:
    """An edit of the listing that a screen has passed. `places` are the Python behind the operations at or round it."""

    candidate: Candidate
    places: tuple[Span, ...]

    @property
    def gate(self) -> str:
        """The one that it inserts, if any."""
        return self.candidate.edit.name if isinstance(self.candidate.edit, InsertGate) else ""

    def statements(self, file: WatchedFile) -> list[ast.stmt]:
        path = file.tree.source.path
        own = (each for each in self.places if path and each.source.path and each.source.path.samefile(path))
        return list(dict.fromkeys(filter(None, (file.tree.statement_at(each.line) for each in own))))


def find_clues(run: ScriptRun, settings: RunSettings, budget: Budget) -> list[Clue]:
    """For the first circuit that fails, the likeliest first."""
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
        is_literal = all(
            each.id in ("np", "numpy", "math", "pi") for each in ast.walk(node) if isinstance(each, ast.Name)
        )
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
