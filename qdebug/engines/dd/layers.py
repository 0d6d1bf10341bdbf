"""A diagram read out into arrays, where questions meet none of the package's rounding of small weights to 0."""

from __future__ import annotations

import copy
import heapq
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import cached_property

import numpy as np

from qdebug.engines.interface import IMPOSSIBLE
from qdebug.engines.mps.outcomes import LEAST_RATIO, Patterns
from qdebug.engines.patterns import Indices, Weights, too_many_outcomes, weights_of
from qdebug.language.gates.matrices import Matrix

# mqt.core's binary format: a version and the root's weight, then the nodes, children first.
HEADER_SIZE = 24
_EDGE = np.dtype([("child", "=i8"), ("weight", "=c16")])
_NODE = np.dtype([("number", "=i8"), ("level", "=i2"), ("edges", _EDGE, 2)])
_SHOTS_AT_ONCE = 1 << 18


def root_weight(data: bytes) -> complex:
    return complex(np.frombuffer(data, np.complex128, 1, HEADER_SIZE - 16)[0])


class Layers:
    """Level 0 is at the bottom, and every path meets every level. Each node stands for a unit vector.

    A child of -1 is the end of a path. In the questions, `places` maps a level to its bit in a pattern.
    """

    def __init__(self, data: bytes, pause: Callable[[], None]) -> None:
        nodes = np.frombuffer(data, _NODE, offset=HEADER_SIZE)
        self.size, self.root, self.weight, self._pause = len(nodes), len(nodes) - 1, root_weight(data), pause
        self.levels: Indices = nodes["level"].astype(np.intp)
        self.children: Indices = nodes["edges"]["child"].astype(np.intp)
        self.weights: Matrix = nodes["edges"]["weight"].copy()

    @property
    def phase(self) -> complex:
        return self.weight / abs(self.weight)

    @cached_property
    def rows(self) -> list[Indices]:
        """The nodes of each level."""
        order = np.argsort(self.levels, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.levels)))[:-1]

    @cached_property
    def _odds(self) -> Weights:
        odds = weights_of(self.weights)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    @cached_property
    def _reach(self) -> Weights:
        """The probability of passing through each node."""
        reach = np.zeros(self.size + 1)
        reach[self.root] = 1
        for row in reversed(self.rows):
            np.add.at(reach, self.children[row], reach[row, None] * self._odds[row])
        return reach

    def probability(self, bits: Mapping[int, int]) -> float:
        if not bits:
            return 1.0
        below = np.ones(self.size + 1)
        for level in range(min(bits), max(bits) + 1):
            row = self.rows[level]
            odds = self._odds[row] * below[self.children[row]]
            below[row] = odds[:, bits[level]] if level in bits else odds.sum(axis=1)
        return float(self._reach[row] @ below[row])

    def distribution(self, places: Mapping[int, int], width: int, limit: int, most_entries: int) -> dict[int, float]:
        """Carries the probability of each pair of a pattern so far and a node."""
        patterns, branches, nodes, odds = Patterns(width), np.zeros(1, np.intp), np.array([self.root]), np.ones(1)
        for level in range(len(self.rows) - 1, min(places, default=len(self.rows)) - 1, -1):
            self._pause()
            entries, bits = np.nonzero(self._odds[nodes])
            odds, branches = odds[entries] * self._odds[nodes[entries], bits], branches[entries]
            nodes = self.children[nodes[entries], bits]
            if level in places:
                branches = 2 * branches + bits
                is_possible = np.bincount(branches, odds) > IMPOSSIBLE
                possible, kept = np.flatnonzero(is_possible), is_possible[branches]
                if len(possible) > limit:
                    raise too_many_outcomes(limit)
                patterns.branch(possible >> 1, possible & 1, places[level])
                branches, nodes, odds = possible.searchsorted(branches[kept]), nodes[kept], odds[kept]
            pairs, labels = np.unique(branches * self.size + np.maximum(nodes, 0), return_inverse=True)
            if len(pairs) > most_entries:
                raise too_many_outcomes(int(branches.max()))
            (branches, nodes), odds = np.divmod(pairs, self.size), np.bincount(labels, odds).astype(np.float64)
        return dict(zip(patterns.integers(), np.bincount(branches, odds).tolist(), strict=True))

    def sample(self, places: Mapping[int, int], width: int, shots: int, random: np.random.Generator) -> dict[int, int]:
        totals: Counter[int] = Counter()
        for done in range(0, shots, _SHOTS_AT_ONCE):
            patterns, nodes = Patterns(width), np.array([self.root])
            counts = np.array([min(_SHOTS_AT_ONCE, shots - done)])
            for level in range(len(self.rows) - 1, min(places, default=len(self.rows)) - 1, -1):
                self._pause()
                drawn = random.multinomial(counts, self._odds[nodes])
                parents, bits = np.nonzero(drawn)
                patterns.branch(parents, bits, places.get(level))
                nodes, counts = self.children[nodes[parents], bits], drawn[parents, bits]
            for outcome, count in zip(patterns.integers(), counts.tolist(), strict=True):
                totals[outcome] += count
        return dict(totals)

    def restricted(self, levels: Collection[int]) -> Layers:
        """With every other level cut down to its bit in a likely path. The result serves only for amplitudes."""
        if len(levels) == len(self.rows):
            return self
        node, bits = self.root, {}
        for level in reversed(range(len(self.rows))):
            bits[level] = int(self._odds[node, 1] > self._odds[node, 0])
            node = int(self.children[node, bits[level]])
        bits = {level: bit for level, bit in bits.items() if level not in levels}
        cut = copy.copy(self)
        cut.weights = self.weights.copy()
        for level, bit in bits.items():
            cut.weights[self.rows[level], 1 - bit] = 0
        norms = np.ones(self.size + 1)
        for row in self.rows:
            # Level by level, since the whole path's weight may be too small for a float.
            cut.weights[row] *= norms[self.children[row]]
            sizes = np.linalg.norm(cut.weights[row], axis=1)
            cut.weights[row] /= np.where(sizes, sizes, 1)[:, None]
            norms[row] = sizes / sizes.max()
        return cut

    def amplitude(self, bits: Mapping[int, int]) -> complex:
        """With a bit for every level that has a choice."""
        node, amplitude = self.root, self.phase
        for level in reversed(range(len(self.rows))):
            bit = bits.get(level, int(self.weights[node, 0] == 0))
            node, amplitude = int(self.children[node, bit]), amplitude * complex(self.weights[node, bit])
        return amplitude

    def largest_amplitudes(self, places: Mapping[int, int], count: int) -> list[tuple[int, complex]]:
        """Follows the best path from each fork in turn. Levels without a place must be in a basis state."""
        best, promises = np.ones(self.size + 1), np.abs(self.weights)
        for row in self.rows:
            promises[row] *= best[self.children[row]]
            best[row] = promises[row].max(axis=1)
        forks = [(-best[self.root], 0, self.root, self.phase)]
        found: list[tuple[int, complex]] = []
        while forks and len(found) < count and -forks[0][0] > best[self.root] * LEAST_RATIO:
            self._pause()
            _, index, node, amplitude = heapq.heappop(forks)
            while node >= 0:
                mask = 1 << places[level] if (level := int(self.levels[node])) in places else 0
                sides = [
                    (-abs(amplitude) * promises[node, bit], index | mask * bit, child, amplitude * weight)
                    for bit, child, weight in zip(
                        (0, 1), self.children[node].tolist(), self.weights[node].tolist(), strict=True
                    )
                    if weight
                ]
                _, index, node, amplitude = min(sides)
                if len(sides) == 2:
                    heapq.heappush(forks, max(sides))
            found.append((index, amplitude))
        return found

    def stretches(self) -> list[range]:
        """Runs of levels that are independent of all others, because all paths meet in one node on top of each."""
        tops = [level + 1 for level, row in enumerate(self.rows) if len(row) == 1]
        return [range(start, stop) for start, stop in zip([0, *tops], tops, strict=False)]

    def tensors(self, stretch: range) -> list[Matrix]:
        """A stretch as a matrix product state, from its top down."""
        tensors = []
        for level in reversed(stretch):
            row, below = self.rows[level], self.rows[level - 1] if level else np.array([-1])
            tensor = np.zeros((len(row), 2, len(below)), dtype=np.complex128)
            nodes, bits = np.nonzero(self.weights[row])
            tensor[nodes, bits, below.searchsorted(self.children[row[nodes], bits])] = self.weights[row[nodes], bits]
            tensors.append(tensor)
        return tensors
