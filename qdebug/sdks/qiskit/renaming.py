"""Keeping the names in assertions right where Qiskit moves bits or gives parameters their values.

An assertion names the bits of the circuit that holds it, and a label is only text, so `install` wraps the functions
that would leave those names behind.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from qiskit import circuit as qk
from qiskit import converters
from qiskit.circuit.classical import expr

from qdebug.sdks.following.hooks import Original, wrap_method
from qdebug.sdks.markers.marker import Marker, names_used
from qdebug.sdks.markers.templates import CLASSICAL, classical_name
from qdebug.sdks.qiskit.carrier import BarrierRewriter, carried_by, census, census_of, number_template
from qdebug.sdks.qiskit.classical import bit_names
from qdebug.sdks.sdk import Unsupported

# Qiskit assigns to the circuits inside a circuit too, and no value must be put in twice.
_IS_ASSIGNING = ContextVar("is_assigning", default=False)


def install() -> None:
    wrap_method(qk.QuantumCircuit, "compose", _compose)
    wrap_method(qk.QuantumCircuit, "reverse_bits", _reverse_bits)
    wrap_method(qk.QuantumCircuit, "assign_parameters", _assign_parameters)
    wrap_method(inspect.getmodule(converters.circuit_to_instruction), "circuit_to_instruction", _to_instruction)
    wrap_method(converters, "circuit_to_instruction", _to_instruction)


def _reading_bits(circuit: Any) -> dict[int, Marker]:
    """The circuit's own assertions on bits, by their places."""
    if not circuit.num_clbits:
        return {}
    barriers = ((k, each) for k, each in enumerate(circuit.data) if each.name == "barrier" and each.label)
    carried = ((k, carried_by(each.operation)) for k, each in barriers)
    return {k: each for k, each in carried if isinstance(each, Marker) and each.reads_bits}


def _relabel(circuit: Any, markers: Mapping[int, Marker], names: Mapping[str, str]) -> None:
    """Renames the bits in these assertions, in place. `names` has the new name of each bit."""
    texts = {CLASSICAL + old: classical_name(new) for old, new in names.items()}
    for index, marker in markers.items():
        instruction = circuit.data[index]
        barrier = type(instruction.operation)(len(instruction.qubits), marker.renamed(texts.get).text)
        circuit.data[index] = instruction.replace(operation=barrier)


def _moved(source: Any, destination: Any, bits: Iterable[Any]) -> dict[str, str]:
    new = bit_names(destination)
    return {name: new[bit] for name, bit in zip(bit_names(source).values(), bits, strict=False)}


def _compose(
    original: Original, circuit: Any, other: Any, qubits: Any = None, clbits: Any = None, *rest: Any, **keywords: Any
) -> Any:
    is_wrapped = keywords.get("wrap", len(rest) > 2 and rest[2])
    markers = _reading_bits(other) if isinstance(other, qk.QuantumCircuit) and not is_wrapped else {}
    # Qiskit gives a circuit without bits those of the other.
    if markers and (circuit.num_clbits or clbits is not None):
        bits = circuit.clbits if clbits is None else circuit._cbit_argument_conversion(clbits)
        names, other = _moved(other, circuit, bits), other.copy()
        _relabel(other, markers, names)
    return original(circuit, other, qubits, clbits, *rest, **keywords)


def _reverse_bits(original: Original, circuit: Any) -> Any:
    result = original(circuit)
    _relabel(result, _reading_bits(result), _moved(circuit, result, result.clbits[::-1]))
    return result


def _to_instruction(original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> Any:
    result = original(circuit, *arguments, **keywords)
    definition = result.definition
    _relabel(definition, _reading_bits(definition), _moved(circuit, definition, definition.clbits))
    return result


def with_bit_readers_inlined(circuit: Any) -> Any:
    """Writes out each subcircuit that asserts on its bits, since a pass that did so would not rename them."""
    if not circuit.num_clbits or not any(map(_hides_bit_reader, circuit.data)):
        return circuit
    result = circuit.copy_empty_like()
    for each in circuit.data:
        if _hides_bit_reader(each):
            inner = with_bit_readers_inlined(each.operation.definition)
            result.compose(inner, each.qubits, each.clbits, inplace=True)
        else:
            result._append(each)
    return result


def without_readers_of_stores(circuit: Any) -> Any:
    """A `Store` has no qubits, so no barrier keeps a pass from moving it across an assertion on what it writes."""
    stores = list(_stores(circuit)) if circuit.num_clbits or circuit.num_vars else []
    if not stores:
        return circuit
    written = [variable for store in stores for variable in expr.iter_vars(store.lvalue)]
    names = {f"{CLASSICAL}var {each.name}" for each in written if each.standalone}
    writes_bits = not all(each.standalone for each in written)

    def kept(_: Any, instruction: Any) -> list[Any]:
        read = names_used(census([instruction.operation]))
        reads_bits = any(name.startswith(CLASSICAL) and name.endswith("]") for name in read)
        return [] if read & names or (writes_bits and reads_bits) else [instruction]

    return BarrierRewriter(kept).circuit(circuit)


def _stores(circuit: Any) -> Iterator[Any]:
    for each in circuit.data:
        if each.name == "store":
            yield each.operation
        elif each.is_control_flow():
            for block in each.operation.blocks:
                yield from _stores(block)


def _hides_bit_reader(instruction: Any) -> bool:
    if not instruction.clbits or instruction.name == "measure" or instruction.is_control_flow():
        return False
    return any(name.startswith(CLASSICAL) for name in names_used(census([instruction.operation])))


def _assign_parameters(
    original: Original, circuit: Any, parameters: Any, inplace: bool = False, **keywords: Any
) -> Any:
    names = () if _IS_ASSIGNING.get() else names_used(census_of(circuit))
    used = {name for name in names if not name.startswith(CLASSICAL)}
    if not used:
        return original(circuit, parameters, inplace, **keywords)
    if isinstance(parameters, Mapping):
        values = _by_name(parameters)
        # Qiskit does not know of a parameter that only assertions have.
        unknown = used.difference(each.name for each in circuit.parameters)
        parameters = {key: value for key, value in parameters.items() if getattr(key, "name", key) not in unknown}
    else:
        parameters = list(parameters)
        values = {each.name: value for each, value in zip(circuit.parameters, parameters, strict=False)}
    token = _IS_ASSIGNING.set(True)
    try:
        result = original(circuit, parameters, inplace, **keywords)
    finally:
        _IS_ASSIGNING.reset(token)
    bound = circuit if inplace else result
    bound._data = BarrierRewriter(lambda _, each: [_with_values(each, values)]).circuit(bound)._data
    return result


def _by_name(parameters: Mapping[Any, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in parameters.items():
        if isinstance(key, qk.ParameterVector):
            values |= {each.name: item for each, item in zip(key, value, strict=False)}
        else:
            values[getattr(key, "name", key)] = value
    return values


def _with_values(instruction: Any, values: Mapping[str, Any]) -> Any:
    marker = carried_by(instruction.operation)
    if not isinstance(marker, Marker):
        return instruction
    try:
        label = marker.renamed(lambda name: f"({number_template(values[name])})" if name in values else None).text
    except Unsupported as problem:
        label = marker.lost(str(problem)).text
    return instruction.replace(operation=type(instruction.operation)(len(instruction.qubits), label))
