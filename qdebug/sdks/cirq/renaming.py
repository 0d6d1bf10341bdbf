"""Keeping the names in assertions right where Cirq renames keys or resolves parameters. A tag is only text."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import cirq
import sympy

from qdebug.sdks.cirq.assertions import number
from qdebug.sdks.reading.markers import Marker, from_label
from qdebug.sdks.reading.templates import CLASSICAL, classical_name, names_in
from qdebug.sdks.reading.wrapping import wrap_method

_Original = Callable[..., Any]


def install() -> None:
    wrap_method(cirq.Moment, "_with_measurement_key_mapping_", _with_keys)
    wrap_method(cirq.TaggedOperation, "_is_parameterized_", _is_parameterized)
    wrap_method(cirq.TaggedOperation, "_parameter_names_", _parameter_names)
    wrap_method(cirq.TaggedOperation, "_resolve_parameters_", _resolve_parameters)


def _renamed(operation: Any, change: Callable[[str], str | None]) -> Any:
    markers = {tag: each for tag in operation.tags if isinstance(each := from_label(tag), Marker)}
    if not markers:
        return operation
    tags = [markers[tag].renamed(change).text if tag in markers else tag for tag in operation.tags]
    return operation.untagged.with_tags(*tags)


def _with_keys(original: _Original, moment: Any, key_map: Mapping[str, str]) -> Any:
    def change(name: str) -> str | None:
        key, _, place = name.removeprefix(CLASSICAL).rpartition("[")
        return classical_name(f"{key_map[key]}[{place}") if name.startswith(CLASSICAL) and key in key_map else None

    result = original(moment, key_map)
    operations = [_renamed(each, change) for each in result]
    return result if all(new is old for new, old in zip(operations, result, strict=True)) else cirq.Moment(operations)


def _symbols(operation: Any) -> set[str]:
    markers = (each for tag in operation.tags if isinstance(tag, str) and "`" in tag and (each := from_label(tag)))
    names = (name for each in markers if isinstance(each, Marker) for name in names_in(each.state))
    return {name for name in names if not name.startswith(CLASSICAL)}


def _is_parameterized(original: _Original, operation: Any) -> bool:
    return bool(original(operation) or _symbols(operation))


def _parameter_names(original: _Original, operation: Any) -> set[str]:
    return {*original(operation), *_symbols(operation)}


def _resolve_parameters(original: _Original, operation: Any, resolver: Any, recursive: bool) -> Any:
    result, symbols = original(operation, resolver, recursive), _symbols(operation)
    values = {name: f"({number(resolver.value_of(sympy.Symbol(name), recursive))})" for name in symbols}
    return _renamed(result, values.get) if values else result
