"""Keeping assertions through Cirq's transformations, which drop tags and treat an identity as nothing.

Cirq has no extension point for this, so `install` wraps the functions concerned. Each wrapper passes an operation or a
circuit without assertions straight through.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import cirq
import sympy
from cirq.transformers import transformer_api

from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.sdks.cirq.carrier import carried_by, nested_operations, number_template, without
from qdebug.sdks.following.hooks import Original, after_import, wrap_method
from qdebug.sdks.markers.carrier import dropped_by_import
from qdebug.sdks.markers.marker import Carried, Marker, as_comment, as_lost, from_label, names_used
from qdebug.sdks.markers.templates import CLASSICAL, classical_name

# These move nothing across an operation that they are told to ignore. Any other may change the state at an assertion.
_RESPECTFUL = frozenset(
    {
        "align_left",
        "align_right",
        "drop_empty_moments",
        "drop_negligible_operations",
        "eject_phased_paulis",
        "eject_z",
        "expand_composite",
        "merge_k_qubit_unitaries",
        "merge_single_qubit_gates_to_phased_x_and_z",
        "merge_single_qubit_gates_to_phxz",
        "merge_single_qubit_moments_to_phxz",
        "stratified_circuit",
        "synchronize_terminal_measurements",
    }
)


@cache
def install() -> None:
    wrap_method(cirq.Moment, "_with_measurement_key_mapping_", _with_keys)
    wrap_method(cirq.TaggedOperation, "_is_parameterized_", _is_parameterized)
    wrap_method(cirq.TaggedOperation, "_parameter_names_", _parameter_names)
    wrap_method(cirq.TaggedOperation, "_resolve_parameters_", _resolve_parameters)
    wrap_method(transformer_api, "_transform_and_log", _transform)
    wrap_method(cirq.TaggedOperation, "__pow__", _power)
    wrap_method(cirq.TaggedOperation, "controlled_by", _controlled_by)
    wrap_method(cirq.TaggedOperation, "with_classical_controls", _with_classical_controls)
    wrap_method(cirq.TaggedOperation, "_decompose_with_context_", _decompose)
    wrap_method(cirq.TaggedOperation, "_qasm_", _qasm)
    wrap_method(cirq.ClassicallyControlledOperation, "_qasm_", _conditional_qasm)
    after_import("cirq.contrib.qasm_import._parser", lambda module: wrap_method(module.QasmParser, "parse", _parse))


def _tagged(operation: Any, carried: Sequence[Carried]) -> Any:
    return operation.with_tags(*(each.text for each in carried))


def _power(original: Original, operation: Any, exponent: Any) -> Any:
    result, carried = original(operation, exponent), carried_by(operation)
    if not carried or result is NotImplemented:
        return result
    if exponent == -1:
        carried = [each.inverse() if isinstance(each, Marker) else each for each in carried]
    elif exponent != 1:
        carried = [as_lost(each, "it was raised to a power") for each in carried]
    return _tagged(result, carried)


def _controlled_by(original: Original, operation: Any, *controls: Any, control_values: Any = None) -> Any:
    result, carried = original(operation, *controls, control_values=control_values), carried_by(operation)
    if not carried or not controls:
        return result
    if any(isinstance(each, Marker) for each in carried):
        return cirq.ControlledOperation(controls, operation, control_values)
    return _tagged(result, carried)


def _with_classical_controls(original: Original, operation: Any, *conditions: Any) -> Any:
    if conditions and carried_by(operation):
        return cirq.ClassicallyControlledOperation(operation, conditions)
    return original(operation, *conditions)


def _decompose(original: Original, operation: Any, **keywords: Any) -> Any:
    """An identity decomposes into nothing, so a phase of 1 takes its record."""
    parts, carried = original(operation, **keywords), carried_by(operation)
    if not carried or parts is None or parts is NotImplemented:
        return parts
    first, *rest = list(cirq.flatten_to_ops(parts)) or [cirq.global_phase_operation(1)]
    return [_tagged(first, [as_lost(each, "`cirq.decompose` removed it") for each in carried]), *rest]


def _qasm(original: Original, operation: Any, args: Any) -> str | None:
    text: str | None = original(operation, args)
    carried = carried_by(operation)
    if text is None or not carried:
        return text
    operands = [args.format("{0}", qubit) for qubit in operation.qubits]
    return text + "".join(f"{as_comment(each, operands, big_endian=True)}\n" for each in carried)


def _conditional_qasm(original: Original, operation: Any, args: Any) -> Any:
    """A comment cannot stand under a condition."""
    inner = operation.without_classical_controls()
    carried = carried_by(inner)
    if not carried:
        return original(operation, args)
    reason = "the OpenQASM export cannot put it under a condition"
    comments = "".join(f"// {as_lost(each, reason).text}\n" for each in carried)
    if any(isinstance(each, Marker) for each in carried):
        return comments
    text = original(inner.untagged.with_classical_controls(*operation.classical_controls), args)
    return text and text + comments


def _parse(original: Original, parser: Any, qasm: str) -> Any:
    result = original(parser, qasm)
    if losses := dropped_by_import(qasm):
        result.circuit = _recorded(result.circuit, losses, ())
    return result


def _census(circuit: Any) -> Counter[tuple[Carried, frozenset[tuple[Any, int]]]]:
    """Each assertion with how often each qubit was measured or reset before it, since that affects other qubits too."""
    found = Counter[tuple[Carried, frozenset[tuple[Any, int]]]]()
    measured = Counter[Any]()
    for outer in circuit.all_operations():
        for operation in nested_operations(outer):
            for carried in carried_by(operation):
                found[carried, frozenset(measured.items() if isinstance(carried, Marker) else ())] += 1
            if isinstance(operation.gate, (cirq.MeasurementGate, cirq.PauliMeasurementGate, cirq.ResetChannel)):
                measured.update(operation.qubits)
    return found


def _transform(
    original: Original, is_deep: bool, function: Any, name: str, circuit: Any, extracted: Any, **keywords: Any
) -> Any:
    """Every function and class that is decorated with `cirq.transformer` runs through here."""
    before = _census(circuit)
    if not before:
        return original(is_deep, function, name, circuit, extracted, **keywords)
    qubits = sorted(circuit.all_qubits())
    if name in _RESPECTFUL and function.__module__.startswith("cirq."):
        context = extracted or cirq.TransformerContext()
        labels = {carried.text for carried, _ in before if isinstance(carried, Marker)}
        extracted = keywords["context"] = replace(context, tags_to_ignore=(*context.tags_to_ignore, *labels))
    else:
        circuit = without(circuit, lambda _: True)
    result = original(is_deep, function, name, circuit, extracted, **keywords)
    missing = dict.fromkeys(carried for carried, _ in before - _census(result))
    if not missing:
        return result
    losses = [as_lost(each, f"`{name}` cannot keep it") for each in missing]
    return _recorded(without(result, missing.__contains__), losses, qubits)


def _recorded(circuit: Any, losses: Sequence[LostAssertion], qubits: Sequence[Any]) -> Any:
    """The records go on the first operation. If the transformer left no qubit, they keep one of the former `qubits`."""
    result = circuit.unfreeze(copy=True)
    if not result.all_qubits():
        result.append(cirq.I(qubits[0]) if qubits else cirq.global_phase_operation(1))
    index, first = next(iter(result.findall_operations(lambda _: True)))
    result[index] = cirq.Moment(_tagged(each, losses) if each is first else each for each in result[index])
    return result if isinstance(circuit, cirq.Circuit) else result.freeze()


# A tag is only text, so the names in it are changed here where Cirq renames keys or resolves parameters.


def _renamed(operation: Any, change: Callable[[str], str | None]) -> Any:
    markers = {tag: each for tag in operation.tags if isinstance(each := from_label(tag), Marker)}
    if not markers:
        return operation
    tags = [markers[tag].renamed(change).text if tag in markers else tag for tag in operation.tags]
    return operation.untagged.with_tags(*tags)


def _with_keys(original: Original, moment: Any, key_map: Mapping[str, str]) -> Any:
    def change(name: str) -> str | None:
        key, _, place = name.removeprefix(CLASSICAL).rpartition("[")
        return classical_name(f"{key_map[key]}[{place}") if name.startswith(CLASSICAL) and key in key_map else None

    result = original(moment, key_map)
    operations = [_renamed(each, change) for each in result]
    return result if all(new is old for new, old in zip(operations, result, strict=True)) else cirq.Moment(operations)


def _symbols(operation: Any) -> set[str]:
    markers = (each for tag in operation.tags if isinstance(tag, str) and "`" in tag and (each := from_label(tag)))
    return {name for name in names_used(markers) if not name.startswith(CLASSICAL)}


def _is_parameterized(original: Original, operation: Any) -> bool:
    return bool(original(operation) or _symbols(operation))


def _parameter_names(original: Original, operation: Any) -> set[str]:
    return {*original(operation), *_symbols(operation)}


def _resolve_parameters(original: Original, operation: Any, resolver: Any, recursive: bool) -> Any:
    result, symbols = original(operation, resolver, recursive), _symbols(operation)
    values = {name: f"({number_template(resolver.value_of(sympy.Symbol(name), recursive))})" for name in symbols}
    return _renamed(result, values.get) if values else result
