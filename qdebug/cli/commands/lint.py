"""`qdebug lint`."""

from __future__ import annotations

import click

from qdebug.checks.lint.linting import lint
from qdebug.checks.lint.rules import QUANTUM_RULES, RULES, SCRIPT_RULES
from qdebug.checks.results import BAD_INPUT, FINDING, OK, CheckResult, worst_exit_code
from qdebug.cli.flags import Settings, format_option, reading_settings
from qdebug.cli.output import emit, emit_json
from qdebug.cli.paths import PROGRAM
from qdebug.cli.programs import for_each_file
from qdebug.language.source.diagnostics import did_you_mean
from qdebug.report.checks.check_json import lint_json
from qdebug.report.checks.check_text import render_lint
from qdebug.sdks.loading.loader import script_argument

_EXAMPLES = """\b
Examples:
  qdebug lint grover.qasm
  qdebug lint experiment.py
  qdebug lint circuits/ --strict --disable unused-qubit
  qdebug lint circuits/ --format json
"""


def _rules(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> set[str]:
    names = [name.strip() for value in values for name in value.split(",")]
    for name in (each for each in names if each not in RULES):
        hint = did_you_mean(name, RULES) or f"; the quantum rules are {', '.join(QUANTUM_RULES + SCRIPT_RULES)}"
        raise click.BadParameter(f"there is no rule `{name}`{hint}")
    return set(names)


@click.command("lint", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PROGRAM)
@format_option("sarif")
@click.option("--disable", multiple=True, metavar="RULE", callback=_rules, help="Leave out this rule's warnings.")
@click.option("--strict", is_flag=True, help="Exit with 1 if there is a warning.")
@click.option("--no-run", is_flag=True, help="Only read the text of a Python script or a notebook; do not run it.")
@reading_settings
def command(
    paths: tuple[str, ...], output_format: str, disable: set[str], strict: bool, no_run: bool, settings: Settings
) -> int:
    """Report a program's errors, and what is probably a mistake. Assertions are not checked.

    A PATH is a file, a folder, or - for stdin. The comment `// qdebug: ignore[RULE]` silences a warning on its line.
    A Python script or a notebook is run, to get its circuits; there the comment starts with `#`.
    """

    def lint_program(argument: str) -> CheckResult:
        program = settings.load(argument)
        found = lint(program, disable)
        errors, warnings = ([each for each in found if each.severity == kind] for kind in ("error", "warning"))
        return CheckResult(program.source.name, errors, warnings, error_exit_code=BAD_INPUT if errors else OK)

    def lint_file(argument: str) -> CheckResult:
        if script := script_argument(argument, settings.limits):
            from qdebug.checks.lint.python.linting import lint_script

            with script:
                result = lint_script(script, None if no_run else script.run("all", captures_output=True), disable)
        else:
            result = lint_program(argument)
        if strict and result.warnings:
            result.error_exit_code = worst_exit_code([result.error_exit_code, FINDING])
        return result

    results = list(for_each_file(paths, lint_file))
    if output_format == "json":
        emit_json({"files": [lint_json(result) for result in results]})
    elif output_format == "sarif":
        from qdebug.report.checks.check_ci import render_sarif

        emit(render_sarif(results))
    else:
        emit(render_lint(results))
    return worst_exit_code(result.exit_code for result in results)
