"""The steps of a path as the Python that a lane runs: in its SDK's own gates, or as OpenQASM for its importer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from qdebug.comparison.lanes.names import ROUTES, LaneName
from qdebug.comparison.lanes.simulator import localised, native_code
from qdebug.comparison.reproducers import with_symbols
from qdebug.language.gates.gate import Gate, control_words, power_words
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, all_statements, assertions_in
from qdebug.language.source.prose import call_text
from qdebug.runtime.angles import number_text
from qdebug.runtime.circuit import Apply
from qdebug.runtime.trace import CallEvent, Event, GateEvent
from qdebug.sdks.registry import SDKS


@dataclass(frozen=True, slots=True)
class LaneUnit:
    """What a lane runs between two comparisons: `code` on `qubits`, which should do what the `steps` do."""

    event: Event
    steps: Sequence[Apply]
    qubits: tuple[int, ...]
    code: str

    @property
    def local_gates(self) -> list[Gate]:
        places = {qubit: place for place, qubit in enumerate(self.qubits)}
        return [step.gate.on(places) for step in self.steps]


def units_of(program: Program, lane: LaneName, steps: Sequence[Apply]) -> list[LaneUnit]:
    """An importer gets a call of the program's own gate as one unit, so all that call's steps must be given."""
    units = []
    for call, group in groupby(steps, lambda step: step.call if lane.route == "qasm" else None):
        if call:
            qubits = call.callee.controls + call.operands
            units.append(LaneUnit(call, list(group), qubits, _imported_call(program, lane.sdk, call)))
            continue
        for step in group:
            assert step.event
            units.append(LaneUnit(step.event, [step], step.qubits, _gate_code(program, lane, step.event)))
    return units


def _gate_code(program: Program, lane: LaneName, event: GateEvent) -> str:
    if lane.route == "qasm":
        return _imported_gate(program, lane.sdk, event)
    gate = localised(event.gate)
    binding, unitary = ROUTES[lane.kind].binding, gate.unitary
    if binding and unitary.standard and unitary.parameters and not unitary.powers and _depends_on_input(event):
        return _bound_code(gate, lane.sdk, binding)
    return SDKS[lane.sdk].route_code(lane.route, gate) or native_code(gate, lane.sdk)


def _depends_on_input(event: Event) -> bool:
    """Whether the gate reads an input, directly or through the arguments of the calls that it stands in."""
    at: Event | None = event
    while at is not None:
        if any(isinstance(read.statement, s.Declaration) and read.statement.qualifier == "input" for read in at.reads):
            return True
        at = at.guard
    return False


def _bound_code(gate: Gate, sdk: str, binding: str) -> str:
    """The gate made with parameters and bound afterwards, as a program with inputs is run."""
    source, values = with_symbols([gate], len(gate.qubits), sdk, "angle")
    entries = ", ".join(f'"{name}": {number_text(value)}' for name, value in values.items())
    return f"{source}values = {{{entries}}}\n{binding}\n"


# A statement in the user's own spelling, as a small OpenQASM file for an SDK's importer


def _imported_gate(program: Program, sdk: str, event: GateEvent) -> str:
    """Python that imports one gate. The modifiers that it inherits from a call are written before its own."""
    statement, gate = event.statement, event.gate
    assert isinstance(statement, s.GateCall)
    if all(_is_closed(modifier, program) for modifier in statement.modifiers):
        own = [_modifier_text(modifier) for modifier in statement.modifiers]
        modifiers = event.frame.modifiers + own
    else:
        added = len(gate.controls) - _controls_in_name(program, statement)
        modifiers = control_words(gate.controls[:added], gate.negated) + power_words(gate.unitary.powers, number_text)
    return _importing(program, sdk, statement, modifiers, gate.unitary.parameters, len(gate.qubits))


def _controls_in_name(program: Program, call: s.GateCall) -> int:
    """How many controls the gate has without modifiers. One that takes any number is written with one."""
    spec = None if call.name in program.gates else program.built_in_gate(call.name, len(call.arguments))
    if spec is None:
        return 0
    return 1 if spec.variadic else spec.controls


def _imported_call(program: Program, sdk: str, call: CallEvent) -> str:
    assert isinstance(call.statement, s.GateCall)
    width = len(call.callee.controls) + len(call.operands)
    return _importing(program, sdk, call.statement, call.callee.modifiers, call.parameters, width)


def _importing(
    program: Program, sdk: str, call: s.GateCall, modifiers: list[str], values: Sequence[float], width: int
) -> str:
    arguments = [
        argument.span.text if _is_closed(argument, program) else number_text(value)
        for argument, value in zip(call.arguments, values, strict=True)
    ]
    definitions, needs_library = _definitions(program, call.name)
    register = "q" + "_" * max((len(each.name) for each in definitions if each.name.rstrip("_") == "q"), default=0)
    lines = [f"OPENQASM {program.version}.0;"]
    if needs_library:
        lines.append(f'include "{"qelib1" if program.version == 2 else "stdgates"}.inc";')
    lines += [line for each in definitions for line in _without_assertions(each).splitlines()]
    lines.append(f"qreg {register}[{width}];" if program.version == 2 else f"qubit[{width}] {register};")
    lines.append(call_text(modifiers, call.name, arguments, [f"{register}[{k}]" for k in range(width)]) + ";")
    importer = SDKS[sdk].importers[program.version]
    literals = "".join(f"    {line + chr(10)!r}\n" for line in lines)
    return f"{importer.statement}\n\ncircuit = {importer.function}(\n{literals})\n"


def _is_closed(node: e.Node, program: Program) -> bool:
    """Whether the text means the same without the rest of the program."""
    own = _own_names(program)
    for each in all_nodes(node):
        if isinstance(each, e.Measure) or (isinstance(each, (e.Reference, e.Call)) and each.name in own):
            return False
    return True


@lru_cache(maxsize=2)
def _own_names(program: Program) -> frozenset[str]:
    """Every name that the program declares anywhere; a parameter may even be called `pi`."""
    names = set()
    for each in all_statements(program.statements):
        if isinstance(each, (s.GateDefinition, s.Subroutine)):
            names |= {parameter.name for parameter in each.parameters}
        if isinstance(each, (s.Named, s.For)):
            names.add(each.name if isinstance(each, s.Named) else each.variable.name)
    return frozenset(names)


def _modifier_text(modifier: s.Modifier) -> str:
    return f"{modifier.kind}({modifier.argument.span.text})" if modifier.argument else modifier.kind


def _definitions(program: Program, name: str) -> tuple[list[s.GateDefinition], bool]:
    """The program's gates that a name needs, callees first, and whether it needs the standard include."""
    found: dict[s.GateDefinition, None] = {}
    needs_library = False
    waiting, seen = [(name, False)], set()
    while waiting:
        name, is_finished = waiting.pop()
        definition = program.gates.get(name)
        if definition is None:
            needs_library |= name not in ("U", "gphase") and (name, program.version) != ("CX", 2)
        elif is_finished:
            found[definition] = None
        elif name not in seen:
            seen.add(name)
            callees = [each.name for each in all_statements(definition.body or ()) if isinstance(each, s.GateCall)]
            waiting += [(name, True), *((callee, False) for callee in callees)]
    return list(found), needs_library


def _without_assertions(definition: s.GateDefinition) -> str:
    text, start = definition.span.text, definition.span.start
    for each in reversed(assertions_in(definition.body or ())):
        text = text[: each.span.start - start] + text[each.span.end - start :]
    return text
