"""IBM's mid-circuit measurements, and the delays in Qiskit's exports of version 2."""

from __future__ import annotations

import re

from qdebug.language.program import statements as s
from qdebug.language.program.expressions import Measure
from qdebug.language.program.program import Program
from qdebug.language.qasm.lexer import NUMBERED_MEASURE

# Qiskit declares one such gate for each length of delay after the first.
_DELAY = re.compile(r"delay_\d+")


class IbmForms:
    def __init__(self, program: Program) -> None:
        self._own = {each.name: each for each in program.statements if isinstance(each, s.Definition)}

    def plain(self, statement: s.Statement) -> s.Statement:
        """A `measure_2` whose result is kept is the parser's to read."""
        if type(statement) is not s.GateCall or statement.modifiers or len(statement.operands) != 1:
            return statement
        name, arguments, operands = statement.name, statement.arguments, statement.operands
        if len(arguments) == 1 and self._is_delay(name):
            return s.Idle(statement.span, "delay", operands, arguments[0])
        if not arguments and NUMBERED_MEASURE.fullmatch(name) and name not in self._own:
            return s.ExpressionStatement(statement.span, Measure(statement.span, operands[0]))
        return statement

    def _is_delay(self, name: str) -> bool:
        declared = self._own.get(name)
        return isinstance(declared, s.GateDefinition) and declared.body is None and bool(_DELAY.fullmatch(name))
