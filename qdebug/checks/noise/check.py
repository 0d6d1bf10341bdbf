"""Checking a program with noise. The check without it comes first, as it explains the failures that are bugs."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

from qdebug.checks.assertions.kinds import claim_class
from qdebug.checks.assertions.survey import Survey
from qdebug.checks.assertions.verdicts import Occurrence, severity
from qdebug.checks.check import result_of
from qdebug.checks.lint.rules import unsilenced
from qdebug.checks.noise.budget import Budgets
from qdebug.checks.noise.gauges import FailureGauge
from qdebug.checks.noise.survey import NoisySite, NoisySurvey
from qdebug.checks.results import BAD_INPUT, CheckResult, Hit
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import LimitError
from qdebug.runtime.options import Options

# A value that noise moves by less than this is unchanged.
_UNCHANGED = 1e-11


@dataclass(frozen=True, slots=True)
class NoiseEffect:
    """The number that an assertion is about, named by `measure`: its `value` with noise, and the `ideal` one.

    A value that was sampled has an `interval`.
    """

    measure: str
    value: float
    ideal: float | None
    interval: tuple[float, float] | None = None
    is_budget_estimated: bool = False


def check_with_noise(program: Program, options: Options, most_diagnoses: int | None = None) -> CheckResult:
    survey = Survey(program.without_channels(), replace(options, noise=None)).completed()
    result = result_of(survey, most_diagnoses)
    if result.error_exit_code == BAD_INPUT:
        result.assertions = []
        return result
    places = [(finding.time, finding.assertion) for finding in survey.findings]
    ideal, unreached = dict(zip(places, result.assertions, strict=False)), result.assertions[len(places) :]
    noisy = NoisySurvey(program, options, {place: hit.verdict for place, hit in ideal.items()})
    noisy.explore()
    hits = _noisy_hits(noisy, ideal)
    for place, hit in ideal.items():
        if place not in hits:
            hits[place] = _without_noisy_run(hit, noisy)
    reached = {hit.span for hit in hits.values()}
    result.assertions = [hits[place] for place in sorted(hits, key=lambda place: place[0])]
    result.assertions += [hit for hit in unreached if hit.span not in reached]
    result.warnings = [w for w in result.warnings if w.code != "unreached-assertion" or w.span not in reached]
    result.is_noisy, result.noise_shots = True, noisy.shots
    result.seed = options.seed if any(hit.estimated for hit in result.assertions) else None
    warnings = [each for each in noisy.warnings if each not in result.warnings]
    for error in noisy.errors:
        result.add_error(error)
    try:
        warnings += noisy.notes_on_model() if noisy.sites and not noisy.errors else []
    except LimitError as error:
        result.add_error(error)
        for hit in result.assertions:
            if hit.verdict == "pass":
                hit.verdict, hit.message = "undecided", "this holds without noise, but no noise was applied"
    result.warnings += unsilenced(program, warnings)
    return result


def _without_noisy_run(hit: Hit, noisy: NoisySurvey) -> Hit:
    """The hit of an assertion that was judged without noise, but not with it."""
    if note := claim_class(hit.kind).noiseless_note:
        return replace(hit, notes=[*hit.notes, note])
    if hit.verdict == "undecided":
        return hit
    if noisy.errors:
        why = "the run with noise stops at an error before it"
    else:
        why = "no run with noise gets here" if noisy.is_complete else "no run with noise that was followed gets here"
    return Hit(hit.span, hit.kind, "undecided", hit.calls, why)


def _noisy_hits(noisy: NoisySurvey, ideal: dict[Occurrence, Hit]) -> dict[Occurrence, Hit]:
    """Where an assertion says different things on different paths, it gets the worst of their verdicts."""
    found: dict[Occurrence, list[tuple[NoisySite, Hit]]] = defaultdict(list)
    for site in noisy.sites:
        found[site.occurrence].append((site, _hit(noisy, site, ideal.get(site.occurrence))))
    worst = dict(max(each, key=lambda pair: severity(pair[1].verdict)) for each in found.values())
    harmed = [site for site, hit in worst.items() if hit.noise and (hit.estimated or noisy.sites[site].lines)]
    gauges = {site: noisy.gauges[site].narrowed(noisy.sites[site].mean) for site in harmed}
    budgets = Budgets(noisy.program, noisy.options, noisy.gauges | gauges)
    harmed.sort(key=lambda site: worst[site].verdict == "pass")
    if left := {site for site in harmed if not budgets.add_exact(site, noisy.sites[site])}:
        budgets.add_estimates(left)
    for site, losses in budgets.losses.items():
        hit = worst[site]
        hit.noise_budget = losses
        hit.noise = hit.noise and replace(hit.noise, is_budget_estimated=site in budgets.estimated)
    return {site.occurrence: hit for site, hit in worst.items()}


def _hit(noisy: NoisySurvey, site: NoisySite, ideal: Hit | None) -> Hit:
    tally, gauge = noisy.sites[site], noisy.gauges[site]
    hit, mean = Hit.of(noisy.judgement(site), tally.frame.calls()), tally.mean
    if tally.refusal:
        return ideal if ideal and ideal.verdict == "fail" and gauge.keeps_ideal_failure else hit
    value, before = gauge.value(mean), gauge.ideal
    if isinstance(gauge, FailureGauge):
        before = ideal.failure_probability if ideal and ideal.verdict != "undecided" else None
    elif site in noisy.ideal_means:
        before = gauge.value(noisy.ideal_means[site])
    elif before is None and ideal and ideal.verdict == "pass":
        before = gauge.value_of_pass(ideal.similarity if ideal.value is None else ideal.value)
    is_changed = before is None or abs(value - before) > _UNCHANGED or not mean.is_exact
    hit.noise = NoiseEffect(gauge.measure, value, before, None if mean.is_exact else gauge.interval(mean))
    hit.estimated = not mean.is_exact
    if ideal and hit.verdict == "undecided" and not is_changed and ideal.verdict == "pass" and ideal.similarity:
        # Only the noiseless check can tell what amplitudes with few digits were rounded from.
        hit.verdict, hit.message, hit.notes = "pass", "", ideal.notes
    if hit.verdict == "fail":
        hit.failure_probability = value if isinstance(gauge, FailureGauge) else 1.0
    if ideal and ideal.verdict == "fail":
        _add_ideal_failure(hit, ideal)
    return hit


def _add_ideal_failure(hit: Hit, ideal: Hit) -> None:
    if hit.verdict != "fail":
        hit.notes.append(f"without noise, and on each measurement path by itself, it fails: {ideal.message}")
        return
    hit.notes = [f"it fails without noise too: {ideal.message}", *ideal.notes]
    hit.take_diagnosis(ideal)
