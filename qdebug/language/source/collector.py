"""Holding back the garbage collector.

Trees and traces are millions of objects without cycles, which it would search again and again.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 50_000


def collect_rarely() -> None:
    """Only for a process of our own: a program that imports qdebug keeps its settings."""
    gc.set_threshold(200_000, 20, 100)


def skip_last_collection() -> None:
    """Spares a process of our own the scan of every object that Python makes when it ends."""
    # mqt.core prints a complaint about each of its objects that is still alive at the end.
    if "mqt.core" not in sys.modules:
        gc.freeze()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Building a tree is twice as quick inside this."""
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
