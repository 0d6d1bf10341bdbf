"""Writing down the assertions that hold at a line, to pin a working program."""

from __future__ import annotations

from collections.abc import Sequence

from qdebug.checks.assertions.survey import Survey
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_statements, assertions_in, bodies
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted, listed
from qdebug.repair.outline import CodeBlock, Outline, Slot
from qdebug.repair.refine.facts import Registers, StateFact, facts_of
from qdebug.repair.refine.results import (
    Refinement,
    RefineResult,
    draft_survey,
    findings_by_assertion,
    keeps_verdicts,
    original_survey,
)
from qdebug.repair.scope import qubit_names, registers_in_scope
from qdebug.repair.text.edits import Draft
from qdebug.repair.text.openqasm import draft_of, extent, insertion, is_braced
from qdebug.repair.verify.final_states import without_final_measurements
from qdebug.runtime.explorer import Explorer, Path
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options


def pin(program: Program, options: Options, line: int | None = None, as_comments: bool = False) -> RefineResult:
    """New assertions above `line` that hold each time it is reached, on every path.

    Without a line they go before the final measurements. They are `//%` comments if the program's others all are.
    """
    before, outline = original_survey(program, options), Outline(program)
    gap = _last_gap(outline) if line is None else _gap_at(outline, line)
    written = assertions_in(program.statements)
    as_comments = as_comments or (bool(written) and all(each.in_comment for each in written))
    prefix = "//% " if as_comments and is_braced(gap.block) else ""
    pinner = _Pinner(before, gap, prefix)
    result = RefineResult(program.source)
    facts, names = pinner.holding()
    if not facts:
        result.notes.append("no assertion holds there on every path and in every execution")
        return result
    draft, _ = pinner.verdicts(facts)
    result.edits = draft.edits
    span = draft.edits[0].span
    description = f"add {counted(len(facts), 'assertion')} that {'holds' if len(facts) == 1 else 'hold'} on every path"
    result.refinements.append(Refinement("pin", span.source, line or span.line + 1, description))
    pinned = {name for fact in facts if fact.kind == "eq" for name in fact.targets}
    if loose := [name for name in names if name not in pinned]:
        reason = "varies between paths or executions, is entangled with qubits out of scope, or is too long to write"
        result.notes.append(f"the state of {listed(loose)} is not pinned: it {reason}")
    return result


class _Pinner:
    """Tries assertions in one gap of a program whose survey is `before`. Each new line starts with `prefix`."""

    def __init__(self, before: Survey, gap: Slot, prefix: str) -> None:
        self._before, self._gap, self._prefix = before, gap, prefix
        self._registers: Registers = {}

    def holding(self) -> tuple[list[StateFact], list[str]]:
        """The strongest facts that always hold, and the names of the qubits in scope."""
        visitor = _GapVisitor(self._before.program, self._before.options, self._gap)
        visitor.explore_or_raise()
        if not visitor.names:
            reason = "no qubit is in scope there" if visitor.stopped else "that line never runs"
            raise InputError("unreached-line", f"nothing can be pinned: {reason}")
        self._registers = visitor.registers
        passed = self.verdicts(visitor.facts)[1] if visitor.facts else []
        facts = _merged(_strongest([fact for fact, holds in zip(visitor.facts, passed, strict=True) if holds]))
        return facts if facts and all(self.verdicts(facts)[1]) else [], visitor.names

    def verdicts(self, facts: Sequence[StateFact]) -> tuple[Draft, list[bool]]:
        """The program with these assertions, and whether each passes; none does if an old verdict changes."""
        program, options = self._before.program, self._before.options
        lines = [line for fact in facts for line in fact.lines(self._registers, self._prefix)]
        draft = draft_of(program).then(insertion(self._gap, lines, after=True))
        after = draft_survey(draft, program, options)
        if after is None:
            return draft, [False] * len(facts)
        first, count = self._assertions_above(), len(facts)
        heirs = {old: [old + count if old >= first else old] for old in range(len(assertions_in(program.statements)))}
        is_harmless = keeps_verdicts(self._before, after, heirs)
        new = findings_by_assertion(after)[first : first + count]
        return draft, [is_harmless and bool(hits) and all(hit.verdict == "pass" for hit in hits) for hits in new]

    def _assertions_above(self) -> int:
        block, index, _ = self._gap
        order = list(all_statements(self._before.program.statements))
        end = order.index(block.body[0]) + sum(1 for _ in all_statements(block.body[:index]))
        return sum(isinstance(statement, s.Assertion) for statement in order[:end])


class _GapVisitor(Explorer):
    """Stops at the first path that reaches a gap, with the facts there."""

    def __init__(self, program: Program, options: Options, gap: Slot) -> None:
        super().__init__(program, options)
        self._gap = gap
        self.facts: list[StateFact] = []
        self.names: list[str] = []
        self.registers: Registers = {}

    def follow(self, path: Path) -> None:
        run = path.execution
        while not self._has_arrived(run):
            if run.is_finished:
                return
            run.step_in_block()
        names, self.registers = qubit_names(run), registers_in_scope(run)
        self.facts, self.names, self.stopped = facts_of(run, names) if names else [], list(names.values()), True

    def _has_arrived(self, run: Execution) -> bool:
        place = run.place
        return place.body is self._gap.block.body and place.position == self._gap.start and not run.frame.modified


def _strongest(facts: list[StateFact]) -> list[StateFact]:
    """Leaves out those on qubits that a fact before them covers."""
    covered: set[str] = set()
    kept = []
    for fact in facts:
        if covered.isdisjoint(fact.targets):
            kept.append(fact)
            covered.update(fact.targets)
    return kept


def _merged(facts: list[StateFact]) -> list[StateFact]:
    """The qubits of one register that are plain bits share one assertion."""
    merged: dict[object, StateFact] = {}
    for fact in facts:
        is_bit = fact.kind == "eq" and len(fact.terms) == 1
        key = fact.targets[0].partition("[")[0] if is_bit else fact
        if known := merged.get(key):
            index = known.terms[0][0] | fact.terms[0][0] << len(known.targets)
            fact = StateFact("eq", known.targets + fact.targets, ((index, 1),))
        merged[key] = fact
    return list(merged.values())


def _last_gap(outline: Outline) -> Slot:
    block = outline.blocks[0]
    kept = set(without_final_measurements(outline.program).statements)
    index = len(block.body)
    while index and (block.body[index - 1] not in kept or isinstance(block.body[index - 1], (s.Idle, s.Declaration))):
        index -= 1
    return Slot(block, index, index)


def _gap_at(outline: Outline, line: int) -> Slot:
    """Before the first statement that starts on that line or later, in the innermost block that is open there."""
    source = outline.program.source
    if line > len(source.line_starts) + 1:
        raise InputError("no-such-line", f"`{source.name}` has only {counted(len(source.line_starts), 'line')}")
    offset = source.line_span(line).start if line <= len(source.line_starts) else len(source.text)
    block: CodeBlock = outline.blocks[0]
    while True:
        ahead = (k for k, each in enumerate(block.body) if each.span.source is source and each.span.end > offset)
        index = next(ahead, len(block.body))
        inner = [body for body in bodies(block.body[index]) if body] if index < len(block.body) else []
        if not inner or extent(block.body[index]).start >= offset:
            return Slot(block, index, index)
        # A line between two blocks of a statement ends the first, unless the second's brace is open by then.
        opened = [body for body in inner if source.text.rfind("{", 0, body[0].span.start) < offset]
        block = outline.places[(opened or inner[:1])[-1][0]][0]
