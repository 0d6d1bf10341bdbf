"""`qdebug compare`."""

from __future__ import annotations

import re
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from qdebug.cli.flags import Settings, count_option, format_option, out_option, running_settings, seconds_option
from qdebug.cli.output import announce, emit, emit_json
from qdebug.cli.paths import PROGRAM, require_no_input
from qdebug.comparison.compare import PATHS, compare_loaded
from qdebug.comparison.lanes.names import ROUTES, TIMEOUT, parse_lanes
from qdebug.comparison.results import Comparison
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import write_atomically
from qdebug.report.comparison import comparison_json, render_comparison
from qdebug.sdks.loading.loader import display_name
from qdebug.sdks.writing.writer import comment_text

_PASSES_TIMEOUT = 600.0
_LANES = "\n".join(f"  {name:<14}{route.summary}" for name, route in ROUTES.items())
_EXAMPLES = f"""\b
A lane is SDK[:ROUTE][@VERSION]:
{_LANES}

\b
Examples:
  qdebug compare program.qasm
  qdebug compare program.qasm --on cirq,cirq@1.1.0 --unitary
  qdebug compare original.qasm transpiled.qpy
  qdebug compare build.py:circuit --passes build.py:manager
"""


@click.command("compare", epilog=_EXAMPLES)
@click.argument("file", type=PROGRAM)
@click.argument("other", type=PROGRAM, required=False)
@click.option("--on", multiple=True, metavar="LANE,...", help="Where to run.  [default: the SDKs and their importers]")
@click.option("--unitary", is_flag=True, help="Compare whole operators, not only their effect on this state.")
@click.option("--same-layout", is_flag=True, help="With OTHER: measuring other qubits into the same bits is a finding.")
@click.option("--any-layout", is_flag=True, help="With OTHER: search for an order of the qubits in which they agree.")
@click.option(
    "--passes", metavar="SCRIPT.py:NAME", help="Run FILE through this pass manager, and name a pass that breaks it."
)
@click.option("--strict", is_flag=True, help="A refusal, or a difference in phases alone, is a finding.")
@count_option("--paths", PATHS, "Measurement paths to step.")
@seconds_option("--timeout", TIMEOUT, "Longest wait for one statement.")
@out_option("qdebug-reproducers", "Where reproducers go.")
@format_option()
@running_settings
def command(
    file: str,
    other: str | None,
    on: tuple[str, ...],
    unitary: bool,
    same_layout: bool,
    any_layout: bool,
    passes: str | None,
    strict: bool,
    paths: int,
    timeout: float,
    out: Path,
    output_format: str,
    settings: Settings,
) -> int:
    """Find where SDKs, or two programs, disagree.

    Steps FILE through each lane, and compares exact states after every statement. With OTHER, compares the two
    programs instead, at any width, with their qubits in the declared order.
    """
    if passes is not None:
        if other is not None or on or unitary or same_layout or any_layout or strict:
            raise click.UsageError(
                "--passes takes one program, and no lanes or rules for two", click.get_current_context()
            )
        seconds = timeout if "timeout" in settings.typed else _PASSES_TIMEOUT
        return _compare_passes(file, passes, seconds, out, output_format, settings)
    if (same_layout or any_layout) and other is None:
        flag = "--same-layout" if same_layout else "--any-layout"
        raise click.UsageError(f"{flag} needs two programs", click.get_current_context())
    lanes = [lane.name for lane in parse_lanes(on)] if on else None
    arguments = [each for each in (file, other) if each is not None]
    programs = [settings.load(each) for each in arguments]

    with ExitStack() as stack:
        options = [stack.enter_context(settings.running(each, strict_inputs=other is None)) for each in programs]
        result = compare_loaded(
            programs,
            options,
            lanes,
            unitary=unitary,
            same_layout=same_layout,
            any_layout=any_layout,
            paths=paths,
            timeout=timeout,
            announce=partial(announce, verbose=settings.verbose),
            names=[display_name(each) for each in arguments],
        )
    result, reproducers = _write_reproducers(result, out, Path(programs[0].source.name).stem)
    if output_format == "json":
        emit_json(comparison_json(result, reproducers))
    else:
        emit(render_comparison(result, reproducers))
    return result.exit_code(strict)


def _compare_passes(file: str, passes: str, timeout: float, out: Path, output_format: str, settings: Settings) -> int:
    from qdebug.cli.passes import follow_passes
    from qdebug.report.comparison import passes_json, render_passes

    result, path = follow_passes(file, passes, settings, timeout), None
    if result.reproducer and result.reproducer.source:
        header = f"# Run alone on this circuit, the pass {comment_text(result.culprit or '')} changes what it does.\n"
        path, problem = _written(out, f"broken_by_{result.culprit}", header + result.reproducer.source)
        if problem:
            emit(f"note: {problem}", err=True)
    if output_format == "json":
        emit_json(passes_json(result, path))
    else:
        emit(render_passes(result, path))
    return result.exit_code()


def _write_reproducers(result: Comparison, folder: Path, stem: str) -> tuple[Comparison, dict[str, str]]:
    written = {}
    for lane in result.lanes:
        if lane.divergence and lane.divergence.reproducer:
            # The name is never that of an SDK, which the script would then import in its place.
            path, problem = _written(folder, f"{stem[:60]}_on_{lane.name[:100]}", lane.divergence.reproducer)
            if path:
                written[lane.name] = path
            else:
                result = replace(result, notes=(*result.notes, problem))
    return result, written


def _written(folder: Path, name: str, script: str) -> tuple[str | None, str]:
    """The script's path, or else why there is none. A folder that cannot be written costs a note, not the result."""
    path = folder / (re.sub(r"[^A-Za-z0-9]+", "_", name[:180]).strip("_") + ".py")
    try:
        require_no_input(path)
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(path, script)
    except (OSError, InputError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        return None, f"no reproducer in `{folder}` ({reason}); use --out DIR"
    return str(path), ""
