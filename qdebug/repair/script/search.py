"""The search for a script's repairs: the likeliest edits first, and sooner where the circuit or earlier tries point."""

from __future__ import annotations

import ast
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from heapq import nsmallest

from qdebug.language.source.text import Source, Span
from qdebug.repair.budget import Budget, BudgetSpent
from qdebug.repair.results import Change, Repair
from qdebug.repair.script.confirming import Baseline
from qdebug.repair.script.context import WatchedFile
from qdebug.repair.script.locating import Clue, find_clues, solved_edits
from qdebug.repair.script.propose.edit import ScriptEdit, header
from qdebug.repair.script.propose.proposer import edits_of
from qdebug.repair.script.verdicts import ScriptVerdicts
from qdebug.repair.text.edits import TextEdit, composed, edited_texts, original_offset

# A repair that costs this much more than the best is not worth looking for, or showing beside it.
_OUTCLASSED = 0.55
# Once there is a repair, the search for others gets this many more tries.
_EXTRA_TRIES = 110
_MOST_EXTRA_TRIES = 900
_FIRST_BATCH, _LARGEST_BATCH = 48, 160
_WORK_OF_TRY, _WORK_OF_OPERATION, _WORK_OF_CLUES = 3000, 60, 700_000
_TRIES_BEFORE_CLUES = 140
# How much sooner an edit is tried: where a clue points, if it is the clue's own gate, and where edits came nearer.
_CLUE, _CLUE_GATE, _NEARER = 0.3, 0.8, 0.3
# Second edits are tried after the single ones up to this cost, on this many of those that came nearest.
_PLAIN, _STEPS, _MOST_EDITS = 1.85, 3, 3
_SAME_PLACE = 0.25
_SILENCED, _IDLE, _WOKEN, _SHRUNK = 0.3, 0.2, 0.1, 0.6
_MOST_SUSPECTS = 3
# The edits of a file grow with the square of its statements, so a long one is edited only near the clues.
_MOST_STATEMENTS = 60


@dataclass(eq=False)
class _Version:
    """The script after some edits, whose spans are in the files as they are. `delay` puts its own edits later."""

    edits: tuple[TextEdit, ...] = ()
    changes: tuple[Change, ...] = ()
    cost: float = 0.0
    verdicts: ScriptVerdicts = field(default_factory=ScriptVerdicts)
    delay: float = 0.0
    files: dict[Source, WatchedFile] = field(default_factory=dict)

    @property
    def place(self) -> object:
        """A new statement counts as being in one place, wherever it stands."""
        return tuple((each.file, each.description if each.kind == "insert" else each.line) for each in self.changes)


@dataclass(eq=False, slots=True)
class _Try:
    base: _Version
    file: Source
    edit: ScriptEdit
    head_start: float = 0.0

    @property
    def cost(self) -> float:
        return self.base.cost + self.edit.cost


class ScriptSearch:
    """Unless it `is_thorough`, it tries single edits only, and stops at the first repair."""

    def __init__(self, baseline: Baseline, budget: Budget, most_repairs: int, is_thorough: bool = True) -> None:
        self._baseline, self._budget = baseline, budget
        self._most_repairs, self._is_thorough = most_repairs, is_thorough
        self._root = _Version(verdicts=baseline.rehearsed)
        self._waiting: list[_Try] = []
        self._seen: set[tuple[str, ...]] = set()
        self._passing: list[_Version] = []
        self._nearer: list[_Version] = []
        self._confirmed: dict[_Version, bool] = {}
        # For each statement, the greatest share of the loss that an edit of it took away, and the clues' weight.
        self._gains: dict[ast.stmt, float] = defaultdict(float)
        self._pointed: dict[ast.stmt, float] = defaultdict(float)
        self._tries, self._last_try, self._has_clues = 0, math.inf, False
        self._next_depth = _PLAIN
        # The passing versions that undo a statement, and those that delete one.
        self._mirrored: dict[ast.stmt, list[_Version]] = defaultdict(list)
        self._deleted: dict[ast.stmt, _Version] = {}

    def run(self) -> bool:
        """False if the budget ended it before it had a repair."""
        try:
            self._open(self._root)
            if any(len(file.building) >= _MOST_STATEMENTS for file in self._root.files.values()):
                self._follow_clues()
            while self._waiting and self._tries < self._last_try:
                self._try_batch()
                if not self._passing and self._tries >= _TRIES_BEFORE_CLUES:
                    self._follow_clues()
                if not self._passing and self._is_thorough:
                    self._go_deeper()
        except BudgetSpent:
            return bool(self._passing)
        return True

    def repairs(self) -> list[tuple[Repair, ScriptVerdicts]]:
        """The best first, each confirmed by a whole run. A second way to change one place counts for less."""
        taken: Counter[object] = Counter()
        effects, ranked = set(), []
        fewest = min((each.verdicts.idle for each in self._passing), default=0)
        costs = {each: each.cost + _IDLE * min(each.verdicts.idle - fewest, 3) for each in self._passing}
        # An edit that only cancels a statement, or makes it harmless, is a deletion that is worse written.
        for statement, deletion in self._deleted.items():
            if deletion in costs:
                for version in self._mirrored[statement]:
                    costs.pop(version, None)
                alike = [each for each in costs if each.place == deletion.place]
                costs[deletion] = min(costs[each] for each in alike) - 0.01
        for version in sorted(costs, key=costs.__getitem__):
            if (version.place, version.verdicts.effect) not in effects:
                effects.add((version.place, version.verdicts.effect))
                ranked.append((costs[version] + _SAME_PLACE * taken[version.place], version))
                taken[version.place] += 1
        found: list[tuple[Repair, ScriptVerdicts]] = []
        ceiling = math.inf
        for cost, version in sorted(ranked, key=lambda row: row[0]):
            if cost <= ceiling and len(found) < self._most_repairs and self._confirm(version):
                ceiling = min(ceiling, cost + _OUTCLASSED)
                found.append((Repair(self._baseline.files[0], version.changes, version.edits), version.verdicts))
        return found

    def suspects(self) -> list[Span]:
        """The statements where an edit came nearest to passing, or where one in the circuit would mend it."""
        if not self._passing:
            self._follow_clues()
        scores = {}
        for file in self._root.files.values():
            for statement in file.building:
                if (score := self._gains[statement] + self._pointed[statement]) > 0.1:
                    scores[header(file, statement)] = score
        return sorted(scores, key=lambda span: -scores[span])[:_MOST_SUSPECTS]

    def _open(self, version: _Version) -> None:
        version.files = self._baseline.watched(edited_texts(version.edits))
        for source, file in version.files.items():
            lines = {each.line for each in version.changes if each.file is source}
            if len(file.building) > _MOST_STATEMENTS:
                pointed = [each.lineno for clue in self._clues for each in clue.statements(file)]
                file.narrow([*lines, *pointed] or [file.building[-1].lineno], _MOST_STATEMENTS)
            for edit in edits_of(file):
                self._budget.spend(0)
                # What is left of a fault is likeliest beside the part that was mended.
                is_near = any(abs(edit.line - line) <= 1 for line in lines)
                self._waiting.append(_Try(version, source, edit, 0.35 if is_near else 0))

    def _turn(self, each: _Try) -> float:
        if self._passing:
            return 0 if each.edit.kind == "delete" and each.edit.statement in self._mirrored else each.cost
        statement = each.edit.statement
        pointed = _CLUE * self._pointed.get(statement, 0) + _NEARER * self._gains.get(statement, 0)
        return each.base.delay + each.edit.cost - each.head_start - pointed

    def _try_batch(self) -> None:
        size = min(max(_FIRST_BATCH, self._tries // 2), _LARGEST_BATCH, self._last_try - self._tries)
        chosen = nsmallest(int(size), self._waiting, key=self._turn)
        taken = set(chosen)
        self._waiting = [each for each in self._waiting if each not in taken]
        batch = list(self._fresh(chosen))
        trials = self._baseline.rehearse(
            [edited_texts(version.edits) for _, version in batch], self._budget.seconds_left
        )
        self._tries += len(batch)
        for (attempt, version), verdicts in zip(batch, trials, strict=False):
            if verdicts:
                version.verdicts = verdicts
                self._weigh(attempt, version)
        self._settle()
        self._budget.spend(len(batch) * (_WORK_OF_TRY + _WORK_OF_OPERATION * self._root.verdicts.size))

    def _fresh(self, chosen: Iterable[_Try]) -> Iterator[tuple[_Try, _Version]]:
        for attempt in sorted(chosen, key=lambda each: each.edit.cost):
            base, source, edit = attempt.base, attempt.file, attempt.edit
            edits = composed(base.edits, source, edit.edits) if base.edits else _moved_to(source, edit.edits)
            texts = tuple(edited_texts(edits).values())
            if texts not in self._seen:
                self._seen.add(texts)
                change = Change(edit.kind, source, _original_line(base, source, edit.line), edit.description)
                changes = sorted([*base.changes, change], key=lambda each: each.line)
                yield attempt, _Version(tuple(edits), tuple(changes), base.cost + edit.cost)

    def _weigh(self, attempt: _Try, version: _Version) -> None:
        before, after = attempt.base.verdicts, version.verdicts
        gain = 1.0 if after.all_pass else max(0.0, 1 - after.loss / before.loss) if before.loss else 0.0
        statement = attempt.edit.statement
        # A rare edit that helps says less than an everyday one.
        self._gains[statement] = max(self._gains[statement], gain / max(1.0, attempt.edit.cost))
        version.cost += _misfit(before, after, attempt.edit)
        if after.all_pass:
            self._passing.append(version)
            if attempt.edit.mirrored:
                self._mirrored[attempt.edit.mirrored].append(version)
            elif attempt.edit.kind == "delete":
                self._deleted[statement] = version
        elif gain > 0.05 and not after.has_error:
            self._nearer.append(version)

    def _settle(self) -> None:
        """Confirms the best edit that has passed, and then waits only for edits that could rival it."""
        while self._passing:
            best = min(self._passing, key=lambda each: each.cost)
            if self._confirm(best):
                ceiling = best.cost + _OUTCLASSED
                self._waiting = [each for each in self._waiting if each.cost <= ceiling]
                # An edit may only make up for the fault, so all that could rank above it are tried.
                doubted = best.cost + _WOKEN + _IDLE * min(best.verdicts.idle, 2)
                rivals = sum(each.cost <= doubted for each in self._waiting)
                extra = min(max(_EXTRA_TRIES, rivals), _MOST_EXTRA_TRIES) if self._is_thorough else 0
                self._last_try = min(self._last_try, self._tries + extra)
                return
            self._passing.remove(best)
            # It mends the first failure, and the script may have another.
            if self._baseline.is_partial:
                self._nearer.append(best)

    def _confirm(self, version: _Version) -> bool:
        if version not in self._confirmed:
            self._confirmed[version] = self._baseline.confirms(edited_texts(version.edits))
        return self._confirmed[version]

    @cached_property
    def _clues(self) -> list[Clue]:
        settings = self._baseline.settings
        budget = Budget(
            settings.options(),
            max(1.0, self._budget.seconds_left / 3),
            _WORK_OF_CLUES / (1 if self._is_thorough else 4),
        )
        return find_clues(self._baseline.run, settings, budget)

    def _follow_clues(self) -> None:
        if self._has_clues:
            return
        self._has_clues, clues = True, self._clues
        for source, file in self._root.files.items():
            gates = set()
            for rank, clue in enumerate(clues):
                statements = clue.statements(file)
                gates |= {(clue.gate, statement) for statement in statements if clue.gate}
                weight = 1 / (1 + rank / 2) / math.sqrt(max(1, len(statements)))
                for statement in statements:
                    self._pointed[statement] = max(self._pointed[statement], weight)
                    for feeder in file.feeding(statement):
                        self._pointed[feeder] = max(self._pointed[feeder], weight / 2)
            for each in self._waiting:
                if (each.edit.gate, each.edit.statement) in gates:
                    each.head_start = _CLUE_GATE
            self._waiting += (_Try(self._root, source, edit, _CLUE_GATE) for edit in solved_edits(file, clues))

    def _go_deeper(self) -> None:
        """Goes on from the edits that came nearest, one at each place, once the plain single edits are used up."""
        turn = min(map(self._turn, self._waiting), default=math.inf)
        nearer = [each for each in self._nearer if len(each.changes) < _MOST_EDITS]
        has_mended_one = any(each.verdicts.all_pass for each in nearer)
        if not nearer or (turn < self._next_depth and not has_mended_one):
            return
        start = turn if math.isfinite(turn) else _PLAIN
        self._next_depth, self._nearer = start + 0.2, []
        best: dict[object, _Version] = {}
        for version in sorted(
            nearer, key=lambda each: each.verdicts.loss / (self._root.verdicts.loss or 1) + each.cost / 4
        ):
            best.setdefault(version.place, version)
        for rank, version in enumerate(list(best.values())[:_STEPS]):
            if version.verdicts.all_pass:
                self._baseline.rehearse_whole()
                version.verdicts = (
                    self._baseline.rehearse([edited_texts(version.edits)], math.inf)[0] or version.verdicts
                )
            version.delay = start - 1.05 + rank / 10
            self._open(version)


def _misfit(before: ScriptVerdicts, after: ScriptVerdicts, edit: ScriptEdit) -> float:
    """People do not write statements that do nothing, so an edit that silences some sidesteps the algorithm."""
    expected = {"insert": 1, "delete": -1}.get(edit.kind, 0)
    change = after.builders - before.builders - expected
    cost = _SILENCED * min(-change, 3) if change < 0 else -_WOKEN * min(change, 1) if not expected else 0
    return cost + (_SHRUNK * (1 - after.size / before.size) if after.size < 0.7 * before.size else 0)


def _moved_to(source: Source, edits: Iterable[TextEdit]) -> list[TextEdit]:
    return [replace(each, span=Span(source, each.span.start, each.span.end)) for each in edits]


def _original_line(version: _Version, source: Source, line: int) -> int:
    current = version.files[source].tree.source
    if line > len(current.line_starts):
        return len(source.line_starts) + 1
    own = (each for each in version.edits if each.span.source is source)
    return source.line_of(original_offset(own, current.line_starts[line - 1]))
