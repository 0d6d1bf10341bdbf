"""Keeping assertions through Qiskit's transformations, which drop barriers' labels or refuse barriers.

Qiskit has no extension point for this, so `install` wraps the functions concerned. Each wrapper passes a circuit
without assertions straight through.
"""

from __future__ import annotations

import inspect
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

from qiskit import circuit as qk
from qiskit import converters, qasm2, qasm3
from qiskit.circuit import _add_control
from qiskit.transpiler import PassManager, passes
from qiskit.transpiler.passes.utils.remove_final_measurements import calc_final_ops

from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.sdks.following.hooks import Original, wrap_function, wrap_method
from qdebug.sdks.markers.carrier import dropped_by_import
from qdebug.sdks.markers.marker import Carried, Marker, as_comment, as_lost
from qdebug.sdks.markers.templates import CLASSICAL, no_names
from qdebug.sdks.qiskit import renaming
from qdebug.sdks.qiskit.carrier import FENCE, BarrierRewriter, carried_by, census, census_of, is_ours, operations_in

_HIDDEN = "qdebug_hidden"
_STAND_IN = "qdebug_assertion_"
_STAND_IN_DEFINITION = re.compile(rf"gate {_STAND_IN}\w+ [^{{]*\{{\s*\}}\n")
_STAND_IN_CALL = re.compile(rf"{_STAND_IN}(\d+)_\w+ ([^;]*);\n?")


@cache
def install() -> None:
    renaming.install()
    wrap_method(qk.Barrier, "inverse", _inverse)
    wrap_method(qk.Instruction, "reverse_ops", _reverse_ops)
    wrap_method(qk.Gate, "power", _power)
    wrap_method(inspect.getmodule(converters.circuit_to_gate), "_check_is_gate", _check_is_gate)
    wrap_method(_add_control, "apply_basic_controlled_gate", _apply_controlled)
    wrap_method(PassManager, "run", _run_passes)
    wrap_method(qk.QuantumCircuit, "decompose", _decompose)
    wrap_method(qk.QuantumCircuit, "remove_final_measurements", _remove_final_measurements)
    wrap_method(passes.RemoveBarriers, "run", partial(_run_hiding, _all_of_ours))
    wrap_method(passes.MergeAdjacentBarriers, "run", partial(_run_hiding, _all_of_ours))
    wrap_method(passes.RemoveFinalMeasurements, "run", partial(_run_hiding, _before_final_measurements))
    if hasattr(passes, "ConvertToPauliRotations"):
        wrap_method(passes.ConvertToPauliRotations, "run", _run_on_plain_barriers)
    wrap_function(qasm2.dumps, _exported)
    for module in (qasm2, qasm3):
        wrap_function(module.loads, _import_text)
        wrap_function(module.load, _import_file)
    wrap_method(qasm3, "loads_experimental", _import_text)
    wrap_method(qasm3.Exporter, "dump", _dump_qasm3)


class _HeldBarrier(qk.Barrier):  # type: ignore[misc]
    """The form of our barriers while passes run. Qiskit keeps it as a Python object, and so keeps its label."""

    _standard_instruction_type = None

    def control(self, num_ctrl_qubits: int = 1, label: object = None, ctrl_state: int | None = None, **_: Any) -> Any:
        """The transpiler calls this on each part of an operation that is annotated with controls."""
        values = [1 if ctrl_state is None else ctrl_state >> k & 1 for k in range(num_ctrl_qubits)]
        return _HeldBarrier(num_ctrl_qubits + self.num_qubits, _controlled_label(self, values))


def _controlled_label(barrier: Any, values: Iterable[int]) -> str:
    carried = carried_by(barrier)
    return carried.controlled(values).text if isinstance(carried, Marker) else str(barrier.label)


def _inverse(original: Original, barrier: Any, *arguments: Any, **keywords: Any) -> Any:
    if not is_ours(barrier):
        return original(barrier, *arguments, **keywords)
    carried = carried_by(barrier)
    return type(barrier)(barrier.num_qubits, carried.inverse().text if isinstance(carried, Marker) else barrier.label)


def _reverse_ops(original: Original, operation: Any) -> Any:
    if isinstance(carried := carried_by(operation), Marker):
        return qk.Barrier(operation.num_qubits, carried.lost("`reverse_ops` changed what comes before it").text)
    return original(operation)


def _power(original: Original, gate: Any, exponent: float, *arguments: Any, **keywords: Any) -> Any:
    """The matrix that Qiskit makes has no place for assertions, so it goes into a gate beside their records."""
    result = original(gate, exponent, *arguments, **keywords)
    losses = _losses(_as_made(census([gate])), _as_made(census([result])), "`power` turned its gate into a matrix")
    if not losses:
        return result
    definition = qk.QuantumCircuit(gate.num_qubits, name=f"{gate.name}_power")
    definition.append(result, definition.qubits)
    _record(definition, losses)
    return definition.to_gate(label=result.label)


def _check_is_gate(original: Original, operation: Any) -> bool:
    return is_ours(operation) or bool(original(operation))


def _apply_controlled(original: Original, circuit: Any, gate: Any, controls: Any, target: Any) -> None:
    if not is_ours(gate):
        original(circuit, gate, controls, target)
        return
    qubits = [*controls, *(target if isinstance(target, list) else [target])]
    circuit.append(qk.Barrier(len(qubits), _controlled_label(gate, [1] * len(controls))), qubits)


def _census_of(circuit: Any) -> Counter[Carried]:
    return _as_made(census_of(circuit))


def _as_made(counted: Counter[Carried]) -> Counter[Carried]:
    """Counts the copies of one assertion together, whatever controls or inversions each has gained."""
    found = Counter[Carried]()
    for carried, count in counted.items():
        found[carried.as_made if isinstance(carried, Marker) else carried] += count
    return found


def _losses(before: Counter[Carried], after: Counter[Carried], reason: str) -> list[LostAssertion]:
    missing = [each for each in before - after if isinstance(each, Marker) or not after[each]]
    return [as_lost(each, reason) for each in missing]


def _record(circuit: Any, losses: Iterable[LostAssertion]) -> None:
    """Adds the records of lost assertions at the start, where a barrier on one qubit changes nothing."""
    for lost in losses:
        circuit.data.insert(0, qk.CircuitInstruction(qk.Barrier(1, lost.text), circuit.qubits[:1]))
        if circuit._op_start_times is not None:
            circuit._op_start_times.insert(0, 0)


class _BarrierHolder(BarrierRewriter):
    """Prepares a circuit for a transformation, which may reorder whatever acts on different qubits.

    Measuring one qubit changes the state of those entangled with it, so each assertion must span every measured qubit.
    """

    def __init__(self) -> None:
        super().__init__(lambda _, each: [_barrier(_HeldBarrier, each.operation.label, each.qubits)])

    def circuit(self, circuit: Any) -> Any:
        return super().circuit(renaming.without_readers_of_stores(renaming.with_bit_readers_inlined(circuit)))

    def rearrange(self, circuit: Any, changes: dict[int, list[Any]]) -> None:
        measured = [qubit for each in circuit.data if _may_collapse(each) for qubit in each.qubits]
        if not measured:
            return
        for index, (instruction,) in changes.items():
            qubits = list(dict.fromkeys([*instruction.qubits, *measured]))
            if isinstance(carried_by(instruction.operation), Marker):
                changes[index] = [_barrier(_HeldBarrier, instruction.operation.label, qubits)]
            elif not is_ours(instruction.operation) and circuit.data[index - 1].label != FENCE:
                fence = _barrier(_HeldBarrier, FENCE, qubits)
                changes[index] = [fence, instruction, fence]


def _barrier(kind: type, label: str, qubits: Any) -> Any:
    return qk.CircuitInstruction(kind(len(qubits), label), qubits)


def _may_collapse(instruction: Any) -> bool:
    def resets(operation: Any) -> bool:
        if isinstance(operation, qk.Gate):
            return False
        return operation.name in ("reset", "initialize") or any(map(resets, operations_in(operation)))

    return bool(instruction.clbits) or (not instruction.is_standard_gate() and resets(instruction.operation))


def _released(result: Any, before: Counter[Carried], what: str) -> Any:
    """Changes a transformed circuit in place: our barriers are plain again, and what is missing is recorded."""
    if not before:
        return result
    plain = BarrierRewriter(lambda _, each: [_barrier(qk.Barrier, each.operation.label, each.qubits)]).circuit(result)
    result._data = plain._data
    _record(result, _losses(before, _census_of(result), f"{what} removed it"))
    return result


def _run_passes(original: Original, manager: Any, circuits: Any, *arguments: Any, **keywords: Any) -> Any:
    is_single = isinstance(circuits, qk.QuantumCircuit)
    given = [circuits] if is_single else circuits
    if not isinstance(given, (list, tuple)) or not all(isinstance(each, qk.QuantumCircuit) for each in given):
        return original(manager, circuits, *arguments, **keywords)
    before = [_census_of(each) for each in given]
    if not any(before):
        return original(manager, circuits, *arguments, **keywords)
    held = [_BarrierHolder().circuit(each) for each in given]
    results = original(manager, held[0] if is_single else held, *arguments, **keywords)
    for result, counted in zip(results if isinstance(results, list) else [results], before, strict=True):
        _released(result, counted, "a transpiler pass")
    return results


def _decompose(original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> Any:
    result = original(_BarrierHolder().circuit(circuit), *arguments, **keywords)
    return _released(result, _census_of(circuit), "`decompose`")


def _remove_final_measurements(original: Original, circuit: Any, inplace: bool = True) -> Any:
    before = _census_of(circuit)
    if not before:
        return original(circuit, inplace)
    result = circuit if inplace else circuit.copy()
    result._data = _BarrierHolder().circuit(result)._data
    original(result)
    _released(result, before, "`remove_final_measurements`")
    return None if inplace else result


def _all_of_ours(dag: Any) -> list[Any]:
    return [node for node in dag.named_nodes("barrier") if is_ours(node.op)]


def _before_final_measurements(dag: Any) -> list[Any]:
    """An assertion after a measurement that is about to go would speak of another state, so it goes too."""
    ours = _all_of_ours(dag)
    final = calc_final_ops(dag, {"measure", "barrier"}) if ours else []
    later = {node for measure in final if measure.name == "measure" for node in dag.descendants(measure)}
    return [node for node in ours if node not in later]


def _run_hiding(select: Callable[[Any], list[Any]], original: Original, transformation: Any, dag: Any) -> Any:
    """Runs a pass that acts on barriers, while those of ours that `select` gives go by another name."""
    for node in select(dag):
        dag.substitute_node(node, qk.Instruction(_HIDDEN, len(node.qargs), 0, [], label=node.op.label))
    result = original(transformation, dag)
    for node in result.named_nodes(_HIDDEN):
        result.substitute_node(node, _HeldBarrier(len(node.qargs), node.op.label))
    return result


def _run_on_plain_barriers(original: Original, transformation: Any, dag: Any) -> Any:
    """Runs a pass that refuses all but Qiskit's own instructions."""
    for node in _all_of_ours(dag):
        dag.substitute_node(node, qk.Barrier(len(node.qargs), node.op.label))
    result = original(transformation, dag)
    for node in _all_of_ours(result):
        result.substitute_node(node, _HeldBarrier(len(node.qargs), node.op.label))
    return result


def _import_text(original: Original, *arguments: Any, **keywords: Any) -> Any:
    text = arguments[0] if arguments else keywords.get("string", keywords.get("program", ""))
    return _with_records_of(text, original(*arguments, **keywords))


def _import_file(original: Original, filename: Any, *arguments: Any, **keywords: Any) -> Any:
    circuit, path = original(filename, *arguments, **keywords), Path(filename)
    return _with_records_of(path.read_text("utf-8", "replace") if path.is_file() else "", circuit)


def _with_records_of(text: str, circuit: Any) -> Any:
    """Records the assertions that an importer dropped, unless an importer that it called has done so."""
    if circuit.qubits and (losses := dropped_by_import(text)) and not _census_of(circuit):
        _record(circuit, losses)
    return circuit


def _dump_qasm3(original: Original, exporter: Any, circuit: Any, stream: Any) -> None:
    def dumps(each: Any) -> str:
        original(exporter, each, text := io.StringIO())
        return text.getvalue()

    stream.write(_exported(dumps, circuit))


def _exported(dumps: Callable[[Any], str], circuit: Any) -> str:
    """The OpenQASM that Qiskit writes, with each assertion as a comment after its barrier.

    Qiskit writes no labels, so each assertion is exported as a numbered gate, which is then replaced in the text.
    """
    text = dumps(circuit)
    found: list[Carried] = []

    def stand_in(_: Any, instruction: Any) -> list[Any]:
        carried = carried_by(instruction.operation)
        if carried is None:
            return [instruction]
        if carried not in found:
            found.append(carried)
        width = len(instruction.qubits)
        gate = qk.Gate(f"{_STAND_IN}{found.index(carried)}_{width}", width, [])
        gate.definition = qk.QuantumCircuit(width)
        return [instruction.replace(operation=gate)]

    def with_comment(call: re.Match[str]) -> str:
        carried, barrier = found[int(call[1])], f"barrier {call[2]};"
        if isinstance(carried, Marker) and carried.inverted and carried.origin and carried.inverse() in found:
            return f"{barrier}\n"
        return f"{barrier} {as_comment(carried, call[2].replace(' ', '').split(','), resolve=exported_name)}\n"

    def exported_name(name: str) -> str:
        """The exporter keeps the names that OpenQASM allows."""
        own = name.removeprefix(CLASSICAL).removeprefix("var ")
        stem = re.escape(own.partition("[")[0])
        is_declared = re.search(
            rf"^(?:creg {stem}\[|(?:input )?(?:bit|bool|uint|float)(?:\[\d+\])? {stem};)", text, re.M
        )
        return own if is_declared and (name.startswith(CLASSICAL) or "[" not in own) else no_names(name)

    marked = BarrierRewriter(stand_in).circuit(circuit)
    if not found:
        return text
    return _STAND_IN_CALL.sub(with_comment, _STAND_IN_DEFINITION.sub("", dumps(marked)))
