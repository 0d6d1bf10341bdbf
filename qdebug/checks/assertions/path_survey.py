"""Every assertion of a program, judged on every measurement path and merged."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from qdebug.checks.assertions.claim import Unjudged
from qdebug.checks.assertions.judging import WHY_UNJUDGED, judge, unjudged
from qdebug.checks.assertions.verdicts import Finding, Judgement, Share
from qdebug.checks.results import first_few
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.program import Program, all_statements
from qdebug.language.program.statements import Assertion
from qdebug.language.source.prose import rounded
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer, Gap, Path, Policy, Sampled
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.trace import Frame, Unseen

# An estimate of a failure's probability takes as many shots as this many choices allow, within these bounds.
_SAMPLED_CHOICES, _FEWEST_SHOTS, _MOST_SHOTS = 4000, 8, 1000


class PathSurvey(Explorer):
    """Call `explore`, then read `findings`, `errors` and `warnings`.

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
        self._found: dict[tuple[Time, Assertion], Finding] = {}
        self._weights: dict[tuple[Time, Assertion], float] = defaultdict(float)
        self._relevance = Relevance(program)
        self._stop_at_failure = stop_at_failure
        # Whether a failure also describes the states, which only a person reads.
        self.explains = not stop_at_failure
        # If only the `first_few` failures will be shown, how many; the others need no description.
        self.most_explained: int | None = None
        self._first_failures: list[tuple[Time, Assertion]] = []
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
        """Says whether the path goes on."""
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

    def _first_with(self, key: tuple[Time, Assertion]) -> list[tuple[Time, Assertion]]:
        """The failures that would be shown if this were one too. Later ones can only push it out."""
        keys = sorted(dict.fromkeys([*self._first_failures, key]), key=lambda each: each[0])
        return first_few(keys, lambda each: each[1].span, self.most_explained or 0)

    def _take(self, path: Path, key: tuple[Time, Assertion], share: Share) -> bool:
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
        if self.most_explained and finding.verdict == "fail" and type(finding) is Finding:
            self._first_failures = self._first_with(key)
        self.stopped |= self._stop_at_failure and finding.verdict == "fail"
        return True

    def record(self, finding: Finding, judgement: Judgement, probability: float) -> None:
        """Takes each judgement of each path. A subclass can watch them here."""
        finding.add(judgement, probability)

    def is_worth_going_on(self, earliest: Time) -> bool:
        """Not if one sampled run fails every assertion that is still open: more paths would only refine the odds."""
        if isinstance(self.policy, Sampled) or self.paths == 1:
            return True
        scout = self._sample(1)
        # A claim about all paths together is not refuted by one of them.
        seen = [*scout._found.items(), *self._found.items()]
        best = {key: each for key, each in seen if each.verdict == "fail" and type(each) is Finding}
        still_open = [key for key in scout._found | self._found if key[0] >= earliest]
        written = {each for each in all_statements(self.program.statements) if isinstance(each, Assertion)}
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
