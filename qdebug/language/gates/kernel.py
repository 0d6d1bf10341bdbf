"""Applying gates to small states, one or many at a time. Engines for large states build on this."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.matrices import Matrix

Vector = NDArray[np.complex128]
Reals = NDArray[np.float64]
Indices = NDArray[np.intp]
# The value that each of some bits of an index must have, as pairs of a place and a bit.
Condition = tuple[tuple[int, int], ...]

_WIDEST_REMEMBERED = 3


class Wires:
    """Some qubits, of which the first is the least significant bit, and arithmetic on batches of their states.

    A batch has an axis for each qubit and a last one with a column for each state. Reshaped to `(size, columns)`, its
    columns are ordinary state vectors.
    """

    def __init__(self, qubits: Iterable[int]) -> None:
        self.qubits = tuple(qubits)
        self.axes = {qubit: axis for axis, qubit in enumerate(reversed(self.qubits))}
        self.size = 1 << len(self.qubits)

    def batch(self, vectors: Matrix) -> Matrix:
        """A new batch from one state vector, or from a matrix whose columns are state vectors."""
        return np.array(vectors, dtype=np.complex128, order="C").reshape((2,) * len(self.qubits) + (-1,))

    def zeros(self, columns: int = 1) -> Matrix:
        """|0…0> in each column."""
        states = np.zeros((self.size, columns), dtype=np.complex128)
        states[0] = 1
        return states.reshape((2,) * len(self.qubits) + (columns,))

    def part(self, states: Matrix, bits: Mapping[int, int]) -> Matrix:
        """A view of the amplitudes in which these qubits have these values."""
        where = [slice(None)] * len(self.qubits)
        for qubit, value in bits.items():
            where[self.axes[qubit]] = slice(value, value + 1)
        return states[tuple(where)]

    def apply(self, states: Matrix, gate: Gate) -> None:
        """Changes the batch in place. The gate's matrix need not be unitary."""
        matrix = gate.unitary.matrix
        view = self.part(states, gate.condition) if gate.controls else states
        if len(gate.targets) != 1:
            view = self._leading(view, gate.targets)
            view[...] = (matrix @ view.reshape(len(matrix), -1)).reshape(view.shape)
            return
        zero, one = view.swapaxes(0, self.axes[gate.targets[0]])
        (a, b), (c, d) = matrix.tolist()
        if not b and not c:
            if a != 1:
                zero *= a
            one *= d
        elif not a and not d:
            one[...], zero[...] = zero * c, one * b
        else:
            zero[...], one[...] = zero * a + one * b, zero * c + one * d

    def project(self, states: Matrix, qubit: int, outcome: int, then_reset: bool = False) -> None:
        """Keeps one outcome of a measurement, in place. Each column's squared norm is then its probability."""
        kept, dropped = self.part(states, {qubit: outcome}), self.part(states, {qubit: 1 - outcome})
        if then_reset and outcome:
            dropped[...] = kept
            kept[...] = 0
        else:
            dropped[...] = 0

    def split(self, states: Matrix, qubits: Sequence[int]) -> Matrix:
        """The batch with three axes: the value of these qubits (the first is the lowest bit), the rest, the column."""
        return self._leading(states, qubits).reshape(1 << len(qubits), -1, states.shape[-1])

    def joined(self, parts: Matrix, qubits: Sequence[int]) -> Matrix:
        """The inverse of `split`."""
        states = np.empty((2,) * len(self.qubits) + parts.shape[-1:], dtype=np.complex128)
        self._leading(states, qubits)[...] = parts.reshape(states.shape)
        return states

    def reduced_states(self, states: Matrix, qubits: Sequence[int]) -> Matrix:
        """The density matrix of these qubits in each column. The first axis picks the column."""
        parts = np.ascontiguousarray(self.split(states, qubits).transpose(2, 0, 1))
        return parts @ parts.conj().transpose(0, 2, 1)

    def _leading(self, states: Matrix, qubits: Sequence[int]) -> Matrix:
        front = [self.axes[qubit] for qubit in reversed(qubits)]
        return states.transpose(front + [axis for axis in range(states.ndim) if axis not in front])


def weights(states: Matrix) -> Reals:
    """The squared norm of each column of a batch."""
    flat = states.reshape(-1, states.shape[-1])
    return np.asarray((flat.real**2 + flat.imag**2).sum(axis=0), dtype=np.float64)


def width_of(state: Vector) -> int:
    return state.size.bit_length() - 1


def basis_state(width: int, index: int = 0) -> Vector:
    state = np.zeros(1 << width, dtype=np.complex128)
    state[index] = 1
    return state


def evolved(vectors: Matrix, gates: Iterable[Gate], qubits: Iterable[int] | None = None) -> Matrix:
    """A state vector, or each column of a matrix, after some gates. By default qubit k is bit k of an index."""
    wires = Wires(range(len(vectors).bit_length() - 1) if qubits is None else qubits)
    states = wires.batch(vectors)
    for gate in gates:
        wires.apply(states, gate)
    return states.reshape(vectors.shape)


def operator(gates: Iterable[Gate], qubits: Sequence[int]) -> Matrix:
    """The matrix of a small circuit on `qubits`, the first of which is the least significant bit."""
    return evolved(np.eye(1 << len(qubits), dtype=np.complex128), gates, qubits)


def control_values(gate: Gate) -> tuple[int, ...]:
    """The value that each control needs. With the unitary, they can key a cache of facts about a gate."""
    return tuple(gate.condition.values()) if gate.negated else (1,) * len(gate.controls)


def gate_matrix(unitary: Unitary, controls: tuple[int, ...]) -> Matrix:
    """The matrix of a small gate on `Gate.qubits`, given its `control_values`. It must not be changed."""
    if not controls:
        return unitary.matrix
    matrix = np.eye(len(unitary.matrix) << len(controls), dtype=np.complex128)
    active = slice(sum(value << place for place, value in enumerate(controls)), None, 1 << len(controls))
    matrix[active, active] = unitary.matrix
    return matrix


_remembered_matrix = lru_cache(maxsize=1 << 12)(gate_matrix)


def reordered(matrix: Matrix, qubits: Sequence[int], order: Sequence[int]) -> Matrix:
    """A matrix on `qubits` as one on the same qubits in another order. In both, the first is the lowest bit."""
    if tuple(qubits) == tuple(order):
        return matrix
    sources = _remembered_offsets(tuple(map(qubits.index, order)))
    return matrix.take(sources, axis=0).take(sources, axis=1)


def matrix_on(gate: Gate, qubits: Sequence[int]) -> Matrix:
    """As `operator` for one gate, but quick for a gate on all the qubits or on one of two. It must not be changed."""
    own = gate.controls + gate.targets
    if len(own) == len(qubits) <= _WIDEST_REMEMBERED:
        return reordered(_remembered_matrix(gate.unitary, control_values(gate)), own, qubits)
    if len(qubits) != 2 or not gate.targets:
        return operator([gate], qubits)
    matrix = np.zeros((4, 4), dtype=np.complex128)
    if own[0] == qubits[0]:
        matrix[:2, :2] = matrix[2:, 2:] = gate.unitary.matrix
    else:
        matrix[::2, ::2] = matrix[1::2, 1::2] = gate.unitary.matrix
    return matrix


def apply_by_index(amplitudes: Vector, matrix: Matrix, targets: tuple[int, ...], condition: Condition) -> None:
    """Applies a matrix to some bits of a flat array, in place. On one short vector this beats `Wires.apply`."""
    where = _remembered_entries(len(amplitudes), targets, condition)
    amplitudes[where] = matrix.dot(amplitudes[where])


def entries(size: int, targets: tuple[int, ...], condition: Condition) -> Indices:
    """The indices that satisfy a condition on their bits, in one row for each value of the target bits."""
    fixed = {*targets, *(place for place, _ in condition)}
    free = [place for place in range(size.bit_length() - 1) if place not in fixed]
    return np.add.outer(offsets(targets) + sum(bit << place for place, bit in condition), offsets(free))


_remembered_entries = lru_cache(maxsize=1024)(entries)


def offsets(places: Sequence[int]) -> Indices:
    """Entry k is k with each bit j moved to bit `places[j]`."""
    if len(places) > 5:
        half = len(places) // 2
        return np.add.outer(offsets(places[half:]), offsets(places[:half])).ravel()
    values = [0]
    for place in places:
        values += [value | 1 << place for value in values]
    return np.array(values, dtype=np.intp)


_remembered_offsets = lru_cache(maxsize=256)(offsets)
