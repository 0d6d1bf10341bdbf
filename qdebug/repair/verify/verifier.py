"""Judging a program by all that it must satisfy: its assertions, its tests and a reference."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.survey import Survey
from qdebug.checks.assertions.verdicts import Finding, Judgement, Verdict
from qdebug.language.program.program import Program, all_statements, assertions_in
from qdebug.language.program.statements import While
from qdebug.language.source.diagnostics import QdebugError
from qdebug.repair.outline import Outline, Suspects
from qdebug.runtime.explorer import NEGLIGIBLE, Policy
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance

if TYPE_CHECKING:
    from qdebug.repair.verify.reference import WorkingVersion
    from qdebug.repair.verify.tests import OwnTests

# An edit can make a loop endless. A loop counts as endless after this many more turns than the original took steps.
_SPARE_ITERATIONS = 2000

# How often each claim is expected to be made in one run.
ClaimCounts = Mapping[Hashable, float]


def keeps_claims(made: ClaimCounts, required: ClaimCounts) -> bool:
    """Whether each assertion that ran still does, as often, on the same qubits and with the same values."""
    return all(claim in made and made[claim] >= least - 2 * NEGLIGIBLE for claim, least in required.items())


class TallyingSurvey(Survey):
    """A survey whose `runs` has how often each assertion, by its number, is expected to run with each content."""

    def __init__(
        self,
        program: Program,
        options: Options,
        stop_at_failure: bool = False,
        policy: Policy | None = None,
        start: Execution | None = None,
    ) -> None:
        super().__init__(program, options, stop_at_failure, policy, start)
        self.explains = False
        self.numbers = {assertion: number for number, assertion in enumerate(assertions_in(program.statements))}
        self.runs: dict[Hashable, float] = defaultdict(float)

    def record(self, finding: Finding, judgement: Judgement, probability: float) -> None:
        super().record(finding, judgement, probability)
        self.runs[self.key_of(finding, judgement)] += probability

    def key_of(self, finding: Finding, judgement: Judgement) -> Hashable:
        return self.numbers[finding.assertion], _content(judgement.claim)

    @property
    def all_pass(self) -> bool:
        is_complete = not self.errors and self.covered >= 1 - NEGLIGIBLE
        return is_complete and all(finding.verdict == "pass" for finding in self.findings)


class Ruling(NamedTuple):
    """The verdict on something that is not an assertion: an `expect` line, or agreement with a reference.

    `loss` falls smoothly as the program gets nearer to passing, so that angles can be solved for. A ruling that
    `is_on_outcomes` depends on nothing but the ideal distribution of the measurements. `suspects` finds the
    statements at which the program goes wrong, where the ruling can tell.
    """

    verdict: Verdict
    message: str = ""
    loss: float = 0.0
    is_on_outcomes: bool = False
    suspects: Callable[[], Suspects] | None = None


@dataclass(slots=True)
class CaseVerdicts:
    """One way to run a file: as the test `name`, or as a program of its own if that is empty."""

    name: str
    survey: TallyingSurvey
    rulings: list[Ruling] = field(default_factory=list)

    @property
    def verdicts(self) -> list[Verdict]:
        return [finding.verdict for finding in self.survey.findings] + [each.verdict for each in self.rulings]

    @property
    def all_pass(self) -> bool:
        return self.survey.all_pass and all(each.verdict == "pass" for each in self.rulings)


class FileVerdicts(NamedTuple):
    """The verdicts of a whole file. If judging stopped at a failure, the cases after it are missing."""

    cases: list[CaseVerdicts]

    @property
    def all_pass(self) -> bool:
        return all(case.all_pass for case in self.cases)

    @property
    def errors(self) -> list[QdebugError]:
        return [error for case in self.cases for error in case.survey.errors]

    @property
    def failing_case(self) -> CaseVerdicts | None:
        return next((case for case in self.cases if "fail" in case.verdicts), None)

    def count_of(self, verdict: Verdict) -> int:
        return sum(case.verdicts.count(verdict) for case in self.cases)

    def fails_on_outcomes(self, name: str) -> bool:
        """Whether that case would fail for any program whose measurements have the same distribution."""
        rulings = (each for case in self.cases if case.name == name for each in case.rulings)
        return any(each.verdict == "fail" and each.is_on_outcomes for each in rulings)

    def doubts(self) -> Iterator[str]:
        """Why each undecided verdict is so."""
        for case in self.cases:
            yield from (each.judgement.message for each in case.survey.findings if each.verdict == "undecided")
            yield from (each.message for each in case.rulings if each.verdict == "undecided")

    @property
    def loss(self) -> float:
        of_assertions = sum(loss_of(each) for case in self.cases for each in case.survey.findings)
        return of_assertions + sum(each.loss for case in self.cases for each in case.rulings)


class Verifier:
    """Judges a program as it is, in `original`, and then holds edited versions to the same claims."""

    def __init__(
        self, program: Program, options: Options, tests: OwnTests | None = None, reference: WorkingVersion | None = None
    ) -> None:
        self.program = program
        self._options, self._tests, self._reference = options, tests, reference
        names = tests.names if tests else []
        if reference or not names or Relevance(program).last_assertion >= 0:
            names = ["", *names]
        cases = [self._judge_case(program, name, stop_at_failure=False) for name in names]
        # Most edits leave a failure as it is, so the cases that fail are judged first.
        self.original = FileVerdicts(sorted(cases, key=lambda case: "fail" not in case.verdicts))
        self._executions = Counter(claim for case in cases for claim in _claims(case))
        self._required = _runs(self.original)
        # How often a `while` turns may rightly depend on the fault, so one run of each claim is enough there.
        if any(isinstance(statement, While) for statement in all_statements(program.statements)):
            self._required = {claim: min(runs, 1) for claim, runs in self._required.items() if runs > NEGLIGIBLE}
        self.use_options(options)

    def use_options(self, options: Options) -> None:
        """Edited programs run with these options, but with fewer turns for each loop."""
        steps = max(_length(case.survey) for case in self.original.cases)
        limits = replace(options.limits, max_iterations=min(options.limits.max_iterations, steps + _SPARE_ITERATIONS))
        self._options = replace(options, context=replace(options.context, limits=limits))

    def judge(self, program: Program, stop_at_failure: bool = True) -> FileVerdicts:
        cases = []
        for original in self.original.cases:
            cases.append(self._judge_case(program, original.name, stop_at_failure))
            if stop_at_failure and not cases[-1].all_pass:
                break
        return FileVerdicts(cases)

    def outline(self, case: CaseVerdicts) -> Outline:
        """The outline of the program that a case runs, in which what a test expects is protected."""
        outline = Outline(case.survey.program)
        if self._tests:
            outline.protected |= self._tests.protected(outline)
        if self._reference and not case.name:
            outline.added = self._reference.statements
            outline.suspects = next((ruling.suspects() for ruling in case.rulings if ruling.suspects), None)
        return outline

    def accepts(self, verdicts: FileVerdicts) -> bool:
        return verdicts.all_pass and self.keeps_claims(verdicts)

    def keeps_claims(self, verdicts: FileVerdicts) -> bool:
        return keeps_claims(_runs(verdicts), self._required)

    def progress(self, verdicts: FileVerdicts) -> int:
        """How many of the original's claims pass before one does not. A loop's added turns count for nothing."""
        if verdicts.errors:
            return 0
        total = 0
        for case in verdicts.cases:
            passed = sum(1 for _ in takewhile(lambda verdict: verdict == "pass", case.verdicts))
            total += (Counter(_claims(case)[:passed]) & self._executions).total()
            total += max(0, passed - len(case.survey.findings))
            if not case.all_pass:
                break
        return total

    def _judge_case(self, program: Program, name: str, stop_at_failure: bool) -> CaseVerdicts:
        options, tests, reference = self._options, self._tests, self._reference
        if name and tests:
            case = CaseVerdicts(name, surveyed(tests.program_of(program, name), options, stop_at_failure))
            if case.all_pass or not stop_at_failure:
                case.rulings = tests.rulings(program, name, options)
            return case
        prepared = reference.added_to(program) if reference else program
        case = CaseVerdicts(name, surveyed(prepared, options, stop_at_failure))
        if reference and (case.all_pass or not stop_at_failure):
            case.rulings = reference.rulings(prepared, options)
        return case


def surveyed(program: Program, options: Options, stop_at_failure: bool = False) -> TallyingSurvey:
    return TallyingSurvey(program, options, stop_at_failure).completed()


def loss_of(finding: Finding) -> float:
    """A number that falls smoothly as the finding gets nearer to passing, or 0 if its kind has none."""
    return 1 - (finding.similarity or 0) ** 2 if finding.judgement.claim.goal else finding.judgement.loss


def _length(survey: Survey) -> int:
    """The steps of the longest path that is known."""
    histories = (finding.judgement.history for finding in survey.findings)
    return max([survey.start.steps, *(history.last.number for history in histories if history and history.last)])


def _content(claim: Claim) -> Hashable:
    """What a claim says. Under `ctrl`, the controls choose the part of the state that it speaks of."""
    return claim.content, frozenset(claim.condition.items())


def _runs(verdicts: FileVerdicts) -> dict[Hashable, float]:
    return {(case.name, claim): runs for case in verdicts.cases for claim, runs in case.survey.runs.items()}


def _claims(case: CaseVerdicts) -> list[Hashable]:
    numbers = case.survey.numbers
    return [(case.name, numbers.get(each.assertion), _content(each.judgement.claim)) for each in case.survey.findings]
