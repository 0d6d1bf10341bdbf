"""A circuit gathered into blocks: runs of gates on the same two wires, each as one matrix."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qdebug.engines.equivalence.factors import MOST_LEGS, TensorFactor, split
from qdebug.engines.equivalence.problem import Side
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import matrix_on
from qdebug.language.gates.matrices import Matrix

_EXACT = 1e-13


class SeparableBlock(NamedTuple):
    """What a block does if it entangles nothing: a matrix for each of its wires, and then perhaps a swap."""

    matrices: tuple[Matrix, ...]
    swaps: bool


@dataclass(slots=True, eq=False)
class GateBlock:
    """`gates` are indices into the circuit. The first wire is the matrix's lowest bit. A very wide gate has none."""

    wires: tuple[int, ...]
    gates: list[int]
    matrix: Matrix | None = None
    separate: SeparableBlock | None = None


def gather(gates: Sequence[Gate]) -> list[GateBlock]:
    """In an order in which they can run. Gates on one wire join the next block on it."""
    blocks: list[GateBlock] = []
    latest: dict[int, GateBlock] = {}
    waiting: dict[int, list[int]] = {}
    for index, gate in enumerate(gates):
        wires = gate.controls + gate.targets
        if len(wires) == 1:
            waiting.setdefault(wires[0], []).append(index)
        elif len(wires) == 2:
            one, other = wires
            block = latest.get(one)
            if block is None or block is not latest.get(other) or len(block.wires) != 2:
                block = latest[one] = latest[other] = GateBlock(wires, [])
                blocks.append(block)
            block.gates += (*waiting.pop(one, ()), *waiting.pop(other, ()), index)
        elif wires:
            blocks += [GateBlock((wire,), waiting.pop(wire)) for wire in wires if wire in waiting]
            blocks.append(GateBlock(wires, [index]))
            latest.update(dict.fromkeys(wires, blocks[-1]))
    blocks += [GateBlock((wire,), run) for wire, run in waiting.items()]
    _fill_in_matrices(blocks, gates)
    return blocks


def _fill_in_matrices(blocks: list[GateBlock], gates: Sequence[Gate]) -> None:
    """Routed circuits repeat a few blocks many times, so each is worked out once."""
    known: dict[Hashable, tuple[Matrix, SeparableBlock | None]] = {}
    embedded: dict[Hashable, Matrix] = {}
    for block in blocks:
        if 2 * len(block.wires) > MOST_LEGS:
            continue
        members = [gates[index] for index in block.gates]
        shapes = tuple([_shape(gate, block.wires) for gate in members])
        if shapes not in known:
            matrix = None
            for shape, gate in zip(shapes, members, strict=True):
                if shape not in embedded:
                    embedded[shape] = matrix_on(gate, block.wires)
                matrix = embedded[shape] if matrix is None else embedded[shape].dot(matrix)
            assert matrix is not None
            known[shapes] = matrix, _separate(matrix)
        block.matrix, block.separate = known[shapes]


def _shape(gate: Gate, wires: tuple[int, ...]) -> Hashable:
    """Equal for gates that have the same matrix on their blocks."""
    leads = (gate.controls or gate.targets)[0] == wires[0]
    if gate.controls:
        return gate.unitary, len(wires), leads, tuple(gate.condition.values())
    return gate.unitary, len(wires), leads


def _separate(matrix: Matrix) -> SeparableBlock | None:
    if len(matrix) != 4:
        return SeparableBlock((matrix,), False) if len(matrix) == 2 else None
    parts, _ = split(TensorFactor((3, 1, 2, 0), matrix.reshape(2, 2, 2, 2) / 2), (0, 2), _EXACT)
    if len(parts) == 1:
        return None
    return SeparableBlock(tuple(part.matrix() * math.sqrt(2) for part in parts), swaps=3 in parts[0].legs)


def origins(blocks: Sequence[GateBlock]) -> dict[int, int]:
    """Where what ends on each wire began, taking a block for a swap if it is more like one than not."""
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


def without_swaps(side: Side, blocks: Sequence[GateBlock]) -> Side:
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
