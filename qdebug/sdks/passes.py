"""What qdebug needs to follow a circuit through a compiler, one pass at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from qdebug.language.program.program import Layout


class Snapshot(NamedTuple):
    """A circuit after the SDK's `step`, a pass called `name`. `layout` says where the first circuit's qubits are."""

    name: str
    step: Any
    circuit: Any
    layout: Layout

    @property
    def ends(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return self.layout.initial, self.layout.final


class Compiling(Protocol):
    """The module that runs one SDK's passes."""

    def is_compiler(self, thing: object) -> bool:
        """Whether it is a pass manager, a pass or a list of passes of this SDK."""

    def snapshots(self, circuit: Any, compiler: Any) -> list[Snapshot]:
        """Gives one for each pass that runs, even if it changes nothing. Raises whatever a pass raises."""

    def instructions(self, circuit: Any) -> list[Any]: ...

    def rebuilt(self, circuit: Any, instructions: Sequence[Any], keeps_idle: bool) -> Any:
        """A circuit like this one, with just these of its instructions."""
