"""How well an edit fits the way the rest of the program is written.

Programs repeat themselves, and a fault breaks the pattern. Among edits that all pass, the one that restores it is
likeliest to be what was meant.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from qdebug.language.program import statements as s
from qdebug.repair.outline import CodeBlock, Outline, Slot
from qdebug.repair.text.openqasm import head_of

_INDEXED = re.compile(r"(\w+)\[(\d+)\]")


class PatternWord(NamedTuple):
    """A statement, as far as patterns go."""

    name: str
    head: str
    operands: tuple[str, ...]


_EDGE = PatternWord("", "", ())


def word_of(statement: s.Statement) -> PatternWord:
    if isinstance(statement, s.If) and len(statement.body) == 1:
        return PatternWord("if", "if", word_of(statement.body[0]).operands)
    if not isinstance(statement, s.GateCall) or not statement.operands:
        return _EDGE
    operands = tuple(operand.span.text.replace(" ", "") for operand in statement.operands)
    return PatternWord(statement.name, head_of(statement).replace(" ", ""), operands)


class StylePatterns:
    """Counts the runs of statements that a program has, both in its text and along each qubit."""

    def __init__(self, outline: Outline) -> None:
        self._words = {block: [word_of(statement) for statement in block.body] for block in outline.blocks}
        self._uses: dict[tuple[CodeBlock, str], list[int]] = defaultdict(list)
        gates = sum(word is not _EDGE for words in self._words.values() for word in words)
        # A few lines are weak evidence of a pattern.
        self._confidence = gates / (gates + 10)
        self._written: dict[tuple[Slot, frozenset[str]], Counter[Hashable]] = {}
        self._counts: Counter[Hashable] = Counter()
        for block, words in self._words.items():
            for index, word in enumerate(words):
                for operand in word.operands:
                    self._uses[block, operand].append(index)
            self._counts.update(_in_text([_EDGE, _EDGE, *words, _EDGE, _EDGE]))
        for (block, operand), indices in self._uses.items():
            words = [self._words[block][index] for index in indices]
            self._counts.update(_on_wire([_EDGE, _EDGE, *words, _EDGE, _EDGE], operand))

    def gain(self, slot: Slot, body: s.Body) -> float:
        """How much more familiar the patterns round the slot are with `body` in it. Mostly from -1 to 1."""
        new = [word_of(statement) for statement in body]
        old = self._words[slot.block][slot.start : slot.stop]
        operands = frozenset(operand for word in [*old, *new] for operand in word.operands)
        if (slot, operands) not in self._written:
            self._written[slot, operands] = Counter(self._round_slot(slot, old, operands))
        before, after = self._written[slot, operands], Counter(self._round_slot(slot, new, operands))
        lost, won = before - after, after - before
        gained = _mean(self._counts[each] + won[each] - 1 for each in won.elements())
        return (gained - _mean(self._counts[each] - lost[each] for each in lost.elements())) * self._confidence

    def neglect(self, slot: Slot, body: s.Body) -> int:
        """1 if `body` in the slot leaves one of a gate's own qubits unused, and -1 if it uses one that was not."""
        new = {operand for statement in body for operand in word_of(statement).operands}
        old = {operand for word in self._words[slot.block][slot.start : slot.stop] for operand in word.operands}
        if not isinstance(slot.block.owner, s.GateDefinition):
            return 0
        alone = [each for each in old ^ new if all(slot.start <= k < slot.stop for k in self._uses[slot.block, each])]
        return any(each in old for each in alone) - any(each in new for each in alone)

    def closeness(self, gap: Slot, statement: s.Statement) -> tuple[float, float]:
        """How much a new statement is like the one before a gap, and like the one after."""
        words, new = [_EDGE, *self._words[gap.block], _EDGE], word_of(statement)
        return _likeness(words[gap.start], new), _likeness(new, words[gap.start + 1])

    def _round_slot(self, slot: Slot, middle: list[PatternWord], operands: frozenset[str]) -> Iterator[Hashable]:
        words = self._words[slot.block]
        yield from _in_text(
            _framed(words[max(0, slot.start - 2) : slot.start], middle, words[slot.stop : slot.stop + 2])
        )
        for operand in sorted(operands):
            uses = self._uses.get((slot.block, operand), [])
            first, last = bisect_left(uses, slot.start), bisect_left(uses, slot.stop)
            above, below = (
                [words[k] for k in uses[max(0, first - 2) : first]],
                [words[k] for k in uses[last : last + 2]],
            )
            yield from _on_wire(_framed(above, [word for word in middle if operand in word.operands], below), operand)


def _framed(above: list[PatternWord], middle: list[PatternWord], below: list[PatternWord]) -> list[PatternWord]:
    return [*[_EDGE] * (2 - len(above)), *above, *middle, *below, *[_EDGE] * (2 - len(below))]


def _mean(counts: Iterable[int]) -> float:
    scores = [min(math.log1p(max(count, 0)), 2.0) / 2 for count in counts]
    return sum(scores) / len(scores) if scores else 0.0


def _in_text(words: Sequence[PatternWord]) -> Iterator[Hashable]:
    links = [(first.name, second.name, _shared(first, second)) for first, second in pairwise(words)]
    yield from links
    yield from pairwise(links)
    yield from ((first.name, second.name, _strides(first, second), 0) for first, second in pairwise(words))
    yield from (word for word in words if word.operands)


def _on_wire(words: Sequence[PatternWord], operand: str) -> Iterator[Hashable]:
    roles = [(word.head, word.operands.index(operand) if word.operands else 0) for word in words]
    yield from zip(roles, roles[1:], roles[2:], strict=False)
    yield from ((*pair, _shared(*both)) for pair, both in zip(pairwise(roles), pairwise(words), strict=True))


@lru_cache(maxsize=1 << 14)
def _shared(first: PatternWord, second: PatternWord) -> tuple[int, ...]:
    return tuple(first.operands.index(each) if each in first.operands else -1 for each in second.operands)


@lru_cache(maxsize=1 << 14)
def _strides(first: PatternWord, second: PatternWord) -> tuple[int | None, ...]:
    """How far each index moves from one statement to the next."""
    pairs = zip(
        map(_INDEXED.fullmatch, first.operands[::-1]), map(_INDEXED.fullmatch, second.operands[::-1]), strict=False
    )
    return tuple(int(b[2]) - int(a[2]) if a and b and a[1] == b[1] else None for a, b in pairs)


def _likeness(first: PatternWord, second: PatternWord) -> float:
    if not first.operands or not second.operands:
        return 0.0
    shares = not set(first.operands).isdisjoint(second.operands)
    alike = first.name == second.name
    is_next = alike and 1 in _strides(first, second)
    return 0.5 + alike + shares + (0.5 if is_next else 0)
