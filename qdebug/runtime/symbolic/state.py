"""The backend that keeps outcomes as symbols, when it is worth trying, and the past of one run that it stands for."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

from qdebug.engines.frame.engine import FrameEngine
from qdebug.engines.frame.state import FramedState, ParityNeeded
from qdebug.engines.interface import Engine
from qdebug.engines.pauli_images import is_clifford
from qdebug.runtime.backend import Simulator
from qdebug.runtime.history import History
from qdebug.runtime.options import Options
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.symbolic.values import Records
from qdebug.runtime.trace import (
    Choice,
    Collapse,
    Event,
    GateEvent,
    Odds,
    Outcome,
    RandomGates,
    events_backwards,
)

_SHORT_RUN = 1000
_FEW_OTHER_GATES = 64
# The most axes of a dense part, and the most amplitudes that all work may touch.
_QUICK, _FULL = (12, 2e6), (24, 2e8)


@dataclass(slots=True, eq=False, repr=False)
class GuardedPauli(RandomGates):
    """X^x · Z^z on one qubit, which acts in the runs where the XOR of `records` is `when`.

    It is not left to chance and has no ordinal. It is a choice so that any backend can replay one run of the trace.
    """

    x: int = 0
    z: int = 0
    records: Records = frozenset()
    when: int = 1


@dataclass(slots=True, eq=False, repr=False)
class OpenParity(Choice):
    """What a path forks on: a parity of the frame's symbols. It is no part of the trace."""

    parity: int


class SymbolicState(Simulator):
    """The state for all outcomes at once; or, given `outcomes`, for that one run. No operation is put off.

    A question to its engine raises `ParityNeeded` if the answer is not the same for all outcomes that are open.
    """

    def __init__(self, options: Options, frame: FramedState, outcomes: dict[Choice, Outcome] | None = None) -> None:
        super().__init__(options, outcomes)
        self.frame = frame
        self._parities: dict[Collapse, int] = {}
        # The odds of each collapse that made a symbol.
        self._chances: dict[Collapse, Odds] = {}

    def copy(self) -> Self:
        twin = super().copy()
        twin.frame, twin._parities, twin._chances = self.frame.copy(), self._parities.copy(), self._chances.copy()
        return twin

    def push(self, event: Event) -> None:
        self.last_event = event
        if type(event) is GateEvent:
            if event.qubits:
                self.frame.apply(event.gate)
        elif isinstance(event, Collapse):
            self._push_collapse(event)
            if not event.parents:
                return
        elif isinstance(event, GuardedPauli):
            self.frame.apply_pauli(event.qubits[0], event.x, event.z, self.parity(event.records) ^ event.when ^ 1)
        else:
            return
        for qubit in event.qubits:
            self._latest[qubit] = event

    def _push_collapse(self, collapse: Collapse) -> None:
        frame, qubit = self.frame, collapse.qubits[0]
        self.choice_count += 1
        earlier = frame.symbols
        parity = self._parities[collapse] = frame.measure(qubit)
        if collapse in self.outcomes:
            frame.fix(parity, self.outcomes[collapse].value)
        elif frame.symbols != earlier and parity & frame.symbols & ~earlier:
            self._chances[collapse] = frame.odds(parity)
        if collapse.is_reset and parity:
            frame.apply_pauli(qubit, 1, 0, parity)

    def parity(self, records: Iterable[Collapse]) -> int:
        parity = 0
        for collapse in records:
            parity ^= self._parities[collapse]
        return parity

    def known(self, parity: int) -> int | None:
        return self.frame.known(parity)

    def reduced(self, parity: int) -> int:
        return self.frame.reduced(parity)

    def value_of(self, parity: int) -> int:
        value = self.frame.known(parity)
        if value is None:
            assert self.last_event
            last = self.last_event
            choice = OpenParity(last.number, None, last.statement, last.frame, None, (), (), (), -1, parity)
            value = self.choose(choice, self.frame.odds(parity))
            self.frame.fix(parity, value)
        return value

    def outcome(self, choice: Choice) -> int:
        assert isinstance(choice, Collapse)
        return self.value_of(self._parities[choice])

    def decide(self, choice: Choice, outcome: Outcome) -> None:
        assert isinstance(choice, OpenParity)
        self.frame.fix(choice.parity, outcome.value)

    def history(self, qubits: QubitTable) -> SymbolicHistory:
        ones = self.frame.example()
        return SymbolicHistory(self.last_event, self.outcomes, 0, qubits, ones, self._parities, self._chances)

    def engine_for(self, qubits: Sequence[int], letters: str = "") -> Engine:
        return FrameEngine(self.options.context, self.frame)

    def surely_entangled(self, qubits: Sequence[int]) -> list[int]:
        try:
            return super().surely_entangled(qubits)
        except ParityNeeded:
            return []


@dataclass(eq=False, repr=False)
class SymbolicHistory(History):
    """The run in which the symbols in `ones` are 1. Every choice has an outcome, worked out when first asked for."""

    ones: int
    parities: dict[Collapse, int]
    chances: dict[Collapse, Odds]

    @property
    def run_key(self) -> Hashable:
        return id(self.path_outcomes), self.ones

    @property
    def is_worth_replaying(self) -> bool:
        """Only a short run is, as each failure has one of its own. A traced parity says more anyway."""
        return not self.broken and (self.last is None or self.last.number < _SHORT_RUN)

    @cached_property
    def outcomes(self) -> dict[Choice, Outcome]:
        found: dict[Choice, Outcome] = {}
        for event in self.events():
            if isinstance(event, Collapse):
                value = (self.parities[event] & self.ones).bit_count() & 1
                # However likely, a chance outcome must not count as certain.
                found[event] = Outcome(
                    value, min(self.chances[event][value], 1 - 1e-16) if event in self.chances else 1
                )
            elif isinstance(event, GuardedPauli):
                found[event] = Outcome(int(sum(found[each].value for each in event.records) % 2 == event.when), 1.0)
        return found

    def replay(self, options: Options) -> Iterator[tuple[Event, Simulator]]:
        state = SymbolicState(options, FramedState(options.context), self.outcomes)
        for event in self.events():
            yield event, state
            state.push(event)

    def all_outcomes(self, options: Options) -> dict[int, int]:
        return {each.ordinal: outcome.value for each, outcome in self.outcomes.items() if isinstance(each, Collapse)}


def is_nearly_clifford(last: Event | None, is_strict: bool = False) -> bool:
    """Whether the trace has few gates that are not Clifford gates, or with `is_strict` none."""
    gates = (event.gate for event in events_backwards(last) if isinstance(event, GateEvent) and event.qubits)
    others = (gate for gate in gates if not is_clifford(gate))
    return next(islice(others, 0 if is_strict else _FEW_OTHER_GATES, None), None) is None


def budgeted_frame(options: Options, is_quick: bool) -> FramedState:
    """An empty frame that refuses work beyond a quick try, or beyond a full one."""
    return FramedState(options.context, *(_QUICK if is_quick else _FULL))
