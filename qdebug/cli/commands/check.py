"""`qdebug check`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from qdebug.checks.check import check_program, require_a_verdict
from qdebug.checks.results import CheckResult, Lead, worst_exit_code
from qdebug.cli.flags import Settings, format_option, noisy_settings
from qdebug.cli.output import emit, emit_json
from qdebug.cli.paths import FOLDER, INPUT_PATH, PROGRAM
from qdebug.cli.programs import for_each_file
from qdebug.language.program.program import Program
from qdebug.report.checks.check_text import SHOWN_FAILURES, fails_on_an_input, render_check, render_total
from qdebug.runtime.project import find_project
from qdebug.sdks.loading.loader import is_folder, script_argument

if TYPE_CHECKING:
    from qdebug.checks.assertions.survey import Survey
    from qdebug.runtime.options import Options
    from qdebug.sdks.scripts.script import Script

_EXAMPLES = """\b
Examples:
  qdebug check grover.qasm
  qdebug check experiment.py
  qdebug check circuits/ --format sarif > qdebug.sarif
  qdebug check ansatz.qasm --input theta=pi/4
  qdebug check ghz.qasm --counts slices/counts.json --noise rates.json
"""


@click.command("check", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PROGRAM)
@click.option("--counts", type=INPUT_PATH, help="Judge from a device's counts for the circuits of `qdebug slices`.")
@click.option("--slices", type=FOLDER, help="Where those circuits are.  [default: near the counts or the program]")
@click.option("--alpha", type=float, metavar="P", help="With --counts, the rate of false alarms.  [default: 0.01]")
@format_option("sarif", "junit")
@noisy_settings
def command(
    paths: tuple[str, ...],
    counts: Path | None,
    slices: Path | None,
    alpha: float | None,
    output_format: str,
    settings: Settings,
) -> int:
    """Check a program's assertions, and explain each failure.

    Every measurement path that an assertion depends on is followed. A PATH is a file, a folder, or - for stdin.
    """
    alone = len(paths) == 1 and not is_folder(paths[0])
    if counts and not alone:
        raise click.UsageError("--counts holds the results of one program, so name just that one")
    if not counts and (slices or alpha is not None):
        raise click.UsageError(f"{'--slices' if slices else '--alpha'} needs --counts")

    checker = _FileChecker(settings, alone, SHOWN_FAILURES if output_format == "text" else None)

    def check(argument: str) -> CheckResult:
        if counts:
            from qdebug.checks.devices.files import check_saved_counts

            program = settings.load(argument)
            with settings.running(program) as options:
                result = check_saved_counts(program, options, counts, slices, alpha)
        else:
            result = checker.check(argument)
        if alone:
            require_a_verdict([result])
        return result

    results = []
    for result in for_each_file(paths, check):
        results.append(result)
        if output_format == "text":
            text = render_check(result, settings.verbose, checker.next_steps.get(result.path, ""))
            needs_gap = not alone and "\n" in text
            emit(text + "\n" if needs_gap else text)
    require_a_verdict(results)
    _finish(results, output_format, alone)
    return worst_exit_code(result.exit_code for result in results)


class _FileChecker:
    """Checks the files of one command line. `next_steps` has the command to advise after a failure, by path."""

    def __init__(self, settings: Settings, is_alone: bool, most_diagnoses: int | None) -> None:
        self._settings, self._is_alone, self._most_diagnoses = settings, is_alone, most_diagnoses
        self.next_steps: dict[str, str] = {}

    def check(self, argument: str) -> CheckResult:
        if script := script_argument(argument, self._settings.limits, is_rerun=True):
            with script:
                result, next_step = self._check_script(argument, script)
        else:
            result, next_step = self._check_text(argument)
        self.next_steps[result.path] = next_step
        return result

    def _check_loaded(self, program: Program, strict_inputs: bool = False) -> CheckResult:
        with self._settings.running(program, strict_inputs) as options:
            return check_program(program, options, _find_lead, self._most_diagnoses)

    def _check_text(self, argument: str) -> tuple[CheckResult, str]:
        settings = self._settings
        program = settings.load(argument)
        result = self._check_loaded(program, strict_inputs=self._is_alone)
        if not (result.failures and program.source.path):
            return result, ""
        if result.is_noisy or fails_on_an_input(result.failures[0]):
            return result, settings.command_line("debug", argument, program, "--replay-failure")
        return result, settings.command_line("debug" if program.listing else "fix", argument, program)

    def _check_script(self, argument: str, script: Script) -> tuple[CheckResult, str]:
        from qdebug.api.checking import check_and_explain

        settings, run, disabled = self._settings, script.run(), find_project(Path.cwd()).disabled_rules
        needed = dict(settings.inputs) if self._is_alone and "inputs" in settings.typed else {}
        result = check_and_explain(script, run, self._check_loaded, settings.for_runs(), needed, disabled)
        if not result.failures:
            return result, ""
        first = result.failures[0]
        if first.lead and not result.is_noisy:
            return result, settings.command_line("fix", argument, None)
        if circuit := next((each for each in run.judged if each.name == first.circuit), None):
            chosen = run.argument(circuit) if run.has_choice and not run.is_selected else argument
            return result, settings.command_line("debug", chosen, run.program(circuit))
        if replay := run.failed_contract():
            return result, settings.command_line("debug", argument, replay, "--replay-failure")
        return result, ""


def _find_lead(program: Program, options: Options, survey: Survey) -> Lead | None:
    """Only a check that fails imports repair."""
    from qdebug.repair.lead import find_lead

    return find_lead(program, options, survey)


def _finish(results: list[CheckResult], output_format: str, alone: bool) -> None:
    if output_format == "json":
        from qdebug.report.checks.check_json import check_json

        emit_json({"files": [check_json(result) for result in results]})
    elif output_format == "sarif":
        from qdebug.report.checks.check_ci import render_sarif

        emit(render_sarif(results))
    elif output_format == "junit":
        from qdebug.report.checks.check_ci import render_check_junit

        emit(render_check_junit(results))
    elif len(results) > 1 or (not alone and results[0].checked_nothing):
        emit(render_total(results))
