"""The numbers that expectations compare. Each works on one experiment, or on many at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from qdebug.checks.testing.model import Expectation
from qdebug.checks.testing.outcomes import Numbers, Outcomes

_CONSTANT = 1e-12


def _beside_reference(seen: Outcomes, expectation: Expectation) -> tuple[Numbers, Numbers, float]:
    """The frequencies, the reference for the same keys, and the reference's probability on keys never seen."""
    reference = expectation.reference or {}
    seen.require_width(next(iter(reference)), seen.width, expectation)
    keys = set(seen.keys)
    unseen = sum(probability for key, probability in reference.items() if key not in keys)
    return seen.frequencies, np.array([reference.get(key, 0.0) for key in seen.keys]), unseen


def _total_variation(seen: Outcomes, expectation: Expectation) -> Any:
    p, q, unseen = _beside_reference(seen, expectation)
    return (np.abs(p - q).sum(-1) + unseen) / 2


def _hellinger(seen: Outcomes, expectation: Expectation) -> Any:
    p, q, unseen = _beside_reference(seen, expectation)
    return np.sqrt((((np.sqrt(p) - np.sqrt(q)) ** 2).sum(-1) + unseen) / 2)


def _kullback_leibler(seen: Outcomes, expectation: Expectation) -> Any:
    p, q, _ = _beside_reference(seen, expectation)
    return np.maximum(0, np.where(p > 0, p * np.log(p / q), 0).sum(-1))


def _chi_squared(seen: Outcomes, expectation: Expectation) -> Any:
    """The p-value, which is 0 once an outcome appears that the reference rules out."""
    from scipy.special import chdtrc

    p, q, unseen = _beside_reference(seen, expectation)
    statistic = seen.shots * (np.where((p > 0) | (q > 0), (p - q) ** 2 / q, 0).sum(-1) + unseen)
    freedom = sum(probability > 0 for probability in (expectation.reference or {}).values()) - 1
    return chdtrc(freedom, statistic) if freedom else np.isfinite(statistic) * 1.0


def _fidelity(seen: Outcomes, expectation: Expectation) -> Any:
    p, q, _ = _beside_reference(seen, expectation)
    return np.minimum(1, np.sqrt(p * q).sum(-1) ** 2)


def _marginal(seen: Outcomes, expectation: Expectation) -> Any:
    return seen.frequencies @ (seen.bit_values(expectation.bits[0], expectation) == int(expectation.outcome))


def _observable(seen: Outcomes, expectation: Expectation) -> Any:
    return seen.frequencies @ np.prod([1 - 2 * seen.bit_values(bit, expectation) for bit in expectation.bits], axis=0)


def _entropy(seen: Outcomes, _: Expectation) -> Any:
    p = seen.frequencies
    return np.abs(np.where(p > 0, p * np.log2(p), 0).sum(-1))


def _correlation(seen: Outcomes, expectation: Expectation) -> Any:
    """NaN where either bit is constant."""
    first, second = (seen.bit_values(bit, expectation) for bit in expectation.bits)
    a, b, both = (seen.frequencies @ values for values in (first, second, first * second))
    varies = np.minimum(a * (1 - a), b * (1 - b)) > _CONSTANT
    return np.where(varies, (both - a * b) / np.sqrt(a * (1 - a) * b * (1 - b)), np.nan)


def _is_outcome(seen: Outcomes, expectation: Expectation) -> Any:
    seen.require_width(expectation.outcome, seen.width, expectation)
    return np.array([key == expectation.outcome for key in seen.keys])


def _lead(seen: Outcomes, expectation: Expectation) -> Any:
    """By how much the outcome is ahead of the next most frequent."""
    chosen = _is_outcome(seen, expectation)
    return seen.frequencies @ chosen - np.where(chosen, 0, seen.frequencies).max(-1)


def register_values(seen: Outcomes, expectation: Expectation) -> list[int]:
    """The value of an `output` expectation's register in each key."""
    where = seen.columns(expectation.bits[0], expectation)
    if expectation.outcome:
        seen.require_width(expectation.outcome, where.stop - where.start, expectation)
    return [int(key[where], 2) for key in seen.keys]


def _wrong_outputs(seen: Outcomes, expectation: Expectation) -> Any:
    """The fraction of shots whose value breaks the comparison."""
    comparison = expectation.comparison
    assert comparison is not None
    return seen.frequencies @ np.array([not comparison.holds(value) for value in register_values(seen, expectation)])


STATISTICS: dict[str, Callable[[Outcomes, Expectation], Any]] = {
    "output": _wrong_outputs,
    "total_variation_distance": _total_variation,
    "hellinger": _hellinger,
    "kl": _kullback_leibler,
    "chi2": _chi_squared,
    "fidelity": _fidelity,
    "marginal": _marginal,
    "observable": _observable,
    "entropy": _entropy,
    "correlation": _correlation,
    "probability": lambda seen, expectation: seen.frequencies @ _is_outcome(seen, expectation),
    "most_frequent": _lead,
}


def statistic(seen: Outcomes, expectation: Expectation) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return STATISTICS[expectation.kind](seen, expectation)


def satisfies(value: Any, expectation: Expectation) -> Any:
    if expectation.kind == "output":
        return value == 0
    return expectation.comparison.holds(value) if expectation.comparison else value > _CONSTANT
