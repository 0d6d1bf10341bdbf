"""How a kind of assertion is judged under noise: what it reads from each run, and how it judges the mean.

All that a gauge reads is linear in the state, so the mean over all runs is what their mixed state would give. The same
gauge therefore serves a mixed state that is worked out exactly and a sample of noisy runs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from qdebug.checks.assertions.claim import Askable, Claim, HeldState, share_where
from qdebug.checks.assertions.verdicts import Judgement, Verdict
from qdebug.engines.interface import Engine
from qdebug.runtime.interpreter.execution import Execution

if TYPE_CHECKING:
    from qdebug.checks.noise.gauges import Mean

# Means of many paths' readings are exact to about this.
MEAN_ROUNDING = 1e-11
# The content of a claim that is the same on every path, and so is read only once.
CONSTANT = "constant"


class StateReading(NamedTuple):
    """Numbers or matrices from one state. They speak of a `share` of it, and each may be off by `doubt`."""

    values: dict[Hashable, Any]
    share: float = 1.0
    doubt: float = 0.0


class Gauge(ABC):
    """One gauge serves all the paths whose claims have the same content.

    Besides a verdict it gives one number, which `measure` names. By default that is the reading with the key None.
    """

    measure: str = "value"
    # Whether that number falls as noise does harm.
    falls: ClassVar[bool] = True
    # Whether a failure without noise stands where nothing can be read with noise.
    keeps_ideal_failure: ClassVar[bool] = False
    # The number without noise, if that needs no run of its own.
    ideal: float | None = None

    def __init__(self, claim: Claim, run: Execution) -> None:
        self.claim = claim

    @classmethod
    def content_of(cls, claim: Claim) -> Hashable:
        """Equal for claims whose readings belong in one mean."""
        return claim.content

    def work_of(self, claim: Claim) -> int:
        """What making and reading the claim costs on each path, in operations, if that is a lot."""
        return 0

    @abstractmethod
    def read(self, claim: Claim, run: Execution) -> StateReading | None:
        """Reads one path, whose own claim this is. None if its controls cannot hold. May raise `BeyondEngine`."""

    @abstractmethod
    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        """`ideal` is the verdict without noise, if a noiseless run gets here."""

    def value(self, mean: Mean) -> float:
        return float(mean[None])

    def interval(self, mean: Mean) -> tuple[float, float]:
        return mean.interval(None)

    def loss(self, ideal: Mean, mean: Mean) -> float:
        return (self.value(ideal) - self.value(mean)) * (1 if self.falls else -1)

    def value_of_pass(self, closest: object) -> float | None:
        """The ideal number, if it follows from that of the path which came `closest` to failing without noise."""
        return None

    def narrowed(self, mean: Mean) -> Self:
        """A gauge that reads only what sets the number of this mean, and so is cheaper to ask many times."""
        return self

    def too_close(self) -> Judgement:
        message = f"with noise, the {self.measure} is too close to its threshold to tell"
        return Judgement(self.claim, "undecided", message)


class StateGauge(Gauge):
    """A gauge of the state of the targets. Under `ctrl`, it reads the part of the state in which the controls hold."""

    @abstractmethod
    def read_state(self, run: Execution, state: Askable) -> StateReading: ...

    def read(self, claim: Claim, run: Execution) -> StateReading | None:
        if not claim.condition:
            return self.read_state(run, run.state)
        found = share_where(run.state.engine_for(claim.involved), claim.condition)
        if found is None:
            return None
        share, engine = found
        return self.read_state(run, HeldState(engine))._replace(share=share)

    def engine_of(self, state: Askable) -> Engine:
        return state.engine_for(self.claim.targets, self.claim.letters)
