"""A progress bar on stderr, shown only on a terminal and only once the work has taken a while."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Self

from qdebug.report.formats.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 1.0
_INTERVAL = 0.1


class ProgressBar:
    """A context manager. The total may grow as more work becomes known."""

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
