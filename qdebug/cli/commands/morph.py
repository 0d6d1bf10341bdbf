"""`qdebug morph`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from qdebug.campaigns.morph.campaign import run_campaign
from qdebug.campaigns.morph.cases import RELATIONS
from qdebug.campaigns.morph.plan import MOST_QUBITS, Plan, SourceProgram, installed_lanes, source_program
from qdebug.campaigns.workers import Workers
from qdebug.checks.results import FINDING, OK, UNDECIDED
from qdebug.cli.flags import (
    Settings,
    count_option,
    format_option,
    jobs_option,
    out_option,
    running_settings,
    scheduler_option,
    seconds_option,
)
from qdebug.cli.output import ProgressBar, emit, emit_diagnostics, emit_json
from qdebug.cli.paths import PROGRAM
from qdebug.comparison.lanes.names import parse_lanes
from qdebug.report.campaigns.morph import morph_json, render_morph
from qdebug.sdks.loading.loader import expand

_EXAMPLES = """\b
Examples:
  qdebug morph --count 500 --seed 1 --out campaign
  qdebug morph grover.qasm --on qiskit --relations gate-set,optimisation-level
  qdebug morph --qubits 60 --on qiskit --relations coupling-map,optimisation-level
  qdebug morph --count 100000 --scheduler tcp://127.0.0.1:8786
"""


@click.command("morph", epilog=_EXAMPLES)
@click.argument("files", nargs=-1, metavar="[FILE...]", type=PROGRAM)
@count_option("--count", 100, "Pairs to try.", most=10**7)
@out_option("qdebug-morph", "Keep scripts and results here, and resume from it.")
@click.option("--on", multiple=True, metavar="LANE,...", help="Where to run.  [default: the SDKs that are installed]")
@click.option("--relations", multiple=True, metavar="NAME,...", help=f"Only these, of {', '.join(RELATIONS)}.")
@click.option(
    "--qubits", type=click.IntRange(2, MOST_QUBITS), metavar="N", help="Of random programs.  [default: 2 to 5]"
)
@jobs_option("auto")
@scheduler_option
@seconds_option("--timeout", 60, "A pair that takes longer has hung.")
@format_option()
@running_settings
def command(
    files: tuple[str, ...],
    count: int,
    out: Path,
    on: tuple[str, ...],
    relations: tuple[str, ...],
    qubits: int | None,
    jobs: int | None,
    scheduler: str | None,
    timeout: float,
    output_format: str,
    settings: Settings,
) -> int:
    """Hunt for faults in the SDKs with metamorphic relations.

    Changes random programs, or each FILE, in ways that must keep their state, and compares exact states. Each finding
    is reduced to a stand-alone script. Exits with 1 on a finding, else with 3 if a pair is undecided.
    """
    names = [word.strip() for each in relations for word in each.split(",") if word.strip()]
    lanes = parse_lanes(on) if on else installed_lanes()
    if qubits and files:
        raise click.UsageError("--qubits is for random programs, not for files", click.get_current_context())
    programs = _programs(files, settings)
    if count < len(programs):
        raise click.UsageError(f"--count is less than the {len(programs):,} files", click.get_current_context())
    warnings = [program.warning for program in programs if program.warning]
    if output_format != "json":
        emit_diagnostics(warnings, gap="\n")
    plan = Plan(count, settings.seed or 0, lanes, names or list(RELATIONS), programs, qubits)
    with ProgressBar("morph", "jobs") as bar:
        campaign = run_campaign(plan, Workers(jobs, scheduler, timeout), out, bar)
    if output_format == "json":
        emit_json(morph_json(campaign, warnings))
    else:
        emit(render_morph(campaign, settings.verbose))
    if campaign.findings:
        return FINDING
    return UNDECIDED if campaign.undecided else OK


def _programs(files: Sequence[str], settings: Settings) -> list[SourceProgram]:
    paths = [path for file in files for path in expand(file)]
    programs = []
    for program in map(settings.load, paths):
        with settings.running(program, strict_inputs=len(paths) == 1) as options:
            programs.append(source_program(program, options))
    return programs
