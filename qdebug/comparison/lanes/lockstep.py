"""Lanes that advance together along one path of a program, and can be taken back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby
from threading import Event

import numpy as np

from qdebug.checks.assertions.kets import Terms, largest_first
from qdebug.comparison.lanes.divergence import LaneDifference, explain, operator_difference
from qdebug.comparison.lanes.names import TIMEOUT, Announce, LaneName, default_lanes, parse_lanes, silent
from qdebug.comparison.lanes.paths import LanePaths, call_of, event_of, shared_length
from qdebug.comparison.lanes.simulator import LaneSimulator, Refusal
from qdebug.comparison.lanes.units import LaneUnit, units_of
from qdebug.comparison.results import Comparison, LaneResult
from qdebug.comparison.states import Step, advanced, rows, side_by_side, widened
from qdebug.language.gates.equality import TOLERANCE, aligned, distance, similarity
from qdebug.language.gates.kernel import Vector, basis_state, width_of
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.circuit import Apply
from qdebug.runtime.options import Options
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.trace import CallEvent
from qdebug.sdks.registry import SDKS, install_command

# The number of steps between two checkpoints.
_STRIDE = 256
# A lane holds about this many states at once, in its worker and here.
_STATES_IN_A_LANE = 8
_CHECKPOINT_BYTES = 1 << 28
# An importer's idea of the place refers to the small file that it was given, not to the user's.
_OWN_PLACE = re.compile(r",? at line \d+|(<input>:)?\d+,\d+: ")


@dataclass(frozen=True, slots=True)
class _LaneProgress:
    """A lane's state, over the first of the lockstep's qubits. It stays as it is after the event numbered `fault`."""

    state: Vector
    result: LaneResult
    fault: int = -1


@dataclass(frozen=True, slots=True)
class _SharedRun:
    """What lanes share for one run of steps. `places` gives each qubit's bit in the states; None if there are none."""

    program: Program
    places: dict[int, int] | None
    name: Callable[[int], str]
    unitary: bool
    is_cancelled: Callable[[], bool]


class _LaneFollower:
    """Runs steps on one lane, and compares its state with qdebug's own after each."""

    def __init__(self, simulator: LaneSimulator) -> None:
        self.simulator = simulator
        self._right_operators: set[str] = set()

    def start(self) -> _LaneProgress:
        lane = self.simulator.lane
        return _LaneProgress(basis_state(0), LaneResult(lane.name, "agree", 1.0, version=self.simulator.version))

    def follow(
        self, progress: _LaneProgress, expected: Vector, steps: Sequence[Step], shared: _SharedRun
    ) -> _LaneProgress:
        """The lane after these steps. `expected` is the state before them, already as wide as they need."""
        for are_gates, group in groupby(steps, lambda step: isinstance(step, Apply)):
            if progress.result.status != "agree" or shared.is_cancelled():
                break
            progress, run = replace(progress, state=widened(progress.state, width_of(expected))), list(group)
            if are_gates:
                units = units_of(shared.program, self.simulator.lane, [step for step in run if isinstance(step, Apply)])
                progress, expected = self._gates(progress, expected, units, shared)
            elif shared.places is not None:
                progress = replace(progress, state=advanced(progress.state, run, shared.places))
                expected = advanced(expected, run, shared.places)
        return progress

    def _gates(
        self, progress: _LaneProgress, expected: Vector, units: list[LaneUnit], shared: _SharedRun
    ) -> tuple[_LaneProgress, Vector]:
        size = self.simulator.batch_size(expected)
        for first in range(0, len(units), size):
            batch, places = units[first : first + size], shared.places
            states, refusal = [progress.state] * len(batch), None
            if places is not None:
                jobs = [(unit.code, [places[qubit] for qubit in unit.qubits]) for unit in batch]
                states, refusal = self.simulator.run(progress.state, jobs)
            for unit, actual in zip(batch, [*states, refusal], strict=False):
                if shared.is_cancelled():
                    return progress, expected
                assert actual is not None
                wanted = expected if places is None else advanced(expected, unit.steps, places)
                following = self._judged(progress, unit, wanted, actual, shared)
                if following.result.status != "agree":
                    return self._narrowed(following, progress, expected, unit, shared), expected
                progress, expected = following, wanted
        return progress, expected

    def _judged(
        self, before: _LaneProgress, unit: LaneUnit, expected: Vector, actual: Vector | Refusal, shared: _SharedRun
    ) -> _LaneProgress:
        if isinstance(actual, Refusal):
            return self._refused(before, unit, actual)
        if distance(actual, expected) > TOLERANCE:
            seen = LaneDifference(expected, actual, before.state)
            return _LaneProgress(actual, self._diverged(before.result, unit, seen, seen, shared), unit.event.number)
        if shared.unitary and unit.code not in self._right_operators:
            found = operator_difference(self.simulator, unit)
            if isinstance(found, Refusal):
                return self._refused(before, unit, found)
            if found:
                return _LaneProgress(
                    actual, self._diverged(before.result, unit, found, None, shared), unit.event.number
                )
            self._right_operators.add(unit.code)
        return _LaneProgress(actual, before.result)

    def _narrowed(
        self, fault: _LaneProgress, before: _LaneProgress, expected: Vector, unit: LaneUnit, shared: _SharedRun
    ) -> _LaneProgress:
        """Where a whole call went wrong, blames a statement inside it if that goes wrong in the same way."""
        first = event_of(unit.steps[0])
        if unit.event is first or fault.result.refusal == "hang" or first.frame.modified:
            return fault
        inner = self.follow(before, expected, [replace(step, call=None) for step in unit.steps], shared)
        return inner if inner.result.status == fault.result.status else fault

    def _refused(self, before: _LaneProgress, unit: LaneUnit, refusal: Refusal) -> _LaneProgress:
        reason = _OWN_PLACE.sub("", refusal.message) if self.simulator.lane.route == "qasm" else refusal.message
        result = replace(before.result, status="refused", similarity=None, refusal=refusal.kind, reason=reason)
        return _LaneProgress(before.state, _placed(result, unit))

    def _diverged(
        self,
        before: LaneResult,
        unit: LaneUnit,
        measured: LaneDifference,
        seen: LaneDifference | None,
        shared: _SharedRun,
    ) -> LaneResult:
        places = shared.places or {}
        operands = [shared.name(qubit) for qubit in unit.qubits]
        found = explain(self.simulator, unit, operands, seen, [places.get(qubit, 0) for qubit in unit.qubits])
        if seen and seen.actual.shape == seen.expected.shape:
            order = sorted(places)
            expected, actual = (rows(each, [places[q] for q in order])[:, 0] for each in (seen.expected, seen.actual))
            found = replace(
                found, qubits=tuple(map(shared.name, order[::-1])), amplitudes=side_by_side(expected, actual)
            )
        overlap = similarity(measured.actual, measured.expected)
        result = replace(before, status="diverged", similarity=overlap, reason=found.explanation, divergence=found)
        return _placed(result, unit)


def _placed(result: LaneResult, unit: LaneUnit) -> LaneResult:
    return replace(result, span=unit.event.statement.span, calls=tuple(unit.event.frame.calls()))


@dataclass(frozen=True, slots=True)
class _LockstepPoint:
    """Everything after `position` steps. `qubits` are those touched so far, in the order of their bits."""

    position: int
    qubits: tuple[int, ...]
    expected: Vector
    lanes: tuple[_LaneProgress, ...]


class Lockstep:
    """The lanes that `on` names. By default they are those whose SDKs are installed, and `notes` names the others.

    Starting them takes seconds, and raises `InputError` if one cannot be. They hold no process of their own: workers
    are shared and end with this one, so there is nothing to close. With `unitary`, each statement's whole operator is
    compared too; a program that is too wide for states is then compared by operators alone.
    """

    def __init__(
        self,
        program: Program,
        on: str | Iterable[str] | None = None,
        *,
        options: Options | None = None,
        unitary: bool = False,
        timeout: float = TIMEOUT,
        announce: Announce = silent,
    ) -> None:
        self.program, self.unitary = program, unitary
        self._options = options or Options()
        lanes, self.notes = _chosen_lanes(program, on)
        with ThreadPoolExecutor(len(lanes)) as pool:
            self._followers = list(pool.map(lambda lane: _LaneFollower(LaneSimulator(lane, timeout, announce)), lanes))
        self.steps: list[Step] = []
        self._points = [_LockstepPoint(0, (), basis_state(0), tuple(each.start() for each in self._followers))]
        self._table = QubitTable()
        self._settled: dict[int, _LaneProgress] = {}

    @property
    def results(self) -> list[LaneResult]:
        """Each lane's status and similarity here. One that is at fault stays at that statement until a rewind."""
        return [progress.result for progress in self._lanes(self._points[-1])]

    @property
    def qubits(self) -> list[int]:
        """The qubits that steps have touched, in order. The first is the least significant bit of `amplitudes`."""
        return sorted(self._points[-1].qubits)

    def amplitudes(self, lane: str | None = None, count: int = 16) -> Terms:
        """The largest amplitudes of a lane's own state, its global phase made qdebug's; with no lane, qdebug's."""
        point = self._points[-1]
        state = point.expected
        if lane is not None:
            own = {each.result.name: each.state for each in self._lanes(point)}[lane]
            state = aligned(widened(own, width_of(state))[: len(state)], state)
        if width_of(state) < len(point.qubits):
            return []
        state = rows(state, [point.qubits.index(qubit) for qubit in self.qubits])[:, 0]
        indices = np.argsort(-np.round(np.abs(state), 9), kind="stable")[:count]
        return largest_first([(int(index), complex(state[index])) for index in indices if abs(state[index]) > 1e-9])

    def compare_paths(self, most: int) -> Comparison:
        """Follows up to so many paths of the program, while any lane still agrees."""
        paths, warnings = LanePaths(self.program, self._options, most), dict.fromkeys(self.program.warnings)
        for execution, steps in paths:
            warnings |= dict.fromkeys(execution.warnings.values())
            self.follow(steps, execution.qubits)
            self.settle()
            if all(result.status != "agree" for result in self.results):
                break
        found = Comparison(tuple(self.results), self.unitary, self._options.seed, paths.followed, paths.complete)
        return replace(found, notes=tuple(self.notes), warnings=tuple(warnings))

    def follow(self, path: Sequence[Step], qubits: QubitTable, unfinished: CallEvent | None = None) -> list[LaneResult]:
        """Goes to the end of a path, given from its start; only what it does not share with `steps` is run."""
        self.rewind(shared_length(self.steps, path))
        return self.feed(path[len(self.steps) :], qubits, unfinished)

    def feed(self, steps: Sequence[Step], qubits: QubitTable, unfinished: CallEvent | None = None) -> list[LaneResult]:
        """Runs more steps, which may end in an `unfinished` call. Raises `LimitError` if the states would not fit."""
        self._table = qubits
        self._require_room({*self._points[-1].qubits, *(qubit for step in steps for qubit in step.qubits)})
        self._options.expect(len(steps))
        partial = {unfinished, call_of(self.steps[-1]) if self.steps else None}
        start = 0
        while start < len(steps):
            end = min(start + _STRIDE, len(steps))
            while end < len(steps) and call_of(steps[end]) and call_of(steps[end]) is call_of(steps[end - 1]):
                end += 1
            self._advance(steps[start:end], partial)
            self._options.context.advance(end - start)
            start = end
        return self.results

    def rewind(self, position: int) -> list[LaneResult]:
        """Goes back to just after that many steps. The lanes start from a checkpoint and run the rest again."""
        position = max(position, 0)
        while self._points[-1].position > position:
            self._points.pop()
        again = self.steps[self._points[-1].position : position]
        unfinished = call_of(self.steps[position]) if position < len(self.steps) else None
        del self.steps[self._points[-1].position :]
        return self.feed(again, self._table, unfinished)

    def settle(self) -> None:
        """Lanes that are at fault now stay so, whatever path is followed next."""
        lanes = enumerate(self._lanes(self._points[-1]))
        self._settled = {place: each for place, each in lanes if each.result.status != "agree"}

    def _lanes(self, point: _LockstepPoint) -> list[_LaneProgress]:
        return [self._settled.get(place, each) for place, each in enumerate(point.lanes)]

    def _fits(self, width: int) -> bool:
        return 16 * _STATES_IN_A_LANE * len(self._followers) << width <= self._options.limits.max_memory

    def _require_room(self, qubits: set[int]) -> None:
        if not (self.unitary or self._fits(len(qubits))):
            error = self._options.limits.exceeded("max_memory", f"the lanes' states of {len(qubits)} qubits do not fit")
            hint = "--unitary compares each statement's operator, which works at any width"
            error.diagnostics[0] = replace(error.diagnostics[0], help=hint)
            raise error

    def _advance(self, steps: Sequence[Step], partial: set[CallEvent | None]) -> None:
        """Runs the steps on all lanes at once. A `partial` call, which they hold only in part, is run gate by gate."""
        point, cancelled = self._points[-1], Event()
        fed = [replace(s, call=None) if isinstance(s, Apply) and s.call and s.call in partial else s for s in steps]
        qubits = tuple(dict.fromkeys([*point.qubits, *(qubit for step in steps for qubit in step.qubits)]))
        places = {qubit: place for place, qubit in enumerate(qubits)} if self._fits(len(qubits)) else None
        expected = basis_state(0) if places is None else widened(point.expected, len(qubits))
        before = [each if places is not None else replace(each, state=expected) for each in self._lanes(point)]
        shared = _SharedRun(self.program, places, self._table.name, self.unitary, cancelled.is_set)
        with ThreadPoolExecutor(len(before)) as pool:
            try:
                pairs = zip(self._followers, before, strict=True)
                work = [pool.submit(follower.follow, each, expected, fed, shared) for follower, each in pairs]
                following = expected if places is None else advanced(expected, steps, places)
                lanes = [each.result() for each in work]
            except KeyboardInterrupt:
                cancelled.set()
                for follower in self._followers:
                    follower.simulator.worker.stop()
                raise
        self.steps += steps
        lanes = [self._with_outcomes(each) for each in lanes]
        self._points.append(_LockstepPoint(len(self.steps), qubits, following, tuple(lanes)))
        budget = min(_CHECKPOINT_BYTES, self._options.limits.max_memory // 4)
        if len(self._points) > 2 and len(self._points) * (len(lanes) + 1) * following.nbytes > budget:
            del self._points[-2:0:-2]

    def _with_outcomes(self, progress: _LaneProgress) -> _LaneProgress:
        found = progress.result.divergence
        if found is None or found.outcomes:
            return progress
        outcomes = tuple(
            (f"{self._table.name(step.qubit)} at line {event_of(step).statement.span.line}", step.outcome.value)
            for step in self.steps
            if not isinstance(step, Apply) and event_of(step).number < progress.fault
            if step.outcome and step.outcome.probability < 1
        )
        return replace(progress, result=replace(progress.result, divergence=replace(found, outcomes=outcomes)))


def _chosen_lanes(program: Program, on: str | Iterable[str] | None) -> tuple[list[LaneName], list[str]]:
    is_openqasm = program.listing is None
    if on is not None:
        lanes = parse_lanes(on)
        for lane in lanes:
            if lane.route == "qasm" and not is_openqasm:
                message = f"the lane `{lane.name}` imports OpenQASM, which `{program.source.name}` is not"
                raise InputError("unknown-lane", message, help="make some with `qdebug translate FILE --to qasm3`")
        return lanes, []
    lanes = default_lanes(is_openqasm)
    present = [lane for lane in lanes if not lane.missing_module]
    if not present:
        raise InputError("missing-sdk", f"no SDK is installed; install them with {install_command('all')}")
    notes = [
        f"`{lane.name}` is left out; install {SDKS[lane.sdk].title} with {install_command(lane.sdk)}"
        for lane in lanes
        if lane not in present and (not lane.route or LaneName(lane.sdk) in present)
    ]
    return present, notes
