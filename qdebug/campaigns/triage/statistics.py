"""Whether recorded counts could have come from an exact distribution."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from qdebug.campaigns.triage.outcomes import BitWeights, Floats

# Counts contradict a distribution below this p-value: one false contradiction in a million sound runs.
THRESHOLD = 1e-6
# Outcomes are pooled until each cell expects this many shots, so that the chi-square limit holds far into the tail.
_CELL = 20.0
# The odds given to an impossible outcome: above what an engine drops as noise, and single-precision rounding.
_NOISE = 1e-12
_TESTS = 3


@dataclass(frozen=True, slots=True)
class Fit:
    """`impossible` is the number of shots on outcomes that cannot occur."""

    p_value: float
    impossible: float

    @property
    def holds(self) -> bool:
        return self.p_value >= THRESHOLD


def fit(expected: BitWeights, counts: BitWeights) -> Fit:
    """Three tests, with Bonferroni's correction: each outcome, each bit, and all outcomes at once."""
    shots, seen = counts.total, counts.at(expected.keys)
    odds = expected.weights / expected.total
    impossible = float(counts.weights[expected.at(counts.keys) == 0].sum())
    each_outcome = _binomial(np.append(seen, impossible), np.append(odds, _NOISE), shots)
    each_bit = _binomial(counts.ones(), expected.ones() / expected.total, shots)
    return Fit(min(1.0, _TESTS * min(each_outcome, each_bit, _pooled(seen, odds))), impossible)


def log_likelihood(expected: BitWeights, counts: BitWeights) -> float:
    return float(counts.weights @ np.log(np.maximum(expected.at(counts.keys), _NOISE)))


def _binomial(seen: Floats, odds: Floats, shots: float) -> float:
    """The exact two-sided test of the least likely of these counts, corrected for how many there are."""
    from scipy.special import betainc

    if not len(seen):
        return 1.0
    odds, seen = odds.clip(_NOISE, 1 - _NOISE), seen.clip(0, shots)
    missed = shots - seen
    high = np.where(seen > 0, betainc(np.maximum(seen, _NOISE), missed + 1, odds), 1.0)
    low = np.where(missed > 0, betainc(np.maximum(missed, _NOISE), seen + 1, 1 - odds), 1.0)
    return 2 * len(seen) * float(np.minimum(high, low).min())


def _pooled(seen: Floats, odds: Floats) -> float:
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
