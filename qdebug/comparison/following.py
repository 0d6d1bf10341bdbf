"""One lane following a run of steps, compared with qdebug's own state after each."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from qdebug.comparison import vectors
from qdebug.comparison.findings import Difference, explain, operator_difference, side_by_side
from qdebug.comparison.results import LaneResult
from qdebug.comparison.simulator import Simulator
from qdebug.comparison.steps import Step
from qdebug.comparison.units import Unit, units_of
from qdebug.comparison.vectors import Vector
from qdebug.comparison.workers import Refusal
from qdebug.language.program.program import Program
from qdebug.runtime.trace import Collapse

# An importer's idea of the place refers to the small file that it was given, not to the user's.
_OWN_PLACE = re.compile(r",? at line \d+|(<input>:)?\d+,\d+: ")


@dataclass(frozen=True, slots=True)
class Progress:
    """A lane's state, over the first of the lockstep's qubits. It stays as it is after the event numbered `fault`."""

    state: Vector
    result: LaneResult
    fault: int = -1


@dataclass(frozen=True, slots=True)
class Stage:
    """What lanes share for one run of steps. `places` gives each qubit's bit in the states; None if there are none."""

    program: Program
    places: dict[int, int] | None
    name: Callable[[int], str]
    unitary: bool
    is_cancelled: Callable[[], bool]


def advanced(state: Vector, steps: Sequence[Step], places: dict[int, int]) -> Vector:
    """By qdebug's own gates. For a measurement or a reset, this is what is forced on the lanes too."""
    for is_collapse, run in groupby(steps, lambda step: isinstance(step.event, Collapse)):
        if not is_collapse:
            state = vectors.after(state, [s.event.gate.on(places) for s in run if not isinstance(s.event, Collapse)])
            continue
        for step in run:
            assert isinstance(step.event, Collapse) and step.outcome
            state = vectors.projected(state, places[step.event.qubits[0]], step.outcome.value, step.event.is_reset)
    return vectors.normalised(state)


class Follower:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self._right_operators: set[str] = set()

    def start(self) -> Progress:
        lane = self.simulator.lane
        return Progress(vectors.basis_state(0), LaneResult(lane.name, "agree", 1.0, version=self.simulator.version))

    def follow(self, progress: Progress, expected: Vector, steps: Sequence[Step], stage: Stage) -> Progress:
        """`expected` is the state before the steps, already as wide as they need."""
        for is_collapse, group in groupby(steps, lambda step: isinstance(step.event, Collapse)):
            if progress.result.status != "agree" or stage.is_cancelled():
                break
            progress, run = (
                replace(progress, state=vectors.widened(progress.state, vectors.width_of(expected))),
                list(group),
            )
            if not is_collapse:
                units = units_of(stage.program, self.simulator.lane, run)
                progress, expected = self._gates(progress, expected, units, stage)
            elif stage.places is not None:
                progress, expected = self._collapses(progress, expected, run, stage.places)
        return progress

    def _collapses(
        self, progress: Progress, expected: Vector, steps: list[Step], places: dict[int, int]
    ) -> tuple[Progress, Vector]:
        return replace(progress, state=advanced(progress.state, steps, places)), advanced(expected, steps, places)

    def _gates(self, progress: Progress, expected: Vector, units: list[Unit], stage: Stage) -> tuple[Progress, Vector]:
        size = self.simulator.batch_size(expected)
        for first in range(0, len(units), size):
            batch, places = units[first : first + size], stage.places
            states, refusal = [progress.state] * len(batch), None
            if places is not None:
                jobs = [(unit.code, [places[qubit] for qubit in unit.qubits]) for unit in batch]
                states, refusal = self.simulator.run(progress.state, jobs)
            for unit, actual in zip(batch, [*states, refusal], strict=False):
                if stage.is_cancelled():
                    return progress, expected
                assert actual is not None
                wanted = expected if places is None else advanced(expected, unit.steps, places)
                following = self._judged(progress, unit, wanted, actual, stage)
                if following.result.status != "agree":
                    return self._narrowed(following, progress, expected, unit, stage), expected
                progress, expected = following, wanted
        return progress, expected

    def _judged(
        self, before: Progress, unit: Unit, expected: Vector, actual: Vector | Refusal, stage: Stage
    ) -> Progress:
        if isinstance(actual, Refusal):
            return self._refused(before, unit, actual)
        if vectors.distance(actual, expected) > vectors.TOLERANCE:
            seen = Difference(expected, actual, before.state)
            return Progress(actual, self._diverged(before.result, unit, seen, seen, stage), unit.event.number)
        if stage.unitary and unit.code not in self._right_operators:
            found = operator_difference(self.simulator, unit)
            if isinstance(found, Refusal):
                return self._refused(before, unit, found)
            if found:
                return Progress(actual, self._diverged(before.result, unit, found, None, stage), unit.event.number)
            self._right_operators.add(unit.code)
        return Progress(actual, before.result)

    def _narrowed(self, fault: Progress, before: Progress, expected: Vector, unit: Unit, stage: Stage) -> Progress:
        """If a whole call went wrong, the statement inside it that goes wrong in the same way, if one does."""
        if unit.event is unit.steps[0].event or fault.result.refusal == "hang" or unit.steps[0].event.frame.modified:
            return fault
        inner = self.follow(before, expected, [replace(step, call=None) for step in unit.steps], stage)
        return inner if inner.result.status == fault.result.status else fault

    def _refused(self, before: Progress, unit: Unit, refusal: Refusal) -> Progress:
        reason = _OWN_PLACE.sub("", refusal.message) if self.simulator.lane.route == "qasm" else refusal.message
        result = replace(before.result, status="refused", similarity=None, refusal=refusal.kind, reason=reason)
        return Progress(before.state, _placed(result, unit))

    def _diverged(
        self, before: LaneResult, unit: Unit, measured: Difference, seen: Difference | None, stage: Stage
    ) -> LaneResult:
        places = stage.places or {}
        operands = [stage.name(qubit) for qubit in unit.qubits]
        found = explain(self.simulator, unit, operands, seen, [places.get(qubit, 0) for qubit in unit.qubits])
        if seen and seen.actual.shape == seen.expected.shape:
            order = sorted(places)
            expected, actual = (
                vectors.rows(each, [places[q] for q in order])[:, 0] for each in (seen.expected, seen.actual)
            )
            found = replace(
                found, qubits=tuple(map(stage.name, order[::-1])), amplitudes=side_by_side(expected, actual)
            )
        similarity = vectors.similarity(measured.actual, measured.expected)
        result = replace(before, status="diverged", similarity=similarity, reason=found.explanation, divergence=found)
        return _placed(result, unit)


def _placed(result: LaneResult, unit: Unit) -> LaneResult:
    return replace(result, span=unit.event.statement.span, calls=tuple(unit.event.frame.calls()))
