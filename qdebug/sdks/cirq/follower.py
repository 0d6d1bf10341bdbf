"""Following Cirq through a script: where each circuit goes, and which Python line adds each operation.

Each operation keeps its own place.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import cirq

from qdebug.language.source.python import PythonPlace
from qdebug.sdks.following import ledger as notes
from qdebug.sdks.following.follower import Follower
from qdebug.sdks.following.hooks import Original, after_import, wrap_method
from qdebug.sdks.following.ledger import Inputs, Ledger, follow
from qdebug.sdks.following.places import calling_place, is_called_by_user, place_of, set_place

_ARITHMETIC = "__add__ __radd__ __iadd__ __mul__ __rmul__ __imul__"
_OPERATIONS = (
    cirq.GateOperation,
    cirq.ControlledOperation,
    cirq.ClassicallyControlledOperation,
    cirq.TaggedOperation,
    cirq.CircuitOperation,
    cirq.PauliString,
    cirq.SingleQubitPauliStringGateOperation,
    cirq.PauliStringPhasor,
)
# What these return is the same operation to its author, on other qubits, keys or values.
_REWRITES = (
    "with_qubits",
    "_resolve_parameters_",
    "_with_measurement_key_mapping_",
    "_with_key_path_prefix_",
    "_with_rescoped_keys_",
)


class CirqFollower(Follower):
    def install(self) -> None:
        _note_lines()
        _follow_circuits()

    def copy(self, circuit: Any) -> Any:
        return circuit.unfreeze(copy=True)

    def is_same(self, one: Any, other: Any) -> bool:
        return len(one) == len(other) and all(ours is theirs for ours, theirs in zip(one, other, strict=True))

    def runs_in(self, device: object, arguments: Mapping[str, Any]) -> Iterator[tuple[Any, Iterable[Inputs]]]:
        circuits = list(notes.circuits_in(arguments.values(), depth=1))
        sweeps = arguments.get("params_list") or [arguments.get("params", arguments.get("param_resolver"))] * len(
            circuits
        )
        for circuit, sweep in zip(circuits, sweeps, strict=False):
            yield circuit, _bindings(circuit, sweep)


@cache
def _follow_circuits() -> None:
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


# The line of each operation.


@cache
def _note_lines() -> None:
    for kind in _OPERATIONS:
        wrap_method(kind, "__init__", _created)
        for name in _REWRITES:
            wrap_method(kind, name, _rewritten)
        wrap_method(kind, "__pow__", _raised)
        wrap_method(kind, "controlled_by", _changed)
    for kind in (cirq.Circuit, cirq.FrozenCircuit):
        for name in ("__init__", "append", "insert", "__add__", "__iadd__"):
            wrap_method(kind, name, _added)


def _created(original: Original, operation: Any, *arguments: Any, **keywords: Any) -> None:
    original(operation, *arguments, **keywords)
    set_place(operation, calling_place())


def _rewritten(original: Original, operation: Any, *arguments: Any, **keywords: Any) -> Any:
    result = original(operation, *arguments, **keywords)
    if isinstance(result, _OPERATIONS) and (place := place_of(operation)):
        set_place(result, place)
    return result


def _raised(original: Original, operation: Any, exponent: Any, *arguments: Any) -> Any:
    """Any other power than the inverse is a new operation, made where its exponent stands."""
    if isinstance(exponent, (int, float)) and exponent == -1:
        return _changed(original, operation, exponent, *arguments)
    return original(operation, exponent, *arguments)


def _changed(original: Original, operation: Any, *arguments: Any, **keywords: Any) -> Any:
    result, place, here = original(operation, *arguments, **keywords), place_of(operation), calling_place()
    if isinstance(result, _OPERATIONS) and result is not operation and place and here and not _is_within(place, here):
        set_place(result, place.moved_by(here))
    return result


def _added(original: Original, circuit: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if arguments and is_called_by_user() and (here := calling_place()):
        arguments = _moved(arguments, here)
    return original(circuit, *arguments, **keywords)


def _moved(tree: Any, here: PythonPlace) -> Any:
    """One operation may stand in many circuits, so each gets an equal copy that knows the line that put it there."""
    if isinstance(tree, _OPERATIONS):
        place = place_of(tree)
        if place is None or _is_within(place, here):
            return tree
        twin = copy.copy(tree)
        set_place(twin, place.moved_by(here))
        return twin
    if type(tree) in (list, tuple):
        return type(tree)(_moved(each, here) for each in tree)
    if getattr(tree, "tags", ()):
        return tree
    if type(tree) is cirq.Moment:
        return cirq.Moment(_moved(tree.operations, here))
    if type(tree) in (cirq.Circuit, cirq.FrozenCircuit):
        return type(tree).from_moments(*(_moved(moment, here) for moment in tree))
    return tree


def _is_within(place: PythonPlace, here: PythonPlace) -> bool:
    """Whether the expression that is running has made or moved the operation already."""
    for each in (place.moves[-1] if place.moves else place).stack:
        if each.source is here.source and here.start <= each.start and each.end <= here.end:
            return True
    return False
