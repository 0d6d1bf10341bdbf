"""What refining assertions gives, and the check that it changes no verdict."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qdebug.checks.assertions.survey import Survey
from qdebug.checks.assertions.verdicts import Finding, severity
from qdebug.language.program.program import Program, assertions_in
from qdebug.language.program.statements import Assertion
from qdebug.language.source.text import Source
from qdebug.repair.text.edits import Draft, TextEdit, edited_texts
from qdebug.repair.text.openqasm import load_draft, require_text
from qdebug.repair.verify.verifier import surveyed
from qdebug.runtime.options import Options

_SAME = 1e-7


@dataclass(frozen=True, slots=True)
class Refinement:
    """One change to the assertions. `kind` is move, split or pin. `line` is in the file as it is now."""

    kind: str
    file: Source
    line: int
    description: str


@dataclass(slots=True)
class RefineResult:
    """`edits` make all the `refinements` at once. `notes` say what was left alone, and why."""

    main: Source
    refinements: list[Refinement] = field(default_factory=list)
    edits: tuple[TextEdit, ...] = ()
    notes: list[str] = field(default_factory=list)

    @property
    def source(self) -> str:
        """The whole text of the program's own file afterwards."""
        return edited_texts(self.edits).get(self.main, self.main.text)


def original_survey(program: Program, options: Options) -> Survey:
    """The program's survey. Raises what stops the program, and `InputError` if it is not OpenQASM text."""
    require_text(program, "refine")
    survey = surveyed(program, options)
    if survey.errors:
        raise survey.errors[0]
    return survey


def draft_survey(draft: Draft, original: Program, options: Options) -> Survey | None:
    """The survey of a draft, or None if it has an error."""
    program = load_draft(draft, original, options.limits)
    survey = None if program is None else surveyed(program, options)
    return survey if survey and not survey.errors else None


def findings_by_assertion(survey: Survey) -> list[list[Finding]]:
    """For each assertion in the order written, its executions."""
    found: dict[Assertion, list[Finding]] = {assertion: [] for assertion in assertions_in(survey.program.statements)}
    for finding in survey.findings:
        found[finding.assertion].append(finding)
    return list(found.values())


def keeps_verdicts(before: Survey, after: Survey, heirs: Mapping[int, Sequence[int]]) -> bool:
    """Whether each execution of each assertion has the verdict that its heirs have together, with the same odds.

    `heirs` has, for each assertion's number before, the numbers of those that stand for it after.
    """
    new = findings_by_assertion(after)
    for number, findings in enumerate(findings_by_assertion(before)):
        parts = [new[heir] for heir in heirs[number]]
        if any(len(each) != len(findings) for each in parts):
            return False
        if not all(_agree(finding, together) for finding, *together in zip(findings, *parts, strict=True)):
            return False
    return True


def _agree(whole: Finding, parts: list[Finding]) -> bool:
    if max((part.verdict for part in parts), key=severity) != whole.verdict:
        return False
    if whole.estimated:
        return True
    odds = [part.failure_probability for part in parts]
    alike = len(parts) > 1 or abs((whole.similarity or 0) - (parts[0].similarity or 0)) < _SAME**0.5
    return alike and max(odds) - _SAME <= whole.failure_probability <= sum(odds) + _SAME
