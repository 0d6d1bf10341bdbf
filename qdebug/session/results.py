"""What a session reports, as plain data. Each has a short `repr`, since that is what a prompt or a notebook shows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

from qdebug.checks.assertions.kets import format_amplitude
from qdebug.checks.assertions.verdicts import Verdict
from qdebug.checks.results import Hit
from qdebug.comparison.results import LaneResult
from qdebug.language.gates.pi import phase_of
from qdebug.language.program.values import Value
from qdebug.language.source.advice import SettingNames
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.prose import counted, rounded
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

    def spelt(self, spelling: SettingNames) -> Stop:
        """A copy whose advice names settings as a front end does."""
        if not (self.hit or self.error):
            return self
        hit, error = self.hit and self.hit.spelt(spelling), self.error and spelling.error(self.error)
        return replace(self, message=spelling.text(self.message), hit=hit, error=error)

    def __repr__(self) -> str:
        return f"<Stop {self}>"

    def __str__(self) -> str:
        if self.span is None:
            return "at the end of the program"
        statement = self.span.text.partition("\n")[0]
        said = f": {self.message}" if self.message else ""
        return f"{self.reason} at {_line(self.span)}, `{statement}`{said}"


@dataclass(frozen=True, slots=True)
class Judged:
    """One execution of an assertion on this run. `position` is the number of statements that ran before it."""

    position: int
    span: Span
    kind: str
    verdict: Verdict
    message: str

    def __repr__(self) -> str:
        return f"<assert-{self.kind} at {_line(self.span)}: {self.verdict}>"


@dataclass(frozen=True, slots=True)
class Output:
    """Something said in passing: a log point's text, a warning, or an assertion that did not stop the run."""

    kind: Literal["log", "warning", "failure"]
    text: str
    span: Span | None = None

    def __repr__(self) -> str:
        return f"<Output {self}>"

    def __str__(self) -> str:
        return f"{self.kind}{f' at {_line(self.span)}' if self.span else ''}: {self.text}"


@dataclass(frozen=True, slots=True)
class NoiseError:
    """An error that noise has made. `id` is its instruction's. `label` is short, such as `XZ` on two `qubits`."""

    id: int
    span: Span
    label: str
    qubits: tuple[int, ...]
    text: str


@dataclass(frozen=True, slots=True)
class StackFrame:
    """One call on the stack. `index` is 0 for the innermost, and `span` is its statement that is next or under way.

    `call` is the call in full, with its modifiers, parameters and global qubits: `inv @ turn(0.5) q[1]`.
    """

    index: int
    name: str
    call: str
    span: Span

    def __repr__(self) -> str:
        return f"<StackFrame #{self.index} {self.call} at {_line(self.span)}>"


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

    def __repr__(self) -> str:
        return f"<Variable {self}>"

    def __str__(self) -> str:
        return f"{self.name} = {self.text}"

    def spelt(self, spelling: SettingNames) -> Variable:
        """A copy whose advice names settings as a front end does."""
        return replace(self, text=spelling.text(self.text), hit=self.hit and self.hit.spelt(spelling))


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

    def __repr__(self) -> str:
        return f"<Qubit {self}>"

    def __str__(self) -> str:
        if self.probability is None or self.bloch is None or self.purity is None:
            return f"{self.name}: unavailable, {self.unavailable}"
        bloch = ", ".join(f"{round(part, 3) + 0.0:g}" for part in self.bloch)
        return f"{self.name}: P(1) {rounded(self.probability, 4)}, Bloch ({bloch}), purity {rounded(self.purity, 4)}"

    def spelt(self, spelling: SettingNames) -> Qubit:
        """A copy whose advice names settings as a front end does."""
        return replace(self, unavailable=spelling.text(self.unavailable)) if self.unavailable else self


@dataclass(frozen=True, slots=True)
class Amplitude:
    """The amplitude of one basis state. `bits` has the highest qubit first."""

    index: int
    bits: str
    value: complex

    @property
    def probability(self) -> float:
        return abs(self.value) ** 2

    @property
    def phase(self) -> float:
        """The phase in radians, above -π and up to π."""
        return phase_of(self.value, noise=1e-12)

    def __repr__(self) -> str:
        return f"<Amplitude {self}>"

    def __str__(self) -> str:
        return f"|{self.bits}>: {format_amplitude(self.value, 4)}, probability {self.probability:.4g}"


@dataclass(frozen=True, slots=True)
class Lane:
    """One simulator's state, largest amplitudes first. The lane `qdebug` is the expected one, and has no `result`."""

    name: str
    ket: str
    amplitudes: list[Amplitude]
    result: LaneResult | None = None

    def __repr__(self) -> str:
        return f"<Lane {self.name} ({self.result.status if self.result else 'expected'}): {self.ket}>"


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

    def __repr__(self) -> str:
        return f"<Instruction {self.id} `{self.text}` at {_line(self.span)}, {'done' if self.done else 'to come'}>"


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

    def __repr__(self) -> str:
        size = f"{counted(len(self.instructions), 'instruction')} on {counted(len(self.qubit_names), 'qubit')}"
        return f"<Circuit of {size}, {sum(each.done for each in self.instructions):,} done>"


def _line(span: Span) -> str:
    return f"{span.source.name}:{span.line}"
