"""One round of the search in a program that is too wide to hold as a vector."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import compress

import numpy as np

from qdebug.checks.assertions.verdicts import Judgement
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine
from qdebug.engines.sparse import Terms
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals
from qdebug.language.gates.table import standard_gate
from qdebug.language.program.statements import Assertion, For, GateCall
from qdebug.repair.budget import Budget
from qdebug.repair.outline import Slot
from qdebug.repair.propose.candidates import Attempt, Candidate
from qdebug.repair.propose.proposer import Proposer, Tier
from qdebug.repair.propose.ranking import Ranker, spread
from qdebug.repair.propose.rewrites import Focus
from qdebug.repair.recording import Check, FailingPath, GapMark, PassedGap, PathStep, TakenOutcome
from qdebug.repair.screen.angles import with_angles_solved
from qdebug.repair.screen.overlaps import WINDOW_QUBITS
from qdebug.runtime.backend import likeliest
from qdebug.runtime.options import Options
from qdebug.runtime.state.lazy import QuantumState

# Up to this much work, every statement is rewritten in every way, and not only those near a wrong qubit.
_EXHAUSTIVE = 5_000_000
# How many wrong qubits are looked at together, and how many partners of each.
_SEEDS, _PARTNERS = 2, 2
_ADVANCING, _WORK_AT_ONCE = 4, 2_000_000

_MOST_TERMS = 512
_TERMS_AT_ONCE, _EDITS_AT_ONCE = 2048, 128
_EDIT_WORK, _LITTLE_WORK = 300, 1000


class WideRound:
    """Screens on a sparse state where it can, and else leaves the edits round the wrong qubits to verification."""

    def __init__(self, proposer: Proposer, ranker: Ranker, budget: Budget) -> None:
        self._proposer, self._path, self._ranker, self._budget = proposer, proposer.path, ranker, budget
        self._screen: SparseScreen | None = None
        if self._path.goal is not None:
            with suppress(_TooManyTerms):
                self._screen = SparseScreen(self._path, budget)

    def mending(self, width: int) -> Iterator[list[Candidate]]:
        """Lists of edits, each best first: those round the qubits that are visibly wrong, a few at a time."""
        proposer, sites = self._proposer, self._path.sites
        everywhere: list[Candidate] = []
        postponed: dict[object, Candidate] = {}
        is_exhaustive = self._screen and 5 * width * len(sites) * self._screen.work_per_edit < _EXHAUSTIVE
        for site in sites if is_exhaustive else ():
            everywhere += proposer.of_tier(site, Tier.ONE_QUBIT, self._narrowed(site, site.touches))
        for wrong, near in _neighbourhoods(self._path, self._budget.options):
            found, everywhere = everywhere, []
            for site in sites:
                self._budget.spend(20)
                own = self._path.touched(site.mark.statement)
                if _may_reach_anything(site) or not wrong.isdisjoint(own.union(site.stirred or ())):
                    focus = self._narrowed(site, partial(_is_near, wrong, near | own))
                    if not is_exhaustive:
                        found += proposer.of_tier(site, Tier.ONE_QUBIT, focus, near)
                    found += proposer.of_tier(site, Tier.SEVERAL_QUBITS, focus, near)
            screen, slots = self._screen, {candidate.slot for candidate in found}
            slow = {slot for slot in slots if screen and not screen.is_quick(slot)}
            yield self._screened([candidate for candidate in found if candidate.slot not in slow])
            postponed |= {(each.slot, each.texts): each for each in found if each.slot in slow}
        if self._screen:
            yield from self._likeliest_first(list(postponed.values()), self._screen.work_per_edit)

    def _narrowed(self, site: PassedGap, focus: Focus) -> Focus:
        """Leaves out the edits that miss a qubit which the screen requires."""
        block, index, _ = site.mark.gap
        # Only of a gate call is it known which qubits an edit of it, or an exchange with it, acts on.
        are_calls = all(isinstance(each, (GateCall, Assertion)) for each in block.body[index : index + 2])
        if not self._screen or not are_calls or site.mark.scope.frame.modified:
            return focus
        required = self._screen.required(site)
        return lambda qubits: required.issubset(qubits) and focus(qubits)

    def _likeliest_first(self, candidates: list[Candidate], work_per_edit: float) -> Iterator[list[Candidate]]:
        """There may be no time to screen them all. Insertions on several qubits, which are most of them, go last."""
        share = max(1, int(_WORK_AT_ONCE / work_per_edit))
        for several in (False, True):
            tier = (each for each in candidates if (len(each.operands) > 1) == several)
            ordered = sorted(tier, key=self._ranker.fitted_cost)
            for first in range(0, len(ordered), share):
                yield self._screened(ordered[first : first + share])

    def _screened(self, candidates: list[Candidate]) -> list[Candidate]:
        """The candidates that pass; then a few that mend only the first failure, and those that cannot be screened."""
        screen, ranked = self._screen, self._ranker.ranked
        if screen is None:
            return ranked(candidates)
        passing, advancing = [], []
        unknown = [each for each in candidates if not self._proposer.is_screenable(each)]
        known = [each for each in candidates if self._proposer.is_screenable(each)]
        known = with_angles_solved(known, lambda attempts: screen.run(attempts)[0], 1e-9)
        for candidate, failure in zip(known, screen.run([(each, ()) for each in known])[1].tolist(), strict=True):
            candidate.loss = 0 if failure == len(self._path.steps) else math.inf
            if math.isnan(failure):
                unknown.append(candidate)
            elif failure == len(self._path.steps):
                passing.append(candidate)
            elif failure > (self._path.goal or 0):
                advancing.append(candidate)
        return [*spread(ranked(passing)), *ranked(advancing)[:_ADVANCING], *ranked(unknown)]


def _neighbourhoods(path: FailingPath, options: Options) -> Iterator[tuple[set[int], set[int]]]:
    """A few qubits that are wrong, and those with the qubits near them. An error spreads, so the first to act lead."""
    wrong = _suspects(path.failed[0].judgement, options)
    touched = [qubit for step in path.steps if isinstance(step, Gate) for qubit in step.qubits]
    joined = [qubit for step in path.steps if isinstance(step, Gate) and step.controls for qubit in step.qubits]
    seeds = [
        qubit for qubit in dict.fromkeys([*sorted(wrong.difference(touched)), *joined, *touched]) if qubit in wrong
    ]
    # Then those that they may have caught it from.
    seeds = list(dict.fromkeys([*seeds, *(other for qubit in seeds for other in path.partners[qubit])]))
    for first in range(0, len(seeds), _SEEDS):
        chosen = set(seeds[first : first + _SEEDS])
        near = {qubit + shift for qubit in chosen for shift in (-1, 0, 1)}
        yield chosen, near.union(other for qubit in near for other, _ in path.partners[qubit].most_common(_PARTNERS))


def _suspects(failure: Judgement, options: Options) -> set[int]:
    """The targets that are visibly wrong; all of them if none stands out."""
    assert failure.history
    state, claim = QuantumState(options, failure.history.outcomes.copy()), failure.claim
    state.choose = likeliest
    for event in failure.history.events():
        state.push(event)
    with suppress(BeyondEngine):
        return set(claim.wrong_qubits(state.engine_for(claim.targets)) or claim.targets)
    return set(claim.targets)


def _may_reach_anything(site: PassedGap) -> bool:
    """Whether an edit there can act on other qubits than its statements were seen to, as when a loop stops short."""
    is_loop = site.mark.statement is not None and isinstance(site.mark.statement.statements[0], For)
    return is_loop or len(site.positions) > 1 or site.stirred is None


def _is_near(wrong: set[int], near: set[int], qubits: Iterable[int]) -> bool:
    chosen = set(qubits)
    return not wrong.isdisjoint(chosen) and (chosen <= near or len(chosen) > WINDOW_QUBITS)


class _TooManyTerms(Exception):
    """The state is not sparse enough for this screen."""


class SparseScreen:
    """Runs the failing path from each edit on, and judges its `assert-eq`s. The path must have a `goal`.

    It is for a state with few terms, as in an adder, a memory or a W state. Many edits share one table of terms, in
    which extra qubits, with negative numbers, say which edit each term belongs to.
    """

    def __init__(self, path: FailingPath, budget: Budget) -> None:
        """Raises `_TooManyTerms`."""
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
        with suppress(_TooManyTerms):
            self._wanted = self._run_backwards()

    @property
    def work_per_edit(self) -> float:
        repeats = len(self._before) / len(self._path.positions)
        return _EDIT_WORK * repeats + (self._work / 2 if len(self._wanted) < len(self._before) / 2 else 0)

    def required(self, site: PassedGap) -> set[int]:
        """Qubits that an edit at a site must act on, since their own odds there are not those that meet the goal."""
        position, claim = site.positions[0], self._check(self._goal).claim
        if position not in self._wanted or any(later < self._goal for later in site.positions[1:]):
            return set()
        states = self._before[position], self._wanted[position]
        actual, wanted = (terms.bits(claim.targets) @ np.abs(terms.amplitudes) ** 2 for terms in states)
        # The loss is at least the square of this difference, which an edit of other qubits leaves as it is.
        return set(compress(claim.targets, (actual - wanted) ** 2 > claim.allowed_loss + 1e-12))

    def is_quick(self, slot: Slot) -> bool:
        return self._has_short_cut(slot) or (self._work < _LITTLE_WORK and len(self._starts(slot)) == 1)

    def run(self, attempts: Sequence[Attempt]) -> tuple[Reals, Reals]:
        """For each attempt, the sum of its infidelities, and the position of the first that is too great.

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
        """Runs attempts in one table. With `cut`, only the goal is judged, from the state at that position."""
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
        """Applies steps to all copies, or gates to `only` one."""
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
    terms.project(step.qubit, step.value)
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
                raise _TooManyTerms
    return found


def _expected_terms(check: Check) -> dict[int, complex]:
    assert check.claim.goal
    with suppress(BeyondEngine):
        if 0 < len(terms := check.claim.goal.state.largest_terms(_MOST_TERMS + 1)) <= _MOST_TERMS:
            return dict(terms)
    raise _TooManyTerms
