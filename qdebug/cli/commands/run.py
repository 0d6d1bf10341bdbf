"""`qdebug run`."""

from __future__ import annotations

import os
from dataclasses import replace

import click

from qdebug.checks.lint.rules import unsilenced
from qdebug.cli.flags import Settings, count_option, format_option, noisy_settings
from qdebug.cli.output import emit, emit_json
from qdebug.cli.paths import PROGRAM
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import LimitError
from qdebug.report.formats.text import render_diagnostics
from qdebug.report.run import render_run, run_json
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import RunResult, exact_probabilities, sampled_counts

_EXAMPLES = """\b
Examples:
  qdebug run bell.qasm
  qdebug run teleport.qasm --shots 1000 --seed 7 --format json
"""


@click.command("run", epilog=_EXAMPLES)
@click.argument("file", type=PROGRAM)
@click.option("--shots", type=click.IntRange(1, 10**12), metavar="N", help="Sample N runs; the default is exact.")
@count_option("--top", 32, "Most outcomes to draw.")
@format_option()
@noisy_settings
def command(file: str, shots: int | None, top: int, output_format: str, settings: Settings) -> int:
    """Show a program's outcomes: exact probabilities, or seeded shots.

    Assertions are not checked. A program that measures nothing shows its qubits' probabilities.
    """
    program = settings.load(file)
    if shots is not None and settings.seed is None:
        settings = settings._replace(seed=int.from_bytes(os.urandom(4)))
    with settings.running(program) as options:
        result = _outcomes(program, options, shots)
    result = replace(result, warnings=unsilenced(program, result.warnings))
    if output_format == "json":
        emit_json(run_json(result))
    else:
        emit("\n\n".join([*render_diagnostics(result.warnings), render_run(result, top)]))
    return 0 if shots or result.exact else LimitError.exit_code


def _outcomes(program: Program, options: Options, shots: int | None) -> RunResult:
    if options.is_noisy(program):
        from qdebug.runtime.noise.outputs import noisy_counts, noisy_probabilities

        return noisy_probabilities(program, options) if shots is None else noisy_counts(program, options, shots)
    return exact_probabilities(program, options) if shots is None else sampled_counts(program, options, shots)
