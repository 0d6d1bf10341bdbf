"""Multiplying runs of gates on one or two qubits together, so that each run costs one decomposition."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import ID, SWAP, Matrix

_REPORTED_GATES = 64


@dataclass(slots=True, eq=False)
class FusedBlock:
    """A matrix on a few qubits, the first of which is its highest bit."""

    qubits: tuple[int, ...]
    matrix: Matrix

    @classmethod
    def of(cls, gate: Gate) -> FusedBlock:
        if not gate.controls:
            return cls(gate.targets[::-1], gate.unitary.matrix)
        condition = tuple(gate.condition.values()) if gate.negated else (1,) * len(gate.controls)
        return cls(gate.controls + gate.targets[::-1], _controlled(gate.unitary, condition))

    def ordered(self, qubits: Sequence[int]) -> Matrix:
        """The matrix for another order of the same qubits."""
        if tuple(qubits) == self.qubits:
            return self.matrix
        axes = [self.qubits.index(qubit) for qubit in qubits]
        axes += [axis + len(qubits) for axis in axes]
        return self.matrix.reshape((2,) * len(axes)).transpose(axes).reshape(self.matrix.shape)


@lru_cache(maxsize=1 << 12)
def _controlled(unitary: Unitary, condition: tuple[int, ...]) -> Matrix:
    width = len(unitary.matrix).bit_length() - 1
    controls = tuple(range(width + len(condition) - 1, width - 1, -1))
    negated = tuple(control for control, value in zip(controls, condition, strict=True) if not value)
    return operator([Gate(unitary, tuple(range(width)), controls, negated)], range(width + len(condition)))


def is_swap(gate: Gate) -> bool:
    return not gate.controls and gate.unitary.images == (0, 2, 1, 3) and bool((gate.unitary.matrix == SWAP).all())


def fuse(gates: Sequence[Gate], advance: Callable[[int], None]) -> Iterator[FusedBlock | Gate]:
    """The same circuit as blocks. Swaps and gates on three qubits or more come through as they are."""
    waiting: dict[int, FusedBlock] = {}
    for count, gate in enumerate(gates, 1):
        qubits = gate.qubits
        block = waiting.get(qubits[0])
        if len(qubits) == 1:
            _add_single(waiting, qubits[0], gate.unitary.matrix)
        elif len(qubits) == 2 and block is not None and qubits[1] in block.qubits:
            block.matrix = FusedBlock.of(gate).ordered(block.qubits) @ block.matrix
        elif len(qubits) == 2 and not is_swap(gate):
            yield from _release(waiting, qubits, least_width=2)
            _start_pair(waiting, FusedBlock.of(gate))
        else:
            yield from _release(waiting, qubits)
            yield gate
        if count % _REPORTED_GATES == 0:
            advance(_REPORTED_GATES)
    yield from _release(waiting, tuple(waiting))
    advance(len(gates) % _REPORTED_GATES)


def _add_single(waiting: dict[int, FusedBlock], qubit: int, matrix: Matrix) -> None:
    block = waiting.get(qubit)
    if block is None:
        waiting[qubit] = FusedBlock((qubit,), matrix)
    elif block.qubits[0] == qubit:
        block.matrix = matrix.dot(block.matrix.reshape(2, -1)).reshape(block.matrix.shape)
    else:
        block.matrix = (matrix @ block.matrix.reshape(2, 2, 4)).reshape(4, 4)


def _start_pair(waiting: dict[int, FusedBlock], block: FusedBlock) -> None:
    high, low = (waiting.pop(qubit).matrix if qubit in waiting else ID for qubit in block.qubits)
    if high is not ID or low is not ID:
        block.matrix = block.matrix.dot((high[:, None, :, None] * low[:, None, :]).reshape(4, 4))
    waiting.update(dict.fromkeys(block.qubits, block))


def _release(waiting: dict[int, FusedBlock], qubits: Sequence[int], least_width: int = 1) -> Iterator[FusedBlock]:
    for qubit in qubits:
        block = waiting.get(qubit)
        if block is not None and len(block.qubits) >= least_width:
            for member in block.qubits:
                del waiting[member]
            yield block
