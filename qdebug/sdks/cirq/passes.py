"""Following a circuit through a list of Cirq transformers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cirq

from qdebug.language.program.program import Layout
from qdebug.language.source.diagnostics import InputError
from qdebug.sdks.passes import Snapshot


def is_compiler(thing: object) -> bool:
    return all(map(callable, _steps(thing)))


def _steps(compiler: object) -> Sequence[Any]:
    return compiler if isinstance(compiler, (list, tuple)) else [compiler]


def snapshots(circuit: Any, compiler: Any) -> list[Snapshot]:
    """A router is asked where it puts the qubits. Any other transformer must leave them where they are."""
    initial = final = sorted(circuit.all_qubits())
    names, found = tuple(map(str, initial)), []
    for step in _steps(compiler):
        named = getattr(step, "func", step)
        name = getattr(named, "__name__", type(named).__name__)
        if isinstance(step, cirq.RouteCQC):
            circuit, start, moves = step.route_circuit(_with_qubits(circuit, [*initial, *final]))
            initial, final = [start[qubit] for qubit in initial], [moves[start[qubit]] for qubit in final]
        else:
            circuit = step(circuit.unfreeze(copy=True))
        if not isinstance(circuit, cirq.AbstractCircuit):
            raise InputError("usage", f"the transformer `{name}` returns a `{type(circuit).__name__}`, not a circuit")
        whole = _with_qubits(circuit, [*initial, *final])
        numbers = {qubit: number for number, qubit in enumerate(sorted(whole.all_qubits()))}
        layout = Layout(names, tuple(numbers[qubit] for qubit in initial), tuple(numbers[qubit] for qubit in final))
        found.append(Snapshot(name, step, whole, layout))
    return found


def _with_qubits(circuit: Any, qubits: Sequence[Any]) -> Any:
    """A circuit has only the qubits that it acts on, and a transformer may have removed all gates from one."""
    missing = set(qubits) - circuit.all_qubits()
    return cirq.Circuit(cirq.Moment(cirq.I.on_each(sorted(missing))), *circuit.moments) if missing else circuit


def instructions(circuit: Any) -> list[Any]:
    return list(circuit.all_operations())


def rebuilt(circuit: Any, instructions: Sequence[Any], keeps_idle: bool) -> Any:
    return cirq.Circuit(instructions)
