"""Runs gates on a short vector, where Python's work for each gate costs more than the arithmetic."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Indices, apply_by_index, offsets
from qdebug.language.gates.matrices import ID, Matrix

# Wider vectors repay the planning of larger blocks.
WIDEST_IN_PAIRS = 13


def apply_gate(amplitudes: Matrix, gate: Gate, places: Mapping[int, int]) -> None:
    """Applies a gate in place to a small flat array, in which qubit k is the bit `places[k]`."""
    targets = tuple([places[qubit] for qubit in gate.targets])
    condition = tuple([(places[qubit], int(qubit not in gate.negated)) for qubit in gate.controls])
    apply_by_index(amplitudes, gate.unitary.matrix, targets, condition)


def run_in_pairs(amplitudes: Matrix, gates: Sequence[Gate], qubits: Sequence[int]) -> list[int]:
    """Changes the vector, in which bit k is `qubits[k]`, in place. Returns the qubit of each bit afterwards.

    One-qubit gates are multiplied into the next two-qubit gate, in bulk. Each of those then costs two numpy calls: one
    moves its two bits to the top of the index, and one multiplies. The bits are left where they land.
    """
    steps, last = _folded(gates)
    matrices = iter(_pair_matrices([step for step in steps if len(step[0].qubits) == 2]))
    order, spare = list(qubits), np.empty_like(amplitudes)
    rows, spare_rows = amplitudes.reshape(4, -1), spare.reshape(4, -1)
    for gate, before in steps:
        operands = gate.targets + gate.controls
        if len(operands) == 2:
            amplitudes.take(
                _to_top(len(order), order.index(operands[0]), order.index(operands[1])), None, spare, "clip"
            )
            next(matrices).dot(spare_rows, rows)
            order.remove(operands[0])
            order.remove(operands[1])
            order += operands
            continue
        for qubit, matrix in zip(operands, before, strict=True):
            if matrix is not ID:
                _apply_to_one(amplitudes, matrix, order.index(qubit))
        condition = tuple([(order.index(qubit), bit) for qubit, bit in gate.condition.items()])
        apply_by_index(amplitudes, gate.unitary.matrix, tuple(map(order.index, gate.targets)), condition)
    for qubit, matrix in last.items():
        _apply_to_one(amplitudes, matrix, order.index(qubit))
    return order


def _apply_to_one(amplitudes: Matrix, matrix: Matrix, place: int) -> None:
    apply_by_index(amplitudes, matrix, (place,), ())


# A gate on several qubits, and the product of the one-qubit gates just before it on each target and then each control.
_FoldedGate = tuple[Gate, list[Matrix]]


def _folded(gates: Sequence[Gate]) -> tuple[list[_FoldedGate], dict[int, Matrix]]:
    """The steps, and for each qubit the one-qubit gates that are left after them."""
    steps: list[_FoldedGate] = []
    waiting: dict[int, Matrix] = {}
    for gate in gates:
        operands = gate.targets + gate.controls
        if len(operands) == 1:
            matrix, earlier = gate.unitary.unrounded, waiting.get(operands[0])
            waiting[operands[0]] = matrix if earlier is None else matrix.dot(earlier)
        else:
            steps.append((gate, [waiting.pop(qubit, ID) for qubit in operands]))
    return steps, waiting


def _pair_matrices(steps: list[_FoldedGate]) -> Matrix:
    """The matrix of each step on two qubits. Its first target is the lower bit."""
    matrices = np.tile(np.eye(4, dtype=np.complex128), (len(steps), 1, 1))
    if not steps:
        return matrices
    by_block: dict[tuple[int, int], list[int]] = {}
    for index, (gate, _) in enumerate(steps):
        block = (0, 4) if not gate.controls else (0, 2) if gate.negated else (2, 4)
        by_block.setdefault(block, []).append(index)
    for (start, stop), indices in by_block.items():
        matrices[indices, start:stop, start:stop] = [steps[index][0].unitary.unrounded for index in indices]
    before = np.array([matrix for _, pair in steps for matrix in pair])
    products: Matrix = matrices @ np.einsum("nab,ncd->nacbd", before[1::2], before[::2]).reshape(-1, 4, 4)
    return products


@lru_cache(maxsize=256)
def _to_top(width: int, low: int, high: int) -> Indices:
    """Where each amplitude comes from when two bits of the index become its highest."""
    return offsets([*(place for place in range(width) if place not in (low, high)), low, high])
