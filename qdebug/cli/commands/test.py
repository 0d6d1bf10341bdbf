"""`qdebug test`: choosing the tests, running them here or on several processes, and reporting."""

from __future__ import annotations

import ast
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from qdebug.checks.results import BAD_INPUT, OK, CheckResult, worst_exit_code
from qdebug.checks.testing.runner import Runner, TestResult
from qdebug.checks.testing.suite import Suite, Test, program_of, read_suite
from qdebug.cli.flags import Settings, fail_under_option, format_option, jobs_option, noisy_settings, threshold_code
from qdebug.cli.output import announce, emit, emit_json, emit_to
from qdebug.cli.paths import PROGRAM, REPORT_FILE
from qdebug.cli.programs import for_each_file
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import Diagnostic, InputError, QdebugError
from qdebug.language.source.files import read_source
from qdebug.report.checks.suite import render_problems, render_summary, render_test, render_tests_junit, result_json
from qdebug.report.formats.json_output import diagnostics_json
from qdebug.report.formats.text import paint, printable, render_diagnostics
from qdebug.runtime.options import Options

if TYPE_CHECKING:
    from qdebug.checks.coverage.model import Coverage

_EXAMPLES = """\b
Examples:
  qdebug test
  qdebug test tests/ -k "bell and not noisy" -v
  qdebug test tests/ --exact --junit report.xml --lcov lcov.info --fail-under 90
"""
_MAY_HOLD_TESTS = re.compile(r"\bdef\b[\s\S]{1,200}?\btest")
_A_DAY = 86_400.0


@click.command("test", epilog=_EXAMPLES)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=PROGRAM)
@click.option("-k", "keywords", metavar="EXPR", help="Run only tests whose name or file name matches.")
@click.option("--test", "names", multiple=True, metavar="NAME", help="Run only the test of exactly this name.")
@click.option("--exact/--no-exact", help="Judge the exact distribution instead of sampled shots.")
@jobs_option("0")
@click.option("--junit", type=REPORT_FILE, help="Also write a JUnit report to FILE.")
@click.option("--cov", is_flag=True, help="Also report the tests' coverage.")
@click.option("--lcov", type=REPORT_FILE, help="Also write their coverage to FILE, as LCOV.")
@fail_under_option
@format_option("junit")
@noisy_settings
def command(
    paths: tuple[str, ...],
    keywords: str | None,
    names: tuple[str, ...],
    exact: bool,
    jobs: int | None,
    junit: Path | None,
    cov: bool,
    lcov: Path | None,
    fail_under: float | None,
    output_format: str,
    settings: Settings,
) -> int:
    """Run tests written in OpenQASM.

    A test is a `def test…()` with settings and expectations in //% comments. PATH is a file or a folder, by default
    the current one. --seed serves the tests that set none.
    """
    started, matches = time.perf_counter(), _keyword_filter(keywords) if keywords else lambda _: True
    chosen, results, warnings = _collect(
        paths or (".",), settings, lambda n, text: (not names or n in names) and matches(text)
    )
    if output_format == "text":
        results += _shown(_run_all(chosen, settings, exact, jobs), settings.verbose)
    else:
        results += _run_all(chosen, settings, exact, jobs)
    # A project's threshold is for runs that ask for coverage: it must not fail a run of one test.
    covered = cov or lcov or "fail_under" in settings.typed
    coverage = None
    if covered:
        from qdebug.report.checks import coverage as coverage_report

        coverage = _coverage(chosen, settings)
    debug = {job.program.source.name: settings.command_line("debug", job.argument, job.program) for job in chosen}
    warnings = list(dict.fromkeys(warnings + [each for result in results for each in result.warnings]))
    if output_format == "json":
        fields = {"tests": list(map(result_json, results)), "warnings": diagnostics_json(warnings)}
        emit_json(fields | ({"coverage": coverage_report.coverage_json(coverage)} if coverage else {}))
    elif output_format == "junit":
        emit(render_tests_junit(results, debug))
    else:
        blocks = render_diagnostics(warnings) + [
            block for result in results for block in render_problems(result, debug)
        ]
        blocks += [coverage_report.render_coverage(coverage)] if coverage and chosen else []
        emit("\n" + "\n\n".join([*blocks, render_summary(results, time.perf_counter() - started)]))
    if junit:
        emit_to(junit, render_tests_junit(results, debug))
    if lcov and coverage:
        emit_to(lcov, coverage_report.render_lcov(coverage))
    codes = [result.exit_code for result in results]
    return worst_exit_code([*codes, threshold_code(coverage, fail_under)] if coverage else codes)


def _collect(
    paths: tuple[str, ...], settings: Settings, wanted: Callable[[str, str], bool]
) -> tuple[list[_ChosenTest], list[TestResult], list[Diagnostic]]:
    """The tests to run, an errored result for each file that cannot give its tests, and warnings."""
    jobs: list[_ChosenTest] = []

    def read(argument: str) -> CheckResult:
        if argument not in paths and not _MAY_HOLD_TESTS.search(read_source(Path(argument), settings.limits).text):
            return CheckResult(argument)
        program = settings.load(argument)
        suite, file = read_suite(program), Path(argument).name
        jobs.extend(
            _ChosenTest(argument, program, test) for test in suite.tests if wanted(test.name, f"{file}::{test.name}")
        )
        # An empty test is an error of its own when it runs.
        advice = [each for each in suite.diagnostics if each.severity == "warning" and each.code != "empty-test"]
        warnings = program.warnings + advice
        stray = [each for each in suite.diagnostics if each.code == "misplaced-pragma"]
        return CheckResult(program.source.name, stray, warnings, error_exit_code=BAD_INPUT if stray else OK)

    files = list(for_each_file(paths, read))
    broken = [
        TestResult(f.path, name="(file)", errors=f.errors, error_exit_code=f.exit_code) for f in files if f.errors
    ]
    if not jobs and not broken:
        raise InputError("no-tests", "no test was found or chosen", help="a test is a `def test…() { … }`")
    return jobs, broken, [each for file in files for each in file.warnings]


def _shown(results: Iterable[TestResult], verbose: bool) -> list[TestResult]:
    done: list[TestResult] = []
    for result in results:
        if not done or done[-1].path != result.path:
            emit(paint(printable(result.path), "bold"))
        emit(render_test(result, verbose))
        done.append(result)
    return done


def _coverage(jobs: list[_ChosenTest], settings: Settings) -> Coverage:
    """Measures the tests' ideal runs.

    One that stops at an error has been reported, and makes the figure a lower bound.
    """
    from qdebug.checks.coverage.collect import measure
    from qdebug.checks.coverage.model import Coverage

    coverage = Coverage()
    for program in dict.fromkeys(job.program for job in jobs):
        coverage.expect(program)
    for job in (job for job in jobs if job.test.backend != "hardware"):
        try:
            with settings.running(job.program, strict_inputs=False, explains=False) as options:
                measure(coverage, program_of(job.program, job.test).without_channels(), options)
        except QdebugError:
            coverage.exact = False
    return coverage


class _ChosenTest(NamedTuple):
    """A test to run. `argument` is the word on the command line, from which another process can load the program."""

    argument: str
    program: Program
    test: Test


def _keyword_filter(expression: str) -> Callable[[str], bool]:
    """Reads an expression as pytest's -k does: substrings, in any case, with `and`, `or`, `not` and parentheses."""
    words: list[str] = []

    def placeholder(found: re.Match[str]) -> str:
        if found[0] in ("and", "or", "not"):
            return found[0]
        words.append(found[0].lower())
        return str(len(words) - 1)

    def holds(node: ast.expr, text: str) -> bool:
        if isinstance(node, ast.BoolOp):
            return (all if isinstance(node.op, ast.And) else any)([holds(each, text) for each in node.values])
        if isinstance(node, ast.UnaryOp):
            return not holds(node.operand, text)
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            return words[node.value] in text.lower()
        raise SyntaxError

    try:
        tree = ast.parse(re.sub(r"[^\s()]+", placeholder, expression).strip(), mode="eval").body
        holds(tree, "")
    except (SyntaxError, RecursionError, MemoryError):
        raise click.UsageError(f"-k takes words joined by and, or and not; `{expression}` is not that") from None
    return lambda text: holds(tree, text)


def _run_all(
    jobs: Sequence[_ChosenTest], settings: Settings, exact: bool, processes: int | None
) -> Iterator[TestResult]:
    """Runs the tests, and yields their results in order."""
    if processes in (0, 1) or len(jobs) < 2 or any(job.program.source.path is None for job in jobs):
        for job in jobs:
            yield from _run(job.program, job.test, settings, exact)
        return
    from qdebug.campaigns.workers import JobFailure, Workers

    orders = [(job.argument, job.test.name, settings, exact) for job in jobs]
    done: dict[int, list[TestResult]] = {}
    turn = 0
    with closing(Workers(processes, timeout=_A_DAY).as_completed(_run_elsewhere, orders)) as finished:
        for index, outcome in finished:
            if isinstance(outcome, JobFailure):
                error = InputError("worker-failed", f"the process that ran this test failed: {outcome.message}")
                outcome = _errored(jobs[index].program, jobs[index].test, error)
            done[index] = outcome
            while turn in done:
                yield from done.pop(turn)
                turn += 1


def _on_sdk(sdk: str, version: str | None, options: Options) -> Options:
    # Imported here, so that tests on qdebug's own engines do not pay for it.
    from qdebug.comparison.lanes.sdk_engine import sdk_options

    return sdk_options(sdk, version, options, announce=announce)


def _run(program: Program, test: Test, settings: Settings, exact: bool) -> list[TestResult]:
    try:
        with settings.running(program, strict_inputs=False, explains=False) as options:
            return Runner(options, _on_sdk, settings.seed, exact).run(program, test)
    except QdebugError as error:
        return _errored(program, test, error)


def _errored(program: Program, test: Test, error: QdebugError) -> list[TestResult]:
    result = TestResult(program.source.name, name=test.name, line=test.definition.span.line)
    result.add_error(error)
    return [result]


def _run_elsewhere(order: tuple[str, str, Settings, bool]) -> list[TestResult]:
    argument, name, settings, exact = order
    program, suite = _loaded(argument, settings)
    return _run(program, suite.named(name), settings, exact)


@lru_cache(maxsize=2)
def _loaded(argument: str, settings: Settings) -> tuple[Program, Suite]:
    program = settings.load(argument)
    return program, read_suite(program)
