"""Answers from the stretch of the chains that a question is about, contracted site by site.

Outcomes and amplitudes grow as a tree of bit patterns on the way.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from qdebug.engines.interface import IMPOSSIBLE, PRODUCT_DISTANCE
from qdebug.engines.mps.chain import Chain, MeteredLinalg, Tensor, times_left, times_right
from qdebug.engines.patterns import LEAST_RATIO, Bits, PatternTree, too_many_outcomes
from qdebug.engines.splitting import is_product
from qdebug.language.gates.matrices import Matrix

# A matrix product state whose tensors all have orthonormal rows. Each comes with the place of its qubit in the
# question, or with None if it is summed over; those at the ends stand for all the sites beyond.
Window = list[tuple[int | None, Tensor]]

_SAMPLED_NUMBERS = 1 << 20
_SEARCHED_BRANCHES = 1 << 17

# A very mixed state is tiny in the Frobenius norm, and so is its distance from any product. Measured against the
# state's own norm, a distance this large is a correlation all the same.
_CLEAR_DISTANCE = 1e-6


def window_of(chain: Chain, places: Mapping[int, int], linalg: MeteredLinalg) -> Window:
    """The window from the first to the last site of the qubits that are the keys of `places`."""
    if len(places) < 16:
        sites = [chain.site(qubit) for qubit in places]
    else:
        sites = [site for site, qubit in enumerate(chain.qubits) if qubit in places]
    first, last = min(sites), max(sites)
    if chain.centre - first > last - chain.centre:
        chain.focus(last, last, linalg)
        sites = list(range(last, first - 1, -1))
        tensors = [chain.tensors[site].transpose(2, 1, 0) for site in sites]
    else:
        chain.focus(first, first, linalg)
        sites, tensors = list(range(first, last + 1)), chain.tensors[first : last + 1]
    window: Window = [(places.get(chain.qubits[site]), tensor) for site, tensor in zip(sites, tensors, strict=True)]
    if len(tensors[0]) > 1:
        columns, factor = linalg.orthogonalise(tensors[0].reshape(len(tensors[0]), -1).T)
        window[:1] = (None, factor.T[None]), (window[0][0], columns.T.reshape(len(factor), 2, -1))
    if (bond := tensors[-1].shape[2]) > 1:
        window.append((None, np.eye(bond, dtype=np.complex128)[:, :, None]))
    return window


def _sum_over(branches: Tensor, tensor: Tensor, linalg: MeteredLinalg) -> Tensor:
    """Takes (branch, rest, bond) past a site that joins the rest, and keeps the rest no larger than its rank.

    Working with such roots of density matrices keeps small probabilities accurate.
    """
    count, bond = len(branches), tensor.shape[2]
    linalg.reserve(count * branches.shape[1] * tensor[0].size)
    grown = times_right(branches, tensor.reshape(len(tensor), -1)).reshape(count, -1, bond)
    if grown.shape[1] <= 8:
        return grown
    rest = linalg.factorise(grown.transpose(1, 0, 2).reshape(-1, count * bond))[1]
    return rest.reshape(-1, count, bond).transpose(1, 0, 2)


def density_matrix(window: Window, linalg: MeteredLinalg) -> Matrix:
    linalg.reserve(1 << 2 * sum(place is not None for place, _ in window) >> 2)
    branches = np.ones((1, 1, 1), dtype=np.complex128)
    places = []
    for place, tensor in window:
        if place is None:
            branches = _sum_over(branches, tensor, linalg)
        else:
            linalg.reserve(branches[:, :, 0].size * tensor[0].size)
            branches = np.concatenate([times_right(branches, tensor[:, bit]) for bit in (0, 1)])
            places.append(place)
    axes = np.argsort(places[::-1])[::-1].tolist()
    root = branches.reshape((2,) * len(places) + (-1,)).transpose(*axes, len(places)).reshape(len(branches), -1)
    return root @ root.conj().T


def fidelity(window: Window, kets: Bits, amplitudes: Matrix, linalg: MeteredLinalg) -> float:
    """<φ|ρ|φ>, where φ has these amplitudes on these distinct rows of bits, with a column for each place."""
    kets = kets[:, [place for place, _ in window if place is not None]]
    # Two branches become one past the last site where their kets differ. Sorting puts them side by side.
    differs_until = np.array([kets.shape[1]])
    if len(kets) > 1:
        order = np.lexsort(kets.T)
        kets, amplitudes = kets[order], amplitudes[order]
        differs_until = np.append(differs_until, kets.shape[1] - (kets[1:] != kets[:-1])[:, ::-1].argmax(axis=1) - 1)
    branches, done = amplitudes.conj().reshape(-1, 1, 1), 0
    for place, tensor in window:
        if place is None:
            branches = _sum_over(branches, tensor, linalg)
        elif len(kets) == 1:
            branches = branches @ tensor[:, int(kets[0, done])]
        else:
            linalg.reserve(branches[:, :, 0].size * tensor.shape[2])
            ones = kets[:, done, None, None]
            branches = np.where(ones, times_right(branches, tensor[:, 1]), times_right(branches, tensor[:, 0]))
            starts = np.flatnonzero(differs_until > done)
            branches, kets, differs_until = np.add.reduceat(branches, starts), kets[starts], differs_until[starts]
        done += place is not None
    return float(np.vdot(branches, branches).real)


def _squares(array: Matrix, axes: int | tuple[int, ...]) -> NDArray[np.float64]:
    return np.asarray((array.real**2 + array.imag**2).sum(axis=axes))


def distribution(window: Window, width: int, limit: int, linalg: MeteredLinalg) -> dict[int, float]:
    patterns, branches = PatternTree(width), np.ones((1, 1, 1), dtype=np.complex128)
    for place, tensor in window:
        count, rest, bond = len(branches), branches.shape[1], tensor.shape[2]
        linalg.charge(count * rest * tensor.shape[1], bond)
        grown = times_right(branches, tensor.reshape(len(tensor), -1)).reshape(count, rest, -1, bond)
        if place is None:
            branches = grown.reshape(count, -1, bond)
            if branches.shape[1] > bond:
                branches = np.asarray(np.linalg.qr(branches, mode="r"))
            continue
        parents, bits = np.nonzero(_squares(grown, (1, 3)) > IMPOSSIBLE)
        if len(parents) > limit:
            raise too_many_outcomes(limit)
        patterns.branch(parents, bits, place)
        branches = grown[parents, :, bits]
    return dict(zip(patterns.integers(), _squares(branches, (1, 2)).tolist(), strict=True))


def sample(
    window: Window, width: int, shots: int, random: np.random.Generator, linalg: MeteredLinalg
) -> dict[int, int]:
    """Shots that agree so far share a branch. The sites that are summed over are measured too."""
    at_once = max(_SAMPLED_NUMBERS // max((tensor[0].size for _, tensor in window), default=1), 1)
    totals: Counter[int] = Counter()
    for done in range(0, shots, at_once):
        patterns, branches = PatternTree(width), np.ones((1, 1), dtype=np.complex128)
        counts = np.array([min(at_once, shots - done)])
        for place, tensor in window:
            linalg.context.advance(0)
            grown = times_left(branches, tensor)
            odds = _squares(grown, 2)
            drawn = random.multinomial(counts, odds / odds.sum(axis=1, keepdims=True))
            parents, bits = chosen = np.nonzero(drawn)
            patterns.branch(parents, bits, place)
            branches, counts = grown[chosen] / np.sqrt(odds[chosen])[:, None], drawn[chosen]
        patterns.count_into(totals, counts)
    return dict(totals)


def largest_amplitudes(window: Window, count: int, linalg: MeteredLinalg) -> list[tuple[int, complex]]:
    """A beam search of a pure state. Every amplitude is exact; in a wide, flat state a larger one may be missed."""
    ceilings = [np.ones(1)]
    for _, tensor in window[:0:-1]:
        ceilings.append(np.minimum((np.abs(tensor) @ ceilings[-1]).max(axis=1), 1))
    beam = max(4 * count, _SEARCHED_BRANCHES // (len(window) + 1))
    patterns, branches = PatternTree(len(window)), np.ones((1, 1), dtype=np.complex128)
    for place, tensor in window:
        linalg.charge(2 * len(branches), tensor.shape[2])
        grown = times_left(branches, tensor).reshape(2 * len(branches), -1)
        sizes = np.abs(grown)
        promise = np.minimum(sizes @ ceilings.pop(), np.hypot.reduce(sizes, axis=1))
        kept = np.argsort(-promise, kind="stable")[:beam]
        kept = kept[promise[kept] >= promise[kept[0]] * LEAST_RATIO]
        patterns.branch(kept >> 1, kept & 1, place)
        branches = grown[kept]
    return list(zip(patterns.integers(), branches[:count, 0].tolist(), strict=False))


def separates(chain: Chain, first: Sequence[int], second: Sequence[int], error: float, linalg: MeteredLinalg) -> bool:
    """Whether two groups of a chain's qubits are uncorrelated, however wide and however interleaved.

    The joint state and the product of the two reduced states are each written as a matrix product, and their
    difference is measured through triangular factors. Inner products would lose half the digits.
    """
    in_second = set(second)
    members = in_second.union(first)
    sides = [qubit in in_second for qubit in chain.qubits if qubit in members]
    if len(members) == len(chain.qubits):
        # Vectors have the root of the bonds of density matrices, but give the distance only roughly.
        factors = [chain.restricted(group, linalg).tensors for group in (first, second)]
        distance = _distance(chain.tensors, factors, sides, linalg)
        if 4 * distance <= PRODUCT_DISTANCE or distance > _CLEAR_DISTANCE + 6 * error:
            return is_product(distance, error)
    joint, norm = _density_tensors(chain, members, linalg)
    factors = [_density_tensors(chain, set(group), linalg)[0] for group in (first, second)]
    distance = _distance(joint, factors, sides, linalg)
    return distance <= _CLEAR_DISTANCE + 6 * error and is_product(distance * norm, error)


def _density_tensors(chain: Chain, qubits: set[int], linalg: MeteredLinalg) -> tuple[list[Tensor], float]:
    """A reduced state as a unit vector with four values a site, in the chain's order, and its Frobenius norm."""
    first = next(site for site, qubit in enumerate(chain.qubits) if qubit in qubits)
    chain.focus(first, first, linalg)
    tensors: list[Tensor] = []
    carried, log_norm = np.ones((1, 1, 1), dtype=np.complex128), 0.0
    for place, tensor in window_of(chain, dict.fromkeys(qubits, 0), linalg):
        rank, bond = len(carried), tensor.shape[2]
        linalg.charge(4 * rank * max(len(tensor), bond), tensor[0].size)
        half = times_right(carried, tensor.conj().reshape(len(tensor), -1))
        if place is None:
            carried = tensor.reshape(-1, bond).T @ half.reshape(rank, -1, bond)
            continue
        grown = (tensor.reshape(len(tensor), -1).T @ half).reshape(rank, 2, bond, 2, bond).transpose(0, 1, 3, 2, 4)
        columns, rest = linalg.factorise(grown.reshape(4 * rank, -1))
        scale = float(np.linalg.norm(rest))
        tensors.append(columns.reshape(rank, 4, -1))
        carried, log_norm = rest.reshape(-1, bond, bond) / scale, log_norm + math.log(scale)
    rest = carried.reshape(-1, 1)
    for site in reversed(range(len(tensors))):
        tensor = times_right(tensors[site], rest)
        columns, rest = linalg.factorise(tensor.reshape(len(tensor), -1).T)
        tensors[site], rest = columns.T.reshape(len(rest), 4, -1), rest.T
    return tensors, math.exp(log_norm) * float(abs(rest[0, 0]))


def _distance(joint: list[Tensor], factors: list[list[Tensor]], sides: list[bool], linalg: MeteredLinalg) -> float:
    """Between a unit vector and the interleaved product of two others, up to a phase."""
    remaining = [iter(tensors) for tensors in factors]
    whole, product = np.ones((1, 1), dtype=np.complex128), np.ones((1, 1, 1), dtype=np.complex128)
    for tensor, side in zip(joint, sides, strict=True):
        factor = next(remaining[side])
        linalg.reserve(product.size * factor[0].size // len(factor))
        grown = np.tensordot(product, factor, (1 + side, 0))
        grown = grown.transpose(0, 2, 1, 3) if side else grown.transpose(0, 2, 3, 1)
        bond, rows = tensor.shape[2], len(whole) * tensor.shape[1]
        both = linalg.triangle(np.hstack([times_left(whole, tensor).reshape(rows, -1), grown.reshape(rows, -1)]))
        whole, product = both[:, :bond], both[:, bond:].reshape(-1, *grown.shape[2:])
    phase = np.exp(1j * np.angle(np.vdot(product, whole)))
    return float(np.linalg.norm(whole.ravel() - phase * product.ravel()))
