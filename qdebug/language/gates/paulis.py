"""Products of X, Y and Z, and sums of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Wires
from qdebug.language.gates.matrices import ID, Matrix
from qdebug.language.gates.table import standard_gate

# The letter, X, Y or Z, of each qubit that it acts on, by rising qubit. The identity is empty.
PauliString = tuple[tuple[int, str], ...]
# The coefficient of each string.
PauliTerms = Mapping[PauliString, complex]

# XY = iZ, and so on round the cycle.
_CYCLE = {("X", "Y"): "Z", ("Y", "Z"): "X", ("Z", "X"): "Y"}
PAULI_MATRICES = {"I": ID} | {letter: standard_gate(letter.lower(), 0).unitary.matrix for letter in "XYZ"}


def support(pauli: PauliString) -> list[int]:
    return [qubit for qubit, _ in pauli]


def multiplied(left: PauliTerms, right: PauliTerms) -> dict[PauliString, complex]:
    terms: dict[PauliString, complex] = defaultdict(complex)
    for first, first_factor in left.items():
        for second, second_factor in right.items():
            phase, pauli = _product(first, second)
            terms[pauli] += phase * first_factor * second_factor
    return terms


def _product(left: PauliString, right: PauliString) -> tuple[complex, PauliString]:
    letters, phase = dict(left), 1 + 0j
    for qubit, letter in right:
        other = letters.pop(qubit, None)
        if other is None:
            letters[qubit] = letter
        elif (other, letter) in _CYCLE:
            letters[qubit], phase = _CYCLE[other, letter], phase * 1j
        elif other != letter:
            letters[qubit], phase = _CYCLE[letter, other], phase * -1j
    return phase, tuple(sorted(letters.items()))


def pauli_matrix(pauli: PauliString) -> Matrix:
    """The matrix on the string's own qubits, of which the first is the least significant bit. A letter may be I."""
    matrix: Matrix = np.ones((1, 1), dtype=np.complex128)
    for _, letter in pauli:
        # This is `np.kron`, which takes ten times as long on small matrices.
        matrix = (PAULI_MATRICES[letter][:, None, :, None] * matrix[:, None]).reshape(2 * len(matrix), -1)
    return matrix


def x_and_z(pauli: Sequence[tuple[int, str]]) -> tuple[int, int]:
    """Bit k of the first says whether the k-th letter is X or Y, and of the second whether it is Z or Y."""
    letters = [letter for _, letter in pauli]
    x = sum(1 << place for place, letter in enumerate(letters) if letter != "Z")
    z = sum(1 << place for place, letter in enumerate(letters) if letter != "X")
    return x, z


def z_diagonal(size: int, mask: int) -> Matrix:
    """The diagonal of the product of Z on each qubit in `mask`."""
    return np.where(np.bitwise_count(np.arange(size) & mask) & 1, -1 + 0j, 1)


def z_diagonals(size: int) -> Matrix:
    """A row for each mask, as `z_diagonal` gives it."""
    indices = np.arange(size)
    return np.where(np.bitwise_count(indices[:, None] & indices) & 1, -1 + 0j, 1)


def gathered(pauli: PauliString) -> tuple[list[Gate], PauliString]:
    """Gates, and a string on at most two qubits that has the same expectation after them.

    They only permute basis states and change phases, so a sparse state stays sparse.
    """
    flipped = [qubit for qubit, letter in pauli if letter != "Z"]
    signed = [qubit for qubit, letter in pauli if letter == "Z"]
    gates = [standard_gate("sdg", qubit) for qubit, letter in pauli if letter == "Y"]
    gates += [standard_gate("cx", second, first) for first, second in pairwise(flipped)]
    gates += [standard_gate("cx", first, second) for first, second in pairwise(signed)]
    left = [(qubit, "X") for qubit in flipped[-1:]] + [(qubit, "Z") for qubit in signed[-1:]]
    return gates, tuple(sorted(left))


def expectations(wires: Wires, states: Matrix, pauli: PauliString) -> Reals:
    """The expectation of a string in each column of a batch."""
    products = np.flip(states, tuple(wires.axes[qubit] for qubit, letter in pauli if letter != "Z")).conj()
    products *= states
    for axis in sorted(wires.axes[qubit] for qubit, letter in pauli if letter != "X"):
        zero, one = np.split(products, 2, axis)
        products = zero - one
    phase = 1j ** (sum(letter == "Y" for _, letter in pauli) % 4)
    return np.asarray((phase * products.reshape(-1, states.shape[-1]).sum(axis=0)).real, dtype=np.float64)
