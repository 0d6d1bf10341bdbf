"""Repairing a Python script: edits of its text, each tried by running it again."""

from __future__ import annotations

import ast
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from heapq import nsmallest

from qdebug.checks.check import require_a_verdict
from qdebug.checks.results import CheckResult
from qdebug.language.source.diagnostics import InputError, LimitError, QdebugError
from qdebug.language.source.prose import line_name, listed
from qdebug.language.source.text import Span
from qdebug.repair.budget import Budget
from qdebug.repair.results import RepairResult
from qdebug.repair.script.propose.edit import ScriptEdit, header
from qdebug.repair.script.propose.proposer import Clue, edits_of, find_clues, solved_edits
from qdebug.repair.script.reruns import Baseline, checked
from qdebug.repair.script.verdicts import ScriptVerdicts
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.search import RepairSearch, Version, undecided_notes
from qdebug.repair.text.edits import Draft
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.reading.listing import Listing
from qdebug.sdks.registry import SDKS
from qdebug.sdks.scripts.results import ScriptRun
from qdebug.sdks.scripts.script import Script

_LEAD_WORK, _LEAD_SECONDS = 700_000, 8.0
_LEAD_QUBITS, _LEAD_OPERATIONS = 16, 3000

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
# What it costs more for each better repair at the same place.
_SAME_PLACE = 0.25
# What it costs if a line no longer adds gates or a call does nothing, saves if one starts to, and costs to lose gates.
_SILENCED, _IDLE, _WOKEN, _SHRUNK = 0.3, 0.2, 0.1, 0.6
_MOST_SUSPECTS = 3
# The edits of a file grow with the square of its statements, so a long one is edited only near the clues.
_MOST_STATEMENTS = 60


def find_script_repairs(script: Script, settings: RunSettings, seconds: float, most_repairs: int) -> RepairResult:
    """Repairs after which `check` passes, best first. The script must be one that `is_rerun`.

    Raises what `check` would report as bad input.
    """
    if not _is_editable(script):
        advice = "`qdebug check` judges a notebook; to have it mended, save its code as a .py file"
        raise InputError("not-editable", f"`qdebug fix` cannot edit the notebook `{script.source.name}`", help=advice)
    run = script.run(captures_output=True)
    verdicts = checked(run, settings)
    result = RepairResult(script.source.name, "fail", failures=len(verdicts.failures))
    if not verdicts.failures:
        return _without_failure(result, verdicts)
    try:
        baseline = Baseline(script, run, settings)
    except LimitError as error:
        result.notes = [f"no edit was tried, because {error.diagnostics[0].message}"]
        return result
    ScriptSearch(baseline, Budget(settings.options(), seconds), most_repairs).report(result)
    if not result.repairs:
        result.notes[:0] = _unknown_sdks(run)
    result.runs, result.caveats = baseline.rerunner.runs, baseline.caveats
    return result


def add_script_lead(result: CheckResult, script: Script, run: ScriptRun, settings: RunSettings) -> None:
    """Gives the first failure the best repair that a small, fixed amount of work finds, and its suspects."""
    if not result.failures or not _is_editable(script):
        return
    if not all(map(_is_small, filter(None, (circuit.own_listing for circuit in run.judged)))):
        return
    try:
        baseline = Baseline(script, run, settings, _LEAD_SECONDS)
        budget = Budget(settings.options(), _LEAD_SECONDS, _LEAD_WORK)
        search = ScriptSearch(baseline, budget, most_repairs=1, is_thorough=False)
        repair, suspects = search.best_repair(), search.suspects()
    except QdebugError:
        return
    first = result.failures[0]
    first.suspects = [
        run.source.line_span(each.line) if each.source is baseline.files[0] else each for each in suspects
    ]
    if repair:
        first.lead = repair.lead


def _unknown_sdks(run: ScriptRun) -> list[str]:
    used = {listing.sdk for circuit in run.judged if (listing := circuit.own_listing)}
    return [
        f"qdebug does not know how Python spells {sdk.title}'s gates, so it could try few edits"
        for name, sdk in SDKS.items()
        if name in used and not sdk.spelling()
    ]


def _is_small(listing: Listing) -> bool:
    qubits = sum(int(size or 1) for size in re.findall(r"^qubit(?:\[(\d+)\])? ", listing.text, re.MULTILINE))
    return qubits <= _LEAD_QUBITS and listing.text.count("\n") <= _LEAD_OPERATIONS


def _is_editable(script: Script) -> bool:
    return script.parts == [script.source]


def _without_failure(result: RepairResult, verdicts: CheckResult) -> RepairResult:
    result.notes = undecided_notes(verdicts)
    require_a_verdict([verdicts])
    result.status = "pass" if verdicts.ok else "undecided"
    if verdicts.checked_nothing:
        result.notes = ["no assertion says what is right: add one, such as `qdebug.assert_eq(circuit, qubits, state)`"]
    return result


@dataclass(eq=False)
class _ScriptVersion(Version):
    """An edited script. It has its `files` once edits are proposed for it. `delay` puts those edits later."""

    verdicts: ScriptVerdicts = field(default_factory=ScriptVerdicts)
    delay: float = 0.0
    files: list[WatchedFile] = field(default_factory=list)

    @property
    def place(self) -> object:
        """Where its edits are. A new statement counts as being in one place, wherever it stands."""
        return tuple((each.file, each.description if each.kind == "insert" else each.line) for each in self.changes)


@dataclass(eq=False, slots=True)
class _Try:
    """An edit that waits to be tried on `base`. It is tried as early as one that costs `head_start` less."""

    base: _ScriptVersion
    edit: ScriptEdit
    head_start: float = 0.0

    @property
    def cost(self) -> float:
        return self.base.cost + self.edit.cost


class ScriptSearch(RepairSearch[_ScriptVersion]):
    """Tries the likeliest edits first, and sooner where the circuit or earlier tries point.

    Unless it `is_thorough`, it tries single edits only, and stops at the first repair.
    """

    outclassed, specification = 0.55, "an assertion"

    def __init__(self, baseline: Baseline, budget: Budget, most_repairs: int, is_thorough: bool = True) -> None:
        super().__init__(budget, most_repairs, is_thorough)
        self._baseline = baseline
        self._root = _ScriptVersion(Draft(baseline.files), verdicts=baseline.rehearsed)
        self._waiting: list[_Try] = []
        self._nearer: list[_ScriptVersion] = []
        self._confirmed: dict[_ScriptVersion, bool] = {}
        # For each statement, the greatest share of the loss that an edit of it took away, and the clues' weight.
        self._gains: dict[ast.stmt, float] = defaultdict(float)
        self._pointed: dict[ast.stmt, float] = defaultdict(float)
        self._tries, self._last_try, self._has_clues = 0, math.inf, False
        self._next_depth = _PLAIN
        # The passing versions that undo a statement, and those that delete one.
        self._mirrored: dict[ast.stmt, list[_ScriptVersion]] = defaultdict(list)
        self._deleted: dict[ast.stmt, _ScriptVersion] = {}

    def explore(self) -> None:
        self._open(self._root)
        if any(len(file.building) >= _MOST_STATEMENTS for file in self._root.files):
            self._follow_clues()
        while self._waiting and self._tries < self._last_try:
            self._try_batch()
            if not self.passing and self._tries >= _TRIES_BEFORE_CLUES:
                self._follow_clues()
            if not self.passing and self.is_thorough:
                self._go_deeper()

    def compare_repairs(self, result: RepairResult, best: list[_ScriptVersion]) -> None:
        result.notes.append(
            "the assertions cannot tell these repairs apart, so they are ranked by how common the slip is"
        )

    def advise(self, result: RepairResult) -> None:
        result.suspects = self.suspects()
        places = [line_name(each.source.name, each.line, result.path) for each in result.suspects]
        if places:
            result.notes.append(f"the likeliest places, in order, are {listed(places)}")
        result.notes.append("an assertion along the way lets faults be mended one at a time")

    def final_costs(self) -> list[tuple[float, _ScriptVersion]]:
        """Gates that do nothing count against a version, and so does being a second way to change one place."""
        taken: Counter[object] = Counter()
        effects, ranked = set(), []
        fewest = min((each.verdicts.idle for each in self.passing), default=0)
        costs = {each: each.cost + _IDLE * min(each.verdicts.idle - fewest, 3) for each in self.passing}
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
        return ranked

    def confirms(self, version: _ScriptVersion) -> bool:
        if version not in self._confirmed:
            self._confirmed[version] = self._baseline.confirms(version.draft.changed_texts)
        return self._confirmed[version]

    def suspects(self) -> list[Span]:
        """The statements where an edit came nearest to passing, or where one in the circuit would mend it."""
        if not self.passing:
            self._follow_clues()
        scores = {}
        for file in self._root.files:
            for statement in file.building:
                if (score := self._gains[statement] + self._pointed[statement]) > 0.1:
                    scores[header(file, statement)] = score
        return sorted(scores, key=lambda span: -scores[span])[:_MOST_SUSPECTS]

    def _open(self, version: _ScriptVersion) -> None:
        """Proposes the edits of a version."""
        version.files = self._baseline.watched(version.draft)
        for source, file in zip(version.draft.files, version.files, strict=False):
            lines = {each.line for each in version.changes if each.file is source}
            if len(file.building) > _MOST_STATEMENTS:
                pointed = [each.lineno for clue in self._clues for each in clue.statements(file)]
                file.narrow([*lines, *pointed] or [file.building[-1].lineno], _MOST_STATEMENTS)
            for edit in edits_of(file):
                self.budget.spend(0)
                # What is left of a fault is likeliest beside the part that was mended.
                is_near = any(abs(edit.line - line) <= 1 for line in lines)
                self._waiting.append(_Try(version, edit, 0.35 if is_near else 0))

    def _turn(self, each: _Try) -> float:
        """The lower it is, the sooner the edit is tried."""
        if self.passing:
            return 0 if each.edit.kind == "delete" and each.edit.statement in self._mirrored else each.cost
        statement = each.edit.statement
        pointed = _CLUE * self._pointed.get(statement, 0) + _NEARER * self._gains.get(statement, 0)
        return each.base.delay + each.edit.cost - each.head_start - pointed

    def _try_batch(self) -> None:
        size = min(max(_FIRST_BATCH, self._tries // 2), _LARGEST_BATCH, self._last_try - self._tries)
        chosen = nsmallest(int(size), self._waiting, key=self._turn)
        taken = set(chosen)
        self._waiting = [each for each in self._waiting if each not in taken]
        versions = ((each, each.base.after(each.edit)) for each in sorted(chosen, key=lambda each: each.edit.cost))
        batch = [(attempt, version) for attempt, version in versions if self.is_new(version)]
        trials = self._baseline.rehearse(
            [version.draft.changed_texts for _, version in batch], self.budget.seconds_left
        )
        self._tries += len(batch)
        for (attempt, version), verdicts in zip(batch, trials, strict=False):
            if verdicts:
                version.verdicts = verdicts
                self._weigh(attempt, version)
        self._settle()
        self.budget.spend(len(batch) * (_WORK_OF_TRY + _WORK_OF_OPERATION * self._root.verdicts.size))

    def _weigh(self, attempt: _Try, version: _ScriptVersion) -> None:
        """Notes whether a version that has been rehearsed passes, or comes nearer than its base."""
        before, after = attempt.base.verdicts, version.verdicts
        gain = 1.0 if after.all_pass else max(0.0, 1 - after.loss / before.loss) if before.loss else 0.0
        statement = attempt.edit.statement
        # A rare edit that helps says less than an everyday one.
        self._gains[statement] = max(self._gains[statement], gain / max(1.0, attempt.edit.cost))
        version.cost += _misfit(before, after, attempt.edit)
        if after.all_pass:
            self.passing.append(version)
            if attempt.edit.mirrored:
                self._mirrored[attempt.edit.mirrored].append(version)
            elif attempt.edit.kind == "delete":
                self._deleted[statement] = version
        elif gain > 0.05 and not after.has_error:
            self._nearer.append(version)

    def _settle(self) -> None:
        """Confirms the best edit that has passed, and then waits only for edits that could rival it."""
        while self.passing:
            best = min(self.passing, key=lambda each: each.cost)
            if self.confirms(best):
                ceiling = self.ceiling
                self._waiting = [each for each in self._waiting if each.cost <= ceiling]
                # An edit may only make up for the fault, so all that could rank above it are tried.
                doubted = best.cost + _WOKEN + _IDLE * min(best.verdicts.idle, 2)
                rivals = sum(each.cost <= doubted for each in self._waiting)
                extra = min(max(_EXTRA_TRIES, rivals), _MOST_EXTRA_TRIES) if self.is_thorough else 0
                self._last_try = min(self._last_try, self._tries + extra)
                return
            self.passing.remove(best)
            # It mends the first failure, and the script may have another.
            if self._baseline.is_partial:
                self._nearer.append(best)

    @cached_property
    def _clues(self) -> list[Clue]:
        settings = self._baseline.settings
        work = _WORK_OF_CLUES if self.is_thorough else _WORK_OF_CLUES / 4
        budget = Budget(settings.options(), max(1.0, self.budget.seconds_left / 3), work)
        return find_clues(self._baseline.run, settings, budget)

    def _follow_clues(self) -> None:
        """Brings forward the edits that the clues point to, the first time that it is called."""
        if self._has_clues:
            return
        self._has_clues, clues = True, self._clues
        for file in self._root.files:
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
            self._waiting += (_Try(self._root, edit, _CLUE_GATE) for edit in solved_edits(file, clues))

    def _go_deeper(self) -> None:
        """Goes on from the edits that came nearest, one at each place, once the plain single edits are used up."""
        turn = min(map(self._turn, self._waiting), default=math.inf)
        nearer = [each for each in self._nearer if len(each.changes) < _MOST_EDITS]
        has_mended_one = any(each.verdicts.all_pass for each in nearer)
        if not nearer or (turn < self._next_depth and not has_mended_one):
            return
        start = turn if math.isfinite(turn) else _PLAIN
        self._next_depth, self._nearer = start + 0.2, []
        best: dict[object, _ScriptVersion] = {}
        first_loss = self._root.verdicts.loss or 1
        for version in sorted(nearer, key=lambda each: each.verdicts.loss / first_loss + each.cost / 4):
            best.setdefault(version.place, version)
        for rank, version in enumerate(list(best.values())[:_STEPS]):
            if version.verdicts.all_pass:
                self._baseline.rehearse_whole()
                (whole,) = self._baseline.rehearse([version.draft.changed_texts], math.inf)
                version.verdicts = whole or version.verdicts
            version.delay = start - 1.05 + rank / 10
            self._open(version)


def _misfit(before: ScriptVerdicts, after: ScriptVerdicts, edit: ScriptEdit) -> float:
    """People do not write statements that do nothing, so an edit that silences some sidesteps the algorithm."""
    expected = {"insert": 1, "delete": -1}.get(edit.kind, 0)
    change = after.builders - before.builders - expected
    cost = 0.0
    if change < 0:
        cost = _SILENCED * min(-change, 3)
    elif change > 0 and not expected:
        cost = -_WOKEN
    if after.size < 0.7 * before.size:
        cost += _SHRUNK * (1 - after.size / before.size)
    return cost
