"""Following Qiskit's circuits through a script, for the ledger."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from qiskit import circuit as qk
from qiskit import qasm2, qasm3
from qiskit.transpiler import PassManager

from qdebug.sdks.following import ledger as notes
from qdebug.sdks.following.ledger import Inputs, Ledger, Untranspiled, follow
from qdebug.sdks.markers.marker import Carried
from qdebug.sdks.qiskit.carrier import census_of


@cache
def install() -> None:
    follow(qk.QuantumCircuit, "__init__", notes.created)
    follow(qk.QuantumCircuit, "compose tensor repeat power control if_else", notes.combined)
    follow(qk.QuantumCircuit, "append", _appended)
    follow(qk.QuantumCircuit, "to_gate to_instruction", notes.wrapped)
    follow(qk.QuantumCircuit, "copy measure_all measure_active remove_final_measurements reverse_bits", notes.copied)
    follow(qk.QuantumCircuit, "inverse reverse_ops", notes.mirrored)
    follow(qk.QuantumCircuit, "assign_parameters", _bound)
    follow(qk.QuantumCircuit, "decompose", _decomposed)
    follow(PassManager, "run", _transpiled)
    for module in (qasm2, qasm3):
        follow(module, "dump dumps", notes.exported)
        follow(module, "load loads load_experimental loads_experimental", notes.imported)
    follow(qk.QuantumCircuit, "from_qasm_str from_qasm_file", notes.imported)


def copy(circuit: Any) -> Any:
    return circuit.copy()


def is_same(one: Any, other: Any) -> bool:
    return bool(one.data == other.data) and one.cregs == other.cregs and one.qubits == other.qubits


def runs_in(device: object, arguments: Mapping[str, Any]) -> Iterator[tuple[Any, Iterable[Inputs]]]:
    given = next(iter(arguments.values()), ())
    items = given if isinstance(given, (list, tuple)) else [given]
    is_estimator = any("Estimator" in kind.__name__ for kind in type(device).__mro__)
    for index, item in enumerate(items):
        if isinstance(item, qk.QuantumCircuit):
            yield item, _passed_beside(item, index, arguments)
        elif isinstance(item, (list, tuple)) and item and isinstance(item[0], qk.QuantumCircuit):
            values = item[2:3] if is_estimator else item[1:2]
            yield item[0], _bindings(item[0], values[0] if values else None)
        elif isinstance(getattr(item, "circuit", None), qk.QuantumCircuit):
            yield item.circuit, _bindings(item.circuit, getattr(item, "parameter_values", None))


def _passed_beside(circuit: Any, index: int, arguments: Mapping[str, Any]) -> Iterable[Inputs]:
    """Aer's backends and the first primitives take the values for all circuits in an argument of their own."""
    if binds := arguments.get("parameter_binds"):
        return _bindings(circuit, {key: np.reshape(values, (-1, 1)) for key, values in binds[index].items()})
    values = arguments.get("parameter_values")
    if values is not None and len(values) and np.ndim(values[0]):
        values = values[index]
    return _bindings(circuit, values)


def _bindings(circuit: Any, values: Any) -> Iterable[Inputs]:
    from qiskit.primitives.containers.bindings_array import BindingsArray

    if values is None or not circuit.parameters:
        return [{}]
    if not isinstance(values, (Mapping, BindingsArray)):
        values = {tuple(circuit.parameters): values}
    names = [parameter.name for parameter in circuit.parameters]
    rows = BindingsArray.coerce(values).as_array(circuit.parameters).reshape(-1, len(names))
    return (dict(zip(names, row.tolist(), strict=True)) for row in rows)


def _appended(ledger: Ledger, _: object, circuit: Any, /, *arguments: Any, **keywords: Any) -> None:
    ledger.note_assembled(circuit, notes.circuits_in([*arguments[:1], keywords.get("instruction")], depth=0))


def _bound(ledger: Ledger, result: Any, circuit: Any, /, parameters: Any, *_: Any, **__: Any) -> None:
    if result is None:
        ledger.entry(circuit).untranspiled = None
        return
    entry = ledger.note_derived(result, circuit, "bound")
    if before := entry.untranspiled:
        pairs = parameters.items() if isinstance(parameters, Mapping) else zip(circuit.parameters, parameters)  # noqa: B905
        values = dict(pairs)
        entry.untranspiled = replace(before, circuit=lambda: before.circuit().assign_parameters(values, strict=False))


def _decomposed(ledger: Ledger, result: Any, circuit: Any, /, *_: Any, **__: Any) -> None:
    _note_untranspiled(ledger, result, circuit, is_stock=True)


def _transpiled(ledger: Ledger, results: Any, manager: Any, /, circuits: Any, *_: Any, **__: Any) -> None:
    is_stock = _is_stock(manager.to_flow_controller())
    for result, circuit in zip(notes.circuits_in([results]), notes.circuits_in([circuits]), strict=False):
        _note_untranspiled(ledger, result, circuit, is_stock)


def _is_stock(task: Any) -> bool:
    inner: Sequence[Any] = getattr(task, "tasks", ())
    return type(task).__module__.startswith("qiskit") and all(map(_is_stock, inner))


def _note_untranspiled(ledger: Ledger, result: Any, circuit: Any, is_stock: bool) -> None:
    if result is circuit:
        return
    entry = ledger.note_derived(result, circuit, "transpiled")
    before = entry.untranspiled
    if before and before.size == len(circuit):
        entry.untranspiled = Untranspiled(before.circuit, len(result), is_stock and before.is_stock)
    else:
        written = circuit.copy()
        entry.untranspiled = Untranspiled(lambda: written, len(result), is_stock)


def carried_in(circuit: Any) -> Iterator[Carried]:
    return iter(census_of(circuit))
