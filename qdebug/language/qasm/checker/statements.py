"""The walk over a whole program, which hands each statement to the part that checks it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program
from qdebug.language.program.values import Duration
from qdebug.language.qasm.assertions.part import AssertionScope
from qdebug.language.qasm.checker.calls import CallChecker
from qdebug.language.qasm.checker.context import Context, Place
from qdebug.language.qasm.checker.control_flow import ControlFlowChecker
from qdebug.language.qasm.checker.declarations import DeclarationChecker
from qdebug.language.qasm.checker.expressions import ExpressionChecker
from qdebug.language.qasm.checker.facts import exactly, total_width
from qdebug.language.qasm.checker.gate_calls import GateCallChecker
from qdebug.language.qasm.checker.operands import OperandChecker
from qdebug.language.qasm.findings import Findings, quoted
from qdebug.language.qasm.symbols import Fact, Symbols
from qdebug.language.source.prose import counted


class Checker:
    def __init__(self, program: Program, findings: Findings, symbols: Symbols | None = None) -> None:
        context = self.context = Context(program, findings, symbols)
        expressions = self.expressions = ExpressionChecker(context, self.action)
        operands = self.operands = OperandChecker(context, expressions)
        calls = self.calls = CallChecker(context, expressions, operands)
        declarations = self.declarations = DeclarationChecker(context, expressions, operands, calls, self.statements)
        flow = ControlFlowChecker(context, expressions, self.statements)
        self._checks: dict[type, Callable[[Any], None]] = {
            s.GateCall: GateCallChecker(context, expressions, operands).gate_call,
            s.Assignment: calls.assignment,
            s.Assertion: self._assertion,
            s.Include: declarations.include,
            s.QubitDeclaration: declarations.qubit_declaration,
            s.Declaration: declarations.declaration,
            s.Alias: declarations.alias,
            s.GateDefinition: declarations.definition,
            s.Subroutine: declarations.definition,
            s.If: flow.if_statement,
            s.Switch: flow.switch,
            s.While: flow.while_loop,
            s.For: flow.for_loop,
            s.Jump: flow.jump,
            s.Return: flow.return_statement,
            s.ExpressionStatement: self._expression_statement,
            s.Reset: self._reset,
            s.Idle: self._idle,
            s.Block: self._block,
            s.Directive: declarations.directive,
        }

    def check(self) -> None:
        definitions = self.declarations.declare_callables()
        self.statements(self.context.program.statements)
        for definition in definitions:
            if isinstance(definition, s.GateDefinition):
                self.declarations.gate_body(definition)
            else:
                self.declarations.subroutine_body(definition)
        self.context.graph.check(definitions)
        self.context.program.physical_qubits = tuple(sorted(self.context.physical_qubits))

    def statements(self, body: s.Body) -> None:
        checks = self._checks
        for statement in body:
            checks[type(statement)](statement)

    def action(self, node: e.Call | e.Measure | e.DurationOf) -> Fact | None:
        if isinstance(node, e.Call):
            return self.calls.call(node)
        if isinstance(node, e.Measure):
            return self.calls.measure(node)
        with self.context.scope(Place(), node.span):
            self.statements(node.body)
        return exactly(Duration(math.nan))

    def _assertion(self, node: s.Assertion) -> None:
        context, form = self.context, node.form
        if context.place.in_expected_state:
            context.error("misplaced-statement", f"{context.place.unitary} cannot hold an assertion", node.span)
            return
        for part in node.parts:
            part.disambiguate(context, node)
        targets = node.targets
        facts = [self.operands.qubits(target) for target in targets]
        self.operands.check_distinct(list(zip(targets, facts, strict=True)))
        width = total_width(facts)
        if width is not None and width < form.least_qubits:
            message = f"`{form.keyword}` needs at least {counted(form.least_qubits, 'qubit')}, but is given {width}"
            context.error("assertion-targets", message, node.span)
            return
        scope = AssertionScope(node, context, self.expressions, self.operands, self.statements, facts, width)
        for part in node.parts:
            part.check(scope)

    def _expression_statement(self, statement: s.ExpressionStatement) -> None:
        value = statement.value
        if isinstance(value, e.Call):
            self.calls.call(value, needs_value=False)
        elif isinstance(value, e.Measure):
            self.calls.measure(value)
        elif self.expressions.fact(value):
            hint = "to assign, write `=`" if isinstance(value, e.Binary) and value.operator == "==" else None
            self.context.findings.warn(
                "no-effect", f"the value of {quoted(value.span.text)} is not used", value.span, hint
            )

    def _reset(self, statement: s.Reset) -> None:
        self.context.require_collapsible("reset a qubit", statement.span)
        if not self.operands.are_plain_qubits(statement.operands):
            for operand in statement.operands:
                self.operands.qubits(operand)

    def _idle(self, statement: s.Idle) -> None:
        self._duration(statement.duration)
        if not self.operands.are_plain_qubits(statement.operands):
            for operand in statement.operands:
                self.operands.operand(operand)

    def _duration(self, node: e.Expression | None) -> None:
        """Any classical value will do: version 2 has only numbers, and the state does not depend on it."""
        if node:
            self.expressions.classical(node)

    def _block(self, statement: s.Block) -> None:
        self._duration(statement.duration)
        with self.context.scope(self.context.place, statement.span):
            self.statements(statement.body)
