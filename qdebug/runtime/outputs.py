"""What a program outputs: exact probabilities over all its paths, or seeded counts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

import numpy as np

from qdebug.engines.interface import BeyondEngine, Engine
from qdebug.engines.patterns import to_bits
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Declaration, QubitDeclaration
from qdebug.language.program.values import Bits
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.runtime.explorer import NEGLIGIBLE, RARE_PATH, Exact, Explorer, Path, Sampled
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Collapse

_Number = TypeVar("_Number", int, float)


@dataclass(frozen=True, slots=True)
class RunResult:
    """The outcomes of running a program.

    Keys are bit strings, highest index first, of `registers` joined by spaces.

    Without `shots` there are `probabilities`; they are estimates, not `exact`, when only `covered` of the probability
    could be followed path by path. `of_qubits` says that the program measures nothing, so the registers are qubits.
    """

    registers: list[str]
    of_qubits: bool
    seed: int
    warnings: list[Diagnostic]
    probabilities: dict[str, float] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    shots: int | None = None
    covered: float = 1.0

    @property
    def exact(self) -> bool:
        return self.shots is None and self.covered >= 1 - NEGLIGIBLE


class Readout:
    """The output of a finished path. Measurements that nothing has read are asked of the engine together."""

    def __init__(self, execution: Execution) -> None:
        outputs = output_declarations(execution.program) if execution.has_measured else []
        self.of_qubits = not outputs
        fields = _bit_fields(execution, outputs) if outputs else _qubit_fields(execution)
        self.registers = [name for name, _, _ in reversed(fields)]
        self.engine: Engine = execution.state.engine_before([c for _, _, unread in fields for c in unread.values()])
        self.qubits: list[int] = []
        self._template: list[str] = []
        self._places: list[int] = []
        for _, bits, unread in reversed(fields):
            start = len(self._template)
            self._template += f"{bits} "
            for index, collapse in unread.items():
                place = start + bits.width - 1 - index
                if collapse in execution.state.outcomes:
                    self._template[place] = str(execution.state.outcomes[collapse].value)
                else:
                    self.qubits.append(collapse.qubits[0])
                    self._places.append(place)
        self._key_fields = execution.program.key_fields if outputs else ()
        if self._key_fields:
            self.registers = [name for name, _ in self._key_fields]

    def keyed(self, values: Mapping[int, _Number]) -> Iterator[tuple[str, _Number]]:
        """Turns patterns of `qubits` into the program's bit strings."""
        # There may be a million, so all keys are written as the lines of one text.
        template = np.frombuffer(("".join(self._template[:-1]) + "\n").encode(), dtype=np.uint8)
        characters = np.tile(template, (len(values), 1))
        if self._places:
            characters[:, self._places] = to_bits(values, len(self._places)).T + np.uint8(ord("0"))
        keys: Iterable[str] = characters.tobytes().decode().splitlines()
        return zip(map(self._regrouped, keys) if self._key_fields else keys, values.values(), strict=True)

    def _regrouped(self, key: str) -> str:
        bits = iter(key.replace(" ", ""))
        return " ".join("".join(islice(bits, width)) for _, width in self._key_fields)


_Field = tuple[str, Bits, dict[int, Collapse]]


def output_declarations(program: Program) -> list[Declaration]:
    """The bit variables of the test or else the global ones; only the `output` ones, if there are any."""
    for body in (program.entry and program.entry.body, program.statements):
        declared = [s for s in body or () if isinstance(s, Declaration) and s.type.kind == "bit"]
        if outputs := [s for s in declared if s.qualifier == "output"] or [s for s in declared if not s.qualifier]:
            return outputs
    return []


def _warnings(program: Program, of_run: Iterable[Diagnostic]) -> list[Diagnostic]:
    hidden = (s for s in program.statements if isinstance(s, Declaration) and s.qualifier == "output")
    message = "this is left out, as an outcome holds only bits; copy it to an `output bit[n]`"
    notes = [Diagnostic("output-not-shown", message, s.span, "warning") for s in hidden if s.type.kind != "bit"]
    declared = [each.name for each in reversed(output_declarations(program))]
    if program.key_fields and declared != [name for name, width in program.key_fields if width]:
        message = (
            "the registers do not hold each bit once and in order. As in Qiskit's `get_counts()`, the string of all "
            "bits is cut from the left by the registers' sizes, and any bits beyond are left out"
        )
        notes.append(Diagnostic("output-not-shown", message, None, "warning", "give each bit one register"))
    return [*program.warnings, *notes, *of_run]


def _bit_fields(execution: Execution, declarations: list[Declaration]) -> list[_Field]:
    fields: list[_Field] = []
    for declaration in declarations:
        variable = execution.global_variables.get(declaration.name)
        if variable is not None and variable.type.kind == "bit":
            fields.append((declaration.name, *execution.reader.held_bits(variable)))
        else:  # An `end` came before its declaration.
            fields.append((declaration.name, Bits(0, execution.reader.resolve_type(declaration.type).length), {}))
    return fields


def _qubit_fields(execution: Execution) -> list[_Field]:
    """As if each qubit were measured at the end."""
    fields: list[_Field] = [(each.name, Bits(0, each.size), {}) for each in execution.qubits.registers]
    by_start = {each.start: unread for each, (_, _, unread) in zip(execution.qubits.registers, fields, strict=True)}
    for qubit in list(execution.state.touched):
        last = execution.state.last_operation(qubit)
        if not isinstance(last, Collapse) or last.is_reset:
            last = execution.as_if_measured(qubit)
        start = execution.qubits.register_of(qubit).start
        by_start[start][qubit - start] = last
    declared = {each.declaration for each in execution.qubits.registers}
    for each in execution.program.statements:
        if isinstance(each, QubitDeclaration) and each not in declared:  # An `end` came before it.
            fields.append((each.name, Bits(0, 1 if each.size is None else execution.reader.integer(each.size)), {}))
    return fields


class _ExactOutputs(Explorer):
    """Adds up the distribution of every path, weighted by its probability."""

    def __init__(self, program: Program, options: Options, start: Execution | None) -> None:
        super().__init__(program, options, start, policy=Exact(floor=RARE_PATH))
        self.probabilities: dict[str, float] = defaultdict(float)
        self.registers: list[str] = []
        self.of_qubits = False

    def follow(self, path: Path) -> None:
        super().follow(path)
        readout, limits = Readout(path.execution), self.options.limits
        self.registers, self.of_qubits = readout.registers, readout.of_qubits
        try:
            found = readout.engine.distribution(readout.qubits, limits.max_outcomes) if readout.qubits else {0: 1.0}
        except BeyondEngine:
            found = None
        if found and path.weight == 1 and not self.probabilities and not self.program.key_fields:
            self.probabilities.update(readout.keyed(found))
        else:
            for key, probability in readout.keyed(found or {}):
                self.probabilities[key] += probability * path.weight
        if found is None or len(self.probabilities) > limits.max_outcomes:
            raise limits.exceeded("max_outcomes", "there are too many outcomes to list, so sample them with --shots N")


def _in_order(table: dict[str, _Number]) -> dict[str, _Number]:
    keys = sorted(table)
    return dict(table) if keys == list(table) else {key: table[key] for key in keys}


def exact_probabilities(program: Program, options: Options, start: Execution | None = None) -> RunResult:
    """The probability of every outcome. `start` is for another kind of execution, such as one with noise."""
    totals = _ExactOutputs(program, options, start)
    totals.explore_or_raise()
    warnings, probabilities = _warnings(program, totals.warnings), _in_order(totals.probabilities)
    return RunResult(totals.registers, totals.of_qubits, options.seed, warnings, probabilities, covered=totals.covered)


class _SampledOutputs(Explorer):
    """Samples the output of each path as often as it has shots."""

    def __init__(self, start: Execution, policy: Sampled) -> None:
        super().__init__(start.program, start.options, start, policy)
        self.stops_at_error, self._generator = True, policy.random
        self.counts: dict[str, int] = defaultdict(int)
        self.registers: list[str] = []
        self.of_qubits = False

    def follow(self, path: Path) -> None:
        super().follow(path)
        readout, shots = Readout(path.execution), int(path.weight)
        self.registers, self.of_qubits = readout.registers, readout.of_qubits
        found = readout.engine.sample(readout.qubits, shots, self._generator) if readout.qubits else {0: shots}
        for key, number in readout.keyed(found):
            self.counts[key] += number


def sampled_counts(program: Program, options: Options, shots: int, start: Execution | None = None) -> RunResult:
    """The counts of seeded shots. `start` is as for `exact_probabilities`."""
    sampler = _SampledOutputs(start or Execution(program, options), Sampled(shots, options.seed))
    sampler.explore_or_raise()
    warnings, counts = _warnings(program, sampler.warnings), _in_order(sampler.counts)
    return RunResult(sampler.registers, sampler.of_qubits, options.seed, warnings, counts=counts, shots=shots)
