"""`qdebug fix`."""

from __future__ import annotations

import click

from qdebug.checks.results import EXIT_CODES, OK
from qdebug.cli.flags import Settings, count_option, format_option, running_settings, seconds_option
from qdebug.cli.output import emit, emit_json
from qdebug.cli.paths import PROGRAM
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.repair.fixing import find_repairs
from qdebug.repair.results import RepairResult
from qdebug.repair.search import DEFAULT_REPAIRS, DEFAULT_SECONDS
from qdebug.repair.text.edits import save
from qdebug.repair.text.openqasm import require_text_name
from qdebug.report.repair import fix_json, render_fix
from qdebug.sdks.loading.loader import STDIN, script_argument

_EXAMPLES = """\b
Examples:
  qdebug fix grover.py
  qdebug fix grover.qasm --apply 1
  qdebug fix optimised.qasm --reference original.qasm
"""


@click.command("fix", epilog=_EXAMPLES)
@click.argument("file", type=PROGRAM)
@click.option("--apply", "number", type=click.IntRange(min=1), metavar="N", help="Write repair N to the file.")
@click.option(
    "--reference",
    type=click.Path(readable=False),
    metavar="GOOD",
    help="A working version, whose final state the program must reach.",
)
@seconds_option("--time-limit", DEFAULT_SECONDS, "How long to search.")
@count_option("--top", DEFAULT_REPAIRS, "Most repairs to offer.")
@format_option()
@running_settings
def command(
    file: str,
    number: int | None,
    reference: str | None,
    time_limit: float,
    top: int,
    output_format: str,
    settings: Settings,
) -> int:
    """Find the faulty line, and offer repairs that are verified to work.

    Each repair has been run against every assertion and test on every measurement path, and changes none of them. The
    file is changed only with --apply. A failing program exits with 1 unless --apply mended it, and one that could not
    be judged in full exits with 3.

    FILE is OpenQASM or a Python script. A script is run again for each edit, with no file written and no job submitted.
    """
    if number and file == STDIN:
        raise click.UsageError("--apply needs a file; with --format json, `source` has the mended text")
    most, program = max(top, number or 0), None
    if script := script_argument(file, settings.limits, is_rerun=True):
        if reference:
            raise click.UsageError(
                "--reference is for OpenQASM; in a script, give `qdebug.assert_eq` the working circuit"
            )
        from qdebug.repair.script.fixing import find_script_repairs

        with script:
            result = find_script_repairs(script, settings.for_runs(), time_limit, most)
    else:
        require_text_name(file, "fix")
        program = settings.load(file)
        working = settings.load(reference) if reference else None
        with settings.running(program) as options:
            result = find_repairs(program, options, seconds=time_limit, most_repairs=most, reference=working)
    applied = _apply(result, number, settings) if number and result.repairs else None
    if output_format == "json":
        emit_json(fix_json(result, applied))
    else:
        flags = ["--reference", reference] if reference else []
        if time_limit != DEFAULT_SECONDS:
            flags += ["--time-limit", f"{time_limit:g}"]
        next_step = settings.command_line("fix", file, program, *flags, "--apply", "1")
        emit(render_fix(result, applied, next_step if result.repairs and not applied and file != STDIN else ""))
    return OK if applied else EXIT_CODES[result.status]


def _apply(result: RepairResult, number: int, settings: Settings) -> int:
    if number > len(result.repairs):
        message = f"there is no repair {number}: the search found {counted(len(result.repairs), 'repair')}"
        raise InputError("no-such-repair", message)
    save(result.repairs[number - 1].edits, settings.limits)
    return number
