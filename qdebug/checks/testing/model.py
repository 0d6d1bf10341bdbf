"""A test as written: its settings and its expectations."""

from __future__ import annotations

import operator
from dataclasses import dataclass, field
from typing import Any

from qdebug.language.program.statements import Subroutine
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Span

BACKENDS = ("ideal", "noisy", "hardware")
OWN_RUNTIME = "qdebug"
RUNTIMES = (OWN_RUNTIME, "qiskit", "cirq", "pyquil")
DEFAULT_TOLERANCE = 0.05

# Rounding must not decide `probability "00" == 0.5` on an exact distribution.
_NOISE = 1e-9
_ORDERINGS = {"<": (operator.lt, -1), "<=": (operator.le, 1), ">": (operator.gt, 1), ">=": (operator.ge, -1)}
OPERATORS = ("~=", "==", "!=", *_ORDERINGS)


@dataclass(frozen=True, slots=True)
class Comparison:
    operator: str
    value: float
    tolerance: float = 0.0

    def holds(self, actual: Any) -> Any:
        """For a number, or for each of an array. It never holds for NaN."""
        # Integers are compared as they are: a float cannot hold a wide register.
        slack = self.tolerance or 0 if isinstance(actual, int) else self.tolerance + _NOISE
        if self.operator in _ORDERINGS:
            compare, direction = _ORDERINGS[self.operator]
            return compare(actual, self.value + direction * slack)
        distance = abs(actual - self.value)
        return distance > slack if self.operator == "!=" else distance <= slack

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, int) else f"{self.value:g}"
        return f"{self.operator} {value}" + (f" ± {self.tolerance:g}" if self.tolerance else "")


@dataclass(frozen=True, slots=True)
class BitName:
    """A register or one bit of it. With no `name`, `index` counts from the right of the whole outcome."""

    name: str | None
    index: int | None

    def __str__(self) -> str:
        return (
            f"bit {self.index}" if self.name is None else self.name + ("" if self.index is None else f"[{self.index}]")
        )


@dataclass(frozen=True, slots=True)
class Expectation:
    """One `//% expect` line. `kind` is its first word, or the metric of a `distribution`; it uses only some fields."""

    span: Span
    kind: str
    comparison: Comparison | None = None
    bits: tuple[BitName, ...] = ()
    outcome: str = ""
    reference: dict[str, float] | None = None
    parts: tuple[tuple[int, ...], ...] = ()
    gates: tuple[str, ...] = ()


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
