"""Checking a program on a device: running a plan's slices on a sampler, and judging the counts that come back."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import NamedTuple

from qdebug.checks.assertions.verdicts import Judgement
from qdebug.checks.check import check_program, never_runs
from qdebug.checks.devices.experiments import RESOLUTION, Figure, Ranges, ShotScore, Statistic, all_of
from qdebug.checks.devices.forecast import Forecast, Outcomes
from qdebug.checks.devices.plan import CaseExperiment, MeasuredSlice, MeasurementPlan
from qdebug.checks.devices.sites import MeasuredSite
from qdebug.checks.results import CheckResult, Hit
from qdebug.checks.statistics import marginal
from qdebug.engines.intervals import Interval, Sample, interval_of_sum, widest_reach
from qdebug.language.program.program import Program, all_statements
from qdebug.language.program.statements import Assertion
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.runtime.options import Options
from qdebug.sdks.following.ledger import unrecorded
from qdebug.sdks.sampling import Job, Sampler, sampler_of

DEFAULT_SHOTS = 4096
DEFAULT_ALPHA = 0.01
# A program with up to this many qubits is simulated too, to tell a fault of its own from one of the device.
_SIMULATED_QUBITS = 20
_NEVER = 1e-12


@dataclass(frozen=True, slots=True)
class DeviceRun:
    """The counts that a check was judged on. `shots` are those of all `circuits` together.

    `alpha` bounds the chance that a right program fails any assertion, if the device has no noise beyond the model's.
    """

    circuits: int
    shots: int
    alpha: float
    has_noise_model: bool


def check_on_sampler(program: Program, options: Options, given: object, shots: int | None, alpha: float) -> CheckResult:
    """Without a noise model in the options, that of the sampler's backend is used, if it has one."""
    require_alpha(alpha)
    if shots is not None and (isinstance(shots, bool) or not isinstance(shots, Integral) or shots < 1):
        raise InputError("usage", f"`shots` is a whole number from 1 up, not {shots!r}")
    with unrecorded():
        sampler = sampler_of(given)
        plan = MeasurementPlan(program, options if options.noise else replace(options, noise=sampler.own_noise()))
        jobs, evidence = prepared(plan, sampler)
        # All that can go wrong here has done so by now, before any of the device's time is spent.
        if jobs:
            evidence.counts.update(
                zip(jobs, sampler.run(list(jobs.values()), int(shots or DEFAULT_SHOTS)), strict=True)
            )
    return judge_counts(plan, evidence, alpha)


def prepared(plan: MeasurementPlan, sampler: Sampler) -> tuple[dict[MeasuredSlice, Job], Evidence]:
    """The circuits that are worth running, and all the evidence but their counts."""
    jobs, evidence = {}, Evidence()
    for part in plan.slices:
        try:
            job = sampler.prepare(part.circuit, plan.options.noise)
        except InputError as error:
            evidence.problems[part] = f"this cannot be measured: {error.diagnostics[0].message}"
            continue
        if plan.options.noise is not None:
            evidence.foresee(plan, part, sampler.as_program(job))
        if part not in evidence.problems:
            jobs[part] = job
    return jobs, evidence


def require_alpha(alpha: float) -> None:
    if not (isinstance(alpha, (int, float)) and 0 < alpha < 1):
        raise InputError("usage", f"`alpha` is a probability above 0 and below 1, not {alpha!r}")


@dataclass(slots=True)
class Evidence:
    """What there is for each slice: its `counts` and, with a noise model, its forecast; or else a `problem`."""

    counts: dict[MeasuredSlice, Mapping[int, int]] = field(default_factory=dict)
    forecasts: dict[MeasuredSlice, Forecast] = field(default_factory=dict)
    problems: dict[MeasuredSlice, str] = field(default_factory=dict)

    def foresee(self, plan: MeasurementPlan, part: MeasuredSlice, program: Program) -> None:
        """`program` is the slice as the device gets it."""
        if plan.options.noise is None:
            return
        try:
            self.forecasts[part] = Forecast(program, part.width, plan.options)
        except LimitError as error:
            reason = error.diagnostics[0].message
            self.problems[part] = (
                f"the loss that noise explains is not known, as {reason}; an empty model allows for none"
            )


def judge_counts(plan: MeasurementPlan, evidence: Evidence, alpha: float, explains: bool = True) -> CheckResult:
    """A right program, on a device with no more noise than the model's, fails with probability at most `alpha`."""
    program = plan.program
    result = CheckResult(program.source.name, [], list(program.warnings))
    shots = [sum(counts.values()) for counts in evidence.counts.values()]
    result.device = DeviceRun(len(shots), sum(shots), alpha, plan.options.noise is not None)
    risk = alpha / max(1, len(plan.trials))
    result.assertions = [_hit(plan, site, evidence, risk) for site in plan.sites]
    sited = {site.assertion.span for site in plan.sites}
    for each in all_statements(program.statements):
        is_own = each.span.source is program.source or program.listing
        if isinstance(each, Assertion) and is_own and each.span not in sited:
            result.warnings.append(never_runs(each.span))
    if explains and result.failures:
        _tell_program_from_device(plan, result)
    return result


def unmeasured_hit(plan: MeasurementPlan, site: MeasuredSite) -> Hit | None:
    """The verdict of a site that needs no counts for it, or can use none."""
    hit = Hit(site.assertion.span, site.assertion.kind, "undecided", site.calls)
    if site in plan.refuted:
        hit.verdict, hit.message = "fail", plan.refuted[site]
        hit.notes.append("a simulation shows this, and leaves nothing to look for on a device")
    elif site.problem:
        hit.message = f"this cannot be measured: {site.problem}"
    else:
        return None
    return hit


def _hit(plan: MeasurementPlan, site: MeasuredSite, evidence: Evidence, risk: float) -> Hit:
    if hit := unmeasured_hit(plan, site):
        return hit
    hit, trials = Hit(site.assertion.span, site.assertion.kind, "undecided", site.calls), plan.trials[site]
    slices = dict.fromkeys(part for trial in trials for part in trial.slices.values())
    if problems := [evidence.problems[part] for part in slices if part in evidence.problems]:
        hit.message = problems[0]
        return hit
    judgements = [judgement for trial in trials if (judgement := _rule(trial, evidence, risk / len(trials)))]
    if not judgements:
        hit.message = "no shot got here, or none would without noise"
        return hit
    judgement = all_of(judgements)
    hit = Hit.of(judgement, site.calls)
    hit.estimated, hit.chance = bool(slices), risk
    if judgement.growth:
        most = max(sum(evidence.counts[part].values()) for part in slices)
        hit.shots_needed = _rounded_up(max(judgement.growth, 1.1) * most)
        hit.message += f"; about {hit.shots_needed:,} of each circuit are needed"
    return hit


def _rounded_up(number: float) -> int:
    """To two digits."""
    unit: int = 10 ** max(0, math.floor(math.log10(number)) - 1)
    return math.ceil(number / unit) * unit


def _rule(trial: CaseExperiment, evidence: Evidence, risk: float) -> Judgement | None:
    """None if the case did not come up."""
    statistics, maker = trial.experiment.statistics, _FigureMaker(trial, evidence)
    try:
        figures = [maker.figure(statistic, risk / len(statistics)) for statistic in statistics]
    except _NoShots:
        return None
    judgement = trial.experiment.rule(figures)
    if trial.case.pattern and judgement.verdict != "pass" and trial.experiment.selects:
        values = ", ".join(f"{bit.register.name}[{bit.place}] = {value}" for bit, value in trial.case.pattern.items())
        judgement.notes.append(f"these are the shots with {values}")
    return judgement


class _NoShots(Exception):
    """No shot belongs to the case that is being judged."""


class _StatisticTotal(NamedTuple):
    """A statistic's value and interval, with the samples that it adds up."""

    value: float
    interval: Interval
    samples: list[Sample]


class _FigureMaker:
    """Works out the figures of one trial."""

    def __init__(self, trial: CaseExperiment, evidence: Evidence) -> None:
        self._trial, self._evidence = trial, evidence
        self._selected: dict[tuple[int, tuple[int, ...]], dict[int, float]] = {}

    def figure(self, statistic: Statistic, risk: float) -> Figure:
        claim, slices, evidence = self._trial.case.claim, self._trial.slices, self._evidence
        parts = [slices[each] for each in statistic.readings if each in slices]
        span = Interval.at(statistic.constant)
        for reading in statistic.readings:
            span = span.plus(reading.span)
        forecasts = {part: evidence.forecasts[part] for part in parts if part in evidence.forecasts}
        if not all(each.is_exact for each in forecasts.values()):
            # Sampling the two forecasts can go wrong too.
            risk /= 3
        found = self._total(statistic, {part: Outcomes(evidence.counts[part]) for part in parts}, risk)
        value, seen = Interval.at(found.value), found.interval
        widest = Interval.at(found.value, widest_reach(found.samples, risk))
        if not forecasts:
            return Figure(claim, Ranges(value, seen, seen, seen, span, span, widest, span))
        ideal = self._total(statistic, {part: each.ideal for part, each in forecasts.items()}, risk)
        first, second = (
            self._total(statistic, {part: each.noisy[which] for part, each in forecasts.items()}, risk)
            for which in (0, -1)
        )
        modelled = first.interval.joined(second.interval)
        # Of a model and its alternative, the device is taken to follow the one that it is nearer to.
        noisy = min(first, second, key=lambda each: abs(each.value - found.value))
        corrected = seen.plus(Interval.at(ideal.value - noisy.value)).within(span)
        allowed = seen.joined(seen.plus(ideal.interval.minus(modelled))).within(span)
        ranges = Ranges(value, seen, corrected, allowed, ideal.interval, modelled, widest, span)
        disturbance = max(forecasts[slices[each]].disturbance(self._places(each)) for each in statistic.readings)
        return Figure(claim, ranges, disturbance, _is_drowned(statistic, ideal.value, noisy.value, span, disturbance))

    def _total(self, statistic: Statistic, outcomes: Mapping[MeasuredSlice, Outcomes], risk: float) -> _StatisticTotal:
        samples = [self._sample(reading, outcomes) for reading in statistic.readings]
        interval = interval_of_sum(samples, risk).plus(Interval.at(statistic.constant))
        return _StatisticTotal(statistic.constant + sum(each.mean for each in samples), interval, samples)

    def _places(self, reading: ShotScore) -> tuple[int, ...]:
        places = self._trial.slices[reading].places
        return (*(places[qubit] for qubit in reading.turns), *(places[bit] for bit in reading.bits))

    def _sample(self, reading: ShotScore, outcomes: Mapping[MeasuredSlice, Outcomes]) -> Sample:
        part = self._trial.slices.get(reading)
        if part is None:
            return Sample(float(reading.score(0)), math.inf, reading.span)
        weights = self._marginal(part, outcomes[part].weights, self._places(reading))
        total = math.fsum(weights.values())
        if total <= _NEVER:
            raise _NoShots
        mean = math.fsum(weight * reading.score(outcome) for outcome, weight in weights.items()) / total
        return Sample(mean, math.inf if outcomes[part].is_exact else total, reading.span)

    def _marginal(self, part: MeasuredSlice, weights: Mapping[int, float], places: tuple[int, ...]) -> dict[int, float]:
        """Of the shots that the trial counts."""
        key = id(weights), places
        if key not in self._selected:
            counted = {outcome: weight for outcome, weight in weights.items() if self._counts(part, outcome)}
            self._selected[key] = marginal(counted, places)
        return self._selected[key]

    def _counts(self, part: MeasuredSlice, outcome: int) -> bool:
        trial, places = self._trial, part.places
        if any(outcome >> places[qubit] & 1 != value for qubit, value in trial.controls.items()):
            return False
        return all(
            each.given({bit: outcome >> places[bit] & 1 for bit in each.bits}).constant for each in trial.conditions
        )


def _is_drowned(statistic: Statistic, ideal: float, noisy: float, span: Interval, disturbance: float) -> bool:
    """Whether noise takes a number over half way to that of random bits or, if they give much the same, most shots."""
    blanks = [reading.blank for reading in statistic.readings if reading.blank is not None]
    contrast = ideal - statistic.constant - sum(blanks)
    if len(blanks) < len(statistic.readings):
        return abs(ideal - noisy) > span.width / 2 or (
            disturbance > 0.5 and abs(ideal - noisy) < RESOLUTION * span.width
        )
    if abs(contrast) < RESOLUTION * span.width:
        return disturbance > 0.5
    return (ideal - noisy) / contrast > 0.5


def _tell_program_from_device(plan: MeasurementPlan, result: CheckResult) -> None:
    """A failure that a simulation has too gets its diagnosis."""
    if sum(register.size for register in plan.circuit.registers) > _SIMULATED_QUBITS:
        return
    simulated = defaultdict(list)
    for each in check_program(plan.program, replace(plan.options, noise=None)).assertions:
        simulated[each.span, tuple(each.calls)].append(each)
    for hit in result.failures:
        same = simulated[hit.span, tuple(hit.calls)]
        if failure := next((each for each in same if each.verdict == "fail"), None):
            if failure.message != hit.message:
                hit.notes.append(f"it fails in simulation too: {failure.message}")
            hit.notes += failure.notes
            hit.take_diagnosis(failure)
        elif same and all(each.verdict == "pass" for each in same):
            if plan.options.noise is None:
                hit.notes.append("it passes in simulation; to allow for the device's noise, give a noise model")
            else:
                hit.notes.append("it passes in simulation, so the device does worse than its noise model")
