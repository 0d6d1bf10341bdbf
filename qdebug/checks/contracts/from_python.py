"""A contract from what `qdebug.verify` is given: a circuit, and a function, a circuit or a matrix to compare with."""

from __future__ import annotations

import inspect
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from qdebug.checks.contracts.explaining import Subject
from qdebug.checks.contracts.model import Contract, Integer, Operand, PhasedBasisState, Rule, acting
from qdebug.engines.reversible.integers import Word
from qdebug.language.gates.equality import TOLERANCE
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.table import standard_gate
from qdebug.language.program.program import Program
from qdebug.language.program.values import Qubits
from qdebug.language.qasm.frontend import parse_expression
from qdebug.language.source.diagnostics import InputError, QdebugError, did_you_mean
from qdebug.language.source.prose import counted, listed
from qdebug.language.source.text import Span
from qdebug.runtime.backend import OutcomeNeeded, Recorder
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Collapse, GateEvent, events_until
from qdebug.sdks.assertions import flattened
from qdebug.sdks.markers.carrier import positions_in
from qdebug.sdks.registry import SDKS, sdk_of
from qdebug.sdks.sdk import Unsupported

_PHASE = "phase"


@dataclass
class GateList:
    """The gates of a program. `given` is what the user passed for it, and `resets` start qubits that are still |0>."""

    given: object
    program: Program
    options: Options
    events: list[GateEvent] = field(default_factory=list)
    resets: list[Collapse] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.run = run = Execution(self.program, self.options, Recorder())
        try:
            while run.statement is not None:
                run.step()
        except OutcomeNeeded as needed:
            raise _not_unitary(needed.choice.statement.span, "measures") from None
        for event in events_until(run.last_event):
            if isinstance(event, Collapse):
                if not event.is_reset or any(isinstance(parent, GateEvent) for parent in event.parents):
                    raise _not_unitary(event.statement.span, "resets a qubit" if event.is_reset else "measures")
                self.resets.append(event)
            elif isinstance(event, GateEvent) and event.qubits:
                self.events.append(event)
        self.sdk = sdk_of(self.given)
        # The SDK's own qubits, in the order of the program's.
        self.qubits: list[Hashable] = self.sdk.qubits_of(self.given) if self.sdk else list(range(len(run.qubits)))

    @property
    def starts(self) -> list[int]:
        """Where each qubit starts. Those of a transpiled circuit are the ones of the circuit that it was made from."""
        return list(self.program.layout.initial if self.program.layout else range(len(self.qubits)))

    @property
    def gates(self) -> tuple[Gate, ...]:
        """Its gates, and then swaps that bring each qubit of a transpiled circuit back to where it started."""
        layout, swaps = self.program.layout, []
        ends = list(layout.final) if layout else []
        for number, start in enumerate(layout.initial if layout else ()):
            if (end := ends[number]) != start:
                swaps.append(standard_gate("swap", start, end))
                ends = [start if each == end else end if each == start else each for each in ends]
        return acting([*(event.gate for event in self.events), *swaps])

    @property
    def is_big_endian(self) -> bool:
        return bool(self.program.sdk and SDKS[self.program.sdk].big_endian)

    def own_registers(self) -> dict[str, list[int]]:
        if layout := self.program.layout:
            found: dict[str, list[int]] = {}
            for name, start in zip(layout.names, layout.initial, strict=True):
                found.setdefault(name.partition("[")[0], []).append(start)
            return found
        if self.sdk:
            return self.sdk.registers_of(self.given)
        aliases = {name: each.value for name, each in self.run.global_variables.items()}
        return {name: list(value.indices) for name, value in aliases.items() if isinstance(value, Qubits)}

    def positions(self, given: object) -> list[int]:
        """The numbers of qubits as their SDK names them. A file's qubits are numbers, or text such as `"q[0:3]"`."""
        if self.program.layout and all(isinstance(each, int) for each in flattened(given)):
            return [self._start_of(each) for each in flattened(given)]
        if self.sdk:
            carrier = self.sdk.carrier()
            return positions_in(self.qubits, [carrier.qubit(self.given, each) for each in flattened(given)])
        found: list[int] = []
        for each in flattened(given):
            value = self.run.reader.evaluate(parse_expression(each, 3)) if isinstance(each, str) else None
            found += value.indices if isinstance(value, Qubits) else [self._start_of(each)]
        return found

    def _start_of(self, number: object) -> int:
        if not isinstance(number, int) or not 0 <= number < len(self.starts):
            raise Unsupported(f"the circuit has no qubit {number!r}")
        return self.starts[number]


def _not_unitary(place: Span, what: str) -> InputError:
    hint = "verify the gates before anything is measured or reset"
    return InputError("not-unitary", f"a contract is about gates alone, but this circuit {what}", place, hint)


class ContractBuilder:
    """`registers` adds to the circuit's own. Errors stand at `place`, the call of `verify`."""

    def __init__(self, circuit: GateList, registers: Mapping[str, object], place: Span | None) -> None:
        self._circuit, self._place = circuit, place
        try:
            self._named = {name: self._operand(name, circuit.positions(each)) for name, each in registers.items()}
        except Unsupported as problem:
            raise self._error(str(problem), problem.help) from None
        self._own = {name: self._operand(name, qubits) for name, qubits in circuit.own_registers().items()}
        self._registers = self._own | self._named

    def of_function(self, function: Callable[..., Any], where: Callable[..., Any] | None) -> Subject:
        specification = PythonSpecification(function, self._registers, self._place)
        return self._subject(specification.operands, specification, where)

    def of_circuit(self, other: GateList, where: Callable[..., Any] | None) -> Subject:
        """Qubits of one SDK that both circuits have are the same ones; otherwise they are matched in order."""
        circuit = self._circuit
        if other.resets:
            raise _not_unitary(other.resets[0].statement.span, "resets a qubit")
        is_named = circuit.sdk is other.sdk and circuit.sdk is not None and not circuit.sdk.declares_qubits
        if is_named and not set(circuit.qubits).isdisjoint(other.qubits):
            places, inputs = dict(enumerate(positions_in(circuit.qubits, other.qubits))), circuit.starts
        else:
            inputs = self._first_qubits(len(other.starts))
            places = dict(zip(other.starts, inputs, strict=True))
            spare = [qubit for qubit in range(len(other.qubits)) if qubit not in places]
            places |= zip(spare, positions_in(circuit.qubits, [(other.program, each) for each in spare]), strict=True)
        return self._subject(self._covering(inputs), tuple(gate.on(places) for gate in other.gates), where)

    def of_matrix(self, given: object, is_big_endian: bool, where: Callable[..., Any] | None) -> Subject:
        try:
            matrix = np.array(given, dtype=np.complex128)
        except (TypeError, ValueError):
            matrix = np.zeros(0, dtype=np.complex128)
        if matrix.ndim != 2:
            kinds = "a function, a circuit, a matrix or an operator"
            raise self._error(f"a specification is {kinds}, not `{type(given).__name__}`")
        width = len(matrix).bit_length() - 1
        if width < 1 or matrix.shape != (1 << width, 1 << width):
            raise self._error(f"the matrix has the shape {matrix.shape}, but that of n qubits is 2^n by 2^n")
        if not np.allclose(matrix.conj().T @ matrix, np.eye(len(matrix)), rtol=0, atol=TOLERANCE):
            raise self._error("the matrix is not unitary, so no circuit does what it does", "give all its digits")
        qubits = self._first_qubits(width)
        gate = Gate(Unitary(matrix), tuple(qubits[::-1] if is_big_endian else qubits))
        return self._subject(self._covering(qubits), (gate,), where)

    def _first_qubits(self, count: int) -> list[int]:
        """The qubits that a specification of this width speaks of. Any further ones are scratch."""
        circuit = self._circuit
        numbers = [qubit for qubit in circuit.qubits if isinstance(qubit, int)]
        # PyQuil leaves out the qubits that no gate touches, but its matrices have them.
        if circuit.sdk and len(numbers) == len(circuit.qubits) and max(numbers, default=0) < count:
            return positions_in(circuit.qubits, range(count))
        if count > len(circuit.starts):
            sizes = f"{counted(count, 'qubit')}, but the circuit has only {len(circuit.starts)}"
            raise self._error(f"the specification is on {sizes}")
        return circuit.starts[:count]

    def _covering(self, qubits: Iterable[int]) -> list[Operand]:
        """These qubits as whole registers, where they make up some."""
        left, found = dict.fromkeys(qubits), []
        for operand in (*self._named.values(), *self._own.values()):
            if left.keys() >= set(operand.qubits):
                found.append(operand)
                left = {qubit: None for qubit in left if qubit not in set(operand.qubits)}
        table = self._circuit.run.qubits
        names = (table.name(qubit) if qubit < len(table) else str(self._circuit.qubits[qubit]) for qubit in left)
        return found + [Operand(name, (qubit,)) for name, qubit in zip(names, left, strict=True)]

    def _subject(
        self, inputs: Sequence[Operand], specification: Rule | tuple[Gate, ...], where: Callable[..., Any] | None
    ) -> Subject:
        circuit, table = self._circuit, self._circuit.run.qubits.copy()
        condition = None if where is None else PythonCondition(where, self._registers, self._place)
        contract = Contract(tuple(inputs), circuit.gates, specification, condition, len(circuit.qubits))
        free = set(contract.input_qubits)
        if len(free) < len(contract.input_qubits):
            raise self._error("two registers that the specification takes share a qubit")
        for operand in condition.operands if condition else ():
            if not free.issuperset(operand.qubits):
                raise self._error(f"`where` takes `{operand.name}`, but the specification does not, so it is always 0")
        for reset in circuit.resets:
            if reset.qubits[0] in free:
                raise _not_unitary(reset.statement.span, "resets an input")
        for qubit in circuit.qubits[len(table) :]:
            table.add(str(qubit), None, None)
        operands = list(inputs)
        for operand in (*self._named.values(), *self._own.values()):
            if free.isdisjoint(operand.qubits):
                operands.append(operand)
                free.update(operand.qubits)
        source = circuit.program.source
        return Subject(contract, circuit.events, operands, table, self._place or source.line_span(1), "the circuit")

    def _operand(self, name: str, qubits: list[int]) -> Operand:
        if len(set(qubits)) < len(qubits):
            raise Unsupported(f"the register `{name}` names a qubit twice")
        return Operand(name, tuple(qubits[::-1] if self._circuit.is_big_endian else qubits))

    def _error(self, message: str, help: str | None = None) -> InputError:
        return InputError("invalid-specification", message, self._place, help)


class PythonRule(Rule):
    """A function of the user's, whose parameters name the registers `operands`. Errors stand at `place`."""

    is_foreign = True
    title: str

    def __init__(self, function: Callable[..., Any], registers: Mapping[str, Operand], place: Span | None) -> None:
        self._function, self._registers, self._place = function, registers, place
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):
            raise self._error(f"{self.title} must be a function whose parameters name registers") from None
        self.operands: list[Operand] = []
        self._positional = 0
        for parameter in parameters:
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise self._error(f"{self.title} must name each register that it takes, and not take `{parameter}`")
            if parameter.name in registers or parameter.default is parameter.empty:
                self.operands.append(self._register(parameter.name, "takes"))
                self._positional += parameter.kind is parameter.POSITIONAL_ONLY

    def _call(self, state: Integer) -> Any:
        first, named = self.operands[: self._positional], self.operands[self._positional :]
        try:
            return self._function(*(each.read(state) for each in first), **{k.name: k.read(state) for k in named})
        except QdebugError:
            raise
        except Exception as error:
            message = f"{self.title} raises {type(error).__name__}: {error}"
            raise self._error(message, "`where=` excludes inputs for which it has no result") from error

    def _register(self, name: object, verb: str) -> Operand:
        if not isinstance(name, str) or name not in self._registers:
            known = listed([f"`{each}`" for each in self._registers]) or "none"
            hint = f"the registers are {known}; name others with `registers={{{name!r}: qubits}}`"
            guess = did_you_mean(str(name), self._registers)
            raise self._error(f"{self.title} {verb} `{name}`, but the circuit has no such register{guess}", hint)
        return self._registers[name]

    def _error(self, message: str, help: str | None = None) -> InputError:
        return InputError("invalid-specification", message, self._place, help)


class PythonSpecification(PythonRule):
    """Returns the new value of each register that changes, and perhaps a `phase` in radians."""

    title = "the specification"

    def apply(self, state: Integer) -> PhasedBasisState:
        changes, turns = self._call(state), 0.0
        if not isinstance(changes, Mapping):
            example = next(reversed(self.operands)).name if self.operands else "b"
            message = f"the specification must return a dictionary, not `{type(changes).__name__}`"
            raise self._error(message, f'return the registers that change, as in `{{"{example}": …}}`')
        for name, value in changes.items():
            if name == _PHASE and name not in self._registers:
                turns = self._radians(value) / math.tau
            else:
                state = self._register(name, "returns").written(state, self._integer(name, value))
        return PhasedBasisState(state, turns)

    def _integer(self, name: str, value: Any) -> Integer:
        if isinstance(value, Word):
            return value
        try:
            return operator.index(bool(value) if isinstance(value, np.bool_) else value)
        except TypeError:
            hint = "divide with `//`" if isinstance(value, float) else None
            message = f"the specification gives `{name}` a `{type(value).__name__}`, but a register holds an integer"
            raise self._error(message, hint) from None

    def _radians(self, value: Any) -> float:
        if not isinstance(value, (Real, Word)) or not math.isfinite(angle := float(value)):
            raise self._error("the `phase` of a specification is a finite angle in radians")
        return angle


class PythonCondition(PythonRule):
    """Returns whether an input is allowed."""

    title = "`where`"

    def apply(self, state: Integer) -> PhasedBasisState:
        holds = self._call(state)
        if holds is None:
            raise self._error("`where` must return whether the input is allowed, not None")
        return PhasedBasisState(holds != 0 if isinstance(holds, Word) else int(bool(holds)))
