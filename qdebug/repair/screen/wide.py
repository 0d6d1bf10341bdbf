"""One round of the search in a program that is too wide to hold as a vector."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

from qdebug.checks.assertions.verdicts import Judgement
from qdebug.engines.interface import BeyondEngine
from qdebug.language.gates.gate import Gate
from qdebug.language.program.statements import For
from qdebug.repair.budget import Budget
from qdebug.repair.failing_path import FailingPath, PassedGap
from qdebug.repair.propose.candidates import Candidate
from qdebug.repair.propose.insertions import Tier
from qdebug.repair.propose.proposer import Proposer
from qdebug.repair.propose.ranking import Ranker, spread
from qdebug.repair.screen.angles import with_angles_solved
from qdebug.repair.screen.overlaps import WINDOW_QUBITS
from qdebug.repair.screen.sparse import SparseScreen, TooManyTerms
from qdebug.runtime.backend import likeliest
from qdebug.runtime.options import Options
from qdebug.runtime.state.lazy import QuantumState

# Up to this much work, every statement is rewritten in every way, and not only those near a wrong qubit.
_EXHAUSTIVE = 5_000_000
# How many wrong qubits are looked at together, and how many partners of each.
_SEEDS, _PARTNERS = 2, 2
_ADVANCING, _WORK_AT_ONCE = 4, 2_000_000


class WideRound:
    def __init__(self, proposer: Proposer, ranker: Ranker, budget: Budget) -> None:
        self._proposer, self._path, self._ranker, self._budget = proposer, proposer.path, ranker, budget
        self._screen: SparseScreen | None = None
        if self._path.goal is not None:
            with suppress(TooManyTerms):
                self._screen = SparseScreen(self._path, budget)

    def mending(self, width: int) -> Iterator[list[Candidate]]:
        """Lists of edits, each best first: those round the qubits that are visibly wrong, a few at a time."""
        proposer, sites = self._proposer, self._path.sites
        everywhere: list[Candidate] = []
        postponed: dict[object, Candidate] = {}
        is_exhaustive = self._screen and 5 * width * len(sites) * self._screen.work_per_edit < _EXHAUSTIVE
        for site in sites if is_exhaustive else ():
            everywhere += proposer.of_tier(site, Tier.ONE_QUBIT)
        for wrong, near in _neighbourhoods(self._path, self._budget.options):
            found, everywhere = everywhere, []
            for site in sites:
                self._budget.spend(20)
                own = self._path.touched(site.mark.statement)
                if _may_reach_anything(site) or not wrong.isdisjoint(own.union(site.stirred or ())):
                    focus = partial(_is_near, wrong, near | own)
                    if not is_exhaustive:
                        found += chain(
                            proposer.rewrites(site, focus), proposer.insertions(site, Tier.ONE_QUBIT, focus, near)
                        )
                    found += proposer.insertions(site, Tier.SEVERAL_QUBITS, focus, near)
            screen, slots = self._screen, {candidate.slot for candidate in found}
            slow = {slot for slot in slots if screen and not screen.is_quick(slot)}
            yield self._screened([candidate for candidate in found if candidate.slot not in slow])
            postponed |= {(each.slot, each.texts): each for each in found if each.slot in slow}
        if self._screen:
            yield from self._likeliest_first(list(postponed.values()), self._screen.work_per_edit)

    def _likeliest_first(self, candidates: list[Candidate], work_per_edit: float) -> Iterator[list[Candidate]]:
        """There may be no time to screen them all. Insertions on several qubits, which are most of them, go last."""
        share = max(1, int(_WORK_AT_ONCE / work_per_edit))
        for several in (False, True):
            tier = (each for each in candidates if (len(each.operands) > 1) == several)
            ordered = sorted(tier, key=self._ranker.fitted_cost)
            for first in range(0, len(ordered), share):
                yield self._screened(ordered[first : first + share])

    def _screened(self, candidates: list[Candidate]) -> list[Candidate]:
        """Those that pass; then a few that mend only the first failure, and those that cannot be screened."""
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
