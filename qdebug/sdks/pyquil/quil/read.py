"""Quil text as a listing."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from qdebug.language.source.diagnostics import InputError, closest, did_you_mean
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span
from qdebug.sdks.markers.templates import filled
from qdebug.sdks.pyquil.quil import gates
from qdebug.sdks.pyquil.quil.classical import OPERAND_COUNTS, Memory, QuilJump, Step, write_steps
from qdebug.sdks.pyquil.quil.expressions import Value, evaluate
from qdebug.sdks.pyquil.quil.gates import Header, QuilNoise
from qdebug.sdks.pyquil.quil.statements import (
    JUMPS,
    QuilCall,
    QuilContract,
    asserted,
    is_assertion,
    lost_in,
    operands_of,
    qubit_words,
    refuse_hardware,
)
from qdebug.sdks.pyquil.quil.syntax import NAME, QuilInstruction, instructions
from qdebug.sdks.reading.builder import Builder, Callee
from qdebug.sdks.reading.listing import Listing
from qdebug.sdks.sdk import Unsupported


class QuilCircuit(NamedTuple):
    """A `DEFCIRCUIT` that holds only gates and assertions, on its own operands and parameters, `is_gate`.

    It becomes a gate of the listing. Any other is written out where it is used, as `length` instructions.
    """

    is_gate: bool
    length: int


class QuilDefinitions:
    """The `DEFGATE`s and `DEFCIRCUIT`s of a program."""

    def __init__(self, memory: Collection[str]) -> None:
        self.by_name: dict[str, QuilInstruction] = {}
        self._memory = memory
        self._circuits: dict[str, QuilCircuit | None] = {}

    def add(self, definition: QuilInstruction) -> None:
        """The same definition may come twice, as from a file that two others include."""
        name = Header.of(definition).name
        if _texts(self.by_name.setdefault(name, definition)) != _texts(definition):
            raise InputError("duplicate-name", f"`{name}` is defined twice")

    def circuit(self, name: str) -> QuilCircuit | None:
        """None unless the name is that of a `DEFCIRCUIT`, or of a `DEFGATE` as a sequence."""
        definition = self.by_name.get(name)
        if definition is None or (definition.word != "DEFCIRCUIT" and Header.of(definition).form != "SEQUENCE"):
            return None
        if name not in self._circuits:
            self._circuits[name] = None
            operands = set(Header.of(definition).operands)
            parts = [self._part(instruction, operands) for instruction in definition.body]
            is_gate = bool(operands) and all(part.is_gate for part in parts)
            self._circuits[name] = QuilCircuit(is_gate, 1 + (0 if is_gate else sum(part.length for part in parts)))
        if self._circuits[name] is None:
            raise InputError("recursion", f"`{name}` uses itself", definition.span)
        return self._circuits[name]

    def _part(self, instruction: QuilInstruction, operands: set[str]) -> QuilCircuit:
        call = QuilCall.of(instruction)
        if call is None:
            return QuilCircuit(is_assertion(instruction) and operands.issuperset(qubit_words(instruction)), 1)
        inner = self.circuit(call.name) or QuilCircuit(True, 1)
        words = re.findall(r"(?<![%\w.])[A-Za-z_]\w*", " ".join(call.arguments))
        reads_memory = any(name.partition("-")[0] in words for name in (*self._memory, *operands))
        return QuilCircuit(inner.is_gate and not reads_memory and operands.issuperset(call.operands), inner.length)


def _texts(definition: QuilInstruction) -> list[str]:
    return [each.text for each in (definition, *definition.body)]


_CALIBRATIONS = ("DEFCAL", "DEFFRAME", "DEFWAVEFORM")


def read_quil(source: Source, limits: Limits) -> Listing:
    try:
        return replace(_QuilReader(source, limits).builder.finish(), original=source)
    except RecursionError:
        raise InputError("unsupported", f"the circuits in `{source.name}` are nested too deeply") from None


@dataclass(slots=True)
class _QuilScope:
    """The program, or one use of a `DEFCIRCUIT` with what its parameters and operands stand for."""

    values: Mapping[str, Value] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)
    outer: _QuilScope | None = None
    labels: dict[str, int] = field(default_factory=dict)

    def label(self, name: str, place: Span | None) -> int:
        scope: _QuilScope | None = self
        while scope and name not in scope.labels:
            scope = scope.outer
        if scope is None:
            raise InputError("undefined-name", f"there is no label `{name}`{did_you_mean(name, self.labels)}", place)
        return scope.labels[name]

    def resolved(self, words: Sequence[str]) -> list[str]:
        return [self.words.get(word.removesuffix("[0]"), word) for word in words]


class _QuilReader:
    """Reads in two rounds: it gathers the steps and their qubits, and then writes them into `builder`."""

    def __init__(self, source: Source, limits: Limits) -> None:
        self.builder, self._limits = Builder(f"listing of {source.name.strip('<>')}"), limits
        self._memory = Memory(self.builder)
        self._definitions = QuilDefinitions(self._memory.regions)
        self._noise = QuilNoise(self.builder)
        self._steps: list[Step] = []
        self._jumps: list[tuple[QuilJump, str, _QuilScope]] = []
        self._numbers: dict[int, Span] = {}
        self._frames: dict[tuple[str, tuple[Value | None, ...]], Callee] = {}
        body = [each for each in instructions(source, limits) if not self._define(each)]
        self._gather(body, _QuilScope())
        for jump, label, scope in self._jumps:
            jump.target = scope.label(label, jump.place)
        if not self._numbers:
            raise InputError("empty-file", f"`{source.name}` acts on no qubit", Span(source, 0, 0))
        self._qubits = self._declare_qubits()
        write_steps(self.builder, self._steps)
        self._memory.declare()
        self._noise.warn_if_unused()

    def _define(self, instruction: QuilInstruction) -> bool:
        with self.builder.reading(instruction.span):
            if instruction.word == "DECLARE":
                self._memory.add(instruction)
            elif instruction.word in ("DEFGATE", "DEFCIRCUIT"):
                self._definitions.add(instruction)
            else:
                return instruction.word in _CALIBRATIONS or self._noise.add(instruction)
        return True

    def _gather(self, body: Sequence[QuilInstruction], scope: _QuilScope) -> None:
        """Adds steps, with labels resolved, and with circuits that are more than gates written out."""
        for instruction in body:
            with self.builder.reading(instruction.span):
                call = QuilCall.of(instruction)
                if instruction.word == "LABEL" or instruction.word in JUMPS:
                    self._label_or_jump(instruction, scope)
                elif call and (circuit := self._definitions.circuit(call.name)) and not circuit.is_gate:
                    self._write_out(call, circuit, scope)
                else:
                    contract = QuilContract.of(instruction)
                    words = contract.qubit_words if contract else qubit_words(instruction)
                    for word in filter(str.isdecimal, scope.resolved(words)):
                        self._numbers.setdefault(int(word[:18]), instruction.span)
                    self._steps.append(partial(self._write, instruction, scope))

    def _write_out(self, call: QuilCall, circuit: QuilCircuit, scope: _QuilScope) -> None:
        if call.modifiers:
            raise Unsupported(f"`{call.name}` holds more than gates on its operands, so it takes no modifier")
        if len(self._steps) + circuit.length > self._limits.max_operations:
            raise self._limits.exceeded("max_operations", f"`{call.name}` is too long", self.builder.place)
        inner = self._enter(call.name, self._values(call, scope), scope.resolved(call.operands), scope)
        self._gather(self._definitions.by_name[call.name].body, inner)

    def _label_or_jump(self, instruction: QuilInstruction, scope: _QuilScope) -> None:
        word, words = instruction.word, operands_of(instruction)
        gates.require_count(word, "operand", 2 if word.startswith("JUMP-") else 1, len(words))
        if not re.fullmatch(f"@{NAME}", words[0]):
            raise InputError("syntax-error", f"expected a label such as `@end`, not `{words[0]}`")
        if word == "LABEL":
            if words[0] in scope.labels:
                raise InputError("duplicate-name", f"the label `{words[0]}` is defined twice")
            scope.labels[words[0]] = len(self._steps)
            return
        bit = "" if word == "JUMP" else self._memory.truth(scope.resolved(words)[1])
        self._steps.append(jump := QuilJump(instruction.span, bit, word != "JUMP-UNLESS"))
        self._jumps.append((jump, words[0], scope))

    def _declare_qubits(self) -> dict[str, str]:
        numbers = sorted(self._numbers)
        if numbers[-1] == len(numbers) - 1:
            with self.builder.at(next(iter(self._numbers.values()))):
                return dict(zip(map(str, numbers), self.builder.declare_qubits(len(numbers)), strict=True))
        named = {}
        for number in numbers:
            with self.builder.at(self._numbers[number]):
                named[str(number)] = self.builder.declare_qubit(f"q_{number}")
        return named

    def _operands(self, words: Sequence[str], scope: _QuilScope, frame: Mapping[str, str] | None) -> list[str]:
        known = self._qubits if frame is None else frame
        resolved = [word.lstrip("0") or "0" for word in scope.resolved(words)]
        for position, word in enumerate(resolved):
            if word not in known:
                raise InputError("syntax-error", f"expected a qubit's number, not `{word}`")
            if word in resolved[:position]:
                raise InputError("repeated-operand", f"qubit {word} is used twice here")
        return [known[word] for word in resolved]

    def _write(self, instruction: QuilInstruction, scope: _QuilScope, frame: Mapping[str, str] | None = None) -> None:
        builder, word = self.builder, instruction.word
        with self.builder.reading(instruction.span):
            refuse_hardware(instruction)
            if contract := QuilContract.of(instruction):
                self._contract(contract, scope, frame)
                return
            qubits = self._operands(qubit_words(instruction), scope, frame)
            numbers = [int(word[:18]) for word in scope.resolved(qubit_words(instruction))]
            if call := QuilCall.of(instruction):
                width = len(qubits) - sum(modifier != "DAGGER" for modifier in call.modifiers)
                base = partial(self._callee, call.name, width, scope)
                for callee in gates.modified(call.modifiers, self._values(call, scope), base):
                    builder.call(callee, qubits)
                    if frame is None:
                        self._noise.after_gate(call.name, numbers, callee, qubits)
                    else:
                        self._noise.in_circuit(call.name)
            elif is_assertion(instruction):
                marker = asserted(instruction)[0]
                # In a file, its own line says more than the Python line that once added it.
                marker = replace(marker, origin="") if instruction.span.source.path else marker
                marker.write(builder, qubits, resolve=self._memory.resolved)
            elif lost := lost_in(instruction):
                builder.lose(lost)
            elif word in OPERAND_COUNTS:
                self._memory.compute(word, scope.resolved(operands_of(instruction)))
            elif word == "MEASURE":
                self._noise.before_measurement(numbers, qubits)
                self._measure(qubits, scope.resolved(operands_of(instruction))[1:])
            elif word in ("RESET", "FENCE"):
                keyword = "reset" if word == "RESET" else "barrier"
                builder.add(f"{keyword} {', '.join(qubits or self._qubits.values())};")
            elif word == "HALT":
                builder.add("end;")

    def _contract(self, contract: QuilContract, scope: _QuilScope, frame: Mapping[str, str] | None) -> None:
        builder, operands = self.builder, self._operands(contract.qubits, scope, frame)

        def text(part: list[QuilInstruction] | str) -> str:
            if isinstance(part, str):
                return filled(part, operands, self._memory.resolved, builder.sizes)
            with builder.captured() as lines:
                for instruction in part:
                    self._write(instruction, scope, frame)
            return " ".join(lines)

        blocks = f"{{ {text(contract.body)} }} == {{ {text(contract.specification)} }}"
        builder.add(f"assert-op {text(contract.targets)} {blocks}{contract.where and ' where '}{text(contract.where)};")

    def _measure(self, qubits: list[str], targets: list[str]) -> None:
        if not qubits or len(targets) > 1:
            raise InputError("syntax-error", "expected `MEASURE qubit` or `MEASURE qubit memory`")
        if targets:
            self._memory.measure(qubits[0], targets[0])
        else:
            self.builder.add(f"measure {qubits[0]};")

    def _values(self, call: QuilCall, scope: _QuilScope) -> list[Value]:
        def look_up(name: str) -> Value:
            if name in scope.values:
                return scope.values[name]
            if name.startswith("%") and scope.outer:
                raise InputError("undefined-name", f"`{name}` is not a parameter of this circuit")
            if name.startswith("%"):
                return self._memory.unbound(name)
            return self._memory.real(scope.resolved([name])[0])

        names = {*scope.values, *self._memory.regions} if call.arguments else ()
        return [evaluate(argument, names, look_up) for argument in call.arguments]

    def _callee(self, name: str, width: int, scope: _QuilScope, values: Sequence[Value]) -> Callee:
        if self._definitions.circuit(name):
            return self._frame(name, width, scope, values)
        if name in self._definitions.by_name:
            return gates.defined(self.builder, self._definitions.by_name[name], values, width)
        if name not in gates.STANDARD:
            words = [*self._definitions.by_name, *OPERAND_COUNTS, "MEASURE", "DECLARE", "RESET"]
            meant = gates.meant_standard(name) or closest(name, words)
            hint = f"; did you mean `{meant}`?" if meant else ""
            raise InputError("undefined-gate", f"there is no gate `{name}`{hint}")
        return gates.standard(self.builder, name, values, width)

    def _enter(self, name: str, values: Sequence[Value], words: Sequence[str], outer: _QuilScope) -> _QuilScope:
        header = gates.Header.of(self._definitions.by_name[name])
        gates.require_count(name, "parameter", len(header.parameters), len(values))
        gates.require_count(name, "operand", len(header.operands), len(words))
        bound = dict(zip(header.parameters, values, strict=True))
        return _QuilScope(bound, dict(zip(header.operands, words, strict=True)), outer)

    def _frame(self, name: str, width: int, outer: _QuilScope, values: Sequence[Value]) -> Callee:
        """Numbers are written into the body, since a matrix may need them; run-time values are passed."""
        builder, definition = self.builder, self._definitions.by_name[name]
        inner = [builder.names.of(("passed", k), f"arg{k}") if isinstance(v, str) else v for k, v in enumerate(values)]
        scope = self._enter(name, inner, [str(k) for k in range(width)], outer)

        def fill(operands: list[str]) -> None:
            builder.use(*(value for value in inner if isinstance(value, str)))
            for instruction in definition.body:
                self._write(instruction, scope, {str(k): operand for k, operand in enumerate(operands)})

        if (key := (name, tuple(inner))) not in self._frames:
            with builder.at(definition.span):
                self._frames[key] = builder.subcircuit(name, width, fill, passes_symbols=False)
        return replace(self._frames[key], arguments=tuple(value for value in values if isinstance(value, str)))
