"""`qdebug check`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from qdebug.checks.check import check_program, require_a_verdict
from qdebug.checks.results import CheckResult, worst_exit_code
from qdebug.cli.batch import for_each_file
from qdebug.cli.flags import FOLDER, INPUT_PATH, PROGRAM, format_option
from qdebug.cli.options import Settings, noisy_settings
from qdebug.cli.output import emit, emit_json
from qdebug.language.program.program import Program
from qdebug.repair.lead import find_lead
from qdebug.report.checks.check_text import SHOWN_FAILURES, render_check, render_total
from qdebug.runtime.project import find_project
from qdebug.sdks.loading.loader import is_folder, script_argument

if TYPE_CHECKING:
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

    most_diagnoses = SHOWN_FAILURES if output_format == "text" else None
    next_steps: dict[str, str] = {}

    def check_loaded(program: Program, strict_inputs: bool = False) -> CheckResult:
        with settings.running(program, strict_inputs) as options:
            return check_program(program, options, find_lead, most_diagnoses)

    def check_file(argument: str) -> CheckResult:
        program = settings.load(argument)
        result = check_loaded(program, strict_inputs=alone)
        if (program.source.path and _breaks_a_contract(result)) or (program.source.path and result.is_noisy):
            next_steps[result.path] = settings.command_line("debug", argument, program, "--replay-failure")
        elif program.source.path:
            next_steps[result.path] = settings.command_line("debug" if program.listing else "fix", argument, program)
        return result

    def check_run(argument: str, script: Script) -> CheckResult:
        from qdebug.checks.scripts import check_script

        run = script.run()
        typed = dict(settings.inputs) if alone and "inputs" in settings.typed else {}
        result = check_script(run, check_loaded, typed)
        failing = [each for hit in result.failures[:1] for each in run.judged if each.name == hit.circuit]
        for circuit in failing:
            chosen = run.argument(circuit) if run.has_choice and not run.is_selected else argument
            next_steps[result.path] = settings.command_line("debug", chosen, run.program(circuit))
        if not failing and (replay := run.failed_contract()):
            next_steps[result.path] = settings.command_line("debug", argument, replay, "--replay-failure")
        if result.failures:
            from qdebug.checks.lint.python.linting import add_likely_mistakes

            add_likely_mistakes(result, script, run, find_project(Path.cwd()).disabled_rules)
        if result.failures and not result.is_noisy:
            from qdebug.repair.script.fixing import add_script_lead
            from qdebug.repair.script.verdicts import JudgingSettings

            judging = JudgingSettings(settings.engine, settings.seed or 0, settings.limits, dict(settings.inputs))
            add_script_lead(result, script, run, judging)
            if result.failures[0].lead:
                next_steps[result.path] = settings.command_line("fix", argument, None)
        return result

    def check(argument: str) -> CheckResult:
        if counts:
            from qdebug.checks.devices.files import check_saved_counts

            program = settings.load(argument)
            with settings.running(program) as options:
                result = check_saved_counts(program, options, counts, slices, alpha)
        elif script := script_argument(argument, settings.limits, is_rerun=True):
            with script:
                result = check_run(argument, script)
        else:
            result = check_file(argument)
        if alone:
            require_a_verdict([result])
        return result

    results = []
    for result in for_each_file(paths, check):
        results.append(result)
        if output_format == "text":
            text = render_check(result, settings.verbose, next_steps.get(result.path, ""))
            needs_gap = not alone and "\n" in text
            emit(text + "\n" if needs_gap else text)
    require_a_verdict(results)
    _finish(results, output_format, alone)
    return worst_exit_code(result.exit_code for result in results)


def _breaks_a_contract(result: CheckResult) -> bool:
    return any(hit.kind == "op" for hit in result.failures[:1])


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
