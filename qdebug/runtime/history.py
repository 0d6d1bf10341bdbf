"""One path's past, kept without its engine, for analyses and for replay."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from qdebug.runtime.backend import Simulator, likeliest
from qdebug.runtime.options import Options
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.state.lazy import QuantumState
from qdebug.runtime.trace import Choice, Collapse, Event, Outcome, events_until


@dataclass(eq=False, repr=False)
class History:
    """The trace up to `last`. Its outcomes are the first `decided` of a dictionary that may have grown since."""

    last: Event | None
    path_outcomes: dict[Choice, Outcome]
    decided: int
    qubits: QubitTable
    # The measurements whose XOR made an assertion fail here, where that is known.
    broken: frozenset[Collapse] | None = field(default=None, kw_only=True)

    @property
    def run_key(self) -> Hashable:
        """Equal for histories of which one is the start of the other, with the same outcomes."""
        return id(self.path_outcomes)

    @property
    def is_worth_replaying(self) -> bool:
        """Whether diagnosis should replay it to look for controls that never hold."""
        return True

    @cached_property
    def outcomes(self) -> dict[Choice, Outcome]:
        """The outcomes of those choices that something had depended on."""
        return dict(islice(self.path_outcomes.items(), self.decided))

    @cached_property
    def chance_outcomes(self) -> list[tuple[Collapse, Outcome]]:
        """The measurements and resets whose outcomes could have been otherwise, in program order."""
        collapses = [(choice, outcome) for choice, outcome in self.outcomes.items() if isinstance(choice, Collapse)]
        return sorted((item for item in collapses if item[1].probability < 1), key=lambda item: item[0].number)

    def events(self) -> list[Event]:
        return events_until(self.last)

    def replay(self, options: Options) -> Iterator[tuple[Event, Simulator]]:
        """Each event with the state just before it. A question may raise `OutcomeNeeded`, if the path never knew."""
        state = QuantumState(options, self.outcomes.copy())
        for event in self.events():
            yield event, state
            state.push(event)

    def all_outcomes(self, options: Options) -> dict[int, int]:
        """An outcome for every choice so far, by ordinal, that replays this path in program order.

        Those that the path left open take their likeliest value.
        """
        state = QuantumState(options, self.outcomes.copy())
        for event in self.events():
            state.push(event)
        state.choose = likeliest
        state.decide_all()
        return {choice.ordinal: outcome.value for choice, outcome in state.outcomes.items()}
