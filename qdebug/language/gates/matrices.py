"""The matrices of the uncontrolled standard gates. The first operand is the least significant bit, as in Qiskit."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.complex128]

# Entries written with four decimals are this far from unitary.
_ROUNDED_MATRIX = 1e-3


def matrix(rows: Sequence[Sequence[complex]]) -> Matrix:
    return np.array(rows, dtype=np.complex128)


def monomial(images: Sequence[int], factors: Sequence[complex]) -> Matrix:
    """Sends basis state k to `factors[k]` times basis state `images[k]`."""
    result = np.zeros((len(images), len(images)), dtype=np.complex128)
    result[list(images), range(len(images))] = factors
    return result


def phase(angle: float) -> complex:
    return cmath.exp(1j * angle)


ROOT_HALF = math.sqrt(0.5)
ID = matrix([[1, 0], [0, 1]])
X = matrix([[0, 1], [1, 0]])
Y = matrix([[0, -1j], [1j, 0]])
Z = matrix([[1, 0], [0, -1]])
H = matrix([[ROOT_HALF, ROOT_HALF], [ROOT_HALF, -ROOT_HALF]])
S = matrix([[1, 0], [0, 1j]])
T = matrix([[1, 0], [0, complex(ROOT_HALF, ROOT_HALF)]])
SX = matrix([[0.5 + 0.5j, 0.5 - 0.5j], [0.5 - 0.5j, 0.5 + 0.5j]])
SWAP = monomial([0, 2, 1, 3], [1, 1, 1, 1])
ISWAP = monomial([0, 2, 1, 3], [1, 1j, 1j, 1])
DCX = monomial([0, 2, 3, 1], [1, 1, 1, 1])
ECR = matrix([[0, 1, 0, 1j], [1, 0, -1j, 0], [0, 1j, 0, 1], [-1j, 0, 1, 0]]) * ROOT_HALF
RCCX = monomial([0, 1, 2, 7, 4, 5, 6, 3], [1, 1, 1, 1j, 1, -1, 1, -1j])
RC3X = monomial([*range(7), 15, *range(8, 15), 7], [1, 1, 1, 1j, 1, 1, 1, -1, 1, 1, 1, -1j, 1, 1, 1, 1])


def gphase(gamma: float) -> Matrix:
    return matrix([[phase(gamma)]])


def p(lam: float) -> Matrix:
    return matrix([[1, 0], [0, phase(lam)]])


def u(theta: float, phi: float, lam: float) -> Matrix:
    cos, sin = math.cos(theta / 2), math.sin(theta / 2)
    return matrix([[cos, -phase(lam) * sin], [phase(phi) * sin, phase(phi + lam) * cos]])


def phased_u(theta: float, phi: float, lam: float, gamma: float) -> Matrix:
    return u(theta, phi, lam) * phase(gamma)


def euler_angles(block: Matrix, zero: float = 1e-14) -> tuple[float, ...]:
    """θ, φ, λ and γ of `phased_u`. An entry below `zero` has no phase, and λ comes from the larger entries."""
    (a, b), (c, d) = block
    theta, gamma = 2 * math.atan2(abs(c), abs(a)), cmath.phase(a) if abs(a) > zero else 0.0
    phi = cmath.phase(c) - gamma if abs(c) > zero else 0.0
    lam = cmath.phase(d) - gamma - phi if abs(a) > abs(c) else cmath.phase(-b) - gamma
    return tuple(0.0 if abs(angle) < zero else angle for angle in (theta, phi, lam, gamma))


def special_u(theta: float, phi: float, lam: float) -> Matrix:
    """`u` with determinant 1, which is rz(φ) ry(θ) rz(λ)."""
    return phased_u(theta, phi, lam, -(phi + lam) / 2)


def r(theta: float, phi: float) -> Matrix:
    cos, sin = math.cos(theta / 2), math.sin(theta / 2)
    return matrix([[cos, -1j * phase(-phi) * sin], [-1j * phase(phi) * sin, cos]])


def rx(theta: float) -> Matrix:
    return r(theta, 0)


def ry(theta: float) -> Matrix:
    return u(theta, 0, 0)


def rz(theta: float) -> Matrix:
    return matrix([[phase(-theta / 2), 0], [0, phase(theta / 2)]])


def pair_rotation(first: Matrix, second: Matrix, theta: float) -> Matrix:
    """exp(-iθ/2 · P), where P is the Pauli `first` on the first operand and `second` on the second."""
    result: Matrix = math.cos(theta / 2) * np.kron(ID, ID) - 1j * math.sin(theta / 2) * np.kron(second, first)
    return result


def xx_plus_yy(theta: float, beta: float) -> Matrix:
    return _on_two_states(1, 2, r(theta, beta))


def xx_minus_yy(theta: float, beta: float) -> Matrix:
    return _on_two_states(0, 3, r(theta, beta))


def gpi(phi: float) -> Matrix:
    return monomial([1, 0], [phase(phi), phase(-phi)])


def molmer_sorensen(first: float, second: float, theta: float) -> Matrix:
    return pair_rotation(gpi(first), gpi(second), theta)


def phased_swap(angle: float) -> Matrix:
    return monomial([0, 2, 1, 3], [1, phase(angle), phase(angle), 1])


def phase_on(state: int, angle: float) -> Matrix:
    """A phase on one basis state of two qubits."""
    return monomial(range(4), [phase(angle) if k == state else 1 for k in range(4)])


def canonical(alpha: float, beta: float, gamma: float) -> Matrix:
    """exp(-i/2 · (α XX + β YY + γ ZZ))."""
    return pair_rotation(X, X, alpha) @ pair_rotation(Y, Y, beta) @ pair_rotation(Z, Z, gamma)


def _on_two_states(low: int, high: int, block: Matrix) -> Matrix:
    result = np.eye(4, dtype=np.complex128)
    result[np.ix_([low, high], [low, high])] = block
    return result


def with_operands_reversed(entries: Matrix) -> Matrix:
    """Turns a matrix whose first operand is the most significant bit into one of ours, and back."""
    width = len(entries).bit_length() - 1
    order = np.arange(len(entries)).reshape((2,) * width).T.ravel()
    return entries[np.ix_(order, order)]


def nearest_unitary(entries: Matrix) -> Matrix | None:
    """The unitary whose entries were rounded to these; None if the square matrix is further from one than that."""
    error = np.abs(entries.conj().T @ entries - np.eye(len(entries))).max()
    if not error < _ROUNDED_MATRIX:
        return None
    if error < 1e-13:
        return entries
    left, _, right = np.linalg.svd(entries)
    nearest: Matrix = left @ right
    return nearest


def power(unitary: Matrix, exponent: float) -> Matrix:
    """The principal power: eigenphases are taken in (-π, π], as OpenQASM's `pow` does."""
    if exponent == int(exponent) and abs(exponent) <= 64:
        base = unitary if exponent >= 0 else unitary.conj().T
        return np.array(np.linalg.matrix_power(base, abs(int(exponent))), dtype=np.complex128)
    values, vectors = _eigensystem(unitary)
    angles = np.angle(values)
    angles[angles < -math.pi + 1e-12] = math.pi
    # Eighths of a turn are kept exact, so that a huge power of X or T does not magnify rounding.
    eighths = np.round(angles / (math.pi / 4))
    exact = np.abs(angles - eighths * (math.pi / 4)) < 1e-15 * len(unitary)
    turned = np.where(
        exact, np.array([int(k) * exponent % 8 for k in eighths]) * (math.pi / 4), angles * float(exponent)
    )
    result: Matrix = (vectors * np.exp(1j * turned)) @ vectors.conj().T
    return result


def _eigensystem(unitary: Matrix) -> tuple[Matrix, Matrix]:
    """Eigenvalues and orthonormal eigenvectors; `eig` alone leaves those of a repeated value skewed."""
    vectors = np.linalg.qr(np.linalg.eig(unitary)[1])[0].astype(np.complex128)
    diagonal = vectors.conj().T @ unitary @ vectors
    if np.abs(diagonal - np.diag(np.diag(diagonal))).max() > 1e-13:
        from scipy.linalg import schur

        diagonal, vectors = schur(unitary, output="complex")
    return np.diag(diagonal), vectors
