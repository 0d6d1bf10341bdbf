"""Putting candidates in order, each insertion at its most natural place, and each effect once."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from qdebug.language.gates.equality import same_effect
from qdebug.language.gates.gate import Gate
from qdebug.language.program import statements as s
from qdebug.language.program.statements import If
from qdebug.repair.budget import Budget
from qdebug.repair.outline import CodeBlock, Slot
from qdebug.repair.propose.candidates import Candidate
from qdebug.repair.propose.patterns import StylePatterns, word_of
from qdebug.repair.recording import FailingPath, GapMark, qubits_of

_FAMILIARITY, _NEGLECT = 0.8, 0.25
_SAME_PLACE = 0.4
# An edit of a test can make up for almost any fault in what it tests.
_TEST_SET_UP = 0.7
_MOST_PLACES = 60

_COMPARED_QUBITS = 6
_COMPARED_RUNS = 4
_WORD = re.compile(r"[^\W\d]\w*")


class Ranker:
    """Weighs the candidates of one program by how well they fit its patterns."""

    def __init__(self, path: FailingPath, budget: Budget) -> None:
        self._outline, self._version, self._budget = path.outline, path.outline.program.version, budget
        self._patterns, self._placer = StylePatterns(path.outline), _Placer(path)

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
        """A candidate's cost, plus how badly it fits in where it stands."""
        self._budget.spend(150)
        slot, body = candidate.slot, candidate.body(self._version) or ()
        misfit = _NEGLECT * self._patterns.neglect(slot, body) - _FAMILIARITY * self._patterns.gain(slot, body)
        return candidate.cost + misfit

    def _settled(self, candidate: Candidate, first: int, last: int) -> Candidate:
        """Moves an insertion to the gap, from `first` to `last`, in which it fits best."""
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


class _Placer:
    """Finds the gaps in which an inserted gate does the same, because it commutes with the statements between them."""

    def __init__(self, path: FailingPath) -> None:
        self._outline, self._path = path.outline, path
        self._commute = cache(_commute)
        self._touched: dict[Slot, set[int] | None] = {}

    def leeway(self, candidate: Candidate) -> tuple[int, int]:
        """The first and the last such gap of its block."""
        block, first, last = candidate.slot
        body = candidate.body(self._outline.program.version) or ()
        inner = tuple(
            each for statement in body for each in (statement.body if type(statement) is s.If else [statement])
        )
        marks = self._marks(candidate.slot)
        runs = [mark.gates(inner) for mark in marks] if all(type(each) is s.GateCall for each in inner) else []
        gates = [each for each in runs if each]
        if not gates or len(gates) < len(runs):
            return first, last
        words = set(_WORD.findall(" ".join(candidate.texts)))
        while first and self._passes(Slot(block, first - 1, first), gates, words):
            first -= 1
        while last < len(block.body) and self._passes(Slot(block, last, last + 1), gates, words):
            last += 1
        return first, last

    def _marks(self, gap: Slot) -> list[GapMark]:
        steps = (self._path.steps[position] for position in self._path.positions.get(gap, ())[:_COMPARED_RUNS])
        return [step for step in steps if isinstance(step, GapMark)]

    def _passes(self, slot: Slot, runs: Sequence[list[Gate]], words: set[str]) -> bool:
        statement = slot.statements[0]
        if isinstance(statement, s.Include) or (isinstance(statement, s.Named) and statement.name in words):
            return False
        if isinstance(statement, s.Assignment) and statement.target.name in words:
            return False
        if slot not in self._touched:
            steps = self._path.passage(slot)
            self._touched[slot] = None if steps is None else {qubit for step in steps for qubit in qubits_of(step)}
        touched = self._touched[slot]
        if touched is None:
            return False
        is_branch = isinstance(statement, (s.If, s.Switch, s.While))
        if not is_branch and len(runs) == 1 and all(touched.isdisjoint(gate.qubits) for gate in runs[0]):
            return True
        if not self._outline.is_plain(statement) or isinstance(statement, s.Switch):
            return False
        body = statement.body + statement.otherwise if isinstance(statement, s.If) else None
        for mark, gates in zip(self._marks(Slot(slot.block, slot.start, slot.start)), runs, strict=False):
            others = mark.written(slot) if body is None else mark.gates(body)
            if others is None or not all(self._commute(gate, other) for gate in gates for other in others):
                return False
        return True


def _commute(first: Gate, second: Gate) -> bool:
    """Whether two gates commute up to a global phase. False also for a pair that is too wide to tell."""
    moving = [set() if gate.unitary.is_diagonal else set(gate.targets) for gate in (first, second)]
    if moving[0].isdisjoint(second.qubits) and moving[1].isdisjoint(first.qubits):
        return True
    is_small = len({*first.qubits, *second.qubits}) <= _COMPARED_QUBITS
    return is_small and same_effect([first, second], [second, first])
