"""How much a search may do."""

from __future__ import annotations

import math
import time
from dataclasses import replace

from qdebug.runtime.options import Options


class BudgetSpent(Exception):
    """Not a `QdebugError`, which a survey would take for a fault of the program."""


class Budget:
    """Seconds on the clock, and work in steps of about a microsecond, which is the same on every machine."""

    def __init__(self, options: Options, seconds: float = math.inf, work: float = math.inf) -> None:
        self._deadline = time.monotonic() + seconds
        self._advance = options.context.advance
        self.work, self.spent = work, 0.0
        context = replace(options.context, advance=lambda _: self.spend(0), explain=lambda _: None)
        self.options = replace(options, context=context, expect=lambda _: None)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def spend(self, work: float) -> None:
        """Raises `BudgetSpent`, or whatever the caller's `advance` raises to cancel."""
        self.spent += work
        self._advance(0)
        if self.spent > self.work or time.monotonic() > self._deadline:
            raise BudgetSpent
