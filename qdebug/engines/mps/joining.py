"""Lays two independent chains out as one, so that the gates to come find their qubits close together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from qdebug.engines.mps.chain import Chain, MeteredLinalg, Tensor
from qdebug.language.gates.gate import Gate

Sites = NDArray[np.intp]


class Outlook:
    """Which qubits meet in a batch of gates."""

    def __init__(self, gates: Sequence[Gate]) -> None:
        self._gates = gates

    @cached_property
    def partners(self) -> defaultdict[int, set[int]]:
        partners = defaultdict(set)
        for qubits in {gate.qubits for gate in self._gates}:
            for first, second in combinations(qubits, 2) if len(qubits) <= 4 else pairwise(qubits):
                partners[first].add(second)
                partners[second].add(first)
        return partners


def insert(host: Chain, lone: Chain, partner: int) -> None:
    """Puts a lone qubit beside its partner, on the side with the smaller bond."""
    site = host.site(partner)
    left, _, right = host.tensors[site].shape
    site, bond = (site, left) if left < right else (site + 1, right)
    host.qubits.insert(site, lone.qubits[0])
    host.tensors.insert(site, lone.tensors[0] if bond == 1 else np.eye(bond)[:, None, :] * lone.tensors[0])
    host.centre += site <= host.centre


def join(host: Chain, guest: Chain, meeting: tuple[int, int], outlook: Outlook, linalg: MeteredLinalg) -> Chain:
    """One chain for both, end to end or interleaved. `meeting` has a qubit of each, which a gate is about to link."""
    links = _links(host, guest, meeting, outlook)
    host_bonds, guest_bonds = _log_bonds(host), _log_bonds(guest)
    layouts = []
    for is_mirrored in (False, True):
        ends = np.stack([links[0], len(guest.qubits) - 1 - links[1]]) if is_mirrored else links
        bonds = guest_bonds[::-1] if is_mirrored else guest_bonds
        for gaps in _candidate_gaps(ends, len(host.qubits), len(guest.qubits)):
            is_guest = np.zeros(len(host.qubits) + len(gaps), dtype=np.bool_)
            is_guest[gaps + np.arange(len(gaps))] = True
            layouts.append((_cost(is_guest, ends, host_bonds, bonds), is_mirrored, is_guest))
    _, is_mirrored, is_guest = min(layouts, key=lambda layout: layout[0])
    return _interleave(host, guest.mirrored() if is_mirrored else guest, is_guest.tolist(), linalg)


def _links(host: Chain, guest: Chain, meeting: tuple[int, int], outlook: Outlook) -> Sites:
    """A row of host sites over a row of guest sites. A qubit with many partners travels, so it is no anchor."""
    site_of = dict(zip(host.qubits, range(len(host.qubits)), strict=True))
    partners = outlook.partners
    links = []
    for site, qubit in enumerate(guest.qubits):
        if found := [partner for partner in partners[qubit] if partner in site_of]:
            links.append((site_of[min(found, key=lambda partner: (len(partners[partner]), partner))], site))
    return np.array(links or [(site_of[meeting[0]], guest.site(meeting[1]))]).T


def _log_bonds(chain: Chain) -> NDArray[np.float64]:
    return np.log2([*map(len, chain.tensors), 1])


def _candidate_gaps(links: Sites, host_size: int, guest_size: int) -> list[Sites]:
    """For each layout, how many host sites come before each guest site."""
    beside = np.interp(np.arange(guest_size), np.sort(links[1]), np.sort(links[0]))
    return [np.full(guest_size, host_size), np.zeros(guest_size, np.intp), beside.round().astype(np.intp) + 1]


def _cost(
    is_guest: NDArray[np.bool_], links: Sites, host_bonds: NDArray[np.float64], guest_bonds: NDArray[np.float64]
) -> float:
    """The logarithm of the sum of cubed bonds, if each link doubles every bond that it spans."""
    size = len(is_guest)
    ends = np.flatnonzero(~is_guest)[links[0]], np.flatnonzero(is_guest)[links[1]]
    changes = np.bincount(np.minimum(*ends), minlength=size) - np.bincount(np.maximum(*ends), minlength=size)
    bonds = host_bonds[np.cumsum(~is_guest)] + guest_bonds[np.cumsum(is_guest)] + np.cumsum(changes)
    return float(np.logaddexp2.reduce(3 * bonds))


def _interleave(host: Chain, guest: Chain, is_guest: list[bool], linalg: MeteredLinalg) -> Chain:
    """Each tensor carries the other chain's bond past itself. That keeps the canonical form if the centres meet."""
    chains = host, guest
    meeting = next(site for site in range(1, len(is_guest)) if is_guest[site] != is_guest[site - 1])
    for side, chain in enumerate(chains):
        centre = meeting - 1 if side == is_guest[0] else 0
        chain.focus(centre, centre, linalg)
    if is_guest[meeting:].count(is_guest[0]) == 0:
        first, second = chains[::-1] if is_guest[0] else chains
        return _focused(Chain(first.qubits + second.qubits, first.tensors + second.tensors, meeting), linalg)
    qubits, tensors = [], []
    taken, bonds, entries = [0, 0], [1, 1], 0
    for side in is_guest:
        tensor, passing = chains[side].tensors[taken[side]], bonds[not side]
        qubits.append(chains[side].qubits[taken[side]])
        taken[side] += 1
        bonds[side] = tensor.shape[2]
        if passing > 1:
            entries += tensor.size * passing**2
            linalg.reserve(entries // 4)
            linalg.check_bond(bonds[0] * bonds[1])
            tensor = _beside(tensor, passing, side)
        tensors.append(tensor)
    return _focused(Chain(qubits, tensors, meeting), linalg)


def _focused(joined: Chain, linalg: MeteredLinalg) -> Chain:
    """Makes one centre of the two that meet."""
    joined.focus(joined.centre - 1, joined.centre - 1, linalg)
    return joined


def _beside(tensor: Tensor, passing: int, is_guest: bool) -> Tensor:
    identity = np.eye(passing, dtype=np.complex128)[:, None, :]
    return np.asarray(np.kron(identity, tensor) if is_guest else np.kron(tensor, identity), np.complex128)
