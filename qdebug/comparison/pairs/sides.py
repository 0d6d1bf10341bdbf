"""One of two programs and its results, in the two forms that can be compared: one flat circuit, or path by path."""

from __future__ import annotations

import cmath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from qdebug.comparison.states import Step
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Declaration
from qdebug.language.program.values import Angle, Bits
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.backend import OutcomeNeeded, Recorder
from qdebug.runtime.circuit import (
    Apply,
    Bit,
    Branch,
    FlatMeasure,
    FlatReset,
    Instruction,
    Loop,
    Store,
    all_instructions,
    instructions_of,
)
from qdebug.runtime.explorer import Exact, Explorer, Path
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.trace import Collapse, events_until


@dataclass(frozen=True, slots=True)
class ProgramOutput:
    """One global bit, or an `output` of another type. `value` may be the measurement that will give it.

    It is `required` if the other program must have it too. That holds for what is declared an `output`, and in a
    program without any, for each bit that was measured, computed or set.
    """

    value: object
    required: bool


def results_of(execution: Execution) -> dict[str, ProgramOutput]:
    """The results at the end of a path, in the order of their declarations."""
    declarations = [each for each in execution.program.statements if isinstance(each, Declaration)]
    has_outputs = any(each.qualifier == "output" for each in declarations)
    outcomes, found = execution.backend.outcomes, {}
    for declaration in declarations:
        name, is_output = declaration.name, declaration.qualifier == "output"
        variable = execution.global_variables.get(name)
        if variable is None or (declaration.qualifier and not is_output):
            continue
        if not isinstance(variable.value, Bits):
            if is_output:
                found[name] = ProgramOutput(variable.value, True)
            continue
        for index in range(variable.value.width):
            writer = (variable.bit_writers or {}).get(index, variable.writer)
            value: object = variable.value.value >> index & 1
            if isinstance(writer, Collapse):
                value = outcomes[writer].value if writer in outcomes else writer
            is_written = isinstance(writer, Collapse) or bool(value or (writer and (writer.reads or writer.guard)))
            label = name if variable.value.scalar else f"{name}[{index}]"
            found[label] = ProgramOutput(value, is_output or (is_written and not has_outputs))
    return found


def comparable(value: object) -> object:
    """A key that is equal for values that differ only in their types or by rounding."""
    if isinstance(value, tuple):
        return tuple(map(comparable, value))
    if isinstance(value, Angle):
        return comparable(value.radians)
    if isinstance(value, (float, complex)):
        number = complex(value)
        return complex(f"{number:.10g}") if cmath.isfinite(number) else repr(number)
    return value.value if isinstance(value, Bits) else value


# A loop that repeats until success has paths without end. Those this rare cannot change a verdict.
_NEGLIGIBLE_PATH = 1e-15


@dataclass(frozen=True)
class FlatProgram:
    """All paths at once. A result that a measurement gives has that `FlatMeasure` as its value."""

    table: QubitTable
    body: Sequence[Instruction]
    results: dict[str, ProgramOutput]

    @cached_property
    def last_on(self) -> dict[int, Instruction]:
        """The last instruction on each qubit that has one."""
        steps = (each for each in all_instructions(self.body) if isinstance(each, (Apply, FlatMeasure, FlatReset)))
        return {qubit: step for step in steps for qubit in step.qubits}

    @cached_property
    def is_static(self) -> bool:
        """Whether it is gates and then measurements. Resets of qubits that nothing has touched do not count."""
        touched: set[int] = set()
        for each in self.body:
            if isinstance(each, Apply):
                touched.update(each.qubits)
                continue
            is_late_reset = isinstance(each, FlatReset) and each.qubit in touched
            is_early_measurement = isinstance(each, FlatMeasure) and self.last_on[each.qubit] is not each
            if is_late_reset or is_early_measurement or isinstance(each, Branch):
                return False
        return True


@dataclass(frozen=True, slots=True)
class Ending:
    """The end of one path. `steps` lack the final measurements, each of which is the value of its result."""

    probability: float
    steps: list[Step]
    results: dict[str, ProgramOutput]

    def measured_qubit(self, name: str) -> int | None:
        """The qubit whose final measurement gives this result, or None if its value is known."""
        value = self.results[name].value if name in self.results else None
        return value.qubits[0] if isinstance(value, (Collapse, FlatMeasure)) else None


class PairSide:
    """One of the two programs, with values for all its inputs."""

    def __init__(self, program: Program, options: Options) -> None:
        self.program, self.options = program, options

    @cached_property
    def flat(self) -> FlatProgram | None:
        """All paths as one circuit, or None if a loop or a number depends on a measurement."""
        execution = Execution(self.program, self.options, Recorder())
        try:
            while execution.statement is not None:
                execution.step()
        except OutcomeNeeded:
            with suppress(InputError):
                return _lowered(self.program, self.options)
            return None
        body = instructions_of(events_until(execution.last_event), {})
        measures = {each.event: each for each in body if isinstance(each, FlatMeasure)}
        results = {
            name: replace(each, value=measures[each.value]) if isinstance(each.value, Collapse) else each
            for name, each in results_of(execution).items()
        }
        return FlatProgram(execution.qubits, body, results)

    @cached_property
    def paths(self) -> Endings:
        """Follows every path. Raises `LimitError`, and whatever a path raises."""
        endings = Endings(self.program, self.options)
        endings.explore_or_raise()
        return endings

    @property
    def table(self) -> QubitTable:
        return self.flat.table if self.flat else self.paths.table

    @cached_property
    def touched(self) -> set[int]:
        if self.flat:
            return set(self.flat.last_on)
        return self.paths.touched

    @cached_property
    def required(self) -> dict[str, bool]:
        """For each of its results, whether the other program must have it too."""
        found: dict[str, bool] = {}
        for results in [self.flat.results] if self.flat else [each.results for each in self.paths.endings]:
            for name, result in results.items():
                found[name] = found.get(name, False) or result.required
        return found

    def final_qubit(self, name: str) -> int | None:
        """The qubit that is measured into a result at its very end, if it is the same on every path."""
        if self.flat is None:
            return final_qubit_in(self.paths.endings, name)
        value = self.flat.results[name].value
        return value.qubit if isinstance(value, FlatMeasure) and self.flat.last_on[value.qubit] is value else None

    def name(self, qubit: int) -> str | None:
        """The qubit's name, or None if only the other program has it."""
        return self.table.name(qubit) if 0 <= qubit < len(self.table) else None

    def shown_name(self, qubit: int) -> str:
        return self.name(qubit) or "(spare)"


def _lowered(program: Program, options: Options) -> FlatProgram | None:
    """The flat form of a program that branches on measurements. None if it loops on one, or writes bits in a branch."""
    from qdebug.sdks.writing.lowering import Lowering

    lowering = Lowering(program, options)
    body = lowering.circuit().body
    inner = [each for branch in body if isinstance(branch, Branch) for each in all_instructions([branch])]
    if any(isinstance(each, Loop) for each in body) or any(
        isinstance(each, (FlatMeasure, Store, Loop)) for each in inner
    ):
        return None
    written = {each.bit: each for each in body if isinstance(each, (FlatMeasure, Store))}
    results = results_of(lowering.run)
    has_outputs = any(getattr(each, "qualifier", None) == "output" for each in program.statements)
    for name, variable in lowering.run.global_variables.items():
        register = lowering.reader.registers.get(variable)
        for index in range(register.size) if register else ():
            assert register
            label, source = name if register.scalar else f"{name}[{index}]", written.get(Bit(register, index))
            if label in results and isinstance(source, FlatMeasure):
                results[label] = ProgramOutput(source, results[label].required or not has_outputs)
            elif label in results and isinstance(source, Store):
                results[label] = replace(results[label], value=source.value)
    if any(isinstance(each.value, Collapse) for each in results.values()):
        return None
    return FlatProgram(lowering.run.qubits, body, results)


class Endings(Explorer):
    """Every way in which a program can end. Paths that meet again have one ending, with the steps of the first."""

    def __init__(self, program: Program, options: Options) -> None:
        super().__init__(program, options, policy=Exact(floor=_NEGLIGIBLE_PATH))
        self.stops_at_error = True
        self.endings: list[Ending] = []
        self.touched: set[int] = set()
        self.table = QubitTable()

    def follow(self, path: Path) -> None:
        super().follow(path)
        execution, state = path.execution, path.execution.state
        stored = {each.value for each in results_of(execution).values() if isinstance(each.value, Collapse)}
        events = events_until(state.last_event)
        for event in events:
            if isinstance(event, Collapse) and not (event in stored and state.last_operation(event.qubits[0]) is event):
                state.outcome(event)
        steps = [step for step in instructions_of(events, state.outcomes) if isinstance(step, Apply) or step.outcome]
        self.endings.append(Ending(path.probability, steps, results_of(execution)))
        self.touched.update(qubit for step in steps for qubit in step.qubits)
        self.touched.update(state.touched)
        self.table = max(self.table, execution.qubits, key=len)


def final_qubit_in(endings: Sequence[Ending], name: str) -> int | None:
    """The qubit whose final measurement gives a result, if it is the same in every ending."""
    qubits = {ending.measured_qubit(name) for ending in endings}
    return qubits.pop() if len(qubits) == 1 else None
