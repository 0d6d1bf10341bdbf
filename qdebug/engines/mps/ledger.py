"""The decompositions behind every step, with the work that they cost and the accuracy that they lose."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.language.gates.matrices import Matrix

# A singular value of a unit vector that is this small cannot be told from rounding.
NOISE = 1e-14
_LARGEST_ERROR = 1e-4
# A decomposition holds its input, both factors and LAPACK's workspace.
_BYTES_PER_ENTRY = 16 * 8
_ADVICE = "assert on fewer qubits or earlier in the program, or try another engine with --engine"


@dataclass(slots=True)
class WorkLedger:
    """Work is counted as rows × columns × the lesser of the two; 1e9 of it takes a second or two."""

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
            message = "the state is too entangled for a matrix product state: it takes too much work"
            raise BeyondEngine("beyond-engine", message, help=_ADVICE)

    def triangle(self, matrix: Matrix) -> Matrix:
        """A matrix with the same inner products between columns, and no more rows than columns."""
        if len(matrix) <= matrix.shape[1]:
            return matrix
        self.charge(*matrix.shape)
        return np.asarray(np.linalg.qr(matrix, mode="r"))

    def orthogonalise(self, matrix: Matrix) -> tuple[Matrix, Matrix]:
        """Orthonormal columns, and the factor that turns them back into `matrix`."""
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
            message = f"the state is too entangled for a matrix product state: a bond passes {self.max_bond:,}"
            raise BeyondEngine("beyond-engine", message, help=_ADVICE)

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
            raise BeyondEngine("approximation", message, help=_ADVICE)

    def _svd(self, matrix: Matrix) -> tuple[Matrix, NDArray[np.float64], Matrix]:
        self.charge(*matrix.shape)
        try:
            left, values, right = np.linalg.svd(matrix, full_matrices=False)
        except np.linalg.LinAlgError:
            # The quick driver fails to converge on rare matrices with many equal singular values.
            from scipy.linalg import svd

            left, values, right = svd(matrix, full_matrices=False, lapack_driver="gesvd")
        return np.asarray(left, np.complex128), np.asarray(values, np.float64), np.asarray(right, np.complex128)
