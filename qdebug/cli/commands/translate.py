"""`qdebug translate`."""

from __future__ import annotations

from pathlib import Path

import click

from qdebug.cli.flags import Settings, format_option, output_option, running_settings
from qdebug.cli.output import STDOUT, emit_diagnostics, emit_json, emit_to
from qdebug.cli.paths import PROGRAM
from qdebug.report.formats.json_output import diagnostics_json
from qdebug.sdks.translation import WRITERS, translate

_EXAMPLES = """\b
Examples:
  qdebug translate grover.qasm --to cirq
  qdebug translate ansatz.py:circuit --to qasm2 --input theta=pi/3 -o ansatz.qasm
"""


@click.command("translate", epilog=_EXAMPLES)
@click.argument("file", type=PROGRAM)
@click.option("--to", "target", type=click.Choice(list(WRITERS)), required=True, help="The language or SDK to write.")
@output_option
@format_option()
@running_settings
def command(file: str, target: str, output: Path | None, output_format: str, settings: Settings) -> int:
    """Write a program for another platform.

    The result is exact, global phase included. What the target cannot express is an error, never left out.
    """
    program = settings.load(file)
    warnings = list(program.warnings)
    with settings.running(program) as options:
        text = translate(program, target, options, warnings.append)
    file_wanted = output is not None and output != STDOUT
    if output_format == "text":
        emit_diagnostics(warnings)
    if file_wanted or output_format == "text":
        emit_to(output, text.removesuffix("\n"))
    if output_format == "json":
        emit_json({"target": target, "source": text, "warnings": diagnostics_json(warnings)})
    return 0
