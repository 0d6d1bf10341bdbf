"""In a Cirq circuit, an assertion is a tagged identity in a moment of its own.

The record of a lost assertion is a tag on any operation, so that it adds nothing that a device could refuse.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import cirq

from qdebug.sdks.reading.builder import Unsupported
from qdebug.sdks.reading.markers import Carried, Marker, from_label


def qubit(circuit: Any, given: Any) -> Any:
    if not isinstance(given, cirq.Qid) or given.dimension != 2:
        raise Unsupported(f"{given!r} is not a Cirq qubit")
    return given


def aligned(expected: Any, targets: list[Any]) -> tuple[Any, list[Any]]:
    """A circuit on the targets themselves keeps its qubits; one on other qubits is matched in sorted order."""
    if not expected.all_qubits() <= set(targets):
        return expected, targets
    return expected.unfreeze() + cirq.I.on_each(targets), sorted(targets)


def append(circuit: Any, marker: Marker, targets: Sequence[Any]) -> None:
    """It spans all qubits so far, or Cirq would slide a later measurement of another qubit in front of it."""
    if not isinstance(circuit, cirq.Circuit):
        raise Unsupported("a frozen circuit cannot take an assertion", "add it before calling `freeze`")
    qubits = list(dict.fromkeys([*targets, *sorted(circuit.all_qubits())]))
    circuit.append(cirq.Moment(cirq.identity_each(*qubits).with_tags(marker.text)))


def strip(circuit: Any) -> Any:
    result = without(circuit, lambda _: True)
    return result.copy() if isinstance(result, cirq.Circuit) else result


def carried_by(operation: Any) -> list[Carried]:
    return [carried for tag in operation.tags if (carried := from_label(tag))]


def without(circuit: Any, is_unwanted: Callable[[Carried], bool]) -> Any:
    """The circuit without those assertions and records, at any depth. One that has none is returned as it is."""
    stretches: list[list[Any]] = [[]]
    is_changed = False
    for moment in circuit:
        operations = [_operation_without(operation, is_unwanted) for operation in moment]
        if all(new is old for new, old in zip(operations, moment, strict=True)):
            stretches[-1].append(moment)
            continue
        is_changed = True
        if kept := [operation for operation in operations if operation is not None]:
            stretches[-1].append(cirq.Moment(kept))
        else:
            stretches.append([])
    if not is_changed:
        return circuit
    result = cirq.Circuit(stretches[0])
    for stretch in map(cirq.Circuit, stretches[1:]):
        # Operations that only the assertion held back slide forwards. Moments that the user laid out stay.
        is_packed = cirq.Circuit(stretch.all_operations()) == stretch
        result.append(stretch.all_operations() if is_packed else stretch)
    if tags := getattr(circuit, "tags", ()):
        result = result.with_tags(*tags)
    return result if isinstance(circuit, cirq.Circuit) else result.freeze()


def _operation_without(operation: Any, is_unwanted: Callable[[Carried], bool]) -> Any:
    """None if nothing is left of it."""
    if isinstance(operation, cirq.TaggedOperation):
        unwanted = {tag: each for tag in operation.tags if (each := from_label(tag)) and is_unwanted(each)}
        if any(isinstance(each, Marker) for each in unwanted.values()):
            return None
        inner = _operation_without(operation.untagged, is_unwanted)
        if inner is operation.untagged and not unwanted:
            return operation
        return inner and inner.with_tags(*(tag for tag in operation.tags if tag not in unwanted))
    if isinstance(operation, cirq.CircuitOperation):
        body = without(operation.circuit, is_unwanted)
        if body is operation.circuit:
            return operation
        mapped = {old: new for old, new in operation.qubit_map.items() if old in body.all_qubits()}
        return operation.replace(circuit=body, qubit_map=mapped)
    wrapped = inner_operation(operation)
    inner = wrapped and _operation_without(wrapped, is_unwanted)
    if inner is wrapped:
        return operation
    if inner is None:
        return None
    if isinstance(operation, cirq.ControlledOperation):
        return cirq.ControlledOperation(operation.controls, inner, operation.control_values)
    return inner.with_classical_controls(*operation.classical_controls)


def inner_operation(operation: Any) -> Any:
    """What quantum or classical controls apply to, or None."""
    if isinstance(operation, cirq.ControlledOperation):
        return operation.sub_operation
    if isinstance(operation, cirq.ClassicallyControlledOperation):
        return operation.without_classical_controls()
    return None
