"""Answering one question about a wide state from its own cone, apart from the engine that questions share."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from qdebug.engines.auto import history
from qdebug.engines.auto.history import Event
from qdebug.engines.interface import BeyondEngine, Engine
from qdebug.engines.pauli_images import is_clifford
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.paulis import PauliString
from qdebug.runtime.options import Options
from qdebug.runtime.state.cones import ConeQuestion, needed_events
from qdebug.runtime.trace import Choice, GateEvent, Operation, Outcome

if TYPE_CHECKING:
    from qdebug.engines.frame.pauli_sums import BoundedExpectation, RotatedCircuit


def is_easy(operations: Iterable[Operation]) -> bool:
    """Whether they are cheap to run at any width: Clifford gates, or gates that make no superposition."""
    gates = [operation.gate for operation in operations if isinstance(operation, GateEvent)]
    return all(gate.unitary.images for gate in gates) or all(is_clifford(gate.with_target()) for gate in gates)


def cone_apart(
    qubits: Sequence[int],
    letters: str,
    roots: Iterable[Operation],
    plain: Collection[Operation],
    outcomes: Mapping[Choice, Outcome],
    options: Options,
) -> ConeApart | None:
    events = needed_events(ConeQuestion(qubits, letters), roots, outcomes)
    return None if events is None else ConeApart(events, plain, options)


class ConeApart:
    """`events` are what a question needs of the operations in its plain light cone.

    It `is_smaller` if that is enough less to be worth an engine of its own.
    """

    def __init__(self, events: list[Event], plain: Collection[Operation], options: Options) -> None:
        self.events, self._options = events, options
        self._gates = [event for event in events if isinstance(event, Gate)]
        self.refusal: BeyondEngine | None = None
        self.width = len(history.qubits_of(events))
        plain_width = len({qubit for operation in plain for qubit in operation.qubits})
        self.is_smaller = self.width < plain_width or 2 * len(events) <= len(plain)

    @cached_property
    def engine(self) -> Engine | None:
        """None unless the cone is smaller, and fits. If it does not, `refusal` says why."""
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
        """From a sum of Paulis. Only as the last resort is the sum long, or truncated."""
        return self._circuit.expectation(pauli, is_last_resort) if self._circuit else None

    def marginal(self, qubits: Sequence[int], letters: str) -> Engine | None:
        """From exact sums of Paulis, for a few qubits."""
        from qdebug.engines.frame.pauli_sums import is_few

        return self._circuit.marginal(qubits, letters) if is_few(qubits, letters) and self._circuit else None
