"""Putting candidates in order, each insertion at its most natural place, and each effect once."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from qdebug.language.program.statements import If
from qdebug.repair.budget import Budget
from qdebug.repair.failing_path import FailingPath
from qdebug.repair.outline import CodeBlock, Outline, Slot
from qdebug.repair.propose.candidates import Candidate
from qdebug.repair.propose.commuting import Placer
from qdebug.repair.propose.patterns import StylePatterns, word_of

_FAMILIARITY, _NEGLECT = 0.8, 0.25
_SAME_PLACE = 0.4
# An edit of a test can make up for almost any fault in what it tests.
_TEST_SET_UP = 0.7
_MOST_PLACES = 60


class Ranker:
    def __init__(self, outline: Outline, path: FailingPath, budget: Budget) -> None:
        self._outline, self._version, self._budget = outline, outline.program.version, budget
        self._patterns, self._placer = StylePatterns(outline), Placer(outline, path)

    def ranked(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Copies whose costs include how well they fit in, the cheapest first."""
        found = []
        covered: dict[tuple[CodeBlock, tuple[str, ...]], set[tuple[int, int]]] = defaultdict(set)
        for candidate in sorted(candidates, key=lambda each: each.cost):
            block, start, stop = candidate.slot
            seen = covered[block, tuple(text.replace(" ", "") for text in candidate.texts)]
            if (start, stop) in seen:
                continue
            seen.add((start, stop))
            if start == stop:
                first, last = self._placer.leeway(candidate)
                seen.update((index, index) for index in range(first, last + 1))
                candidate = self._settled(candidate, first, last)
                if body := candidate.body(self._version):
                    above, below = self._patterns.closeness(candidate.slot, body[0])
                    candidate.follows_previous = above > below or 0 < above == below
            is_set_up = self._outline.is_test_set_up(block)
            cost = self.fitted_cost(candidate) + (_TEST_SET_UP if is_set_up else 0)
            found.append(replace(candidate, cost=cost, in_test_set_up=is_set_up))
        return sorted(found, key=lambda each: each.cost)

    def fitted_cost(self, candidate: Candidate) -> float:
        """Its cost, and how badly it fits in where it stands."""
        self._budget.spend(150)
        slot, body = candidate.slot, candidate.body(self._version) or ()
        misfit = _NEGLECT * self._patterns.neglect(slot, body) - _FAMILIARITY * self._patterns.gain(slot, body)
        return candidate.cost + misfit

    def _settled(self, candidate: Candidate, first: int, last: int) -> Candidate:
        body, block = candidate.body(self._version), candidate.slot.block
        if not body or first == last:
            return candidate
        gaps = [Slot(block, index, index) for index in range(last, first - 1, -1)]
        gaps = sorted(gaps, key=lambda gap: -sum(self._patterns.closeness(gap, body[0])))[:_MOST_PLACES]
        self._budget.spend(150 * len(gaps))
        best = max(
            gaps, key=lambda gap: self._patterns.gain(gap, body) + sum(self._patterns.closeness(gap, body[0])) / 5
        )
        return replace(candidate, slot=best, leeway=(first, last))


def spread(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The cheapest first, but a further way to change one place counts for less than a first way to change another.

    Candidates that no screen has passed mostly fail, so they take no place from others.
    """
    taken: Counter[object] = Counter()
    found = []
    for candidate in sorted(_patches_last(list(candidates)), key=lambda each: each.cost):
        place = candidate.slot.block, candidate.leeway or candidate.slot[1:]
        found.append(replace(candidate, cost=candidate.cost + _SAME_PLACE * taken[place]))
        if math.isfinite(candidate.loss):
            taken[place] += 1
    return sorted(found, key=lambda each: each.cost)


def _patches_last(candidates: list[Candidate]) -> Iterator[Candidate]:
    """A gate that only makes up for the one next to it goes behind the edit of that gate."""
    rewrites: dict[tuple[CodeBlock, frozenset[str]], list[tuple[int, float]]] = defaultdict(list)
    for candidate in candidates:
        if len(old := candidate.slot.statements) == 1 and math.isfinite(candidate.loss):
            block, index, _ = candidate.slot
            if isinstance(block.owner, If) and block.outer and len(block.body) == 1:
                index = block.outer.body.index(block.owner)
                block = block.outer
            rewrites[block, frozenset(word_of(old[0]).operands)].append((index, candidate.cost))
    for candidate in candidates:
        block, start, stop = candidate.slot
        first, last = candidate.leeway or (start, stop)
        rivals = rewrites.get((block, candidate.operands), ()) if start == stop else ()
        floor = min((cost + 0.05 for index, cost in rivals if first - 1 <= index <= last), default=0.0)
        yield replace(candidate, cost=max(candidate.cost, min(floor, candidate.cost + _SAME_PLACE * 2)))
