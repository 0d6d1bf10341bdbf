"""What a comparison found, as plain data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from typing import Any, Literal

from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Span

Status = Literal["agree", "diverged", "refused", "undecided"]
# The inputs for which two programs were shown to agree.
Scope = Literal["every input", "zero"]
Rows = tuple[tuple[complex, ...], ...]


@dataclass(frozen=True, slots=True)
class ComparedAmplitude:
    """One basis state on both sides. `bits` has the highest qubit first."""

    bits: str
    expected: complex
    actual: complex


@dataclass(frozen=True, slots=True)
class ComparedOutcome:
    """One value of two programs' results, with its probability in each."""

    values: str
    first: float
    second: float


@dataclass(frozen=True, slots=True)
class Input:
    """An input on which two programs differ, on the qubits of the one called `program`.

    Each qubit starts in its one of `states` (`1`, `+`, `-`, `+i` or `-i`) or else in 0, and then `gates` run on them.
    With `before_measurement` it is the states before the final measurements that are shown to differ on it.
    """

    program: str
    states: dict[str, str]
    gates: tuple[str, ...] = ()
    before_measurement: bool = False


@dataclass(frozen=True, slots=True)
class NamedGate:
    """One gate as it ran, in OpenQASM, and the statement or the line of Python that it comes from."""

    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class Divergence:
    """`kind` is the likely fault, and `explanation` says it in a sentence.

    `amplitudes` are those that differ most, over `qubits` (highest first); there are none where only the operators
    differ. The matrices are those of the statement on its `operands`, the first of which is the least significant bit.
    `outcomes` were forced on the way there. `reproducer` is a Python script that needs only the lane's SDK.

    Two programs differ on `input`, with these `probabilities` for their `results`. If all that differs is the order of
    their qubits, `order` has the one in which they end.
    """

    kind: str
    explanation: str
    qubits: tuple[str, ...] = ()
    amplitudes: tuple[ComparedAmplitude, ...] = ()
    operands: tuple[str, ...] = ()
    expected_matrix: Rows | None = None
    actual_matrix: Rows | None = None
    outcomes: tuple[tuple[str, int], ...] = ()
    reproducer: str | None = field(default=None, repr=False)
    input: Input | None = None
    results: tuple[str, ...] = ()
    probabilities: tuple[ComparedOutcome, ...] = ()
    order: dict[str, str] | None = None


@dataclass(frozen=True, slots=True)
class LaneResult:
    """`span` is the first statement at fault, inside the `calls` (name and site, outermost first).

    `similarity` is |<expected|actual>| there, and 1 for a lane that agrees. A refused lane has none; its
    `refusal` is `unsupported`, `crash` or `hang`, and `reason` has the SDK's own words.
    With two programs each is a lane, and they part at its `gates`, from `span` to `last_span`. `edit` is set
    where the programs would agree after one edit there: `remove`, `change` (an angle), `replace` or `insert`.
    A fault that commutes with its neighbours can be mended `also_at` other places.
    """

    name: str
    status: Status
    similarity: float | None = None
    span: Span | None = None
    calls: tuple[tuple[str, Span], ...] = ()
    version: str | None = None
    refusal: str | None = None
    reason: str = ""
    divergence: Divergence | None = None
    last_span: Span | None = None
    gates: tuple[NamedGate, ...] = ()
    edit: str | None = None
    also_at: tuple[Span, ...] = ()

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def stack(self) -> list[int]:
        return [site.line for _, site in self.calls]


@dataclass(frozen=True, slots=True, kw_only=True)
class ComparisonReport(ABC):
    """What a result of `qdebug.compare` or `qdebug.compare_passes` does in an `if`, in `print` and in a notebook."""

    # Those functions supply the rendering, which lies in a higher layer.
    render_text: Callable[[Any], str] = field(default=repr, repr=False, compare=False)

    @abstractmethod
    def exit_code(self) -> int: ...

    @property
    def ok(self) -> bool:
        return self.exit_code() == 0

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.render_text(self)

    def _repr_html_(self) -> str:
        # The classes keep a notebook from reading the report as mathematics.
        return f'<pre class="qdebug tex2jax_ignore mathjax_ignore" style="white-space:pre">{escape(str(self))}</pre>'


@dataclass(frozen=True, slots=True)
class Comparison(ComparisonReport):
    """True if nothing diverged and nothing is undecided.

    `paths` measurement paths were followed; `all_paths` says that there are no others that could differ.
    For two programs, `layout` says where each qubit of the first ends up in the second, and `phases_only` that their
    states differ, but only by phases that their final measurements erase. That order comes from a `layout`, from the
    measured `bits`, from the programs as `written` or from a `search`. If they agree, `holds_for` says on which inputs.
    `method` is how the verdict was proved, and `parameters` are the random values that unbound inputs were given.
    """

    lanes: tuple[LaneResult, ...]
    unitary: bool = False
    seed: int = 0
    paths: int = 1
    all_paths: bool = True
    layout: dict[str, str] | None = None
    phases_only: bool = False
    notes: tuple[str, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    holds_for: Scope | None = None
    order_from: str | None = None
    method: str | None = None
    parameters: tuple[dict[str, float], ...] = ()

    @property
    def diverged(self) -> list[LaneResult]:
        return [lane for lane in self.lanes if lane.status == "diverged"]

    @property
    def refused(self) -> list[LaneResult]:
        return [lane for lane in self.lanes if lane.status == "refused"]

    def exit_code(self, strict: bool = False) -> int:
        if self.diverged or (strict and (self.refused or self.phases_only)):
            return 1
        return 3 if any(lane.refusal == "hang" or lane.status == "undecided" for lane in self.lanes) else 0
