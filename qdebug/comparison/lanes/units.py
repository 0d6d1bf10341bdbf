"""Steps as a lane's route spells them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from qdebug.comparison.lanes.importing import call_code, gate_code
from qdebug.comparison.lanes.names import ROUTES, LaneName
from qdebug.comparison.lanes.simulator import localised, native_code
from qdebug.comparison.reproducers import with_symbols
from qdebug.language.gates.gate import Gate
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Declaration
from qdebug.runtime.angles import number_text
from qdebug.runtime.circuit import Apply
from qdebug.runtime.trace import Event, GateEvent
from qdebug.sdks.registry import SDKS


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
    if lane.route == "qasm":
        return gate_code(program, lane.sdk, event)
    gate = localised(event.gate)
    binding = ROUTES[lane.kind].binding
    if (
        binding
        and gate.unitary.standard
        and gate.unitary.parameters
        and not gate.unitary.powers
        and _depends_on_input(event)
    ):
        return _bound_code(gate, lane.sdk, binding)
    return SDKS[lane.sdk].route_code(lane.route, gate) or native_code(gate, lane.sdk)


def _depends_on_input(event: Event) -> bool:
    """Directly, or by the arguments of the calls that it stands in."""
    at: Event | None = event
    while at is not None:
        if any(isinstance(read.statement, Declaration) and read.statement.qualifier == "input" for read in at.reads):
            return True
        at = at.guard
    return False


def _bound_code(gate: Gate, sdk: str, binding: str) -> str:
    """The gate made with parameters and bound afterwards, as a program with inputs is run."""
    source, values = with_symbols([gate], len(gate.qubits), sdk, "angle")
    entries = ", ".join(f'"{name}": {number_text(value)}' for name, value in values.items())
    return f"{source}values = {{{entries}}}\n{binding}\n"
