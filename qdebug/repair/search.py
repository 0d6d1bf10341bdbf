"""The search for repairs: single edits first, and then one edit after another."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import numpy as np

from qdebug.language.gates.kernel import Reals
from qdebug.language.program.program import Program
from qdebug.language.program.statements import GateDefinition, Subroutine
from qdebug.repair.budget import Budget, BudgetSpent
from qdebug.repair.propose.candidates import ARBITRARY, Attempt, Candidate, Solution
from qdebug.repair.results import Change, Repair
from qdebug.repair.screen.angles import with_angles_solved
from qdebug.repair.screen.rounds import Round, round_for
from qdebug.repair.text.drafts import EditedProgram
from qdebug.repair.text.edits import TextEdit
from qdebug.repair.text.layout import first_new_line, text_before
from qdebug.repair.text.openqasm import text_edits
from qdebug.repair.verify.verifier import FileVerdicts, Verifier

DEFAULT_REPAIRS, DEFAULT_EDITS = 5, 6
# A repair that costs this much more than the best is not worth showing beside it.
_OUTCLASSED = 1.0
_LEAST_COST = 0.5
# An edit that costs this much may stand in for two plain ones.
_ODD = 1.8
_ADVANCES = 4
# Versions that are given a last edit before the search goes deeper, if that takes little work.
_BREADTH, _CHEAP_ROUND = 6, 400_000
# Once there is a repair, the search for others gets this share of the work so far, and this much more.
_EXTRA_SHARE, _EXTRA_WORK = 0.5, 600_000


@dataclass(eq=False)
class _Version:
    """The program after some edits, the last of which had `rank` among its rivals.

    `advances` are the versions that follow it by an unscreened edit, and that pass more assertions before one fails.
    """

    draft: EditedProgram
    changes: tuple[Change, ...] = ()
    cost: float = 0.0
    rank: int = 0
    round: Round | None = None
    advances: list[_Version] = field(default_factory=list)

    @property
    def depth(self) -> int:
        return len(self.changes)


@dataclass(eq=False)
class Found:
    repair: Repair
    cost: float
    program: Program


@dataclass(eq=False)
class RepairSearch:
    """Looks for edits after which `verifier` accepts its program.

    Unless it `is_thorough`, only edits that a screen has passed are run.
    """

    verifier: Verifier
    budget: Budget
    most_repairs: int = DEFAULT_REPAIRS
    most_edits: int = DEFAULT_EDITS
    is_thorough: bool = True
    found: list[Found] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.verifier.use_options(self.budget.options)
        self._seen: set[tuple[bool, tuple[str, ...]]] = set()
        self._waiting: list[tuple[float, int, _Version]] = []
        self._order = count()

    def run(self) -> bool:
        """Fills `found`, best first. False if the budget ended it before it had a repair."""
        try:
            self._explore()
        except BudgetSpent:
            return bool(self.found)
        finally:
            self.found.sort(key=lambda each: each.cost)
            self.found[:] = [each for each in self.found if each.cost <= self._ceiling][: self.most_repairs]
        return True

    @property
    def _ceiling(self) -> float:
        return min((each.cost for each in self.found), default=math.inf) + _OUTCLASSED

    def _explore(self) -> None:
        """Several versions are each given a last edit before the best of them is given a step more."""
        self._wait(0.0, _Version(EditedProgram(self.verifier.program, self.budget.options.limits)))
        while self._waiting:
            turn, _, version = heapq.heappop(self._waiting)
            edits_to_come = 2 if version.round else 1
            if version.cost + _LEAST_COST * edits_to_come > self._ceiling:
                continue
            if version.round:
                self._branch(turn, version, version.round)
            elif (verdicts := self._verdicts(version)) and (case := verdicts.failing_case):
                spent, passes = self.budget.spent, self.verifier.progress(verdicts)
                is_hopeless = partial(self._is_hopeless, version, case.name, passes)
                version.round = round_for(self.verifier.outline(case), case.survey, self.budget, is_hopeless)
                cost = self._finish(version, version.round, passes)
                is_cheap = self.budget.spent - spent < _CHEAP_ROUND
                if cost >= (_ODD if is_cheap else ARBITRARY) and version.depth + 2 <= self.most_edits:
                    self._wait(turn + (_BREADTH if is_cheap else _BREADTH / 4) + 3 * version.rank, version)

    def _branch(self, turn: float, version: _Version, current: Round) -> None:
        steps = [self._after(version, step) for step in current.steps()]
        for rank, following in enumerate([*steps[:1], *version.advances[:_ADVANCES], *steps[1:]]):
            following.rank = rank
            self._wait(turn + rank, following)

    def _wait(self, turn: float, version: _Version) -> None:
        heapq.heappush(self._waiting, (turn, next(self._order), version))

    def _verdicts(self, version: _Version) -> FileVerdicts | None:
        """None if the version is no base for further edits."""
        if not version.changes:
            return self.verifier.original
        verdicts = self._run(version, stop_at_failure=False)
        if verdicts is None or verdicts.errors or not self.verifier.keeps_claims(verdicts):
            return None
        return verdicts

    def _finish(self, version: _Version, current: Round, passes: int) -> float:
        """Verifies the edits that may mend the rest, and gives the least cost of one that does.

        Edits of a test's set-up are counted apart, so that they do not end the search for the fault in what it tests.
        """
        costs: list[float] = []
        set_up_costs: list[float] = []
        for candidates in current.mending():
            for candidate in self._solved(version, candidates):
                if len(costs) == self.most_repairs:
                    break
                alike = set_up_costs if candidate.in_test_set_up else costs
                if len(alike) == self.most_repairs or version.cost + candidate.cost > self._ceiling:
                    continue
                # After other edits, an arbitrary unitary would make almost anything pass.
                if (candidate.cost < ARBITRARY or not version.changes) and self._try(version, candidate, passes):
                    alike.append(candidate.cost)
            if (version.advances and current.is_wide) or any(cost < ARBITRARY for cost in costs):
                break
        return min(costs + set_up_costs, default=math.inf)

    def _try(self, version: _Version, candidate: Candidate, passes: int) -> bool:
        if math.isinf(candidate.loss) and not self.is_thorough:
            return False
        following = self._after(version, candidate)
        verdicts = self._run(following, stop_at_failure=True)
        if verdicts is None:
            return False
        if not self.verifier.accepts(verdicts):
            if math.isinf(candidate.loss) and self.verifier.progress(verdicts) > passes:
                version.advances.append(following)
            return False
        main = self.verifier.program.source
        changes = tuple(sorted(following.changes, key=lambda each: (each.file is not main, each.line)))
        repair = Repair(main, changes, following.draft.edits)
        self.found.append(Found(repair, following.cost, verdicts.cases[0].survey.program))
        extra = self.budget.spent * _EXTRA_SHARE + _EXTRA_WORK * (1 + version.depth)
        if candidate.cost >= ARBITRARY or candidate.in_test_set_up:
            extra += 6 * _EXTRA_WORK
        self.budget.work = min(self.budget.work, self.budget.spent + extra)
        return True

    def _is_hopeless(self, version: _Version, case: str, passes: int, candidate: Candidate) -> bool:
        verdicts = self._run(self._after(version, candidate), stop_at_failure=True, once=False)
        return verdicts is not None and verdicts.fails_on_outcomes(case) and self.verifier.progress(verdicts) <= passes

    def _solved(self, version: _Version, candidates: list[Candidate]) -> Iterator[Candidate]:
        """An angle that no screen could solve for is solved by running the text, which is slow and so comes last."""
        yield from (each for each in candidates if not each.start)
        for candidate in candidates:
            if self.is_thorough and candidate.start and version.cost + candidate.cost < self._ceiling:
                yield from with_angles_solved([candidate], partial(self._losses, version), 1e-9)

    def _losses(self, base: _Version, tries: list[Attempt]) -> Reals:
        losses = []
        for candidate, angles in tries:
            filled = candidate.solved(Solution(tuple(map(repr, angles)), 0, plain=False))
            verdicts = self._run(self._after(base, filled), stop_at_failure=False, once=False)
            losses.append(math.inf if verdicts is None or verdicts.errors else verdicts.loss)
        return np.array(losses)

    def _run(self, version: _Version, stop_at_failure: bool, once: bool = True) -> FileVerdicts | None:
        """None if the text has errors; or, if `once`, if it was run before."""
        texts = tuple(source.text for source in version.draft.sources.values())
        if once and (stop_at_failure, texts) in self._seen:
            return None
        if once:
            self._seen.add((stop_at_failure, texts))
        self.budget.spend(1500 + 3 * sum(map(len, texts)))
        program = version.draft.program
        return None if program is None else self.verifier.judge(program, stop_at_failure)

    def _after(self, version: _Version, candidate: Candidate) -> _Version:
        edits = text_edits(candidate.slot, candidate.texts, candidate.follows_previous)
        changes = (*version.changes, _change(version.draft, candidate, edits[0]))
        return _Version(version.draft.then(edits), changes, version.cost + max(candidate.cost, _LEAST_COST))


def _change(draft: EditedProgram, candidate: Candidate, edit: TextEdit) -> Change:
    block, source = candidate.slot.block, edit.span.source
    file, line = draft.original_line(source, first_new_line(edit))
    description, lines = candidate.description, None
    owner = next((each for each in block.owners() if isinstance(each, (GateDefinition, Subroutine))), None)
    if owner:
        description += f" in `{owner.name}`"
    if candidate.leeway:
        first, last = candidate.leeway
        spans = [statement.span for statement in block.body[first:last] if statement.span.source is source]
        if spans and not any(text_before(span).strip() for span in spans):
            ends = spans[0].line, source.line_of(spans[-1].end) + 1
            lines = (
                min(line, draft.original_line(source, ends[0])[1]),
                max(line, draft.original_line(source, ends[1])[1]),
            )
    return Change(candidate.kind, file, line, description, candidate.edit, lines)
