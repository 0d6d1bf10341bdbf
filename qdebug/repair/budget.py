"""How much a search may do."""

from __future__ import annotations

import math
import time
from dataclasses import replace

from qdebug.runtime.options import Options


class BudgetSpent(Exception):
    """The search must stop. This is no `QdebugError`, since a survey would take that for a fault of the program."""


class Budget:
    """Limits the `seconds` on the clock, and the `work`, which is counted alike on every machine.

    A unit of work is about a microsecond. A simulation that runs with `options` stops when the budget ends.
    """

    def __init__(self, options: Options, seconds: float = math.inf, work: float = math.inf) -> None:
        self.seconds, self._deadline = seconds, time.monotonic() + seconds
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
