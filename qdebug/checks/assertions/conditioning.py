"""The part of a state in which a gate's controls hold, however small that part is."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, cast

from qdebug.engines.interface import IMPOSSIBLE, Engine

# Rounding may have moved a state by the first distance, plus the second for each event so far.
_ROUNDING, _ROUNDING_PER_EVENT = 1e-14, 1e-16
# As for a measurement's outcome, a value with at most this probability is never more than rounding.
_NOISE = 1e-20
# Many controls that are each this likely are rare together, and yet magnify no rounding.
_LIKELY = 0.1


class _Magnified:
    """An engine whose state was a small part of another, so that the rounding in it is no longer small."""

    def __init__(self, engine: Engine, error: float) -> None:
        self._engine, self.error = engine, engine.error + error

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)


def part_where(engine: Engine, condition: Mapping[int, int], events: int = 0) -> Engine | None:
    """The normalised state in which the qubits have those values; None if they cannot. `events` made the state."""
    if not condition:
        return engine
    is_rare, part = engine.probability(condition) <= IMPOSSIBLE, engine.copy()
    rounding, magnification = _ROUNDING + _ROUNDING_PER_EVENT * events, 1.0
    for qubit, value in condition.items():
        odds = part.probability({qubit: value}) if is_rare else 1.0
        if odds <= _NOISE or (odds <= IMPOSSIBLE and math.sqrt(odds) <= rounding * magnification + 10 * part.error):
            return None
        if odds < _LIKELY:
            magnification /= math.sqrt(odds)
        part.project(qubit, value)
    return cast(Engine, _Magnified(part, rounding * magnification)) if magnification > 1 else part
