"""What noise adds to a result."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class LineLoss:
    """What an assertion's number would lose if only this line had noise.

    A line of a listing, which the user has not seen, comes with its `statement`.
    """

    path: str
    line: int
    loss: float
    statement: str = ""

    def __getitem__(self, key: str) -> object:
        """As in JSON."""
        return getattr(self, key)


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
