"""The stretch of the chains that a question is about, and the questions that contract it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from qdebug.engines.mps.chain import Chain, Tensor, times_right
from qdebug.engines.mps.ledger import WorkLedger
from qdebug.engines.patterns import Bits
from qdebug.language.gates.matrices import Matrix

# A matrix product state whose tensors all have orthonormal rows. Each comes with the place of its qubit in the
# question, or with None if it is summed over; those at the ends stand for all the sites beyond.
Window = list[tuple[int | None, Tensor]]


def window_of(chain: Chain, places: Mapping[int, int], ledger: WorkLedger) -> Window:
    """From the first to the last site of the qubits that are the keys of `places`."""
    if len(places) < 16:
        sites = [chain.site(qubit) for qubit in places]
    else:
        sites = [site for site, qubit in enumerate(chain.qubits) if qubit in places]
    first, last = min(sites), max(sites)
    if chain.centre - first > last - chain.centre:
        chain.focus(last, last, ledger)
        sites = list(range(last, first - 1, -1))
        tensors = [chain.tensors[site].transpose(2, 1, 0) for site in sites]
    else:
        chain.focus(first, first, ledger)
        sites, tensors = list(range(first, last + 1)), chain.tensors[first : last + 1]
    window: Window = [(places.get(chain.qubits[site]), tensor) for site, tensor in zip(sites, tensors, strict=True)]
    if len(tensors[0]) > 1:
        columns, factor = ledger.orthogonalise(tensors[0].reshape(len(tensors[0]), -1).T)
        window[:1] = (None, factor.T[None]), (window[0][0], columns.T.reshape(len(factor), 2, -1))
    if (bond := tensors[-1].shape[2]) > 1:
        window.append((None, np.eye(bond, dtype=np.complex128)[:, :, None]))
    return window


def _sum_over(branches: Tensor, tensor: Tensor, ledger: WorkLedger) -> Tensor:
    """Takes (branch, rest, bond) past a site that joins the rest, and keeps the rest no larger than its rank.

    Working with such roots of density matrices keeps small probabilities accurate.
    """
    count, bond = len(branches), tensor.shape[2]
    ledger.reserve(count * branches.shape[1] * tensor[0].size)
    grown = times_right(branches, tensor.reshape(len(tensor), -1)).reshape(count, -1, bond)
    if grown.shape[1] <= 8:
        return grown
    rest = ledger.factorise(grown.transpose(1, 0, 2).reshape(-1, count * bond))[1]
    return rest.reshape(-1, count, bond).transpose(1, 0, 2)


def density_matrix(window: Window, ledger: WorkLedger) -> Matrix:
    ledger.reserve(1 << 2 * sum(place is not None for place, _ in window) >> 2)
    branches = np.ones((1, 1, 1), dtype=np.complex128)
    places = []
    for place, tensor in window:
        if place is None:
            branches = _sum_over(branches, tensor, ledger)
        else:
            ledger.reserve(branches[:, :, 0].size * tensor[0].size)
            branches = np.concatenate([times_right(branches, tensor[:, bit]) for bit in (0, 1)])
            places.append(place)
    axes = np.argsort(places[::-1])[::-1].tolist()
    root = branches.reshape((2,) * len(places) + (-1,)).transpose(*axes, len(places)).reshape(len(branches), -1)
    return root @ root.conj().T


def weight(window: Window, kets: Bits, amplitudes: Matrix, ledger: WorkLedger) -> float:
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
            branches = _sum_over(branches, tensor, ledger)
        elif len(kets) == 1:
            branches = branches @ tensor[:, int(kets[0, done])]
        else:
            ledger.reserve(branches[:, :, 0].size * tensor.shape[2])
            ones = kets[:, done, None, None]
            branches = np.where(ones, times_right(branches, tensor[:, 1]), times_right(branches, tensor[:, 0]))
            starts = np.flatnonzero(differs_until > done)
            branches, kets, differs_until = np.add.reduceat(branches, starts), kets[starts], differs_until[starts]
        done += place is not None
    return float(np.vdot(branches, branches).real)
