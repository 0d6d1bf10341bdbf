"""A test as written: its settings and its expectations."""

from __future__ import annotations

from dataclasses import dataclass, field

from qdebug.checks.testing.expectation import Expectation
from qdebug.language.program.statements import Subroutine
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.sdks.registry import SDKS

BACKENDS = ("ideal", "noisy", "hardware")
OWN_RUNTIME = "qdebug"
RUNTIMES = (OWN_RUNTIME, *SDKS)


@dataclass(slots=True)
class Test:
    """`seed` is None for a random one. `problems` are the errors in its pragmas, which keep it from running."""

    definition: Subroutine
    shots: int = 1024
    seed: int | None = None
    backend: str = "ideal"
    runtime: str = OWN_RUNTIME
    versions: tuple[str, ...] = ()
    expectations: list[Expectation] = field(default_factory=list)
    problems: list[Diagnostic] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.definition.name
