"""Printing: results to stdout, messages and progress to stderr, and colour only where it is wanted."""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self, TextIO

from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.language.source.files import make_folder, write_atomically
from qdebug.report.formats.text import plain, printable, render_diagnostics

if TYPE_CHECKING:
    from rich.progress import Progress

STDOUT = Path("-")
# Seconds before a progress bar shows, and between its updates.
_PATIENCE = 1.0
_INTERVAL = 0.1


def prepare_streams() -> None:
    """Output is UTF-8 on every system, so a redirected program or report reads the same wherever it was made."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115 (the caller may have closed it)
        stream.reconfigure(encoding="utf-8", errors="replace")
        setattr(sys, name, stream)


def _wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def emit(text: str, err: bool = False) -> None:
    """Prints a line or more of a rendering."""
    stream = sys.stderr if err else sys.stdout
    try:
        print(text if _wants_colour(stream) else plain(text), file=stream, flush=True)
    except OSError as error:
        raise write_failure(stream, error) from None


def emit_diagnostics(diagnostics: Sequence[Diagnostic], gap: str = "") -> None:
    """Prints to stderr, with `gap` after each."""
    for block in render_diagnostics(diagnostics):
        emit(block + gap, err=True)


def flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        raise write_failure(sys.stdout, error) from None


def write_failure(stream: TextIO, error: OSError) -> BrokenPipeError | InputError:
    """What to raise when a standard stream takes no more. The stream is given up, or Python would try again on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    # Windows reports a closed pipe as an invalid argument.
    if isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL):
        return BrokenPipeError()
    return InputError("unwritable-output", f"cannot write the output: {str(error.strerror).lower()}")


def announce(sentence: str, verbose: bool = False) -> None:
    """Says why there will be a wait, where someone is waiting."""
    if verbose or sys.stderr.isatty():
        emit(printable(sentence), err=True)


def emit_to(path: Path | None, text: str) -> None:
    """Writes the file that a flag names. Without one, or for `-`, it prints to stdout."""
    if path is None or path == STDOUT or _is_open_as(sys.stdout, path):
        emit(text)
    elif _is_open_as(sys.stderr, path):
        emit(text, err=True)
    else:
        make_folder_for(path)
        write_atomically(path, plain(text) + "\n")


def _is_open_as(stream: TextIO, path: Path) -> bool:
    """Whether the stream already writes to this file.

    With `-o /dev/stdout >> log`, replacing the file would lose what the log already holds.
    """
    try:
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(stream.fileno()))
    except (OSError, ValueError):
        return False


def make_folder_for(path: Path) -> None:
    """Makes the folder of an output file, which a fresh checkout may lack."""
    make_folder(path.parent, f"cannot write `{path}`: the folder `{path.parent}` cannot be made")


def emit_json(fields: Mapping[str, object]) -> None:
    """Prints the one object of `--format json`, adding its schema number."""
    from qdebug.report.formats.json_output import render_json

    emit(render_json(fields))


class ProgressBar:
    """A context manager that shows only on a terminal, once the work has taken a while. Its total may grow."""

    def __init__(self, description: str, unit: str, total: int = 0) -> None:
        self._description, self._unit = printable(description), unit
        self._total, self._done = total, 0
        self._due = time.monotonic() + _PATIENCE if sys.stderr.isatty() else None
        self._display: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._display:
            self._display.stop()

    def expect(self, amount: int) -> None:
        self._total += amount

    def advance(self, amount: int = 1) -> None:
        self._done += amount
        if self._due is None or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _INTERVAL
        display = self._display = self._display or self._start()
        count = f"{min(self._done, self._total):,} of {self._total:,} {self._unit}" if self._total else ""
        # At the known total with work still going on, the bar pulses rather than look finished.
        display.tasks[0].total = self._total if self._done < self._total else None
        display.update(display.task_ids[0], completed=self._done, count=count)

    def _start(self) -> Progress:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        name, count = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[count]}")
        display = Progress(
            name,
            BarColumn(),
            count,
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        display.add_task(self._description, total=None, count="")
        display.start()
        return display
