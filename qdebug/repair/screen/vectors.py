"""Many small state vectors at once: an array with an axis for each qubit, and a last one with a column for each."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from qdebug.checks.assertions.expected import ExpectedVector
from qdebug.checks.assertions.judging import SIMILARITY_TOLERANCE, Claim
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import Matrix

Reals = NDArray[np.float64]


class Wires:
    """The qubits that are simulated, and the axis of each."""

    def __init__(self, qubits: Iterable[int]) -> None:
        self.axes = {qubit: axis for axis, qubit in enumerate(sorted(qubits))}
        self.size = 1 << len(self.axes)

    def zeros(self, columns: int = 1) -> Matrix:
        """|0…0> in each column."""
        states = np.zeros((self.size, columns), dtype=np.complex128)
        states[0] = 1
        return states.reshape((2,) * len(self.axes) + (columns,))

    def part(self, states: Matrix, bits: dict[int, int]) -> Matrix:
        """A view of the amplitudes in which these qubits have these values."""
        where = [slice(None)] * len(self.axes)
        for qubit, value in bits.items():
            where[self.axes[qubit]] = slice(value, value + 1)
        return states[tuple(where)]

    def apply(self, states: Matrix, gate: Gate) -> None:
        """In place."""
        matrix = gate.unitary.matrix
        view = self.part(states, gate.condition) if gate.controls else states
        if len(gate.targets) > 1:
            view = self._leading(view, gate.targets)
            view[...] = (matrix @ view.reshape(len(matrix), -1)).reshape(view.shape)
            return
        zero, one = view.swapaxes(0, self.axes[gate.targets[0]])
        (a, b), (c, d) = matrix.tolist()
        if not b:
            if a != 1:
                zero *= a
            one *= d
        elif not a:
            one[...], zero[...] = zero * c, one * b
        else:
            zero[...], one[...] = zero * a + one * b, zero * c + one * d

    def split(self, states: Matrix, qubits: Sequence[int]) -> Matrix:
        """With three axes: the value of these qubits (the first is the lowest bit), that of the rest, the column."""
        return self._leading(states, qubits).reshape(1 << len(qubits), -1, states.shape[-1])

    def joined(self, parts: Matrix, qubits: Sequence[int]) -> Matrix:
        """The inverse of `split`."""
        states = np.empty((2,) * len(self.axes) + parts.shape[-1:], dtype=np.complex128)
        self._leading(states, qubits)[...] = parts.reshape(states.shape)
        return states

    def marginals(self, states: Matrix, qubit: int) -> Matrix:
        """The density matrix of one qubit in each column."""
        parts = np.ascontiguousarray(self.split(states, [qubit]).transpose(2, 0, 1))
        return parts @ parts.conj().transpose(0, 2, 1)

    def _leading(self, states: Matrix, qubits: Sequence[int]) -> Matrix:
        front = [self.axes[qubit] for qubit in reversed(qubits)]
        return states.transpose(front + [axis for axis in range(states.ndim) if axis not in front])


def weights(states: Matrix) -> Reals:
    """The squared norm of each column."""
    flat = states.reshape(-1, states.shape[-1])
    return np.asarray((flat.real**2 + flat.imag**2).sum(axis=0), dtype=np.float64)


def expected_vector(claim: Claim) -> Matrix:
    """The state in the braces of an `assert-eq` or `assert-ineq`."""
    assert claim.expected is not None
    if isinstance(claim.expected, ExpectedVector):
        vector = np.zeros(1 << len(claim.targets), dtype=np.complex128)
        vector[list(claim.expected.amplitudes)] = list(claim.expected.amplitudes.values())
        return vector
    wires = Wires(claim.targets)
    state = wires.zeros()
    for gate in claim.expected.gates:
        if gate.qubits:
            wires.apply(state, gate.with_target())
    return wires.split(state, claim.targets).ravel()


def allowed_loss(claim: Claim) -> float:
    """The greatest infidelity at which the states count as equal."""
    assert claim.expected is not None
    return math.sin(min(math.acos(claim.threshold - SIMILARITY_TOLERANCE) + claim.expected.slack, math.pi / 2)) ** 2
