"""Screening edits in a wide program whose state has few terms, as in an adder, a memory or a W state.

Many edits share one table of terms. Extra qubits, with negative numbers, say which edit each term belongs to.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine
from qdebug.engines.sparse.terms import Terms
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals
from qdebug.language.gates.table import standard_gate
from qdebug.repair.budget import Budget
from qdebug.repair.failing_path import FailingPath
from qdebug.repair.outline import Slot
from qdebug.repair.propose.candidates import Attempt
from qdebug.repair.recording import Check, GapMark, PathStep, TakenOutcome

_MOST_TERMS = 512
_TERMS_AT_ONCE, _EDITS_AT_ONCE = 2048, 128
_EDIT_WORK, _LITTLE_WORK = 300, 1000


class TooManyTerms(Exception):
    pass


class SparseScreen:
    """Runs the failing path from each edit on, and judges its `assert-eq`s. The path must have a `goal`."""

    def __init__(self, path: FailingPath, budget: Budget) -> None:
        """Raises `TooManyTerms`."""
        assert path.goal is not None
        self._path, self._budget, self._goal = path, budget, path.goal
        self._starts = cache(path.starts)
        self._before = _states_at_marks(Terms.of({0: 1}, ()), dict(enumerate(path.steps)))
        self._expected = {
            position: _expected_terms(step)
            for position, step in enumerate(path.steps)
            if isinstance(step, Check) and step.claim.goal
        }
        self._share = min(_EDITS_AT_ONCE, _TERMS_AT_ONCE // max(map(len, self._before.values())))
        self._work = 30 * sum(isinstance(step, Gate) for step in path.steps) / self._share
        self._wanted: dict[int, Terms] = {}
        with suppress(TooManyTerms):
            self._wanted = self._run_backwards()

    @property
    def work_per_edit(self) -> float:
        repeats = len(self._before) / len(self._path.positions)
        return _EDIT_WORK * repeats + (self._work / 2 if len(self._wanted) < len(self._before) / 2 else 0)

    def is_quick(self, slot: Slot) -> bool:
        return self._has_short_cut(slot) or (self._work < _LITTLE_WORK and len(self._starts(slot)) == 1)

    def run(self, attempts: Sequence[Attempt]) -> tuple[Reals, Reals]:
        """For each, the sum of its infidelities, and the position of the first that is too great.

        That is the length of the path if there is none, 0 if the edit is an error, and NaN if the screen cannot tell.
        The sum is only of use for an attempt with angles: others are not followed past a failure.
        """
        losses, failures = np.full(len(attempts), math.inf), np.full(len(attempts), math.nan)
        starts = [self._starts(candidate.slot) for candidate, _ in attempts]
        known = sorted((k for k in range(len(attempts)) if starts[k]), key=lambda k: starts[k][0])
        quick = [k for k in known if self._has_short_cut(attempts[k][0].slot)]
        # These share few of the path's gates, and each edit costs less in a small table.
        few = max(1, self._share // 8)
        for first in range(0, len(quick), few):
            chosen = quick[first : first + few]
            losses[chosen], failures[chosen] = self._run_share([attempts[k] for k in chosen], starts[chosen[-1]][0])
        rest = [k for k in known if not failures[k] <= self._goal]
        for first in range(0, len(rest), self._share):
            chosen = rest[first : first + self._share]
            losses[chosen], failures[chosen] = self._run_share([attempts[k] for k in chosen])
        return losses, failures

    def _has_short_cut(self, slot: Slot) -> bool:
        """Whether the state right after the edit tells if the goal is met."""
        first, *later = self._starts(slot) or [-1]
        return first in self._wanted and all(position > self._goal for position in later)

    def _run_backwards(self) -> dict[int, Terms]:
        """The state that would meet the goal, at each gap back to where other qubits come into play."""
        targets, steps = self._check(self._goal).claim.targets, {}
        for position in reversed(range(self._goal)):
            step = self._path.steps[position]
            if isinstance(step, TakenOutcome) or (isinstance(step, Gate) and not set(targets).issuperset(step.qubits)):
                break
            steps[position] = step.inverse() if isinstance(step, Gate) else step
        return _states_at_marks(Terms.of(self._expected[self._goal], targets), steps)

    def _run_share(self, attempts: Sequence[Attempt], cut: int | None = None) -> tuple[Reals, Reals]:
        """With `cut`, only the goal is judged, from the state at that position."""
        end = len(self._path.steps)
        edits: dict[int, list[int]] = defaultdict(list)
        for number, (candidate, _) in enumerate(attempts):
            for position in self._starts(candidate.slot):
                edits[position].append(number)
        batch = _SparseBatch(self._before[min(edits)], len(attempts))
        losses, failures = np.zeros(len(attempts)), np.full(len(attempts), float(end))

        def judge(position: int, expected: Mapping[int, complex]) -> None:
            claim = self._check(position).claim
            assert claim.goal
            loss = batch.losses(claim.targets, expected)
            losses[:] += loss
            failures[(loss > claim.goal.allowed_loss) & (failures == end)] = position
            failures[np.isnan(loss) & (failures == end)] = math.nan

        for position in range(min(edits), end if cut is None else cut + 1):
            step = self._path.steps[position]
            if isinstance(step, GapMark):
                for number in edits.get(position, ()):
                    candidate, angles = attempts[number]
                    if failures[number] != end and not angles:
                        continue
                    self._budget.spend(_EDIT_WORK)
                    gates = candidate.correction(step, angles)
                    if gates is None:
                        losses[number], failures[number] = math.inf, 0
                    batch.apply(gates or (), only=number)
            elif position in self._expected and cut is None:
                judge(position, self._expected[position])
            elif not isinstance(step, Check):
                self._budget.spend(30)
                batch.apply([step])
        if cut is not None:
            judge(self._goal, self._wanted[cut].as_dict(self._check(self._goal).claim.targets))
        return np.nan_to_num(losses, nan=math.inf, posinf=math.inf), failures

    def _check(self, position: int) -> Check:
        check = self._path.steps[position]
        assert isinstance(check, Check)
        return check


class _SparseBatch:
    """Copies of one state. A copy is dropped if it grows too many terms or cannot take an outcome."""

    def __init__(self, start: Terms, count: int) -> None:
        self._count, self._labels = count, [-1 - place for place in range((count - 1).bit_length())]
        self._terms = start.copy()
        self._terms.absorb(Terms.of(dict.fromkeys(range(count), count**-0.5), self._labels))

    def apply(self, steps: Sequence[Gate | TakenOutcome], only: int | None = None) -> None:
        """To all copies, or gates to `only` one."""
        terms = self._terms
        for step in steps:
            if only is not None and isinstance(step, Gate):
                zeros = (label for place, label in enumerate(self._labels) if not only >> place & 1)
                step = replace(step, controls=(*step.controls, *self._labels), negated=(*step.negated, *zeros))
            if len(terms):
                _advance(terms, step)
            if len(terms) > _TERMS_AT_ONCE:
                owners = terms.values(self._labels)
                if not (is_small := np.bincount(owners)[owners] <= _MOST_TERMS).all():
                    terms.keep(np.flatnonzero(is_small), terms.amplitudes[is_small])

    def losses(self, targets: Sequence[int], expected: Mapping[int, complex]) -> Reals:
        """The infidelity of each copy, or NaN if it was dropped."""
        terms = self._terms
        if not len(terms):
            return np.full(self._count, math.nan)
        owners = terms.values(self._labels)
        overlaps, examples = terms.overlaps(targets, expected)
        weights = np.bincount(owners, np.abs(terms.amplitudes) ** 2, self._count)
        fidelities = np.bincount(owners[examples], np.abs(overlaps) ** 2, self._count)
        return np.asarray(1 - fidelities / np.where(weights > IMPOSSIBLE, weights, math.nan))


def _advance(terms: Terms, step: Gate | TakenOutcome) -> None:
    if isinstance(step, Gate):
        terms.apply(step)
        return
    kept = np.flatnonzero(terms.matching({step.qubit: step.value}))
    terms.keep(kept, terms.amplitudes[kept])
    if step.is_reset and step.value:
        terms.apply(standard_gate("x", step.qubit))


def _states_at_marks(state: Terms, steps: Mapping[int, PathStep]) -> dict[int, Terms]:
    found = {}
    for position, step in steps.items():
        if isinstance(step, GapMark):
            found[position] = state.copy()
        elif not isinstance(step, Check):
            _advance(state, step)
            if not 0 < len(state) <= _MOST_TERMS:
                raise TooManyTerms
    return found


def _expected_terms(check: Check) -> dict[int, complex]:
    assert check.claim.goal
    with suppress(BeyondEngine):
        if 0 < len(terms := check.claim.goal.state.largest_terms(_MOST_TERMS + 1)) <= _MOST_TERMS:
            return dict(terms)
    raise TooManyTerms
