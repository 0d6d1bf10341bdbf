"""Steps as a lane's route spells them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from qdebug.comparison.lanes.bloqs import bloqs_code
from qdebug.comparison.lanes.importing import call_code, gate_code
from qdebug.comparison.lanes.names import LaneName
from qdebug.comparison.lanes.simulator import localised, native_job
from qdebug.language.gates.gate import Gate
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Declaration
from qdebug.runtime.angles import AngleSymbol, number_text
from qdebug.runtime.circuit import Apply, FlatCircuit
from qdebug.runtime.registers import Register
from qdebug.runtime.trace import Event, GateEvent
from qdebug.sdks.qiskit.write import QiskitWriter


@dataclass(frozen=True, slots=True)
class Unit:
    """What a lane runs between two comparisons: `code` on `qubits`, which should do what the `steps` do."""

    event: Event
    steps: Sequence[Apply]
    qubits: tuple[int, ...]
    code: str

    @property
    def local_gates(self) -> list[Gate]:
        places = {qubit: place for place, qubit in enumerate(self.qubits)}
        return [step.gate.on(places) for step in self.steps]


def units_of(program: Program, lane: LaneName, steps: Sequence[Apply]) -> list[Unit]:
    """An importer gets a call of the program's own gate whole, so all its steps must be here."""
    units = []
    for call, group in groupby(steps, lambda step: step.call if lane.route == "qasm" else None):
        if call:
            qubits = call.callee.controls + call.operands
            units.append(Unit(call, list(group), qubits, call_code(program, lane.sdk, call)))
            continue
        for step in group:
            assert step.event
            units.append(Unit(step.event, [step], step.qubits, _gate_code(program, lane, step.event)))
    return units


def _gate_code(program: Program, lane: LaneName, event: GateEvent) -> str:
    gate = event.gate
    if lane.route == "qasm":
        return gate_code(program, lane.sdk, event)
    code = None
    if lane.route == "bloqs":
        code = bloqs_code(localised(gate), lane.sdk)
    elif lane.route == "aer" and gate.unitary.standard and not gate.unitary.powers and _depends_on_input(event):
        code = _bound_code(localised(gate))
    return code or native_job(gate, lane.sdk)[0]


def _depends_on_input(event: Event) -> bool:
    """Directly, or by the arguments of the calls that it stands in."""
    at: Event | None = event
    while at is not None:
        if any(isinstance(read.statement, Declaration) and read.statement.qualifier == "input" for read in at.reads):
            return True
        at = at.guard
    return False


def _bound_code(gate: Gate) -> str | None:
    """The gate made with `Parameter`s and bound afterwards, as a program with inputs is run in Qiskit."""
    names = [f"angle{k}" for k in range(len(gate.unitary.parameters))]
    if not names:
        return None
    symbolic = replace(Apply.of(gate), parameters=tuple(map(AngleSymbol, names)))
    source = QiskitWriter(FlatCircuit([Register("q", 0, len(gate.qubits), False, None)], [symbolic], [], names)).text()
    values = ", ".join(f'"{n}": {number_text(value)}' for n, value in zip(names, gate.unitary.parameters, strict=True))
    binding = "circuit = circuit.assign_parameters({each: values[each.name] for each in circuit.parameters})"
    return f"{source}values = {{{values}}}\n{binding}\n"
