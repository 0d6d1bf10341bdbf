"""`qdebug triage`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from qdebug.campaigns.triage.campaign import triage
from qdebug.campaigns.triage.discovery import find_records, select_records
from qdebug.campaigns.triage.export import export_records
from qdebug.campaigns.workers import Workers
from qdebug.cli.formats import format_option
from qdebug.cli.output import emit, emit_json
from qdebug.cli.progress import ProgressBar
from qdebug.report.triage_html import render_html
from qdebug.report.triage_json import triage_json
from qdebug.report.triage_text import render_triage
from qdebug.source.diagnostics import InputError, LimitError
from qdebug.source.files import write_atomically

_EXAMPLES = """\b
Examples:
  qdebug triage qcross-data --html report.html
  qdebug triage qcross-data --record 00d529fc --export qasm
  qdebug triage qcross-data --scheduler tcp://127.0.0.1:8786 --store triage.jsonl
"""
_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command("triage", epilog=_EXAMPLES)
@click.argument("folders", nargs=-1, required=True, metavar="DIR...", type=click.Path(readable=False, path_type=Path))
@click.option("--record", "ids", multiple=True, metavar="ID", help="Only the records whose id starts so.")
@click.option("--html", type=_FILE, help="Also write a self-contained HTML report.")
@click.option(
    "--export",
    metavar="DIR",
    type=click.Path(file_okay=False, readable=False, path_type=Path),
    help="Write each record's programs as OpenQASM, for compare and debug.",
)
@click.option("--store", type=_FILE, help="Keep results here as they come, and resume from it.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(0, 1024),
    metavar="N",
    help="Worker processes; 0 works in this one.  [default: one for each core]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
@click.option(
    "--timeout",
    type=click.IntRange(1, 10**6),
    default=120,
    metavar="SECONDS",
    help="Give up on a record after this long.  [default: 120]",
)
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
    timeout: int,
    verbose: bool,
    output_format: str,
) -> int:
    """Judge QCross and MorphQ reports by exact simulation.

    Tells platform faults from harness faults and chance. The recorded programs are read, never executed.
    Exits with 1 if a platform or the harness is at fault, else with 3 if a record is unreadable.
    """
    if html and not os.path.isdir(html.parent):  # noqa: PTH112 (`Path.is_dir` can raise)
        raise InputError("unwritable-file", f"cannot write `{html}`: there is no folder `{html.parent}`")
    entries = select_records(find_records(folders), ids)
    with ProgressBar("triage", "records", len(entries)) as bar:
        result = triage(entries, Workers(jobs, scheduler, timeout), store, bar.advance)
    exported = export_records(entries, result.records, export) if export else None
    if html:
        write_atomically(html, render_html(result, [str(folder) for folder in folders], exported))
    if output_format == "json":
        emit_json(triage_json(result, exported))
    else:
        emit(render_triage(result, exported, verbose, html))
    return 1 if result.findings else LimitError.exit_code if result.verdicts["unreadable"] else 0
