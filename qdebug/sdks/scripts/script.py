"""Getting the circuits out of a Python script or a notebook, which runs in a process of its own."""

from __future__ import annotations

import math
import os
import re
import signal
import tempfile
from collections.abc import Callable, Mapping
from importlib.util import decode_source
from pathlib import Path
from typing import Any, Self

from qdebug.language.source.diagnostics import InputError, LimitError, QdebugError
from qdebug.language.source.files import read_source
from qdebug.language.source.limits import Limits
from qdebug.language.source.pickling import unpickled
from qdebug.language.source.python_syntax import as_python_reads
from qdebug.language.source.text import Source, Span
from qdebug.runtime.workers.worker import Worker, WorkerError
from qdebug.sdks.following.places import source_at
from qdebug.sdks.scripts import notebooks
from qdebug.sdks.scripts.devices import NOT_SUBMITTED, REFUSED, not_submitted
from qdebug.sdks.scripts.inventory import Wanted
from qdebug.sdks.scripts.process import (
    OUTCOME,
    OUTPUT,
    RUNNING_VARIABLE,
    STACKS,
    ScriptJob,
    ScriptProcess,
    run_forked,
    run_script,
)
from qdebug.sdks.scripts.results import ScriptRun

TIMEOUT_VARIABLE = "QDEBUG_SCRIPT_TIMEOUT"
_DEFAULT_SECONDS = 60.0
# The script's process stops itself, since only it can tell where it is. This is for when it cannot.
_GRACE_SECONDS = 15.0
_FRAME = re.compile(r'File "(.*)", line (\d+)')
_MOST_OUTPUT = 1 << 20


class Script:
    """A script or a notebook that the user named, with what followed its colon.

    If it `is_rerun`, one worker stays warm until `close`, and each run is a fork of it. `source` is the file, and
    `parts` are its Python: the same source, or a notebook's cells.
    """

    def __init__(self, path: Path, selector: str = "", limits: Limits | None = None, is_rerun: bool = False) -> None:
        self._path, self._selector, self._limits = path.absolute(), selector, limits or Limits()
        if str(path.resolve()) in os.environ.get(RUNNING_VARIABLE, "").split("\n"):
            raise InputError("usage", f"`{path}` has qdebug run `{path}`, without end", help="pass the circuit itself")
        if path.suffix.lower() == notebooks.SUFFIX:
            self.source = read_source(path, self._limits)
            self.parts = notebooks.cells_of(self.source)
        else:
            self.source = _python_source(path, self._limits)
            self.parts = [self.source]
        # So that one text of one file is one source in every run.
        self._sources = {(filename_of(part), part.text): part for part in self.parts}
        self._forks = is_rerun and hasattr(os, "fork")
        self.worker = Worker(environment={})
        self._modules: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.worker.close()

    def run(
        self,
        wanted: Wanted = "judged",
        edits: Mapping[Source, str] | None = None,
        captures_output: bool = False,
        seconds: float | None = None,
        stop_after: int | None = None,
        prepare: Callable[[ScriptProcess], object] | None = None,
        task: Callable[[Callable[[str], Any]], object] | None = None,
    ) -> ScriptRun:
        """Whatever goes wrong is the run's `error`.

        `edits` are texts to run in place of `parts`, or of modules that the script imports. No file is changed.
        `stop_after`, `prepare` and `task` are those of `ScriptJob`.
        """
        seconds = seconds or _timeout()
        parts = {filename_of(part): part.text for part in self.parts}
        modules: dict[str, str] = {}
        for source, text in (edits or {}).items():
            filename, whole = filename_of(source), as_python_reads(text)
            (parts if filename in parts else modules)[filename] = whole
            self._sources.setdefault((filename, whole), Source(source.name, whole, source.path))
        with tempfile.TemporaryDirectory(prefix="qdebug-") as name:
            folder = Path(name)
            job = ScriptJob(
                self.source.name, self._path, self._selector, parts, wanted, seconds, folder, modules, captures_output
            )
            job.stop_after, job.prepare, job.task = stop_after, prepare, task
            run = self._outcome(job, self._ended(job))
            run.output = _text_of(folder / OUTPUT)
        run.source = self._sources.get((str(self._path), parts.get(str(self._path), "")), self.source)
        run.limits = self._limits
        return run

    def _ended(self, job: ScriptJob) -> WorkerError:
        """Runs the job. The script's process ends even when all is well, so the result is always how it ended."""
        timeout = job.seconds + _GRACE_SECONDS
        try:
            if not self._forks:
                self.worker.call(run_script, job, timeout=timeout)
            return WorkerError("crash", "", self.worker.call(run_forked, job, self._modules, timeout=timeout))
        except WorkerError as error:
            return error

    def _outcome(self, job: ScriptJob, ending: WorkerError) -> ScriptRun:
        if call := _text_of(job.folder / REFUSED):
            message = f"in a process that `{job.shown}` started, {not_submitted(call)}"
            return ScriptRun(self.source, error=LimitError(NOT_SUBMITTED, message))
        try:
            data = (job.folder / OUTCOME).read_bytes()
        except FileNotFoundError:
            stacks = _text_of(job.folder / STACKS)
            place = _innermost_line([self._own_source(Source(name, text)) for name, text in job.parts.items()], stacks)
            return ScriptRun(self.source, error=_stopped(self.source, place, ending, stacks, job.seconds))
        outcome: tuple[ScriptRun, list[str]] = unpickled(data, self._own_source)
        run, self._modules = outcome
        return run

    def _own_source(self, sent: Source) -> Source:
        if sent.is_generated:
            return sent
        filename, text = str(sent.path or sent.name), sent.text
        if (filename, text) not in self._sources:
            self._sources[filename, text] = source_at(filename, text)
        return self._sources[filename, text]


def filename_of(source: Source) -> str:
    """The name under which the script's process knows a file or a cell."""
    return str(source.path.absolute()) if source.path else source.name


def _text_of(path: Path) -> str:
    """The text of a file, or only its end if it is long."""
    try:
        with path.open("rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _MOST_OUTPUT))
            return stream.read().decode(errors="replace")
    except FileNotFoundError:
        return ""


def _python_source(path: Path, limits: Limits) -> Source:
    """Decodes a script as Python does, so that places from the other process fit."""
    source = read_source(path, limits)
    try:
        text = decode_source(path.read_bytes())
    except (SyntaxError, ValueError, LookupError, OSError) as error:
        raise InputError("unreadable-file", f"Python cannot read `{path}`: {error}") from None
    return Source(source.name, as_python_reads(text), path)


def _timeout() -> float:
    given = os.environ.get(TIMEOUT_VARIABLE, "")
    try:
        seconds = float(given or _DEFAULT_SECONDS)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 1e6:
        raise InputError("usage", f"{TIMEOUT_VARIABLE} must be a number of seconds up to a million, not `{given}`")
    return seconds


def _stopped(source: Source, place: Span | None, error: WorkerError, stacks: str, seconds: float) -> QdebugError:
    if error.kind == "timeout" or stacks.startswith("Timeout"):
        message = f"`{source.name}` is still running after {seconds:g} s (allow more with {TIMEOUT_VARIABLE}=SECONDS)"
        return LimitError("script-timeout", message, place)
    status = error.status
    if status is None:
        return InputError("script-error", f"cannot run `{source.name}`: {error.message}")
    killed = status < 0 and signal.strsignal(-status)
    how = f"was stopped by a signal ({killed.lower()})" if killed else f"ended its process with status {status}"
    return InputError("script-exit", f"`{source.name}` {how} before its circuit could be read", place)


def _innermost_line(parts: list[Source], stacks: str) -> Span | None:
    """The main thread comes last in a dump, and each stack starts at its innermost frame, with ASCII names."""
    sources = {filename_of(part).encode("ascii", "backslashreplace").decode(): part for part in parts}
    for stack in reversed(stacks.split("\n\n")):
        for filename, line in _FRAME.findall(stack):
            if filename in sources and 0 < int(line) <= len(sources[filename].line_starts):
                return sources[filename].line_span(int(line))
    return None
