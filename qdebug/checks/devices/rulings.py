"""The statistical tests: from what was measured, and what noise explains, to a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from qdebug.checks.assertions.verdicts import Verdict
from qdebug.engines.intervals import Interval

# No counts prove an equality. It passes once they rule out a miss of this share of the number's span.
RESOLUTION = 0.1
# A bound that leaves at most this share of the span, such as `prob(…) > 0.999`, is tested as an equality.
_NEARLY_EXACT = 0.0101
_ROUNDING = 1e-7
_SEVERITY = ("pass", "undecided", "fail")


class Ranges(NamedTuple):
    """What is known of one number.

    The device's own value lies in `seen`. `corrected` adds the loss that the noise model explains, and `allowed` any
    part of that loss. `ideal` and `modelled` are what a simulation gives without the model and with it; they are the
    whole `span` where there is no model. `widest` is what `seen` could have been at worst, with as many shots.
    """

    value: Interval
    seen: Interval
    corrected: Interval
    allowed: Interval
    ideal: Interval
    modelled: Interval
    widest: Interval
    span: Interval


@dataclass(frozen=True, slots=True)
class Figure:
    """A measured number. `disturbance` is the modelled chance of an error on the way to it; None without a model."""

    ranges: Ranges
    disturbance: float | None = None
    # Whether noise leaves so little of it that a broken program would give much the same.
    is_drowned: bool = False

    @classmethod
    def derived(cls, function: Callable[[Sequence[Interval]], Interval], figures: Sequence[Figure]) -> Figure:
        ranges = Ranges(*map(function, zip(*(figure.ranges for figure in figures), strict=True)))
        return cls(ranges, figures[0].disturbance, any(figure.is_drowned for figure in figures))

    @property
    def value(self) -> float:
        return self.ranges.value.low

    @property
    def text(self) -> str:
        return f"{number(self.value)} ({number(self.ranges.seen.low)} to {number(self.ranges.seen.high)})"

    def growth_for(self, width: float) -> float:
        """The factor on the shots that surely brings `seen` down to this width."""
        return (self.ranges.widest.width / width) ** 2 if width > _ROUNDING else math.inf


@dataclass(slots=True)
class CountsRuling:
    """`found` has the numbers. An undecided one has a `growth` if that many times the shots would decide it."""

    verdict: Verdict
    message: str = ""
    found: str = ""
    growth: float | None = None
    notes: list[str] = field(default_factory=list)
    value: float | None = None
    similarity: float | None = None


def number(value: float) -> str:
    return f"{round(value, 9) + 0.0:.4g}"


def all_of(rulings: Iterable[CountsRuling]) -> CountsRuling:
    """The worst. Of several that are undecided, it is the one that is the hardest to decide."""
    return max(rulings, key=lambda each: (_SEVERITY.index(each.verdict), each.growth or math.inf))


def any_of(rulings: Iterable[CountsRuling]) -> CountsRuling:
    return min(rulings, key=lambda each: (_SEVERITY.index(each.verdict), each.growth or math.inf))


def lies_in(
    figure: Figure,
    wanted: Interval,
    name: str,
    failure: str,
    *,
    is_strict: bool = False,
    resolution: float = RESOLUTION,
) -> CountsRuling:
    """Whether the number called `name` is in an interval, which may lack an end. A strict one excludes its ends."""
    ranges, found = figure.ranges, f"{name} is {figure.text}"
    if figure.disturbance is not None:
        found += f"; the noise model gives this program {number(sum(ranges.modelled) / 2)}"
    ruling = CountsRuling("fail", failure, found, value=figure.value)
    if _misses(ranges.allowed, wanted, is_strict):
        return ruling
    if _misses(ranges.ideal, wanted, is_strict):
        ruling.notes.append(f"the counts alone do not show it, but without noise it is {number(sum(ranges.ideal) / 2)}")
        return ruling
    if figure.is_drowned:
        message = "the noise is so large that a broken program would give much the same counts"
        return CountsRuling("undecided", message, found, value=figure.value)
    scale = ranges.span.width if math.isfinite(ranges.span.width) else 1.0
    if math.isfinite(wanted.width) or wanted.within(ranges.span).width <= _NEARLY_EXACT * scale:
        target = resolution * scale
        low, high = max(ranges.seen.low, ranges.corrected.low), min(ranges.seen.high, ranges.corrected.high)
        is_shown = wanted.low - target <= low and high <= wanted.high + target
    else:
        is_shown = wanted.low < ranges.corrected.low and ranges.corrected.high < wanted.high
        is_known = figure.disturbance is not None
        likely = sum(ranges.ideal) / 2 if is_known else figure.value
        target = min(abs(likely - end) for end in wanted)
    if is_shown:
        return CountsRuling("pass", found=found, value=figure.value)
    return _too_few(figure, found, target)


def exceeds(figure: Figure, floor: float, ideal: float, name: str, failure: str) -> CountsRuling:
    """For evidence, which must be seen to pass: noise earns it no allowance. The program's own value is `ideal`."""
    ranges, found = figure.ranges, f"{name} is {figure.text}, and must be above {number(floor)}"
    if ranges.seen.low > floor:
        return CountsRuling("pass", found=found)
    expected = ideal if figure.disturbance is None else ranges.modelled.low
    half = (expected - floor) / 2
    if half <= _ROUNDING:
        return CountsRuling("undecided", "the noise is so large that even a right program would not show this", found)
    if ranges.seen.high < floor + half:
        return CountsRuling("fail", failure, f"{found}; it should be {number(expected)}")
    return _too_few(figure, found, half)


def noise_floor(figure: Figure, bound: float, ideal: float) -> float:
    """What noise alone might lift a probability to from `bound`. Some is assumed, as every device has it."""
    return bound + max(figure.disturbance or 0.0, min((ideal - bound) / 2, RESOLUTION))


def _misses(found: Interval, wanted: Interval, is_strict: bool) -> bool:
    slack = -1e-12 if is_strict else _ROUNDING * max(1.0, *(abs(end) for end in wanted if math.isfinite(end)))
    return found.high < wanted.low - slack or found.low > wanted.high + slack


def _too_few(figure: Figure, found: str, width: float) -> CountsRuling:
    growth = figure.growth_for(width)
    if math.isfinite(growth):
        return CountsRuling("undecided", "there are too few shots to tell", found, growth, value=figure.value)
    message = "the value is on the bound, so no number of shots tells its side; for equality, use `~=`"
    return CountsRuling("undecided", message, found, value=figure.value)
