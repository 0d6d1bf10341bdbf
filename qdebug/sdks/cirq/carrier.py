"""In a Cirq circuit, an assertion is a tagged identity in a moment of its own.

The record of a lost assertion is a tag on any operation, so that it adds nothing that a device could refuse.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import cirq
import sympy

from qdebug.sdks.cirq.gates import sympy_formula
from qdebug.sdks.cirq.keys import Keys
from qdebug.sdks.markers.carrier import Carrier
from qdebug.sdks.markers.marker import Carried, Marker, from_label
from qdebug.sdks.markers.templates import Members, PauliTerm, classical_name, joined, own_name
from qdebug.sdks.sdk import Unsupported

_NUMBERED = re.compile(r"(\w*?[^\W\d_])[_\[(]?(\d+)[\])]?")


class CirqCarrier(Carrier):
    def append(self, circuit: Any, marker: Marker, targets: Sequence[Any]) -> None:
        """It spans all qubits so far, or Cirq would slide a later measurement of another qubit in front of it."""
        if not isinstance(circuit, cirq.Circuit):
            raise Unsupported("a frozen circuit cannot take an assertion", "add it before calling `freeze`")
        qubits = list(dict.fromkeys([*targets, *sorted(circuit.all_qubits())]))
        if not qubits:
            raise Unsupported("a circuit without qubits cannot take an assertion")
        circuit.append(cirq.Moment(cirq.identity_each(*qubits).with_tags(marker.text)))

    def carried_in(self, circuit: Any) -> Iterator[Carried]:
        for outer in circuit.all_operations():
            for operation in nested_operations(outer):
                yield from carried_by(operation)

    def strip(self, circuit: Any) -> Any:
        result = without(circuit, lambda _: True)
        return result.copy() if isinstance(result, cirq.Circuit) else result

    def guard(self) -> None:
        from qdebug.sdks.cirq.guards import install

        install()

    def qubit(self, circuit: Any, given: Any) -> Any:
        if not isinstance(given, cirq.Qid) or given.dimension != 2:
            raise Unsupported(f"{given!r} is not a Cirq qubit")
        return given

    def with_idle_qubits(self, circuit: Any, qubits: Sequence[Any]) -> Any:
        return circuit.unfreeze() + cirq.I.on_each(qubits)

    def named(self, circuit: Any, name: str) -> Members | None:
        widths, qubits = _key_widths(circuit), sorted(circuit.all_qubits())
        if name in widths:
            return _key_bits(name, widths[name])
        if name in cirq.parameter_names(circuit):
            return Members([own_name(name)], scalar=True)
        if found := [each for each in qubits if identifier(each) == name]:
            return Members(found, are_qubits=True, scalar=True)
        line = [each.x for each in qubits if isinstance(each, cirq.LineQubit)]
        if name == "q" and line and min(line) >= 0:
            return Members(cirq.LineQubit.range(max(line) + 1), are_qubits=True)
        return None

    def condition(self, circuit: Any, expression: Any) -> str:
        if isinstance(expression, cirq.MeasurementKey):
            expression = cirq.KeyCondition(expression)
        elif isinstance(expression, sympy.Basic):
            expression = cirq.SympyCondition(expression)
        if not isinstance(expression, cirq.Condition):
            raise Unsupported(f"a `{type(expression).__name__}` is neither text nor one of Cirq's conditions")
        return _KeyPlaceholders(circuit).condition(expression)

    def number(self, value: Any) -> str:
        return number_template(value)

    def outputs(self, circuit: Any) -> list[Members]:
        if widths := _key_widths(circuit):
            return [_key_bits(key, width) for key, width in reversed(widths.items())]
        return [Members(sorted(circuit.all_qubits()), are_qubits=True)]

    def pauli_terms(self, circuit: Any, observable: Any, targets: Sequence[Any] | None) -> list[PauliTerm]:
        if isinstance(observable, cirq.BaseDensePauliString):
            targets = sorted(circuit.all_qubits()) if targets is None else targets
            if len(targets) != len(observable):
                raise Unsupported(
                    f"the observable has {len(observable)} Paulis, but the assertion is on {len(targets)}"
                )
            observable = observable.on(*targets)
        elif targets is not None:
            raise Unsupported("this observable names its own qubits, so it takes no `qubits=`")
        if not isinstance(observable, (cirq.PauliSum, cirq.PauliString)):
            raise Unsupported(f"a `{type(observable).__name__}` is not a `PauliSum` or a `PauliString`")
        strings = observable if isinstance(observable, cirq.PauliSum) else [observable]
        return [
            (self.number(each.coefficient), [(qubit, str(pauli)) for qubit, pauli in each.items()]) for each in strings
        ]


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


def _key_widths(circuit: Any) -> dict[str, int]:
    """How many qubits each key measures, in the order in which the keys are first measured."""
    widths: dict[str, int] = {}
    for operation in circuit.all_operations():
        bare = operation.untagged
        if isinstance(bare, cirq.CircuitOperation) and cirq.is_measurement(bare):
            widths |= _key_widths(bare.mapped_circuit())
        elif isinstance(bare.gate, cirq.MeasurementGate):
            widths[bare.gate.key] = len(bare.qubits)
        elif cirq.is_measurement(bare):
            parts = cirq.decompose_once(bare, None)
            widths |= _key_widths(cirq.Circuit(parts)) if parts else {}
    return widths


def _key_bits(key: str, width: int) -> Members:
    """The first qubit of a key is the highest bit of its register."""
    return Members([classical_name(f"{key}[{place}]") for place in reversed(range(width))])


def identifier(qubit: Any) -> str:
    """`q(1, 2)` is `q_1_2`, and `q(-1)` is `q_m1`."""
    return "_".join(re.findall(r"\w+", str(qubit).replace("(-", "(m").replace(" -", " m")))


class _KeyPlaceholders(Keys):
    """Writes a condition with placeholders for its keys."""

    def __init__(self, circuit: Any) -> None:
        self._measured = {cirq.MeasurementKey.parse_serialized(k): (n, None) for k, n in _key_widths(circuit).items()}
        self.looked_back = set()

    def _name(self, key: Any, suffix: str = "") -> str:
        if suffix:
            raise Unsupported(f"an assertion can read only the latest record of the key `{key}`")
        return joined(classical_name(f"{key}[{place}]") for place in range(self._width(key)))


def number_template(value: Any) -> str:
    text = sympy_formula(value, own_name)
    return f"({text})" if getattr(value, "free_symbols", ()) else text


def registers_by_name(names: Iterable[str | None]) -> dict[str, list[int]]:
    """Cirq has no registers, so qubits named `a0`, `a_1` or `a[2]` make up `a`, and those with no name `q`."""
    numbered: dict[str, list[tuple[int, int]]] = {}
    for position, name in enumerate(names):
        match = _NUMBERED.fullmatch(name or "")
        stem, number = (match[1], int(match[2])) if match else (name or "q", position)
        numbered.setdefault(stem, []).append((number, position))
    return {stem: [position for _, position in sorted(members)] for stem, members in numbered.items()}


def nested_operations(operation: Any) -> Iterator[Any]:
    """The operation and all that are inside it, in order."""
    yield operation
    bare = operation.untagged
    if isinstance(bare, cirq.CircuitOperation):
        for each in bare.circuit.all_operations():
            yield from nested_operations(each)
    elif inner := inner_operation(bare):
        yield from nested_operations(inner)
