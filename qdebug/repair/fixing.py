"""From a program to its verified repairs, and what must be said about them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from qdebug.checks.assertions.survey import Survey
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.prose import listed
from qdebug.repair.ambiguity import differing_repairs
from qdebug.repair.budget import Budget, BudgetSpent
from qdebug.repair.results import RepairResult
from qdebug.repair.search import DEFAULT_EDITS, DEFAULT_REPAIRS, Found, Search
from qdebug.repair.text.drafts import require_text
from qdebug.repair.verify import all_pass, surveyed
from qdebug.runtime.options import Options

DEFAULT_SECONDS = 30.0


def find_repairs(
    program: Program,
    options: Options,
    *,
    seconds: float = DEFAULT_SECONDS,
    most_repairs: int = DEFAULT_REPAIRS,
    most_edits: int = DEFAULT_EDITS,
    reference: Program | None = None,
) -> RepairResult:
    """Verified repairs, best first. With a `reference`, the program must also end in the state that it ends in.

    `seconds` starts once the program is known to fail. Whatever `options.context.advance` raises cancels the search
    and is passed on. Raises `InputError` for a program that is not OpenQASM text, or that stops at an error.
    """
    require_text(program, "fix")
    prepare = _preparation(program, reference, options)
    survey = surveyed(prepare(program), options)
    failures = sum(finding.verdict == "fail" for finding in survey.findings)
    for error in survey.errors:
        if isinstance(error, InputError) or not failures:
            raise error
    if not failures:
        return _nothing_to_mend(program, survey)
    budget = Budget(options, seconds)
    search = Search(program, survey, budget, most_repairs, most_edits, prepare)
    result = RepairResult(program.source.name, "fail", failures=failures)
    try:
        result.complete = search.run()
    except LimitError as error:
        result.complete, result.notes = False, [f"the search stopped: {error.diagnostics[0].message}"]
    result.repairs = [each.repair for each in search.found]
    if search.found:
        _compare(result, search.found, Budget(options, seconds / 10))
    elif not result.notes:
        result.notes = _why_none(survey, result.complete, seconds)
    return result


def _preparation(program: Program, reference: Program | None, options: Options) -> Callable[[Program], Program]:
    if reference is None:
        return lambda each: each
    from qdebug.repair.reference import Reference

    return Reference(reference, program, options).added_to


def _nothing_to_mend(program: Program, survey: Survey) -> RepairResult:
    if not all_pass(survey):
        reasons = (finding.judgement.message for finding in survey.findings if finding.verdict == "undecided")
        note = f"no assertion fails, but not all could be decided: {next(reasons, 'some paths were only sampled')}"
        return RepairResult(program.source.name, "undecided", notes=[note])
    note = "no assertion runs, so nothing says what is right: add one, or name a working version with --reference"
    return RepairResult(program.source.name, "pass", notes=[] if survey.findings else [note])


def _compare(result: RepairResult, found: list[Found], budget: Budget) -> None:
    if len(found) < 2:
        return
    with suppress(BudgetSpent):
        if others := differing_repairs([each.program for each in found], budget.options):
            result.ambiguous = True
            numbers = listed([index + 1 for index in others])
            result.notes.append(
                f"the assertions are too weak to tell these repairs apart: {numbers} "
                f"leave{'s' * (len(others) == 1)} another state than 1 does; an `assert-eq` on all qubits would decide"
            )
            return
    result.notes.append(
        "the assertions cannot tell these repairs apart, so they are ranked by how plain they are; "
        "an assertion between their lines, or another input, may decide"
    )


def _why_none(survey: Survey, complete: bool, seconds: float) -> list[str]:
    if not complete:
        notes = [f"the search stopped after {seconds:g} s; --time-limit gives it longer"]
    else:
        notes = ["none of the edits that were tried makes every assertion pass; an assertion may itself be wrong"]
    if any(finding.verdict == "undecided" for finding in survey.findings) or survey.errors:
        notes.append("some assertions cannot be decided, and a repair counts only if all pass; see `qdebug check`")
    notes.append("assertions along the way let faults be mended one at a time; `qdebug refine` splits and moves them")
    return notes
