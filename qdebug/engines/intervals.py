"""Intervals of numbers, and the confidence intervals that samples give for a mean."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qdebug.language.gates.kernel import Reals

_MOST_STEPS = 60
_TINY = 1e-300
# The exponential of this is 0.
_LOG_OF_ZERO = -800.0


class Interval(NamedTuple):
    """The numbers from `low` to `high`, with the arithmetic that keeps a true value inside."""

    low: float
    high: float

    @classmethod
    def at(cls, value: float, reach: float = 0.0) -> Interval:
        return cls(value - reach, value + reach)

    @property
    def width(self) -> float:
        return self.high - self.low

    def plus(self, other: Interval) -> Interval:
        return Interval(self.low + other.low, self.high + other.high)

    def minus(self, other: Interval) -> Interval:
        return Interval(self.low - other.high, self.high - other.low)

    def times(self, other: Interval) -> Interval:
        # Zero times an unbounded end is zero.
        products = [first * second if first and second else 0.0 for first in self for second in other]
        return Interval(min(products), max(products))

    def over(self, other: Interval) -> Interval:
        if other.low <= 0 <= other.high:
            return Interval(-math.inf, math.inf)
        return self.times(Interval(1 / other.high, 1 / other.low))

    def size(self) -> Interval:
        """The interval of the absolute values."""
        return Interval(max(self.low, -self.high, 0.0), max(-self.low, self.high))

    def joined(self, other: Interval) -> Interval:
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def within(self, other: Interval) -> Interval:
        """Each end is moved into the other interval."""
        return Interval(*(min(max(end, other.low), other.high) for end in self))


class Sample(NamedTuple):
    """The mean of a score over some shots, and the `span` that each shot's score lies in."""

    mean: float
    shots: float
    span: Interval


def interval_of_sum(samples: Sequence[Sample], risk: float) -> Interval:
    """Holds the sum of the true means of independent samples, except with probability `risk`.

    Both bounds are Hoeffding's, which hold at any number of shots. Adding each sample's own is the tighter near the
    ends of a span, and one for the whole sum is the tighter where samples are many.
    """
    if len(samples) == 1:
        return _interval_of_mean(samples[0], risk)
    total = Interval.at(0.0)
    for sample in samples:
        total = total.plus(_interval_of_mean(sample, risk / (2 * len(samples))))
    return total.within(Interval.at(sum(sample.mean for sample in samples), widest_reach(samples, risk)))


def widest_reach(samples: Sequence[Sample], risk: float) -> float:
    """How far `interval_of_sum` can reach to either side, whatever the means. It falls as one over √shots."""
    sides = 2 if len(samples) == 1 else 4
    return math.sqrt(sum(each.span.width**2 / each.shots for each in samples) * math.log(sides / risk) / 2)


def _interval_of_mean(sample: Sample, risk: float) -> Interval:
    low, width = sample.span.low, sample.span.width
    if not width or math.isinf(sample.shots):
        return Interval.at(sample.mean)
    least, most = chernoff_bounds((sample.mean - low) / width, math.log(2 / risk) / sample.shots)
    return Interval(low + width * float(least), low + width * float(most))


def chernoff_bounds(means: ArrayLike, divergence: float) -> tuple[Reals, Reals]:
    """The least and the greatest true mean that are within this Kullback-Leibler divergence of each mean that was seen.

    For n samples of any number from 0 to 1, each bound is wrong with a chance of at most exp(-n * divergence).
    """
    seen = np.clip(means, 0.0, 1.0)
    least, least_of_rest = _least_mean(np.array([seen, 1 - seen]), divergence)
    return least, 1 - least_of_rest


@np.errstate(over="ignore")
def _least_mean(seen: Reals, divergence: float) -> Reals:
    """The divergence is convex in the logarithm of the mean, so Newton's method nears the bound from the safe side."""
    seen, rest = np.maximum(seen, _TINY), 1 - seen
    offset = seen * np.log(seen) + rest * np.log(np.maximum(rest, _TINY)) - divergence
    log = np.maximum(offset / seen, _LOG_OF_ZERO)
    for _ in range(_MOST_STEPS):
        mean, mean_of_rest = np.exp(log), np.maximum(-np.expm1(log), _TINY)
        excess = np.maximum(offset - seen * log - rest * np.log(mean_of_rest), 0.0)
        step = np.where(mean < seen, excess * mean_of_rest / np.maximum(seen - mean, _TINY), 0.0)
        log += step
        if not (step > 1e-12).any():
            break
    return np.asarray(np.where(seen > _TINY, np.minimum(np.exp(log), seen), 0.0))
