"""Branches, loops and jumps."""

from __future__ import annotations

from collections.abc import Callable

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conversion import as_integer
from qdebug.language.program.indexing import Slice, inclusive_range
from qdebug.language.program.values import Type
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.expressions import ExpressionChecker
from qdebug.language.qasm.checker.facts import converted, is_kind, row_of
from qdebug.language.qasm.findings import quoted
from qdebug.language.qasm.symbols import Fact, Symbol
from qdebug.language.source.text import Span


class ControlFlowChecker:
    """`statements` checks a body."""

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
            self.expressions.attempt(lambda: converted(item, declared), values.span)
        with self.context.scope(self.context.place, statement.span):
            self.context.declare(Symbol(variable.name, "variable", variable.span, variable, fact=declared or item))
            self._branch(statement.body, statement.span, runs, in_loop=True)

    def _item_of(self, values: e.Expression) -> Fact | None:
        fact = self.expressions.fact(values)
        if fact is None or is_kind(fact, "array"):
            return Fact(row_of(fact.type)) if fact and fact.type.element else None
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
