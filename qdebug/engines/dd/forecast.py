"""Foreseeing a blow-up. One gate can make a diagram exponentially larger, in a call that nothing can interrupt."""

from __future__ import annotations

import cmath
from collections.abc import Mapping

import numpy as np

from qdebug.engines.dd.layers import Layers

# Logarithms of ratios are rounded to the package's tolerance; past the largest, the smaller term counts as 0.
_GRID = 2.0**42
_LARGEST_LOGARITHM = 31


def sums_exceed(layers: Layers, target: int, condition: Mapping[int, int], lowest: int, limit: int) -> bool:
    """Whether a gate that mixes the halves of its target's nodes, down to level `lowest`, takes over `limit` sums.

    Each distinct sum of two nodes in some ratio becomes a node of the result.
    """
    if not layers.weights[layers.levels == target].all(axis=1).any():
        return False
    children, weights = layers.children.tolist(), layers.weights.tolist()
    top = max([target, *condition])
    highest = set(np.flatnonzero(layers.levels == top).tolist())
    nodes = [
        node for node in _nodes_acted_on(children, highest, range(top, target, -1), condition) if all(weights[node])
    ]
    ratios = {node: weights[node][1] / weights[node][0] for node in nodes}
    sums = {_key(children[node][0], children[node][1], ratio): ratio for node, ratio in ratios.items()}
    lowest_control = min(condition, default=target)
    total = 0
    for level in range(target - 1, lowest - 1, -1):
        bits = (condition[level],) if level in condition else (0, 1)
        deeper = {}
        for (first, second, size, _), ratio in sums.items():
            if abs(size) > _LARGEST_LOGARITHM * _GRID or (first == second and level < lowest_control):
                continue
            total += 1
            for bit in bits:
                if weights[first][bit] and weights[second][bit]:
                    below = ratio * weights[second][bit] / weights[first][bit]
                    deeper[_key(children[first][bit], children[second][bit], below)] = below
        if total > limit or not deeper:
            break
        sums = deeper
    return total > limit


def _key(first: int, second: int, ratio: complex) -> tuple[int, int, int, int]:
    logarithm = cmath.log(ratio) * _GRID
    return first, second, round(logarithm.real), round(logarithm.imag)


def _nodes_acted_on(children: list[list[int]], nodes: set[int], levels: range, bits: Mapping[int, int]) -> set[int]:
    """Where paths from `nodes` end that meet the controls on these levels."""
    for level in levels:
        followed = (bits[level],) if level in bits else (0, 1)
        nodes = {children[node][bit] for node in nodes for bit in followed} - {-1}
    return nodes
