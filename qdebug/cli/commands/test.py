"""`qdebug test`."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from qdebug.checks.coverage.model import Coverage
from qdebug.checks.results import BAD_INPUT, OK, CheckResult, worst_exit_code
from qdebug.checks.testing.runner import TestResult
from qdebug.checks.testing.suite import program_of, read_suite
from qdebug.cli.batch import for_each_file
from qdebug.cli.coverage_threshold import fail_under_option, threshold_code
from qdebug.cli.flags import PROGRAM, REPORT_FILE, format_option, jobs_option
from qdebug.cli.options import Settings, noisy_settings
from qdebug.cli.output import emit, emit_json, emit_to
from qdebug.cli.suite_jobs import ChosenTest, keyword_filter, run_jobs
from qdebug.language.source.diagnostics import Diagnostic, InputError, QdebugError
from qdebug.language.source.files import read_source
from qdebug.report.checks.coverage import coverage_json, render_coverage, render_lcov
from qdebug.report.checks.suite import render_problems, render_summary, render_test, render_tests_junit, result_json
from qdebug.report.formats.json_output import diagnostics_json
from qdebug.report.formats.text import paint, printable, render_diagnostics

_EXAMPLES = """\b
Examples:
  qdebug test
  qdebug test tests/ -k "bell and not noisy" -v
  qdebug test tests/ --exact --junit report.xml --lcov lcov.info --fail-under 90
"""
_MAY_HOLD_TESTS = re.compile(r"\bdef\b[\s\S]{1,200}?\btest")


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
    started, matches = time.perf_counter(), keyword_filter(keywords) if keywords else lambda _: True
    chosen, results, warnings = _collect(
        paths or (".",), settings, lambda n, text: (not names or n in names) and matches(text)
    )
    if output_format == "text":
        results += _shown(run_jobs(chosen, settings, exact, jobs), settings.verbose)
    else:
        results += run_jobs(chosen, settings, exact, jobs)
    # A project's threshold is for runs that ask for coverage: it must not fail a run of one test.
    covered = cov or lcov or "fail_under" in settings.typed
    coverage = _coverage(chosen, settings) if covered else None
    debug = {job.program.source.name: settings.command_line("debug", job.argument, job.program) for job in chosen}
    warnings = list(dict.fromkeys(warnings + [each for result in results for each in result.warnings]))
    if output_format == "json":
        fields = {"tests": list(map(result_json, results)), "warnings": diagnostics_json(warnings)}
        emit_json(fields | ({"coverage": coverage_json(coverage)} if coverage else {}))
    elif output_format == "junit":
        emit(render_tests_junit(results, debug))
    else:
        blocks = render_diagnostics(warnings) + [
            block for result in results for block in render_problems(result, debug)
        ]
        blocks += [render_coverage(coverage)] if coverage and chosen else []
        emit("\n" + "\n\n".join([*blocks, render_summary(results, time.perf_counter() - started)]))
    if junit:
        emit_to(junit, render_tests_junit(results, debug))
    if lcov and coverage:
        emit_to(lcov, render_lcov(coverage))
    codes = [result.exit_code for result in results]
    return worst_exit_code([*codes, threshold_code(coverage, fail_under)] if coverage else codes)


def _collect(
    paths: tuple[str, ...], settings: Settings, wanted: Callable[[str, str], bool]
) -> tuple[list[ChosenTest], list[TestResult], list[Diagnostic]]:
    """The tests to run, an errored result for each file that cannot give its tests, and warnings."""
    jobs: list[ChosenTest] = []

    def read(argument: str) -> CheckResult:
        if argument not in paths and not _MAY_HOLD_TESTS.search(read_source(Path(argument), settings.limits).text):
            return CheckResult(argument)
        program = settings.load(argument)
        suite, file = read_suite(program), Path(argument).name
        jobs.extend(
            ChosenTest(argument, program, test) for test in suite.tests if wanted(test.name, f"{file}::{test.name}")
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


def _coverage(jobs: list[ChosenTest], settings: Settings) -> Coverage:
    """Of the ideal runs. A test that stops at an error has said so already, and makes the figure a lower bound."""
    from qdebug.checks.coverage.collect import measure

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
