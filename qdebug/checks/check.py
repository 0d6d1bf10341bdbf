"""Checking one program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from qdebug.checks.assertions.survey import Survey
from qdebug.checks.assertions.verdicts import Finding, Judgement
from qdebug.checks.results import BAD_INPUT, NOTHING_CHECKED, CheckResult, Hit, Lead, Measured, first_few
from qdebug.language.program.program import Program, assertions_in
from qdebug.language.program.statements import Assertion, GateCall, GateDefinition, Statement, Subroutine
from qdebug.language.source.diagnostics import Diagnostic, LimitError, QdebugError
from qdebug.language.source.text import Span
from qdebug.runtime.explorer import NEGLIGIBLE
from qdebug.runtime.history import History
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Frame

if TYPE_CHECKING:
    from qdebug.checks.diagnosis.diagnose import Diagnosis


# Looks for one edit that mends a program whose survey has a failure. Repair sits above checks, so callers pass it in.
LeadFinder = Callable[[Program, Options, Survey], Lead | None]


def check_program(
    program: Program, options: Options, find_lead: LeadFinder | None = None, most_diagnoses: int | None = None
) -> CheckResult:
    """What goes wrong while the program runs is in the result, beside the verdicts reached until then.

    A cone is as long as the program, so a caller that shows only some failures can have just the
    `first_few` of them explained.
    """
    if options.is_noisy(program):
        from qdebug.checks.noise.check import check_with_noise

        return check_with_noise(program, options, most_diagnoses)
    survey = Survey(program, options)
    survey.most_explained = most_diagnoses
    survey = survey.completed()
    result = result_of(survey, most_diagnoses)
    if find_lead and result.failures:
        result.failures[0].lead = find_lead(program, options, survey)
    return result


def result_of(survey: Survey, most_diagnoses: int | None = None) -> CheckResult:
    """A result with a hit for each finding, in order, and then one for each assertion that may have been missed."""
    program, options = survey.program, survey.options
    result = CheckResult(program.source.name, [], program.warnings + survey.warnings)
    result.paths, result.covered, result.seed = survey.paths, survey.covered, options.seed if survey.sampled else None
    result.has_open_outcomes = survey.is_symbolic
    for error in _errors(survey):
        result.add_error(error)
    failed = [finding for finding in survey.findings if finding.verdict == "fail"]
    explained = failed if most_diagnoses is None else first_few(failed, lambda f: f.assertion.span, most_diagnoses)
    diagnoses = _diagnoses(explained, options) if explained else {}
    for finding in survey.findings:
        result.assertions.append(hit_of(program, finding, diagnoses.get(id(finding))))
    _add_unreached(result, program, survey)
    if result.warnings:
        from qdebug.checks.lint.rules import unsilenced

        result.warnings = unsilenced(program, result.warnings)
    return result


def require_a_verdict(results: Sequence[CheckResult]) -> None:
    """Makes a check of these files undecided if it judged no assertion in any of them, and has no error to say why."""
    if any(result.assertions or result.errors for result in results):
        return
    hint = (
        "add an assertion, such as `assert-sup q;`, or in Python `qdebug.assert_sup(circuit, qubits)`; "
        "`qdebug lint` and `qdebug run` need none, and `qdebug test` runs tests"
    )
    for result in results:
        result.add_error(LimitError(NOTHING_CHECKED, "no assertion was judged, so nothing was checked", help=hint))


def _diagnoses(failed: list[Finding], options: Options) -> dict[int, Diagnosis]:
    from qdebug.checks.diagnosis.diagnose import diagnose

    return dict(zip(map(id, failed), diagnose([finding.judgement for finding in failed], options), strict=True))


def _errors(survey: Survey) -> list[QdebugError]:
    """The survey follows only the outcomes that assertions depend on. Others can still lead to an error."""
    if survey.errors or (survey.start.is_finished and not survey.met_chance):
        return survey.errors
    if survey.is_symbolic:
        from qdebug.runtime.symbolic.execution import errors_under_symbols

        if (errors := errors_under_symbols(survey.program, survey.options)) is not None:
            return errors
    from qdebug.runtime.path_errors import errors_on_any_path

    return errors_on_any_path(survey.program, survey.options)


def hit_of(program: Program, finding: Finding, diagnosis: Diagnosis | None) -> Hit:
    """The hit for all paths together."""
    hit = make_hit(program, finding.frame, finding.judgement, diagnosis)
    hit.similarity, hit.estimated = finding.similarity, finding.estimated
    hit.failure_probability = min(1.0, finding.failure_probability)
    if finding.judgement.history is finding.history:
        # It failed over all paths together, so no path is an example.
        hit.outcomes = []
    return hit


def make_hit(program: Program, frame: Frame, judgement: Judgement, diagnosis: Diagnosis | None) -> Hit:
    """The hit for one path's judgement."""
    hit = Hit.of(judgement, frame.calls())
    if diagnosis and judgement.history:
        hit.cone, hit.included_cone = diagnosis.cone.lines_from(program.source)
        hit.cone_operations = diagnosis.cone.spans_with_listing()
        hit.causes, hit.outcomes, hit.failure_probability = diagnosis.causes, _outcomes(judgement.history), 1.0
    return hit


def _outcomes(history: History) -> list[Measured]:
    found = []
    for collapse, outcome in history.chance_outcomes:
        qubit, bit = history.qubits.name(collapse.qubits[0]), collapse.bit_name
        found.append(Measured(collapse.statement.span, collapse.ordinal, qubit, bit, collapse.is_reset, outcome.value))
    return found


def _add_unreached(result: CheckResult, program: Program, survey: Survey) -> None:
    """An assertion that never ran must not look like one that passed."""
    seen = {finding.assertion for finding in survey.findings}
    for index, top in enumerate(program.statements):
        if type(top) is GateCall or (top.span.source is not program.source and not program.listing):
            continue
        for assertion in (each for each in assertions_in([top]) if each not in seen):
            reach = len(program.statements) if isinstance(top, (GateDefinition, Subroutine)) else index
            if not survey.may_have_missed(reach):
                result.warnings.append(_why_unreached(survey, assertion, top, bool(survey.unfollowed_before(reach))))
            elif result.error_exit_code != BAD_INPUT:
                reason = "the run stopped before it" if result.errors else _unsampled(survey)
                result.assertions.append(Hit(assertion.span, assertion.kind, "undecided", message=reason))
    if result.ok and survey.covered < 1 - NEGLIGIBLE:
        what = "paths that were not followed may reach assertions"
        result.add_error(survey.options.limits.exceeded("max_paths", what))


def never_runs(span: Span, hint: str | None = None) -> Diagnostic:
    return Diagnostic("unreached-assertion", "this assertion never runs, so it checks nothing", span, "warning", hint)


def _why_unreached(survey: Survey, assertion: Assertion, top: Statement, was_cut_short: bool) -> Diagnostic:
    if was_cut_short:
        message = "no path that was followed reaches this assertion, so it checked nothing"
        hint = f"the others have a probability below {NEGLIGIBLE:g}; follow more with --max-paths"
        return Diagnostic("unreached-assertion", message, assertion.span, "warning", hint)
    if assertion in survey.idle:
        return never_runs(assertion.span, "its gate is called only under controls that never hold")
    if isinstance(top, Subroutine) and top.name.startswith("test") and not survey.program.entry:
        return never_runs(assertion.span, "`qdebug test` runs the tests")
    return never_runs(assertion.span)


def _unsampled(survey: Survey) -> str:
    return f"no path that was sampled, with seed {survey.options.seed}, reaches it (follow more with --max-paths)"
