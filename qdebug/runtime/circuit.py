"""The flat circuit: a program with its classical computation done.

`instructions_of` gives the instructions of one path, with their outcomes. Lowering gives those of all paths at once,
with a `Branch` or a `Loop` wherever something depends on a measurement.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias, cast

from qdebug.language.gates import table
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.program.statements import GateDefinition
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.source.text import Span
from qdebug.runtime.angles import Angle, AngleFormula
from qdebug.runtime.registers import Register
from qdebug.runtime.trace import CallEvent, Choice, Collapse, Event, GateEvent, Outcome


class Inexpressible(Exception):
    """The target has no way to say something. The argument names that something."""


@dataclass(frozen=True, eq=False)
class Definition:
    """A gate with a body on the qubits 0, 1, …. A `built_in` one stands in for a standard gate."""

    name: str
    parameters: tuple[str, ...]
    qubits: tuple[str, ...]
    body: tuple[Apply, ...]
    built_in: bool = False

    @cached_property
    def has_controlled_u(self) -> bool:
        """Whether spelling it may take a matrix or a controlled `u`, to which Qiskit cannot add controls exactly."""
        return any(
            isinstance(gate.base, Unitary)
            or gate.powers not in ((), (-1,))
            or (gate.controls and gate.base in ("u", "u2", "U", "phased_u", "std_u2", "std_u3"))
            or (isinstance(gate.base, Definition) and gate.base.has_controlled_u)
            for gate in self.body
        )


@dataclass(frozen=True, slots=True)
class Apply:
    """A gate, as in `Gate`. `base` is a key of the gate table, a definition, or a bare matrix.

    `expansion` is what a call of a definition comes to, for targets that cannot express the definition. On a path,
    a gate has its `event`, and `call` is the outermost call of one of the program's own gates that it is part of.
    """

    base: str | Definition | Unitary
    targets: tuple[int, ...]
    parameters: tuple[Angle, ...] = ()
    controls: tuple[int, ...] = ()
    negated: tuple[int, ...] = ()
    powers: tuple[float, ...] = ()
    expansion: tuple[Gate, ...] | None = field(default=None, compare=False)
    span: Span | None = field(default=None, compare=False)
    event: GateEvent | None = field(default=None, compare=False)
    call: CallEvent | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, gate: Gate, span: Span | None = None, event: GateEvent | None = None, call: CallEvent | None = None
    ) -> Apply:
        unitary, origin = gate.unitary, (None, span, event, call)
        if not unitary.standard:
            return cls(unitary, gate.targets, (), gate.controls, gate.negated, (), *origin)
        return cls(unitary.name, gate.targets, unitary.parameters, gate.controls, gate.negated, unitary.powers, *origin)

    @property
    def gate(self) -> Gate:
        """The gate as it ran on its path."""
        assert self.event is not None
        return self.event.gate

    @property
    def gates(self) -> tuple[Gate, ...]:
        """What it comes to, on a path or not. Its angles must be numbers."""
        if self.event is not None or isinstance(self.base, Definition):
            return (self.gate,) if self.event else self.expansion or ()
        angles = tuple(angle for angle in self.parameters if not isinstance(angle, AngleFormula))
        unitary = self.base if isinstance(self.base, Unitary) else table.unitary(self.base, angles)
        return (Gate(unitary.raised(self.powers), self.targets, self.controls, self.negated),)

    @property
    def qubits(self) -> tuple[int, ...]:
        return self.controls + self.targets

    @property
    def is_symbolic(self) -> bool:
        return any(isinstance(angle, AngleFormula) for angle in self.parameters)

    def inverse(self) -> Apply:
        return replace(self, powers=self.powers[:-1] if self.powers[-1:] == (-1,) else (*self.powers, -1))

    def under(self, controls: tuple[int, ...], negated: tuple[int, ...] = ()) -> Apply:
        return replace(self, controls=controls + self.controls, negated=negated + self.negated)

    def on(self, places: Sequence[int]) -> Apply:
        targets, controls, negated = (
            tuple(places[qubit] for qubit in group) for group in (self.targets, self.controls, self.negated)
        )
        return replace(self, targets=targets, controls=controls, negated=negated)


@dataclass(frozen=True, slots=True, eq=False)
class BitRegister:
    """A classical register. A `scalar` one is a single `bit`, and has no index."""

    name: str
    size: int
    scalar: bool = False


class Bit(NamedTuple):
    register: BitRegister
    place: int


Pattern: TypeAlias = dict[Bit, int]


@dataclass(frozen=True, slots=True)
class BitCondition:
    """Holds where the bits match one of `patterns`, which exclude each other; if `negated`, where they match none."""

    patterns: tuple[Pattern, ...]
    negated: bool = False

    @property
    def bits(self) -> list[Bit]:
        return list(dict.fromkeys(bit for pattern in self.patterns for bit in pattern))

    @property
    def constant(self) -> bool | None:
        return None if self.bits else bool(self.patterns) != self.negated

    def __invert__(self) -> BitCondition:
        if len(self.patterns) == 1 == len(self.patterns[0]) and not self.negated:
            return BitCondition(({bit: 1 - value for bit, value in self.patterns[0].items()},))
        return BitCondition(self.patterns, not self.negated)

    def given(self, known: Pattern) -> BitCondition:
        """What is left to test once some bits are known."""
        possible = (each for each in self.patterns if all(known.get(bit, each[bit]) == each[bit] for bit in each))
        return BitCondition(tuple({bit: p[bit] for bit in p if bit not in known} for p in possible), self.negated)


def whole_register(pattern: Pattern) -> tuple[BitRegister, int] | None:
    """The register and its value, if a pattern says exactly that."""
    register = next(iter(pattern)).register
    if len(pattern) != register.size or any(bit.register is not register for bit in pattern):
        return None
    return register, sum(value << bit.place for bit, value in pattern.items())


@dataclass(frozen=True, slots=True)
class _Placed:
    span: Span | None = field(default=None, compare=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class _Collapsing(_Placed):
    """A measurement or a reset. On a path it has its `event`, and its `outcome` unless that was never needed."""

    qubit: int
    event: Collapse | None = field(default=None, compare=False, kw_only=True)
    outcome: Outcome | None = field(default=None, kw_only=True)

    @property
    def qubits(self) -> tuple[int, ...]:
        return (self.qubit,)


@dataclass(frozen=True, slots=True)
class FlatMeasure(_Collapsing):
    """A measurement, which is stored in `bit` if there is one."""

    bit: Bit | None = None


@dataclass(frozen=True, slots=True)
class FlatReset(_Collapsing):
    pass


@dataclass(frozen=True, slots=True)
class FlatBarrier(_Placed):
    qubits: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Store(_Placed):
    """Gives a bit a constant value."""

    bit: Bit
    value: int


@dataclass(frozen=True, slots=True)
class FlatAssertion(_Placed):
    """An assertion. `name` is like `assert-eq`. `threshold` and `state` are OpenQASM without the program's names.

    It speaks of the part of the state where its `controls` are 1, or 0 for the `negated` ones.
    """

    name: str
    qubits: tuple[int, ...]
    threshold: str = ""
    state: str = ""
    controls: tuple[int, ...] = ()
    negated: tuple[int, ...] = ()
    # Those that `state` reads, and names by their places here.
    bits: tuple[Bit, ...] = ()


@dataclass(frozen=True, slots=True)
class Branch(_Placed):
    """An `if` on measured bits."""

    condition: BitCondition
    body: list[Instruction]
    otherwise: list[Instruction]


@dataclass(frozen=True, slots=True)
class Loop(_Placed):
    """A `while` on measured bits."""

    condition: BitCondition
    body: list[Instruction]


@dataclass(frozen=True, slots=True)
class Exit(_Placed):
    """`break` or `continue`, in a `Loop`."""

    kind: str


Instruction: TypeAlias = Apply | FlatMeasure | FlatReset | FlatBarrier | Store | FlatAssertion | Branch | Loop | Exit


@dataclass(slots=True)
class FlatCircuit:
    """A whole circuit. `inputs` are the names of the angles that were left unbound.

    `constants` are the bits of outputs that no measurement affects. `lost` are the assertions that have no claim.
    """

    registers: list[Register]
    body: list[Instruction]
    bit_registers: list[BitRegister] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    constants: Pattern = field(default_factory=dict)
    lost: list[LostAssertion] = field(default_factory=list)

    @classmethod
    def of(cls, gates: Sequence[Gate], width: int) -> FlatCircuit:
        return cls([Register("q", 0, width, False, None)], [Apply.of(gate) for gate in gates])


def instructions_of(
    events: Iterable[Event], outcomes: Mapping[Choice, Outcome]
) -> list[Apply | FlatMeasure | FlatReset]:
    """What one path does to its qubits, from a part of its trace. A global phase is left out."""
    found: list[Apply | FlatMeasure | FlatReset] = []
    call: CallEvent | None = None
    for event in events:
        if call is None or event.frame.depth <= call.frame.depth:
            is_call = isinstance(event, CallEvent) and isinstance(event.callee.definition, GateDefinition)
            call = cast("CallEvent", event) if is_call else None
        if isinstance(event, GateEvent) and event.qubits:
            found.append(Apply.of(event.gate, event.statement.span, event, call))
        elif isinstance(event, Collapse):
            kind = FlatReset if event.is_reset else FlatMeasure
            found.append(kind(event.qubits[0], span=event.statement.span, event=event, outcome=outcomes.get(event)))
    return found


def all_instructions(body: Sequence[Instruction]) -> Iterator[Instruction]:
    for instruction in body:
        yield instruction
        if isinstance(instruction, (Branch, Loop)):
            yield from all_instructions(instruction.body)
        if isinstance(instruction, Branch):
            yield from all_instructions(instruction.otherwise)


def used_bits(body: Sequence[Instruction], in_claims: bool = True) -> Iterator[Bit]:
    for each in all_instructions(body):
        if isinstance(each, (Branch, Loop)):
            yield from each.condition.bits
        elif isinstance(each, (FlatMeasure, Store)) and each.bit:
            yield each.bit
        elif isinstance(each, FlatAssertion) and in_claims:
            yield from each.bits


def written_bits(body: Sequence[Instruction]) -> set[Bit]:
    return {each.bit for each in all_instructions(body) if isinstance(each, (FlatMeasure, Store)) and each.bit}
