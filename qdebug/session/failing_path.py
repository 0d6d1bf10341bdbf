"""The measurement outcomes with which `check` sees an assertion fail."""

from __future__ import annotations

from typing import NamedTuple

from qdebug.checks.assertions.survey import Survey
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.program import Program
from qdebug.language.source.text import Span
from qdebug.runtime.options import Options


class FailingRun(NamedTuple):
    """The assertion at `span` fails in `program` with these `outcomes`, which are by ordinal."""

    span: Span
    program: Program
    outcomes: dict[int, int]


def failing_path(program: Program, options: Options, line: int | None, by_chance: bool) -> FailingRun | None:
    """For the first assertion that fails (on `line`, if given). A contract fails in a program of its own.

    With `by_chance`, one that fails on every run does not count.
    """
    survey = Survey(program, options)
    survey.explains = False
    survey.explore()
    for finding in survey.findings:
        history, span = finding.judgement.history, finding.assertion.span
        if history is None or line not in (None, span.line):
            continue
        if by_chance and finding.failure_probability > 1 - 1e-9:
            continue
        if replay := finding.judgement.claim.replay():
            return FailingRun(span, replay, {})
        try:
            return FailingRun(span, program, history.all_outcomes(options))
        except BeyondEngine:
            return FailingRun(span, program, {each.ordinal: result.value for each, result in history.outcomes.items()})
    return None
