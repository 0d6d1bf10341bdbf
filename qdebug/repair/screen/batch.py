"""Trying many edits at once: each is a column of one array, which goes down the tree of measurement paths."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Wires, weights
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.mistakes import Delete
from qdebug.repair.budget import Budget
from qdebug.repair.outline import CodeBlock, Slot
from qdebug.repair.propose.candidates import Attempt, Candidate
from qdebug.repair.recording import Check, GapMark, Recording, Segment, qubits_of

_Indices = NDArray[np.intp]

_AMPLITUDES_AT_ONCE = 1 << 17
_UNLIKELY = 1e-7


class _Purpose(Enum):
    """What a run of the batch is for, which decides how much it works out."""

    VERDICT = auto()
    LOSS = auto()
    DISTANCE = auto()
    ACTIVITY = auto()


# The most measurement paths that one attempt follows.
_PATHS = {_Purpose.VERDICT: 32, _Purpose.LOSS: 1, _Purpose.DISTANCE: 8, _Purpose.ACTIVITY: 16}


@dataclass(slots=True)
class Scores:
    """The scores of each attempt, summed over assertions and weighted by path.

    `distance` is 0 if no assertion fails. `loss` is the infidelity of the `assert-eq`s, failing or not. `passed`
    counts the assertions before the first failure. `active` says which statements changed the state, and
    `effective` has the attempts whose own did.
    """

    distance: Reals
    loss: Reals
    passed: Reals
    active: dict[Slot, NDArray[np.bool_]] = field(default_factory=dict)
    effective: set[int] = field(default_factory=set)

    @classmethod
    def empty(cls, count: int) -> Scores:
        return cls(np.zeros(count), np.zeros(count), np.full(count, np.inf))


@dataclass(slots=True)
class _BatchPath:
    """The attempts that are on one path: their states, its probability for each, and how many paths each may add."""

    segment: Segment
    attempts: _Indices
    states: Matrix
    odds: Reals
    paths: _Indices
    is_failing_path: bool = True
    claims: int = 0
    length: int = 0

    def keep(self, chosen: NDArray[np.bool_]) -> None:
        if not chosen.all():
            self.attempts, self.odds, self.paths = self.attempts[chosen], self.odds[chosen], self.paths[chosen]
            self.states = np.ascontiguousarray(self.states[..., chosen])


class BatchScreen:
    """Follows the path that failed, and a sample of the others. It only screens: a pass here is not a verdict."""

    def __init__(
        self, recording: Recording, wires: Wires, outcomes: Mapping[int, int], length: int, budget: Budget
    ) -> None:
        self._recording, self._wires, self._outcomes, self._budget = recording, wires, outcomes, budget
        self._longest = 8 * length + 2000
        self._fitting: dict[Segment, bool] = {}
        # Stands for the program as it is.
        self.no_edit = Candidate("delete", Slot(recording.outline.blocks[0], 0, 0), Delete(), (), 0)

    def passes(self, candidates: Sequence[Candidate]) -> list[bool]:
        return [distance == 0 for distance in self._run(_attempts(candidates), _Purpose.VERDICT).distance.tolist()]

    def losses(self, attempts: Sequence[Attempt]) -> Reals:
        """The loss of each attempt on the failing path alone."""
        return self._run(attempts, _Purpose.LOSS).loss

    def scores(self, candidates: Sequence[Candidate]) -> Scores:
        """Distance here also tells a state that is wrong on a few qubits from one that is wrong on many."""
        return self._run(_attempts(candidates), _Purpose.DISTANCE)

    def idle_statements(self, candidates: Sequence[Candidate]) -> list[tuple[int, bool]]:
        """For each candidate, how many other statements never change the state, and if its own never do."""
        scores, found = self._run(_attempts(candidates), _Purpose.ACTIVITY), []
        for number, candidate in enumerate(candidates):
            own = {Slot(candidate.slot.block, k, k + 1) for k in range(candidate.slot.start, candidate.slot.stop)}
            count = sum(not acts[number] for slot, acts in scores.active.items() if slot not in own)
            found.append((count, bool(candidate.texts) and number not in scores.effective))
        return found

    def activity(self) -> dict[Slot, bool]:
        """For each gate statement that runs, whether it ever changes the state."""
        scores = self._run(_attempts([self.no_edit]), _Purpose.ACTIVITY)
        return {slot: bool(acts[0]) for slot, acts in scores.active.items()}

    def outcomes(self, candidates: Sequence[Candidate], qubits: Sequence[int]) -> list[bytes]:
        """Keys that are equal for candidates that give these qubits the same odds at the first measurement."""
        attempts = _attempts(candidates)
        scores, keys = Scores.empty(len(attempts)), []
        for branch in self._first_branches(len(attempts), _Purpose.LOSS):
            self._follow(branch, attempts, scores, _Purpose.LOSS)
            odds = (np.abs(self._wires.split(branch.states, qubits)) ** 2).sum(axis=1)
            keys += [column.tobytes() for column in odds.round(9).T]
        return [b"" if is_error else key for key, is_error in zip(keys, scores.passed < 0, strict=True)]

    def _first_branches(self, count: int, purpose: _Purpose) -> Iterator[_BatchPath]:
        share = max(1, _AMPLITUDES_AT_ONCE // self._wires.size)
        for first in range(0, count, share):
            chosen = np.arange(first, min(first + share, count))
            size, paths = len(chosen), _PATHS[purpose]
            yield _BatchPath(self._recording.root, chosen, self._wires.zeros(size), np.ones(size), np.full(size, paths))

    def _run(self, attempts: Sequence[Attempt], purpose: _Purpose) -> Scores:
        scores = Scores.empty(len(attempts))
        for first in self._first_branches(len(attempts), purpose):
            waiting = [first]
            while waiting:
                branch = waiting.pop()
                if purpose is _Purpose.VERDICT:
                    branch.keep(scores.distance[branch.attempts] == 0)
                if len(branch.attempts):
                    self._follow(branch, attempts, scores, purpose)
                    waiting += self._fork(branch, scores)
        return scores

    def _follow(self, branch: _BatchPath, attempts: Sequence[Attempt], scores: Scores, purpose: _Purpose) -> None:
        edited: dict[tuple[CodeBlock, int], list[tuple[int, int]]] = defaultdict(list)
        for column, number in enumerate(branch.attempts.tolist()):
            block, start, stop = attempts[number][0].slot
            for index in {start, stop}:
                edited[block, index].append((column, number))
        running = None
        for step in branch.segment.steps:
            if isinstance(step, Gate):
                self._budget.spend(8 + branch.states.size / 250)
                if purpose is _Purpose.ACTIVITY and running:
                    acts = scores.active.setdefault(running, np.zeros(len(attempts), dtype=bool))
                    acts[branch.attempts] |= self._changes(branch.states, step)
                else:
                    self._wires.apply(branch.states, step)
            elif isinstance(step, GapMark):
                running = step.statement
                for column, number in edited.get((step.block, step.index), ()):
                    is_unsettled = purpose is _Purpose.ACTIVITY and number not in scores.effective
                    if is_unsettled and self._acts(step, attempts[number][0], branch.states[..., [column]]):
                        scores.effective.add(number)
                    is_open = purpose is not _Purpose.VERDICT or not scores.distance[number]
                    if is_open and not self._correct(step, attempts[number], branch.states[..., column : column + 1]):
                        _reject(scores, np.array([number]))
            elif isinstance(step, Check) and purpose is not _Purpose.ACTIVITY:
                self._judge(branch, step, scores, purpose)
        branch.length += len(branch.segment.steps) + 1

    def _judge(self, branch: _BatchPath, check: Check, scores: Scores, purpose: _Purpose) -> None:
        self._budget.spend(100 + branch.states.size / 50)
        distance, loss = check.claim.score(self._wires, branch.states, purpose is _Purpose.DISTANCE)
        scores.distance[branch.attempts] += distance * branch.odds
        scores.loss[branch.attempts] += loss * branch.odds
        failed = branch.attempts[distance > 0]
        scores.passed[failed] = np.minimum(scores.passed[failed], branch.claims)
        branch.claims += 1

    def _changes(self, states: Matrix, gate: Gate) -> NDArray[np.bool_]:
        """Applies a gate, and says of each state whether more than its phase changed."""
        before = states.conj().reshape(self._wires.size, -1)
        self._wires.apply(states, gate)
        return np.asarray(np.abs(np.einsum("ij,ij->j", before, states.reshape(before.shape))) < 1 - 1e-11)

    def _acts(self, mark: GapMark, candidate: Candidate, state: Matrix) -> bool:
        body = candidate.body(mark.scope.program.version) if mark.starts(candidate.slot) else None
        gates = (gate for gate in mark.gates(body or ()) or () if set(gate.qubits) <= self._wires.axes.keys())
        return any(self._changes(state, gate)[0] for gate in gates)

    def _correct(self, mark: GapMark, attempt: Attempt, state: Matrix) -> bool:
        candidate, angles = attempt
        gates = candidate.correction(mark, angles) if mark.starts(candidate.slot) else []
        if gates is None or any(qubit not in self._wires.axes for gate in gates for qubit in gate.qubits):
            return False
        self._budget.spend(40 + len(gates) * (15 + state.size / 100))
        for gate in gates:
            self._wires.apply(state, gate)
        return True

    def _fits(self, segment: Segment) -> bool:
        """Whether the batch has all of a segment's qubits. A path that uses others is left to the verification."""
        if segment not in self._fitting:
            used = {qubit for step in segment.steps for qubit in qubits_of(step)}
            self._fitting[segment] = (
                used.union(segment.collapse.qubits if segment.collapse else ()) <= self._wires.axes.keys()
            )
        return self._fitting[segment]

    def _fork(self, branch: _BatchPath, scores: Scores) -> list[_BatchPath]:
        collapse = branch.segment.collapse
        if branch.segment.broken or branch.length > self._longest:
            _reject(scores, branch.attempts[branch.odds > 1e-3])
            return []
        if collapse is None or collapse.qubits[0] not in self._wires.axes:
            return []
        qubit = collapse.qubits[0]
        odds = [weights(self._wires.part(branch.states, {qubit: value})) for value in (0, 1)]
        wanted = self._outcomes.get(collapse.ordinal) if branch.is_failing_path else None
        first = random.Random(collapse.number + branch.length).getrandbits(1) if wanted is None else wanted
        open_first, open_second = (odds[v] * branch.odds > _UNLIKELY for v in (first, 1 - first))
        # An attempt that may add no more paths takes one outcome, which stands for both.
        takes_second = open_second & (~open_first | (branch.paths > 1))
        both = open_first & takes_second
        sides = []
        for value, taken in (1 - first, takes_second), (first, open_first):
            if taken.any() and self._fits(self._recording.after(branch.segment, value)):
                states = branch.states[..., taken] / np.sqrt(odds[value][taken])
                self._wires.project(states, qubit, value, collapse.is_reset)
                side = replace(branch, attempts=branch.attempts[taken], states=np.ascontiguousarray(states))
                side.segment = self._recording.after(branch.segment, value)
                side.odds = (branch.odds * np.where(both, odds[value], 1))[taken]
                side.paths = np.where(both, branch.paths // 2, branch.paths)[taken]
                side.is_failing_path = value == wanted
                sides.append(side)
        return sides


def _attempts(candidates: Sequence[Candidate]) -> list[Attempt]:
    return [(candidate, ()) for candidate in candidates]


def _reject(scores: Scores, attempts: _Indices) -> None:
    scores.distance[attempts] = scores.loss[attempts] = np.inf
    scores.passed[attempts] = -1
