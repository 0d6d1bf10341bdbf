"""Which vendor a program is written for, and the rewriting of each vendor's own statements."""

from __future__ import annotations

import re

from qdebug.language.gates.standard_names import FEED_FORWARD, QUANTINUUM_LIBRARIES, STANDARD_LIBRARIES
from qdebug.language.program import statements as s
from qdebug.language.program.expressions import Measure
from qdebug.language.program.program import Program, rewrite
from qdebug.language.qasm.findings import Findings
from qdebug.language.qasm.lexer import NUMBERED_MEASURE

# Words without which a text holds none of a vendor's forms.
_IBM_SIGNS, _PENNYLANE_SIGNS, _BRAKET_SIGNS = ("measure_", "delay_"), ("id ",), ("braket", *FEED_FORWARD)
# Qiskit declares one such gate for each length of delay after the first.
_DELAY = re.compile(r"delay_\d+")


def read_vendor_forms(program: Program, findings: Findings) -> None:
    """Sets `program.vendor` and changes `program.statements`. Each new statement keeps the span of the old."""
    includes = [each for each in program.statements if type(each) is s.Include]
    program.vendor = _vendor(program.version, {each.path.rpartition("/")[2] for each in includes})
    texts = [program.source.text, *(each.source.text for each in includes if each.source)]

    def mentions(words: tuple[str, ...]) -> bool:
        """Spares most programs the walk over their statements."""
        return any(word in text for word in words for text in texts)

    if program.vendor == "Quantinuum":
        from qdebug.language.qasm.vendors import quantinuum

        program.statements = rewrite(program.statements, quantinuum.QuantinuumForms(program, findings).plain)
    if mentions(_IBM_SIGNS):
        program.statements = rewrite(program.statements, _IbmForms(program).plain)
    if mentions(_PENNYLANE_SIGNS) and not any(
        type(each) is s.GateDefinition and each.name == "id" for each in program.statements
    ):
        program.statements = rewrite(program.statements, _plain_identity)
    if mentions(_BRAKET_SIGNS):
        from qdebug.language.qasm.vendors import braket

        program.statements = braket.BraketForms(program, findings).plain_statements()


def _vendor(version: int, included: set[str]) -> str | None:
    """Braket's exports include no library. In a file that does, one of Braket's names is more likely a typo."""
    if included.intersection(QUANTINUUM_LIBRARIES):
        return "Quantinuum"
    return "Braket" if version == 3 and included.isdisjoint(STANDARD_LIBRARIES) else None


class _IbmForms:
    """IBM's mid-circuit measurements, and the delays in Qiskit's exports of version 2."""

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


def _plain_identity(statement: s.Statement) -> s.Statement:
    """PennyLane writes `id` on any number of qubits."""
    if type(statement) is not s.GateCall or statement.name != "id" or statement.modifiers or statement.arguments:
        return statement
    return s.Idle(statement.span, "nop", statement.operands) if len(statement.operands) > 1 else statement
