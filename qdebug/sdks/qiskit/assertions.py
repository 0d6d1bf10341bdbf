"""In a Qiskit circuit, an assertion is a labelled barrier: the one instruction that every backend takes and ignores."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from qiskit import circuit as qk

from qdebug.sdks.reading.builder import Unsupported
from qdebug.sdks.reading.markers import Carried, Marker, from_label

# The label of a barrier that keeps measurements from moving across a subcircuit with assertions.
FENCE = "assertion fence"


def qubit(circuit: Any, given: Any) -> Any:
    """A qubit of the circuit that a transpiled one was made from stands for the qubit where it ends up."""
    layout = circuit.layout
    if layout and isinstance(given, qk.Qubit) and given not in circuit.qubits and given in layout.input_qubit_mapping:
        given = layout.final_index_layout(filter_ancillas=False)[layout.input_qubit_mapping[given]]
    try:
        return circuit.qubits[circuit.find_bit(given).index if isinstance(given, qk.Qubit) else given.__index__()]
    except (qk.CircuitError, IndexError, AttributeError):
        raise Unsupported(f"the circuit has no qubit {given!r}") from None


def aligned(expected: Any, targets: list[Any]) -> tuple[Any, list[Any]]:
    """Qiskit matches circuits by position, as `compose` does."""
    return expected, targets


def append(circuit: Any, marker: Marker, targets: Sequence[Any]) -> None:
    """It spans all qubits, so that no pass can move a measurement of another qubit across it."""
    qubits = list(dict.fromkeys([*targets, *circuit.qubits]))
    marker = replace(marker, caveat=_moved_by_layout(circuit, targets))
    circuit.append(qk.Barrier(len(qubits), label=marker.text), qubits)


def _moved_by_layout(circuit: Any, targets: Sequence[Any]) -> str:
    """A warning, if the targets' numbers meant other qubits before the circuit was transpiled."""
    final = circuit.layout.final_index_layout() if circuit.layout else []
    numbers = [circuit.find_bit(target).index for target in targets]
    if numbers == final or any(number >= len(final) for number in numbers):
        return ""
    meant = [final[number] for number in numbers]
    if meant == numbers:
        return ""
    return (
        f"this assertion is on the transpiled circuit's qubits {numbers}; by its layout, "
        f"the original circuit's qubits {numbers} end at {meant}"
    )


def strip(circuit: Any) -> Any:
    return BarrierRewriter(lambda _, instruction: [], rebuilds_controls=True).circuit(circuit).copy()


def carried_by(operation: Any) -> Carried | None:
    return from_label(operation.label) if isinstance(operation, qk.Barrier) else None


def is_ours(operation: Any) -> bool:
    """Whether it is an assertion, the record of a lost one, or a fence."""
    return isinstance(operation, qk.Barrier) and (operation.label == FENCE or carried_by(operation) is not None)


def operations_in(operation: Any) -> Iterator[Any]:
    """What an operation is made of, one level down. A definition that Qiskit has not built yet holds no assertion."""
    if isinstance(operation, qk.AnnotatedOperation):
        yield operation.base_op
    for inner in _circuits_in(operation):
        yield from (each.operation for each in inner.data if not each.is_standard_gate())


def _circuits_in(operation: Any) -> Sequence[Any]:
    if isinstance(operation, qk.ControlFlowOp):
        return list(operation.blocks)
    definition = getattr(operation, "_definition", None)
    return [] if definition is None else [definition]


class BarrierRewriter:
    """Replaces each of our barriers, at any depth, by the instructions that `change` gives for it and its circuit.

    What holds none of them is returned as it is, and nothing is changed in place. A subclass may also rearrange each
    circuit that holds any. If it `rebuilds_controls`, controlled gates are synthesised again.
    """

    def __init__(self, change: Callable[[Any, Any], list[Any]], rebuilds_controls: bool = False) -> None:
        self._change, self._rebuilds_controls = change, rebuilds_controls
        # By id, since one subcircuit may be used many times. Each entry keeps its operation alive.
        self._done: dict[int, tuple[Any, Any]] = {}

    def circuit(self, circuit: Any) -> Any:
        changes: dict[int, list[Any]] = {}
        for index, instruction in enumerate(circuit.data):
            if instruction.is_standard_gate():
                continue
            operation = instruction.operation
            if is_ours(operation):
                changes[index] = self._change(circuit, instruction)
            elif (changed := self._operation(operation)) is not operation:
                changes[index] = [instruction.replace(operation=changed)]
        if not changes:
            return circuit
        self.rearrange(circuit, changes)
        result = circuit.copy_empty_like()
        for index, instruction in enumerate(circuit.data):
            for each in changes.get(index, (instruction,)):
                result._append(each)
        return result

    def rearrange(self, circuit: Any, changes: dict[int, list[Any]]) -> None:
        """May alter `changes`, which has what replaces each instruction that is or holds one of our barriers."""

    def _operation(self, operation: Any) -> Any:
        if id(operation) not in self._done:
            self._done[id(operation)] = operation, self._rewritten(operation)
        return self._done[id(operation)][1]

    def _rewritten(self, operation: Any) -> Any:
        if isinstance(operation, qk.AnnotatedOperation):
            base = self._operation(operation.base_op)
            return operation if base is operation.base_op else qk.AnnotatedOperation(base, list(operation.modifiers))
        old = _circuits_in(operation)
        new = [self.circuit(inner) for inner in old]
        if all(one is other for one, other in zip(old, new, strict=True)):
            return operation
        if isinstance(operation, qk.ControlFlowOp):
            return operation.replace_blocks(new)
        result = copy.copy(operation)
        result._params, result._definition = list(operation._params), new[0]
        if isinstance(operation, qk.ControlledGate):
            result.base_gate = self._operation(operation.base_gate)
            # Binding parameters updates a controlled gate's definition, but not that of its base.
            if self._rebuilds_controls and type(operation) is qk.ControlledGate and not operation.params:
                count, state = operation.num_ctrl_qubits, operation.ctrl_state
                return result.base_gate.control(count, operation.label, state, annotated=False)
        return result
