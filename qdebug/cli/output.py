"""Printing: results to stdout, all else to stderr, and colour only where it is wanted."""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import make_folder, write_atomically
from qdebug.report.snippets import plain, printable

STDOUT = Path("-")
_ASCII_FALLBACKS = {"…": "...", "█": "#", **dict.fromkeys("▏▎▍▌▋▊▉", "|"), "π": "pi", "✓": "+", "✗": "x", "±": "+-"}


def _approximate(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_ASCII_FALLBACKS.get(c, "?") for c in error.object[error.start : error.end]), error.end


def prepare_streams() -> None:
    """A terminal that is not UTF-8 gets the nearest text that it can show, not an exception."""
    codecs.register_error("qdebug-approximate", _approximate)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="qdebug-approximate")


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def emit(text: str, err: bool = False) -> None:
    """Prints a line or more of a rendering."""
    stream = sys.stderr if err else sys.stdout
    try:
        print(text if wants_colour(stream) else plain(text), file=stream, flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise unwritable(stream, error) from None


def give_up_on(stream: TextIO) -> None:
    """What could not be written would be tried again on exit, with a complaint."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def unwritable(stream: TextIO, error: OSError) -> InputError:
    give_up_on(stream)
    return InputError("unwritable-output", f"cannot write the output: {str(error.strerror).lower()}")


def announce(sentence: str, verbose: bool = False) -> None:
    """Says why there will be a wait, where someone is waiting."""
    if verbose or sys.stderr.isatty():
        emit(printable(sentence), err=True)


def emit_to(path: Path | None, text: str) -> None:
    """To the file that a flag names; without one, or for `-`, to stdout."""
    if path is None or path == STDOUT:
        emit(text)
    else:
        make_folder_for(path)
        write_atomically(path, plain(text) + "\n")


def make_folder_for(path: Path) -> None:
    """A fresh checkout has no folder for reports."""
    make_folder(path.parent, f"cannot write `{path}`: the folder `{path.parent}` cannot be made")


def emit_json(fields: Mapping[str, object]) -> None:
    """Prints the one object of `--format json`, adding its schema number."""
    from qdebug.report.json_output import render_json

    emit(render_json(fields))
