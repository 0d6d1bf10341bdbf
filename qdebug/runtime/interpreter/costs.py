"""How many operations a call or a loop runs at the least, so that a runaway expansion is refused before it starts."""

from __future__ import annotations

from collections.abc import Iterator

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_statements
from qdebug.language.program.statements import Definition


class Costs:
    """Lower bounds on operations. What sits behind a condition, or after a possible jump, counts as nothing."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._definitions: dict[Definition, int] = {}
        self._bodies: dict[int, tuple[int, bool]] = {}

    def of_definition(self, definition: Definition) -> int:
        if definition not in self._definitions:
            self._count_from(definition)
        return self._definitions[definition]

    def of_loop(self, body: s.Body, turns: int) -> int:
        cost, may_leave = self._of_body(body)
        return min(turns, 1) if may_leave else (cost + 1) * turns

    def _count_from(self, root: Definition) -> None:
        """Callees first, without recursion. One that is still being counted (a recursive `def`) counts as 1."""
        self._definitions[root] = 1
        path = [(root, self._callees(root))]
        while path:
            definition, callees = path[-1]
            callee = next((each for each in callees if each not in self._definitions), None)
            if callee is None:
                self._definitions[definition] = 1 + self._of_body(definition.body or ())[0]
                path.pop()
            else:
                self._definitions[callee] = 1
                path.append((callee, self._callees(callee)))

    def _callees(self, definition: Definition) -> Iterator[Definition]:
        return filter(None, map(self._callee, all_statements(definition.body or ())))

    def _callee(self, statement: s.Statement) -> Definition | None:
        if isinstance(statement, s.GateCall) and all(modifier.kind != "pow" for modifier in statement.modifiers):
            return self._program.gates.get(statement.name)
        if isinstance(statement, s.ExpressionStatement) and isinstance(statement.value, e.Call):
            return self._program.subroutines.get(statement.value.name)
        return None

    def _of_body(self, body: s.Body) -> tuple[int, bool]:
        """The cost of a block, and whether it may be left early."""
        if id(body) not in self._bodies:
            total, may_leave = 0, False
            for statement in body:
                if may_leave := any(isinstance(inner, (s.Jump, s.Return)) for inner in all_statements([statement])):
                    break
                total += self._of_statement(statement)
            self._bodies[id(body)] = total, may_leave
        return self._bodies[id(body)]

    def _of_statement(self, statement: s.Statement) -> int:
        if callee := self._callee(statement):
            return self.of_definition(callee)
        if isinstance(statement, s.For) and isinstance(ends := statement.values, e.Range) and ends.step is None:
            start, stop = (end.value if isinstance(end, e.Literal) else None for end in (ends.start, ends.stop))
            if isinstance(start, int) and isinstance(stop, int) and stop >= start:
                return self.of_loop(statement.body, stop - start + 1)
        return 1
