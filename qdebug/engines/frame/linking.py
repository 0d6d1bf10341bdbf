"""Which qubits under a frame are surely independent, and which surely not, by algebra alone."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence

from qdebug.engines.frame.state import FramedState
from qdebug.engines.pauli_images import Row, hermitian
from qdebug.language.gates.masks import Echelon, xor_of

# So many random stabilizers are tried. Fewer only make a proof less likely to be found.
_TRIED = 24
# An expectation this large is far from any tolerance.
_CLEAR = 1e-3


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


def are_linked(
    state: FramedState,
    qubits: Sequence[int],
    generators: Iterable[tuple[int, int, Row]],
    size_of: Callable[[Row], float],
) -> bool:
    """True only if the qubits have no split into a product. `generators` are theirs that flip no idle wire.

    In a product, if an operator's expectation is not 0 then neither is that of its part on one side, which therefore
    flips no idle wire. That is a linear condition on the choice of a side, and may leave only no qubit and all.
    `size_of` gives the size of an image's expectation.
    """
    shift, width = state.tableau.wire_count, len(qubits)
    images, stabilizers = Echelon(), []
    for x, z, image in generators:
        if (fixing := images.add(image[0] << shift | image[1] & state.active, x << width | z)) is not None:
            stabilizers.append(fixing)
    chance = random.Random(0)
    paulis = [xor_of(each for each in stabilizers if chance.getrandbits(1)) for _ in range(_TRIED)]
    if _have_no_side(state, qubits, paulis):
        return True
    # Operators on few active wires are the likeliest to have an expectation.
    dense = images.solved()
    paulis += [pauli for vector, pauli in dense.values() if size_of(hermitian(*divmod(vector, 1 << shift))) > _CLEAR]
    return _have_no_side(state, qubits, paulis)


def _have_no_side(state: FramedState, qubits: Sequence[int], paulis: Sequence[int]) -> bool:
    """Whether these operators rule out every split of the qubits. Each has its X bits above its Z bits."""
    rows, shift, width = state.tableau.rows, state.tableau.wire_count, len(qubits)
    flips = [0] * width
    for pauli in paulis:
        for place, qubit in enumerate(qubits):
            of_x = rows[2 * qubit][0] if pauli >> width + place & 1 else 0
            of_z = rows[2 * qubit + 1][0] if pauli >> place & 1 else 0
            flips[place] = flips[place] << shift | (of_x ^ of_z) & ~state.active
    return len(Echelon(flips)) == width - 1
