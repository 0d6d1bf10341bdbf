"""An expectation with no state at all: the Pauli operator is moved back to |0…0>, where it has become a sum.

Clifford gates go into a frame first, so only the other rotations split a term in two. A term that flips a wire which
no earlier rotation flips back has the expectation 0, and is left out at once.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdebug.engines.dense.engine import DenseEngine
from qdebug.engines.frame.tableau import Tableau, turns_under
from qdebug.engines.interface import NEGLIGIBLE, BeyondEngine, Engine, EngineContext
from qdebug.engines.pauli_images import Row
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.masks import Echelon
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PauliString, pauli_matrix, support, x_and_z

Words = NDArray[np.uint64]

_MOST_OPERATORS = 16
_MOST_GATES = 100_000
# What is left of terms that cancel.
_DUST = 1e-18
# A step costs as much as this many terms do, and sorting a term as much as that many steps.
_STEP_WORK, _SORTING_WORK = 4000, 40
_BYTES_FOR_A_WORD = 100


class BoundedExpectation(NamedTuple):
    """The true expectation is within `bound` of `value`."""

    value: float
    bound: float


class _SumBudget(NamedTuple):
    """The limits on one sum.

    `work` counts the words of terms at each step; 1e8 takes about half a second. `loss` is what may be truncated.
    """

    terms: int
    work: float
    loss: float


_QUICK = _SumBudget(1 << 15, 5e7, NEGLIGIBLE)
_EXACT = _SumBudget(1 << 18, 3e8, NEGLIGIBLE)
_BOUNDED = _SumBudget(1 << 19, 2e9, 0.25)


def is_few(qubits: Sequence[int], letters: str) -> bool:
    """Whether so few expectations settle a question that they can be worked out one by one."""
    return 1 << len(qubits) * (1 if letters else 2) <= _MOST_OPERATORS


class RotatedCircuit:
    """A circuit as rotations about products of Paulis, followed by one Clifford operator.

    The flips of the rotations span a space. Its basis, in the order of time, serves as the wires of each sum.
    """

    def __init__(self, context: EngineContext) -> None:
        self._context, self._tableau = context, Tableau()
        # Each has its axis, its angle and its flips in the basis.
        self._rotations: list[tuple[Row, float, int]] = []
        self._basis: list[int] = []
        self._first_flips: set[int] = set()
        self._span = Echelon()

    @classmethod
    def of(cls, gates: Sequence[Gate], context: EngineContext) -> RotatedCircuit | None:
        """Reads gates as rotations. It gives None if they are too many, or one is too large."""
        if len(gates) > _MOST_GATES:
            return None
        circuit = cls(context)
        try:
            for gate in gates:
                if not circuit._tableau.apply(gate):
                    context.advance(0)
                    circuit._add(turns_under(circuit._tableau, gate))
        except BeyondEngine:
            return None
        return circuit

    def _add(self, rotations: Iterable[tuple[Row, float]]) -> None:
        for axis, angle in rotations:
            rest, flips = self._span.divide(axis[0])
            if rest:
                flips = 1 << len(self._basis)
                self._span.add(axis[0], flips)
                self._first_flips.add(len(self._rotations))
                self._basis.append(axis[0])
            self._rotations.append((axis, angle, flips))

    def _signs(self, z: int, width: int) -> int:
        """The first wires of the basis whose flips anticommute with Z^z."""
        return sum(((z & flips).bit_count() & 1) << place for place, flips in enumerate(self._basis[:width]))

    def expectation(self, pauli: PauliString, is_last_resort: bool) -> BoundedExpectation | None:
        estimate = self._summed(pauli, _BOUNDED if is_last_resort else _QUICK)
        if estimate:
            self._context.explain("An expectation is moved back through the gates as a sum of Paulis.")
        return estimate

    def marginal(self, qubits: Sequence[int], letters: str) -> Engine | None:
        """An engine in which the qubits have their true reduced state, or with `letters` the part that those see."""
        density = np.zeros((1 << len(qubits),) * 2, dtype=np.complex128)
        for choice in product(*(["I" + letter for letter in letters] or ["IXYZ"] * len(qubits))):
            pauli = tuple((qubit, letter) for qubit, letter in zip(qubits, choice, strict=True) if letter != "I")
            if (estimate := self._summed(pauli, _EXACT)) is None:
                return None
            density += estimate.value * pauli_matrix(tuple(enumerate(choice))) / len(density)
        self._context.explain("The state of a few qubits is put together from sums of Paulis.")
        weights, vectors = np.linalg.eigh(density)
        purified = (vectors * np.sqrt(np.where(weights > NEGLIGIBLE / 10, weights, 0))).T.ravel()
        spare = 1 + max([*qubits, *self._tableau.qubits])
        wires = [*qubits, *range(spare, spare + len(qubits))]
        return DenseEngine.of(self._context, purified / np.linalg.norm(purified), wires)

    def _summed(self, pauli: PauliString, budget: _SumBudget) -> BoundedExpectation | None:
        self._tableau.touch(support(pauli))
        x, z, turns = self._tableau.image(support(pauli), *x_and_z(pauli))
        rest, flips = self._span.divide(x)
        if rest:
            return BoundedExpectation(0.0, 0.0)
        width = len(self._basis)
        terms = _PackedPauliSum(width, (flips, self._signs(z, width), turns))
        most_terms = min(budget.terms, self._context.limits.max_memory // (_BYTES_FOR_A_WORD * len(terms.words)) + 2)
        for number in reversed(range(len(self._rotations))):
            if not len(terms.factors):
                break
            (_, z, turns), angle, flips = self._rotations[number]
            terms.move_past((flips, self._signs(z, width), turns), angle, number in self._first_flips)
            if number in self._first_flips:
                width -= 1
            if len(terms.factors) > most_terms:
                terms.truncate(most_terms // 2)
            if terms.loss > budget.loss or terms.work > budget.work:
                return None
            self._context.advance(0)
        return BoundedExpectation(float(terms.factors.sum().real), terms.loss if terms.loss > NEGLIGIBLE else 0.0)


class _PackedPauliSum:
    """Term k is `factors[k]` · X^x · Z^z, where column k of `words` has the bits of x and then those of z.

    `loss` sums the sizes of the factors that were dropped. No Pauli has an expectation above 1, so it is a bound.
    """

    def __init__(self, width: int, start: Row) -> None:
        self._width = width
        self.words, self.factors = self._column(start[0], start[1]), np.array([1j ** start[2]])
        self.loss, self.work = 0.0, 0

    def _column(self, x: int, z: int) -> Words:
        data = (x | z << self._width).to_bytes(8 * (self._width // 32 + 1), "little")
        return np.frombuffer(data, "<u8")[:, None].copy()

    def _is_odd(self, words: Words, x: int, z: int) -> NDArray[np.bool_]:
        return np.asarray(np.bitwise_count(np.bitwise_xor.reduce(words & self._column(x, z))) & 1 == 1)

    def move_past(self, axis: Row, angle: float, is_first_flip: bool) -> None:
        """A term Q that anticommutes with the axis P becomes cos·Q - i·sin·QP."""
        x, z, turns = axis
        self.work += _STEP_WORK + self.words.size
        turning = self._is_odd(self.words, z, x)
        if not is_first_flip and not turning.any():
            return
        words, factors = self.words[:, turning], self.factors[turning]
        turned = np.where(self._is_odd(words, 0, x), -factors, factors) * (-1j * 1j**turns * math.sin(angle))
        words = np.concatenate([words, words ^ self._column(x, z)], axis=1)
        factors = np.concatenate([factors * math.cos(angle), turned])
        if not is_first_flip:
            words, factors = self._merged(words, factors)
        self.words = np.concatenate([self.words[:, ~turning], words], axis=1)
        self.factors = np.concatenate([self.factors[~turning], factors])
        if is_first_flip:
            # Before this rotation the wire is |0>: X on it gives 0, and Z gives 1.
            kept = ~self._is_odd(self.words, x, 0)
            self.words, self.factors = self._merged(self.words[:, kept] & ~self._column(0, x), self.factors[kept])

    def _merged(self, words: Words, factors: Matrix) -> tuple[Words, Matrix]:
        if len(factors) < 2:
            return words, factors
        self.work += _SORTING_WORK * words.size
        order = np.lexsort(words)
        words = words[:, order]
        starts = np.flatnonzero(np.append(True, (words[:, 1:] != words[:, :-1]).any(axis=0)))
        sums = np.add.reduceat(factors[order], starts)
        is_kept = np.abs(sums) > _DUST
        self.loss += float(np.abs(sums[~is_kept]).sum())
        return words[:, starts[is_kept]], sums[is_kept]

    def truncate(self, count: int) -> None:
        sizes = np.abs(self.factors)
        order = np.argpartition(-sizes, count)
        self.loss += float(sizes[order[count:]].sum())
        self.words, self.factors = self.words[:, order[:count]], self.factors[order[:count]]
