"""A statement in the user's own spelling, as a small OpenQASM file for an SDK's importer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from qdebug.language.gates.gate import control_words, power_words
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, all_statements
from qdebug.runtime.angles import number_text
from qdebug.runtime.trace import CallEvent, Frame, GateEvent
from qdebug.sdks.registry import SDKS


def gate_code(program: Program, sdk: str, event: GateEvent) -> str:
    """Inside a gate's body, the modifiers that the statement inherits are written before its own."""
    statement, gate = event.statement, event.gate
    assert isinstance(statement, s.GateCall)
    if all(_is_closed(modifier, program) for modifier in statement.modifiers):
        own = [_modifier_text(modifier) for modifier in statement.modifiers]
        modifiers = _frame_modifiers(event.frame) + own
    else:
        spec = (
            None if statement.name in program.gates else program.built_in_gate(statement.name, len(statement.arguments))
        )
        added = len(gate.controls) - (0 if spec is None else 1 if spec.variadic else spec.controls)
        modifiers = control_words(gate.controls[:added], gate.negated) + power_words(gate.unitary.powers, number_text)
    return _code(program, sdk, statement, modifiers, gate.unitary.parameters, len(gate.qubits))


def call_code(program: Program, sdk: str, call: CallEvent) -> str:
    assert isinstance(call.statement, s.GateCall)
    width = len(call.callee.controls) + len(call.operands)
    return _code(program, sdk, call.statement, _frame_modifiers(call.callee), call.parameters, width)


def _code(
    program: Program, sdk: str, call: s.GateCall, modifiers: list[str], values: Sequence[float], width: int
) -> str:
    arguments = [
        argument.span.text if _is_closed(argument, program) else number_text(value)
        for argument, value in zip(call.arguments, values, strict=True)
    ]
    head = "".join(f"{word} @ " for word in modifiers) + call.name + (f"({', '.join(arguments)})" if arguments else "")
    definitions, needs_library = _definitions(program, call.name)
    register = "q" + "_" * max((len(each.name) for each in definitions if each.name.rstrip("_") == "q"), default=0)
    lines = [f"OPENQASM {program.version}.0;"]
    if needs_library:
        lines.append(f'include "{"qelib1" if program.version == 2 else "stdgates"}.inc";')
    lines += [line for each in definitions for line in _without_assertions(each).splitlines()]
    lines.append(f"qreg {register}[{width}];" if program.version == 2 else f"qubit[{width}] {register};")
    lines.append(f"{head} {', '.join(f'{register}[{k}]' for k in range(width))};")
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


def _frame_modifiers(frame: Frame) -> list[str]:
    controls = control_words(frame.controls, frame.negated)
    return [*controls, "inv"] if frame.inverted else controls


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
    for each in reversed(list(all_statements(definition.body or ()))):
        if isinstance(each, s.Assertion):
            text = text[: each.span.start - start] + text[each.span.end - start :]
    return text
