"""Every assertion of a program, judged on every measurement path and merged."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Self

from qdebug.checks.assertions.claim import Unjudged
from qdebug.checks.assertions.judging import WHY_UNJUDGED, judge, unjudged
from qdebug.checks.assertions.verdicts import Finding, Judgement, Occurrence, Share
from qdebug.checks.results import first_few
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.program import Program, assertions_in
from qdebug.language.program.statements import Assertion
from qdebug.language.source.diagnostics import LimitError
from qdebug.language.source.prose import rounded
from qdebug.runtime.backend import NARROW
from qdebug.runtime.explorer import NEGLIGIBLE, Exact, Explorer, Gap, Path, Policy, Sampled
from qdebug.runtime.history import History
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.trace import Frame, Unseen

# An estimate of a failure's probability takes as many shots as this many choices allow, within these bounds.
_SAMPLED_CHOICES, _FEWEST_SHOTS, _MOST_SHOTS = 4000, 8, 1000
# Past this many measurements and resets on one path, outcomes are tried as symbols.
FEW_COLLAPSES = 8
# Paths of symbols never merge, so on a narrow program, whose ordinary paths do, they get only this many at first.
_QUICK_PATHS = 32


class PathSurvey(Explorer):
    """Judges the assertions along each path. Call `explore`, then read `findings`, `errors` and `warnings`.

    With `stop_at_failure` it ends at the first failure, which is all that trying out a repair needs.
    """

    def __init__(
        self,
        program: Program,
        options: Options,
        stop_at_failure: bool = False,
        policy: Policy | None = None,
        start: Execution | None = None,
    ) -> None:
        super().__init__(program, options, start, policy)
        self.findings: list[Finding] = []
        # Assertions that a path came to under controls that could not hold.
        self.idle: set[Assertion] = set()
        self._found: dict[Occurrence, Finding] = {}
        self._weights: dict[Occurrence, float] = defaultdict(float)
        self._relevance = Relevance(program)
        self._stop_at_failure = stop_at_failure
        # Whether a failure also describes the states, which only a person reads.
        self.explains = not stop_at_failure
        # If only the `first_few` failures will be shown, how many; the others need no description.
        self.most_explained: int | None = None
        self._first_failures: list[Occurrence] = []
        self._tail_was_run = False
        self._most_collapses = math.inf

    def matters(self, execution: Execution) -> bool:
        return self._relevance.matters(execution.top_index)

    def is_dead(self, name: str, element: int | None, execution: Execution) -> bool:
        return self._relevance.is_dead(name, element, execution)

    def follow(self, path: Path) -> None:
        run = path.execution
        last = self._relevance.last_assertion
        while run.top_index <= last and (statement := run.statement) is not None:
            if run.collapses > self._most_collapses and self._hands_over(run):
                return
            if type(statement) is Assertion:
                if self.waits_for_others(path):
                    return
                if not self._visit(path, statement) or self.stopped:
                    return
            run.stride()
        if not self._tail_was_run:
            self._tail_was_run = True
            self._run_tail(path)

    def _run_tail(self, path: Path) -> None:
        """What follows the last assertion runs on one path, for its errors. No verdict needs its state."""
        try:
            super().follow(path)
        except BeyondEngine:
            return

    def _visit(self, path: Path, assertion: Assertion) -> bool:
        """Judges the assertion that is next, and says whether the path goes on."""
        run = path.execution
        if run.frame.inverted:
            run.unseen.setdefault(assertion, Unseen("inverse", run.frame, run.time))
            return True
        key = run.time, assertion
        has_failed = key in self._found and self._found[key].verdict == "fail"
        explain = self.explains and not has_failed and (not self._first_failures or key in self._first_with(key))
        return all(self._take(path, key, each) for each in self._judgements(run, assertion, explain))

    def _judgements(self, run: Execution, assertion: Assertion, explain: bool) -> Iterable[Share]:
        """The judgements of one path, each for a part of its probability."""
        return [Share(judge(run, assertion, explain))]

    def _hands_over(self, run: Execution) -> bool:
        """Asked once a path has passed `_most_collapses`. Says whether another survey has made the rest needless."""
        return False

    def _first_with(self, key: Occurrence) -> list[Occurrence]:
        """The failures that would be shown if this were one too. Later ones can only push it out."""
        keys = sorted(dict.fromkeys([*self._first_failures, key]), key=lambda each: each[0])
        return first_few(keys, lambda each: each[1].span, self.most_explained or 0)

    def _take(self, path: Path, key: Occurrence, share: Share) -> bool:
        run, finding, judgement = path.execution, self._found.get(key), share.judgement
        if judgement is None:
            self.idle.add(key[1])
            return True
        is_news = judgement.verdict != "pass" and (
            finding is None or finding.verdict not in ("fail", judgement.verdict)
        )
        # Error bounds grow with each unlikely outcome, so a rare path's doubt does not outweigh the others' verdict.
        if is_news and finding and judgement.verdict == "undecided" and self.gives_up_if_rare(path):
            return False
        if is_news and self.gives_up_as_noise(path):
            return False
        if finding is None:
            finding = self._found[key] = judgement.claim.finding_class(key[0], run.frame, judgement, run.history)
        self.record(finding, judgement, path.weight * share.fraction)
        finding.estimated |= share.is_estimate
        self._weights[key] += path.weight * share.fraction
        if self.most_explained and finding.verdict == "fail" and not judgement.claim.spans_paths:
            self._first_failures = self._first_with(key)
        self.stopped |= self._stop_at_failure and finding.verdict == "fail"
        return True

    def record(self, finding: Finding, judgement: Judgement, probability: float) -> None:
        """Takes each judgement of each path. A subclass can watch them here."""
        finding.add(judgement, probability)

    def is_worth_going_on(self, earliest: Time) -> bool:
        """If one sampled run fails every assertion that is still open, more paths would only refine the odds."""
        if isinstance(self.policy, Sampled) or self.paths == 1:
            return True
        scout = self._sample(1)
        # A claim about all paths together is not refuted by one of them.
        seen = [*scout._found.items(), *self._found.items()]
        best = {key: each for key, each in seen if each.verdict == "fail" and not each.judgement.claim.spans_paths}
        still_open = [key for key in scout._found | self._found if key[0] >= earliest]
        written = set(assertions_in(self.program.statements))
        if scout.errors or not still_open or written - {assertion for _, assertion in scout._found | self._found}:
            return True
        if not best.keys() >= set(still_open):
            return True
        choices = max(1, scout.start.backend.choice_count)
        # Counting is exact, so it goes on if its end is about as near as that of the estimate.
        if self.paths * choices < 2 * _SAMPLED_CHOICES:
            return True
        shots = min(max(_SAMPLED_CHOICES // choices, _FEWEST_SHOTS), _MOST_SHOTS)
        sample = self._sample(shots)._found
        for key in still_open:
            failed_shots = sample[key].failure_probability if key in sample else 0
            self._found[key] = best[key]
            # The run that showed the failure counts as one more shot.
            best[key].failure_probability = (failed_shots + 1) / (shots + 1)
        return False

    def _sample(self, shots: int) -> PathSurvey:
        sample = PathSurvey(self.program, self.options, policy=Sampled(shots, self.options.seed + shots))
        sample.explains = self.explains
        sample.explore()
        return sample

    def explore(self) -> None:
        super().explore()
        gaps = sorted(self.gaps, key=lambda gap: gap.time)
        missed = list(accumulate(gap.probability for gap in gaps))
        for finding in self._found.values():
            before = bisect_right(gaps, finding.time, key=lambda gap: gap.time)
            finding.unfollowed = missed[before - 1] if before else 0.0
            is_covered = finding.unfollowed <= NEGLIGIBLE
            finding.conclude(None if is_covered else self._why_uncovered(gaps[:before], 1 - finding.unfollowed))
            if finding.verdict == "fail" and finding.judgement.history is None:
                finding.judgement.history, finding.failure_probability = finding.history, 1.0
        self.findings = sorted([*self._found.values(), *self._unjudged()], key=lambda finding: finding.time)

    def _unjudged(self) -> Iterator[Finding]:
        """Undecided findings for the assertions that had no state to be judged on.

        An assertion claims nothing of its gate's inverse or root, so it is enough that it is judged somewhere else.
        """
        judged = {assertion for _, assertion in self._found}
        for assertion, (detour, frame, time) in self.start.unseen.items():
            if assertion not in judged or detour == "high power":
                yield Finding(time, frame, unjudged(assertion, detour).judgement)
            else:
                message = f"this assertion is not checked where {WHY_UNJUDGED[detour]}"
                self.start.warn("unchecked-assertion", message, assertion.span)
        for lost in self.program.lost:
            yield Finding((), Frame(), Unjudged(lost.assertion(), lost.message).judgement)

    def may_have_missed(self, index: int) -> bool:
        """Whether paths that were not followed could have reached the top-level statement at `index`."""
        return sum(gap.probability for gap in self.gaps if gap.top_index <= index) > NEGLIGIBLE

    def _why_uncovered(self, gaps: list[Gap], covered: float) -> str:
        start = f"it holds on the paths followed, which have probability {rounded(max(covered, 0), 3)}"
        if any(gap.error for gap in gaps):
            return f"{start}; the others stop at an error"
        return f"{start}; the rest were only sampled, with seed {self.options.seed} (follow more with --max-paths)"


class Survey(PathSurvey):
    """The survey that `check` uses. It hands a program with many measurements to a twin that keeps outcomes as symbols.

    Call `completed`, and read the survey that it gives. The twin is of the same class, so a subclass must keep the
    constructor's parameters.
    """

    _twin: Self | None = None

    def __init__(
        self,
        program: Program,
        options: Options,
        stop_at_failure: bool = False,
        policy: Policy | None = None,
        start: Execution | None = None,
    ) -> None:
        super().__init__(program, options, stop_at_failure, policy, start)
        self.is_symbolic = self._may_try_symbols = False

    def completed(self) -> Self:
        """Explores, and gives the survey that has the findings: this one, or its twin if that decides everything."""
        if self.options.engine == "auto":
            self._most_collapses = FEW_COLLAPSES
        self.explore()
        if self._may_try_symbols and self._twin is None and not self._is_conclusive:
            self._try_symbols(is_quick=False)
        if self._twin and self._twin._is_conclusive:
            return self._twin
        if self._twin:
            self._take_decided(self._twin)
        elif self.explains and self._most_collapses < math.inf:
            self._find_broken_parities()
        return self

    def _judgements(self, run: Execution, assertion: Assertion, explain: bool) -> Iterable[Share]:
        if not self.is_symbolic:
            return super()._judgements(run, assertion, explain)
        from qdebug.checks.assertions.symbolic_cases import shares_of

        return shares_of(run, assertion, explain, not self.explains)

    def is_worth_going_on(self, earliest: Time) -> bool:
        if self.is_symbolic or super().is_worth_going_on(earliest):
            return True
        self._may_try_symbols = False
        return False

    def _hands_over(self, run: Execution) -> bool:
        from qdebug.runtime.symbolic.state import is_nearly_clifford

        self._most_collapses, self._may_try_symbols = math.inf, True
        if is_nearly_clifford(run.last_event):
            self._try_symbols(is_quick=len(run.qubits) <= NARROW)
        self.stopped |= self._twin is not None and self._twin._is_conclusive
        return self.stopped

    def _try_symbols(self: Self, is_quick: bool) -> None:
        """Runs the twin. One with a small budget is kept only if that was enough."""
        twin = self._symbolic_twin(is_quick)
        if not is_quick or (twin._is_conclusive and not twin.sampled):
            self._twin = twin

    def _symbolic_twin(self, is_quick: bool) -> Self:
        from qdebug.runtime.symbolic.execution import SymbolicExecution
        from qdebug.runtime.symbolic.state import budgeted_frame

        start = SymbolicExecution(self.program, self.options, budgeted_frame(self.options, is_quick))
        policy = Exact(min(_QUICK_PATHS, self.options.limits.max_paths)) if is_quick else None
        twin = type(self)(self.program, self.options, self._stop_at_failure, policy, start)
        twin.is_symbolic = twin.stops_at_sampling = True
        twin.explains, twin.most_explained, twin._relevance = self.explains, self.most_explained, self._relevance
        twin.explore()
        return twin

    @property
    def _is_conclusive(self) -> bool:
        verdicts = {finding.verdict for finding in self._found.values()}
        if self._stop_at_failure and "fail" in verdicts:
            return True
        is_cut_short = any(isinstance(error, LimitError) for error in self.errors)
        if self.is_symbolic:
            from qdebug.runtime.symbolic.execution import is_doubtful

            is_cut_short = any(map(is_doubtful, self.errors))
        unfollowed = sum(gap.probability for gap in self.gaps if not gap.error)
        return not is_cut_short and unfollowed <= NEGLIGIBLE and (bool(self.errors) or "undecided" not in verdicts)

    def _find_broken_parities(self) -> None:
        """A Clifford circuit with few measurements needs no symbols for its verdicts, but does for their reasons."""
        failures = {key: each.judgement for key, each in self._found.items() if each.verdict == "fail"}
        classical = {key: each for key, each in failures.items() if each.is_about_bits}
        if not classical or not self.start.has_measured:
            return
        from qdebug.runtime.symbolic.state import is_nearly_clifford

        if is_nearly_clifford(self.start.last_event, is_strict=True):
            for key, history in self.broken_parities(is_quick=True).items():
                if key in classical:
                    classical[key].traced = history

    def broken_parities(self, is_quick: bool) -> dict[Occurrence, History]:
        """A run for each failure that one XOR of measurements makes. This survey need not have been explored."""
        histories = {key: each.judgement.history for key, each in self._symbolic_twin(is_quick)._found.items()}
        return {key: history for key, history in histories.items() if history and history.broken}

    def _take_decided(self, other: Survey) -> None:
        """Neither way decided everything, so each assertion gets the better of its two findings."""
        for key, finding in other._found.items():
            own = self._found.get(key)
            is_better = own is None or own.verdict == "undecided" or (own.estimated and not finding.estimated)
            if finding.verdict != "undecided" and is_better:
                self._found[key] = finding
                if finding.unfollowed > NEGLIGIBLE:
                    # The twin stopped at its budget, so the paths that got here stand for all.
                    finding.failure_probability /= other._weights[key]
        self.findings = sorted([*self._found.values(), *self._unjudged()], key=lambda finding: finding.time)


def over_all_runs(run: Execution, judgement: Judgement) -> Judgement:
    """Judges a claim about all runs while only one is at hand, as in the debugger, by running the program afresh.

    The judgement of any other claim is returned as it is.
    """
    claim = judgement.claim
    if not claim.spans_paths:
        return judgement
    if run.options.is_noisy(run.program):
        found = _over_noisy_runs(run, claim.assertion)
    else:
        survey = _RunsToHere(run, claim.assertion)
        survey.explore()
        found = next((each.judgement for each in survey.findings if each.assertion is claim.assertion), None)
    if found is None:
        return Judgement(claim, "undecided", "no run of the program, as it is written, was found to get here")
    if found.verdict != "fail":
        return replace(found, claim=claim)
    note = "this is the verdict on all runs of the program as it is written, and not on this one alone"
    return replace(found, claim=claim, history=run.history, notes=[*found.notes, note])


def _over_noisy_runs(run: Execution, assertion: Assertion) -> Judgement | None:
    from qdebug.checks.noise.survey import NoisySurvey

    here = run.time, assertion
    survey = NoisySurvey(run.program, run.options, {}, lambda occurrence: occurrence == here)
    survey.explore()
    return next(map(survey.judgement, survey.sites), None)


class _RunsToHere(PathSurvey):
    """Judges one assertion on every path that gets to the point where a given run stands."""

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
