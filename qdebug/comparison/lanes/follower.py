"""One lane following a run of steps, compared with qdebug's own state after each."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from qdebug.comparison.lanes.divergence import Difference, explain, operator_difference
from qdebug.comparison.lanes.paths import event_of
from qdebug.comparison.lanes.simulator import Simulator
from qdebug.comparison.lanes.units import Unit, units_of
from qdebug.comparison.lanes.workers import Refusal
from qdebug.comparison.results import LaneResult
from qdebug.comparison.states import Step, advanced, rows, side_by_side, widened
from qdebug.language.gates.equality import TOLERANCE, distance, similarity
from qdebug.language.gates.kernel import Vector, basis_state, width_of
from qdebug.language.program.program import Program
from qdebug.runtime.circuit import Apply

# An importer's idea of the place refers to the small file that it was given, not to the user's.
_OWN_PLACE = re.compile(r",? at line \d+|(<input>:)?\d+,\d+: ")


@dataclass(frozen=True, slots=True)
class Progress:
    """A lane's state, over the first of the lockstep's qubits. It stays as it is after the event numbered `fault`."""

    state: Vector
    result: LaneResult
    fault: int = -1


@dataclass(frozen=True, slots=True)
class SharedRun:
    """What lanes share for one run of steps. `places` gives each qubit's bit in the states; None if there are none."""

    program: Program
    places: dict[int, int] | None
    name: Callable[[int], str]
    unitary: bool
    is_cancelled: Callable[[], bool]


class LaneFollower:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self._right_operators: set[str] = set()

    def start(self) -> Progress:
        lane = self.simulator.lane
        return Progress(basis_state(0), LaneResult(lane.name, "agree", 1.0, version=self.simulator.version))

    def follow(self, progress: Progress, expected: Vector, steps: Sequence[Step], stage: SharedRun) -> Progress:
        """`expected` is the state before the steps, already as wide as they need."""
        for are_gates, group in groupby(steps, lambda step: isinstance(step, Apply)):
            if progress.result.status != "agree" or stage.is_cancelled():
                break
            progress, run = replace(progress, state=widened(progress.state, width_of(expected))), list(group)
            if are_gates:
                units = units_of(stage.program, self.simulator.lane, [step for step in run if isinstance(step, Apply)])
                progress, expected = self._gates(progress, expected, units, stage)
            elif stage.places is not None:
                progress = replace(progress, state=advanced(progress.state, run, stage.places))
                expected = advanced(expected, run, stage.places)
        return progress

    def _gates(
        self, progress: Progress, expected: Vector, units: list[Unit], stage: SharedRun
    ) -> tuple[Progress, Vector]:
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
        self, before: Progress, unit: Unit, expected: Vector, actual: Vector | Refusal, stage: SharedRun
    ) -> Progress:
        if isinstance(actual, Refusal):
            return self._refused(before, unit, actual)
        if distance(actual, expected) > TOLERANCE:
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

    def _narrowed(self, fault: Progress, before: Progress, expected: Vector, unit: Unit, stage: SharedRun) -> Progress:
        """If a whole call went wrong, the statement inside it that goes wrong in the same way, if one does."""
        first = event_of(unit.steps[0])
        if unit.event is first or fault.result.refusal == "hang" or first.frame.modified:
            return fault
        inner = self.follow(before, expected, [replace(step, call=None) for step in unit.steps], stage)
        return inner if inner.result.status == fault.result.status else fault

    def _refused(self, before: Progress, unit: Unit, refusal: Refusal) -> Progress:
        reason = _OWN_PLACE.sub("", refusal.message) if self.simulator.lane.route == "qasm" else refusal.message
        result = replace(before.result, status="refused", similarity=None, refusal=refusal.kind, reason=reason)
        return Progress(before.state, _placed(result, unit))

    def _diverged(
        self, before: LaneResult, unit: Unit, measured: Difference, seen: Difference | None, stage: SharedRun
    ) -> LaneResult:
        places = stage.places or {}
        operands = [stage.name(qubit) for qubit in unit.qubits]
        found = explain(self.simulator, unit, operands, seen, [places.get(qubit, 0) for qubit in unit.qubits])
        if seen and seen.actual.shape == seen.expected.shape:
            order = sorted(places)
            expected, actual = (rows(each, [places[q] for q in order])[:, 0] for each in (seen.expected, seen.actual))
            found = replace(
                found, qubits=tuple(map(stage.name, order[::-1])), amplitudes=side_by_side(expected, actual)
            )
        overlap = similarity(measured.actual, measured.expected)
        result = replace(before, status="diverged", similarity=overlap, reason=found.explanation, divergence=found)
        return _placed(result, unit)


def _placed(result: LaneResult, unit: Unit) -> LaneResult:
    return replace(result, span=unit.event.statement.span, calls=tuple(unit.event.frame.calls()))
