"""One of two programs, in the two forms in which it can be compared: as one flat circuit, and path by path."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from qdebug.comparison.pairs.outputs import ProgramOutput, results_of
from qdebug.comparison.states import Step
from qdebug.language.program.program import Program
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


class Side:
    def __init__(self, program: Program, options: Options) -> None:
        self.program, self.options = program, options

    @cached_property
    def flat(self) -> FlatProgram | None:
        """None if a loop or a number depends on a measurement."""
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
        """Raises `LimitError`, and whatever a path raises."""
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
            return self.paths.final_qubit(name)
        value = self.flat.results[name].value
        return value.qubit if isinstance(value, FlatMeasure) and self.flat.last_on[value.qubit] is value else None

    def name(self, qubit: int) -> str | None:
        """None for a qubit that only the other program has."""
        return self.table.name(qubit) if 0 <= qubit < len(self.table) else None


def _lowered(program: Program, options: Options) -> FlatProgram | None:
    from qdebug.sdks.writing.lowering import Lowering

    lowering = Lowering(program, options)
    body = lowering.circuit().body
    inner = [each for branch in body if isinstance(branch, Branch) for each in all_instructions([branch])]
    if any(isinstance(each, (FlatMeasure, Store, Loop)) for each in inner) or any(
        isinstance(each, Loop) for each in body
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

    def final_qubit(self, name: str) -> int | None:
        values = [each.results[name].value if name in each.results else 0 for each in self.endings]
        qubits = {value.qubits[0] if isinstance(value, Collapse) else None for value in values}
        return qubits.pop() if len(qubits) == 1 else None
