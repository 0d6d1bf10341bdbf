"""Following a circuit through a Qiskit pass manager."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qiskit import QuantumCircuit
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.passmanager import PropertySet
from qiskit.passmanager.base_tasks import Task
from qiskit.transpiler import PassManager, TranspileLayout, passes

from qdebug.language.program.program import Layout
from qdebug.sdks.passes import Snapshot
from qdebug.sdks.qiskit.read import layout_of


def is_compiler(thing: object) -> bool:
    steps = thing if isinstance(thing, (list, tuple)) else [thing]
    return isinstance(thing, PassManager) or (bool(steps) and all(isinstance(step, Task) for step in steps))


def snapshots(circuit: Any, compiler: Any) -> list[Snapshot]:
    manager = compiler if isinstance(compiler, PassManager) else PassManager(compiler)
    recorder = _SnapshotRecorder(circuit)
    manager.run(circuit, callback=recorder.record)
    return recorder.found


class _SnapshotRecorder:
    """A layout is chosen some passes before it is applied, and until then it does not describe the circuit."""

    def __init__(self, source: Any) -> None:
        self.found: list[Snapshot] = []
        self._source, self._is_laid_out = source, False

    def record(self, pass_: Any, dag: Any, property_set: Any, **_: object) -> None:
        if chosen := property_set["layout"]:
            is_routing = isinstance(pass_, passes.SabreLayout) and not pass_.skip_routing and not pass_.routing_pass
            has_new_qubits = not chosen.get_virtual_bits().keys() >= set(dag.qubits)
            self._is_laid_out |= is_routing or has_new_qubits or isinstance(pass_, passes.ApplyLayout)
        circuit = self.found[-1].circuit if self.found else self._source
        may_differ = not pass_.is_analysis_pass or dag.count_ops(recurse=False) != dict(circuit.count_ops())
        if may_differ and (changed := dag_to_circuit(dag)) != circuit:
            circuit = changed
        self.found.append(Snapshot(pass_.name(), pass_, circuit, self._layout(dag, property_set)))

    def _layout(self, dag: Any, properties: Any) -> Layout:
        source = self._source
        if not self._is_laid_out:
            dag = circuit_to_dag(source.copy_empty_like())
            indices = {qubit: index for index, qubit in enumerate(source.qubits)}
            properties = PropertySet({**properties, "layout": None, "original_qubit_indices": indices})
        places = tuple(range(source.num_qubits))
        as_written = Layout(tuple(f"q[{place}]" for place in places), places, places)
        declared = layout_of(TranspileLayout.from_property_set(dag, properties))
        return declared or as_written


def instructions(circuit: Any) -> list[Any]:
    return list(circuit.data)


def rebuilt(circuit: Any, instructions: Sequence[Any], keeps_idle: bool) -> Any:
    if keeps_idle:
        result, places = circuit.copy_empty_like(), {qubit: qubit for qubit in circuit.qubits}
    else:
        used = {qubit for each in instructions for qubit in each.qubits}
        result = QuantumCircuit(len(used))
        places = dict(zip((qubit for qubit in circuit.qubits if qubit in used), result.qubits, strict=True))
        if any(each.clbits for each in instructions):
            result.add_bits(circuit.clbits)
            for register in circuit.cregs:
                result.add_register(register)
    result.global_phase = 0
    for each in instructions:
        result.append(each.operation, [places[qubit] for qubit in each.qubits], each.clbits)
    return result
