"""What a worker is given, how it runs that, and how the result travels back."""

from __future__ import annotations

import os
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from qdebug.language.program.program import Program
from qdebug.language.qasm.frontend import analyse
from qdebug.language.source.collector import collect_rarely
from qdebug.language.source.diagnostics import InputError, LimitError, QdebugError
from qdebug.language.source.limits import cap_memory
from qdebug.language.source.pickling import pickled, unpickled
from qdebug.language.source.text import Source
from qdebug.runtime.options import Options
from qdebug.runtime.workers.serving import is_cancelled
from qdebug.sdks.loading.inputs import RunSettings
from qdebug_lsp.settings import EditorSettings

# For the interpreter, its libraries and the trace, none of which the engines' own limit counts.
_SPARE_MEMORY = 1 << 30


class Cancelled(Exception):
    """The server no longer wants the result.

    It is no `QdebugError`, which a run would take for a fault of the program.
    """


@dataclass(eq=False)
class SimulationJob:
    """The texts of a program, its own first, exactly as the server read them. A worker reads no file."""

    sources: Sequence[Source]
    include_dirs: Sequence[Path]
    settings: EditorSettings
    seconds: float

    @cached_property
    def program(self) -> Program:
        main, limits = self.sources[0], self.settings.limits
        return analyse(main, include_dirs=self.include_dirs, limits=limits, read=self._read).program

    def options(self, share: float = 1) -> Options:
        given = self.settings
        settings = RunSettings(given.engine, given.project.seed, given.limits, given.inputs)
        return settings.options(self.program, advance=self.watchdog(share))

    def watchdog(self, share: float = 1) -> Callable[[int], None]:
        """Gives an `advance` that stops a run with a `LimitError` after a share of the job's time, from now."""
        deadline = time.monotonic() + self.seconds * share

        def advance(_: int) -> None:
            if is_cancelled():
                raise Cancelled
            if time.monotonic() > deadline:
                raise LimitError("time-limit", too_slow(self.seconds))

        return advance

    def _read(self, path: Path) -> Source:
        for source in self.sources:
            if source.path and os.path.realpath(source.path) == os.path.realpath(path):
                return source
        raise InputError("file-not-found", f"there is no file `{path}`")


def too_slow(seconds: float) -> str:
    return f"the simulation takes more than {seconds:g} s (see the setting qdebug.check.timeLimit)"


def prepare() -> None:
    """The first call in a new worker, which also imports what jobs need."""
    collect_rarely()


def perform(function: Callable[..., object], job: SimulationJob, arguments: tuple[object, ...]) -> bytes:
    """Runs in the worker. Gives a packed pair: the result or None, and the reason if there is no result."""
    cap_memory(2 * job.settings.limits.max_memory + _SPARE_MEMORY)
    try:
        return pickled((function(job, *arguments), None))
    except Cancelled:
        reason = "it was cancelled"
    except QdebugError as error:
        reason = error.diagnostics[0].message
    except MemoryError:
        reason = "the simulation ran out of memory (see the setting qdebug.check.maxMemory)"
    except Exception as error:
        traceback.print_exc()
        reason = f"qdebug failed with {type(error).__name__}; the server's log has the details"
    return pickled((None, reason))


def unpack_result(payload: bytes, sources: Sequence[Source]) -> Any:
    """What `perform` gave, with its spans in the server's own texts."""
    known = {(each.path, each.name, each.text): each for each in reversed(sources)}
    return unpickled(payload, lambda sent: known.get((sent.path, sent.name, sent.text), sent))
