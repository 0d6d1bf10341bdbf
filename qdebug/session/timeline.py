"""One run of a program as a line of positions that can be visited in any order.

Position k is the moment before the k-th statement that runs. Going back restores a checkpoint and replays recorded
outcomes and the user's changes, so a position always has the same state until `branch` discards it.
"""

from __future__ import annotations

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from qdebug.engines.interface import BeyondEngine
from qdebug.language.program import statements as s
from qdebug.language.source.diagnostics import QdebugError
from qdebug.runtime.backend import OutcomeNeeded, suspend
from qdebug.runtime.interpreter.execution import Execution
from qdebug.session.interruption import Interrupter, OutOfTime
from qdebug.session.outcomes import RunOutcomes

# Nothing happens at these, so nobody wants to stop there.
SILENT = frozenset({s.Include, s.GateDefinition, s.Subroutine, s.Directive, s.Block})
# A wide state is simulated for checkpoints only while it takes less than this, since questions may need far less.
_PATIENCE, _PATIENCE_PER_WORK = 0.5, 2e-4
_LARGE_STATE = 4 << 20
# A checkpoint is due after this share of all the work before it, so going back costs that share of the run.
_SHARE = 1 / 48
LEAST_GAP, LONGEST_GAP = 48, 1536
_MOST = 400
_AMPLE_BYTES = 512 << 20


@dataclass(frozen=True, slots=True)
class UserStatement:
    """A statement of the user's, run in the scope of the cursor at `depth`."""

    statement: s.Statement
    depth: int

    def apply(self, run: Execution) -> None:
        run.run_aside((self.statement,), self.depth)


class Timeline:
    """The run, and for each position reached so far its call depth, the events before it, and if it is `resumed`.

    A resumed position is a statement that is taken up again after a call in it has returned.
    """

    def __init__(
        self, start: Execution, outcomes: RunOutcomes, interrupter: Interrupter, warn: Callable[[str], None]
    ) -> None:
        self.outcomes, self.interrupter, self._warn = outcomes, interrupter, warn
        start.state.choose = outcomes.choose
        _skip_silent(start)
        self.position = 0
        self.depths, self.events, self.resumed = array("I"), array("q"), bytearray()
        self.checkpoints = Checkpoints(start.copy())
        self._run: Execution | None = start
        self._changes: dict[int, list[UserStatement]] = {}
        self._due = 0.0
        self._forced_at = 0
        # Checkpoints are simulated up to `_affordable`, and beyond it until that proves too slow or too large.
        self._affordable, self._gave_up = 0, False
        self._mark(start)

    @property
    def run(self) -> Execution:
        """The execution at `position`. One that an error or an interruption left half-way is made again."""
        if self._run is None:
            with self.interrupter.shielded():
                self._run = self._restored(self.position)
        return self._run

    @property
    def frontier(self) -> int:
        return len(self.depths) - 1

    @property
    def is_changed(self) -> bool:
        """Whether the user has run statements of their own."""
        return bool(self._changes)

    def position_after(self, event: int) -> int:
        """The first position with this event behind it; past the frontier if there is none."""
        return bisect_left(self.events, event + 1)

    def step(self) -> None:
        """Runs the next statement. If that raises, the position is as before."""
        run = self.run
        if self._work(self.position) >= self._due:
            run = self._checkpoint_if_due(run)
        self._run = None
        if self.position < self.frontier:
            self._redo(run, self.position)
        else:
            self._do(run, _next_statement)
            self._mark(run)
        self._run = run
        self.position += 1

    def seek(self, position: int) -> None:
        """Goes to a position up to the frontier, leaving checkpoints ever closer to it for the next steps back."""
        simulating = self._simulates(position)
        checkpoint = (self.checkpoints.simulated_before if simulating else self.checkpoints.at_or_before)(position)
        run, goal, kept = checkpoint.run.copy(), self._work(position), checkpoint.work
        for now in range(checkpoint.position, position):
            work = self._work(now)
            if simulating and work - kept >= max(LEAST_GAP / 2, 2 * (goal - work)):
                run, kept = self._checkpoint(run, now), work
            self._redo(run, now)
            self.interrupter.poll()
        self._run, self.position, self._due = run, position, 0

    def prepare_to_go_back(self) -> None:
        """Lays checkpoints after a long way forward, so that the first step back is as quick as later ones."""
        gap = self._work(self.position) - self.checkpoints.at_or_before(self.position).work
        if not self._gave_up and gap > 2 * LEAST_GAP:
            self.seek(self.position)

    def keep_state(self) -> None:
        """Keeps a state that was costly to simulate for the user's questions. Call it before leaving a stop."""
        if self.run.state.memory >= (1 if self._gave_up else _LARGE_STATE):
            self.checkpoints.add(self.position, self._work(self.position), self.run, self._simulates(self.position))

    def note_whole_state(self) -> None:
        """The user has looked at all of the state here, so they will want it at earlier positions too."""
        self._affordable = max(self._affordable, self.position)

    def replay(self, first: int, last: int) -> Iterator[tuple[int, Execution]]:
        """Each of these positions on an execution of its own; the timeline stays where it is."""
        run = self._restored(first)
        yield first, run
        for position in range(first, last):
            self._redo(run, position)
            self.interrupter.poll()
            yield position + 1, run

    def preview(self, statements: int) -> Iterator[Execution]:
        """The next positions, as far as they follow from the outcomes known now."""
        run = self.run.copy()
        run.warnings = run.warnings.copy()
        for position in range(self.position, self.position + statements):
            if run.statement is None:
                return
            try:
                if position < self.frontier:
                    self._redo(run, position)
                else:
                    run.state.choose = suspend
                    _next_statement(run)
            except (OutcomeNeeded, QdebugError):
                return
            yield run

    def change(self, change: UserStatement) -> None:
        """Makes a change part of this position. If it raises, nothing has changed."""
        trial = self.run.copy()
        trial.warnings, trial.state.choose = {}, RunOutcomes(self.outcomes.seed, {}).choose
        change.apply(trial)
        self.branch()
        run = self.run.copy()
        self._do(run, change.apply)
        self._changes.setdefault(self.position, []).append(change)
        self._run, self.events[self.position] = run, run.event_count
        self.checkpoints.add(self.position, self._work(self.position), run, not self._gave_up)

    def force(self, outcomes: dict[int | None, int]) -> None:
        self.branch()
        self.outcomes.forced.update(outcomes)
        self._forced_at = self.position

    def force_errors(self, errors: dict[int, str]) -> None:
        self.force({})
        self.outcomes.forced_errors.update(errors)

    def branch(self) -> None:
        """Discards what was recorded after this position."""
        position = self.position
        self.outcomes.forget_from(self.run.state.choice_count)
        if self._forced_at > position:
            self.outcomes.forced.clear()
            self.outcomes.forced_errors.clear()
        self._due, self._affordable = 0, min(self._affordable, position)
        self.checkpoints.drop_after(position)
        self._changes = {k: changes for k, changes in self._changes.items() if k <= position}
        del self.depths[position + 1 :], self.events[position + 1 :], self.resumed[position + 1 :]

    def _work(self, position: int) -> int:
        return position + self.events[position]

    def _mark(self, run: Execution) -> None:
        self.depths.append(run.frame.depth)
        self.events.append(run.event_count)
        self.resumed.append(run.place.is_resumed)

    def _do(self, run: Execution, action: Callable[[Execution], None]) -> None:
        collapses, last = run.state.choice_count, run.event_count - 1
        action(run)
        if run.state.choice_count != collapses:
            for refusal in self.outcomes.record(run, last):
                self._warn(refusal)

    def _redo(self, run: Execution, position: int) -> None:
        collapses = run.state.choice_count
        _next_statement(run)
        if run.state.choice_count != collapses:
            self.outcomes.replay(run, self.events[position] - 1)
        for change in self._changes.get(position + 1, ()):
            change.apply(run)
            self.outcomes.replay(run, self.events[position] - 1)

    def _restored(self, position: int) -> Execution:
        checkpoint = self.checkpoints.at_or_before(position)
        run = checkpoint.run.copy()
        for now in range(checkpoint.position, position):
            self._redo(run, now)
        return run

    def _checkpoint_if_due(self, run: Execution) -> Execution:
        work, kept = self._work(self.position), self.checkpoints.at_or_before(self.position).work
        gap = min(allowed_gap(kept), LONGEST_GAP)
        if work - kept >= gap:
            run, kept = self._checkpoint(run, self.position), work
        self._due = kept + gap
        return run

    def _simulates(self, position: int) -> bool:
        return not self._gave_up or position <= self._affordable

    def _checkpoint(self, run: Execution, position: int) -> Execution:
        """Gives the execution to go on with. Simulation is tried on a copy, since giving up empties an engine."""
        work = self._work(position)
        if self._simulates(position):
            twin, backlog = run.copy(), work - self.checkpoints.at_or_before(position).work
            is_safe = run.state.is_narrow or position <= self._affordable
            try:
                with self.interrupter.within(math.inf if is_safe else _PATIENCE + _PATIENCE_PER_WORK * backlog):
                    twin.state.catch_up()
                run = twin
            except (BeyondEngine, OutOfTime):
                self._affordable, self._gave_up = min(self._affordable, position - 1), True
        self.checkpoints.add(position, work, run, self._simulates(position))
        return run


def _next_statement(run: Execution) -> None:
    run.step()
    _skip_silent(run)


def _skip_silent(run: Execution) -> None:
    while (type(run.statement) in SILENT and not _adds_noise(run)) or run.statement in run.program.unseen_steps:
        run.step()


def _adds_noise(run: Execution) -> bool:
    """Whether the next statement is a line of nothing but noise, and the run has asked for that."""
    noise = run.statement.noise if isinstance(run.statement, s.Directive) else None
    if noise is None or run.options.noise is None:
        return False
    return bool(noise.paulis) and not noise.is_heralded and noise.chain != "else"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A copy of the run at a position. `work` counts the statements and events before it. Change only copies of it.

    It is `simulated` if no gate before it is still waiting to run.
    """

    position: int
    work: int
    run: Execution
    memory: int
    simulated: bool


def allowed_gap(work: int) -> float:
    return max(LEAST_GAP, work * _SHARE)


class Checkpoints:
    """The checkpoints, in order and within a memory budget. The one at the start of the program is never dropped."""

    def __init__(self, start: Execution) -> None:
        self._kept = [Checkpoint(0, 0, start, 0, True)]
        self._max_memory = start.limits.max_memory

    @property
    def memory(self) -> int:
        return sum(checkpoint.memory for checkpoint in self._kept)

    def at_or_before(self, position: int) -> Checkpoint:
        return self._kept[self._count_until(position) - 1]

    def simulated_before(self, position: int) -> Checkpoint:
        return next(each for each in reversed(self._kept[: self._count_until(position)]) if each.simulated)

    def add(self, position: int, work: int, run: Execution, simulated: bool) -> None:
        """Replaces the one at that position, if any."""
        place, memory = self._count_until(position), run.state.memory
        first = place - 1 if self._kept[place - 1].position == position else place
        checkpoint = Checkpoint(position, work, run.copy(), memory if first else 0, simulated or not first)
        self._kept[first:place] = [checkpoint]
        # The live state needs room for itself and for an engine's working copies.
        budget = min(self._max_memory // 4, self._max_memory - 3 * memory, max(_AMPLE_BYTES, 8 * memory))
        while len(self._kept) > _MOST or self.memory > max(budget, 0):
            del self._kept[min(range(1, len(self._kept)), key=lambda k: self._worth(k, work))]

    def drop_after(self, position: int) -> None:
        del self._kept[self._count_until(position) :]

    def _count_until(self, position: int) -> int:
        return bisect_right(self._kept, position, key=lambda checkpoint: checkpoint.position)

    def _worth(self, place: int, now: int) -> float:
        """The gap that dropping one would leave, against the gap that is bearable there: less near the user."""
        kept = self._kept
        work = kept[place].work
        following = kept[place + 1].work if place + 1 < len(kept) else max(now, work) + allowed_gap(work)
        return (following - kept[place - 1].work) / min(allowed_gap(work), LEAST_GAP + abs(now - work))
