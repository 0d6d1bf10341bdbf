"""Statistics of counts: how far two distributions are apart, and whether counts could have come from one.

In the measures, `p` and `q` hold probabilities of the same outcomes along their last axis. Any axis of `p` before that
holds repetitions of the experiment, and the result has one number for each. `unseen` is the probability that `q` gives
to outcomes which are not listed, and which `p` never has.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from qdebug.language.gates.kernel import Reals
from qdebug.language.gates.masks import bits_at

# The probability or the count of each outcome.
Distribution = Mapping[int, float]
_Outcome = TypeVar("_Outcome")

# Counts contradict a distribution below this p-value: one false contradiction in a million sound runs.
THRESHOLD = 1e-6
# Outcomes are pooled until each cell expects this many shots, so that the chi-square limit holds far into the tail.
_CELL = 20.0
# The odds given to an impossible outcome: above what an engine drops as noise, and single-precision rounding.
_NOISE = 1e-12


def marginal(weights: Distribution, places: Sequence[int]) -> dict[int, float]:
    """The distribution of the bits at these places, of which the first becomes the lowest."""
    found: dict[int, float] = defaultdict(float)
    for outcome, weight in weights.items():
        found[bits_at(outcome, places)] += weight
    return found


def differences(first: Mapping[_Outcome, float], second: Mapping[_Outcome, float]) -> dict[_Outcome, float]:
    """How far apart two distributions are in each outcome that either has."""
    return {outcome: abs(first.get(outcome, 0.0) - second.get(outcome, 0.0)) for outcome in {**first, **second}}


def total_variation(p: Reals, q: Reals, unseen: float = 0.0) -> Any:
    return (np.abs(p - q).sum(-1) + unseen) / 2


def hellinger(p: Reals, q: Reals, unseen: float = 0.0) -> Any:
    return np.sqrt((((np.sqrt(p) - np.sqrt(q)) ** 2).sum(-1) + unseen) / 2)


def fidelity(p: Reals, q: Reals) -> Any:
    return np.minimum(1, np.sqrt(p * q).sum(-1) ** 2)


@np.errstate(divide="ignore", invalid="ignore")
def kullback_leibler(p: Reals, q: Reals) -> Any:
    """The divergence is infinite if `p` has an outcome that `q` rules out."""
    return np.maximum(0, np.where(p > 0, p * np.log(p / q), 0).sum(-1))


@np.errstate(divide="ignore", invalid="ignore")
def entropy(p: Reals) -> Any:
    """The entropy in bits."""
    return np.abs(np.where(p > 0, p * np.log2(p), 0).sum(-1))


@np.errstate(divide="ignore", invalid="ignore")
def correlation(p: Reals, first: Reals, second: Reals) -> Any:
    """Pearson's coefficient of two bits, given by their value in each outcome. NaN where either is constant."""
    a, b, both = p @ first, p @ second, p @ (first * second)
    varies = np.minimum(a * (1 - a), b * (1 - b)) > _NOISE
    return np.where(varies, (both - a * b) / np.sqrt(a * (1 - a) * b * (1 - b)), np.nan)


@np.errstate(divide="ignore", invalid="ignore")
def pearson_p_value(p: Reals, q: Reals, unseen: float, shots: int, possible: int) -> Any:
    """The textbook chi-square test, where `q` allows `possible` outcomes. 0 if `p` has one that it rules out."""
    from scipy.special import chdtrc

    statistic = shots * (np.where((p > 0) | (q > 0), (p - q) ** 2 / q, 0).sum(-1) + unseen)
    return chdtrc(possible - 1, statistic) if possible > 1 else np.where(np.isfinite(statistic), 1.0, 0.0)


def log_likelihood(seen: Reals, odds: Reals) -> float:
    """The log-likelihood of counts, given the probability of each of their outcomes."""
    return float(seen @ np.log(np.maximum(odds, _NOISE)))


@dataclass(frozen=True, slots=True)
class Fit:
    """How well counts fit a distribution. `impossible` is the number of shots on outcomes that cannot occur."""

    p_value: float
    impossible: float

    @property
    def holds(self) -> bool:
        return self.p_value >= THRESHOLD


def fit(seen: Reals, odds: Reals, impossible: float, ones: Reals, odds_of_one: Reals) -> Fit:
    """Three tests, with Bonferroni's correction: each outcome, each bit, and all outcomes at once.

    `seen` and `odds` have the count and the probability of each possible outcome, and `ones` and `odds_of_one` those
    of each bit being 1. Unlike Pearson's test, this stays valid where outcomes are many and shots are few.
    """
    shots = float(seen.sum()) + impossible
    p_values = (
        _binomial(np.append(seen, impossible), np.append(odds, _NOISE), shots),
        _binomial(ones, odds_of_one, shots),
        _pooled(seen, odds),
    )
    return Fit(min(1.0, len(p_values) * min(p_values)), impossible)


def _binomial(seen: Reals, odds: Reals, shots: float) -> float:
    """The exact two-sided test of the least likely of these counts, corrected for how many there are."""
    from scipy.special import betainc

    if not len(seen):
        return 1.0
    odds, seen = odds.clip(_NOISE, 1 - _NOISE), seen.clip(0, shots)
    missed = shots - seen
    high = np.where(seen > 0, betainc(np.maximum(seen, _NOISE), missed + 1, odds), 1.0)
    low = np.where(missed > 0, betainc(np.maximum(missed, _NOISE), seen + 1, 1 - odds), 1.0)
    return 2 * len(seen) * float(np.minimum(high, low).min())


def _pooled(seen: Reals, odds: Reals) -> float:
    """The likelihood-ratio chi-square test with Williams's correction. Outcomes of like odds share a cell."""
    from scipy.special import chdtrc, xlogy

    shots = float(seen.sum())
    rising = np.argsort(odds.round(12), kind="stable")
    reached = np.cumsum(odds[rising] * shots)
    starts, before = [0], 0.0
    while (last := int(np.searchsorted(reached, before + _CELL))) < len(reached) and shots - reached[last] >= _CELL:
        starts.append(last + 1)
        before = reached[last]
    if len(starts) < 2:
        return 1.0
    observed, wanted = np.add.reduceat(seen[rising], starts), np.add.reduceat(odds[rising] * shots, starts)
    freedom = len(starts) - 1
    correction = 1 + (float((1 / wanted).sum()) - 1 / shots) / (6 * freedom)
    statistic = 2 * math.fsum(xlogy(observed, observed / wanted)) / correction
    return float(chdtrc(freedom, max(0.0, statistic)))
