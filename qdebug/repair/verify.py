"""The last word on a repair: the edited text, run against all its assertions on all paths."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from itertools import takewhile

from qdebug.checks.assertions.survey import Survey
from qdebug.language.program.program import Program, all_statements
from qdebug.language.program.statements import Assertion, While
from qdebug.runtime.explorer import NEGLIGIBLE
from qdebug.runtime.options import Options

# An edit can make a loop endless. One that turns this much more often than the whole original had events is.
_SPARE_ITERATIONS = 2000


def surveyed(program: Program, options: Options, stop_at_failure: bool = False) -> Survey:
    survey = Survey(program, options, stop_at_failure)
    survey.explore()
    return survey


def all_pass(survey: Survey) -> bool:
    """Whether `check` would exit with 0."""
    passed = all(finding.verdict == "pass" for finding in survey.findings)
    return passed and not survey.errors and survey.covered >= 1 - NEGLIGIBLE


class Verifier:
    """Holds edited programs to what the original's assertions claimed."""

    def __init__(self, original: Survey, options: Options) -> None:
        self._claims = self._executions = _claims(original)
        # How often a `while` turns may rightly depend on the fault.
        if any(isinstance(statement, While) for statement in all_statements(original.program.statements)):
            self._claims = Counter(set(self._claims))
        histories = (finding.judgement.history for finding in original.findings)
        events = max((history.last.number for history in histories if history and history.last), default=0)
        limits = replace(options.limits, max_iterations=min(options.limits.max_iterations, events + _SPARE_ITERATIONS))
        self._options = replace(options, context=replace(options.context, limits=limits))

    def survey(self, program: Program, stop_at_failure: bool = True) -> Survey:
        return surveyed(program, self._options, stop_at_failure)

    def accepts(self, survey: Survey) -> bool:
        return all_pass(survey) and self.keeps_claims(survey)

    def keeps_claims(self, survey: Survey) -> bool:
        """Whether each assertion that ran still does, as often and with the same expected state."""
        return self._claims <= _claims(survey)

    def progress(self, survey: Survey) -> int:
        """How many of the original's assertions pass before one does not. A loop's added turns count for nothing."""
        passed = sum(1 for _ in takewhile(lambda each: each.verdict == "pass", survey.findings))
        return 0 if survey.errors else (_claims(survey, passed) & self._executions).total()


def assertions_of(program: Program) -> list[Assertion]:
    return [statement for statement in all_statements(program.statements) if isinstance(statement, Assertion)]


def _claims(survey: Survey, most: int | None = None) -> Counter[Hashable]:
    numbers = {assertion: number for number, assertion in enumerate(assertions_of(survey.program))}
    return Counter((numbers[each.assertion], each.judgement.claim.content) for each in survey.findings[:most])
