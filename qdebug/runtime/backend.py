"""What stands between the interpreter and the quantum state.

The interpreter gives a backend each event of the trace, and asks it for an outcome only when an expression reads a
measured bit. Until then the bit holds its `Collapse` as a symbol, so a backend may put off, or never make, a choice.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, KeysView, Sequence
from typing import NamedTuple, Self

from qdebug.runtime.trace import Choice, Event, Odds, Operation, Outcome

# Picks the outcome of a choice that is left to chance. It may raise `OutcomeNeeded` instead.
Chooser = Callable[[Choice, Odds], int]


class OutcomeNeeded(Exception):
    """A choice is left to chance and nobody has chosen. Call the backend's `decide`, then ask again."""

    def __init__(self, choice: Choice, odds: Odds) -> None:
        super().__init__(choice, odds)
        self.choice, self.odds = choice, odds


def suspend(choice: Choice, odds: Odds) -> int:
    raise OutcomeNeeded(choice, odds)


def likeliest(_: Choice, odds: Odds) -> int:
    """The first of the likeliest outcomes, so that rounding does not break a tie."""
    most = max(odds)
    return next(value for value, probability in enumerate(odds) if probability >= most - 1e-9)


class Fingerprint(NamedTuple):
    """`value` is equal only for equal states. `name_of` a choice that still waits is alike on every path."""

    value: Hashable
    name_of: Callable[[Choice], Hashable]


class Backend(ABC):
    """Keeps the end of one path's trace and the outcomes decided on it. `outcomes` only grows."""

    def __init__(self, outcomes: dict[Choice, Outcome] | None = None) -> None:
        self.choose: Chooser = suspend
        self.outcomes = outcomes or {}
        self.last_event: Event | None = None
        self.choice_count = 0
        self._latest: dict[int, Operation] = {}

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.outcomes, twin._latest = self.outcomes.copy(), self._latest.copy()
        return twin

    @abstractmethod
    def push(self, event: Event) -> None:
        """Takes the next event of the trace. A backend that adds noise pushes events of its own after it."""

    @abstractmethod
    def outcome(self, choice: Choice) -> int:
        """Asks `choose` if the outcome is still open."""

    def decide(self, choice: Choice, outcome: Outcome) -> None:
        """Fixes an outcome that is still open."""
        self.outcomes[choice] = outcome

    @property
    def touched(self) -> KeysView[int]:
        """The qubits that an operation has acted on. All others are |0>."""
        return self._latest.keys()

    def last_operation(self, qubit: int) -> Operation | None:
        return self._latest.get(qubit)

    def last_operations(self, qubits: Sequence[int]) -> tuple[Operation, ...]:
        """The last operation on each of these qubits that has had one."""
        return tuple(filter(None, map(self._latest.get, qubits)))

    def surely_entangled(self, qubits: Sequence[int]) -> list[int]:
        """Those that are entangled with other qubits than these. None wherever finding out is not cheap."""
        return []

    # What follows is for the explorer.

    def is_made_by_rounding(self) -> bool:
        """Whether the outcomes so far are so unlikely that they have magnified rounding errors into the state."""
        return False

    @property
    def memory(self) -> int:
        """Bytes that `release` would free."""
        return 0

    def release(self) -> None:  # noqa: B027
        """Frees what can be worked out again."""

    def prepare_to_fork(self) -> None:  # noqa: B027
        """Does now the work that each copy would otherwise repeat."""

    def fingerprint(self, ignored: frozenset[int]) -> Fingerprint | None:
        """None keeps a path from being merged. Qubits in `ignored` are left out if they are in a basis state."""
        return None


class Recorder(Backend):
    """Keeps the trace and simulates nothing, so both outcomes of every measurement are possible and equally likely."""

    def push(self, event: Event) -> None:
        self.last_event = event
        if isinstance(event, Operation):
            for qubit in event.qubits:
                self._latest[qubit] = event
            if isinstance(event, Choice):
                self.choice_count += 1

    def outcome(self, choice: Choice) -> int:
        if choice not in self.outcomes:
            self.decide(choice, Outcome(self.choose(choice, (0.5, 0.5)), 0.5))
        return self.outcomes[choice].value
