"""Whether two groups of a chain's qubits are uncorrelated, however wide and however interleaved.

The joint state and the product of the two reduced states are each written as a matrix product, and their difference
is measured through triangular factors. Inner products would lose half the digits.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from qdebug.engines.interface import PRODUCT_DISTANCE
from qdebug.engines.mps.chain import Chain, MeteredLinalg, Tensor, times_left, times_right
from qdebug.engines.mps.questions import window_of
from qdebug.engines.splitting import is_product

# A very mixed state is tiny in the Frobenius norm, and so is its distance from any product. Measured against the
# state's own norm, a distance this large is a correlation all the same.
_CLEAR_DISTANCE = 1e-6


def separates(chain: Chain, first: Sequence[int], second: Sequence[int], error: float, linalg: MeteredLinalg) -> bool:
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
