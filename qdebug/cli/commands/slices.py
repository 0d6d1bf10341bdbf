"""`qdebug slices`."""

from __future__ import annotations

from pathlib import Path

import click

from qdebug.checks.check import require_a_verdict
from qdebug.checks.devices.check import unmeasured_hit
from qdebug.checks.devices.files import MANIFEST, slice_json, write_slices
from qdebug.checks.devices.plan import MeasurementPlan
from qdebug.checks.results import OK, UNDECIDED, CheckResult
from qdebug.cli.flags import Settings, format_option, running_settings
from qdebug.cli.output import emit, emit_json
from qdebug.cli.paths import FOLDER, PROGRAM, require_no_input
from qdebug.language.source.prose import counted, listed
from qdebug.report.checks.check_json import hit_json
from qdebug.report.checks.check_text import render_check, render_hit
from qdebug.report.formats.text import printable

_EXAMPLES = """\b
Examples:
  qdebug slices ghz.qasm -o slices
  qdebug check ghz.qasm --counts slices/counts.json
"""
_VERSIONS = {"qasm2": 2, "qasm3": 3}


@click.command("slices", epilog=_EXAMPLES)
@click.argument("file", type=PROGRAM)
@click.option("-o", "--output", "folder", type=FOLDER, required=True, help="The folder to write the circuits to.")
@click.option("--to", type=click.Choice(list(_VERSIONS)), help="The language.  [default: qasm2 where it will do]")
@format_option()
@running_settings
def command(file: str, folder: Path, to: str | None, output_format: str, settings: Settings) -> int:
    """Write circuits that measure a program's assertions, to run on any device.

    `qdebug check FILE --counts RESULTS` then judges the counts.
    """
    program = settings.load(file)
    with settings.running(program) as options:
        plan = MeasurementPlan(program, options)
    if not plan.sites and output_format == "text":
        require_a_verdict([result := CheckResult(program.source.name)])
        emit(render_check(result))
        return UNDECIDED
    for path in [folder / MANIFEST, *folder.glob("slice_*.qasm")]:
        require_no_input(path)
    files = write_slices(plan, folder, _VERSIONS.get(to or ""))
    unmeasured = [hit for site in plan.sites if (hit := unmeasured_hit(plan, site))]
    if output_format == "json":
        slices = [slice_json(each) for each in files]
        emit_json({"folder": str(folder), "slices": slices, "unmeasured": [hit_json(hit) for hit in unmeasured]})
    else:
        for hit in unmeasured:
            emit(render_hit(hit) + "\n")
        for each in files:
            places = dict.fromkeys(f"assert-{s.assertion.kind} (line {s.assertion.span.line})" for s in each.part.sites)
            emit(printable(f"{folder / each.name}: {listed(list(places))}"))
        following = settings.command_line("check", file, program, "--counts", str(folder / "counts.json"))
        emit(printable(f"{counted(len(files), 'circuit')}; save their counts, then: {following}"))
    return OK if plan.trials or plan.refuted else UNDECIDED
