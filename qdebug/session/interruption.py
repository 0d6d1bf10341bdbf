"""Reporting progress during long work, and stopping that work on request."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from qdebug.language.source.diagnostics import LimitError

_INTERVAL = 0.05


class Interrupted(Exception):
    """The user asked to pause. It is no `QdebugError`, so that nothing takes it for a fault of the program."""


class OutOfTime(Exception):
    """Work that was only worth doing if it was quick."""


class Interrupter:
    """Lets long work be paused. Statements and engines call `poll`; any thread may set `stopping`."""

    def __init__(self, listener: Callable[[], None]) -> None:
        self.stopping = False
        self._listener = listener
        self._due = 0.0
        self._deadline = math.inf
        self._shielded = False

    def begin(self) -> None:
        self.stopping, self._due = False, time.monotonic() + _INTERVAL

    def poll(self, _gates: int = 0) -> None:
        if self._shielded:
            return
        now = time.monotonic()
        if now >= self._due:
            self._due = now + _INTERVAL
            self._listener()
        if self.stopping:
            self.stopping = False
            raise Interrupted
        if now > self._deadline:
            raise OutOfTime

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """Nothing interrupts the work inside, such as restoring the position after a pause."""
        self._shielded = True
        try:
            yield
        finally:
            self._shielded = False

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        self._deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            self._deadline = math.inf


def reason_for(error: LimitError) -> str:
    """Why a view is unavailable. An interruption is no fact about the state, so it is raised again."""
    if error.diagnostics[0].code == "interrupted":
        raise error
    return error.diagnostics[0].message
