"""The program's assertions in the debugger: their verdicts along one run, their diagnosis, and a run that fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from qdebug.checks.assertions.judging import judge, unjudged
from qdebug.checks.assertions.survey import FEW_COLLAPSES, PathSurvey, Survey, over_all_runs
from qdebug.checks.assertions.verdicts import Finding, Judgement, Verdict
from qdebug.checks.check import make_hit
from qdebug.checks.diagnosis.diagnose import diagnose
from qdebug.checks.results import Hit, Lead
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Assertion
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Span
from qdebug.repair.lead import find_lead
from qdebug.runtime.explorer import Sampled
from qdebug.runtime.history import History
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.options import Options
from qdebug.session.interruption import Interrupted, Interrupter, OutOfTime
from qdebug.session.outcomes import errors_since
from qdebug.session.results import Judged, Output, Stop
from qdebug.session.timeline import Timeline

# Looking for a repair checks the whole program, so it is tried only early in a small run, and not for long.
_LEAD_EVENTS, _LEAD_QUBITS, _LEAD_SECONDS = 300, 10, 2.0
_TRACING_SECONDS = 10.0
_SHOWN_ERRORS = 6
_SHOTS = (16, 1024)


class Verdicts:
    """Judges each assertion of the run. `cone` has the events that can affect the last failure stopped at."""

    def __init__(
        self,
        timeline: Timeline,
        say: Callable[[Output], None],
        lead: Callable[[], Lead | None],
        stop_on: frozenset[Verdict],
    ) -> None:
        self._timeline, self._say, self._lead = timeline, say, lead
        self.stop_on = stop_on
        self.cone: frozenset[int] | None = None
        self._by_position: dict[int, Judged] = {}
        self._judged: set[Assertion] = set()
        self._unseen = 0
        self._broken: dict[tuple[Time, Assertion], History] | None = None

    def until(self, position: int) -> list[Judged]:
        return [judged for k, judged in sorted(self._by_position.items()) if k <= position]

    def stopping_positions(self) -> list[int]:
        return [position for position, judged in self._by_position.items() if judged.verdict in self.stop_on]

    def forget_from(self, position: int) -> None:
        self._by_position = {k: judged for k, judged in self._by_position.items() if k < position}

    def visit(self, assertion: Assertion, may_stop: bool, is_new: bool) -> Stop | None:
        """Judges the assertion that is next. If it `is_new` to the user and does not pass, it stops or is said."""
        run, position = self._timeline.run, self._timeline.position
        known = self._by_position[position].verdict if position in self._by_position else None
        # As in `check`, an assertion that was judged going forwards claims nothing of its gate's inverse.
        if known == "pass" or (known and not is_new) or (run.frame.inverted and assertion in self._judged):
            return None
        judgement = judge(run, assertion)
        if judgement is None:
            return None
        judgement = over_all_runs(run, judgement)
        if judgement.verdict == "fail" and run.options.is_noisy(run.program):
            _note_errors(run, judgement)
        if not run.frame.inverted:
            self._judged.add(assertion)
        verdict = judgement.verdict
        self._by_position[position] = Judged(position, assertion.span, assertion.kind, verdict, judgement.message)
        if verdict == "pass" or not is_new:
            return None
        if may_stop and verdict in self.stop_on:
            return Stop("assertion", assertion.span, judgement.message, hit=self._hit(judgement))
        self._report(judgement)
        return None

    def report_unseen(self) -> None:
        """Says which assertions the last step passed by, inside a gate that ran as a whole."""
        unseen = self._timeline.run.unseen
        if len(unseen) > self._unseen:
            for assertion, call in list(unseen.items())[self._unseen :]:
                if assertion not in self._judged or call.detour == "high power":
                    self._report(unjudged(assertion, call.detour).judgement)
        self._unseen = len(unseen)

    def _report(self, judgement: Judgement) -> None:
        assertion, failed = judgement.claim.assertion, judgement.verdict == "fail"
        text = f"{assertion.form.keyword} {'fails' if failed else 'is undecided'}: {judgement.message}"
        self._say(Output("failure" if failed else "warning", text, assertion.span))

    def _broken_parities(self) -> dict[tuple[Time, Assertion], History]:
        """One run cannot show that a parity is random, so this checks the whole program, once."""
        from qdebug.runtime.symbolic.state import is_nearly_clifford

        run = self._timeline.run
        # As in `check`, a program with few measurements is traced only if it is a Clifford circuit.
        is_code = run.collapses > FEW_COLLAPSES
        if self._broken is None and run.has_measured and is_nearly_clifford(run.last_event, is_strict=not is_code):
            self._broken = {}
            with suppress(OutOfTime, Interrupted), self._timeline.interrupter.within(_TRACING_SECONDS):
                self._broken = Survey(run.program, run.options).broken_parities(is_quick=not is_code)
        return self._broken or {}

    def _hit(self, judgement: Judgement) -> Hit:
        run = self._timeline.run
        is_as_written = not self._timeline.is_changed and not run.options.is_noisy(run.program)
        if judgement.verdict == "fail" and judgement.is_about_bits and is_as_written:
            judgement.traced = self._broken_parities().get((run.time, judgement.claim.assertion))
        diagnosis = diagnose([judgement], run.options)[0] if judgement.verdict == "fail" else None
        self.cone = frozenset(event.number for event in diagnosis.cone.events) if diagnosis else None
        hit = make_hit(run.program, run.frame, judgement, diagnosis)
        if replayed_kind := judgement.claim.assertion.stands_for:
            hit.kind = replayed_kind
            # On a single input, most controls rightly do not hold.
            hit.causes = [cause for cause in hit.causes if cause.kind != "control-always-zero"]
        if run.program.entry:
            # The call of a test is no place in the user's file.
            hit.calls = hit.calls[1:]
        is_small = run.event_count <= _LEAD_EVENTS and len(run.qubits) <= _LEAD_QUBITS
        if diagnosis and is_small and is_as_written:
            hit.lead = self._lead()
        return hit


def _note_errors(run: Execution, failure: Judgement) -> None:
    errors = [f"{error.text} (line {error.span.line})" for error in errors_since(run)]
    if errors and not failure.claim.spans_paths:
        failure.notes.insert(0, f"noise on this run: {listed(errors[::-1], '; ', most=_SHOWN_ERRORS)}")
        if failure.claim.assertion.failure:
            failure.message = "this is not as in a noiseless run"


def quick_lead(program: Program, options: Options, interrupter: Interrupter) -> Lead | None:
    """A repair, if one is found quickly. A pause ends only this search, as the run is about to stop anyway."""
    with suppress(OutOfTime, Interrupted), interrupter.within(_LEAD_SECONDS):
        return find_lead(program, options)
    return None


class FailingRun(NamedTuple):
    """The assertion at `span` fails in `program` with these `outcomes`, which are by ordinal."""

    span: Span
    program: Program
    outcomes: dict[int, int]


def failing_path(program: Program, options: Options, line: int | None, by_chance: bool) -> FailingRun | None:
    """A run on which the first failing assertion (on `line`, if given) fails. A contract has a program of its own.

    With `by_chance`, one that fails on every run does not count.
    """
    findings = _noisy_findings(program, options) if options.is_noisy(program) else _ideal_findings(program, options)
    for finding in findings:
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


def _ideal_findings(program: Program, options: Options) -> list[Finding]:
    survey = Survey(program, options)
    survey.explains = False
    return survey.completed().findings


def _noisy_findings(program: Program, options: Options) -> Iterator[Finding]:
    """The findings of single shots, since a mixed state is no run to replay. More shots are tried if need be."""
    from qdebug.runtime.noise.execution import NoisyExecution

    for shots in _SHOTS:
        start = NoisyExecution(program, options)
        survey = PathSurvey(program, options, policy=Sampled(shots, options.seed), start=start)
        survey.explains = False
        survey.explore()
        for finding in survey.findings:
            finding.failure_probability /= shots
            if not finding.judgement.claim.spans_paths:
                yield finding
