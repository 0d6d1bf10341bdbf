"""Quantinuum's scheduling statements and classical operations, as pytket writes them under `hqslib1.inc`."""

from __future__ import annotations

import re
from dataclasses import replace

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.operators import FUNCTIONS
from qdebug.language.program.program import Program, all_nodes
from qdebug.language.qasm.findings import Findings

_GROUPING = re.compile(r"(?:order|group)(\d{1,2})")
_UNPUBLISHED = "Rxxyyzz_zphase"
_RANDOM_NUMBERS = ("RNGseed", "RNGbound", "RNGindex", "RNGnum")


class QuantinuumForms:
    """Rewrites Quantinuum's statements as ordinary ones, and reports those that cannot be simulated."""

    def __init__(self, program: Program, findings: Findings) -> None:
        self._findings = findings
        named = [each for each in program.statements if isinstance(each, s.Named)]
        self._own = {each.name for each in named if not (isinstance(each, s.GateDefinition) and each.body is None)}
        self._registers = {each.name for each in named if isinstance(each, s.Declaration) and each.type.kind == "bit"}

    def plain(self, statement: s.Statement) -> s.Statement:
        if type(statement) is s.GateCall:
            if statement.name == _UNPUBLISHED and _UNPUBLISHED not in self._own:
                message = f"hqslib1.inc does not say what `{_UNPUBLISHED}` does, so it is not simulated"
                self._findings.error("unsupported", message, statement.name_span, "define it with `gate`")
                self._findings.excused.add(_UNPUBLISHED)
            return self._idle(statement) or statement
        if type(statement) is s.ExpressionStatement:
            self._refuse_what_the_machine_computes(statement.value)
        elif type(statement) is s.Assignment and type(statement.value) is not e.Measure:
            self._refuse_what_the_machine_computes(statement.value)
            if statement.target.name in self._registers:
                statement.value = self._stored(statement.value, statement.target)
        return statement

    def _idle(self, call: s.GateCall) -> s.Idle | None:
        if call.name in self._own or call.modifiers:
            return None
        if call.name == "sleep" and len(call.arguments) == 1 == len(call.operands):
            return s.Idle(call.span, "delay", call.operands, call.arguments[0])
        grouping = _GROUPING.fullmatch(call.name)
        if grouping and not call.arguments and int(grouping[1]) == len(call.operands):
            return s.Idle(call.span, "barrier", call.operands)
        return None

    def _stored(self, value: e.Expression, target: e.Reference) -> e.Expression:
        """Registers of any widths take part as integers, and the target keeps the low bits of the result."""
        number = self._on_integers(value)
        index = target.subscripts[0][0] if target.subscripts else None
        if index is None or isinstance(index, (e.Range, e.Braces)) or _is_one_bit(number):
            return number
        return e.Binary(value.span, "&", number, e.Literal(value.span, 1))

    def _on_integers(self, node: e.Expression) -> e.Expression:
        if isinstance(node, e.Reference) and node.name in self._registers and not node.subscripts:
            return e.Cast(node.span, e.TypeSpec(node.span, "int"), node)
        if isinstance(node, e.Unary):
            return replace(node, operand=self._on_integers(node.operand))
        if not isinstance(node, e.Binary) or node.operator == "++":
            return node
        chain = node.chain()
        result = self._on_integers(chain[0].left)
        for step in chain:
            result = replace(step, left=result, right=self._on_integers(step.right))
        return result

    def _refuse_what_the_machine_computes(self, value: e.Expression) -> None:
        for node in all_nodes(value):
            if not isinstance(node, (e.Call, e.Reference)) or node.name in self._own:
                continue
            if node.name in _RANDOM_NUMBERS:
                what = "uses the random numbers of Quantinuum's machine, which are not simulated"
            elif node.name == "JOB_shotnum":
                what = "is the number of a shot on Quantinuum's machine, which is not simulated"
            elif (
                isinstance(node, e.Call) and node.name not in FUNCTIONS and _takes_only_registers(node, self._registers)
            ):
                what = "is not defined here; if it is a WebAssembly function, those are not simulated"
            else:
                continue
            hint = "set the bits to a fixed value in its place"
            self._findings.error("unsupported", f"`{node.name}` {what}", node.span, hint)
            self._findings.excused.add(node.name)


def _is_one_bit(node: e.Expression) -> bool:
    if isinstance(node, e.Literal):
        return node.value in (0, 1)
    return isinstance(node, e.Reference) and bool(node.subscripts)


def _takes_only_registers(call: e.Call, registers: set[str]) -> bool:
    return all(isinstance(each, e.Reference) and each.name in registers for each in call.arguments)
