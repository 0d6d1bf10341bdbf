"""An input on which a residue shows."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, product

import numpy as np

from qdebug.engines.equivalence.problem import STATE_NAMES, TOLERANCE, Problem, Witness, light_cone
from qdebug.engines.equivalence.residue import Residue, TooWide
from qdebug.engines.equivalence.simulation import plain_inputs, state_after
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.engines.pauli_images import is_clifford
from qdebug.language.gates.gate import Gate, inverse_of, wires_of
from qdebug.language.gates.kernel import basis_state, evolved
from qdebug.language.gates.matrices import Matrix

_TRIED_INPUTS, _TRIED_STATES = 12, 216
# A wider light cone is run only if it is short, or all Clifford gates.
_RUN_WIRES = 14


def witness_of(problem: Problem, residue: Residue, before: Sequence[Gate], context: EngineContext) -> Witness | None:
    """For a residue on the first circuit, after its gates `before`. The results overlap by the residue's mean value."""
    if residue.strength == 0:
        return Witness(similarity=0.0)
    try:
        matrix, wires = residue.matrix(), residue.wires
    except TooWide:
        return None
    cone = list(light_cone(reversed(before), wires))[::-1]
    reached, is_measured = wires_of(cone).union(wires), bool(problem.measured)
    inputs = [wire for wire in problem.inputs if wire in reached]
    can_prepare = len(inputs) == len(reached)
    is_easy = len(reached) <= _RUN_WIRES or len(cone) <= 4 * len(reached) or all(map(is_clifford, cone))
    with suppress(BeyondEngine):
        for witness in islice(plain_inputs(inputs), _TRIED_INPUTS if is_easy or not can_prepare else 0):
            engine = state_after([*witness.preparation, *cone], context)
            similarity = abs(np.trace(engine.reduced_state(wires) @ matrix))
            if _shows(similarity + 2 * engine.error, residue.doubt):
                return Witness(witness.states, (), round(float(similarity), 12), is_measured)
    if not can_prepare:
        return None
    similarity, states = _worst_state(matrix, wires)
    if not _shows(similarity, residue.doubt):
        return None
    return Witness(states, tuple(inverse_of(cone)), round(similarity, 12), is_measured)


def is_unseen_from_zero(residue: Residue, before: Sequence[Gate], context: EngineContext) -> bool:
    """Whether the state that reaches a residue from |0…0> is one that it leaves alone."""
    with suppress(TooWide, BeyondEngine):
        engine = state_after(list(light_cone(reversed(before), residue.wires))[::-1], context)
        similarity = abs(np.trace(engine.reduced_state(residue.wires) @ residue.matrix()))
        return bool(np.sqrt(2 * max(0.0, 1 - similarity)) + 2 * engine.error + residue.doubt <= TOLERANCE)
    return False


def _shows(similarity: float, noise: float) -> bool:
    return bool(np.sqrt(2 * max(0.0, 1 - similarity)) > TOLERANCE / 2 + noise)


def _worst_state(matrix: Matrix, wires: list[int]) -> tuple[float, dict[int, str]]:
    """Of some product states, the one that a matrix changes most."""
    if len(STATE_NAMES) ** len(wires) <= _TRIED_STATES:
        tried = [Witness(dict(zip(wires, names, strict=True))) for names in product(STATE_NAMES, repeat=len(wires))]
    else:
        tried = list(islice(plain_inputs(wires), _TRIED_STATES))
    states = [evolved(basis_state(len(wires)), each.preparation, wires) for each in tried]
    overlaps = [abs(complex(np.vdot(state, matrix @ state))) for state in states]
    best = int(np.round(overlaps, 12).argmin())
    return overlaps[best], {wire: name for wire, name in tried[best].states.items() if name != "0"}
