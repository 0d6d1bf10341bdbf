"""Copies of an execution to go back to, within a memory budget."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass

from qdebug.runtime.interpreter import Execution

# A checkpoint is due after this share of all the work before it, so going back costs that share of the run.
_SHARE = 1 / 48
LEAST_GAP, LONGEST_GAP = 48, 1536
_MOST = 400
_AMPLE_BYTES = 512 << 20


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """`work` counts the statements and events before it. `run` is never changed: copy it.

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
    """In order of position. The first, at the start of the program, is never dropped."""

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
