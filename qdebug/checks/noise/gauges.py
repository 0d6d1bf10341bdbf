"""The mean of a gauge's readings over many runs, and the gauges that belong to no one kind of assertion."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.gauge import Gauge, StateReading
from qdebug.checks.assertions.judging import make_claim
from qdebug.checks.assertions.kinds import claim_class
from qdebug.checks.assertions.verdicts import Judgement, Verdict
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine
from qdebug.engines.intervals import chernoff_bounds
from qdebug.language.gates.kernel import Reals
from qdebug.language.program.statements import Assertion
from qdebug.language.source.prose import rounded
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.noise.mixed import MixedState
from qdebug.runtime.noise.parities import failures_of
from qdebug.runtime.noise.strings import MISS
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.symbolic.values import StoredParity

# A sample grows until it decides, and each look at it is one more chance to miss.
MOST_LOOKS = 6
_LOG_ODDS = math.log(2 * MOST_LOOKS / MISS)


@dataclass(slots=True)
class Mean:
    """The mean of a gauge's readings. If it `is_sampled`, `weight` counts shots. A key that a reading lacks is 0."""

    is_sampled: bool = False
    weight: float = 0.0
    _totals: dict[Hashable, Any] = field(default_factory=dict)
    _doubt: float = 0.0

    def add(self, reading: StateReading, weight: float) -> None:
        weight *= reading.share
        for key, value in reading.values.items():
            self._totals[key] = self._totals.get(key, 0.0) + weight * value
        self.weight += weight
        self._doubt += weight * reading.doubt

    def __getitem__(self, key: Hashable) -> Any:
        return self._totals.get(key, 0.0) / self.weight

    @property
    def values(self) -> dict[Hashable, Any]:
        return {key: total / self.weight for key, total in self._totals.items()}

    @property
    def is_exact(self) -> bool:
        return not self.is_sampled and not self._doubt

    def interval(self, key: Hashable, least: float = 0.0, most: float = 1.0, among: float = 1) -> tuple[float, float]:
        """The interval of a number that has these bounds, where `among` so many intervals must all be right."""
        scale = most - least or 1.0
        low, high = self.fraction_intervals((self[key] - least) / scale, math.log(among))
        return least + scale * float(low), least + scale * float(high)

    def fraction_intervals(self, means: ArrayLike, log_among: float) -> tuple[Reals, Reals]:
        """The intervals of means of numbers from 0 to 1. `log_among` is the logarithm of how many must be right."""
        low = high = np.clip(means, 0.0, 1.0)
        if self.is_sampled:
            low, high = chernoff_bounds(means, (_LOG_ODDS + log_among) / self.weight)
        doubt = self._doubt / self.weight
        return np.maximum(low - doubt, 0.0), np.minimum(high + doubt, 1.0)

    def negativity_interval(self, value: float, width: int) -> tuple[float, float]:
        """The interval of a negativity that was taken of a mean of density matrices on `width` qubits."""
        # How far that mean may be off, in the Frobenius norm.
        distance = (1 + math.sqrt(2 * _LOG_ODDS)) / math.sqrt(self.weight) if self.is_sampled else 0.0
        doubt = math.sqrt(1 << width) * distance / 2
        return max(0.0, value - doubt), value + doubt


class ParityClaim(Claim):
    """A condition that is false just where some XOR of measurements is 1, and so needs none of them to be read."""

    def __init__(self, assertion: Assertion, failures: tuple[StoredParity, ...]) -> None:
        super().__init__(assertion, (), QubitTable())
        self.failures = failures

    def judge(self, run: Execution, explain: bool) -> Judgement:
        return Judgement(self, "undecided", "this is judged over all runs together")

    @property
    def gauge_class(self) -> type[Gauge]:
        return FailureGauge


class FailureGauge(Gauge):
    """Reads whether a test on classical values fails. It must hold in every run."""

    measure, falls = "probability of failing", False

    @classmethod
    def content_of(cls, claim: Claim) -> Hashable:
        """All paths share one mean, whatever values their bits have."""
        return ()

    def read(self, claim: Claim, run: Execution) -> StateReading | None:
        if isinstance(claim, ParityClaim):
            state, first = cast(MixedState, run.state), claim.failures[0]
            if len(claim.failures) > 1:
                return StateReading({None: state.chance_of_any(claim.failures)})
            bias = state.parity_bias(first.terms)
            return StateReading({None: (1 + bias if first.constant else 1 - bias) / 2})
        judgement = claim.judge(run, explain=False)
        if judgement and judgement.verdict == "undecided":
            raise BeyondEngine("beyond-engine", judgement.message)
        return StateReading({None: float(judgement.verdict == "fail")}) if judgement else None

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        if mean[None] > IMPOSSIBLE:
            odds = f"{'' if mean.is_exact else 'about '}{rounded(mean[None], 3, noise=0)}"
            return Judgement(self.claim, "fail", f"with noise, this is false with probability {odds}")
        if mean.is_exact:
            return Judgement(self.claim, "pass")
        return Judgement(self.claim, "undecided", "it held in every sampled run, but a rare error may break it")


class MissingGauge(Gauge):
    """Stands in for a kind that has no gauge, and leaves it undecided."""

    def read(self, claim: Claim, run: Execution) -> StateReading:
        keyword = claim.assertion.form.keyword
        raise BeyondEngine("beyond-engine", f"`{keyword}` cannot be judged with noise; check it without")

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        raise AssertionError("a gauge that refuses every reading has no mean")


def claim_at(run: Execution, assertion: Assertion) -> Claim:
    """The claim of the assertion that is next. On a mixed state, a test of parities leaves their bits unread."""
    state, test = run.state, claim_class(assertion.kind).asserted_test(assertion)
    if isinstance(state, MixedState) and not run.frame.controls and test:
        failures = failures_of(run, test)
        is_unread = any(term not in state.outcomes for each in failures for term in each.terms)
        if len(failures) == 1 or (is_unread and state.moved_parities(failures)):
            return ParityClaim(assertion, failures)
    return make_claim(run, assertion)
