"""Judging the expectations that are about a test's outcomes."""

from __future__ import annotations

import math

import numpy as np

from qdebug.checks.testing.model import Expectation
from qdebug.checks.testing.outcomes import Outcomes
from qdebug.checks.testing.pragmas import METRICS
from qdebug.checks.testing.results import Actual, Checked
from qdebug.checks.testing.statistics import register_values, satisfies, statistic
from qdebug.language.source.prose import rounded

_TRIALS = 4000
_TRIAL_CELLS = 1 << 21
_NAMES = {
    "total_variation_distance": "the total variation distance",
    "hellinger": "the Hellinger distance",
    "kl": "the Kullback-Leibler divergence",
    "chi2": "the chi-squared p-value",
    "fidelity": "the fidelity to the ideal distribution",
    "marginal": "the probability of {bit} = {outcome}",
    "observable": "the observable",
    "entropy": "the entropy",
    "correlation": "the correlation",
    "probability": 'the probability of "{outcome}"',
}


def judge_counts(seen: Outcomes, expectation: Expectation) -> Checked:
    value = float(statistic(seen, expectation))
    passed = bool(satisfies(value, expectation))
    describe = {"output": _describe_output, "most_frequent": _describe_leader}.get(expectation.kind, _describe_number)
    actual, message = describe(seen, expectation, value)
    checked = Checked(expectation.span, expectation.kind, "pass" if passed else "fail", actual, message)
    ruled_out = [key for key in seen.keys if expectation.reference and not expectation.reference.get(key)]
    if not passed and expectation.kind in METRICS and ruled_out:
        checked.notes.append(f'"{ruled_out[0]}" occurs, and the reference rules it out')
    return checked


def _describe_number(seen: Outcomes, expectation: Expectation, value: float) -> tuple[Actual, str]:
    if math.isnan(value):
        constant = min(expectation.bits, key=lambda bit: np.ptp(seen.bit_values(bit, expectation)))
        return None, f"there is no correlation to speak of: {constant} never varies"
    name = _NAMES[expectation.kind].format(bit=next(iter(expectation.bits), ""), outcome=expectation.outcome)
    shown = "infinite" if math.isinf(value) else f"{round(value, 12) + 0.0:.4g}"
    return value, f"{name} is {shown}; expected {expectation.comparison}"


def _describe_output(seen: Outcomes, expectation: Expectation, wrong: float) -> tuple[Actual, str]:
    """The actual value is the most frequent wrong one, or else the most frequent."""
    comparison, values = expectation.comparison, register_values(seen, expectation)
    assert comparison is not None
    actual = values[max(range(len(values)), key=lambda k: (not comparison.holds(values[k]), seen.frequencies[k]))]
    where = seen.columns(expectation.bits[0], expectation)
    bits = f' ("{actual:0{where.stop - where.start}b}")' if where.stop - where.start > 1 else ""
    if len(set(values)) == 1:
        return actual, f"{expectation.bits[0]} is always {actual}{bits}; expected {comparison}"
    holding = f"{expectation.bits[0]} {comparison} holds with probability {rounded(1 - wrong, 3)}"
    return actual, f"{holding}; it is {actual}{bits}, for one"


def _describe_leader(seen: Outcomes, expectation: Expectation, lead: float) -> tuple[Actual, str]:
    others = [k for k, key in enumerate(seen.keys) if key != expectation.outcome]
    if satisfies(lead, expectation):
        return expectation.outcome, f'"{expectation.outcome}" is the most frequent outcome'
    leader = seen.keys[max(others, key=lambda k: seen.frequencies[k])]
    if satisfies(-lead, expectation):
        return leader, f'the most frequent outcome is "{leader}", not "{expectation.outcome}"'
    return leader, f'"{expectation.outcome}" only ties with "{leader}"'


def chance_of_failing(ideal: Outcomes, expectation: Expectation) -> float | None:
    """How often sampling alone fails the expectation for a correct program; None if no such program is known.

    The program at hand counts as correct if its exact distribution passes; a reference describes one too.
    """
    correct = ideal
    if not satisfies(statistic(ideal, expectation), expectation):
        if expectation.kind not in METRICS or not expectation.reference:
            return None
        reference = expectation.reference
        correct = Outcomes(ideal.widths, list(reference), np.array(list(reference.values())), ideal.shots)
        if not satisfies(statistic(correct, expectation), expectation):
            return None
    if len(correct.keys) == 1:
        return 0.0
    trials = max(100, min(_TRIALS, _TRIAL_CELLS // len(correct.keys)))
    repeated = correct.repeated(trials, np.random.default_rng(0))
    return float(1 - np.mean(satisfies(statistic(repeated, expectation), expectation)))
