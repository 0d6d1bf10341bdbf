"""`qdebug lint`."""

from __future__ import annotations

import click

from qdebug.checking.results import CheckResult, worst_exit_code
from qdebug.cli.batch import for_each_file
from qdebug.cli.formats import format_option
from qdebug.cli.options import Settings, reading_settings
from qdebug.cli.output import emit, emit_json
from qdebug.report.check_json import lint_json
from qdebug.report.check_text import render_lint
from qdebug.report.sarif import render_sarif

_EXAMPLES = """\b
Examples:
  qdebug lint grover.qasm
  qdebug lint circuits/ --format json
"""


@click.command("lint", epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False, allow_dash=True))
@format_option("sarif")
@reading_settings
def command(paths: tuple[str, ...], output_format: str, settings: Settings) -> int:
    """Report a program's errors and warnings without running it.

    A PATH is a file, a folder, or - for stdin.
    """

    def lint(argument: str) -> CheckResult:
        program = settings.load(argument)
        return CheckResult(program.source.name, warnings=program.warnings)

    results = list(for_each_file(paths, lint))
    if output_format == "json":
        emit_json({"files": [lint_json(result) for result in results]})
    else:
        emit(render_sarif(results) if output_format == "sarif" else render_lint(results))
    return worst_exit_code(result.exit_code for result in results)
