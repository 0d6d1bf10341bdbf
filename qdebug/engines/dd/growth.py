"""Foreseeing a blow-up. One gate can make a diagram exponentially larger, in a call that nothing can interrupt.

So every gate is first cut into controlled gates on one target, the only kind whose effect is easy to foresee.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdebug.engines.dd.diagram import Layers
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Indices
from qdebug.language.gates.matrices import Matrix

_ROUNDING = 1e-15

# Logarithms are rounded to the package's tolerance; past the largest, the smaller term counts as 0.
_GRID = 2.0**42
_LARGEST_LOGARITHM = 31
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MANY_BRANCHINGS, _SPARE_QUBITS = 4, 6
# The package remembers this many products. On larger diagrams, one gate can take it minutes.
_LARGE = 1 << 14
_BRANCHING_SHARE = 0.2


class DiagramStep(NamedTuple):
    """A matrix on target number `place`, where the other targets have their bits in `pattern`."""

    matrix: Matrix
    place: int
    pattern: int


@lru_cache(maxsize=1 << 10)
def one_target_steps(unitary: Unitary) -> tuple[DiagramStep, ...]:
    """Givens rotations between basis states that are neighbours in the Gray code, and so differ in one bit."""
    if len(unitary.matrix) == 2:
        return (DiagramStep(unitary.matrix.copy(), 0, 0),)
    order = [index ^ index >> 1 for index in range(len(unitary.matrix))]
    rest = unitary.matrix[np.ix_(order, order)]
    undone = []
    for column in range(len(order) - 1):
        for row in range(len(order) - 1, column, -1):
            upper, lower = rest[row - 1 : row + 1, column]
            if abs(lower) > _ROUNDING:
                turn = np.array([[upper, -lower.conjugate()], [lower, upper.conjugate()]])
                turn /= np.hypot(abs(upper), abs(lower))
                rest[row - 1 : row + 1] = turn.conj().T @ rest[row - 1 : row + 1]
                undone.append(_between(order[row - 1], order[row], turn))
    phases = rest.diagonal()
    for row in range(0, len(order), 2):
        if np.abs(phases[row : row + 2] - 1).max() > _ROUNDING:
            undone.append(_between(order[row], order[row + 1], np.diag(phases[row : row + 2])))
    return tuple(reversed(undone))


def _between(first: int, second: int, matrix: Matrix) -> DiagramStep:
    return DiagramStep(
        (matrix if first < second else matrix[::-1, ::-1]).copy(), (first ^ second).bit_length() - 1, first
    )


class Sums(NamedTuple):
    """Each distinct sum of two nodes in some ratio becomes a node of the result.

    The package knows a sum again only at the same scale, so it makes one of its `additions` for each scale.
    """

    nodes: int
    additions: int


def count_sums(layers: Layers, target: int, condition: Mapping[int, int], lowest: int, limit: Sums) -> Sums:
    """Counts the sums of a gate that mixes the halves of its target's nodes, down to level `lowest` or past a limit."""
    if not layers.weights[layers.levels == target].all(axis=1).any():
        return Sums(0, 0)
    acted_on = _nodes_acted_on(layers, target, condition)
    # A column for each addition: its two nodes, and the logarithms of their weights.
    pairs, weights = layers.children[acted_on].T, layers.weights[acted_on].T
    logarithms = np.zeros_like(weights)
    lowest_control = min(condition, default=target)
    nodes = additions = 0
    for level in range(target - 1, lowest - 1, -1):
        is_sum = weights.all(axis=0) & ((pairs[0] != pairs[1]) | (level >= lowest_control))
        pairs, logarithms = pairs[:, is_sum], logarithms[:, is_sum] + np.log(weights[:, is_sum])
        ratios = logarithms[1] - logarithms[0]
        keys = _hashed((pairs[0] * layers.size + pairs[1]).astype(np.uint64), ratios)
        kept = np.unique(_hashed(keys, logarithms[0]), return_index=True)[1]
        kept = kept[np.abs(ratios.real[kept]) <= _LARGEST_LOGARITHM]
        nodes, additions = nodes + len(np.unique(keys[kept])), additions + len(kept)
        if nodes > limit.nodes or additions > limit.additions or not len(kept):
            break
        bits = _followed(level, condition)
        weights = layers.weights[pairs[:, kept]][:, :, bits].reshape(2, -1)
        pairs = layers.children[pairs[:, kept]][:, :, bits].reshape(2, -1)
        logarithms = logarithms[:, kept].repeat(len(bits), axis=1)
    return Sums(nodes, additions)


def _hashed(keys: NDArray[np.uint64], logarithms: Matrix) -> NDArray[np.uint64]:
    """Two keys that collide by chance only make a count too low."""
    for part in (np.rint(logarithms.real * _GRID), np.rint(logarithms.imag / math.tau * _GRID) % _GRID):
        keys = (keys ^ keys >> np.uint64(29)) * _MIXER + part.astype(np.int64).view(np.uint64)
    return keys


def _followed(level: int, condition: Mapping[int, int]) -> list[int]:
    return [condition[level]] if level in condition else [0, 1]


def _nodes_acted_on(layers: Layers, target: int, condition: Mapping[int, int]) -> Indices:
    """The target's nodes that paths reach which meet the controls above it."""
    top = max([target, *condition])
    nodes = np.flatnonzero(layers.levels == top)
    for level in range(top, target, -1):
        below = layers.children[nodes][:, _followed(level, condition)]
        nodes = np.unique(below[below >= 0])
    return nodes


def has_lost_structure(layers: Layers, coming: Sequence[Gate], max_nodes: int) -> bool:
    """Whether gates go on to branch on more qubits than the nodes can list, in a diagram that already saves little.

    It saves only where parts of the state repeat. So it is lost once most nodes have odds of their own, or once it is
    large and the gates to come are no reversible logic.
    """
    branching = [gate for gate in coming if gate.unitary.images is None]
    counts = Counter(qubit for gate in branching for qubit in gate.targets)
    if sum(count >= _MANY_BRANCHINGS for count in counts.values()) <= max_nodes.bit_length() + _SPARE_QUBITS:
        return False
    if layers.size >= _LARGE and len(branching) >= _BRANCHING_SHARE * len(coming):
        return True
    return 2 * len(np.unique(np.abs(layers.weights[:, 0]).round(14))) >= layers.size
