"""Whether a repair, or a lead of the control-value analysis, is at the faulty place."""

from __future__ import annotations

from difflib import ndiff

import numpy as np

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import operator
from qdebug.language.program.program import all_statements
from qdebug.language.program.statements import GateCall, GateDefinition, Statement
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.trace import GateEvent
from qdebug.sdks.loading.loader import load

NEAR = 2


def is_at_fault(broken: str, mended: str, line: int, fault_line: int) -> bool:
    """Within two lines of the fault, or separated from it only by gates that commute with the edit.

    Both texts are without their assertion. In a gate's body only the first rule counts.
    """
    if abs(line - fault_line) <= NEAR:
        return True
    first, last = sorted((line, fault_line))
    program = load(broken)
    for each in (each for each in program.statements if isinstance(each, GateDefinition)):
        if each.span.line <= last and first <= each.span.source.line_of(each.span.end):
            return False
    declarations = "\n".join(each.span.text for each in program.statements if not isinstance(each, GateCall))
    changes = [row for row in ndiff(broken.splitlines(), mended.splitlines()) if row[0] in "+-"]
    edited = [gate for row in changes for gate in _gates(declarations, row[2:])]
    replaces = any(row[0] == "-" for row in changes)
    between = [each for each in program.statements if isinstance(each, GateCall) and first <= each.span.line < last]
    others = _gates(
        declarations, " ".join(each.span.text for each in between if not replaces or each.span.line != line)
    )
    return all(_commute(gate, other) for gate in edited for other in others)


def leads_to_fault(broken: str, lead_line: int, fault_line: int, fault_operands: set[str]) -> bool:
    """The silent gate is at the fault, or comes later and has an operand of the faulty gate."""
    calls = (each for each in all_statements(load(broken).statements) if _is_call_at(each, lead_line))
    shares = any(
        operand.span.text in fault_operands for call in calls if isinstance(call, GateCall) for operand in call.operands
    )
    return lead_line == fault_line or (lead_line > fault_line and shares)


def _is_call_at(statement: Statement, line: int) -> bool:
    return isinstance(statement, GateCall) and statement.span.line == line


def _gates(declarations: str, statements: str) -> list[Gate]:
    run = Execution(load(f"{declarations}\n{statements}\n"))
    while run.statement is not None:
        run.step()
    return [event.gate for event in run.history.events() if isinstance(event, GateEvent)]


def _commute(first: Gate, second: Gate) -> bool:
    if set(first.qubits).isdisjoint(second.qubits):
        return True
    qubits = sorted({*first.qubits, *second.qubits})
    return bool(np.allclose(operator([first, second], qubits), operator([second, first], qubits)))
