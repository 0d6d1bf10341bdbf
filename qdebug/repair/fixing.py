"""From a program to its verified repairs, and what must be said about them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from qdebug.checks.check import check_program
from qdebug.checks.results import BAD_INPUT
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.prose import listed
from qdebug.repair.budget import Budget, BudgetSpent
from qdebug.repair.results import RepairResult
from qdebug.repair.search import DEFAULT_EDITS, DEFAULT_REPAIRS, Found, RepairSearch
from qdebug.repair.text.drafts import require_text
from qdebug.repair.verify.final_states import DIFFERENT, signature
from qdebug.repair.verify.verifier import FileVerdicts, Verifier
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance

if TYPE_CHECKING:
    from qdebug.repair.verify.tests import OwnTests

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
    """Repairs after which all assertions and tests pass, best first. With a `reference`, the states must agree too.

    `seconds` starts once the program is known to fail. Whatever `options.context.advance` raises cancels the search
    and is passed on. Raises `InputError` for a program that is not OpenQASM text, or that stops at an error.
    """
    require_text(program, "fix")
    tests = _tests_of(program)
    working = None
    if reference:
        from qdebug.repair.verify.reference import WorkingVersion

        working = WorkingVersion(reference, program, options)
    verifier = Verifier(program, options, tests, working)
    verdicts, failures = verifier.original, verifier.original.count("fail")
    for error in verdicts.errors:
        if isinstance(error, InputError) or not failures:
            raise error
    result = RepairResult(program.source.name, "fail", failures=failures, tests=len(tests.names) if tests else 0)
    if failures:
        _search(result, RepairSearch(verifier, Budget(options, seconds), most_repairs, most_edits), options, seconds)
    else:
        result.notes = _doubts(verdicts, tests, options)
        result.status = "undecided" if result.notes or (tests and tests.on_hardware) else "pass"
    if tests and tests.on_hardware:
        result.caveats.append(f"{_quoted(tests.on_hardware)} was not judged, as that needs a device")
    if tests and tests.on_sdks:
        result.caveats.append(f"{_quoted(tests.on_sdks)} ran on qdebug's own simulator; `qdebug test` uses the SDK")
    return result


def _tests_of(program: Program) -> OwnTests | None:
    if not program.subroutines and not any(comment.text.startswith("//%") for comment in program.comments):
        return None
    # Testing is slow to import, and most programs have no tests.
    from qdebug.repair.verify.tests import OwnTests

    return OwnTests(program)


def _search(result: RepairResult, search: RepairSearch, options: Options, seconds: float) -> None:
    try:
        result.complete = search.run()
    except LimitError as error:
        result.complete, result.notes = False, [f"the search stopped: {error.diagnostics[0].message}"]
    result.repairs = [each.repair for each in search.found]
    if search.found[1:]:
        _compare(result, search.found, Budget(options, seconds / 10))
    elif not search.found and not result.notes:
        result.notes = _why_none(search.verifier.original, result.complete, seconds)


def _doubts(verdicts: FileVerdicts, tests: OwnTests | None, options: Options) -> list[str]:
    """Why a program in which nothing fails is not known to be right."""
    if not verdicts.all_pass:
        reason = next(verdicts.doubts(), "some paths were only sampled")
        return [f"nothing fails, but not everything could be decided: {reason}"]
    if not verdicts.count("pass"):
        return ["no assertion or test says what is right: add one, or name a working version with --reference"]
    if empty := [case.name for case in verdicts.cases if case.name and not case.verdicts]:
        return [f"nothing is checked in {_quoted(empty)}: add an `expect` line or an assertion that runs"]
    # `check` also looks for errors on paths that no assertion depends on, and for assertions that were not judged.
    for case in verdicts.cases:
        checked = check_program(case.survey.program, options)
        if checked.exit_code == BAD_INPUT:
            raise InputError.of(checked.errors)
        reasons = [hit.message for hit in checked.assertions if hit.verdict == "undecided"]
        if reasons := reasons + [error.message for error in checked.errors]:
            return [f"nothing fails, but not everything could be decided: {reasons[0]}"]
    if tests and (unlucky := tests.unlucky(options)):
        return [f"the exact distribution passes {_quoted(unlucky)}, which only the seed fails: take more shots"]
    return []


def _compare(result: RepairResult, found: list[Found], budget: Budget) -> None:
    """Says whether the repairs leave different states."""
    claims = "assertions and tests" if result.tests else "assertions"
    others = []
    with suppress(BudgetSpent):
        first, *rest = (signature(_judged_part(each.program), budget.options, bases=1) for each in found)
        others = [number for number, each in enumerate(rest, 2) if first and each and first.distance(each) > DIFFERENT]
    if others:
        result.ambiguous = True
        result.notes.append(
            f"the {claims} are too weak to tell these repairs apart: {listed(others)} "
            f"{'leaves' if len(others) == 1 else 'leave'} another state than 1 does; "
            "an `assert-eq` on all qubits would decide"
        )
    else:
        result.notes.append(
            f"the {claims} cannot tell these repairs apart, so they are ranked by how plain they are; "
            "an assertion between their lines, or another input, may decide"
        )


def _judged_part(program: Program) -> Program:
    """Up to its last assertion, or else its final measurements."""
    last = Relevance(program).last_assertion
    if last < 0:
        from qdebug.repair.verify.reference import without_final_measurements

        return without_final_measurements(program)
    return replace(program, statements=program.statements[: last + 1])


def _why_none(verdicts: FileVerdicts, complete: bool, seconds: float) -> list[str]:
    if not complete:
        notes = [f"the search stopped after {seconds:g} s; --time-limit gives it longer"]
    else:
        notes = ["none of the edits that were tried makes everything pass; an assertion or a test may itself be wrong"]
    if verdicts.count("undecided") or verdicts.errors:
        notes.append(
            f"a repair counts only if everything passes, and something is undecided: "
            f"{next(verdicts.doubts(), 'see `qdebug check`')}"
        )
    notes.append("assertions along the way let faults be mended one at a time; `qdebug refine` splits and moves them")
    return notes


def _quoted(names: list[str]) -> str:
    return listed([f"`{name}`" for name in names])
