"""Following every measurement path of a program, within a budget."""

from __future__ import annotations

import heapq
import random
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count

from qdebug.language.program.program import Program
from qdebug.language.program.statements import While
from qdebug.language.source.diagnostics import Diagnostic, LimitError, QdebugError
from qdebug.runtime.interpreter import Execution, Time
from qdebug.runtime.merging import future_key
from qdebug.runtime.options import Options
from qdebug.runtime.state import OutcomeNeeded
from qdebug.runtime.trace import Collapse, Outcome

# A path less likely than this forks no more.
RARE_PATH = 1e-9
# About what a full budget of rare paths leaves out. A loop that repeats until success always leaves something.
NEGLIGIBLE = 1e-6
# Paths with states up to this size advance together, so that those that meet again can be merged.
_MERGEABLE_BYTES = 1 << 18


@dataclass(slots=True, eq=False)
class Path:
    """`probability` is that of the outcomes followed. `weight` adds the alternatives that sampling passed over."""

    execution: Execution
    probability: float = 1.0
    weight: float = 1.0
    waited_at: Time | None = None


@dataclass(frozen=True, slots=True)
class Gap:
    """Probability that was not followed after `time`: passed over by sampling, or stopped by `error`."""

    time: Time
    probability: float
    error: QdebugError | None = None


@dataclass(slots=True, eq=False)
class _Fork:
    """Without `needed`, the path only waits for others."""

    path: Path
    needed: OutcomeNeeded | None
    key: Hashable | None


class Explorer:
    """Subclasses say what to do along each path, in `follow`, and may narrow which outcomes matter.

    Paths that reach the same point with the same state and the same variables go on as one.
    """

    def __init__(self, program: Program, options: Options, start: Execution | None = None) -> None:
        self.program, self.options = program, options
        self.gaps: list[Gap] = []
        self.paths = 1
        self.sampled = False
        self.passed_over = False
        self.stopped = False
        self.start = start or Execution(program, options)
        self._warnings = self.start.warnings
        self._waiting: list[tuple[tuple[object, ...], _Fork]] = []
        self._by_key: dict[Hashable, _Fork] = {}
        self._order = count()
        self._forked_in_while = False

    def follow(self, path: Path) -> None:
        """Runs a path to its end. It is called again, on each side, after an outcome interrupts it."""
        execution = path.execution
        while execution.statement is not None:
            execution.step()

    def matters(self, execution: Execution) -> bool:
        """Whether each outcome that is needed now must be followed; if not, one is drawn."""
        return True

    def is_dead(self, name: str, element: int | None, execution: Execution) -> bool:
        """Whether an element of a global variable, or for None all of it, can be left out when paths are compared."""
        return False

    def merge_key(self, execution: Execution, needed: Collapse) -> Hashable | None:
        """Paths with equal keys go on as one."""
        return future_key(execution, needed, self.is_dead)

    def waits_for_others(self, path: Path) -> bool:
        """Whether the path stops here, to be merged with others that come; `follow` must then return.

        A loop that seldom succeeds is left at each turn by a path that may never fork again, and so never be merged.
        """
        is_crowded = self._forked_in_while and not self.sampled and 2 * self.paths > self.options.limits.max_paths
        if not is_crowded or path.waited_at == path.execution.time:
            return False
        path.waited_at = path.execution.time
        self._wait(path, None)
        return True

    @property
    def warnings(self) -> list[Diagnostic]:
        return list(self._warnings.values())

    @property
    def errors(self) -> list[QdebugError]:
        """One for each place and kind."""
        errors = [gap.error for gap in self.gaps if gap.error]
        return list({(each.diagnostics[0].code, each.diagnostics[0].span): each for each in reversed(errors)}.values())

    @property
    def covered(self) -> float:
        return max(0.0, 1 - sum(gap.probability for gap in self.gaps))

    def explore(self) -> None:
        """Ends early once `stopped` is set."""
        self._advance(Path(self.start))
        while self._waiting and not self.stopped:
            fork = heapq.heappop(self._waiting)[1]
            self._by_key.pop(fork.key, None)
            sides = self._sides(fork)
            while sides and not self.stopped:
                self._advance(sides.pop())
            self._abandon(sides)
        self._abandon([fork.path for _, fork in self._waiting])

    def _abandon(self, paths: list[Path]) -> None:
        cause = self.gaps[-1].error if self.gaps else None
        self.gaps += [Gap(path.execution.time, path.probability, cause) for path in paths]

    def _advance(self, path: Path) -> None:
        path.execution.state.choose = partial(self._choose, path)
        try:
            try:
                self.follow(path)
            except OutcomeNeeded as needed:
                self._wait(path, needed)
        except QdebugError as error:
            self.gaps.append(Gap(path.execution.time, path.probability, error))
            # Other paths would only reach the same limit again, slowly.
            self.stopped |= isinstance(error, LimitError)

    @cached_property
    def _random(self) -> random.Random:
        return random.Random(self.options.seed)

    def _may_fork(self, path: Path) -> bool:
        return self.paths < self.options.limits.max_paths and path.probability >= RARE_PATH

    def _choose(self, path: Path, collapse: Collapse, probability_of_one: float) -> int:
        if not self.matters(path.execution):
            self.passed_over = True
            return int(self._random.random() < probability_of_one)
        if self._may_fork(path):
            raise OutcomeNeeded(collapse, probability_of_one)
        return self._sample(path, probability_of_one)

    def _sample(self, path: Path, probability_of_one: float) -> int:
        value = int(self._random.random() < probability_of_one)
        kept = probability_of_one if value else 1 - probability_of_one
        if path.probability > 1e-18:
            self.gaps.append(Gap(path.execution.time, path.probability * (1 - kept)))
        path.probability *= kept
        self.sampled = True
        return value

    def _wait(self, path: Path, needed: OutcomeNeeded | None) -> None:
        execution, state = path.execution, path.execution.state
        if state.is_narrow:
            state.catch_up()
        small = state.memory <= _MERGEABLE_BYTES
        key = None
        if small and self.paths > 1:
            key = self.merge_key(execution, needed.collapse) if needed else future_key(execution, None, self.is_dead)
        if key is not None and key in self._by_key:
            twin = self._by_key[key].path
            twin.probability += path.probability
            twin.weight += path.weight
            self.paths -= 1
            return
        if not small and sum(f.path.execution.state.memory for _, f in self._waiting) * 4 > execution.limits.max_memory:
            state.release()
        fork = _Fork(path, needed, key)
        if key is not None:
            self._by_key[key] = fork
        # Large states go depth first, so that few are held at a time.
        rank = (1, execution.time, next(self._order)) if small else (0, -next(self._order))
        heapq.heappush(self._waiting, (rank, fork))

    def _sides(self, fork: _Fork) -> list[Path]:
        """The paths that a fork becomes, the one to follow first last."""
        if fork.needed is None:
            return [fork.path]
        path, collapse, one = fork.path, fork.needed.collapse, fork.needed.probability_of_one
        odds = (1 - one, one)
        if not self._may_fork(path):
            value = self._sample(path, one)
            path.execution.state.decide(collapse, Outcome(value, odds[value]))
            return [path]
        self.paths += 1
        self._forked_in_while |= _is_in_while(path.execution)
        sides = []
        for value, execution in ((1, path.execution.copy()), (0, path.execution)):
            execution.state.decide(collapse, Outcome(value, odds[value]))
            sides.append(Path(execution, path.probability * odds[value], path.weight * odds[value]))
        return sides


def _is_in_while(execution: Execution) -> bool:
    under_way = (execution.statement, *(cursor.statement for cursor in execution.stack[:-1]))
    return any(isinstance(statement, While) for statement in under_way)
