"""Trees and traces are millions of objects without cycles, which the garbage collector would search again and again."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 50_000


def collect_rarely() -> None:
    """For a process of our own. A program that imports qdebug keeps its settings."""
    gc.set_threshold(200_000, 20, 100)


def skip_last_collection() -> None:
    """For a process of our own that is about to end, when Python would scan every object once more."""
    # mqt.core prints a complaint about each of its objects that is still alive at the end.
    if "mqt.core" not in sys.modules:
        gc.freeze()


@contextmanager
def collector_paused() -> Iterator[None]:
    """For building a tree, which it makes twice as quick."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
            # Moves the tree to the oldest generation, unsearched.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
