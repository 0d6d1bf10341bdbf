"""All that can be said of a statement at which a lane has gone wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qdebug.comparison.lanes.kinds import likely_kind
from qdebug.comparison.lanes.reproducer import plainest_input, script
from qdebug.comparison.lanes.simulator import Simulator
from qdebug.comparison.lanes.units import Unit
from qdebug.comparison.lanes.workers import Refusal
from qdebug.comparison.results import Divergence, Rows
from qdebug.comparison.states import tidied, with_first_phase_of
from qdebug.language.gates.equality import TOLERANCE, distance, normalised
from qdebug.language.gates.kernel import Vector, evolved, operator, width_of
from qdebug.language.gates.matrices import Matrix

_MATRIX_QUBITS = 6
_WRITTEN_QUBITS = 14


@dataclass(frozen=True, slots=True)
class Difference:
    """What a statement should do and what a lane made of it: matrices, or states that came from `start`."""

    expected: Vector
    actual: Vector
    start: Vector | None = None


def operator_difference(simulator: Simulator, unit: Unit) -> Difference | Refusal | None:
    """Compares the statement on its own operands: as a matrix, or if they are many, on a random state."""
    width, gates = len(unit.qubits), unit.local_gates
    if width <= _MATRIX_QUBITS:
        actual, expected = simulator.matrix(unit.code, width), operator(gates, range(width))
        if isinstance(actual, Refusal):
            return actual
        return Difference(expected, actual) if distance(actual, expected) > TOLERANCE * 4 else None
    start = normalised(np.random.default_rng(0).normal(size=2 << width).view(np.complex128))
    states, refusal = simulator.run(start, [(unit.code, tuple(range(width)))])
    wanted = evolved(start, gates)
    return refusal or (Difference(wanted, states[0], start) if distance(states[0], wanted) > TOLERANCE else None)


def explain(
    simulator: Simulator, unit: Unit, operands: Sequence[str], seen: Difference | None, places: Sequence[int]
) -> Divergence:
    """`seen` is the difference in the program's own state, if any, where the operands are at `places`."""
    local = operator_difference(simulator, unit)
    found = Divergence("unknown", "the statement is too wide for its matrix to be examined", operands=tuple(operands))
    shown, qubits = (local, range(len(operands))) if isinstance(local, Difference) else (seen, places)
    if not isinstance(local, Difference):
        found = replace(found, explanation="alone, the statement is right: the fault depends on the state or the width")
    elif local.start is None:
        kind, explanation = likely_kind(unit.local_gates, local.actual, operands)
        actual = with_first_phase_of(local.actual, local.expected)
        found = Divergence(kind, explanation, (), (), tuple(operands), _rows(local.expected), _rows(actual))
        start = plainest_input(local.expected, local.actual)
        shown = Difference(local.expected @ start, local.actual @ start, start)
    if shown is None or shown.start is None or width_of(shown.start) > _WRITTEN_QUBITS:
        return found
    span = unit.event.statement.span
    about = [f"{simulator.lane.name} diverges at {span!r}: {span.text[:200]}", f"Likely cause: {found.explanation}."]
    return replace(found, reproducer=script(simulator, unit.code, qubits, shown.start, shown.expected, about))


def _rows(matrix: Matrix) -> Rows:
    return tuple(tuple(map(tidied, row)) for row in np.nan_to_num(matrix).tolist())
