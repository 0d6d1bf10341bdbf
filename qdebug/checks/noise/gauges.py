"""For each kind of assertion: what to read from a state, and how to judge the mean of those readings."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, Generic, Self, TypeVar, cast

import numpy as np

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.comparing import SIMILARITY_TOLERANCE, Closeness, StateComparison
from qdebug.checks.assertions.formulas.quantities import (
    Estimate,
    HeldState,
    Inquiry,
    Negativity,
    PauliExpectation,
    Quantity,
)
from qdebug.checks.assertions.judging import judge_claim, make_claim
from qdebug.checks.assertions.kinds.counts import Counts, PathCounts
from qdebug.checks.assertions.kinds.that import ConditionClaim
from qdebug.checks.assertions.verdicts import Judgement, Verdict
from qdebug.checks.assertions.witness import Link, find_witness, negativities, uncertified_side
from qdebug.checks.noise.means import Mean, StateReading
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine
from qdebug.language.program.statements import Assertion
from qdebug.language.qasm.assertions.condition import AssertedCondition
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.prose import rounded
from qdebug.runtime.backend import likeliest
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.noise.density import WIDEST
from qdebug.runtime.noise.mixed import MixedEngine, MixedState
from qdebug.runtime.noise.parities import failures_of, parity_of
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.symbolic.values import StoredParity

_Claim = TypeVar("_Claim", bound=Claim)
# Means of many paths' answers are exact to about this.
_ROUNDING = 1e-11
_ENTANGLED = 1e-9
_WIDEST_SPLIT, _WIDEST_NEGATIVITY = 7, 10
_FEW_TERMS = 3
_UNLISTED = "unlisted"


class Gauge(ABC, Generic[_Claim]):
    """One serves all the paths whose claims have the same content. `measure` names the number that it gives."""

    measure: str = "value"
    # Whether that number falls as noise does harm.
    falls: ClassVar[bool] = True
    # The number without noise, if that needs no run of its own.
    ideal: float | None = None

    def __init__(self, claim: _Claim, run: Execution) -> None:
        self.claim = claim

    @abstractmethod
    def read(self, claim: _Claim, run: Execution) -> StateReading | None:
        """None if the claim's controls cannot hold. May raise `BeyondEngine`."""

    @abstractmethod
    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        """`ideal` is the verdict without noise, if a noiseless run gets here."""

    def value(self, mean: Mean) -> float:
        return float(mean[None])

    def interval(self, mean: Mean) -> tuple[float, float]:
        return mean.interval(None)

    def loss(self, ideal: Mean, mean: Mean) -> float:
        return (self.value(ideal) - self.value(mean)) * (1 if self.falls else -1)

    def value_of_pass(self, closest: object) -> float | None:
        """The ideal number, if it follows from that of the path which came `closest` to failing without noise."""
        return None

    def narrowed(self, mean: Mean) -> Self:
        """A gauge that reads only what sets the number of this mean, for asking many times."""
        return self

    def too_close(self) -> Judgement:
        return Judgement(
            self.claim, "undecided", f"with noise, the {self.measure} is too close to its threshold to tell"
        )


class _StateGauge(Gauge[_Claim]):
    @abstractmethod
    def values(self, inquiry: Inquiry) -> dict[Hashable, object]: ...

    def read(self, claim: _Claim, run: Execution) -> StateReading | None:
        state, inquiry, share = run.state, Inquiry.of(run), 1.0
        if claim.condition:
            engine = state.engine_for(claim.involved).copy()
            if (share := engine.probability(claim.condition)) <= IMPOSSIBLE:
                return None
            for qubit, value in claim.condition.items():
                engine.project(qubit, value)
            inquiry = Inquiry.of(run, HeldState(engine))
        values = self.values(inquiry)
        return StateReading(values, share, 0.0 if isinstance(state, MixedState) else self._truncation(inquiry))

    def _engine(self, inquiry: Inquiry) -> Engine:
        return inquiry.state.engine_for(self.claim.targets, "" if self.claim.condition else self.claim.letters)

    def _truncation(self, inquiry: Inquiry) -> float:
        return 2 * self._engine(inquiry).error


class _Similarity(_StateGauge[StateComparison]):
    measure = "similarity"

    def values(self, inquiry: Inquiry) -> dict[Hashable, object]:
        return {None: self.claim.expected.fidelity(self._engine(inquiry), self.claim.targets)}

    def value(self, mean: Mean) -> float:
        return math.sqrt(min(1.0, max(0.0, mean[None])))

    def interval(self, mean: Mean) -> tuple[float, float]:
        low, high = mean.interval(None)
        return math.sqrt(low), math.sqrt(high)

    def value_of_pass(self, closest: object) -> float | None:
        return 1.0 if self.claim.assertion.kind == "eq" and self.claim.threshold == 1 else None

    def loss(self, ideal: Mean, mean: Mean) -> float:
        return super().loss(ideal, mean) * (1 if self.claim.assertion.kind == "eq" else -1)

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        claim, (low, high) = self.claim, self.interval(mean)
        enough = claim.threshold - SIMILARITY_TOLERANCE
        # Amplitudes that are written with few digits may mean a state that is a little nearer.
        nearest = math.cos(max(0.0, math.acos(high) - claim.expected.slack))
        if low < enough <= nearest:
            return replace(self.too_close(), similarity=self.value(mean))
        return claim.judge_closeness(Closeness(self.value(mean), low >= enough))


class _Spread(_StateGauge[Claim]):
    """For `assert-sup`. Any bit flip gives a second outcome, so the claim must hold without noise too."""

    measure = "probability of a qubit's rarer outcome"

    def values(self, inquiry: Inquiry) -> dict[Hashable, object]:
        engine = self._engine(inquiry)
        return {qubit: engine.probability({qubit: 1}) for qubit in self.claim.targets}

    def value(self, mean: Mean) -> float:
        return max(0.0, *(min(one, 1 - one) for one in mean.values.values()))

    def interval(self, mean: Mean) -> tuple[float, float]:
        ends = [mean.interval(qubit, among=len(self.claim.targets)) for qubit in self.claim.targets]
        return max(min(low, 1 - high) for low, high in ends), max(min(0.5, high, 1 - low) for low, high in ends)

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        claim, is_spread = self.claim, self.value(mean) > IMPOSSIBLE
        if ideal == "fail" or (mean.is_exact and not is_spread):
            but = ", but for noise and earlier measurements" if is_spread else ""
            return Judgement(claim, "fail", f"measuring {claim.names} has only one outcome{but}")
        if ideal != "pass":
            return Judgement(claim, "undecided", "no noiseless run shows that more than noise makes the outcomes vary")
        return Judgement(claim, "pass") if is_spread else self.too_close()


class _Negativities(_StateGauge[Claim]):
    """For `assert-ent` on a few qubits, which must have a negativity across every split."""

    measure = "least negativity"

    def values(self, inquiry: Inquiry) -> dict[Hashable, object]:
        return {None: self._engine(inquiry).reduced_state(self.claim.targets)}

    def value(self, mean: Mean) -> float:
        return max(0.0, min(negativity for _, negativity in negativities(mean[None], self.claim.targets)))

    def interval(self, mean: Mean) -> tuple[float, float]:
        return _negativity_interval(self.value(mean), mean, len(self.claim.targets))

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        claim = self.claim
        if not mean.is_exact:
            return Judgement(claim, "pass") if self.interval(mean)[0] > _ENTANGLED else self.too_close()
        if (side := uncertified_side(mean[None], claim.targets)) is None:
            return Judgement(claim, "pass")
        rest = [qubit for qubit in claim.targets if qubit not in side]
        message = f"with noise, no entanglement of {claim.names_of(side)} with {claim.names_of(rest)} can be certified"
        return Judgement(claim, "fail", message, "their negativity is 0; correlation is not enough")


class _Witness(_StateGauge[Claim]):
    """For `assert-ent` on many qubits. Every observable of a witness for the ideal state must stay positive."""

    measure = "weakest expectation of the witness"

    def __init__(self, claim: Claim, run: Execution) -> None:
        super().__init__(claim, run)
        links = _ideal_witness(run, claim.targets) or []
        self._observables = [link.observable for link in links]
        if links and not run.has_measured:
            self.ideal = min(link.ideal for link in links)

    def values(self, inquiry: Inquiry) -> dict[Hashable, object]:
        if not self._observables:
            message = f"no witness was found that could certify the entanglement of {self.claim.names} under noise"
            raise BeyondEngine("beyond-engine", message)
        return {place: each.estimate(inquiry).value for place, each in enumerate(self._observables)}

    def value(self, mean: Mean) -> float:
        return float(min(mean.values.values()))

    def narrowed(self, mean: Mean) -> Self:
        weakest = copy.copy(self)
        weakest._observables = [self._observables[min(range(len(self._observables)), key=mean.__getitem__)]]
        return weakest

    def interval(self, mean: Mean) -> tuple[float, float]:
        count = len(self._observables)
        ends = [mean.interval(place, *each.bounds, among=count) for place, each in enumerate(self._observables)]
        return min(low for low, _ in ends), min(high for _, high in ends)

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        if self.interval(mean)[0] > _ENTANGLED:
            return Judgement(self.claim, "pass")
        message = f"with noise, the entanglement of {self.claim.names} is not certified: its witness is not positive"
        return Judgement(self.claim, "undecided", message)


def _ideal_witness(run: Execution, targets: list[int]) -> list[Link] | None:
    """From the likeliest run without noise. A witness is sound whatever state it was made for."""
    for engine in ("stabilizer", run.options.engine):
        ideal = Execution(run.program.without_channels(), replace(run.options, engine=engine, noise=None))
        ideal.backend.choose = likeliest
        with suppress(QdebugError):
            while ideal.statement is not None and ideal.time < run.time:
                ideal.step()
            return find_witness(ideal.state.engine_for(targets), targets)
    return None


class _Quantities(_StateGauge[ConditionClaim]):
    """For an `assert-that` which asks the state. Its number is its first quantity."""

    def __init__(self, claim: ConditionClaim, run: Execution) -> None:
        super().__init__(claim, run)
        self._quantities = claim.formula.quantities
        self.measure = self._quantities[0].noun

    def _truncation(self, inquiry: Inquiry) -> float:
        return self._doubt

    def values(self, inquiry: Inquiry) -> dict[Hashable, object]:
        self._doubt = 0.0
        return {quantity: self._of(quantity, inquiry) for quantity in self._quantities}

    def _of(self, quantity: Quantity, inquiry: Inquiry) -> object:
        qubits = quantity.qubits
        if isinstance(quantity, Negativity):
            if len(qubits) > _WIDEST_NEGATIVITY:
                raise BeyondEngine("beyond-engine", f"with noise, a negativity has at most {_WIDEST_NEGATIVITY} qubits")
            return inquiry.state.engine_for(qubits).reduced_state(qubits)
        if isinstance(quantity, PauliExpectation) and len(quantity.terms) > _FEW_TERMS and len(qubits) <= WIDEST:
            with suppress(BeyondEngine):
                if isinstance(inquiry.state, MixedState):
                    paulis, factors = zip(*quantity.terms, strict=True)
                    return float(np.dot(factors, MixedEngine(inquiry.state).expectations(qubits, paulis)))
        estimate, (least, most) = quantity.estimate(inquiry), quantity.bounds
        self._doubt = max(self._doubt, estimate.doubt / (most - least or 1))
        return estimate.value

    def _point(self, quantity: Quantity, mean: Mean) -> Estimate:
        value = quantity.of_density(mean[quantity]) if isinstance(quantity, Negativity) else mean[quantity]
        least, most = quantity.bounds
        return Estimate(value, _ROUNDING * (most - least)).tidied(least, most)

    def _range(self, quantity: Quantity, mean: Mean) -> tuple[float, float]:
        if isinstance(quantity, Negativity):
            return _negativity_interval(self._point(quantity, mean).value, mean, len(quantity.qubits))
        return mean.interval(quantity, *quantity.bounds, among=len(self._quantities))

    def value(self, mean: Mean) -> float:
        return self._point(self._quantities[0], mean).value

    def interval(self, mean: Mean) -> tuple[float, float]:
        return self._range(self._quantities[0], mean)

    def value_of_pass(self, closest: object) -> float | None:
        bounds = self.claim.formula.bounds
        is_pinned = bounds and len(bounds) == 1 and bounds[0].operator in ("~=", "==") and bounds[0].tolerance < 1e-6
        return closest if is_pinned and isinstance(closest, float) else None

    def loss(self, ideal: Mean, mean: Mean) -> float:
        return max(abs(self._point(each, ideal).value - self._point(each, mean).value) for each in self._quantities)

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        def whole_range(quantity: Quantity) -> Estimate:
            low, high = self._range(quantity, mean)
            return Estimate((low + high) / 2, self._point(quantity, mean).noise, (high - low) / 2)

        claim = self.claim
        judgement = claim.judge_given(claim.formula.given(lambda quantity: self._point(quantity, mean)))
        with suppress(BeyondEngine):
            if mean.is_exact or claim.judge_given(claim.formula.given(whole_range)).verdict == judgement.verdict:
                return judgement
        return replace(self.too_close(), value=judgement.value)


class _Distance(Gauge[Counts]):
    """For `assert-counts`."""

    measure, falls = "distance from the expected counts", False

    def read(self, claim: Counts, run: Execution) -> StateReading:
        added = claim.judge(run, explain=False)
        if not isinstance(added, PathCounts):
            raise BeyondEngine("beyond-engine", added.message)
        values: dict[Hashable, float] = {_UNLISTED: added.unlisted}
        values.update(added.odds.items())
        return StateReading(values, doubt=added.error)

    def _found(self, mean: Mean) -> dict[int, float]:
        return {key: value for key, value in mean.values.items() if isinstance(key, int)}

    def value(self, mean: Mean) -> float:
        """The total variation distance."""
        return math.fsum(max(0.0, odds - mean[outcome]) for outcome, odds in self.claim.expected.items())

    def interval(self, mean: Mean) -> tuple[float, float]:
        expected = np.array(list(self.claim.expected.values()))
        low, high = mean.fraction_intervals([mean[each] for each in self.claim.expected], math.log(len(expected)))
        return float(np.maximum(expected - high, 0).sum()), float(np.maximum(expected - low, 0).sum())

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        claim, found = self.claim, self._found(mean)
        judgement = claim.judge_distribution(found)
        slack = claim.tolerance + _ROUNDING
        is_decided = judgement.verdict == "fail" or mean[_UNLISTED] <= slack
        if not mean.is_exact:
            outcomes = [*{*claim.expected, *found}]
            # The last stands for every outcome that was not seen.
            expected = np.array([*(claim.expected.get(each, 0.0) for each in outcomes), 0.0])
            means = [*(found.get(each, 0.0) for each in outcomes), mean[_UNLISTED]]
            low, high = mean.fraction_intervals(means, len(claim.bits) * math.log(2))
            if judgement.verdict == "fail":
                is_decided = bool(np.maximum(low - expected, expected - high)[:-1].max() > slack)
            else:
                is_decided = bool(np.maximum(high - expected, expected - low).max() <= slack)
        message = "with noise, a probability is too close to the edge of `atol` to tell"
        return judgement if is_decided else Judgement(claim, "undecided", message)


class ParityClaim(Claim):
    """A condition that is false just where some XOR of measurements is 1, and so needs none of them to be read."""

    def __init__(self, assertion: Assertion, failures: tuple[StoredParity, ...]) -> None:
        super().__init__(assertion, (), QubitTable())
        self.failures = failures

    def judge(self, run: Execution, explain: bool) -> Judgement:
        return Judgement(self, "undecided", "this is judged over all runs together")


class Failures(Gauge[Claim]):
    """For a condition on classical values, which must hold in every run."""

    measure, falls = "probability of failing", False

    def read(self, claim: Claim, run: Execution) -> StateReading | None:
        if isinstance(claim, ParityClaim):
            state, first = cast(MixedState, run.state), claim.failures[0]
            if len(claim.failures) > 1:
                return StateReading({None: state.chance_of_any(claim.failures)})
            bias = state.parity_bias(first.terms)
            return StateReading({None: (1 + bias if first.constant else 1 - bias) / 2})
        judgement = judge_claim(run, claim, explain=False) if claim.condition else _judged(cast(ConditionClaim, claim))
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


def _judged(claim: ConditionClaim) -> Judgement:
    return claim.judge_given(claim.formula.given(lambda _: Estimate(0.0)))


def _negativity_interval(value: float, mean: Mean, width: int) -> tuple[float, float]:
    doubt = math.sqrt(1 << width) * mean.matrix_doubt / 2
    return max(0.0, value - doubt), value + doubt


def claim_at(run: Execution, assertion: Assertion) -> Claim:
    state, condition = run.state, assertion.find(AssertedCondition)
    if isinstance(state, MixedState) and not run.frame.controls and assertion.kind == "that" and condition:
        failures = tuple(parity_of(run, each) for each in failures_of(run.reader, condition.test) or ())
        is_unread = any(term not in state.outcomes for each in failures for term in each.terms)
        if len(failures) == 1 or (is_unread and state.moved_parities(failures)):
            return ParityClaim(assertion, failures)
    return make_claim(run, assertion)


def gauge_class(claim: Claim) -> type[Gauge[Claim]] | None:
    """None for a kind that does not speak of the program's state."""
    if isinstance(claim, ParityClaim) or (isinstance(claim, ConditionClaim) and not claim.formula.quantities):
        return Failures
    if claim.assertion.kind == "ent" and len(claim.targets) > _WIDEST_SPLIT:
        return _Witness
    return cast("type[Gauge[Claim]] | None", _GAUGES.get(claim.assertion.kind))


_GAUGES = {
    "eq": _Similarity,
    "ineq": _Similarity,
    "sup": _Spread,
    "ent": _Negativities,
    "that": _Quantities,
    "counts": _Distance,
}
