"""`qdebug lint`."""

from __future__ import annotations

import click

from qdebug.checks.lint.linting import lint
from qdebug.checks.lint.rules import QUANTUM_RULES, RULES
from qdebug.checks.results import BAD_INPUT, FINDING, OK, CheckResult, worst_exit_code
from qdebug.cli.batch import for_each_file
from qdebug.cli.flags import PROGRAM, format_option
from qdebug.cli.options import Settings, reading_settings
from qdebug.cli.output import emit, emit_json
from qdebug.language.source.diagnostics import did_you_mean
from qdebug.report.check_json import lint_json
from qdebug.report.check_text import render_lint
from qdebug.report.sarif import render_sarif

_EXAMPLES = """\b
Examples:
  qdebug lint grover.qasm
  qdebug lint circuits/ --strict --disable unused-qubit
  qdebug lint circuits/ --format json
"""


def _rules(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> set[str]:
    names = [name.strip() for value in values for name in value.split(",")]
    for name in (each for each in names if each not in RULES):
        hint = did_you_mean(name, RULES) or f"; the quantum rules are {', '.join(QUANTUM_RULES)}"
        raise click.BadParameter(f"there is no rule `{name}`{hint}")
    return set(names)


@click.command("lint", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PROGRAM)
@format_option("sarif")
@click.option("--disable", multiple=True, metavar="RULE", callback=_rules, help="Leave out this rule's warnings.")
@click.option("--strict", is_flag=True, help="Exit with 1 if there is a warning.")
@reading_settings
def command(paths: tuple[str, ...], output_format: str, disable: set[str], strict: bool, settings: Settings) -> int:
    """Report a program's errors, and what is probably a mistake. Assertions are not checked.

    A PATH is a file, a folder, or - for stdin. The comment `// qdebug: ignore[RULE]` silences a warning on its line.
    """

    def lint_file(argument: str) -> CheckResult:
        program = settings.load(argument)
        found = lint(program, disable)
        errors, warnings = ([each for each in found if each.severity == kind] for kind in ("error", "warning"))
        exit_code = FINDING if strict and warnings else OK
        if errors:
            exit_code = BAD_INPUT
        return CheckResult(program.source.name, errors, warnings, error_exit_code=exit_code)

    results = list(for_each_file(paths, lint_file))
    if output_format == "json":
        emit_json({"files": [lint_json(result) for result in results]})
    else:
        emit(render_sarif(results) if output_format == "sarif" else render_lint(results))
    return worst_exit_code(result.exit_code for result in results)
