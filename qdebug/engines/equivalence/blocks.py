"""The blocks of a circuit, with those picked out that entangle nothing and so can only route."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qdebug.engines.blocks import GateBlock, gather
from qdebug.engines.equivalence.factors import MOST_LEGS, TensorFactor, split
from qdebug.engines.equivalence.problem import Side
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.matrices import Matrix

_EXACT = 1e-13


class SeparableBlock(NamedTuple):
    """What a block does if it entangles nothing: a matrix for each of its wires, and then perhaps a swap."""

    matrices: tuple[Matrix, ...]
    swaps: bool


@dataclass(slots=True, eq=False)
class SweptBlock(GateBlock):
    """A block that has `separate` if it entangles nothing."""

    separate: SeparableBlock | None = None


def blocks_of(gates: Sequence[Gate]) -> list[SweptBlock]:
    """The blocks of a circuit. Each has a matrix, unless it is one gate that is too wide for a factor."""
    blocks = []
    # Blocks that repeat share one matrix, which is then looked at once.
    known: dict[int, SeparableBlock | None] = {}
    for block in gather(gates, lambda gate: 2 * len(gate.qubits) > MOST_LEGS):
        if block.matrix is not None and id(block.matrix) not in known:
            known[id(block.matrix)] = _separate(block.matrix)
        blocks.append(SweptBlock(block.wires, block.gates, block.matrix, known.get(id(block.matrix))))
    return blocks


def _separate(matrix: Matrix) -> SeparableBlock | None:
    if len(matrix) != 4:
        return SeparableBlock((matrix,), False) if len(matrix) == 2 else None
    parts, _ = split(TensorFactor((3, 1, 2, 0), matrix.reshape(2, 2, 2, 2) / 2), (0, 2), _EXACT)
    if len(parts) == 1:
        return None
    return SeparableBlock(tuple(part.matrix() * math.sqrt(2) for part in parts), swaps=3 in parts[0].legs)


def origins(blocks: Sequence[SweptBlock]) -> dict[int, int]:
    """The wire on which each wire's content began. A block counts as a swap if it is more like one than not."""
    holds: dict[int, int] = {}
    for block in blocks:
        if len(block.wires) != 2 or block.matrix is None:
            continue
        tensor = block.matrix.reshape(2, 2, 2, 2)
        straight, crossed = (np.linalg.norm(tensor.transpose(0, k, 1, 5 - k).reshape(4, 4), 2) for k in (2, 3))
        if crossed > straight + 1e-9:
            one, other = block.wires
            holds[one], holds[other] = holds.get(other, other), holds.get(one, one)
    return holds


def without_swaps(side: Side, blocks: Sequence[SweptBlock]) -> Side:
    """A shorter circuit in which nothing is routed: its swaps only change where the wires end."""
    short: list[Gate] = []
    holds: dict[int, int] = {}
    unitaries: dict[int, Unitary] = {}

    def add(matrix: Matrix, wires: tuple[int, ...]) -> None:
        if id(matrix) not in unitaries:
            unitaries[id(matrix)] = Unitary(matrix)
        short.append(Gate(unitaries[id(matrix)], wires))

    for block in blocks:
        wires = tuple(holds.get(wire, wire) for wire in block.wires)
        if block.separate:
            for matrix, wire in zip(block.separate.matrices, wires, strict=True):
                add(matrix, (wire,))
            if block.separate.swaps:
                holds.update(zip(block.wires, reversed(wires), strict=True))
        elif len(block.gates) == 1 or block.matrix is None:
            short.append(side.gates[block.gates[0]].on(dict(zip(block.wires, wires, strict=True))).with_target())
        else:
            add(block.matrix, wires)
    return Side(short, side.starts, {wire: holds.get(end, end) for wire, end in side.ends.items()})
