"""Screening, by one overlap sweep, every edit at the places that run once before a failing `assert-eq`."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise, product

import numpy as np

from qdebug.language.gates.kernel import Wires
from qdebug.language.program.statements import For, While
from qdebug.repair.budget import Budget
from qdebug.repair.propose.candidates import ARBITRARY, Candidate
from qdebug.repair.propose.proposer import Proposer
from qdebug.repair.recording import FailingPath, GapMark, PassedGap, TakenOutcome, qubits_of
from qdebug.repair.screen.angles import with_angles_solved
from qdebug.repair.screen.overlaps import WINDOW_QUBITS, Match, Matcher, Overlaps, Window

_MOST_SUBSETS, _CHEAP_AMPLITUDES = 130, 1 << 14
_MOST_MATCHES, _MOST_SPELT = 1500, 40
_BEST_STEPS = 40


def is_sweepable(site: PassedGap, path: FailingPath) -> bool:
    if path.goal is None or site.mark.scope.frame.modified:
        return False
    in_loop = any(isinstance(owner, (For, While)) for owner in site.mark.block.owners())
    return not in_loop and sum(position < path.goal for position in site.positions) == 1


class OverlapSweep:
    """Finds the edits that may pass the assertion if it is `complete`, and else those that bring it nearest.

    `unscreened` gathers the edits whose effect cannot be read from overlaps.
    """

    def __init__(
        self, proposer: Proposer, sites: Sequence[PassedGap], wires: Wires, budget: Budget, complete: bool
    ) -> None:
        self._proposer, self._budget, self._complete = proposer, budget, complete
        self._sites = {site.positions[0]: site for site in sites}
        self._wires = wires
        self._overlaps = Overlaps(proposer.path, wires, budget)
        self._limit = self._overlaps.allowed if complete else self._overlaps.baseline * (1 - 1e-3)
        self._widths = {head.width for head in proposer.vocabulary.heads if head.width <= WINDOW_QUBITS}
        self._windows: dict[Window, None] = {}
        self._best_bounds: list[float] = []
        self.unscreened: list[Candidate] = []

    def candidates(self) -> list[Candidate]:
        found: list[Candidate] = []
        first = min(self._sites)
        for position, _ in self._overlaps.cuts():
            if site := self._sites.get(position):
                self._open_windows(site)
                found += (each for each in self._rewrites(site) if each.loss <= self._limit)
            if position == first:
                break
        found += self._insertions(any(each.cost < ARBITRARY for each in found))
        return found if self._complete else heapq.nsmallest(_BEST_STEPS, found, key=_promise)

    def _may_help(self, site: PassedGap, qubits: Iterable[int]) -> bool:
        chosen = set(qubits)
        if not site.touches(chosen) or not chosen <= self._wires.axes.keys():
            return False
        if self._complete:
            return self._overlaps.may_mend(chosen)
        if not self._overlaps.is_exact or len(chosen) > WINDOW_QUBITS:
            return True
        return self._overlaps.window(chosen).least_loss <= self._cutoff

    @property
    def _cutoff(self) -> float:
        """An edit must do better than this to be among the best steps."""
        return -self._best_bounds[0] if len(self._best_bounds) == _BEST_STEPS else self._limit

    def _open_windows(self, site: PassedGap) -> None:
        required = self._overlaps.required if self._complete else set()
        most_subsets = 2 * _MOST_SUBSETS if self._complete else _MOST_SUBSETS
        free = [qubit for qubit in self._proposer.names(site.mark).by_qubit if qubit in self._wires.axes]
        free = [qubit for qubit in free if qubit not in required]
        widths = (width for width in {*self._widths, len(required) or 1} if len(required) <= width <= WINDOW_QUBITS)
        for width in widths:
            if width <= 2 or math.comb(len(free), width - len(required)) <= most_subsets:
                for others in combinations(free, width - len(required)):
                    if self._is_likely(others) and self._may_help(site, qubits := [*required, *others]):
                        self._windows[self._overlaps.window(qubits)] = None

    def _is_likely(self, qubits: tuple[int, ...]) -> bool:
        """Where a window is costly, qubits that the sweep does not point to must be neighbours."""
        partners = self._proposer.path.partners
        return self._wires.size <= _CHEAP_AMPLITUDES or all(b in partners[a] or b == a + 1 for a, b in pairwise(qubits))

    def _rewrites(self, site: PassedGap) -> Iterator[Candidate]:
        mark, unsolved = site.mark, []
        for candidate in self._proposer.rewrites(site, lambda qubits: self._may_help(site, qubits)):
            if not self._proposer.is_screenable(candidate):
                self.unscreened.append(candidate)
            elif candidate.start:
                unsolved.append(candidate)
            else:
                candidate.loss = self._loss(mark, candidate)
                heapq.heappush(self._best_bounds, -min(candidate.loss, self._limit))
                if len(self._best_bounds) > _BEST_STEPS:
                    heapq.heappop(self._best_bounds)
                yield candidate
        yield from with_angles_solved(
            unsolved, lambda attempts: np.array([self._loss(mark, *each) for each in attempts]), self._overlaps.allowed
        )

    def _loss(self, mark: GapMark, candidate: Candidate, angles: Sequence[float] = ()) -> float:
        self._budget.spend(80)
        gates = candidate.correction(mark, angles)
        # A solver of angles needs the loss of a failing attempt too.
        if gates is None or (self._complete and not angles and self._overlaps.rules_out(gates)):
            return math.inf
        return self._overlaps.loss(gates) if gates else self._overlaps.baseline

    def _insertions(self, has_plain_edits: bool) -> Iterator[Candidate]:
        matcher = Matcher(self._overlaps, self._proposer.vocabulary, self._budget, self._complete)
        windows = list(self._windows)
        matches = heapq.nsmallest(_MOST_MATCHES, matcher.matches(windows, self._limit), key=self._order)
        if not self._complete:
            del matches[_BEST_STEPS:]
        elif self._overlaps.is_exact and not has_plain_edits and all(each.head.angles > 1 for each in matches):
            matches += matcher.searched(windows)
        # Without measurements no match is false, so a fitted gate would only repeat a plain one on the same qubits.
        is_sure = self._complete and self._proposer.path.is_unitary and self._limit < 1e-3
        settled = {match.window for match in matches if is_sure and not match.head.angles}
        matches = [match for match in matches if not match.head.angles or match.window not in settled]
        spelt = 0
        for match in matches:
            if not match.head.angles:
                yield from self._placed(match)
            elif spelt < _MOST_SPELT or not match.angles:
                spelt += 1
                if (solution := matcher.spelt(match)) and solution.loss <= self._limit:
                    yield from (candidate.solved(solution) for candidate in self._placed(match))

    def _order(self, match: Match) -> float:
        cost = match.head.cost + 0.5 * match.head.angles + 0.03 * match.head.width
        return cost if self._complete else match.loss / self._overlaps.baseline + cost / 20

    def _placed(self, match: Match) -> Iterator[Candidate]:
        """The gate in each block that its window spans, and as a correction after each measurement there."""
        qubits = [match.window.qubits[place] for place in match.order]
        blocks, measured = set(), False
        for position, step in self._span(match.window):
            measured |= isinstance(step, TakenOutcome)
            if not (site := self._sites.get(position)) or not self._proposer.has_room(site.mark.gap):
                continue
            is_new = site.mark.block not in blocks
            inserter = self._proposer.inserter(site.mark)
            for operands in product(*(inserter.names.by_qubit.get(qubit, ()) for qubit in qubits)):
                blocks.add(site.mark.block)
                found = [inserter.gate(match.head, operands)] if is_new else []
                if (is_new or measured) and match.head.angles < 2:
                    found += inserter.corrections(match.head, operands)
                for candidate in found:
                    candidate.loss = match.loss
                    yield candidate
            measured = False

    def _span(self, window: Window) -> Iterator[tuple[int, object]]:
        """The steps round a window that leave its qubits alone."""
        steps, own, first = self._proposer.path.steps, set(window.qubits), window.position
        while first and own.isdisjoint(qubits_of(steps[first - 1])):
            first -= 1
        self._budget.spend(window.position - first)
        return enumerate(steps[first : window.position + 1], first)


def _promise(candidate: Candidate) -> float:
    return candidate.loss + candidate.cost / 50
