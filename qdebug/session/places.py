"""The statements that a breakpoint can lie on."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from qdebug.language.gates.hints import gate_hint
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, all_statements, bodies
from qdebug.language.program.values import CONSTANTS
from qdebug.language.qasm.vendors.braket import FEED_FORWARD
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.text import Source, Span
from qdebug.session.timeline import SILENT

File = str | os.PathLike[str] | None


class Places:
    def __init__(self, program: Program) -> None:
        self._program = program

    @cached_property
    def _by_source(self) -> dict[Source, list[s.Statement]]:
        found: dict[Source, list[s.Statement]] = defaultdict(list, {self._program.source: []})
        for statement in all_statements(self._program.statements):
            here = found[statement.span.source]
            if type(statement) not in SILENT and statement not in self._program.unseen_steps:
                here.append(statement)
        return {source: sorted(each, key=lambda statement: statement.span.start) for source, each in found.items()}

    @property
    def sources(self) -> list[Source]:
        return list(self._by_source)

    def source(self, file: File) -> Source:
        """By its path, by its name, or by a file name that only one source has."""
        if file is None:
            return self._program.source
        name = os.fspath(file)
        exact = [each for each in self.sources if each.name == name or _same_file(each.path, name)]
        matches = exact or [each for each in self.sources if Path(each.name).name == name]
        if not matches or (not exact and len(matches) > 1):
            raise InputError("invalid-breakpoint", f"`{name}` is not one of this program's files")
        return matches[0]

    def between(self, file: File, first: int, last: int) -> list[Span]:
        statements = self._by_source[self.source(file)]
        return list(dict.fromkeys(each.span for each in statements if first <= each.span.line <= last))

    def at(self, file: File, line: int, column: int | None) -> list[s.Statement]:
        """More than one where a line of a script made several statements, or a file is included twice."""
        source = self.source(file)
        if not 1 <= line <= len(source.line_starts):
            raise InputError("invalid-breakpoint", f"`{source.name}` has no line {line}")
        statements = self._by_source[source]
        line_start = source.line_starts[line - 1]
        offset = line_start + min(max(column or 1, 1) - 1, len(source.line_text(line)))
        on_line = [each for each in statements if each.span.line == line] if column else []
        begun = [each for each in on_line if each.span.start <= offset][-1:] or on_line[:1]
        later = next((each for each in statements if each.span.start >= line_start), None)
        if later and later.span.line == line and not begun:
            begun = [later]
        around = (each for each in statements if each.span.start <= offset < each.span.end and not bodies(each))
        chosen = begun[0] if begun else next(around, later)
        if chosen is None:
            raise InputError("invalid-breakpoint", f"no statement runs at or after line {line} of `{source.name}`")
        twins = (each for twin in self.sources if twin.name == source.name for each in self._by_source[twin])
        return [each for each in twins if each.span.start == chosen.span.start]

    def definition(self, name: str) -> s.GateDefinition | s.Subroutine | None:
        """One with a body to enter."""
        found = self._program.gates.get(name) or self._program.subroutines.get(name)
        return found if found and found.body else None

    def uses_of(self, name: str) -> list[s.Statement]:
        """The statements that apply a gate with no body, that `measure` or that `reset`."""
        program = self._program
        uses = [each for statements in self._by_source.values() for each in statements if _uses(each, name)]
        if not uses:
            known = [*program.gates, *program.subroutines, "measure", "reset"]
            if name in known or program.built_in_gate(name):
                raise InputError("invalid-breakpoint", f"the program never uses `{name}`")
            raise InputError("invalid-breakpoint", f"there is no gate or subroutine `{name}`{gate_hint(name, known)}")
        return uses

    def require_declared(self, expression: e.Expression) -> None:
        """Somewhere in the program: a value may be watched before it comes into scope."""
        declared = {*CONSTANTS, *(f"${number}" for number in self._program.physical_qubits)}
        for statement in all_statements(self._program.statements):
            if isinstance(statement, (s.Named, s.For)):
                declared.update(n.name for n in all_nodes(statement) if isinstance(n, (s.Named, s.Parameter)))
        for node in all_nodes(expression):
            if isinstance(node, e.Reference) and node.name not in declared:
                message = f"`{node.name}` is not declared{did_you_mean(node.name, declared)}"
                raise InputError("undefined-name", message, node.span)


def _uses(statement: s.Statement, name: str) -> bool:
    if name == "measure":
        own = getattr(statement, "condition", None) if bodies(statement) else statement
        return own is not None and type(own) is not s.GateCall and any(type(n) is e.Measure for n in all_nodes(own))
    if name == "reset":
        return isinstance(statement, s.Reset)
    if isinstance(statement, s.GateCall):
        return statement.name == name
    # Braket's feed-forward statements are written as gates, and read as an assignment and an `if`.
    is_rewritten = name in FEED_FORWARD and isinstance(statement, (s.Assignment, s.If))
    return is_rewritten and statement.span.text.partition("(")[0].strip() == name


def _same_file(path: Path | None, name: str) -> bool:
    try:
        return path is not None and path.samefile(name)
    except (OSError, ValueError):
        return False
