"""A claim about all runs, judged while only one of them is at hand, as in the debugger."""

from __future__ import annotations

from dataclasses import replace

from qdebug.checks.assertions.survey import Survey
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.language.program.statements import Assertion
from qdebug.runtime.explorer import Path
from qdebug.runtime.interpreter.execution import Execution


def over_all_runs(run: Execution, judgement: Judgement) -> Judgement:
    """Any other judgement is returned as it is. The program is run afresh, up to where `run` stands."""
    claim = judgement.claim
    if not claim.spans_paths or claim.condition:
        return judgement
    if run.options.is_noisy(run.program):
        found = _with_noise(run, claim.assertion)
    else:
        survey = _RunsToHere(run, claim.assertion)
        survey.explore()
        found = next((each.judgement for each in survey.findings if each.assertion is claim.assertion), None)
    if found is None:
        return Judgement(claim, "undecided", "no run of the program, as it is written, was found to get here")
    if found.verdict != "fail":
        return replace(found, claim=claim)
    note = "these are the counts of all runs of the program as it is written, and not of this one alone"
    return replace(found, claim=claim, history=run.history, notes=[*found.notes, note])


def _with_noise(run: Execution, assertion: Assertion) -> Judgement | None:
    from qdebug.checks.noise.survey import NoisySurvey

    here = run.time, assertion
    survey = NoisySurvey(run.program, run.options, {}, lambda time, each: (time, each) == here)
    survey.explore()
    return next(map(survey.judgement, survey.sites), None)


class _RunsToHere(Survey):
    def __init__(self, run: Execution, assertion: Assertion) -> None:
        super().__init__(run.program, run.options)
        self._time, self._assertion = run.time, assertion
        # What a question reads is not in the program's text, so then any outcome and any variable may matter.
        self._is_written = run.statement is assertion

    def matters(self, execution: Execution) -> bool:
        return not self._is_written or super().matters(execution)

    def is_dead(self, name: str, element: int | None, execution: Execution) -> bool:
        return self._is_written and super().is_dead(name, element, execution)

    def follow(self, path: Path) -> None:
        run = path.execution
        while run.statement is not None and run.time < self._time:
            run.step()
        if run.time == self._time:
            self._visit(path, self._assertion)
