"""Everything that a program can end in: a state for each measurement path, with its final measurements put off."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from qdebug.comparison import vectors
from qdebug.comparison.following import advanced
from qdebug.comparison.steps import Step, steps_of
from qdebug.comparison.vectors import Vector
from qdebug.language.program.program import Program
from qdebug.language.program.values import Bits
from qdebug.runtime.backend import OutcomeNeeded
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.trace import Collapse, Outcome, events_until

# A loop that repeats until success has paths without end. Those this rare cannot change a verdict.
_NEGLIGIBLE = 1e-15


@dataclass(frozen=True, slots=True)
class Ending:
    """`bits` have their values, or the final measurement that will give one. `steps` lack those measurements."""

    probability: float
    steps: list[Step]
    bits: dict[str, int | Collapse]

    def with_outcomes(self, values: Mapping[str, int]) -> Ending:
        """With the final measurements of these bits back in their places among the steps."""
        final = {bit: source for bit in values if isinstance(source := self.bits.get(bit), Collapse)}
        steps = [*self.steps, *(Step(source, Outcome(values[bit], 1.0)) for bit, source in final.items())]
        return replace(self, steps=sorted(steps, key=lambda step: step.event.number), bits={**self.bits, **values})


@dataclass(frozen=True, slots=True)
class Side:
    """One of two programs. `qubits` are those that it touches, by their bit in its states."""

    program: Program
    table: QubitTable
    endings: list[Ending]
    qubits: tuple[int, ...]

    @property
    def places(self) -> dict[int, int]:
        return {qubit: place for place, qubit in enumerate(self.qubits)}

    @property
    def bits(self) -> list[str]:
        return list(dict.fromkeys(name for ending in self.endings for name in ending.bits))

    @property
    def is_static(self) -> bool:
        """Whether it is gates and then measurements. Resets of qubits that nothing has touched do not count."""
        steps = self.endings[0].steps
        return len(self.endings) == 1 and not any(isinstance(s.event, Collapse) and s.event.parents for s in steps)

    def without_bits(self) -> Side:
        return replace(self, endings=[replace(ending, bits={}) for ending in self.endings])

    def with_registers_reversed(self) -> Side:
        registers = [list(run) for _, run in groupby(self.bits, lambda bit: bit.partition("[")[0])]
        mirror = {bit: other for run in registers for bit, other in zip(run, reversed(run), strict=True)}
        endings = [replace(end, bits={bit: end.bits.get(mirror[bit], 0) for bit in mirror}) for end in self.endings]
        return replace(self, endings=endings)

    def state(self, ending: Ending, start: Vector) -> Vector:
        """Its squared norm is the ending's probability."""
        return advanced(start, ending.steps, self.places) * math.sqrt(ending.probability)


def side_of(program: Program, options: Options) -> Side:
    endings, table = [], QubitTable()
    for execution, probability in _finished(program, options):
        state, bits = execution.state, _output_bits(execution)
        events = [e for e in events_until(state.last_event) if not isinstance(e, Collapse) or e in state.outcomes]
        endings.append(Ending(probability, steps_of(events, state.outcomes), bits))
        table = max(table, execution.qubits, key=len)
    qubits = {qubit for ending in endings for step in ending.steps for qubit in step.event.qubits}
    return Side(program, table, endings, tuple(sorted(qubits)))


def _finished(program: Program, options: Options) -> Iterator[tuple[Execution, float]]:
    waiting, paths = [(Execution(program, options), 1.0)], 1
    while waiting:
        execution, probability = waiting.pop()
        try:
            while execution.statement is not None:
                execution.step()
            _decide_all_but_final(execution)
        except OutcomeNeeded as needed:
            paths += 1
            if paths > options.limits.max_paths:
                what = f"`{program.source.name}` has too many measurement paths to compare them all"
                raise options.limits.exceeded("max_paths", what) from None
            for value, side in ((1, execution.copy()), (0, execution)):
                odds = needed.odds[value]
                side.state.decide(needed.choice, Outcome(value, odds))
                waiting += [(side, probability * odds)] * (probability * odds > _NEGLIGIBLE)
            continue
        yield execution, probability


def _decide_all_but_final(execution: Execution) -> None:
    state = execution.state
    stored = {value for value in _output_bits(execution).values() if isinstance(value, Collapse)}
    for event in events_until(state.last_event):
        if isinstance(event, Collapse) and not (event in stored and state.last_operation(event.qubits[0]) is event):
            state.outcome(event)


def _output_bits(execution: Execution) -> dict[str, int | Collapse]:
    """The global bits that were measured or computed, in the order of their declarations."""
    outcomes = execution.state.outcomes
    found: dict[str, int | Collapse] = {}
    for name, variable in execution.global_variables.items():
        if not isinstance(variable.value, Bits) or variable.aliased or variable.constant:
            continue
        for index in range(variable.value.width):
            writer = (variable.bit_writers or {}).get(index, variable.writer)
            label = name if variable.value.scalar else f"{name}[{index}]"
            if isinstance(writer, Collapse):
                found[label] = outcomes[writer].value if writer in outcomes else writer
            elif writer and (writer.reads or writer.guard):
                found[label] = variable.value.value >> index & 1
    return found


@dataclass(frozen=True, slots=True)
class Ensemble:
    """States by the values of the bits that are known by the end. `final` has the qubit that gives each other bit."""

    states: dict[tuple[int, ...], list[Vector]]
    final: tuple[int, ...]
    endings: dict[tuple[int, ...], Ending]

    @property
    def all_states(self) -> list[Vector]:
        return [state for group in self.states.values() for state in group]


def final_qubit(side: Side, bit: str) -> int | None:
    """The place of the qubit that is measured into a bit at the very end, if it is the same on every path."""
    sources = {value.qubits[0] if isinstance(value := each.bits.get(bit), Collapse) else None for each in side.endings}
    qubit = sources.pop()
    return None if sources or qubit is None else side.places[qubit]


def ensemble(side: Side, start: Vector, known: Sequence[str], final: Sequence[int]) -> Ensemble:
    """Final measurements into the `known` bits are carried out."""
    found = Ensemble({}, tuple(final), {})
    for ending in side.endings:
        branches: list[tuple[tuple[int, ...], Vector]] = [((), side.state(ending, start))]
        for source in (ending.bits.get(bit, 0) for bit in known):
            if isinstance(source, Collapse):
                place = side.places[source.qubits[0]]
                split = (((*key, v), vectors.projected(state, place, v)) for key, state in branches for v in (0, 1))
                branches = [(key, state) for key, state in split if abs(state).max() > 1e-12]
            else:
                branches = [((*key, source), state) for key, state in branches]
        for key, state in branches:
            found.states.setdefault(key, []).append(state)
            found.endings.setdefault(key, ending)
    return found
