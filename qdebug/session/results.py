"""What a session reports, as plain data."""

from __future__ import annotations

import cmath
from dataclasses import dataclass, field
from typing import Literal

from qdebug.checks.results import Hit
from qdebug.comparison.results import LaneResult
from qdebug.language.program.values import Value
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.text import Span

Reason = Literal["entry", "step", "goto", "breakpoint", "assertion", "divergence", "error", "pause", "end"]


@dataclass(frozen=True, slots=True)
class Stop:
    """Where a motion ended, and why. `span` is the statement that runs next; None at the end of the program.

    `breakpoints` are the ids of those that fired here. `hit` has the diagnosis of an `assertion` stop, `lanes`
    those that go wrong at a `divergence`, and `error` what the statement of an `error` stop raises.
    """

    reason: Reason
    span: Span | None
    message: str = ""
    breakpoints: tuple[int, ...] = ()
    hit: Hit | None = None
    error: QdebugError | None = None
    lanes: tuple[LaneResult, ...] = ()

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None


@dataclass(frozen=True, slots=True)
class Output:
    """Something said in passing: a log point's text, a warning, or an assertion that did not stop the run."""

    kind: Literal["log", "warning", "failure"]
    text: str
    span: Span | None = None


@dataclass(frozen=True, slots=True)
class StackFrame:
    """`index` is 0 for the innermost. `span` is the statement that is next or under way in it.

    `call` is the call in full, with its modifiers, parameters and global qubits: `inv @ turn(0.5) q[1]`.
    """

    index: int
    name: str
    call: str
    span: Span


@dataclass(frozen=True, slots=True)
class Variable:
    """A name in scope, or the result of an expression.

    `text` is for people. `value` is a Python number, a bit string (highest index first), a list for an array, or the
    verdict of an assertion; it is None for qubits, which have their global numbers in `qubits`.
    """

    name: str
    type: str
    text: str
    value: object = None
    writable: bool = False
    qubits: range | tuple[int, ...] | None = None
    length: int = 0
    hit: Hit | None = None
    raw: Value | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Qubit:
    """One qubit on its own. If the engine cannot tell, `unavailable` says why and the numbers are None."""

    index: int
    name: str
    local_names: tuple[str, ...] = ()
    probability: float | None = None
    bloch: tuple[float, float, float] | None = None
    purity: float | None = None
    unavailable: str = ""


@dataclass(frozen=True, slots=True)
class Amplitude:
    """`bits` has the highest qubit first."""

    index: int
    bits: str
    value: complex

    @property
    def probability(self) -> float:
        return abs(self.value) ** 2

    @property
    def phase(self) -> float:
        """In radians, above -π and up to π."""
        noise = 1e-12 * abs(self.value)
        return cmath.phase(complex(self.value.real, self.value.imag if abs(self.value.imag) > noise else 0.0))


@dataclass(frozen=True, slots=True)
class Lane:
    """One simulator's state, largest amplitudes first. The lane `qdebug` is the expected one, and has no `result`."""

    name: str
    ket: str
    amplitudes: list[Amplitude]
    result: LaneResult | None = None


@dataclass(frozen=True, slots=True)
class Condition:
    """What an instruction needs of earlier measurements, which are given by id and by the bits that hold them.

    `text` is empty where they give only a parameter or an index.
    """

    text: str
    measurements: tuple[int, ...]
    bits: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Instruction:
    """One item of the flattened program. `id` is its place in this run, and what `Session.go_to` takes.

    `name` is a gate's without its controls (`x` for `ccx`), and `label` adds its parameters and powers. `in_cone` is
    None unless the session is stopped at a failed assertion. A measurement is stored in `bit`, and one that is still
    to come may have a `forced` outcome.
    """

    id: int
    kind: Literal["gate", "measure", "reset", "call", "branch", "classical"]
    name: str
    label: str
    text: str
    span: Span
    depth: int
    done: bool
    targets: tuple[int, ...] = ()
    controls: tuple[int, ...] = ()
    negated: tuple[int, ...] = ()
    outcome: int | None = None
    in_cone: bool | None = None
    bit: str | None = None
    forced: int | None = None
    condition: Condition | None = None


@dataclass(frozen=True, slots=True)
class Circuit:
    """The gates, measurements and resets round the current position.

    `more_after` is also true where what comes next depends on a measurement that has no outcome yet. `forced` has the
    outcomes that wait for a measurement, by the qubit's name; None stands for whichever is measured next.
    """

    instructions: list[Instruction]
    qubit_names: dict[int, str]
    more_before: bool
    more_after: bool
    forced: dict[str | None, int] = field(default_factory=dict)
