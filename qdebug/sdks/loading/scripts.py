"""Getting a circuit out of a Python script, which runs in a process of its own."""

from __future__ import annotations

import math
import os
import re
import signal
import tempfile
from importlib.util import decode_source
from pathlib import Path

from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError, LimitError, QdebugError
from qdebug.language.source.files import read_source
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span
from qdebug.runtime.workers.worker import Worker, WorkerError
from qdebug.sdks.loading.script_runner import run_script
from qdebug.sdks.reading import handover
from qdebug.sdks.reading.listing import to_program

TIMEOUT_VARIABLE = "QDEBUG_SCRIPT_TIMEOUT"
_DEFAULT_SECONDS = 60.0
# The script's process stops itself, since only it can tell where it is. This is for when it cannot.
_GRACE_SECONDS = 15.0
_FRAME = re.compile(r'File "(.*)", line (\d+)')


def load_script(path: Path, name: str | None, limits: Limits) -> Program:
    source, seconds = _python_source(path, limits), _timeout()
    with tempfile.TemporaryDirectory(prefix="qdebug-") as folder, Worker(environment={}) as worker:
        stacks = Path(folder, "stacks.txt")
        try:
            text = worker.call(run_script, str(path), name or "", stacks, seconds, timeout=seconds + _GRACE_SECONDS)
        except WorkerError as error:
            raise _stopped(
                source, error, stacks.read_text(errors="replace") if stacks.exists() else "", seconds
            ) from None
    listing = handover.parse(text, source.name, source)
    listing.title, listing.original = f"listing of {source.name}", source
    return to_program(listing, limits)


def _python_source(path: Path, limits: Limits) -> Source:
    """Decoded as Python does it, so that places from the other process fit."""
    source = read_source(path, limits)
    try:
        text = decode_source(path.read_bytes())
    except (SyntaxError, ValueError, LookupError, OSError) as error:
        raise InputError("unreadable-file", f"Python cannot read `{path}`: {error}") from None
    return Source(source.name, text if text.endswith("\n") else text + "\n", path)


def _timeout() -> float:
    given = os.environ.get(TIMEOUT_VARIABLE, "")
    try:
        seconds = float(given or _DEFAULT_SECONDS)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 1e6:
        raise InputError("usage", f"{TIMEOUT_VARIABLE} must be a number of seconds up to a million, not `{given}`")
    return seconds


def _stopped(source: Source, error: WorkerError, stacks: str, seconds: float) -> QdebugError:
    place = _innermost_line(source, stacks)
    if error.kind == "timeout" or stacks.startswith("Timeout"):
        message = f"`{source.name}` is still running after {seconds:g} s (allow more with {TIMEOUT_VARIABLE}=SECONDS)"
        return LimitError("script-timeout", message, place)
    status = error.status
    if status is None:
        return InputError("script-error", f"cannot run `{source.name}`: {error.message}")
    killed = status < 0 and signal.strsignal(-status)
    how = f"was stopped by a signal ({killed.lower()})" if killed else f"ended its process with status {status}"
    return InputError("script-exit", f"`{source.name}` {how} before its circuit could be read", place)


def _innermost_line(source: Source, stacks: str) -> Span | None:
    """The main thread comes last in a dump, and each stack starts at its innermost frame, with ASCII names."""
    filename = str(Path(source.name).absolute()).encode("ascii", "backslashreplace").decode()
    frames = (frame for stack in reversed(stacks.split("\n\n")) for frame in _FRAME.findall(stack))
    line = next((int(line) for file, line in frames if file == filename), 0)
    return source.line_span(line) if 0 < line <= len(source.line_starts) else None
