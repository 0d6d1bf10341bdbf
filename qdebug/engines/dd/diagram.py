"""A decision diagram: one immutable vector in mqt.core's package, and the same vector read out into arrays.

Gates run in the package. Questions use the arrays, where they meet none of its rounding of small weights to 0.
"""

from __future__ import annotations

import copy
import heapq
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine
from qdebug.engines.patterns import LEAST_RATIO, PatternTree, too_many_outcomes, weights_of
from qdebug.language.gates.kernel import Indices, Reals
from qdebug.language.gates.matrices import Matrix

# |0><0| and |0><1|: each keeps one half of a vector, and moves it to where the qubit reads 0.
_HALVES = np.array([[[1, 0], [0, 0]], [[0, 1], [0, 0]]], dtype=np.complex128)

# mqt.core's binary format: a version and the root's weight, then the nodes, children first.
_HEADER_SIZE = 24
_EDGE = np.dtype([("child", "=i8"), ("weight", "=c16")])
_NODE = np.dtype([("number", "=i8"), ("level", "=i2"), ("edges", _EDGE, 2)])
_SHOTS_AT_ONCE = 1 << 18


def _library() -> Any:
    """mqt.core has no wheel for some machines, so qdebug installs without it there."""
    try:
        from mqt.core import dd
    except ImportError:
        # The message stands alone, since `auto` quotes it among the reasons why no engine could answer.
        message = 'the dd engine is not installed; `pip install "mqt.core>=4.2,<5"` adds it'
        if sys.version_info < (3, 11, 5):
            message += ", under Python 3.11.5 or later"
        advice = "where that package has no wheel, pip needs a C++ compiler; --engine auto works without it"
        raise BeyondEngine("missing-engine", message, help=advice) from None
    return dd


class Diagram:
    """One vector. It holds a reference while it lives; without one, the package silently collects the vector."""

    def __init__(self, package: Any, vector: Any, height: int, pause: Callable[[], None]) -> None:
        self._package, self._vector, self.height, self._pause = package, vector, height, pause
        package.inc_ref_vec(vector)

    def __del__(self) -> None:
        self._package.dec_ref_vec(self._vector)

    @classmethod
    def empty(cls, pause: Callable[[], None]) -> Diagram:
        package = _library().DDPackage(32)
        return cls(package, package.zero_state(0), 0, pause)

    @cached_property
    def size(self) -> int:
        return int(self._vector.size())

    @cached_property
    def layers(self) -> Layers:
        return Layers(self._vector.to_bytes(), self._pause)

    def raised(self, levels: int) -> Diagram:
        """The same state with more qubits on top, each |0>."""
        package, height = self._package, self.height + levels
        if height > package.max_qubits:
            package.resize(height)
        vector = package.zero_state(levels)
        if self.height:
            vector = package.vector_kronecker(vector, self._vector, self.height, True)
        return Diagram(package, vector, height, self._pause)

    def times(self, matrix: Matrix, target: int, condition: Mapping[int, int]) -> Diagram:
        package, control = self._package, _library().Control
        controls = {control(level, control.Type(bit)) for level, bit in condition.items()}
        gate = package.multi_controlled_single_qubit_gate(matrix, controls, target)
        result = Diagram(package, package.matrix_vector_multiply(gate, self._vector), self.height, self._pause)
        package.garbage_collect()
        return result

    def slices(self, levels: Sequence[int | None], patterns: Sequence[int]) -> Iterator[tuple[int, complex, Diagram]]:
        """For each pattern that occurs on these levels, a weight and the state of all other qubits.

        Patterns that leave the same state get the same object, and the weight by which they differ from it.
        A level of None stands for a qubit in |0>.
        """
        seen: dict[bytes, tuple[complex, Diagram]] = {}
        waiting = [(0, self, list(patterns))]
        while waiting:
            place, diagram, members = waiting.pop()
            self._pause()
            if place == len(levels):
                key, weight = diagram._identity()
                first_weight, first = seen.setdefault(key, (weight, diagram))
                yield members[0], weight / first_weight, first
                continue
            for bit in (0, 1):
                chosen = [pattern for pattern in members if pattern >> place & 1 == bit]
                if chosen and (half := diagram._half(levels[place], bit)):
                    waiting.append((place + 1, half, chosen))

    def _identity(self) -> tuple[bytes, complex]:
        from hashlib import blake2b

        data = self._vector.to_bytes()
        return blake2b(data[_HEADER_SIZE:]).digest(), _root_weight(data)

    def _half(self, level: int | None, bit: int) -> Diagram | None:
        if level is None:
            return None if bit else self
        half = self.times(_HALVES[bit], level, {})
        return None if half._vector.is_zero_terminal() else half

    def inner(self, other: Diagram) -> complex:
        """<self|other>. For no qubits at all, the package would say 0."""
        return complex(self._package.inner_product(self._vector, other._vector)) if self.height else 1


def _root_weight(data: bytes) -> complex:
    return complex(np.frombuffer(data, np.complex128, 1, _HEADER_SIZE - 16)[0])


class Layers:
    """A diagram as arrays.

    Level 0 is at the bottom, and every path meets every level. Each node stands for a unit vector. A child of -1 is the
    end of a path. In the questions, `places` maps a level to its bit in a pattern.
    """

    def __init__(self, data: bytes, pause: Callable[[], None]) -> None:
        nodes = np.frombuffer(data, _NODE, offset=_HEADER_SIZE)
        self.size, self.root, self.weight, self._pause = len(nodes), len(nodes) - 1, _root_weight(data), pause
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
    def _odds(self) -> Reals:
        odds = weights_of(self.weights)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    @cached_property
    def _reach(self) -> Reals:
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
        patterns, branches, nodes, odds = PatternTree(width), np.zeros(1, np.intp), np.array([self.root]), np.ones(1)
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
            patterns, nodes = PatternTree(width), np.array([self.root])
            counts = np.array([min(_SHOTS_AT_ONCE, shots - done)])
            for level in range(len(self.rows) - 1, min(places, default=len(self.rows)) - 1, -1):
                self._pause()
                drawn = random.multinomial(counts, self._odds[nodes])
                parents, bits = np.nonzero(drawn)
                patterns.branch(parents, bits, places.get(level))
                nodes, counts = self.children[nodes[parents], bits], drawn[parents, bits]
            patterns.count_into(totals, counts)
        return dict(totals)

    def restricted(self, levels: Collection[int]) -> Layers:
        """A copy in which every other level is cut down to its bit in a likely path. It serves only for amplitudes."""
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
        """The amplitude of one path. `bits` must have a bit for every level that has a choice."""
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
