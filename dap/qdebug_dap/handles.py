"""The numbers by which a client asks for a variable's children. They last until the program moves."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from qdebug.language.source.diagnostics import InputError
from qdebug_dap.transport import Json

LARGEST_INT = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Fields:
    """A few named children. `frame` is where their names can be evaluated."""

    children: Callable[[], list[Json]]
    frame: int = 0


@dataclass(frozen=True, slots=True)
class Items:
    """Any number of numbered children: those from `start` up to `stop`. `label` names a range of them."""

    start: int
    stop: int
    children: Callable[[range], list[Json]]
    label: Callable[[int, int], str]
    frame: int = 0


class Handles:
    def __init__(self) -> None:
        self._containers: dict[int, Fields | Items] = {}
        self._last = 0

    def add(self, container: Fields | Items) -> int:
        """Numbers are not reused, so that a stale one is an error rather than some other variable."""
        self._last = self._last % LARGEST_INT + 1
        self._containers[self._last] = container
        return self._last

    def get(self, reference: int) -> Fields | Items:
        if reference not in self._containers:
            raise InputError("usage", f"the variables reference {reference} has expired, or never existed")
        return self._containers[reference]

    def expire(self) -> None:
        self._containers.clear()
