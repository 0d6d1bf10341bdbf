"""Following the paths of a program. A path forks at a choice, such as a measurement whose outcome something needs.

A policy says which outcomes to follow: `Exact` all of them, `Sampled` those that a number of shots take, and `Forced`
one that is given. Paths that reach the same point with the same state and the same variables go on as one.
"""

from __future__ import annotations

import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from qdebug.engines.interface import IMPOSSIBLE
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import Diagnostic, LimitError, QdebugError
from qdebug.runtime.backend import Chooser, OutcomeNeeded, likeliest
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Choice, Collapse, Odds, Outcome

if TYPE_CHECKING:
    from random import Random

# Paths less likely than this wait until all others are done, and have a budget of their own, as large as theirs.
RARE_PATH = 1e-9
# How much probability may stay unfollowed once the budget is spent. A loop that repeats until success leaves some.
NEGLIGIBLE = 1e-6
# Rare paths may also run only this many operations for each path of the budget, plus twice as many as the others did.
_RARE_OPERATIONS = 100
# Paths with states up to this size advance together, so that those that meet again can be merged.
_MERGEABLE_BYTES = 1 << 18
# Shots have no budget of paths to save, so they stop merging after this many misses, or with this many waiting.
_MOST_MISSES = 24
# `is_worth_going_on` is asked after this many forks, and again each time that their number has grown fourfold.
_PATIENCE = 1000

# The outcomes to follow, in order, each with its part of the path's weight.
Shares = dict[int, float]


class Policy(ABC):
    """Says which outcomes to follow. `weight` is that of the path at the start."""

    weight: float = 1.0

    @abstractmethod
    def shares(self, choice: Choice, odds: Odds, weight: float) -> Shares:
        """Divides a path's weight among the outcomes to follow."""


class Exact(Policy):
    """Every possible outcome, weighted by its probability.

    Past the budget, which is `most_paths` or else the limit `max_paths`, one outcome is drawn and the rest are gaps.
    So are those of a path less likely than `floor`; the default is near the least that a float can hold.
    """

    def __init__(self, most_paths: int | None = None, floor: float = 1e-280) -> None:
        self.most_paths, self.floor = most_paths, floor

    def shares(self, choice: Choice, odds: Odds, weight: float) -> Shares:
        least = min(self.floor, IMPOSSIBLE)
        return {value: weight * probability for value, probability in enumerate(odds) if probability > least}


class Sampled(Policy):
    """Follows the outcomes that some shots take.

    A path's weight is its number of shots, which run together for as long as their outcomes are the same.
    """

    def __init__(self, shots: int, seed: int) -> None:
        self.weight, self.random = shots, np.random.default_rng(seed)

    def shares(self, choice: Choice, odds: Odds, weight: float) -> Shares:
        if weight == 1:
            return {drawn(odds, self.random.random()): 1}
        shots = self.random.multinomial(int(weight), odds).tolist()
        # The smallest share is advanced last and so forks first, which keeps few states waiting.
        return dict(sorted(((value, n) for value, n in enumerate(shots) if n), key=lambda share: -share[1]))


class Forced(Policy):
    """One path: the outcomes in `script`, by their choices' ordinals, and else those that `otherwise` picks.

    `choose` can also be given to a backend directly, by a caller that steps one execution itself.
    """

    def __init__(self, script: Mapping[int, int], otherwise: Chooser = likeliest) -> None:
        self.script, self._otherwise = script, otherwise

    def choose(self, choice: Choice, odds: Odds) -> int:
        value = self.script.get(choice.ordinal)
        if value is not None and value < len(odds) and odds[value]:
            return value
        return self._otherwise(choice, odds)

    def shares(self, choice: Choice, odds: Odds, weight: float) -> Shares:
        return {self.choose(choice, odds): weight}


def drawn(odds: Odds, uniform: float) -> int:
    """The outcome that a random number from [0, 1) stands for."""
    if odds[0] and uniform >= 1 - odds[0]:
        return 0
    for value in range(len(odds) - 1, 0, -1):
        uniform -= odds[value]
        if uniform < 0:
            return value
    return 0 if odds[0] else odds.index(max(odds))


@dataclass(slots=True, eq=False, repr=False)
class Path:
    """One sequence of outcomes. `probability` is theirs, and `weight` is what the path stands for under its policy.

    Under `Exact` that is its probability plus that of the outcomes which were passed over on the way.
    """

    execution: Execution
    probability: float = 1.0
    weight: float = 1.0
    waited_at: Time | None = None


class Gap(NamedTuple):
    """Probability that was not followed after `time`: passed over for lack of budget, or stopped by `error`.

    A gap that `repeats` is a rare path in a loop that is just as it was on an earlier turn. It hides nothing new.
    """

    time: Time
    probability: float
    error: QdebugError | None = None
    repeats: bool = False

    @property
    def top_index(self) -> int:
        """The index of the top-level statement that was under way."""
        return self.time[1]


@dataclass(slots=True, eq=False, repr=False)
class _Fork:
    """A path that waits to take `shares` of an outcome. Without `needed`, it only waits for others."""

    path: Path
    needed: OutcomeNeeded | None
    shares: Shares = field(default_factory=dict)
    key: tuple[Time, Hashable] | None = None
    is_done: bool = False


class Explorer:
    """Follows the paths of a program.

    Call `explore`. Subclasses say what to do along each path, in `follow`, and may narrow which outcomes matter.

    `start` is for an execution with another backend, or one that is under way. Afterwards `gaps` has what was not
    followed, `sampled` says that the budget ran out, and `met_chance` that the program has more than one path.
    """

    def __init__(
        self, program: Program, options: Options, start: Execution | None = None, policy: Policy | None = None
    ) -> None:
        self.program, self.options = program, options
        self.start = start or Execution(program, options)
        self.policy = policy or Exact()
        self.gaps: list[Gap] = []
        self.paths = 1
        self.sampled = False
        self.met_chance = False
        self.stopped = False
        self.stops_at_error = self.stops_at_sampling = False
        self._warnings = self.start.warnings
        self._exact = self.policy if isinstance(self.policy, Exact) else None
        self._most_paths = (self._exact and self._exact.most_paths) or options.limits.max_paths
        self._waiting: list[tuple[tuple[object, ...], _Fork]] = []
        self._by_key: dict[Hashable, _Fork] = {}
        self._order = count()
        self._shares: Shares = {}
        self._forked_in_while = False
        self._rare_forks = self._rare_paths = self._misses = 0
        self._rare_work_left: float = _RARE_OPERATIONS * self._most_paths
        self._left_by_draws = 0.0
        self._floor = self._exact.floor if self._exact else 0.0
        self._noisy_below = 0.0
        self._errors: dict[Hashable, QdebugError] = {}
        self._earliest_draw: Time = ()
        self._earlier_turns: set[Hashable] = set()

    def follow(self, path: Path) -> None:
        """Runs a path to its end. It is called again, on each side, after a choice interrupts it."""
        execution = path.execution
        while execution.statement is not None:
            execution.stride()

    def matters(self, execution: Execution) -> bool:
        """Whether each outcome that is needed now must be followed; if not, one is drawn."""
        return True

    def is_dead(self, name: str, element: int | None, execution: Execution) -> bool:
        """Whether an element of a global variable, or for None all of it, can be left out when paths are compared."""
        return False

    def merge_key(self, execution: Execution, needed: Choice | None) -> Hashable | None:
        """Paths at the same point with equal keys go on as one, with the trace of the first. None keeps one apart."""
        backend = execution.backend
        quantum = backend.fingerprint(frozenset(q for q in backend.touched if self._is_dead_qubit(q, execution)))
        if quantum is None:
            return None
        held, name_of = quantum

        def outcome_key(collapse: Collapse) -> Hashable:
            known = backend.outcomes.get(collapse)
            return ("waiting", name_of(collapse)) if known is None else known.value

        classical = execution.classical_key(outcome_key, lambda name, element: self.is_dead(name, element, execution))
        return len(execution.qubits), held, needed and name_of(needed), classical

    def _is_dead_qubit(self, qubit: int, execution: Execution) -> bool:
        register = execution.qubits.register_of(qubit)
        named = execution.global_variables.get(register.name)
        if named is None or named.value != register.qubits:
            return False
        return self.is_dead(register.name, qubit - register.start, execution)

    def is_worth_going_on(self, earliest: Time) -> bool:
        """Asked now and then in a long exploration. All that comes before `earliest` is done on every path."""
        return True

    def waits_for_others(self, path: Path) -> bool:
        """Whether the path stops here, to be merged with others that come; `follow` must then return.

        A loop that seldom succeeds is left at each turn by a path that may never fork again, and so never be merged.
        """
        if not self._forked_in_while or self.sampled:
            return False
        is_crowded = 2 * self.paths > self._most_paths or self._is_rare(path)
        if not is_crowded or path.waited_at == path.execution.time:
            return False
        path.waited_at = path.execution.time
        self._wait(_Fork(path, None))
        return True

    def gives_up_as_noise(self, path: Path) -> bool:
        """Ask before blaming the program for what a path shows. If true, it is now a gap and `follow` must return.

        A long run of unlikely outcomes can favour a rounding error over the true state, until only the error is left.
        """
        if not self._is_rare(path):
            return False
        if path.probability >= self._noisy_below:
            if not path.execution.backend.is_made_by_rounding():
                return False
            self._noisy_below = self._floor = path.probability
        return self.gives_up_if_rare(path)

    def gives_up_if_rare(self, path: Path) -> bool:
        """Call this for a path that gets no further. If it is rare, it becomes a gap, and the answer is true."""
        if self._is_rare(path):
            self.gaps.append(Gap(path.execution.time, path.probability))
        return self._is_rare(path)

    @property
    def warnings(self) -> list[Diagnostic]:
        return list(self._warnings.values())

    @property
    def errors(self) -> list[QdebugError]:
        """The errors that paths stopped at, one for each place and kind."""
        return list(self._errors.values())

    @property
    def covered(self) -> float:
        return max(0.0, 1 - sum(gap.probability for gap in self.gaps))

    def unfollowed_before(self, index: int) -> list[Gap]:
        """The gaps, however unlikely, from which a path could have reached the top-level statement at `index`."""
        return [gap for gap in self.gaps if not gap.repeats and gap.top_index <= index]

    def explore(self) -> None:
        """Follows every path that the policy asks for. It ends early once `stopped` is set."""
        self._advance(Path(self.start, weight=self.policy.weight))
        forks, patience = 0, _PATIENCE
        while self._waiting and not self.stopped:
            forks += 1
            if forks == patience:
                patience *= 4
                if not self.is_worth_going_on(min(fork.path.execution.time for _, fork in self._waiting)):
                    self.sampled = True
                    break
            fork = heapq.heappop(self._waiting)[1]
            if fork.is_done:
                continue
            fork.is_done = True
            self._by_key.pop(fork.key, None)
            sides = self._sides(fork)[::-1]
            while sides and not self.stopped:
                self._advance(sides.pop())
            self._abandon(sides)
        self._abandon([fork.path for fork in dict.fromkeys(fork for _, fork in self._waiting) if not fork.is_done])

    def explore_or_raise(self) -> None:
        """As `explore`, but raises the first error that a path stops at."""
        self.explore()
        if self._errors:
            raise self.errors[0]

    def _abandon(self, paths: list[Path]) -> None:
        cause = self.gaps[-1].error if self.gaps else None
        self.gaps += [Gap(path.execution.time, path.probability, cause) for path in paths]

    def _advance(self, path: Path) -> None:
        execution, is_rare, before = path.execution, self._is_rare(path), path.execution.operations
        execution.backend.choose = partial(self._choose, path)
        try:
            try:
                self.follow(path)
            except OutcomeNeeded as needed:
                self._wait(_Fork(path, needed.with_traceback(None), self._shares))
        except QdebugError as error:
            self._stop_at(path, error)
        work = (execution.operations - before) * (1 + execution.backend.memory // _MERGEABLE_BYTES)
        self._rare_work_left += -work if is_rare else 2 * work

    def _stop_at(self, path: Path, error: QdebugError) -> None:
        kind, is_limit = (error.diagnostics[0].code, error.diagnostics[0].span), isinstance(error, LimitError)
        # A limit ends the budget of the rare paths, but a loop that does not end is a fault on any path.
        if is_limit and kind[0] != "max-iterations" and self.gives_up_if_rare(path):
            self._rare_work_left = -math.inf
            return
        if not is_limit and kind not in self._errors and self.gives_up_as_noise(path):
            return
        self._errors.setdefault(kind, error)
        self.gaps.append(Gap(path.execution.time, path.probability, error))
        # Other paths would only reach the same limit again, slowly.
        self.stopped |= self.stops_at_error or is_limit

    @cached_property
    def _random(self) -> Random:
        from random import Random

        return Random(self.options.seed)

    def _is_rare(self, path: Path) -> bool:
        return self._exact is not None and path.probability < RARE_PATH

    def _is_rare_fork(self, path: Path, odds: Odds, shares: Shares) -> bool:
        """Whether every path that it adds is rare."""
        return self._exact is not None and sum(path.probability * odds[value] >= RARE_PATH for value in shares) <= 1

    def _may_fork(self, path: Path, odds: Odds, shares: Shares) -> bool:
        if self._exact is None:
            return True
        if not self._is_rare_fork(path, odds, shares):
            return self.paths - self._rare_paths + len(shares) - 1 <= self._most_paths
        if self._left_by_draws > NEGLIGIBLE or self._rare_work_left < 0:
            return False
        # Merging gives paths back, so it is forks that are counted: a loop's rare turns would otherwise never end.
        return self._rare_forks + 1 < self._most_paths and path.probability >= self._floor

    def _choose(self, path: Path, choice: Choice, odds: Odds) -> int:
        self.met_chance = True
        if not self.matters(path.execution):
            return drawn(odds, self._random.random())
        shares = self.policy.shares(choice, odds, path.weight)
        if len(shares) == 1:
            (value,) = shares
            path.probability *= odds[value]
            return value
        if not self._may_fork(path, odds, shares):
            return self._draw_one(path, odds)
        self._shares = shares
        raise OutcomeNeeded(choice, odds)

    def _draw_one(self, path: Path, odds: Odds) -> int:
        value = drawn(odds, self._random.random())
        # A path leaves a gap at every draw. Those that add no probability are kept only if they are the earliest.
        if path.probability > 1e-18 or not self.sampled or path.execution.time < self._earliest_draw:
            time = path.execution.time
            self._earliest_draw = min(time, self._earliest_draw) if self.sampled else time
            self.gaps.append(Gap(time, path.probability * (sum(odds[:value]) + sum(odds[value + 1 :]))))
        self._left_by_draws += path.probability * (1 - odds[value])
        path.probability *= odds[value]
        self.sampled = True
        self.stopped |= self.stops_at_sampling and self._left_by_draws > NEGLIGIBLE
        return value

    def _wait(self, fork: _Fork) -> None:
        execution, backend = fork.path.execution, fork.path.execution.backend
        backend.prepare_to_fork()
        is_small = backend.memory <= _MERGEABLE_BYTES
        merges = is_small and (self._exact is not None or max(self._misses, len(self._waiting)) < _MOST_MISSES)
        if merges and self.paths > 1:
            future = self.merge_key(execution, fork.needed.choice if fork.needed else None)
            fork.key = None if future is None else (execution.time, future)
        if fork.key is not None and (twin := self._by_key.setdefault(fork.key, fork)) is not fork:
            self._merge(twin, fork)
            return
        self._misses += 1
        if not is_small and 4 * self._waiting_memory() > execution.limits.max_memory:
            backend.release()
        self._queue(fork, in_step=merges)

    def _waiting_memory(self) -> int:
        return sum(fork.path.execution.backend.memory for _, fork in self._waiting)

    def _queue(self, fork: _Fork, in_step: bool) -> None:
        """Paths that may merge advance in step. The others go depth first, so that few states are held at a time."""
        place = (1, fork.path.execution.time, next(self._order)) if in_step else (0, -next(self._order))
        heapq.heappush(self._waiting, ((self._is_rare(fork.path), *place), fork))

    def _merge(self, kept: _Fork, other: _Fork) -> None:
        was_rare = self._is_rare(kept.path)
        kept.path.probability += other.path.probability
        kept.path.weight += other.path.weight
        for value, weight in other.shares.items():
            kept.shares[value] = kept.shares.get(value, 0) + weight
        self.paths -= 1
        if self._rare_paths and (was_rare or self._is_rare(other.path)):
            self._rare_paths -= 1
        self._misses = 0
        if was_rare and not self._is_rare(kept.path):
            self._queue(kept, in_step=True)

    def _sides(self, fork: _Fork) -> list[Path]:
        """The paths that a fork becomes."""
        if self._rare_work_left < 0 and self.gives_up_if_rare(fork.path):
            return []
        if fork.needed is None:
            return [fork.path]
        path, choice, odds = fork.path, fork.needed.choice, fork.needed.odds
        if self._repeats_earlier_turn(fork):
            self.gaps.append(Gap(path.execution.time, path.probability, repeats=True))
            return []
        if not self._may_fork(path, odds, fork.shares):
            value = self._draw_one(path, odds)
            path.execution.backend.decide(choice, Outcome(value, odds[value]))
            return [path]
        self.paths += len(fork.shares) - 1
        if self._is_rare_fork(path, odds, fork.shares):
            self._rare_forks += 1
            self._rare_paths += len(fork.shares) - 1
        self._forked_in_while |= self._exact is not None and path.execution.is_in_while
        executions = [path.execution, *(path.execution.copy() for _ in range(len(fork.shares) - 1))]
        sides = []
        for execution, (value, weight) in zip(executions, fork.shares.items(), strict=True):
            execution.backend.decide(choice, Outcome(value, odds[value]))
            sides.append(Path(execution, path.probability * odds[value], weight))
        return sides

    def _repeats_earlier_turn(self, fork: _Fork) -> bool:
        """Whether a rare path is just as it was on an earlier turn of a loop, which ends a repeat-until-success.

        Likelier paths go on regardless, as their weights add up.
        """
        if fork.key is None or not self._is_rare(fork.path) or not fork.path.execution.is_in_while:
            return False
        key = fork.path.execution.time_in_any_turn, fork.key[1]
        if key in self._earlier_turns:
            return True
        self._earlier_turns.add(key)
        return False
