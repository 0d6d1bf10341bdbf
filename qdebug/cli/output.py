"""Printing: results to stdout, all else to stderr, and colour only where it is wanted."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import make_folder, write_atomically
from qdebug.report.formats.text import plain, printable

STDOUT = Path("-")


def prepare_streams() -> None:
    """Output is UTF-8 on every system, so a redirected program or report reads the same wherever it was made."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115 (the caller may have closed it)
        stream.reconfigure(encoding="utf-8", errors="replace")
        setattr(sys, name, stream)


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def emit(text: str, err: bool = False) -> None:
    """Prints a line or more of a rendering."""
    stream = sys.stderr if err else sys.stdout
    try:
        print(text if wants_colour(stream) else plain(text), file=stream, flush=True)
    except OSError as error:
        raise write_failure(stream, error) from None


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
    """With `-o /dev/stdout >> log`, replacing the file would lose what the log already holds."""
    try:
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(stream.fileno()))
    except (OSError, ValueError):
        return False


def make_folder_for(path: Path) -> None:
    """A fresh checkout has no folder for reports."""
    make_folder(path.parent, f"cannot write `{path}`: the folder `{path.parent}` cannot be made")


def emit_json(fields: Mapping[str, object]) -> None:
    """Prints the one object of `--format json`, adding its schema number."""
    from qdebug.report.formats.json_output import render_json

    emit(render_json(fields))
