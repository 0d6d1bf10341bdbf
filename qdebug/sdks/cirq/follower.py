"""Following Cirq's circuits through a script, for the ledger."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import cirq

from qdebug.sdks.cirq.carrier import carried_by, nested_operations
from qdebug.sdks.following import ledger as notes
from qdebug.sdks.following.hooks import after_import
from qdebug.sdks.following.ledger import Inputs, Ledger, follow
from qdebug.sdks.markers.marker import Carried

_ARITHMETIC = "__add__ __radd__ __iadd__ __mul__ __rmul__ __imul__"


@cache
def install() -> None:
    for kind in (cirq.AbstractCircuit, cirq.Circuit, cirq.FrozenCircuit):
        follow(kind, "__init__", notes.created)
        follow(kind, f"append insert zip concat_ragged {_ARITHMETIC}", notes.combined)
        follow(kind, "copy freeze unfreeze transform_qubits", notes.copied)
        follow(kind, "_resolve_parameters_", _bound)
        follow(kind, "__pow__", notes.mirrored)
        follow(kind, "to_op", notes.wrapped)
        follow(kind, "to_qasm save_qasm", notes.exported)
    follow(cirq.CircuitOperation, "__init__", _wrapped)
    follow(cirq, "qasm", notes.exported)
    after_import("cirq.contrib.qasm_import.qasm", lambda module: follow(module, "circuit_from_qasm", notes.imported))


def copy(circuit: Any) -> Any:
    return circuit.unfreeze(copy=True)


def is_same(one: Any, other: Any) -> bool:
    return len(one) == len(other) and all(ours is theirs for ours, theirs in zip(one, other, strict=True))


def carried_in(circuit: Any) -> Iterator[Carried]:
    for outer in circuit.all_operations():
        for operation in nested_operations(outer):
            yield from carried_by(operation)


def runs_in(device: object, arguments: Mapping[str, Any]) -> Iterator[tuple[Any, Iterable[Inputs]]]:
    circuits = list(notes.circuits_in(arguments.values(), depth=1))
    sweeps = arguments.get("params_list") or [arguments.get("params", arguments.get("param_resolver"))] * len(circuits)
    for circuit, sweep in zip(circuits, sweeps, strict=False):
        yield circuit, _bindings(circuit, sweep)


def _bindings(circuit: Any, sweep: Any) -> Iterator[Inputs]:
    names = sorted(cirq.parameter_names(circuit))
    for resolver in cirq.to_resolvers(sweep if names else None):
        values = {name: resolver.value_of(name) for name in names}
        yield {name: float(value) for name, value in values.items() if not cirq.is_parameterized(value)}


def _bound(ledger: Ledger, result: Any, circuit: Any, /, *_: Any, **__: Any) -> None:
    if result is not circuit:
        ledger.note_derived(result, circuit, "bound")


def _wrapped(ledger: Ledger, _: object, operation: Any, /, *__: Any, **___: Any) -> None:
    ledger.note_use(operation.circuit, "composed")
