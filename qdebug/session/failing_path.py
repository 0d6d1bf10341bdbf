"""The measurement outcomes with which `check` sees an assertion fail."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from qdebug.checks.assertions.survey import Survey
from qdebug.checks.assertions.verdicts import Finding
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.program import Program
from qdebug.language.source.text import Span
from qdebug.runtime.explorer import Sampled
from qdebug.runtime.options import Options

_SHOTS = (16, 1024)


class FailingRun(NamedTuple):
    """The assertion at `span` fails in `program` with these `outcomes`, which are by ordinal."""

    span: Span
    program: Program
    outcomes: dict[int, int]


def failing_path(program: Program, options: Options, line: int | None, by_chance: bool) -> FailingRun | None:
    """For the first assertion that fails (on `line`, if given). A contract fails in a program of its own.

    With `by_chance`, one that fails on every run does not count.
    """
    for finding in (
        _noisy_findings(program, options) if options.is_noisy(program) else _findings(Survey(program, options))
    ):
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


def _findings(survey: Survey) -> list[Finding]:
    survey.explains = False
    survey.explore()
    return survey.findings


def _noisy_findings(program: Program, options: Options) -> Iterator[Finding]:
    """Of single shots with their errors, since a mixed state is no run to replay. More are tried if need be."""
    from qdebug.runtime.noise.execution import NoisyExecution

    for shots in _SHOTS:
        survey = Survey(program, options, policy=Sampled(shots, options.seed), start=NoisyExecution(program, options))
        for finding in _findings(survey):
            finding.failure_probability /= shots
            if not finding.judgement.claim.spans_paths:
                yield finding
