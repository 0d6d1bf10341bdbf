"""The noisy backend: a depolarising error may follow each gate."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import product

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.state import QuantumState
from qdebug.runtime.trace import Event, GateEvent, Odds, RandomGates

ONE_QUBIT_ERROR = 1e-3
TWO_QUBIT_ERROR = 1e-2
# A gate on more qubits than this has too many Pauli errors to list, so they are drawn a qubit at a time.
_LISTED_QUBITS = 3


def error_rate(gate: Gate) -> float:
    """The probability that the gate's qubits are replaced by the fully mixed state."""
    return 0.0 if not gate.qubits else ONE_QUBIT_ERROR if len(gate.qubits) == 1 else TWO_QUBIT_ERROR


class DepolarisingState(QuantumState):
    """Puts a choice of Pauli errors into the trace after each gate."""

    def push(self, event: Event) -> None:
        super().push(event)
        if not isinstance(event, GateEvent) or not event.qubits:
            return
        qubits, rate = event.qubits, error_rate(event.gate)
        if len(qubits) <= _LISTED_QUBITS:
            self._push_errors(qubits, _odds(len(qubits), rate), _paulis(qubits))
            return
        struck = self._push_errors(qubits, (1 - rate, rate), ((), ()))
        for qubit in qubits:
            self._push_errors((qubit,), _odds(1, 1.0), _paulis((qubit,)), struck)

    def _push_errors(
        self, qubits: tuple[int, ...], odds: Odds, errors: Sequence[Sequence[Gate]], after: RandomGates | None = None
    ) -> RandomGates:
        last = self.last_event
        assert last is not None
        place = last.number + 1, last, last.statement, last.frame, last.guard, ()
        noise = RandomGates(*place, qubits, self.last_operations(qubits), self.choice_count, odds, errors, after)
        super().push(noise)
        return noise


@cache
def _odds(qubits: int, rate: float) -> Odds:
    """The fully mixed state is what an even choice among all Pauli strings gives, the identity among them."""
    each = rate / 4**qubits
    return (1 - rate + each, *[each] * (4**qubits - 1))


@lru_cache(maxsize=4096)
def _paulis(qubits: tuple[int, ...]) -> list[list[Gate]]:
    choices = [[[], *([standard_gate(name, qubit)] for name in "xyz")] for qubit in qubits]
    return [[gate for part in string for gate in part] for string in product(*choices)]
