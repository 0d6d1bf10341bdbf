"""One verdict for each assertion as it is written, over the program's own run and those of its tests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from qdebug.checks.assertions.survey import Survey
from qdebug.checks.assertions.verdicts import Finding
from qdebug.checks.check import check_program, hit_of, never_runs
from qdebug.checks.diagnosis.diagnose import Diagnosis, diagnose
from qdebug.checks.lint.linting import quantum_warnings
from qdebug.checks.results import BAD_INPUT, Hit
from qdebug.checks.testing.suite import is_test, program_of, read_suite
from qdebug.language.program.program import Program, assertions_in
from qdebug.language.program.statements import Assertion, GateCall, GateDefinition, Subroutine
from qdebug.language.source.diagnostics import Diagnostic, LimitError
from qdebug.language.source.text import Span
from qdebug.report.checks.check_text import noise_notes
from qdebug.runtime.noise.model import ErrorRates
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance
from qdebug_lsp.simulation.job import SimulationJob

_DIAGNOSIS_SHARE = 0.4
_NEVER_RUNS = "it never runs"
_NOT_REACHED = "no path that was followed reaches it"
# The program may be right: it only needs something that the server does not have.
_NOT_FAULTS = ("missing-input", "opaque-gate", "extern-call")


@dataclass(slots=True)
class WrittenVerdict:
    """The verdict on one assertion as it is written. It is a `pass` only if every execution was judged.

    It is `unchecked` if no run comes to it. `reason` says why it is that or `undecided`, and `hit` is the first
    failure or the closest pass.
    """

    span: Span
    kind: str
    status: Literal["pass", "fail", "undecided", "unchecked"]
    reason: str = ""
    hit: Hit | None = None
    runs: int = 0
    failures: int = 0


@dataclass(slots=True)
class CheckedProgram:
    """The result of checking one program. `diagnostics` are what went wrong while the program ran."""

    verdicts: list[WrittenVerdict] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)


def written_assertions(program: Program) -> list[Assertion]:
    tops = (each for each in program.statements if type(each) is not GateCall)
    return list({each.span: each for each in assertions_in(tops)}.values())


def prefers_comments(program: Program) -> bool:
    """Whether a new assertion should go in a `//%` comment: yes, unless the program has plain ones."""
    return all(each.in_comment for each in written_assertions(program))


def undecided(program: Program, reason: str) -> CheckedProgram:
    return CheckedProgram(
        [WrittenVerdict(each.span, each.kind, "undecided", reason) for each in written_assertions(program)]
    )


def check(job: SimulationJob) -> CheckedProgram:
    program, options = job.program, job.options()
    runs = [program, *(program_of(program, test) for test in read_suite(program).tests)]
    if job.settings.noise or program.has_channels:
        model = ErrorRates.read(job.settings.noise) if job.settings.noise else None
        return _check_with_noise(program, runs, replace(options, noise=model))
    surveys = [Survey(each, options).completed() for each in runs]
    findings: dict[Span, list[Finding]] = {}
    for finding in (finding for survey in surveys for finding in survey.findings):
        findings.setdefault(finding.assertion.span, []).append(finding)
    doubts = {span: reason for survey in reversed(surveys) for span, reason in _doubts(survey)}
    is_complete = not any(survey.unfollowed_before(len(survey.program.statements)) for survey in surveys)
    unreached = _NEVER_RUNS if is_complete else _NOT_REACHED
    verdicts = []
    for assertion in written_assertions(program):
        own = findings.get(assertion.span, [])
        doubt = next(
            (each.judgement.message for each in own if each.verdict == "undecided"), doubts.get(assertion.span)
        )
        verdicts.append(verdict := _merged(assertion, own, doubt, unreached))
        if verdict.status == "pass":
            verdict.hit = hit_of(program, min(own, key=lambda each: each.closest.margin), None)
    _explain(job, [each for each in verdicts if each.status == "fail"], findings)
    return CheckedProgram(verdicts, list(dict.fromkeys(_problems(surveys, verdicts))))


def _check_with_noise(program: Program, runs: list[Program], options: Options) -> CheckedProgram:
    results = [check_program(each, options) for each in runs]
    errors = [error for result in results for error in result.errors]
    verdicts = []
    for assertion in written_assertions(program):
        hits = [hit for result in results for hit in result.assertions if hit.span == assertion.span]
        doubts = ["\n".join([hit.message, *noise_notes(hit)]) for hit in hits if hit.verdict == "undecided"]
        doubts += [error.message for error in errors]
        verdicts.append(verdict := _merged(assertion, hits, next(iter(doubts), None), _NOT_REACHED))
        if verdict.status == "fail":
            verdict.hit = next(hit for hit in hits if hit.verdict == "fail")
        elif verdict.status == "pass":
            verdict.hit = max(hits, key=lambda hit: sum(each.loss for each in hit.noise_budget))
    faults = [error for result in results if result.error_exit_code == BAD_INPUT for error in result.errors]
    return CheckedProgram(verdicts, [each for each in dict.fromkeys(faults) if each.code not in _NOT_FAULTS])


def lint(job: SimulationJob) -> list[Diagnostic]:
    return quantum_warnings(job.program, job.settings.disabled_rules, job.watchdog())


def _doubts(survey: Survey) -> Iterator[tuple[Span, str]]:
    """The assertions that may run more often than the survey saw."""
    program = survey.program
    if not survey.gaps:
        return
    last = Relevance(program).last_assertion
    stops = [error.diagnostics[0] for error in survey.errors]
    reason = "too many measurement paths lead here (follow more with --max-paths)"
    if stops:
        reason = f"line {stops[0].line}: {stops[0].message}" if stops[0].span else stops[0].message
    for index, top in enumerate(program.statements):
        is_definition = isinstance(top, (GateDefinition, Subroutine))
        if is_test(top) and program.entry not in (None, top):
            continue
        inside = [] if type(top) is GateCall else assertions_in([top])
        if inside and survey.may_have_missed(last if is_definition else index):
            yield from ((each.span, reason) for each in inside)


def _merged(assertion: Assertion, runs: Sequence[Finding | Hit], doubt: str | None, unreached: str) -> WrittenVerdict:
    """The verdict over all its executions, still without a hit. `doubt` says why it may not pass even if none fails."""
    failures = sum(each.verdict == "fail" for each in runs)
    verdict = WrittenVerdict(assertion.span, assertion.kind, "pass", runs=len(runs), failures=failures)
    if failures:
        verdict.status = "fail"
    elif doubt is not None:
        verdict.status, verdict.reason = "undecided", doubt
    elif not runs:
        verdict.status, verdict.reason = "unchecked", unreached
    return verdict


def _explain(job: SimulationJob, failed: list[WrittenVerdict], findings: dict[Span, list[Finding]]) -> None:
    """Gives each failed verdict its hit. A failure stands even if there is no time to find its causes."""
    first = [next(each for each in findings[verdict.span] if each.verdict == "fail") for verdict in failed]
    diagnoses: Sequence[Diagnosis | None]
    try:
        diagnoses = diagnose([each.judgement for each in first], job.options(_DIAGNOSIS_SHARE))
    except LimitError:
        diagnoses = [None] * len(first)
    for verdict, finding, diagnosis in zip(failed, first, diagnoses, strict=True):
        verdict.hit = hit_of(job.program, finding, diagnosis)


def _problems(surveys: list[Survey], verdicts: list[WrittenVerdict]) -> Iterator[Diagnostic]:
    for survey in surveys:
        # Lint finds these too, and on more paths.
        yield from (each for each in survey.warnings if each.code not in ("entangled-reset", "integer-division"))
        for error in survey.errors:
            if not isinstance(error, LimitError):
                yield from (each for each in error.diagnostics if each.code not in _NOT_FAULTS)
    main = surveys[0].program.source
    for verdict in verdicts:
        if verdict.reason == _NEVER_RUNS and verdict.span.source is main:
            yield never_runs(verdict.span)
