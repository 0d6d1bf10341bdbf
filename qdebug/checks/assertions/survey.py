"""The survey that `check` uses. It follows paths, and keeps outcomes as symbols where the paths would be too many."""

from __future__ import annotations

import math
from collections.abc import Iterable

from qdebug.checks.assertions.path_survey import PathSurvey
from qdebug.checks.assertions.verdicts import Share
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Assertion
from qdebug.language.source.diagnostics import LimitError
from qdebug.runtime.backend import NARROW
from qdebug.runtime.explorer import NEGLIGIBLE, Exact, Explorer, Policy
from qdebug.runtime.history import History
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.options import Options

# Past this many measurements and resets on one path, outcomes are tried as symbols.
FEW_COLLAPSES = 8
# Paths of symbols never merge, so on a narrow program, whose ordinary paths do, they get only this many at first.
_QUICK_PATHS = 32


class Survey(PathSurvey):
    """A program with many measurements is handed to a twin that keeps outcomes as symbols.

    If that decides everything, the survey becomes the twin, and `is_symbolic`.
    """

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
        self._twin: Survey | None = None
        if options.engine == "auto" and policy is None:
            self._most_collapses = FEW_COLLAPSES

    def _judgements(self, run: Execution, assertion: Assertion, explain: bool) -> Iterable[Share]:
        if not self.is_symbolic:
            return super()._judgements(run, assertion, explain)
        from qdebug.checks.assertions.cases import shares_of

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

    def _try_symbols(self, is_quick: bool) -> None:
        """Keeps a twin that had all the budget there is, or that did not need it."""
        twin = self._symbolic_twin(is_quick)
        if not is_quick or (twin._is_conclusive and not twin.sampled):
            self._twin = twin

    def _symbolic_twin(self, is_quick: bool) -> Survey:
        from qdebug.runtime.symbolic.execution import SymbolicExecution
        from qdebug.runtime.symbolic.state import budgeted_frame

        twin = type(self)(self.program, self.options, self._stop_at_failure)
        start = SymbolicExecution(self.program, self.options, budgeted_frame(self.options, is_quick))
        policy = Exact(min(_QUICK_PATHS, self.options.limits.max_paths)) if is_quick else None
        Explorer.__init__(twin, self.program, self.options, start, policy)
        twin.explains, twin.stops_at_sampling, twin._most_collapses = self.explains, True, math.inf
        twin.is_symbolic, twin._relevance, twin.most_explained = True, self._relevance, self.most_explained
        PathSurvey.explore(twin)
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

    def explore(self) -> None:
        super().explore()
        if self._may_try_symbols and self._twin is None and not self._is_conclusive:
            self._try_symbols(is_quick=False)
        if self._twin and self._twin._is_conclusive:
            vars(self).update(vars(self._twin))
        elif self._twin:
            self._take_decided(self._twin)
        elif self.explains and self._most_collapses < math.inf:
            self._find_broken_parities()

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

    def broken_parities(self, is_quick: bool) -> dict[tuple[Time, Assertion], History]:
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
