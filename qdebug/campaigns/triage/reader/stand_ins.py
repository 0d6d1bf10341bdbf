"""The objects that stand in for a recorded program's gates and circuits while it is read, whatever its SDK."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from qdebug.campaigns.triage.circuits import RecordedCircuit, RecordedGate, spec_of

T = TypeVar("T")

MAX_BITS = 60
MAX_GATES = 20_000
_MAX_WORK = 400_000


class Unreadable(Exception):
    """The file cannot be followed with certainty. `line` is 0 where the fault has no place."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(reason)
        self.reason, self.line = reason, line


class Faulty(Unreadable):
    """The program is understood, and cannot have given counts as it stands."""


class ReadingState:
    """What one reading keeps: the line it has reached, the work it has done and the files it pretends to hold."""

    def __init__(self) -> None:
        self.line = 0
        self.files: dict[str, Serialised | None] = {}
        self._work = 0

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > _MAX_WORK:
            raise Unreadable(f"it takes more than {_MAX_WORK:,} steps to follow")


class StandIn:
    """An object whose methods a program may call: `x.name(…)` is `call_name(context, …)`, `x.name` is `get_name()`."""


Calls = Mapping[str, Callable[..., Any]]


@dataclass(frozen=True)
class External:
    """Something imported, known only by its dotted name."""

    path: str


class Inert(StandIn):
    """A value that cannot affect the counts. A call that needs to know the value makes the program unreadable."""


@dataclass(frozen=True)
class ParameterSymbol:
    name: str


@dataclass(frozen=True)
class PartialGate(StandIn):
    """A gate with the arguments that it has been given so far: parameters first, then qubits."""

    kind: str
    arguments: tuple[Any, ...] = ()
    inverted: bool = False

    def call_inverse(self, context: ReadingState) -> PartialGate:
        return replace(self, inverted=not self.inverted)

    def call_on(self, context: ReadingState, *arguments: Any) -> PartialGate:
        context.spend(len(self.arguments))
        return replace(self, arguments=self.arguments + arguments)

    def placed(self, context: ReadingState, qubits: Sequence[Hashable] | None = None) -> DraftGate:
        """The gate on `qubits`, or else on the qubits among its own arguments."""
        spec = spec_of(self.kind)
        if spec is None:
            raise Unreadable(f"`{self.kind}Gate` is not a gate that triage knows")
        count = len(spec.parameters)
        if qubits is None:
            parameters, qubits = self.arguments[:count], self.arguments[count:]
        else:
            parameters = self.arguments
            count += self.kind == "C3X" and len(parameters) == 1
        if (len(parameters), len(qubits)) != (count, spec.controls + spec.targets):
            raise Faulty(f"`{self.kind}Gate` takes {count} parameters and {spec.controls + spec.targets} qubits")
        values = tuple(each if isinstance(each, ParameterSymbol) else number(each) for each in parameters)
        return DraftGate(self.kind, values, tuple(qubits), context.line, self.inverted)


@dataclass(frozen=True, slots=True)
class DraftGate:
    """A gate in a circuit. Its qubits are in the SDK's own terms, and parameters may still be symbols."""

    kind: str
    parameters: tuple[float | ParameterSymbol, ...]
    qubits: tuple[Any, ...]
    line: int
    inverted: bool
    late: tuple[int, ...] = ()

    def bound(self, values: Mapping[str, float]) -> DraftGate:
        found = {
            k: values[p.name]
            for k, p in enumerate(self.parameters)
            if isinstance(p, ParameterSymbol) and p.name in values
        }
        if not found:
            return self
        parameters = tuple(found.get(k, old) for k, old in enumerate(self.parameters))
        return replace(self, parameters=parameters, late=tuple(sorted({*self.late, *found})))

    def step(self, numbers: Mapping[Any, int]) -> RecordedGate:
        for parameter in self.parameters:
            if isinstance(parameter, ParameterSymbol):
                raise Faulty(f"the parameter `{parameter.name}` is never given a value", self.line)
        qubits = tuple(numbers[qubit] for qubit in self.qubits)
        if len(set(qubits)) < len(qubits):
            raise Faulty("a gate is given the same qubit twice", self.line)
        return RecordedGate(self.kind, tuple(map(number, self.parameters)), qubits, self.line, self.inverted, self.late)


@dataclass(frozen=True)
class DraftMeasurement:
    qubit: Hashable
    bit: Hashable


@dataclass(eq=False)
class CircuitDraft(StandIn):
    """A circuit being built. `measured` gives the qubit that each bit reads."""

    gates: list[DraftGate] = field(default_factory=list)
    measured: dict[Any, Any] = field(default_factory=dict)

    def call_copy(self, context: ReadingState, name: object = None) -> Self:
        context.spend(len(self.gates) + len(self.measured))
        return replace(self, gates=list(self.gates), measured=dict(self.measured))

    def add(self, context: ReadingState, item: DraftGate | DraftMeasurement) -> None:
        context.spend(1 + len(self.measured) // 8)
        if isinstance(item, DraftMeasurement):
            self.measured[item.bit] = item.qubit
        elif any(qubit in item.qubits for qubit in self.measured.values()):
            raise Unreadable("a gate follows a measurement of its qubit; triage reads only final measurements")
        elif len(self.gates) >= MAX_GATES:
            raise Unreadable(f"the circuit has more than {MAX_GATES:,} gates")
        else:
            self.gates.append(item)

    def contents(self) -> list[DraftGate | DraftMeasurement]:
        return [*self.gates, *(DraftMeasurement(qubit, bit) for bit, qubit in self.measured.items())]

    def inverse(self, context: ReadingState) -> Self:
        if self.measured:
            raise Faulty("a circuit that measures has no inverse")
        result = self.call_copy(context)
        result.gates = [replace(gate, inverted=not gate.inverted) for gate in reversed(self.gates)]
        return result

    def bound(self, context: ReadingState, values: object) -> Self:
        given = expect(values, dict, "a dictionary of parameter values")
        context.spend(len(given))
        named = {key.name if isinstance(key, ParameterSymbol) else key: number(value) for key, value in given.items()}
        result = self.call_copy(context)
        result.gates = [gate.bound(named) for gate in self.gates]
        return result

    def exported(self, context: ReadingState) -> Serialised:
        return Serialised(self.call_copy(context))

    def finish(self, context: ReadingState, bits: Sequence[Hashable], shots: object) -> RecordedCircuit:
        """The circuit whose result holds `bits`, the least significant first."""
        context.spend(len(self.gates))
        numbers = _numbered({*self.measured.values(), *(qubit for gate in self.gates for qubit in gate.qubits)})
        if len(bits) > MAX_BITS or max(numbers.values(), default=0) >= 4 * MAX_BITS:
            raise Unreadable("the circuit is too wide to simulate exactly")
        if expect(shots, int, "a number of shots") < 1:
            raise Faulty("the number of shots is not positive")
        readout = tuple(numbers[self.measured[bit]] if bit in self.measured else None for bit in bits)
        steps = tuple(gate.step(numbers) for gate in self.gates)
        return RecordedCircuit(steps, readout, expect(shots, int, "a number of shots"), context.line)


@dataclass(frozen=True)
class Serialised:
    """A circuit written as OpenQASM, Quil or QPY. A round trip is meant to change nothing."""

    draft: CircuitDraft


def _numbered(qubits: set[Any]) -> dict[Any, int]:
    """Numbers the qubits. They keep the numbers in their names, unless those clash."""
    endings = {qubit: re.search(r"(?<!\d)\d{1,3}$", str(qubit)) for qubit in qubits}
    numbers = {qubit: int(ending.group()) for qubit, ending in endings.items() if ending}
    if len(set(numbers.values())) == len(qubits):
        return numbers
    return {qubit: place for place, qubit in enumerate(sorted(qubits, key=str))}


def expect(value: object, kind: type[T], what: str) -> T:
    if not isinstance(value, kind):
        raise Unreadable(f"expected {what} here")
    return value


def number(value: object) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value) or abs(value) > 1e15:
        raise Unreadable("expected a finite number here")
    return float(value)


def index(value: object, size: int) -> int:
    position = expect(value, int, "a whole number")
    if not 0 <= position < size:
        raise Faulty(f"the index {position} is out of range")
    return position


def inert(context: ReadingState, /, *arguments: object, **options: object) -> Inert:
    return Inert()


def unchanged(context: ReadingState, circuit: object, /, *arguments: object, **options: object) -> CircuitDraft:
    """Stands for a compiler pass. It should keep what the circuit does, and the counts tell whether it did."""
    return expect(circuit, CircuitDraft, "a circuit").call_copy(context)


def exported(context: ReadingState, circuit: object) -> Serialised:
    return expect(circuit, CircuitDraft, "a circuit").exported(context)


def imported(context: ReadingState, text: object) -> CircuitDraft:
    return expect(text, Serialised, "an exported circuit").draft.call_copy(context)


def symbol(context: ReadingState, name: object) -> ParameterSymbol:
    return ParameterSymbol(expect(name, str, "a name"))
