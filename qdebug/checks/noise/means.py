"""Averages over runs. All that a claim asks of a state is linear in it, so these are the mixed state's answers."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qdebug.engines.intervals import chernoff_bounds
from qdebug.language.gates.kernel import Reals
from qdebug.runtime.noise.strings import MISS

# A sample grows until it decides, and each look at it is one more chance to miss.
MOST_LOOKS = 6
_LOG_ODDS = math.log(2 * MOST_LOOKS / MISS)


class StateReading(NamedTuple):
    """Numbers or matrices from one state. They speak of a `share` of it, and each may be off by `doubt`."""

    values: dict[Hashable, Any]
    share: float = 1.0
    doubt: float = 0.0


@dataclass(slots=True)
class Mean:
    """If it `is_sampled`, `weight` counts shots. A key that a reading lacks is 0 in it."""

    is_sampled: bool = False
    weight: float = 0.0
    _totals: dict[Hashable, Any] = field(default_factory=dict)
    _doubt: float = 0.0

    def add(self, reading: StateReading, weight: float) -> None:
        weight *= reading.share
        for key, value in reading.values.items():
            self._totals[key] = self._totals.get(key, 0.0) + weight * value
        self.weight += weight
        self._doubt += weight * reading.doubt

    def __getitem__(self, key: Hashable) -> Any:
        return self._totals.get(key, 0.0) / self.weight

    @property
    def values(self) -> dict[Hashable, Any]:
        return {key: total / self.weight for key, total in self._totals.items()}

    @property
    def is_exact(self) -> bool:
        return not self.is_sampled and not self._doubt

    def interval(self, key: Hashable, least: float = 0.0, most: float = 1.0, among: float = 1) -> tuple[float, float]:
        """For a number that is never outside these bounds, and is one `among` so many that must all be right."""
        scale = most - least or 1.0
        low, high = self.fraction_intervals((self[key] - least) / scale, math.log(among))
        return least + scale * float(low), least + scale * float(high)

    def fraction_intervals(self, means: ArrayLike, log_among: float) -> tuple[Reals, Reals]:
        """By Chernoff's bound, which holds for any numbers from 0 to 1 and is tight near both ends."""
        low = high = np.clip(means, 0.0, 1.0)
        if self.is_sampled:
            low, high = chernoff_bounds(means, (_LOG_ODDS + log_among) / self.weight)
        doubt = self._doubt / self.weight
        return np.maximum(low - doubt, 0.0), np.minimum(high + doubt, 1.0)

    @property
    def matrix_doubt(self) -> float:
        """How far a mean of density matrices may be off, in the Frobenius norm."""
        return (1 + math.sqrt(2 * _LOG_ODDS)) / math.sqrt(self.weight) if self.is_sampled else 0.0
