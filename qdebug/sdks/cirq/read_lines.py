"""Noting which Python line makes each Cirq operation."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import cirq

from qdebug.language.source.python import PythonPlace
from qdebug.sdks.reading.places import calling_place, wrap_method

_PLACE = "_qdebug_place"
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


def place_of(operation: Any) -> PythonPlace | None:
    return getattr(operation, _PLACE, None)


@cache
def install() -> None:
    for kind in _OPERATIONS:
        wrap_method(kind, "__init__", _created)
        for name in _REWRITES:
            wrap_method(kind, name, _rewritten)


def _created(original: Callable[..., None], operation: Any, *arguments: Any, **keywords: Any) -> None:
    original(operation, *arguments, **keywords)
    setattr(operation, _PLACE, calling_place())


def _rewritten(original: Callable[..., Any], operation: Any, *arguments: Any, **keywords: Any) -> Any:
    result = original(operation, *arguments, **keywords)
    if isinstance(result, _OPERATIONS) and (place := place_of(operation)):
        setattr(result, _PLACE, place)
    return result
