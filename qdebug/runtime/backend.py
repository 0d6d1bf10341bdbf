"""What stands between the interpreter and the quantum state.

The interpreter gives a backend each event of the trace, and asks it for an outcome only when an expression reads a
measured bit. Until then the bit holds its `Collapse` as a symbol, so a backend may put off, or never make, a choice.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, KeysView, Sequence
from typing import NamedTuple, Self

import numpy as np

from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine
from qdebug.language.gates.paulis import PauliString, support
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Choice, Collapse, Event, GateEvent, Odds, Operation, Outcome, events_until

# Up to this many qubits, simulating more than a light cone costs little.
NARROW = 20
# Impurity up to this is rounding.
_PURE = 1e-13
_PURITY_QUBITS = 6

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
    """`value` is equal only for equal states. `name_of` gives an undecided choice the same name on every path."""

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

    def push(self, event: Event) -> None:
        """Takes the next event of the trace."""
        self.last_event = event
        if isinstance(event, Operation):
            for qubit in event.qubits:
                self._latest[qubit] = event
            if isinstance(event, Choice):
                self.choice_count += 1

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
        """Which of these qubits are entangled with others. Empty if finding out is costly or needs an outcome."""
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
        """A value by which paths with equal states are merged; None keeps this one apart.

        Qubits in `ignored` are left out if they are in a basis state.
        """
        return None


class Recorder(Backend):
    """Keeps the trace and simulates nothing, so both outcomes of every measurement are possible and equally likely."""

    def outcome(self, choice: Choice) -> int:
        if choice not in self.outcomes:
            self.decide(choice, Outcome(self.choose(choice, (0.5, 0.5)), 0.5))
        return self.outcomes[choice].value


class Simulator(Backend):
    """A backend that has a quantum state, and answers a question by giving an engine.

    Ask that engine at once, and change only a copy of it. `phase` is that of uncontrolled `gphase` statements,
    which no engine sees.
    """

    def __init__(self, options: Options, outcomes: dict[Choice, Outcome] | None = None) -> None:
        super().__init__(outcomes)
        self.options = options
        self.phase = 1 + 0j

    @property
    def is_narrow(self) -> bool:
        return len(self._latest) <= NARROW

    @abstractmethod
    def engine_for(self, qubits: Sequence[int], letters: str = "") -> Engine:
        """An engine in which these qubits have their true reduced state.

        Every past measurement that they may be correlated with is decided first. With `letters`, one of X, Y and Z
        for each qubit, only the outcomes of measuring those Paulis are true, which may need far fewer gates.
        """

    def expectation(self, pauli: PauliString) -> tuple[float, float]:
        """The expectation of a product of Paulis, and a bound on what truncation may have changed it by."""
        engine = self.engine_for(support(pauli), "".join(letter for _, letter in pauli))
        return engine.expectation(pauli), 2 * engine.error

    def engine_to_explain(self, qubits: Sequence[int]) -> Engine | None:
        """After `engine_for` with letters, an engine with the whole reduced state. None if that costs too much."""
        try:
            return self.engine_for(qubits)
        except BeyondEngine:
            return None

    def cone_engine(self, qubits: Sequence[int]) -> Engine:
        """As `engine_for`, but averaged over the undecided measurements outside these qubits' light cone."""
        return self.engine_for(qubits)

    def whole_engine(self) -> Engine:
        """An engine with the whole state. Every measurement that it depends on is decided first."""
        return self.engine_for(list(self._latest))

    def engine_before(self, collapses: Sequence[Collapse]) -> Engine:
        """An engine that is about to undergo these collapses. Those that get an outcome on the way are past."""
        return self.engine_for([collapse.qubits[0] for collapse in collapses])

    def undecided_near(self, qubits: Sequence[int]) -> list[Choice]:
        """The choices that were put off, and that gates link with these qubits."""
        return []

    def decide_all(self) -> None:
        """Decides every choice so far, in order."""
        for event in events_until(self.last_event):
            if isinstance(event, Choice):
                self.outcome(event)

    def catch_up(self) -> None:
        """Runs all that was put off and needs no new outcome, so that copies do not each run it."""

    def surely_entangled(self, qubits: Sequence[int]) -> list[int]:
        qubits = [qubit for qubit in qubits if isinstance(self._latest.get(qubit), GateEvent)]
        if not self.is_narrow or not 0 < len(qubits) <= _PURITY_QUBITS:
            return []
        choose, self.choose = self.choose, suspend
        try:
            engine = self.cone_engine(qubits)
            if is_pure(engine, qubits) or self.undecided_near(qubits):
                return []
            return entangled_outside(engine, qubits)
        except (OutcomeNeeded, BeyondEngine):
            return []
        finally:
            self.choose = choose


def entangled_outside(engine: Engine, qubits: Sequence[int]) -> list[int]:
    """Which of some qubits, that have no pure state together, are entangled with others. All if that is unknown."""
    if len(qubits) == 1:
        return list(qubits)
    members, is_linked = set(qubits), dict[int, bool]()
    try:
        for qubit in qubits:
            if qubit not in is_linked:
                group = [qubit, *engine.entangled_with(qubit)]
                is_linked.update(dict.fromkeys(group, not members.issuperset(group)))
    except BeyondEngine:
        return list(qubits)
    return [qubit for qubit in qubits if is_linked[qubit]] or list(qubits)


def is_pure(engine: Engine, qubits: Sequence[int]) -> bool:
    """Whether the qubits have a pure state together. Many qubits count as pure only if each of them is."""
    if len(qubits) > _PURITY_QUBITS:
        return all(is_pure(engine, [qubit]) for qubit in qubits)
    state = engine.reduced_state(qubits)
    return bool(np.trace(state).real ** 2 - np.vdot(state, state).real <= _PURE)


def blocking_controls(engine: Engine, condition: dict[int, int]) -> list[int] | None:
    """The controls that cannot be satisfied, each taken alone; None if all may be satisfied at once."""
    if (quick := engine.probability_range(condition, may_count=False)) and quick.value:
        return None
    if engine.probability(condition) > IMPOSSIBLE or engine.error**2 > IMPOSSIBLE:
        return None
    return [q for q, value in condition.items() if len(condition) == 1 or engine.probability({q: value}) <= IMPOSSIBLE]
