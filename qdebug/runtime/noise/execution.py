"""An execution that puts a choice of errors into the trace wherever the model or the program has noise."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING, ClassVar

from qdebug.language.gates.channel import Channel, depolarising, misreading, pauli_channel
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.table import standard_gate
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError
from qdebug.language.source.prose import listed
from qdebug.runtime.backend import Backend
from qdebug.runtime.interpreter import storing
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.noise.model import ErrorRates, NoiseModel
from qdebug.runtime.options import Options
from qdebug.runtime.trace import CallEvent, Collapse, Event, Frame, Noise, Odds, RandomGates

if TYPE_CHECKING:
    from qdebug.language.program.expressions import Call
    from qdebug.runtime.interpreter.stack import StoredVariable

_Errors = Sequence[Sequence[Gate]]


@dataclass(slots=True)
class NoiseUse:
    """What noise some runs met. All copies of an execution share it."""

    from_model: bool = False
    from_program: bool = False
    met_unknown: bool = False
    operations: set[str] = field(default_factory=set)


class NoisyExecution(Execution):
    """One run with noise: that of the options' model, and the channels that are written in the program."""

    def __init__(self, program: Program, options: Options, backend: Backend | None = None) -> None:
        super().__init__(program, options, backend)
        self.model = options.noise or NoiseModel()
        self.use = NoiseUse()
        # The call under way that the model counts as one gate, and the readout errors that wait for a measurement.
        self._whole_gate: CallEvent | None = None
        self._misreadings: dict[int, Channel] = {}

    def apply(self, gate: Gate) -> None:
        super().apply(gate)
        event = self.last_event
        if event is None or not gate.qubits or self.is_gathering_gates or self._whole_gate:
            return
        self._follow_gate(event, _gate_name(event, gate), gate.qubits)

    def apply_channel(self, channel: Channel, qubits: tuple[int, ...], call: s.GateCall) -> None:
        if self.is_gathering_gates or self.frame.modified or call.modifiers:
            message = "noise cannot be controlled, inverted or raised to a power, nor be part of what is asserted"
            raise InputError("not-unitary", message, call.span)
        self.use.from_program = True
        if channel.confusion:
            self._misreadings = self._misreadings | {qubits[0]: channel}
        else:
            self.add_noise(channel, qubits)

    def collapse(self, qubit: int, is_reset: bool = False, bit: tuple[str, int | None] | None = None) -> Collapse:
        if self.is_gathering_gates or self.frame.modified:
            return super().collapse(qubit, is_reset, bit)
        (number,) = self._numbers([qubit])
        self._note("reset" if is_reset else "measure", [number], self.statement)
        channel, readout = self.model.of_collapse(number, is_reset), self.model.of_readout(number)
        self.use.from_model |= channel is not None or (readout is not None and not is_reset)
        if is_reset:
            collapse = super().collapse(qubit, is_reset)
            if channel:
                self.add_noise(channel, (qubit,))
            return collapse
        if channel:
            self.add_noise(channel, (qubit,))
        misread = None
        if confusion := _combined([self._stated_misreading(qubit), readout]):
            misread = self.add_noise(confusion, (qubit,))
        collapse = super().collapse(qubit, bit=bit)
        if misread:
            self._add_sequel(misread, (qubit,), (0.0, 1.0), ((), (standard_gate("x", qubit),)))
        return collapse

    def enter_call(
        self, frame: Frame, body: s.Body, variables: dict[str, StoredVariable], call: Call | None = None
    ) -> CallEvent:
        self._end_whole_gate()
        entry = super().enter_call(frame, body, variables, call)
        definition = frame.definition
        is_plain_gate = isinstance(definition, s.GateDefinition) and not frame.controls and not self.is_gathering_gates
        if definition and is_plain_gate and not self._whole_gate and self.model.names(definition.name):
            self._whole_gate = entry
        return entry

    def run_aside(self, body: s.Body, depth: int) -> None:
        """What a user types is done perfectly."""
        model, self.model = self.model, NoiseModel()
        try:
            super().run_aside(body, depth)
        finally:
            self.model = model

    def add_noise(self, channel: Channel, qubits: tuple[int, ...], cause: Event | None = None) -> Noise:
        """Records a channel. It stands at the statement of `cause`, or else at the one under way."""
        number, last, statement, frame, guard, _ = self.event_fields() if cause is None else self._after(cause)
        is_unlisted = channel.mixing is not None and not channel.paulis
        odds, errors = channel.odds, _errors(channel, qubits)
        if is_unlisted and channel.mixing:
            odds, errors = (1 - channel.mixing, channel.mixing), ((), ())
        place = number, last, statement, frame, guard, (), qubits, self.backend.last_operations(qubits)
        noise = self.record(Noise(*place, self.backend.choice_count, odds, errors, channel=channel))
        # Too many errors to list are drawn a qubit at a time.
        if is_unlisted:
            any_pauli = depolarising(1, 1.0)
            for qubit in qubits:
                self._add_sequel(noise, (qubit,), any_pauli.odds, _errors(any_pauli, (qubit,)))
        return noise

    def notes_on_model(self) -> list[Diagnostic]:
        """Warnings for after a run. Raises `LimitError` if the model is about other gates or qubits altogether."""
        model, use = self.model, self.use
        rates = model if isinstance(model, ErrorRates) else ErrorRates()
        unused = sorted(rates.by_gate.keys() - use.operations)
        is_only_by_gate = not (rates.one_qubit or rates.two_qubits or rates.measurement)
        if not model.is_empty and not use.from_model and (use.met_unknown or (unused and is_only_by_gate)):
            ran = f"this program runs {listed(sorted(use.operations), most=8)}" if use.operations else "no gate runs"
            hint = "name the program's gates in the model, or transpile the circuit to the model's gates and qubits"
            raise LimitError("noise-not-applied", f"the noise model applies to nothing here: {ran}", help=hint)
        messages = []
        if unused:
            messages.append(f"the noise model has a rate for {listed(unused)}, but no such gate was met")
        if self.options.noise is not None and not use.from_model and not use.from_program:
            messages.append("no operation that was met has any noise, so these are the ideal results")
        return [Diagnostic("noise-not-applied", message, None, "warning") for message in messages]

    def _idle(self, statement: s.Idle) -> None:
        if statement.kind == "delay" and not self.model.is_empty:
            message = "waiting adds no noise here: the model's noise follows only gates, resets and measurements"
            self.warn("noise-not-applied", message, statement.span)
        storing.idle(self, statement)

    def _directive(self, directive: s.Directive) -> None:
        # Without a model, a `.stim` file runs without its noise.
        if directive.noise is not None and self.options.noise is not None:
            self._add_stated_noise(directive, directive.noise)
        storing.directive(self, directive)

    def _add_stated_noise(self, directive: s.Directive, noise: s.NoiseChannel) -> None:
        """Runs a noise instruction of a `.stim` file."""
        self.use.from_program = True
        body, index = self.place[:2]
        before = body[index - 1] if index else None
        if noise.is_heralded or (noise.flip and not storing.is_measurement(before)):
            assert isinstance(before, s.Assignment)
            self._write_heralds(noise, before)
        elif noise.chain == "else" and not (isinstance(before, s.Directive) and before.noise and before.noise.chain):
            message = "this must follow the other errors of its chain directly, with no instruction between them"
            raise InputError("unsupported", message, directive.span)
        elif noise.chain == "first":
            following = (each.noise if isinstance(each, s.Directive) else None for each in body[index + 1 :])
            rest = takewhile(lambda each: each is not None and each.chain == "else", following)
            self.add_noise(*_chain((noise, *(each for each in rest if each))))
        elif noise.paulis and not noise.chain:
            for group in noise.groups:
                self.add_noise(_channel(noise.paulis), group)

    def _write_heralds(self, noise: s.NoiseChannel, before: s.Assignment) -> None:
        """Flips each bit that the statement before has written, if its error happens. That is decided at once."""
        places = self.reader.bit_places(before.target)[0]
        channel, groups = _channel(noise.paulis or (("I", noise.flip),)), noise.groups or [(0,)] * len(places)
        events = self.events_once(before.value, lambda: (self.add_noise(channel, group) for group in groups))
        errors = [self.backend.outcome(each) for each in events if isinstance(each, Noise)]
        writer = self.note()
        for place, error in zip(places, errors, strict=True):
            storing.write_bit(self, place, writer, int(self.reader.peek_bit(place)[0] == 1) ^ bool(error))

    handlers: ClassVar = {**Execution.handlers, s.Directive: _directive, s.Idle: _idle}

    def _step(self, floor: int) -> None:
        super()._step(floor)
        self._end_whole_gate()

    def _end_whole_gate(self) -> None:
        """Adds the noise of a call that the model counts as one gate, once that call has ended."""
        entry = self._whole_gate
        if entry and entry.callee.definition and not self.is_inside(entry):
            self._whole_gate = None
            self._follow_gate(entry, entry.callee.definition.name, entry.operands)

    def _follow_gate(self, event: Event, name: str, qubits: tuple[int, ...]) -> None:
        numbers = self._numbers(qubits)
        self._note(name, numbers, event.statement)
        if channel := self.model.of_gate(name, numbers):
            self.use.from_model = True
            self.add_noise(channel, qubits, event)

    def _note(self, name: str, numbers: Sequence[int], statement: s.Statement | None) -> None:
        """Notes that an operation ran, and objects if the model does not have it."""
        assert statement is not None
        is_new = name not in self.use.operations
        self.use.operations.add(name)
        reason = self.model.lacks(name, numbers)
        self.use.met_unknown |= reason is not None
        if reason and self.model.is_device:
            hint = "transpile the circuit for the backend first, as in `transpile(circuit, backend)`"
            raise InputError("not-on-device", reason, statement.span, hint)
        if reason and (is_new or self.model.names(name)):
            self.warn("noise-not-applied", f"{reason}, so this runs without noise", statement.span)

    def _numbers(self, qubits: Sequence[int]) -> Sequence[int]:
        """The qubits as a device numbers them."""
        physical = self.program.physical_qubits
        return [physical[qubit] if qubit < len(physical) else qubit for qubit in qubits] if physical else qubits

    def _after(self, cause: Event) -> tuple[int, Event | None, s.Statement, Frame, Event | None, tuple[Event, ...]]:
        last = self.last_event
        assert last is not None
        return last.number + 1, last, cause.statement, cause.frame, cause.guard, ()

    def _add_sequel(self, noise: Noise, qubits: tuple[int, ...], odds: Odds, errors: _Errors) -> None:
        """Adds gates that act only if the error `noise` has happened."""
        parents = self.backend.last_operations(qubits)
        self.record(RandomGates(*self._after(noise), qubits, parents, self.backend.choice_count, odds, errors, noise))

    def _stated_misreading(self, qubit: int) -> Channel | None:
        if stated := self._misreadings.get(qubit):
            self._misreadings = {other: each for other, each in self._misreadings.items() if other != qubit}
            return stated
        body, index = self.place[:2]
        after = body[index + 1] if index + 1 < len(body) else None
        if self.options.noise is not None and isinstance(after, s.Directive) and after.noise and after.noise.flip:
            return misreading(after.noise.flip, after.noise.flip)
        return None


def _gate_name(event: Event, gate: Gate) -> str:
    """The name under which a model knows a gate: `ctrl @ x` is `cx`."""
    statement = event.statement
    if isinstance(statement, s.GateCall) and not event.frame.controls:
        is_controlled = any(each.kind in ("ctrl", "negctrl") for each in statement.modifiers)
        if not is_controlled:
            return {"CX": "cx", "U": "u"}.get(statement.name, statement.name)
    return "c" * len(gate.controls) + gate.unitary.name


def _combined(readouts: Sequence[Channel | None]) -> Channel | None:
    """The readout error of several that happen one after the other."""
    zero = one = 0.0
    for of_zero, of_one in (each.confusion for each in readouts if each and each.confusion):
        zero, one = zero * (1 - of_one) + (1 - zero) * of_zero, one * (1 - of_zero) + (1 - one) * of_one
    return misreading(zero, one) if zero or one else None


@lru_cache(maxsize=1 << 14)
def _errors(channel: Channel, qubits: tuple[int, ...]) -> _Errors:
    """The gates of each Pauli error of a channel."""
    return [
        [standard_gate(letter.lower(), qubit) for letter, qubit in zip(letters, qubits, strict=True) if letter != "I"]
        for letters, _ in channel.paulis
    ]


@lru_cache(maxsize=1024)
def _channel(paulis: tuple[tuple[str, float], ...]) -> Channel:
    return pauli_channel("Pauli noise", paulis)


@lru_cache(maxsize=1024)
def _chain(links: tuple[s.NoiseChannel, ...]) -> tuple[Channel, tuple[int, ...]]:
    """At most one error of a chain happens, so together they are one channel."""
    qubits = tuple(dict.fromkeys(qubit for link in links for qubit in link.groups[0]))
    errors, left = [], 1.0
    for link in links:
        ((letters, probability),) = link.paulis
        digits = dict.fromkeys(qubits, 0)
        for qubit, letter in zip(link.groups[0], letters, strict=True):
            digits[qubit] ^= "IXYZ".index(letter)
        errors.append(("".join("IXYZ"[digit] for digit in digits.values()), left * probability))
        left *= 1 - probability
    return pauli_channel("correlated error", errors), qubits
