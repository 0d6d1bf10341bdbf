"""Ranges of numbers, and those that counts leave open for a mean."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

_BISECTIONS = 40


class Interval(NamedTuple):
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
        """Of the absolute values."""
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
    share, divergence = min(max((sample.mean - low) / width, 0.0), 1.0), math.log(2 / risk) / sample.shots
    return Interval(low + width * (1 - _highest(1 - share, divergence)), low + width * _highest(share, divergence))


def _highest(share: float, divergence: float) -> float:
    """The greatest probability from which this share is no further than that Kullback-Leibler divergence."""
    low, high = share, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if middle >= 1:
            break
        found = (1 - share) * math.log((1 - share) / (1 - middle))
        if share:
            found += share * math.log(share / middle)
        low, high = (low, middle) if found > divergence else (middle, high)
    return high
