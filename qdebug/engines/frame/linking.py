"""Which qubits under a frame are surely independent, and which surely not, by algebra alone."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence

from qdebug.engines.frame.state import FramedState
from qdebug.engines.frame.tableau import Row

# So many random stabilizers are tried. Fewer only make a proof less likely to be found.
_TRIED = 24


def independent_blocks(masks: Iterable[int]) -> list[int]:
    """The unions of the masks that overlap."""
    blocks: list[int] = []
    covered = 0
    for mask in masks:
        if mask & covered:
            joined = sum(block for block in blocks if block & mask)
            blocks = [block for block in blocks if not block & mask]
            mask |= joined
        blocks.append(mask)
        covered |= mask
    return blocks


def are_linked(state: FramedState, qubits: Sequence[int], generators: Iterable[tuple[int, int, Row]]) -> bool:
    """True only if the qubits have no split into a product. `generators` are theirs that flip no idle wire.

    In a product, each side of a stabilizer is a stabilizer too, and so flips no idle wire. That is a linear condition
    on the choice of a side, and may leave only the choices of no qubit and of all.
    """
    shift, width = state.tableau.wire_count, len(qubits)
    stabilizers = _dependencies(
        ((image[0] << shift | image[1] & state.active), x << width | z) for x, z, image in generators
    )
    chance, rows = random.Random(0), state.tableau.rows
    flips = [0] * width
    for _ in range(_TRIED):
        pauli = 0
        for stabilizer in stabilizers:
            if chance.getrandbits(1):
                pauli ^= stabilizer
        for place, qubit in enumerate(qubits):
            of_x = rows[2 * qubit][0] if pauli >> width + place & 1 else 0
            of_z = rows[2 * qubit + 1][0] if pauli >> place & 1 else 0
            flips[place] = flips[place] << shift | (of_x ^ of_z) & ~state.active
    return len(_dependencies((each, 1 << place) for place, each in enumerate(flips))) == 1


def _dependencies(labelled: Iterable[tuple[int, int]]) -> list[int]:
    """A basis of the sets of vectors whose XOR is 0, each as the XOR of their labels."""
    echelon: dict[int, tuple[int, int]] = {}
    found = []
    for vector, label in labelled:
        while known := echelon.get(vector.bit_length()):
            vector, label = vector ^ known[0], label ^ known[1]
        if vector:
            echelon[vector.bit_length()] = vector, label
        else:
            found.append(label)
    return found
