"""The measurement outcomes with which `check` sees an assertion fail."""

from __future__ import annotations

from qdebug.checks.assertions.survey import Survey
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.program import Program
from qdebug.language.source.text import Span
from qdebug.runtime.options import Options


def failing_path(
    program: Program, options: Options, line: int | None, by_chance: bool
) -> tuple[Span, dict[int, int]] | None:
    """The first assertion that fails (on `line`, if given), and the outcomes that lead to that, by ordinal.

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
        try:
            return span, history.all_outcomes(options)
        except BeyondEngine:
            return span, {collapse.ordinal: outcome.value for collapse, outcome in history.outcomes.items()}
    return None
