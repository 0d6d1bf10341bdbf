"""The noisy backend: depolarising errors after each gate, sampled shot by shot."""

from __future__ import annotations

from collections import Counter

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.outputs import Sampler
from qdebug.runtime.trace import GateEvent, events_until

ONE_QUBIT_ERROR = 1e-3
TWO_QUBIT_ERROR = 1e-2
# Up to this width, states are small enough for every waiting group of shots to keep one.
_SHARED_QUBITS = 12

# The Pauli errors that follow each gate of a statement, by the gate's place in it.
_Errors = tuple[tuple[int, tuple[int, ...]], ...]


def error_rate(gate: Gate) -> float:
    """The probability that the gate's qubits are replaced by the fully mixed state."""
    return 0.0 if not gate.qubits else ONE_QUBIT_ERROR if len(gate.qubits) == 1 else TWO_QUBIT_ERROR


class NoisySampler(Sampler):
    """Shots with the same errors so far still run together."""

    def step(self, execution: Execution, shots: int) -> int:
        before = execution.state.last_event
        execution.step()
        events = events_until(execution.state.last_event, -1 if before is None else before.number)
        gates = [event.gate for event in events if isinstance(event, GateEvent)]
        groups: Counter[_Errors] = Counter({(): shots})
        for place, gate in enumerate(gates):
            groups = self._after_gate(groups, place, gate)
        (kept, share), *others = groups.most_common()
        if others and len(execution.state.latest) <= _SHARED_QUBITS:
            execution.state.catch_up()
        for errors, number in others:
            self.waiting.append((_with_errors(execution.copy(), gates, errors), number))
        _with_errors(execution, gates, kept)
        return share

    def _after_gate(self, groups: Counter[_Errors], place: int, gate: Gate) -> Counter[_Errors]:
        split: Counter[_Errors] = Counter()
        for errors, shots in groups.items():
            struck = int(self.random.binomial(shots, error_rate(gate)))
            split[errors] += shots - struck
            for paulis in self.random.integers(4, size=(struck, len(gate.qubits))).tolist() if struck else ():
                split[(*errors, (place, tuple(paulis))) if any(paulis) else errors] += 1
        return +split


def _with_errors(execution: Execution, gates: list[Gate], errors: _Errors) -> Execution:
    """The statement has run, so its gates after the first error are undone, and then done again with the errors."""
    if not errors:
        return execution
    first, by_place = errors[0][0], dict(errors)
    for gate in reversed(gates[first + 1 :]):
        execution.apply(gate.inverse())
    for place in range(first, len(gates)):
        if place > first:
            execution.apply(gates[place])
        for qubit, pauli in zip(gates[place].qubits, by_place.get(place, ()), strict=False):
            if pauli:
                execution.apply(standard_gate("ixyz"[pauli], qubit))
    return execution
