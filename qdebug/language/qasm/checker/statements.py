"""Control flow, and the walk over a whole program."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.indexing import Slice, inclusive_range
from qdebug.language.program.values import Duration, Type
from qdebug.language.qasm.checker.declarations import Declarations
from qdebug.language.qasm.checker.facts import converted, exactly, is_kind, row_of
from qdebug.language.qasm.checker.names import Place
from qdebug.language.qasm.findings import quoted
from qdebug.language.qasm.symbols import Fact, Symbol
from qdebug.language.source.text import Span

_ACTING_PRAGMA = re.compile(r"#?pragma\s+braket\s+(unitary|noise)\b")


class Checker(Declarations):
    def check(self) -> None:
        definitions = self.declare_callables()
        self.statements(self.program.statements)
        for definition in definitions:
            if isinstance(definition, s.GateDefinition):
                self.gate_body(definition)
            else:
                self.subroutine_body(definition)
        self.graph.check(definitions)
        self.program.physical_qubits = tuple(sorted(self.physical_qubits))

    def statements(self, body: s.Body) -> None:
        for statement in body:
            _CHECKS[type(statement)](self, statement)

    def action(self, node: e.Call | e.Measure | e.DurationOf) -> Fact | None:
        if isinstance(node, e.Call):
            return self.call(node)
        if isinstance(node, e.Measure):
            return self.measure(node)
        with self.scope(Place(), node.span):
            self.statements(node.body)
        return exactly(Duration(math.nan))

    def _expression_statement(self, statement: s.ExpressionStatement) -> None:
        value = statement.value
        if isinstance(value, e.Call):
            self.call(value, needs_value=False)
        elif isinstance(value, e.Measure):
            self.measure(value)
        elif self.fact(value):
            hint = "to assign, write `=`" if isinstance(value, e.Binary) and value.operator == "==" else None
            self.findings.warn("no-effect", f"the value of {quoted(value.span.text)} is not used", value.span, hint)

    def _directive(self, statement: s.Directive) -> None:
        """Skipping a pragma that is really an operation would give verdicts on another program."""
        if acting := _ACTING_PRAGMA.match(statement.span.text):
            hint = "write it as gates" if acting[1] == "unitary" else "remove it to check the circuit without noise"
            message = f"Braket's `{acting[1]}` pragma changes the state, and is not simulated"
            self.error("unsupported", message, statement.span, hint)

    def _reset(self, statement: s.Reset) -> None:
        self.require_collapsible("reset a qubit", statement.span)
        if not self.are_plain_qubits(statement.operands):
            for operand in statement.operands:
                self.qubits(operand)

    def _idle(self, statement: s.Idle) -> None:
        self._duration(statement.duration)
        if not self.are_plain_qubits(statement.operands):
            for operand in statement.operands:
                self.operand(operand)

    def _duration(self, node: e.Expression | None) -> None:
        """Any classical value will do: version 2 has only numbers, and the state does not depend on it."""
        if node:
            self.classical(node)

    def _block(self, statement: s.Block) -> None:
        self._duration(statement.duration)
        with self.scope(self.place, statement.span):
            self.statements(statement.body)

    def _branch(self, body: s.Body, span: Span, runs: bool = True, in_loop: bool = False) -> None:
        place = self.place
        with self.scope(
            replace(place, conditional=True, runs=place.runs and runs, in_loop=place.in_loop or in_loop), span
        ):
            self.statements(body)

    def _if(self, statement: s.If) -> None:
        holds, span = self.condition(statement.condition), statement.span
        end = statement.otherwise[0].span.start - 1 if statement.otherwise else span.end
        self._branch(statement.body, Span(span.source, span.start, end), holds is not False)
        if statement.otherwise:
            self._branch(statement.otherwise, span, holds is not True)

    def _switch(self, statement: s.Switch) -> None:
        subject = self.integer(statement.subject)
        seen: set[int | None] = set()
        values = [[self.integer(value) for value in case.values or ()] for case in statement.cases]
        is_matched = any(subject in group for group in values)
        for case, group in zip(statement.cases, values, strict=True):
            labels: list[tuple[int | None, e.Node]] = [(None, case)] if case.values is None else []
            labels += [(value, node) for value, node in zip(group, case.values or (), strict=True) if value is not None]
            for value, node in labels:
                if value in seen:
                    what = "a `default`" if value is None else f"a case for {quoted(node.span.text)}"
                    self.error("duplicate-case", f"this `switch` already has {what}", node.span)
                seen.add(value)
            chosen = subject in group or None in group if group else not is_matched
            self._branch(case.body, case.span, subject is None or chosen)

    def _while(self, statement: s.While) -> None:
        self._branch(statement.body, statement.span, self.condition(statement.condition) is not False, in_loop=True)

    def _for(self, statement: s.For) -> None:
        variable, values, runs = statement.variable, statement.values, True
        declared = self.resolve_type(variable.type) if variable.type else None
        if isinstance(values, e.Range):
            item: Fact | None = Fact(Type("int"))
            ends = self.selector(values)
            if isinstance(ends, Slice) and ends.start is not None and ends.stop is not None:
                runs = bool(inclusive_range(ends.start, ends.step, ends.stop))
        elif isinstance(values, e.Braces):
            item = None
            for value in values.items:
                self.value_as(value, declared)
        else:
            item = self._item_of(values)
        if declared:
            self.attempt(lambda: converted(item, declared), values.span)
        with self.scope(self.place, statement.span):
            self.declare(Symbol(variable.name, "variable", variable.span, variable, fact=declared or item))
            self._branch(statement.body, statement.span, runs, in_loop=True)

    def _item_of(self, values: e.Expression) -> Fact | None:
        fact = self.fact(values)
        if fact is None or is_kind(fact, "array"):
            return Fact(row_of(fact.type)) if fact and fact.type.element else None
        if is_kind(fact, "bit", "qubit"):
            return Fact(Type(fact.type.kind))
        self.error("type-mismatch", f"cannot loop over `{fact.type}`", values.span, "a range is written `[0:3]`")
        return None

    def _jump(self, statement: s.Jump) -> None:
        if statement.kind == "end":
            self.require_collapsible("`end` the program", statement.span)
        elif not self.place.in_loop:
            self.error("misplaced-statement", f"`{statement.kind}` is not inside a loop", statement.span)

    def _return(self, statement: s.Return) -> None:
        definition, wanted = self.place.definition, None
        if not isinstance(definition, s.Subroutine) or self.place.in_expected_state:
            self.error("misplaced-statement", "`return` is not inside a `def`", statement.span)
        elif definition.returns is None and statement.value:
            hint = "give its type after the parameters, as in `-> bit`"
            self.error("type-mismatch", f"`{definition.name}` is not declared to return a value", statement.span, hint)
        elif definition.returns:
            wanted = self.signature_types[definition.returns]
            if statement.value is None:
                self.error("type-mismatch", f"`{definition.name}` must return `{wanted.type}`", statement.span)
        if statement.value:
            self.value_as(statement.value, wanted)


_CHECKS: dict[type, Callable[[Checker, Any], None]] = {
    s.GateCall: Checker.gate_call,
    s.Assignment: Checker.assignment,
    s.Assertion: Checker.assertion,
    s.Include: Checker.include,
    s.QubitDeclaration: Checker.qubit_declaration,
    s.Declaration: Checker.declaration,
    s.Alias: Checker.alias,
    s.GateDefinition: Checker.definition,
    s.Subroutine: Checker.definition,
    s.ExpressionStatement: Checker._expression_statement,
    s.Reset: Checker._reset,
    s.Idle: Checker._idle,
    s.Block: Checker._block,
    s.If: Checker._if,
    s.Switch: Checker._switch,
    s.While: Checker._while,
    s.For: Checker._for,
    s.Jump: Checker._jump,
    s.Return: Checker._return,
    s.Directive: Checker._directive,
}
