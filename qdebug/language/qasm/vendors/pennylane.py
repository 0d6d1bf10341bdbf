"""PennyLane's identity, which it writes on any number of qubits."""

from __future__ import annotations

from qdebug.language.program.statements import GateCall, Idle, Statement


def plain(statement: Statement) -> Statement:
    if type(statement) is not GateCall or statement.name != "id" or statement.modifiers or statement.arguments:
        return statement
    return Idle(statement.span, "nop", statement.operands) if len(statement.operands) > 1 else statement
