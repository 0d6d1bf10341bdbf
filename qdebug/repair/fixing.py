"""Repairing OpenQASM: single edits first, and then one edit after another, each screened and then verified."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from qdebug.checks.check import check_program
from qdebug.language.gates.kernel import Reals
from qdebug.language.program.program import Program
from qdebug.language.program.statements import GateDefinition, Subroutine
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import listed
from qdebug.repair.budget import Budget, BudgetSpent
from qdebug.repair.propose.candidates import ARBITRARY, Attempt, Candidate, Solution
from qdebug.repair.results import RepairResult
from qdebug.repair.screen.angles import with_angles_solved
from qdebug.repair.screen.rounds import Round, round_for
from qdebug.repair.search import (
    DEFAULT_REPAIRS,
    DEFAULT_SECONDS,
    UNDECIDED_NOTE,
    RepairSearch,
    Version,
    WrittenEdit,
    undecided_notes,
)
from qdebug.repair.text.edits import text_before
from qdebug.repair.text.openqasm import draft_of, load_draft, require_text
from qdebug.repair.text.rendering import text_edits
from qdebug.repair.verify.final_states import DIFFERENT, signature, without_final_measurements
from qdebug.repair.verify.verifier import FileVerdicts, Verifier
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance

if TYPE_CHECKING:
    from qdebug.repair.verify.tests import OwnTests

_MOST_EDITS = 6
_LEAST_COST = 0.5
# An edit that costs this much may stand in for two plain ones.
_ODD = 1.8
_ADVANCES = 4
# Versions that are given a last edit before the search goes deeper, if that takes little work.
_BREADTH, _CHEAP_ROUND = 6, 400_000
# Once there is a repair, the search for others gets this share of the work so far, and this much more.
_EXTRA_SHARE, _EXTRA_WORK = 0.5, 600_000


def find_repairs(
    program: Program,
    options: Options,
    *,
    seconds: float = DEFAULT_SECONDS,
    most_repairs: int = DEFAULT_REPAIRS,
    most_edits: int = _MOST_EDITS,
    reference: Program | None = None,
) -> RepairResult:
    """Repairs after which all assertions and tests pass, best first. With a `reference`, the states must agree too.

    `seconds` starts once the program is known to fail. Whatever `options.context.advance` raises cancels the search
    and is passed on. Raises `InputError` for a program that is not OpenQASM text, or that stops at an error.
    """
    require_text(program, "fix")
    tests = _tests_of(program)
    working = None
    if reference:
        from qdebug.repair.verify.reference import WorkingVersion

        working = WorkingVersion(reference, program, options)
    verifier = Verifier(program, options, tests, working)
    verdicts, failures = verifier.original, verifier.original.count_of("fail")
    for error in verdicts.errors:
        if isinstance(error, InputError) or not failures:
            raise error
    result = RepairResult(program.source.name, "fail", failures=failures, tests=len(tests.names) if tests else 0)
    if failures:
        QasmSearch(verifier, options, Budget(options, seconds), most_repairs, most_edits).report(result)
    else:
        result.notes = _doubts(verdicts, tests, options)
        result.status = "undecided" if result.notes or (tests and tests.on_hardware) else "pass"
    if tests and tests.on_hardware:
        result.caveats.append(f"{_quoted(tests.on_hardware)} was not judged, as that needs a device")
    if tests and tests.on_sdks:
        result.caveats.append(f"{_quoted(tests.on_sdks)} ran on qdebug's own simulator; `qdebug test` uses the SDK")
    return result


def _tests_of(program: Program) -> OwnTests | None:
    if not program.subroutines and not any(comment.text.startswith("//%") for comment in program.comments):
        return None
    # Testing is slow to import, and most programs have no tests.
    from qdebug.repair.verify.tests import OwnTests

    return OwnTests(program)


def _doubts(verdicts: FileVerdicts, tests: OwnTests | None, options: Options) -> list[str]:
    """Why a program in which nothing fails is not known to be right."""
    if not verdicts.all_pass:
        return [UNDECIDED_NOTE.format(next(verdicts.doubts(), "some paths were only sampled"))]
    if not verdicts.count_of("pass"):
        return ["no assertion or test says what is right: add one, or name a working version with --reference"]
    if empty := [case.name for case in verdicts.cases if case.name and not case.verdicts]:
        return [f"nothing is checked in {_quoted(empty)}: add an `expect` line or an assertion that runs"]
    # `check` also looks for errors on paths that no assertion depends on, and for assertions that were not judged.
    for case in verdicts.cases:
        if notes := undecided_notes(check_program(case.survey.program, options)):
            return notes
    if tests and (unlucky := tests.unlucky(options)):
        return [f"the exact distribution passes {_quoted(unlucky)}, which only the seed fails: take more shots"]
    return []


def _quoted(names: list[str]) -> str:
    return listed([f"`{name}`" for name in names])


@dataclass(eq=False)
class _QasmVersion(Version):
    """An edited OpenQASM program. `rank` is that of its last edit among its rivals.

    `advances` are the versions that follow it by an unscreened edit, and that pass more assertions before one fails.
    A version that passes has the `program` that was judged.
    """

    rank: int = 0
    round: Round | None = None
    advances: list[_QasmVersion] = field(default_factory=list)
    program: Program | None = None


class QasmSearch(RepairSearch[_QasmVersion]):
    """Looks for edits after which `verifier` accepts its program. If not thorough, it runs only screened ones."""

    outclassed, specification = 1.0, "an assertion or a test"

    def __init__(
        self,
        verifier: Verifier,
        options: Options,
        budget: Budget,
        most_repairs: int,
        most_edits: int,
        is_thorough: bool = True,
    ) -> None:
        super().__init__(budget, most_repairs, is_thorough)
        self.verifier, self._options, self._most_edits = verifier, options, most_edits
        verifier.use_options(budget.options)
        self._waiting: list[tuple[float, int, _QasmVersion]] = []
        self._order = count()

    def explore(self) -> None:
        """Several versions are each given a last edit before the best of them is given a step more."""
        self._wait(0.0, _QasmVersion(draft_of(self.verifier.program)))
        while self._waiting:
            turn, _, version = heapq.heappop(self._waiting)
            edits_to_come = 2 if version.round else 1
            if version.cost + _LEAST_COST * edits_to_come > self.ceiling:
                continue
            if version.round:
                self._branch(turn, version, version.round)
            elif (verdicts := self._verdicts_of_base(version)) and (case := verdicts.failing_case):
                spent, passes = self.budget.spent, self.verifier.progress(verdicts)
                is_hopeless = partial(self._is_hopeless, version, case.name, passes)
                version.round = round_for(self.verifier.outline(case), case.survey, self.budget, is_hopeless)
                cost = self._finish(version, version.round, passes)
                is_cheap = self.budget.spent - spent < _CHEAP_ROUND
                if cost >= (_ODD if is_cheap else ARBITRARY) and len(version.changes) + 2 <= self._most_edits:
                    self._wait(turn + (_BREADTH if is_cheap else _BREADTH / 4) + 3 * version.rank, version)

    def compare_repairs(self, result: RepairResult, best: list[_QasmVersion]) -> None:
        """Says whether the repairs leave different states."""
        claims = "assertions and tests" if result.tests else "assertions"
        options, others = Budget(self._options, self.budget.seconds / 10).options, []
        with suppress(BudgetSpent):
            first, *rest = (signature(_judged_part(each.program), options, bases=1) for each in best if each.program)
            others = [k for k, each in enumerate(rest, 2) if first and each and first.distance(each) > DIFFERENT]
        if others:
            result.ambiguous = True
            result.notes.append(
                f"the {claims} are too weak to tell these repairs apart: {listed(others)} "
                f"{'leaves' if len(others) == 1 else 'leave'} another state than 1 does; "
                "an `assert-eq` on all qubits would decide"
            )
        else:
            result.notes.append(
                f"the {claims} cannot tell these repairs apart, so they are ranked by how plain they are; "
                "an assertion between their lines, or another input, may decide"
            )

    def advise(self, result: RepairResult) -> None:
        verdicts = self.verifier.original
        if verdicts.count_of("undecided") or verdicts.errors:
            reason = next(verdicts.doubts(), "see `qdebug check`")
            result.notes.append(f"a repair counts only if everything passes, and something is undecided: {reason}")
        result.notes.append(
            "assertions along the way let faults be mended one at a time; `qdebug refine` splits and moves them"
        )

    def _branch(self, turn: float, version: _QasmVersion, current: Round) -> None:
        steps = [version.after(_written(step)) for step in current.steps()]
        for rank, following in enumerate([*steps[:1], *version.advances[:_ADVANCES], *steps[1:]]):
            following.rank = rank
            self._wait(turn + rank, following)

    def _wait(self, turn: float, version: _QasmVersion) -> None:
        heapq.heappush(self._waiting, (turn, next(self._order), version))

    def _verdicts_of_base(self, version: _QasmVersion) -> FileVerdicts | None:
        """The verdicts of a version, or None if it is no base for further edits."""
        if not version.changes:
            return self.verifier.original
        verdicts = self._judge(version, stop_at_failure=False) if self.is_new(version, "base") else None
        if verdicts is None or verdicts.errors or not self.verifier.keeps_claims(verdicts):
            return None
        return verdicts

    def _finish(self, version: _QasmVersion, current: Round, passes: int) -> float:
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
                if len(alike) == self.most_repairs or version.cost + candidate.cost > self.ceiling:
                    continue
                # After other edits, an arbitrary unitary would make almost anything pass.
                if (candidate.cost < ARBITRARY or not version.changes) and self._try(version, candidate, passes):
                    alike.append(candidate.cost)
            if (version.advances and current.is_wide) or any(cost < ARBITRARY for cost in costs):
                break
        return min(costs + set_up_costs, default=math.inf)

    def _try(self, version: _QasmVersion, candidate: Candidate, passes: int) -> bool:
        """Whether the candidate mends all that is left."""
        if math.isinf(candidate.loss) and not self.is_thorough:
            return False
        following = version.after(_written(candidate))
        verdicts = self._judge(following, stop_at_failure=True) if self.is_new(following) else None
        if verdicts is None:
            return False
        if not self.verifier.accepts(verdicts):
            if math.isinf(candidate.loss) and self.verifier.progress(verdicts) > passes:
                version.advances.append(following)
            return False
        following.program = verdicts.cases[0].survey.program
        self.passing.append(following)
        extra = self.budget.spent * _EXTRA_SHARE + _EXTRA_WORK * len(following.changes)
        if candidate.cost >= ARBITRARY or candidate.in_test_set_up:
            extra += 6 * _EXTRA_WORK
        self.budget.work = min(self.budget.work, self.budget.spent + extra)
        return True

    def _is_hopeless(self, version: _QasmVersion, case: str, passes: int, candidate: Candidate) -> bool:
        verdicts = self._judge(version.after(_written(candidate)), stop_at_failure=True)
        return verdicts is not None and verdicts.fails_on_outcomes(case) and self.verifier.progress(verdicts) <= passes

    def _solved(self, version: _QasmVersion, candidates: list[Candidate]) -> Iterator[Candidate]:
        """An angle that no screen could solve for is solved by running the text, which is slow and so comes last."""
        yield from (each for each in candidates if not each.start)
        for candidate in candidates:
            if self.is_thorough and candidate.start and version.cost + candidate.cost < self.ceiling:
                yield from with_angles_solved([candidate], partial(self._losses, version), 1e-9)

    def _losses(self, base: _QasmVersion, tries: list[Attempt]) -> Reals:
        losses = []
        for candidate, angles in tries:
            filled = candidate.solved(Solution(tuple(map(repr, angles)), 0, plain=False))
            verdicts = self._judge(base.after(_written(filled)), stop_at_failure=False)
            losses.append(math.inf if verdicts is None or verdicts.errors else verdicts.loss)
        return np.array(losses)

    def _judge(self, version: _QasmVersion, stop_at_failure: bool) -> FileVerdicts | None:
        """Runs a version. None if its text has errors."""
        self.budget.spend(1500 + 3 * sum(map(len, version.draft.texts)))
        program = load_draft(version.draft, self.verifier.program, self.budget.options.limits)
        return None if program is None else self.verifier.judge(program, stop_at_failure)


def _written(candidate: Candidate) -> WrittenEdit:
    edits = tuple(text_edits(candidate.slot, candidate.texts, candidate.follows_previous))
    block, source = candidate.slot.block, edits[0].span.source
    line = edits[0].span.line + edits[0].text.startswith(("\r", "\n"))
    description, lines = candidate.description, None
    if owner := next((each for each in block.owners() if isinstance(each, (GateDefinition, Subroutine))), None):
        description += f" in `{owner.name}`"
    if candidate.leeway:
        first, last = candidate.leeway
        spans = [statement.span for statement in block.body[first:last] if statement.span.source is source]
        if spans and not any(text_before(span).strip() for span in spans):
            lines = min(line, spans[0].line), max(line, source.line_of(spans[-1].end) + 1)
    cost = max(candidate.cost, _LEAST_COST)
    return WrittenEdit(candidate.kind, cost, line, description, edits, edit=candidate.edit, equivalent_lines=lines)


def _judged_part(program: Program) -> Program:
    """The program up to its last assertion, or else up to its final measurements."""
    last = Relevance(program).last_assertion
    if last < 0:
        return without_final_measurements(program)
    return replace(program, statements=program.statements[: last + 1])
