"""Splitting assertions and moving them up, so that a failure points at fewer qubits and fewer lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.expected import Goal, StateFactor
from qdebug.checks.assertions.survey import Survey
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program import expressions as e
from qdebug.language.program.program import Program, all_nodes, all_statements, assertions_in
from qdebug.language.program.statements import Assertion, Include, QubitDeclaration, Statement
from qdebug.language.qasm.assertions.state import ExpectedState
from qdebug.language.source.diagnostics import LimitError
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Source, Span
from qdebug.repair.outline import Outline
from qdebug.repair.refine.facts import MOST_TERMS, Registers, StateFact, is_plain, run_until
from qdebug.repair.refine.moving import Mover
from qdebug.repair.refine.results import (
    Refinement,
    RefineResult,
    draft_survey,
    findings_by_assertion,
    keeps_verdicts,
    original_survey,
)
from qdebug.repair.results import quoted
from qdebug.repair.scope import is_constant, registers_in_scope
from qdebug.repair.text.edits import Draft, TextEdit, indentation, removal, text_after
from qdebug.repair.text.openqasm import draft_of, extent, insert_after, insert_before, is_braced
from qdebug.runtime.options import Options

# Rounding by less than this angle is within what any `assert-eq` allows.
_ROUNDED = 1e-6


def refine(
    program: Program, options: Options, *, move: bool = True, split: bool = True, lines: Collection[int] | None = None
) -> RefineResult:
    """Splits and moves assertions. Each change is kept only if every verdict stays the same on all paths.

    With `lines`, only the assertions on those lines of the program's own file are refined.
    """
    refiner = _Refiner(program, options, lines)
    if split:
        refiner.split_all()
    if move:
        refiner.move_all()
    refiner.result.edits = refiner.draft.edits
    if refiner.undecided and not refiner.result.refinements:
        judgement = refiner.undecided[0].judgement
        raise LimitError("undecided", f"this cannot be refined: {judgement.message}", judgement.claim.assertion.span)
    refiner.result.refinements.sort(key=lambda each: (each.file is not program.source, each.line))
    return refiner.result


@dataclass(frozen=True, slots=True)
class _Origin:
    """Where an assertion of the draft was written."""

    file: Source
    line: int
    is_chosen: bool


@dataclass(frozen=True, slots=True)
class _RefiningEdit:
    """The edits that turn the assertion of a number into `count` assertions, or move it `above` a statement."""

    number: int
    edits: list[TextEdit]
    refinement: Refinement
    count: int = 1
    above: Statement | None = None


class _Refiner:
    """Keeps the draft with the refinements so far, its survey, and where each of its assertions came from."""

    def __init__(self, program: Program, options: Options, lines: Collection[int] | None) -> None:
        self._original, self._options = program, options
        self._survey: Survey = original_survey(program, options)
        self.undecided = [finding for finding in self._survey.findings if finding.verdict == "undecided"]
        self.draft = draft_of(program)
        self.result = RefineResult(program.source)
        self._origins = []
        for span in (assertion.span for assertion in assertions_in(program.statements)):
            covered = range(span.line, span.source.line_of(span.end) + 1)
            is_chosen = lines is None or (span.source is program.source and any(line in covered for line in lines))
            self._origins.append(_Origin(span.source, span.line, is_chosen))

    def split_all(self) -> None:
        steps = []
        for number, findings in enumerate(findings_by_assertion(self._survey)):
            if findings and self._origins[number].is_chosen:
                with suppress(BeyondEngine):
                    steps += self._split(number, findings[0].judgement.claim)
        self._take(steps)

    def move_all(self) -> None:
        program = self._survey.program
        mover, outline = Mover(program, self._options), Outline(program)
        mover.explore()
        steps = []
        for number, assertion in enumerate(assertions_in(program.statements)):
            block, index = outline.places[assertion]
            origin = self._origins[number]
            if origin.is_chosen and (earliest := mover.earliest(assertion)) < index:
                anchor = block.body[earliest]
                line = self.draft.original_line(anchor.span.source, anchor.span.line)[1]
                description = f"move {quoted(assertion.span.text)} up, above line {line}"
                edits = _moved(assertion, anchor, block.body[earliest - 1] if earliest else None)
                refinement = Refinement("move", origin.file, origin.line, description)
                steps.append(_RefiningEdit(number, edits, refinement, above=anchor))
        self._take(steps)

    def _split(self, number: int, claim: Claim) -> list[_RefiningEdit]:
        """Splits a claim whose goal is a product state."""
        program, origin = self._survey.program, self._origins[number]
        assertion, goal = claim.assertion, claim.goal
        if goal is None or len(parts := goal.state.factors(MOST_TERMS)) < 2:
            return []
        if reason := _why_not_split(assertion, goal, parts, program):
            self.result.notes.append(f"the assertion at line {origin.line} is not split: {reason}")
            return []
        facts, registers = _split_facts(program, assertion, parts, self._options)
        if not facts:
            return []
        span = extent(assertion)
        lines = [line for fact in facts for line in fact.lines(registers, "//% " if assertion.in_comment else "")]
        text = (span.source.newline + indentation(span)).join(lines)
        text = text if is_braced(Outline(program).places[assertion][0]) else f"{{ {' '.join(lines)} }}"
        description = f"split {quoted(assertion.span.text)} into {counted(len(facts), 'assertion')}"
        refinement = Refinement("split", origin.file, origin.line, description)
        return [_RefiningEdit(number, [TextEdit(span, text)], refinement, len(facts))]

    def _take(self, steps: list[_RefiningEdit]) -> None:
        """Takes all steps if they keep every verdict, and else each that does so with those before it."""
        kept, outcome = steps, self._tried(steps) if steps else None
        if outcome is None:
            kept = []
            for step in steps:
                if tried := self._tried([*kept, step]):
                    kept, outcome = [*kept, step], tried
                else:
                    kind, line = step.refinement.kind, step.refinement.line
                    self.result.notes.append(f"to {kind} the assertion at line {line} would change a verdict")
        if outcome:
            self.draft, self._survey, self._origins = outcome
            self.result.refinements += [step.refinement for step in kept]

    def _tried(self, steps: list[_RefiningEdit]) -> tuple[Draft, Survey, list[_Origin]] | None:
        draft = self.draft.then([edit for step in steps for edit in step.edits])
        survey = draft_survey(draft, self._original, self._options)
        order = self._new_order(steps)
        if survey is None or len(assertions_in(survey.program.statements)) != len(order):
            return None
        heirs: dict[int, list[int]] = defaultdict(list)
        for new, old in enumerate(order):
            heirs[old].append(new)
        if not keeps_verdicts(self._survey, survey, heirs):
            return None
        return draft, survey, [self._origins[old] for old in order]

    def _new_order(self, steps: list[_RefiningEdit]) -> list[int]:
        """For each assertion after the steps, the number of the one that it comes from."""
        written = {statement: k for k, statement in enumerate(all_statements(self._survey.program.statements))}
        places = [float(written[assertion]) for assertion in assertions_in(self._survey.program.statements)]
        counts = [1] * len(places)
        for step in steps:
            counts[step.number] = step.count
            if step.above:
                places[step.number] = written[step.above] - 0.5
        return [old for old in sorted(range(len(places)), key=places.__getitem__) for _ in range(counts[old])]


def _moved(assertion: Assertion, anchor: Statement, before: Statement | None) -> list[TextEdit]:
    """Puts an assertion right after `before`, so that the comments above `anchor` stay with `anchor`."""
    span = _with_comment(assertion)
    lacks_end = span == assertion.span and not span.text.endswith((";", "}"))
    texts = [span.text + ";" if lacks_end else span.text]
    if before is None or before.span.source is not span.source or isinstance(before, Include):
        return [insert_before(anchor, texts), removal(span)]
    return [insert_after(before, texts), removal(span)]


def _with_comment(assertion: Assertion) -> Span:
    """An assertion takes the comment at the end of its line with it."""
    span = extent(assertion)
    rest = text_after(span)
    is_own = rest.lstrip().startswith("//") and not rest.lstrip().startswith("//%")
    return Span(span.source, span.start, span.end + len(rest.rstrip())) if is_own else span


def _why_not_split(assertion: Assertion, goal: Goal, parts: list[StateFactor], program: Program) -> str | None:
    """The reason why its parts would not together mean the same as an assertion, if there is one."""
    if goal.threshold < 1:
        return "a threshold on the whole is no threshold on each part"
    if not all(is_constant(target) for target in assertion.targets if target.subscripts):
        return "its targets depend on variables"
    expected = assertion.part(ExpectedState)
    if goal.state.slack > _ROUNDED and not all(is_plain(list(state.items())) for _, state in parts):
        return "its amplitudes are rounded, and those of its parts would be rounded twice"
    qubits = {target.name for target in assertion.targets}
    qubits |= {node.name for node in all_nodes(expected) if isinstance(node, QubitDeclaration)}
    for node in all_nodes(expected):
        if isinstance(node, e.Reference) and node.name not in qubits and not is_constant(node):
            return "its expected state depends on variables"
    return "its circuit calls gates of the program" if program.callees(expected) else None


def _split_facts(
    program: Program, assertion: Assertion, parts: list[StateFactor], options: Options
) -> tuple[list[StateFact], Registers]:
    """The parts by the names that the assertion uses, and the registers there. Empty if it is not reached."""
    run = run_until(program, options, assertion)
    if run.statement is not assertion:
        return [], {}
    names: list[str] = []
    for target in assertion.targets:
        whole = run.reader.qubits(e.Reference(target.span, target.name))
        chosen = run.reader.qubits(target).indices
        names += [target.name if whole.scalar else f"{target.name}[{whole.indices.index(each)}]" for each in chosen]
    facts = [StateFact("eq", tuple(names[place] for place in places), tuple(state.items())) for places, state in parts]
    return facts, registers_in_scope(run)
