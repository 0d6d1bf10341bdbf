"""The walk over a whole program, which hands each statement to the part that checks it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.indexing import Slice, inclusive_range
from qdebug.language.program.program import Program
from qdebug.language.program.values import Duration, Type, as_integer
from qdebug.language.qasm.assertions.part import AssertionScope
from qdebug.language.qasm.checker.calls import CallChecker
from qdebug.language.qasm.checker.context import Context, Place, Symbol, Symbols
from qdebug.language.qasm.checker.declarations import DeclarationChecker
from qdebug.language.qasm.checker.expressions import ExpressionChecker, OperandChecker
from qdebug.language.qasm.checker.facts import Fact, converted, exactly, is_kind, total_width
from qdebug.language.qasm.checker.gate_calls import GateCallChecker
from qdebug.language.qasm.findings import Findings
from qdebug.language.source.prose import counted, quoted
from qdebug.language.source.text import Span


class Checker:
    """Checks one program. With `symbols`, it also records there what each name stands for."""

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


class ControlFlowChecker:
    """Checks branches, loops and jumps. `statements` checks a body."""

    def __init__(self, context: Context, expressions: ExpressionChecker, statements: Callable[[s.Body], None]) -> None:
        self.context, self.expressions, self.statements = context, expressions, statements

    def _branch(self, body: s.Body, span: Span, runs: bool = True, in_loop: bool = False) -> None:
        place = self.context.place
        with self.context.scope(
            place._replace(conditional=True, runs=place.runs and runs, in_loop=place.in_loop or in_loop), span
        ):
            self.statements(body)

    def if_statement(self, statement: s.If) -> None:
        holds, span = self.expressions.condition(statement.condition), statement.span
        end = statement.otherwise[0].span.start - 1 if statement.otherwise else span.end
        self._branch(statement.body, Span(span.source, span.start, end), holds is not False)
        if statement.otherwise:
            self._branch(statement.otherwise, span, holds is not True)

    def switch(self, statement: s.Switch) -> None:
        subject = self._subject(statement.subject)
        seen: set[int | None] = set()
        values = [
            [self.expressions.constant(value, "a case's value") for value in case.values or ()]
            for case in statement.cases
        ]
        is_matched = any(subject in group for group in values)
        for case, group in zip(statement.cases, values, strict=True):
            labels: list[tuple[int | None, e.Node]] = [(None, case)] if case.values is None else []
            labels += [(value, node) for value, node in zip(group, case.values or (), strict=True) if value is not None]
            for value, node in labels:
                if value in seen:
                    what = "a `default`" if value is None else f"a case for {quoted(node.span.text)}"
                    self.context.error("duplicate-case", f"this `switch` already has {what}", node.span)
                seen.add(value)
            chosen = subject in group or None in group if group else not is_matched
            self._branch(case.body, case.span, subject is None or chosen)

    def _subject(self, node: e.Expression) -> int | None:
        fact = self.expressions.fact(node)
        if fact is None:
            return None
        if not is_kind(fact, "int", "uint", "bit", "bool"):
            message = f"a `switch` needs an integer, but {quoted(node.span.text)} is `{fact.type}`"
            self.context.error("type-mismatch", message, node.span, "cast it with `int(…)`")
            return None
        return None if fact.value is None else as_integer(fact.value)

    def while_loop(self, statement: s.While) -> None:
        self._branch(
            statement.body, statement.span, self.expressions.condition(statement.condition) is not False, in_loop=True
        )

    def for_loop(self, statement: s.For) -> None:
        variable, values, runs = statement.variable, statement.values, True
        declared = self.expressions.resolve_type(variable.type) if variable.type else None
        if isinstance(values, e.Range):
            item: Fact | None = Fact(Type("int"))
            ends = self.expressions.selector(values)
            if isinstance(ends, Slice) and ends.start is not None and ends.stop is not None:
                runs = bool(inclusive_range(ends.start, ends.step, ends.stop))
        elif isinstance(values, e.Braces):
            item = None
            for value in values.items:
                self.expressions.value_as(value, declared)
        else:
            item = self._item_of(values)
        if declared:
            self.expressions.attempt(values.span, converted, item, declared)
        with self.context.scope(self.context.place, statement.span):
            self.context.declare(Symbol(variable.name, "variable", variable.span, variable, fact=declared or item))
            self._branch(statement.body, statement.span, runs, in_loop=True)

    def _item_of(self, values: e.Expression) -> Fact | None:
        fact = self.expressions.fact(values)
        if fact is None or is_kind(fact, "array"):
            return Fact(fact.type.row) if fact and fact.type.element else None
        if is_kind(fact, "bit", "qubit"):
            return Fact(Type(fact.type.kind))
        self.context.error(
            "type-mismatch", f"cannot loop over `{fact.type}`", values.span, "a range is written `[0:3]`"
        )
        return None

    def jump(self, statement: s.Jump) -> None:
        if statement.kind == "end":
            self.context.require_collapsible("`end` the program", statement.span)
        elif not self.context.place.in_loop:
            self.context.error("misplaced-statement", f"`{statement.kind}` is not inside a loop", statement.span)

    def return_statement(self, statement: s.Return) -> None:
        definition, wanted = self.context.place.definition, None
        if not isinstance(definition, s.Subroutine) or self.context.place.in_expected_state:
            self.context.error("misplaced-statement", "`return` is not inside a `def`", statement.span)
        elif definition.returns is None and statement.value:
            hint = "give its type after the parameters, as in `-> bit`"
            self.context.error(
                "type-mismatch", f"`{definition.name}` is not declared to return a value", statement.span, hint
            )
        elif definition.returns:
            wanted = self.context.signature_types[definition.returns]
            if statement.value is None:
                self.context.error("type-mismatch", f"`{definition.name}` must return `{wanted.type}`", statement.span)
        if statement.value:
            self.expressions.value_as(statement.value, wanted)
