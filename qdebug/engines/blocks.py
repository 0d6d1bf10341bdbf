"""A circuit gathered into blocks: runs of gates on the same two wires, each as one matrix."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import control_values, matrix_on, reordered
from qdebug.language.gates.matrices import SWAP, Matrix

_REMEMBERED_MATRICES = 1 << 14


@dataclass(slots=True, eq=False, repr=False)
class GateBlock:
    """A run of gates, by their indices in the circuit.

    The first wire is the lowest bit of `matrix`, which is shared.
    """

    wires: tuple[int, ...]
    gates: list[int]
    matrix: Matrix | None = None

    def matrix_on(self, order: Sequence[int]) -> Matrix:
        """The matrix for another order of the same wires."""
        assert self.matrix is not None
        return reordered(self.matrix, self.wires, order)


def is_swap(gate: Gate) -> bool:
    return not gate.controls and gate.unitary.images == (0, 2, 1, 3) and bool((gate.unitary.matrix == SWAP).all())


def gather(gates: Sequence[Gate], is_left_alone: Callable[[Gate], bool]) -> Iterator[GateBlock]:
    """The blocks, in an order in which they can run. Each matrix is worked out when its block is reached.

    A gate on more than two wires is a block of its own. So is a pair that `is_left_alone`. No gate that is
    left alone gets a matrix.
    """
    # Routed circuits repeat a few blocks many times, so equal blocks share one matrix.
    known: dict[Hashable, Matrix] = {}
    for block, has_matrix in _runs(gates, is_left_alone):
        if has_matrix:
            if len(known) > _REMEMBERED_MATRICES:
                known.clear()
            block.matrix = _product([gates[index] for index in block.gates], block.wires, known)
        yield block


def _runs(gates: Sequence[Gate], is_left_alone: Callable[[Gate], bool]) -> list[tuple[GateBlock, bool]]:
    """Each block, and whether it is to get a matrix. Gates on one wire join the next pair that has that wire."""
    runs: list[tuple[GateBlock, bool]] = []
    open_pairs: dict[int, GateBlock | None] = {}
    waiting: dict[int, list[int]] = {}
    for index, gate in enumerate(gates):
        wires = gate.controls + gate.targets
        if len(wires) == 1:
            waiting.setdefault(wires[0], []).append(index)
        elif len(wires) == 2 and not is_left_alone(gate):
            one, other = wires
            block = open_pairs.get(one)
            if block is None or block is not open_pairs.get(other):
                block = open_pairs[one] = open_pairs[other] = GateBlock(wires, [])
                runs.append((block, True))
            block.gates += (*waiting.pop(one, ()), *waiting.pop(other, ()), index)
        elif wires:
            runs += [(GateBlock((wire,), waiting.pop(wire)), True) for wire in wires if wire in waiting]
            runs.append((GateBlock(wires, [index]), not is_left_alone(gate)))
            open_pairs.update(dict.fromkeys(wires))
    return runs + [(GateBlock((wire,), run), True) for wire, run in waiting.items()]


def _product(gates: Sequence[Gate], wires: tuple[int, ...], known: dict[Hashable, Matrix]) -> Matrix:
    if len(gates) == len(wires) == len(gates[0].targets) == 1:
        return gates[0].unitary.matrix
    # Two gates that are alike in these have the same matrix on their blocks.
    shapes = tuple(
        [
            (gate.unitary, control_values(gate), len(wires), (gate.controls or gate.targets)[0] == wires[0])
            for gate in gates
        ]
    )
    product = known.get(shapes)
    if product is None:
        for shape, gate in zip(shapes, gates, strict=True):
            matrix = known.get(shape)
            if matrix is None:
                matrix = known[shape] = matrix_on(gate, wires)
            product = matrix if product is None else matrix.dot(product)
        assert product is not None
        known[shapes] = product
    return product
