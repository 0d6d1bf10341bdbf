"""`qdebug refine`."""

from __future__ import annotations

import click

from qdebug.cli.flags import Settings, format_option, running_settings
from qdebug.cli.output import emit, emit_json
from qdebug.cli.paths import PROGRAM
from qdebug.repair.refine.pinning import pin
from qdebug.repair.refine.refiner import refine
from qdebug.repair.text.edits import save
from qdebug.repair.text.openqasm import require_text_name
from qdebug.report.repair import refine_json, render_refine
from qdebug.sdks.loading.loader import STDIN

_EXAMPLES = """\b
Examples:
  qdebug refine grover.qasm
  qdebug refine grover.qasm --split --line 25 --apply
  qdebug refine working.qasm --pin end --apply
"""


@click.command("refine", epilog=_EXAMPLES)
@click.argument("file", type=PROGRAM)
@click.option("--move", is_flag=True, help="Move assertions up to the earliest place where they mean the same.")
@click.option("--split", is_flag=True, help="Split each assert-eq whose expected state is a product.")
@click.option(
    "--line", "lines", multiple=True, type=click.IntRange(min=1), metavar="N", help="Only the assertion on line N."
)
@click.option("--pin", "place", metavar="LINE|end", help="Write the assertions that hold just before this line.")
@click.option("--comments", is_flag=True, help="Pin with //% comments, which other tools ignore.")
@click.option("--apply", "applies", is_flag=True, help="Change the file; the default is to show a diff.")
@format_option()
@running_settings
def command(
    file: str,
    move: bool,
    split: bool,
    lines: tuple[int, ...],
    place: str | None,
    comments: bool,
    applies: bool,
    output_format: str,
    settings: Settings,
) -> int:
    """Make assertions point at fewer qubits and lines, or write new ones.

    Without --move, --split or --pin, it splits and then moves. The changed program is run on every measurement path,
    and a change is kept only if no verdict changes.
    """
    require_text_name(file, "refine")
    if place is not None and (move or split or lines):
        raise click.UsageError("--pin cannot be combined with --move, --split or --line")
    if place is None and comments:
        raise click.UsageError("--comments needs --pin")
    if applies and file == STDIN:
        raise click.UsageError("--apply needs a file; with --format json, `source` has the new text")
    line = None if place is None else _line(place)
    program = settings.load(file)
    with settings.running(program) as options:
        if place is None:
            result = refine(program, options, move=move or not split, split=split or not move, lines=lines or None)
        else:
            result = pin(program, options, line, comments)
    written = applies and bool(save(result.edits, settings.limits))
    if output_format == "json":
        emit_json(refine_json(result, written))
    else:
        emit(render_refine(result, written))
    return 0


def _line(place: str) -> int | None:
    if place != "end" and not (place.isascii() and place.isdigit() and len(place) < 12 and int(place)):
        raise click.BadParameter(f"`{place}` is neither a line number nor `end`", param_hint="--pin")
    return None if place == "end" else int(place)
