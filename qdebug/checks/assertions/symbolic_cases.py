"""Judging an assertion for all outcomes that are still open, without forking the run.

An assertion changes nothing, so its cases are split off copies of the state and then dropped. A case is split only on
a parity that the verdict reads, so a thousand assertions that each fail by chance still leave one path.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.judging import judge, make_claim
from qdebug.checks.assertions.kinds import claim_class
from qdebug.checks.assertions.verdicts import Judgement, Share
from qdebug.engines.frame.state import FramedState, ParityNeeded
from qdebug.language.program import expressions as e
from qdebug.language.program.conditions import ABOUT
from qdebug.language.program.program import all_nodes
from qdebug.language.program.statements import Assertion
from qdebug.language.program.values import Bits
from qdebug.runtime.backend import OutcomeNeeded, suspend
from qdebug.runtime.explorer import drawn
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.symbolic.execution import SymbolicExecution
from qdebug.runtime.symbolic.state import OpenParity
from qdebug.runtime.symbolic.values import Records

# Cases this much less likely than the failures so far cannot change a digit of their probability.
_LOST_IN_ROUNDING = 1e-16
_SAMPLED_CASES = 32
# After this many steps, a condition that holds is not read a second time for what only repair needs.
_LONG_RUN = 200


class _OutcomeCase(NamedTuple):
    """The runs in which some parities have given values. `verdict` is a `bool` for a test that needs no claim."""

    frame: FramedState
    fraction: float
    verdict: Judgement | bool | None
    broken: Records | None = None

    @property
    def fails(self) -> bool:
        return self.verdict is False or (isinstance(self.verdict, Judgement) and self.verdict.verdict == "fail")


class _HeldCondition(Claim):
    """Stands for a classical condition that was found true in every run."""

    def judge(self, run: Execution, explain: bool) -> Judgement:
        return Judgement(self, "pass")


def shares_of(run: Execution, assertion: Assertion, explain: bool, needs_claims: bool) -> list[Share]:
    """`explain` is for the first failure. Without `needs_claims`, a classical condition's pass has only a stand-in."""
    assert isinstance(run, SymbolicExecution)
    return _CaseSplitter(run, assertion, explain, needs_claims).shares()


class _CaseSplitter:
    """Splits the open outcomes into cases until each has a verdict, and gathers those into shares."""

    def __init__(self, run: SymbolicExecution, assertion: Assertion, explain: bool, needs_claims: bool) -> None:
        self._run, self._assertion, self._explain = run, assertion, explain
        self._needs_claims = needs_claims or run.steps < _LONG_RUN
        self._kind = claim_class(assertion.kind)
        test = None if run.frame.controls else self._kind.asserted_test(assertion)
        self._classical_test = test if test and self._is_plain(test) else None

    def shares(self) -> list[Share]:
        backend = self._run.backend
        frame, choose, backend.choose = backend.frame, backend.choose, suspend
        try:
            cases, left = self._split(frame)
            return self._gathered(cases, left)
        finally:
            backend.frame, backend.choose = frame, choose

    def _is_plain(self, root: e.Expression) -> bool:
        """Whether an expression is plain OpenQASM, and reads nothing but classical values."""
        reader = self._run.reader
        # This is one walk, as a code may have many thousands of these assertions.
        for node in all_nodes(root):
            if type(node) is e.Reference:
                if (variable := reader.find(node)) and variable.type.kind == "qubit":
                    return False
            elif type(node) in (e.Call, e.Measure):
                if reader.has_effects(node):
                    return False
            elif type(node) is e.Binary and node.operator == ABOUT:
                return False
        return True

    def _attempt(self, frame: FramedState, fraction: float) -> _OutcomeCase | int:
        """The verdict for these outcomes, or else a parity that it depends on."""
        run, assertion = self._run, self._assertion
        run.backend.frame, run.reader.decisive = frame, None
        try:
            if self._classical_test:
                return _OutcomeCase(frame, fraction, run.reader.condition(self._classical_test), run.reader.decisive)
            return _OutcomeCase(frame, fraction, judge(run, assertion, explain=False))
        except ParityNeeded as needed:
            return needed.parity
        except OutcomeNeeded as needed:
            assert isinstance(needed.choice, OpenParity)
            return needed.choice.parity

    def _sides(self, frame: FramedState, parity: int) -> Iterator[tuple[FramedState, float]]:
        for value, odds in enumerate(frame.odds(parity)):
            if odds:
                side = frame.copy()
                side.fix(parity, value)
                yield side, odds

    def _split(self, frame: FramedState) -> tuple[list[_OutcomeCase], list[tuple[FramedState, float]]]:
        """The cases that were judged, and those that the budget of paths left over."""
        is_blind = self._kind.is_blind_to_paulis and not self._run.frame.controls
        cases: list[_OutcomeCase] = []
        waiting: list[tuple[FramedState, float, int]] = []
        sides, failed, budget = [(frame, 1.0)], 0.0, self._run.limits.max_paths
        while True:
            for side, fraction in sides:
                found = self._attempt(side, fraction)
                if isinstance(found, int) and is_blind and side.differs_only_by_paulis:
                    found = self._attempt(side.given(side.example()), fraction)
                if isinstance(found, int):
                    waiting.append((side, fraction, found))
                else:
                    cases.append(found)
                    failed += fraction if found.fails else 0
            while waiting and waiting[-1][1] < failed * _LOST_IN_ROUNDING:
                waiting.pop()
            if not waiting or len(cases) + len(waiting) >= budget:
                return cases, [(side, fraction) for side, fraction, _ in waiting]
            side, fraction, parity = waiting.pop()
            sides = [(each, fraction * odds) for each, odds in self._sides(side, parity)]

    def _sampled(self, left: list[tuple[FramedState, float]]) -> Iterator[_OutcomeCase]:
        chance, weights = random.Random(self._run.options.seed), [fraction for _, fraction in left]
        for frame, _ in chance.choices(left, weights, k=_SAMPLED_CASES):
            side = frame.copy()
            while isinstance(found := self._attempt(side, sum(weights) / _SAMPLED_CASES), int):
                side.fix(found, drawn(side.odds(found), chance.random()))
            yield found

    def _gathered(self, cases: list[_OutcomeCase], left: list[tuple[FramedState, float]]) -> list[Share]:
        if left:
            cases += self._sampled(left)
        failures = [case for case in cases if case.fails]
        shares = [Share(c.verdict, c.fraction) for c in cases if not isinstance(c.verdict, bool)]
        if held := [case for case in cases if case.verdict is True]:
            shares.append(Share(self._held(held[0]), sum(case.fraction for case in held)))
        if failures:
            # A finding keeps the first failure that it is given. The others only add their odds.
            fraction = sum(case.fraction for case in failures if case.verdict is False)
            shares.insert(0, Share(self._failure(max(failures, key=lambda case: case.fraction)), fraction, bool(left)))
        elif left:
            message = "it holds for the outcomes followed, but depends on too many (follow more with --max-paths)"
            self._take_one_run(cases[0])
            shares.append(Share(Judgement(make_claim(self._run, self._assertion), "undecided", message), 0.0))
        return shares

    def _take_one_run(self, case: _OutcomeCase) -> None:
        self._run.backend.frame = case.frame.given(case.frame.example())

    def _held(self, case: _OutcomeCase) -> Judgement | None:
        run, condition = self._run, self._classical_test
        if self._needs_claims:
            self._take_one_run(case)
            return judge(run, self._assertion, self._explain)
        judgement = Judgement(_HeldCondition(self._assertion, (), run.qubits), "pass")
        if type(condition) is e.Binary and condition.operator == "==" and type(condition.right) is e.Literal:
            number = condition.right.value
            judgement.value = number.value if type(number) is Bits else number if type(number) is int else None
        return judgement

    def _failure(self, case: _OutcomeCase) -> Judgement | None:
        """Judges one run of the case again, so that the failure has that run's values, state and past."""
        self._take_one_run(case)
        judgement = judge(self._run, self._assertion, self._explain)
        if isinstance(case.verdict, Judgement) and (judgement is None or judgement.verdict != "fail"):
            judgement = case.verdict
        assert judgement is not None
        judgement.history = replace(self._run.history, broken=case.broken)
        return judgement
