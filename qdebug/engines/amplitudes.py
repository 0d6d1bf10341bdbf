"""What the dense and the sparse engine share: they hold amplitudes themselves, and answer some questions alike."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple, Protocol, Self

import numpy as np

from qdebug.engines import patterns
from qdebug.engines.interface import PRODUCT_DISTANCE, Engine, EngineContext, Pair
from qdebug.engines.splitting import Group, is_product, others_in_group, product_distance
from qdebug.language.gates.kernel import Indices, Reals
from qdebug.language.gates.matrices import Matrix

_LARGEST_MATRIX = 6
_FIRST_PROBES = 12
_MOST_PROBES = 400
_CLEAR_FACTOR = 30

# A vector for each of two groups.
Probe = tuple[Matrix, Matrix]
# Gives the bit patterns that some entries of an array stand for.
PatternsAt = Callable[[Indices], list[int]]


class Purification(Protocol):
    """A pure state of two groups and the rest."""

    @property
    def sizes(self) -> tuple[int, int]:
        """The dimensions of the two groups."""

    def elements(self, left: Probe, right: Probe) -> Matrix:
        """The matrix elements between two probes of the first group's state, the second's, and their joint state."""


class LoneQubit(NamedTuple):
    """A qubit that may be entangled with nothing. `residue` is the norm of what lies outside its `state`."""

    qubit: int
    state: Pair
    residue: float


class AmplitudeEngine(Engine):
    """An engine that can give up a qubit, and be multiplied with another such engine. `auto` relies on both.

    Copies share all their storage. While `_is_shared` is set, an engine must take its own before it writes.
    """

    _context: EngineContext
    _is_shared: bool
    _known_groups: list[Group] | None

    def copy(self) -> Self:
        self._is_shared = True
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    @property
    @abstractmethod
    def term_count(self) -> int:
        """The number of non-zero amplitudes."""

    @abstractmethod
    def remove(self, qubit: int, state: Pair) -> None:
        """Projects a qubit onto a state, normalises, and leaves the qubit untouched."""

    @abstractmethod
    def lone_qubits(self) -> list[LoneQubit]:
        """The qubits that a quick look cannot show to be entangled."""

    @abstractmethod
    def _odds(self, qubits: Sequence[int]) -> tuple[Reals, PatternsAt]:
        """The probabilities of the outcomes of these qubits, by rising outcome."""

    @abstractmethod
    def _pure_state(self, qubits: Sequence[int]) -> tuple[Matrix, PatternsAt]:
        """The amplitudes of qubits that are in a pure state, by rising index."""

    @abstractmethod
    def _find_pure_groups(self) -> list[Group]:
        """The finest split of all touched qubits."""

    @abstractmethod
    def _purification(self, first: Group, second: Group) -> Purification: ...

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        odds, patterns_at = self._odds(qubits)
        possible = patterns.possible_outcomes(odds, limit)
        return dict(zip(patterns_at(possible), odds[possible].tolist(), strict=True))

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        odds, patterns_at = self._odds(qubits)
        drawn, counts = patterns.draw(odds, shots, random)
        return dict(zip(patterns_at(drawn), counts, strict=True))

    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        amplitudes, patterns_at = self._pure_state(qubits)
        best = patterns.largest_first(amplitudes, count)
        return list(zip(patterns_at(best), amplitudes[best].tolist(), strict=True))

    def entangled_with(self, qubit: int) -> list[int]:
        return others_in_group(self._pure_groups(), qubit)

    def _pure_groups(self) -> list[Group]:
        if self._known_groups is None:
            self._known_groups = self._find_pure_groups()
        return self._known_groups

    def _separates(self, first: Group, second: Group) -> bool:
        """Whether the reduced state of two groups, which may be mixed, is the product of theirs."""
        # One correlated pair settles most cases in a single pass over the state.
        if self._matrix_distance(first[-1:], second[-1:]) > PRODUCT_DISTANCE + 6 * self.error:
            return False
        if len(first) + len(second) <= _LARGEST_MATRIX:
            return is_product(self._matrix_distance(first, second), self.error)
        self._context.advance(0)
        return is_product(_probed_distance(self._purification(first, second)), self.error)

    def _matrix_distance(self, first: Group, second: Group) -> float:
        qubits = second + first
        return product_distance(self.reduced_state(qubits), qubits, first, second)


def _probed_distance(state: Purification) -> float:
    """The Frobenius norm of Δ = ρ - ρ₁⊗ρ₂, as the root mean square of <u|Δ|v> over Gaussian product vectors.

    No square is subtracted from a square, so rounding stays near 1e-16. A few probes give the order of magnitude,
    which is all that a verdict needs unless the distance is close to the threshold.
    """
    random = np.random.default_rng(0)

    def gaussian(size: int) -> Matrix:
        values: Matrix = (random.standard_normal(2 * size) * 0.5**0.5).view(np.complex128)
        return values

    probes = ((gaussian(state.sizes[0]), gaussian(state.sizes[1])) for _ in range(_MOST_PROBES))
    elements = (state.elements(*pair) for pair in pairwise(probes))
    samples = (abs(joint - first * second) ** 2 for first, second, joint in elements)
    squares = list(islice(samples, _FIRST_PROBES))
    if 1 / _CLEAR_FACTOR < np.sqrt(np.mean(squares)) / PRODUCT_DISTANCE < _CLEAR_FACTOR:
        squares += samples
    return float(np.sqrt(np.mean(squares)))
