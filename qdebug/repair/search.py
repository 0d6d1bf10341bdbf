"""The search for repairs: single edits first, and then one edit after another."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from qdebug.assertions.survey import Survey
from qdebug.program.program import Program
from qdebug.program.statements import GateDefinition, Subroutine
from qdebug.repair.angles import Solution, run_solvers, solve
from qdebug.repair.budget import Budget, BudgetSpent
from qdebug.repair.candidates import Candidate
from qdebug.repair.catalogue import ARBITRARY
from qdebug.repair.drafts import Draft
from qdebug.repair.edits import TextEdit
from qdebug.repair.layout import first_new_line
from qdebug.repair.results import Change, Repair
from qdebug.repair.screening import Round
from qdebug.repair.vectors import Reals
from qdebug.repair.verifying import Verifier

DEFAULT_REPAIRS, DEFAULT_EDITS = 5, 6
# A repair that costs this much more than the best is not worth showing beside it.
_OUTCLASSED = 1.0
# Once there is a good repair, the search for others gets this share of the work so far, and this much more.
_EXTRA_SHARE, _EXTRA_WORK = 0.5, 600_000


@dataclass(eq=False)
class _Attempt:
    """The program after some edits. `detours` counts the steps on the way that were not the most promising."""

    draft: Draft
    changes: tuple[Change, ...] = ()
    cost: float = 0.0
    detours: float = 0.0


@dataclass(eq=False)
class Found:
    repair: Repair
    cost: float
    program: Program


@dataclass(eq=False)
class Search:
    """`prepare` is applied to each edited program before it runs, as it was to that of `survey`."""

    original: Program
    survey: Survey
    budget: Budget
    most_repairs: int = DEFAULT_REPAIRS
    most_edits: int = DEFAULT_EDITS
    prepare: Callable[[Program], Program] = lambda program: program
    found: list[Found] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._verifier = Verifier(self.survey, self.budget.options)
        self._seen: set[tuple[str, ...]] = set()
        self._is_content = False

    def run(self) -> bool:
        """Fills `found`, best first. False if the budget ended it before it had a good repair."""
        try:
            self._explore()
        except BudgetSpent:
            return self._is_content
        finally:
            self.found.sort(key=lambda each: each.cost)
            self.found[:] = [each for each in self.found if each.cost <= self._ceiling][: self.most_repairs]
        return True

    @property
    def _ceiling(self) -> float:
        return min((each.cost for each in self.found), default=math.inf) + _OUTCLASSED

    def _explore(self) -> None:
        order = count()
        waiting = [(0.0, next(order), _Attempt(Draft(self.original, self.budget.options.limits)))]
        while waiting:
            attempt = heapq.heappop(waiting)[-1]
            if attempt.cost + _OUTCLASSED + 0.5 > self._ceiling or not (survey := self._failing_survey(attempt)):
                continue
            current = Round(survey, self.budget)
            if self._finish(attempt, current) or len(attempt.changes) + 2 > self.most_edits:
                continue
            for rank, step in enumerate(current.steps()):
                following = self._after(attempt, step, current)
                following.detours += math.sqrt(rank)
                heapq.heappush(waiting, (following.detours + following.cost / 2, next(order), following))

    def _failing_survey(self, attempt: _Attempt) -> Survey | None:
        if not attempt.changes:
            return self.survey
        survey = self._run(attempt, stop_at_failure=False)
        if survey is None or survey.errors or not self._verifier.keeps_claims(survey):
            return None
        return survey if any(finding.verdict == "fail" for finding in survey.findings) else None

    def _finish(self, attempt: _Attempt, current: Round) -> bool:
        """Verifies the edits that may mend the rest. True if a plain one does."""
        mended, is_plain = 0, False
        for candidates in current.mending():
            for candidate in self._solved(attempt, candidates, current):
                if attempt.cost + candidate.cost > self._ceiling or mended == self.most_repairs:
                    break
                if self._verify(self._after(attempt, candidate, current)):
                    mended += 1
                    is_plain |= candidate.cost < ARBITRARY
                    if is_plain and not self._is_content:
                        self._is_content = True
                        self.budget.work = min(self.budget.work, self.budget.spent * (1 + _EXTRA_SHARE) + _EXTRA_WORK)
            if is_plain:
                break
        return is_plain

    def _solved(self, attempt: _Attempt, candidates: list[Candidate], current: Round) -> Iterator[Candidate]:
        """An angle that no screen could solve for is solved by running the text, which is slow and so comes last."""
        yield from (each for each in candidates if not each.start)
        for candidate in (each for each in candidates if each.start and attempt.cost + each.cost < self._ceiling):

            def losses(rows: list[tuple[int, Reals]], candidate: Candidate = candidate) -> Reals:
                tries = (candidate.solved(Solution(tuple(map(repr, row.tolist())), 0, False)) for _, row in rows)
                return np.array([self._loss(self._after(attempt, each, current)) for each in tries])

            if solution := run_solvers([solve(candidate.start, 1e-9)], losses)[0]:
                yield candidate.solved(solution)

    def _loss(self, attempt: _Attempt) -> float:
        survey = self._run(attempt, stop_at_failure=False, once=False)
        if survey is None or survey.errors:
            return math.inf
        return sum(1 - (each.similarity or 0) ** 2 for each in survey.findings if each.assertion.kind == "eq")

    def _verify(self, attempt: _Attempt) -> bool:
        survey = self._run(attempt, stop_at_failure=True)
        if survey is None or not self._verifier.accepts(survey):
            return False
        changes = tuple(sorted(attempt.changes, key=lambda each: (each.file is not self.original.source, each.line)))
        self.found.append(
            Found(Repair(self.original.source, changes, attempt.draft.edits), attempt.cost, survey.program)
        )
        return True

    def _run(self, attempt: _Attempt, stop_at_failure: bool, once: bool = True) -> Survey | None:
        """None if the text has errors; or, if `once`, if it was run before."""
        texts = tuple(source.text for source in attempt.draft.sources.values())
        if once and texts in self._seen:
            return None
        self._seen.update([texts] * once)
        self.budget.spend(1500 + 3 * sum(map(len, texts)))
        program = attempt.draft.program
        return None if program is None else self._verifier.survey(self.prepare(program), stop_at_failure)

    def _after(self, attempt: _Attempt, candidate: Candidate, current: Round) -> _Attempt:
        edits = current.ranker.edits(candidate)
        changes = (*attempt.changes, _change(attempt.draft, candidate, edits[0]))
        return _Attempt(attempt.draft.then(edits), changes, attempt.cost + max(candidate.cost, 0.2), attempt.detours)


def _change(draft: Draft, candidate: Candidate, edit: TextEdit) -> Change:
    block, source = candidate.slot.block, edit.span.source
    file, line = draft.original_line(source, first_new_line(edit))
    description, lines = candidate.description, None
    owner = next((each for each in block.owners() if isinstance(each, (GateDefinition, Subroutine))), None)
    if owner:
        description += f" in `{owner.name}`"
    if candidate.leeway:
        first, last = candidate.leeway
        spans = [statement.span for statement in block.body[first:last] if statement.span.source is source]
        if spans:
            ends = spans[0].line, source.line_of(spans[-1].end) + 1
            lines = (
                min(line, draft.original_line(source, ends[0])[1]),
                max(line, draft.original_line(source, ends[1])[1]),
            )
    return Change(candidate.kind, file, line, description, lines)
