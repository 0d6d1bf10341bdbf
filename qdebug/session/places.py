"""The statements that a breakpoint can lie on."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from qdebug.language.gates.hints import gate_hint
from qdebug.language.gates.standard_names import FEED_FORWARD
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, all_statements, bodies
from qdebug.language.program.values import CONSTANTS
from qdebug.language.qasm.assertions.contract import ContractBlocks
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.python import PythonPlace, places_behind
from qdebug.language.source.text import Source, Span
from qdebug.session.timeline import SILENT

File = str | os.PathLike[str] | None


class Places:
    """Finds a program's statements by file and line, or by the gate that they use."""

    def __init__(self, program: Program) -> None:
        self._program = program

    @cached_property
    def _by_source(self) -> dict[Source, list[s.Statement]]:
        found: dict[Source, list[s.Statement]] = defaultdict(list, {self._program.source: []})
        for statement in all_statements(self._program.statements):
            here = found[statement.span.source]
            if type(statement) not in SILENT and statement not in self._program.unseen_steps:
                here.append(statement)
            # These run only when the contract's failure is replayed.
            if isinstance(statement, s.Assertion) and (blocks := statement.find(ContractBlocks)):
                here += all_statements(blocks.body.body)
        return {source: sorted(each, key=lambda statement: statement.span.start) for source, each in found.items()}

    @cached_property
    def _by_call(self) -> dict[Span, list[s.Statement]]:
        """For each line of Python that calls or moves what makes operations, the first statement of each visit."""
        found: dict[Span, list[s.Statement]] = defaultdict(list)
        if self._program.listing is None:
            return found
        seen: set[object] = set()
        definitions = [each for each in self._program.statements if type(each) in SILENT and bodies(each)]
        main = [each for each in self._program.statements if type(each) not in SILENT]
        outside: set[tuple[Source, int]] = set()
        for group in (main, *([each] for each in definitions)):
            for statement in (each for each in all_statements(group) if type(each) not in SILENT):
                for place in places_behind(statement.span):
                    line = place.source, place.line
                    if group is main:
                        outside.add(line)
                    # A line that both builds a gate and applies it stops before the gate, not also inside it.
                    if place is statement.span or (group is not main and line in outside):
                        continue
                    if isinstance(place, PythonPlace) and (visit := (id(group), place.visit)) not in seen:
                        seen.add(visit)
                        found[place].append(statement)
        return found

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys([*self._by_source, *(place.source for place in self._by_call)]))

    def source(self, file: File) -> Source:
        """The file with this path or name, or with a file name that no other source has."""
        if file is None:
            return self._program.source
        name = os.fspath(file)
        exact = [each for each in self.sources if each.name == name or _same_file(each.path, name)]
        matches = exact or [each for each in self.sources if Path(each.name).name == name]
        if not matches or (not exact and len(matches) > 1):
            raise InputError("invalid-breakpoint", f"`{name}` is not one of this program's files")
        return matches[0]

    def between(self, file: File, first: int, last: int) -> list[Span]:
        source = self.source(file)
        spans = [
            *(each.span for each in self._by_source[source]),
            *(each for each in self._by_call if each.source is source),
        ]
        return sorted({span for span in spans if first <= span.line <= last}, key=lambda span: span.start)

    def at(self, file: File, line: int, column: int | None) -> tuple[Span, list[s.Statement]]:
        """Where a breakpoint comes to lie, and the statements that it stops before."""
        source = self.source(file)
        calls = [place for place in self._by_call if place.source is source and source.line_of(place.end) >= line]
        call = min(calls, key=lambda place: (max(place.line, line), -place.end), default=None)
        own = (max(each.span.line, line) for each in self._by_source[source] if source.line_of(each.span.end) >= line)
        if call and max(call.line, line) < min(own, default=math.inf):
            return call, self._by_call[call]
        statements = self._statements_at(file, line, column)
        return statements[0].span, statements

    def _statements_at(self, file: File, line: int, column: int | None) -> list[s.Statement]:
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
        """The gate or subroutine of this name, if it has a body to enter."""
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
        """Refuses a name that is declared nowhere. A value may be watched before it comes into scope."""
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
