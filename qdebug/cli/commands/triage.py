"""`qdebug triage`."""

from __future__ import annotations

from pathlib import Path

import click

from qdebug.campaigns.triage.campaign import triage
from qdebug.campaigns.triage.discovery import find_records, select_records
from qdebug.campaigns.triage.export import export_records
from qdebug.campaigns.workers import Workers
from qdebug.checks.results import FINDING, OK, UNDECIDED
from qdebug.cli.flags import format_option, jobs_option, scheduler_option, seconds_option
from qdebug.cli.output import ProgressBar, emit, emit_json, emit_to, make_folder_for
from qdebug.cli.paths import FOLDER, REPORT_FILE, note_input
from qdebug.report.campaigns.triage_data import render_html, triage_json
from qdebug.report.campaigns.triage_text import render_triage

_EXAMPLES = """\b
Examples:
  qdebug triage qcross-data --html report.html
  qdebug triage qcross-data --record 00d529fc --export qasm
  qdebug triage qcross-data --scheduler tcp://127.0.0.1:8786 --store triage.jsonl
"""


@click.command("triage", epilog=_EXAMPLES)
@click.argument("folders", nargs=-1, required=True, metavar="DIR...", type=click.Path(readable=False, path_type=Path))
@click.option("--record", "ids", multiple=True, metavar="ID", help="Only the records whose id starts so.")
@click.option("--html", type=REPORT_FILE, help="Also write a self-contained HTML report.")
@click.option("--export", type=FOLDER, metavar="DIR", help="Write the programs as OpenQASM, for compare and debug.")
@click.option("--store", type=REPORT_FILE, help="Keep results here as they come, and resume from it.")
@jobs_option("auto")
@scheduler_option
@seconds_option("--timeout", 120, "Give up on a record after this long.")
@click.option("-v", "--verbose", is_flag=True, help="List every crash cluster, and each record that is not clean.")
@format_option()
def command(
    folders: tuple[Path, ...],
    ids: tuple[str, ...],
    html: Path | None,
    export: Path | None,
    store: Path | None,
    jobs: int | None,
    scheduler: str | None,
    timeout: float,
    verbose: bool,
    output_format: str,
) -> int:
    """Judge QCross and MorphQ reports by exact simulation.

    Tells platform faults from harness faults and chance. The recorded programs are read, never executed.
    Exits with 1 if a platform or the harness is at fault, else with 3 if a record is unreadable.
    """
    found = find_records(folders)
    for entry in found:
        for path in entry.files.values():
            note_input(path)
    entries = select_records(found, ids)
    for path in filter(None, (html, store)):
        make_folder_for(path)
    with ProgressBar("triage", "records", len(entries)) as bar:
        result = triage(entries, Workers(jobs, scheduler, timeout), store, bar.advance)
    exported = export_records(entries, result.records, export) if export else None
    if html:
        emit_to(html, render_html(result, [str(folder) for folder in folders], exported))
    if output_format == "json":
        emit_json(triage_json(result, exported))
    else:
        emit(render_triage(result, exported, verbose, html))
    if result.findings:
        return FINDING
    return UNDECIDED if result.verdicts["unreadable"] else OK
