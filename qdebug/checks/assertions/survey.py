"""Every assertion of a program, judged on every measurement path and merged."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from qdebug.checks.assertions.judging import Judgement, Verdict, judge
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Assertion
from qdebug.language.source.prose import rounded
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer, Gap, Path
from qdebug.runtime.interpreter import Execution, Time
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.trace import Frame

_SEVERITY = {"pass": 0, "undecided": 1, "fail": 2}


@dataclass(slots=True)
class Finding:
    """One execution of an assertion over all paths. `judgement` is that of the first path with the worst verdict.

    `similarity` is the worst over paths: the lowest for `assert-eq`, the highest for `assert-ineq`.
    """

    time: Time
    frame: Frame
    judgement: Judgement
    similarity: float | None = None
    failure_probability: float = 0.0
    estimated: bool = False

    @property
    def assertion(self) -> Assertion:
        return self.judgement.claim.assertion

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict


class Survey(Explorer):
    """Call `explore`, then read `findings`, `errors` and `warnings`.

    With `stop_at_failure` it ends at the first failure, which is all that trying out a repair needs.
    """

    def __init__(self, program: Program, options: Options, stop_at_failure: bool = False) -> None:
        super().__init__(program, options)
        self.findings: list[Finding] = []
        self.skipped: set[Assertion] = set()
        self._found: dict[tuple[Time, Assertion], Finding] = {}
        self._relevance = Relevance(program)
        self._stop_at_failure = stop_at_failure
        self._tail_was_run = False

    def matters(self, execution: Execution) -> bool:
        return self._relevance.matters(execution.top_index)

    def is_dead(self, name: str, element: int | None, execution: Execution) -> bool:
        return self._relevance.is_dead(name, element, execution)

    def follow(self, path: Path) -> None:
        run = path.execution
        last = self._relevance.last_assertion
        while run.top_index <= last and (statement := run.statement) is not None:
            if type(statement) is Assertion:
                if self.waits_for_others(path):
                    return
                self._visit(path, statement)
                if self.stopped:
                    return
            run.step()
        if not self._tail_was_run:
            self._tail_was_run = True
            self._run_tail(path)

    def _run_tail(self, path: Path) -> None:
        """What follows the last assertion runs on one path, for its errors. No verdict needs its state."""
        try:
            super().follow(path)
        except BeyondEngine:
            return

    def _visit(self, path: Path, assertion: Assertion) -> None:
        run = path.execution
        if run.frame.modified:
            self.skipped.add(assertion)
            return
        key = run.time, assertion
        finding = self._found.get(key)
        judgement = judge(
            run, assertion, describe=not self._stop_at_failure and (not finding or finding.verdict != "fail")
        )
        if finding is None:
            finding = self._found[key] = Finding(key[0], run.frame, judgement)
        elif _SEVERITY[judgement.verdict] > _SEVERITY[finding.verdict]:
            finding.judgement = judgement
        known = [value for value in (finding.similarity, judgement.similarity) if value is not None]
        finding.similarity = (min if assertion.kind == "eq" else max)(known, default=None)
        if judgement.verdict == "fail":
            finding.failure_probability += path.weight
            self.stopped |= self._stop_at_failure

    def explore(self) -> None:
        super().explore()
        self.findings = sorted(self._found.values(), key=lambda finding: finding.time)
        gaps = sorted(self.gaps, key=lambda gap: gap.time)
        missed = list(accumulate(gap.probability for gap in gaps))
        for finding in self.findings:
            before = bisect_right(gaps, finding.time, key=lambda gap: gap.time)
            if before and missed[before - 1] > NEGLIGIBLE:
                finding.estimated = True
                if finding.verdict == "pass":
                    reason = self._why_uncovered(gaps[:before], 1 - missed[before - 1])
                    finding.judgement = Judgement(finding.judgement.claim, "undecided", reason)

    def may_have_missed(self, index: int) -> bool:
        """Whether paths that were not followed could have reached the top-level statement at `index`."""
        return sum(gap.probability for gap in self.gaps if gap.time[1] <= index) > NEGLIGIBLE

    def _why_uncovered(self, gaps: list[Gap], covered: float) -> str:
        start = f"it holds on the paths followed, which have probability {rounded(max(covered, 0), 3)}"
        if any(gap.error for gap in gaps):
            return f"{start}; the others stop at an error"
        return f"{start}; the rest were only sampled, with seed {self.options.seed} (follow more with --max-paths)"
