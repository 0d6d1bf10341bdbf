"""One matrix product state: a row of tensors, one a qubit, indexed (left bond, bit, right bond)."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from qdebug.engines.interface import EngineContext, too_complex
from qdebug.language.gates.matrices import SWAP, Matrix

Tensor = Matrix

# A singular value of a unit vector that is this small cannot be told from rounding.
NOISE = 1e-14
_LARGEST_ERROR = 1e-4
# A decomposition holds its input, both factors and LAPACK's workspace.
_BYTES_PER_ENTRY = 16 * 8
# Up to this many entries, numpy's overhead makes a QR decomposition the slower one.
_QUICKER_BY_SVD = 32


def times_left(matrix: Matrix, tensor: Tensor) -> Tensor:
    return (matrix @ tensor.reshape(len(tensor), -1)).reshape(len(matrix), tensor.shape[1], -1)


def times_right(tensor: Tensor, matrix: Matrix) -> Tensor:
    return (tensor.reshape(-1, len(matrix)) @ matrix).reshape(len(tensor), tensor.shape[1], -1)


@dataclass(slots=True, eq=False, repr=False)
class Chain:
    """Tensors left of `centre` have orthonormal columns and those right of it orthonormal rows.

    Arrays are never written to, so copies share them. Only the engine that is `owner` may change the state;
    anyone may move the centre.
    """

    qubits: list[int]
    tensors: list[Tensor]
    centre: int = 0
    owner: object = None

    def copy(self, owner: object = None) -> Chain:
        return Chain(self.qubits.copy(), self.tensors.copy(), self.centre, owner)

    def mirrored(self) -> Chain:
        tensors = [tensor.transpose(2, 1, 0) for tensor in reversed(self.tensors)]
        return Chain(self.qubits[::-1], tensors, len(tensors) - 1 - self.centre)

    def site(self, qubit: int) -> int:
        # Work goes on near the centre, so looking there first keeps a sweep linear.
        start = max(self.centre - 4, 0)
        nearby = self.qubits[start : start + 9]
        return start + nearby.index(qubit) if qubit in nearby else self.qubits.index(qubit)

    def focus(self, first: int, last: int, linalg: MeteredLinalg) -> None:
        """Moves the centre into a range of sites."""
        tensors = self.tensors
        while (at := self.centre) < first:
            columns, factor = linalg.orthogonalise(tensors[at].reshape(-1, tensors[at].shape[2]))
            moved = columns.reshape(len(tensors[at]), 2, -1), times_left(factor, tensors[at + 1])
            tensors[at : at + 2], self.centre = moved, at + 1
        while (at := self.centre) > last:
            columns, factor = linalg.orthogonalise(tensors[at].reshape(len(tensors[at]), -1).T)
            moved = times_right(tensors[at - 1], factor.T), columns.T.reshape(len(factor), 2, -1)
            tensors[at - 1 : at + 1], self.centre = moved, at - 1

    def transform(self, first: int, width: int, matrix: Matrix, linalg: MeteredLinalg, leftwards: bool = False) -> None:
        """Applies a matrix to adjacent sites, the first being its highest bit. The centre ends on the last or first."""
        self.focus(first, first + width - 1, linalg)
        block = self.tensors[first]
        left, right = len(block), self.tensors[first + width - 1].shape[2]
        for done, tensor in enumerate(self.tensors[first + 1 : first + width], 2):
            linalg.reserve(left * tensor.shape[2] << done)
            block = block.reshape(-1, len(tensor)) @ tensor.reshape(len(tensor), -1)
        block = matrix @ block.reshape(left, -1, right)
        self.centre = first if leftwards else first + width - 1
        for step in range(width - 1):
            if leftwards:
                columns, values, rows = linalg.cut(block.reshape(-1, 2 * right))
                self.tensors[first + width - 1 - step] = rows.reshape(-1, 2, right)
                block, right = columns * values, len(values)
            else:
                columns, values, rows = linalg.cut(block.reshape(2 * left, -1))
                self.tensors[first + step] = columns.reshape(left, 2, -1)
                block, left = values[:, None] * rows, len(values)
        self.tensors[self.centre] = block.reshape(left, 2, right)

    def gather(self, sites: Sequence[int], anchor: int, linalg: MeteredLinalg) -> int:
        """Brings the qubits of sorted sites next to `sites[anchor]`, where they stay. Returns their first site."""
        first = sites[anchor] - anchor
        for place in (*range(anchor - 1, -1, -1), *range(anchor + 1, len(sites))):
            source, goal = sites[place], first + place
            for site in range(source, goal) if source < goal else range(source - 1, goal - 1, -1):
                self.transform(site, 2, SWAP, linalg, leftwards=goal < source)
                self.qubits[site], self.qubits[site + 1] = self.qubits[site + 1], self.qubits[site]
        return first

    def add_product(self, factors: Mapping[int, Tensor], linalg: MeteredLinalg) -> None:
        """Applies the unitary 1 + A, where A has these (left bond, out, in, right bond) tensors at their sites."""
        first, last = min(factors), max(factors)
        self.focus(first, last, linalg)
        for site in range(first, last + 1):
            kept = changed = self.tensors[site]
            linalg.reserve(kept.size * 4)
            if site in factors:
                factor = factors[site]
                linalg.reserve(kept.size * factor.size)
                changed = np.einsum("aoib,lir->alobr", factor, kept).reshape(len(factor) * len(kept), 2, -1)
            top = len(kept) if site > first else 0
            side = kept.shape[2] if site < last else 0
            both = np.zeros((top + len(changed), 2, side + changed.shape[2]), dtype=np.complex128)
            both[: len(kept), :, : kept.shape[2]] = kept
            both[top:, :, side:] += changed
            self.tensors[site] = both
        self.compress(first, last, linalg)

    def compress(self, first: int, last: int, linalg: MeteredLinalg) -> None:
        """Restores the canonical form, and the least bonds, of a range of sites that holds the centre."""
        self.centre = first
        self.focus(last, last, linalg)
        while self.centre > first:
            self._shrink_left(linalg)

    def _shrink_left(self, linalg: MeteredLinalg) -> bool:
        """Moves the centre one site, and says whether the bond that it crossed got smaller."""
        at, tensor = self.centre, self.tensors[self.centre]
        columns, values, rows = linalg.cut(tensor.reshape(len(tensor), -1))
        self.tensors[at - 1] = times_right(self.tensors[at - 1], columns * values)
        self.tensors[at], self.centre = rows.reshape(len(values), 2, -1), at - 1
        return len(values) < len(tensor)

    def _shrink_right(self, linalg: MeteredLinalg) -> bool:
        at, tensor = self.centre, self.tensors[self.centre]
        columns, values, rows = linalg.cut(tensor.reshape(-1, tensor.shape[2]))
        self.tensors[at + 1] = times_left(values[:, None] * rows, self.tensors[at + 1])
        self.tensors[at], self.centre = columns.reshape(len(tensor), 2, -1), at + 1
        return bool(len(values) < tensor.shape[2])

    def remove(self, site: int, outcome: int, linalg: MeteredLinalg) -> tuple[int, int]:
        """Collapses a site and takes it out. Returns the range of sites whose bonds may have shrunk."""
        self.focus(site, site, linalg)
        kept = self.tensors[site][:, outcome]
        norm = float(np.linalg.norm(kept))
        if norm == 0:
            raise ValueError(f"qubit {self.qubits[site]} cannot read {outcome}")
        linalg.magnify(norm)
        del self.qubits[site], self.tensors[site]
        if site:
            self.centre = site - 1
            self.tensors[site - 1] = times_right(self.tensors[site - 1], kept / norm)
        else:
            self.tensors[0] = times_left(kept / norm, self.tensors[0])
        # Once a bond keeps its size, so do all beyond it.
        start = self.centre
        while self.centre > 0 and self._shrink_left(linalg):
            pass
        first = self.centre
        self.focus(start, start, linalg)
        while self.centre + 1 < len(self.qubits) and self._shrink_right(linalg):
            pass
        return first, self.centre

    def pieces(self, first: int, last: int) -> list[Chain]:
        """The independent chains that this one falls into at bonds of size 1 within a range of sites."""
        cuts = [site for site in range(first + 1, last + 1) if len(self.tensors[site]) == 1]
        if not cuts:
            return [self]
        return [
            Chain(self.qubits[a:b], self.tensors[a:b], min(max(self.centre, a), b - 1) - a, self.owner)
            for a, b in pairwise([0, *cuts, len(self.qubits)])
        ]

    def restricted(self, qubits: Sequence[int], linalg: MeteredLinalg) -> Chain:
        """The state of some qubits once each other one has read a likely bit: their own state, if they have one."""
        wanted = set(qubits)
        if len(wanted) == len(self.qubits):
            return self
        chain = self.copy()
        for qubit in self.qubits:
            if qubit not in wanted:
                site = chain.site(qubit)
                chain.focus(site, site, linalg)
                # An odd threshold, so that rounding does not tip the choice for common states.
                chain.remove(site, int(np.linalg.norm(chain.tensors[site][:, 0]) < 0.6543), linalg)
        return chain


@dataclass(slots=True, eq=False, repr=False)
class MeteredLinalg:
    """The decompositions behind every step, with a count of the work that they cost and the accuracy that they lose.

    Work is rows × columns × the lesser of the two; 1e9 of it takes a second or two. The state has `held` bytes.
    """

    context: EngineContext
    max_bond: int
    max_work: float
    cutoff: float
    work: int = 0
    held: int = 0
    rounding: float = 0.0
    truncation: float = 0.0

    def reserve(self, entries: int) -> None:
        """Checks that there is room to work on an array of this many numbers."""
        self.context.require_memory(self.held + entries * _BYTES_PER_ENTRY, "the matrix product state")

    def charge(self, rows: int, columns: int) -> None:
        """Comes before each decomposition."""
        self.reserve(rows * columns)
        self.work += rows * columns * min(rows, columns)
        self.check_work(0)
        self.context.advance(0)

    def check_work(self, coming: int) -> None:
        if self.work + coming > self.max_work:
            raise too_complex("the state is too entangled for a matrix product state: it takes too much work")

    def triangle(self, matrix: Matrix) -> Matrix:
        """A matrix with the same inner products between columns, and no more rows than columns."""
        if len(matrix) <= matrix.shape[1]:
            return matrix
        self.charge(*matrix.shape)
        return np.asarray(np.linalg.qr(matrix, mode="r"))

    def orthogonalise(self, matrix: Matrix) -> tuple[Matrix, Matrix]:
        """Orthonormal columns, and the factor that turns them back into `matrix`."""
        if matrix.size <= _QUICKER_BY_SVD:
            left, values, right = self._svd(matrix)
            return left, values[:, None] * right
        self.charge(*matrix.shape)
        columns, factor = np.linalg.qr(matrix)
        return np.asarray(columns, np.complex128), np.asarray(factor, np.complex128)

    def factorise(self, matrix: Matrix) -> tuple[Matrix, Matrix]:
        """Like `orthogonalise`, with as few columns as the matrix's rank. For scratch work: no error is booked."""
        left, values, right = self._svd(matrix)
        rank = max(np.count_nonzero(values > values[0] * NOISE), 1)
        return left[:, :rank], values[:rank, None] * right[:rank]

    def cut(self, matrix: Matrix) -> tuple[Matrix, NDArray[np.float64], Matrix]:
        """The Schmidt decomposition of a whole state, truncated and normalised."""
        left, values, right = self._svd(matrix)
        listed = values.tolist()
        rank = len(listed)
        while rank > 1 and listed[rank - 1] <= self.cutoff:
            rank -= 1
        self.check_bond(rank)
        if rank < len(listed):
            self._book(math.hypot(*listed[rank:]), is_noise=listed[rank] <= NOISE)
            left, values, right = left[:, :rank].copy(), values[:rank], right[:rank].copy()
        return left, values / math.hypot(*listed[:rank]), right

    def check_bond(self, size: int) -> None:
        if size > self.max_bond:
            raise too_complex(f"the state is too entangled for a matrix product state: a bond passes {self.max_bond:,}")

    def _book(self, dropped: float, is_noise: bool) -> None:
        if is_noise:
            self.rounding += dropped
        else:
            self.truncation += math.asin(min(dropped, 1.0))
            self._check_error()

    def magnify(self, norm: float) -> None:
        """Books a projection that left this norm.

        Truncation may all lie in the part that is kept. Rounding is not magnified, here or in any other engine: over
        the outcomes of any number of measurements its mean square does not grow.
        """
        if self.truncation:
            self.truncation = 2 * self.truncation / max(2 * norm - self.truncation, norm)
            self._check_error()

    def _check_error(self) -> None:
        if self.truncation > _LARGEST_ERROR:
            message = f"truncation may have moved the matrix product state by more than {_LARGEST_ERROR:g}"
            raise too_complex(message, "approximation")

    def _svd(self, matrix: Matrix) -> tuple[Matrix, NDArray[np.float64], Matrix]:
        self.charge(*matrix.shape)
        try:
            left, values, right = np.linalg.svd(matrix, full_matrices=False)
        except np.linalg.LinAlgError:
            # The quick driver fails to converge on rare matrices with many equal singular values.
            from scipy.linalg import svd

            left, values, right = svd(matrix, full_matrices=False, lapack_driver="gesvd")
        return left, values, right
