"""Questions about a wide state.

A question may be answered from a *cone apart*: only the gates that do not commute with it, on an engine of its own or
as a sum of Paulis.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from qdebug.engines.auto import history
from qdebug.engines.auto.history import Event
from qdebug.engines.interface import BeyondEngine, Engine
from qdebug.engines.pauli_images import is_clifford
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.paulis import PauliString, support
from qdebug.runtime.options import Options
from qdebug.runtime.state.cones import ConeQuestion, needed_events
from qdebug.runtime.state.lazy import OWN_ENGINE_QUBITS, QuantumState
from qdebug.runtime.trace import GateEvent, Operation, in_order, light_cone

if TYPE_CHECKING:
    from qdebug.engines.frame.pauli_sums import BoundedExpectation, RotatedCircuit


# Cones apart share no work, so together they may be this many times as long as the trace.
_TRACES_APART = 2
# A cone up to this width is cheap, and only this share of its length counts.
_CHEAP_WIDTH, _CHEAP_SHARE = 22, 1 / 64


@dataclass(slots=True)
class WideQuestions:
    """Chooses between the shared engine and a cone apart for each question. Either may fit where the other does not."""

    # How many operations all cones apart have had so far.
    _spent: float = 0.0
    # The width of the cone that gave the last engine, if one did.
    _last_width: int | None = None

    def engine_for(self, state: QuantumState, qubits: Sequence[int], letters: str) -> Engine:
        self._last_width, cone = None, self._cone(state, qubits, letters)
        if not cone or not (engine := cone.engine):
            try:
                return state.cone_engine(qubits)
            except BeyondEngine:
                cone = cone or self._cone(state, qubits, letters, is_last_resort=True)
                if not cone or not (engine := cone.engine or cone.marginal(qubits, letters)):
                    if cone and cone.refusal:
                        raise cone.refusal from None
                    raise
        self._last_width = cone.width
        return engine

    def expectation(
        self, state: QuantumState, pauli: PauliString, from_engine: Callable[[PauliString], tuple[float, float]]
    ) -> tuple[float, float]:
        """Tries a short sum of Paulis, then an engine, and then a long or truncated sum."""
        qubits, letters = support(pauli), "".join(letter for _, letter in pauli)
        cone = self._cone(state, qubits, letters)
        if cone and cone.width > OWN_ENGINE_QUBITS and (found := cone.expectation(pauli, is_last_resort=False)):
            return found
        try:
            return from_engine(pauli)
        except BeyondEngine:
            cone = cone or self._cone(state, qubits, letters, is_last_resort=True)
            if cone and (found := cone.expectation(pauli, is_last_resort=True)):
                return found
            raise

    def would_be_much_wider(self, state: QuantumState, qubits: Sequence[int]) -> bool:
        """Whether the qubits' whole reduced state needs a wider simulation than the last question, and a costly one."""
        if self._last_width is None:
            return False
        whole = self._cone(state, qubits, "", is_last_resort=True)
        return whole is not None and whole.width > max(_CHEAP_WIDTH, self._last_width)

    def _cone(
        self, state: QuantumState, qubits: Sequence[int], letters: str, is_last_resort: bool = False
    ) -> ConeApart | None:
        """What a question needs from the start. None where the shared engine is likely to be the cheaper way."""
        roots = state.last_operations(qubits)
        reached = state.last_event.number if state.last_event else 0
        is_spent = self._spent > _TRACES_APART * reached and not state.has_refused
        if not is_last_resort and (is_spent or state.has_run(roots)):
            return None
        chance = (choice for choice, outcome in state.outcomes.items() if outcome.probability < 1)
        roots += tuple(choice for choice in chance if choice.number <= reached)
        plain = light_cone(roots)
        plain_width = len({qubit for operation in plain for qubit in operation.qubits})
        is_narrow, cone = plain_width <= OWN_ENGINE_QUBITS, None
        if is_last_resort or not (is_narrow or _is_easy(plain)):
            events = needed_events(ConeQuestion(qubits, letters), roots, state.outcomes)
            cone = None if events is None else ConeApart(events, len(plain), plain_width, state.options)
        is_cheap = is_narrow or (cone and cone.is_smaller and cone.width <= _CHEAP_WIDTH)
        self._spent += len(plain) * (_CHEAP_SHARE if is_cheap else 1)
        return cone


def _is_easy(operations: Iterable[Operation]) -> bool:
    """Whether they are cheap to run at any width: Clifford gates, or gates that entangle nothing."""
    gates = [operation.gate for operation in in_order(operations) if isinstance(operation, GateEvent)]
    if all(gate.unitary.images for gate in gates) or all(is_clifford(gate.with_target()) for gate in gates):
        return True
    return not history.may_entangle(gates, set())


class ConeApart:
    """The `events` that one question needs, out of the operations in its plain light cone.

    It `is_smaller` if that is enough less to be worth an engine of its own.
    """

    def __init__(self, events: list[Event], plain_length: int, plain_width: int, options: Options) -> None:
        self.events, self._options = events, options
        self._gates = [event for event in events if isinstance(event, Gate)]
        self.refusal: BeyondEngine | None = None
        self.width = len(history.qubits_of(events))
        self.is_smaller = self.width < plain_width or 2 * len(events) <= plain_length

    @cached_property
    def engine(self) -> Engine | None:
        """An engine that has run the cone, if that is smaller and fits. If it does not fit, `refusal` says why."""
        if not self.is_smaller:
            return None
        engine = self._options.new_engine()
        engine.foresee(len(self._gates))
        self._options.expect(len(self._gates))
        try:
            history.replay(engine, self.events, keeps_idle_qubits=True)
        except BeyondEngine as refusal:
            self.refusal = refusal
            return None
        return engine

    @cached_property
    def _circuit(self) -> RotatedCircuit | None:
        """The cone as rotations about Paulis. None unless it holds only gates and the engine is `auto`."""
        from qdebug.engines.frame.pauli_sums import RotatedCircuit

        if self._options.engine != "auto" or len(self._gates) < len(self.events):
            return None
        return RotatedCircuit.of(self._gates, self._options.context)

    def expectation(self, pauli: PauliString, is_last_resort: bool) -> BoundedExpectation | None:
        """An expectation from a sum of Paulis. Only as the last resort is the sum long, or truncated."""
        return self._circuit.expectation(pauli, is_last_resort) if self._circuit else None

    def marginal(self, qubits: Sequence[int], letters: str) -> Engine | None:
        """An engine with the state of a few qubits, from exact sums of Paulis."""
        from qdebug.engines.frame.pauli_sums import is_few

        return self._circuit.marginal(qubits, letters) if is_few(qubits, letters) and self._circuit else None
