"""Screening edits in a wide program whose state has few terms, as in an adder, a memory or a W state."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from qdebug.checks.assertions.expected import Expected, ExpectedCircuit, ExpectedVector
from qdebug.language.gates.gate import Gate
from qdebug.repair.budget import Budget
from qdebug.repair.failing_path import FailingPath
from qdebug.repair.outline import Slot
from qdebug.repair.propose.candidates import Candidate
from qdebug.repair.recording import Check, Mark, Projection

# Non-zero amplitudes by basis state, in which bit k is qubit k.
State = dict[int, complex]

_MOST_TERMS, _LITTLE_WORK = 512, 1000
_NOISE = 1e-12


class Unscreenable(Exception):
    """The state has too many terms, or the edit leaves the failing path."""


class SparseTrial:
    """Runs the failing path from the edit on, and judges its `assert-eq`s. Raises `Unscreenable`."""

    def __init__(self, path: FailingPath, budget: Budget) -> None:
        self._path, self._budget = path, budget
        self._expected: dict[Check, tuple[int, State]] = {}
        self._allowed: dict[Check, float] = {}
        self._before: dict[int, State] = {}
        state: State = {0: 1}
        self._work = 0
        for position, step in enumerate(path.steps):
            if isinstance(step, Mark):
                self._before[position] = state
            elif isinstance(step, Check) and (wanted := step.claim.goal):
                self._expected[step] = _mask(step.claim.targets), self._expected_state(wanted.state)
                self._allowed[step] = wanted.allowed_loss
            elif not isinstance(step, Check):
                state = self._after(state, [step])
                self._work += len(state)
        goal = None if path.goal is None else path.steps[path.goal]
        if path.goal is None or not isinstance(goal, Check):
            raise Unscreenable
        self._goal, self._goal_position = goal, path.goal
        self._wanted: dict[int, State] = {}
        with suppress(Unscreenable):
            self._run_backwards()

    @property
    def work_per_edit(self) -> float:
        return 200 + self._work / (2 if len(self._wanted) < len(self._before) / 2 else len(self._before))

    def run(self, candidate: Candidate, angles: Sequence[float] = ()) -> tuple[float, int]:
        """The sum of the infidelities from the edit on, and the position of the first that is too great.

        That is the length of the path if there is none, and 0 if the edit is an error. With no `angles` to solve for,
        the sum ends at an assertion that the edit breaks.
        """
        if not (starts := self._starts(candidate.slot)):
            raise Unscreenable
        first = starts[0]
        if self._has_short_cut(candidate.slot):
            loss = self._loss_at(first, candidate, angles)
            if loss > self._allowed[self._goal]:
                return loss, self._goal_position
        state, total, failure = self._before[first], 0.0, len(self._path.steps)
        for position, step in enumerate(self._path.steps[first:], first):
            if isinstance(step, Mark):
                if step.starts(candidate.slot):
                    self._budget.spend(100)
                    if (gates := candidate.correction(step, angles)) is None:
                        return math.inf, 0
                    state = self._after(state, gates)
            elif not isinstance(step, Check):
                state = self._after(state, [step])
            elif step in self._expected:
                loss = 1 - _fidelity(state, *self._expected[step])
                total += loss
                failure = failure if loss <= self._allowed[step] else min(failure, position)
                if failure < self._goal_position and not angles:
                    break
        self._budget.spend(self._work / 2 * (position + 1) / len(self._path.steps))
        return total, failure

    def is_quick(self, slot: Slot) -> bool:
        return self._work < _LITTLE_WORK or self._has_short_cut(slot)

    def _has_short_cut(self, slot: Slot) -> bool:
        first, *later = self._starts(slot) or [-1]
        return first in self._wanted and all(position > self._goal_position for position in later)

    def _starts(self, slot: Slot) -> list[int]:
        """The positions at which the slot's statements are next."""
        gaps = {Slot(slot.block, index, index) for index in (slot.start, slot.stop)}
        marks = {k: self._path.steps[k] for gap in gaps for k in self._path.positions.get(gap, ())}
        return sorted(k for k, mark in marks.items() if isinstance(mark, Mark) and mark.starts(slot))

    def _run_backwards(self) -> None:
        """The state that would pass the first failing `assert-eq`, at each gap back to where others come into play."""
        targets, state = self._expected[self._goal]
        for position in reversed(range(self._goal_position)):
            step = self._path.steps[position]
            if isinstance(step, Mark):
                self._wanted[position] = state
            elif isinstance(step, Projection) or (isinstance(step, Gate) and _mask(step.qubits) & ~targets):
                return
            elif isinstance(step, Gate):
                state = self._after(state, [step.inverse()])

    def _loss_at(self, position: int, candidate: Candidate, angles: Sequence[float]) -> float:
        mark, state = self._path.steps[position], self._before[position]
        assert isinstance(mark, Mark)
        self._budget.spend(100 + 2 * len(state))
        if (gates := candidate.correction(mark, angles)) is None:
            return math.inf
        return 1 - _fidelity(self._after(state, gates), self._expected[self._goal][0], self._wanted[position])

    def _after(self, state: State, steps: Iterable[Gate | Projection]) -> State:
        for step in steps:
            state = _applied(state, step) if isinstance(step, Gate) else _projected(state, step)
            if len(state) > _MOST_TERMS:
                raise Unscreenable
        return state

    def _expected_state(self, expected: Expected) -> State:
        if isinstance(expected, ExpectedCircuit):
            return self._after({0: 1}, expected.gates)
        assert isinstance(expected, ExpectedVector)
        return {_scattered(index, expected.targets): value for index, value in expected.amplitudes.items()}


def _mask(qubits: Iterable[int]) -> int:
    return sum(1 << qubit for qubit in qubits)


def _scattered(index: int, qubits: Sequence[int]) -> int:
    return sum((index >> place & 1) << qubit for place, qubit in enumerate(qubits))


@lru_cache(maxsize=1 << 12)
def _rules(gate: Gate) -> tuple[int, int, int, dict[int, list[tuple[int, complex]]]]:
    """The mask and the value of its controls, the mask of its targets, and what each value of those becomes."""
    places = [_scattered(index, gate.targets) for index in range(1 << len(gate.targets))]
    columns = zip(places, gate.unitary.matrix.T.tolist(), strict=True)
    images = {old: [(old ^ new, k) for new, k in zip(places, column, strict=True) if k] for old, column in columns}
    return _mask(gate.controls), _mask(gate.controls) ^ _mask(gate.negated), places[-1], images


def _applied(state: State, gate: Gate) -> State:
    controls, wanted, targets, images = _rules(gate)
    result: State = {}
    for index, value in state.items():
        if index & controls != wanted:
            result[index] = value
            continue
        for change, factor in images[index & targets]:
            result[index ^ change] = result.get(index ^ change, 0) + factor * value
    return result if gate.unitary.images else {index: value for index, value in result.items() if abs(value) > _NOISE}


def _projected(state: State, step: Projection) -> State:
    flip = (step.is_reset and step.value) << step.qubit
    kept = {index ^ flip: value for index, value in state.items() if index >> step.qubit & 1 == step.value}
    if not kept:
        raise Unscreenable
    norm = math.hypot(*map(abs, kept.values()))
    return {index: value / norm for index, value in kept.items()}


def _fidelity(state: State, targets: int, expected: State) -> float:
    overlaps: dict[int, complex] = defaultdict(complex)
    for index, value in state.items():
        overlaps[index & ~targets] += expected.get(index & targets, 0).conjugate() * value
    return sum(abs(overlap) ** 2 for overlap in overlaps.values())
