"""Noise channels, and what a channel or a gate does to the expectations of Pauli strings.

A string on k qubits has an index of k digits in base 4, for I, X, Y and Z. The first qubit has the highest digit.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache, reduce
from itertools import product

import numpy as np

from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Reals, control_values, gate_matrix
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PAULI_MATRICES, pauli_matrix

LETTERS = "IXYZ"
# Operations on more qubits than this have no transfer matrix, and depolarising noise on them no list of errors.
LISTED_QUBITS = 3
_ROUNDING = 1e-13
# How far from trace-preserving a channel may be whose numbers were written with few digits.
_WRITTEN = 1e-5
# Whether two letters commute (1) or not (-1).
_SIGNS = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]], dtype=np.float64)


class Channel:
    """One of several errors happens to some qubits. Outcome 0 is no error, or as near to none as the channel has.

    A Pauli channel has `paulis`: a letter for each qubit, and the probability of that error. Any other has only
    `kraus` operators, in which the first qubit is the least significant bit. Depolarising noise has a `mixing` rate.
    A `confusion` is no change of state: the next measurement misreads a 0, and a 1, with these probabilities.
    """

    def __init__(self, name: str, width: int) -> None:
        self.name, self.width = name, width
        self.paulis: tuple[tuple[str, float], ...] = ()
        self.mixing: float | None = None
        self.confusion: tuple[float, float] | None = None

    @cached_property
    def odds(self) -> tuple[float, ...]:
        """The probability of each outcome. Empty where they depend on the state."""
        return tuple(probability for _, probability in self.paulis)

    @cached_property
    def kraus(self) -> Matrix:
        return np.array([np.sqrt(probability) * string_matrix(letters) for letters, probability in self.paulis])

    @cached_property
    def transfer(self) -> Reals:
        return transfer_of(*self.kraus)

    def label(self, outcome: int) -> str:
        """A letter for each qubit if the error is a Pauli string, and else its place among the Kraus operators."""
        return self.paulis[outcome][0] if self.paulis else f"K{outcome}"


def pauli_channel(name: str, errors: Sequence[tuple[str, float]]) -> Channel:
    """`errors` leave out the case of no error. Raises `ValueError` if they are no probabilities."""
    rest = 1 - sum(probability for _, probability in errors)
    if not rest >= -_ROUNDING or not all(probability >= 0 for _, probability in errors):
        raise ValueError("its probabilities must be at least 0, and add up to at most 1")
    channel = Channel(name, len(errors[0][0]))
    channel.paulis = (("I" * channel.width, max(rest, 0.0)), *(each for each in errors if each[1] > 0))
    return channel


@lru_cache(maxsize=1024)
def depolarising(width: int, rate: float) -> Channel:
    """With probability `rate`, the qubits are replaced by the fully mixed state: an even choice among all strings."""
    if width <= LISTED_QUBITS:
        channel = pauli_channel("depolarising", [(letters, rate / 4**width) for letters in _strings(width)[1:]])
    else:
        channel = Channel("depolarising", width)
    channel.mixing = rate
    return channel


@lru_cache(maxsize=1024)
def misreading(of_zero: float, of_one: float) -> Channel:
    """A readout error. It flips the qubit for the measurement's sake, so the flip must be undone afterwards."""
    if not (0 <= of_zero <= 1 and 0 <= of_one <= 1):
        raise ValueError("its probabilities must be from 0 to 1")
    if of_zero == of_one:
        channel = pauli_channel("readout error", [("X", of_zero)])
    else:
        channel = Channel("readout error", 1)
        channel.kraus = np.sqrt([[[1 - of_zero, 0], [0, 1 - of_one]], [[0, of_one], [of_zero, 0]]]) + 0j
    channel.confusion = of_zero, of_one
    return channel


def kraus_channel(name: str, operators: object) -> Channel:
    """Raises `ValueError` if the operators are no channel on qubits."""
    kraus = np.array(operators, dtype=np.complex128)
    size = kraus.shape[-1] if kraus.ndim == 3 else 0
    if size < 2 or size.bit_count() != 1 or kraus.shape[1] != size:
        raise ValueError("its Kraus operators must be square matrices of one size, with 2^n rows")
    total = np.einsum("kji,kjl->il", kraus.conj(), kraus)
    if not np.allclose(total, np.eye(size), rtol=0, atol=_WRITTEN):
        raise ValueError("its Kraus operators do not preserve probability: the sum of K†K must be the identity")
    values, vectors = np.linalg.eigh(total)
    kraus = kraus @ (vectors / np.sqrt(values) @ vectors.conj().T)
    channel = Channel(name, size.bit_length() - 1)
    kept = [each for each in kraus if np.abs(each).max() > _ROUNDING]
    channel.kraus = np.array(sorted(kept, key=lambda each: -round(abs(np.trace(each)), 12)))
    if channel.width > LISTED_QUBITS:
        return channel
    diagonal = channel.transfer.diagonal()
    if np.abs(channel.transfer - np.diag(diagonal)).max() > _ROUNDING:
        return channel
    signs = reduce(lambda left, right: np.asarray(np.kron(left, right)), [_SIGNS] * channel.width)
    odds = signs @ diagonal / len(diagonal)
    errors = zip(_strings(channel.width)[1:], np.where(odds > _ROUNDING / 100, odds, 0)[1:].tolist(), strict=True)
    return pauli_channel(name, list(errors))


def kraus_odds(channel: Channel, state: Matrix) -> tuple[float, ...]:
    """The probability of each operator, on qubits with this density matrix."""
    odds = np.einsum("kij,jl,kil->k", channel.kraus, state, channel.kraus.conj()).real
    odds = np.where(odds > _ROUNDING, odds, 0.0)
    return tuple((odds / odds.sum()).tolist())


@lru_cache(maxsize=4096)
def dilation(channel: Channel, outcome: int) -> Unitary:
    """A unitary on the channel's qubits and one more, which stands for one Kraus operator.

    Where the added qubit starts and ends in |0>, it acts as a multiple of that operator.
    """
    left, sizes, right = np.linalg.svd(channel.kraus[outcome])
    sizes /= sizes[0]
    kept, lost = left * sizes @ right, left * np.sqrt(np.where(sizes < 1 - _ROUNDING, 1 - sizes**2, 0)) @ right
    return Unitary(np.block([[kept, lost], [lost, -kept]]), channel.name)


def gate_transfer(gate: Gate) -> Reals:
    """Entry [a, b] is how much of the expectation of string b before the gate goes into that of string a after it."""
    return unitary_transfer(gate.unitary, control_values(gate))


@lru_cache(maxsize=4096)
def unitary_transfer(unitary: Unitary, controls: tuple[int, ...]) -> Reals:
    """As `gate_transfer`, for a gate with these `control_values`."""
    return transfer_of(gate_matrix(unitary, controls))


def transfer_of(*kraus: Matrix) -> Reals:
    """As `gate_transfer`, for the matrix of a gate or the operators of a channel."""
    size = len(kraus[0])
    basis = _basis(size.bit_length() - 1)
    images = reduce(np.add, [(each @ basis).reshape(-1, size).dot(each.conj().T) for each in kraus])
    transfer: Reals = basis.reshape(len(basis), -1).conj().dot(images.reshape(len(basis), -1).T).real / size
    transfer[np.abs(transfer) <= _ROUNDING / 100] = 0
    return transfer


def string_matrix(letters: str) -> Matrix:
    return pauli_matrix(tuple(enumerate(letters)))


@cache
def _strings(width: int) -> list[str]:
    return ["".join(letters) for letters in product(LETTERS, repeat=width)]


@cache
def _basis(width: int) -> Matrix:
    """The matrix of each string."""
    if not width:
        return np.ones((1, 1, 1), dtype=np.complex128)
    products = np.einsum("aij,rkl->arkilj", [PAULI_MATRICES[letter] for letter in LETTERS], _basis(width - 1))
    return np.asarray(products.reshape(4**width, 1 << width, 1 << width))
