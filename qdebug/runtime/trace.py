"""The trace: what one execution did, as events that link backwards. Paths that fork share their past."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from qdebug.language.gates.gate import Gate, control_words
from qdebug.language.program.statements import GateDefinition, Statement, Subroutine
from qdebug.language.source.text import Span

if TYPE_CHECKING:
    from qdebug.language.gates.channel import Channel

# The probability of each outcome of a choice.
Odds = tuple[float, ...]
_AnyEvent = TypeVar("_AnyEvent", bound="Event")


@dataclass(slots=True, eq=False, repr=False)
class Frame:
    """One call of a gate or subroutine; the program itself has no `definition`.

    `controls`, `negated` and `inverted` are what the modifiers of this call and of those round it add to each gate
    inside. Under any modifier the frame is `modified`.
    """

    caller: Frame | None = None
    site: Statement | None = None
    definition: GateDefinition | Subroutine | None = None
    depth: int = 0
    controls: tuple[int, ...] = ()
    negated: tuple[int, ...] = ()
    inverted: bool = False
    modified: bool = False

    @property
    def modifiers(self) -> list[str]:
        """What it adds to each gate inside, as OpenQASM's words."""
        controls = control_words(self.controls, self.negated)
        return [*controls, "inv"] if self.inverted else controls

    def calls(self) -> list[tuple[str, Span]]:
        """The name and the site of each call that leads here, outermost first."""
        found = []
        frame = self
        while frame.caller and frame.site and frame.definition:
            found.append((frame.definition.name, frame.site.span))
            frame = frame.caller
        return found[::-1]


# The ways in which a gate can run without passing through the states of its body.
Detour = Literal["inverse", "fraction", "high power"]


class Unseen(NamedTuple):
    """A call that took a `detour`, so that an assertion in it had no state to be judged on."""

    detour: Detour
    frame: Frame
    time: tuple[int, ...]


@dataclass(slots=True, eq=False, repr=False)
class Event:
    """One thing that an execution did. A plain `Event` is a classical write.

    `number` is its place in the trace. `reads` are the events whose classical results it used, and `guard` is the
    condition, loop turn or call that let it run.
    """

    number: int
    previous: Event | None
    statement: Statement
    frame: Frame
    guard: Event | None
    reads: tuple[Event, ...]

    @property
    def own_condition(self) -> dict[int, int]:
        """The value that each control of its own statement needs. Only gates and calls have any."""
        return {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.number} at {self.statement.span!r}>"


@dataclass(slots=True, eq=False, repr=False)
class Decision(Event):
    """An `if`, a `switch` or a turn of a loop.

    `branch` is the place of the chosen block in `bodies(statement)`, or None when no case matches or a loop's
    condition fails. `spared` are qubits that gates directly in the other blocks would have acted on.
    """

    branch: int | None
    spared: tuple[int, ...] = ()


@dataclass(slots=True, eq=False, repr=False)
class BarrierEvent(Event):
    """A barrier, which counts only in a circuit's depth. With no `operands` it spans every qubit."""

    operands: tuple[Sequence[int], ...]


@dataclass(slots=True, eq=False, repr=False)
class CallEvent(Event):
    """A call of one of the program's own gates or subroutines; `callee` is its new frame.

    A gate's call has the values of its `parameters`, and its `operands` without the controls that modifiers add.
    """

    callee: Frame
    parameters: tuple[float, ...] = ()
    operands: tuple[int, ...] = ()

    @property
    def own_condition(self) -> dict[int, int]:
        """The value that each control of this call's own modifiers needs."""
        return {q: int(q not in self.callee.negated) for q in self.callee.controls[len(self.frame.controls) :]}


@dataclass(slots=True, eq=False, repr=False)
class Operation(Event):
    """An event on qubits. `parents` are the operations just before it on those qubits."""

    qubits: tuple[int, ...]
    parents: tuple[Operation, ...]


@dataclass(slots=True, eq=False, repr=False)
class GateEvent(Operation):
    """One gate, with every modifier applied, its frame's too. The frame's controls come first."""

    gate: Gate

    @property
    def own_condition(self) -> dict[int, int]:
        """The value that each control of this statement itself needs."""
        return {q: int(q not in self.gate.negated) for q in self.gate.controls[len(self.frame.controls) :]}


@dataclass(slots=True, eq=False, repr=False)
class Choice(Operation):
    """An operation with outcomes 0, 1, …. `ordinal` counts the choices before it on its path.

    Its outcome is not here but in each path's backend, since paths share the event.
    """

    ordinal: int


@dataclass(slots=True, eq=False, repr=False)
class Collapse(Choice):
    """A measurement or a reset of one qubit. `bit` is the variable and index that it is stored in directly, if any."""

    is_reset: bool
    bit: tuple[str, int | None] | None = None

    @property
    def bit_name(self) -> str | None:
        name, index = self.bit or (None, None)
        return name if index is None else f"{name}[{index}]"


@dataclass(slots=True, eq=False, repr=False)
class RandomGates(Choice):
    """Noise: outcome k applies the gates `alternatives[k]`, with probability `odds[k]` whatever the state.

    If the earlier choice `only_after` had the outcome 0, so has this one.
    """

    odds: Odds
    alternatives: Sequence[Sequence[Gate]]
    only_after: RandomGates | None = None


@dataclass(slots=True, eq=False, repr=False)
class Noise(RandomGates):
    """A channel acts. If it has no `odds`, outcome k applies its k-th Kraus operator, whose odds the state sets."""

    channel: Channel = field(kw_only=True)

    @property
    def place(self) -> Span:
        """Where the user sees it. Inside a gate that an SDK's reader had to define, that is the gate's call."""
        span = self.statement.span
        if span.source.is_generated:
            return next((site for _, site in reversed(self.frame.calls()) if not site.source.is_generated), span)
        return span


class Outcome(NamedTuple):
    """A choice's result. `probability` is given the earlier outcomes, and exactly 1 if nothing was left to chance."""

    value: int
    probability: float


def light_cone(roots: Iterable[Operation], stops_at_resets: bool = False) -> set[Operation]:
    """These operations and all the earlier ones that can affect them."""
    found, waiting = set(), list(roots)
    while waiting:
        if (operation := waiting.pop()) not in found:
            found.add(operation)
            if not (stops_at_resets and isinstance(operation, Collapse) and operation.is_reset):
                waiting += operation.parents
    return found


def in_order(events: Iterable[_AnyEvent]) -> list[_AnyEvent]:
    return sorted(events, key=attrgetter("number"))


def operation_before(operation: Operation, qubit: int) -> Operation | None:
    on_qubit = [parent for parent in operation.parents if qubit in parent.qubits]
    return max(on_qubit, key=attrgetter("number"), default=None)


def events_until(last: Event | None, after: int = -1) -> list[Event]:
    """The trace that ends in `last`, in order, from the event after number `after`."""
    return list(events_backwards(last, after))[::-1]


def events_since(last: Event | None, earlier: Event | None) -> list[Event]:
    """The trace that ends in `last`, in order, from the event after `earlier`."""
    return events_until(last, -1 if earlier is None else earlier.number)


def events_backwards(last: Event | None, after: int = -1) -> Iterator[Event]:
    while last is not None and last.number > after:
        yield last
        last = last.previous
