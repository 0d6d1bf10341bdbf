"""All that can be said of a statement at which a lane has gone wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qdebug.comparison import vectors
from qdebug.comparison.kinds import likely_kind
from qdebug.comparison.reproducer import plainest_input, script
from qdebug.comparison.results import Amplitude, Divergence, Rows
from qdebug.comparison.simulator import Simulator
from qdebug.comparison.units import Unit
from qdebug.comparison.vectors import TOLERANCE, Vector
from qdebug.comparison.workers import Refusal
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import Matrix

_MATRIX_QUBITS = 6
_SHOWN_AMPLITUDES = 8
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
        return Difference(expected, actual) if vectors.distance(actual, expected) > TOLERANCE * 4 else None
    start = vectors.normalised(np.random.default_rng(0).normal(size=2 << width).view(np.complex128))
    states, refusal = simulator.run(start, [(unit.code, tuple(range(width)))])
    wanted = vectors.after(start, gates)
    return refusal or (
        Difference(wanted, states[0], start) if vectors.distance(states[0], wanted) > TOLERANCE else None
    )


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
        actual = _with_first_phase_of(local.actual, local.expected)
        found = Divergence(kind, explanation, (), (), tuple(operands), _rows(local.expected), _rows(actual))
        start = plainest_input(local.expected, local.actual)
        shown = Difference(local.expected @ start, local.actual @ start, start)
    if shown is None or shown.start is None or vectors.width_of(shown.start) > _WRITTEN_QUBITS:
        return found
    span = unit.event.statement.span
    about = [f"{simulator.lane.name} diverges at {span!r}: {span.text[:200]}", f"Likely cause: {found.explanation}."]
    return replace(found, reproducer=script(simulator, unit.code, qubits, shown.start, shown.expected, about))


def side_by_side(expected: Vector, actual: Vector) -> tuple[Amplitude, ...]:
    """The amplitudes that differ most, in the order of their basis states."""
    if actual.shape != expected.shape:
        return ()
    actual, width = _with_first_phase_of(np.nan_to_num(actual), expected), vectors.width_of(expected)
    sizes = np.round(np.abs(actual) + np.abs(expected), 9)
    order = np.lexsort((-sizes, -np.round(np.abs(actual - expected), 9)))[:_SHOWN_AMPLITUDES]
    chosen = sorted(int(index) for index in order if sizes[index])
    return tuple(Amplitude(format(k, f"0{width}b"), _tidy(expected[k]), _tidy(actual[k])) for k in chosen)


def _with_first_phase_of(actual: Vector, expected: Vector) -> Vector:
    """Removes the global phase so that equal entries look equal; the closest fit would make all of them differ."""
    equal = np.flatnonzero((np.abs(np.abs(actual) - np.abs(expected)) < 1e-9) & (np.abs(expected) > 1e-6))
    if not len(equal):
        return vectors.aligned(actual, expected)
    turned: Vector = actual * (expected.flat[equal[0]] / actual.flat[equal[0]])
    return turned


def _tidy(number: complex) -> complex:
    return complex(round(number.real, 12) + 0.0, round(number.imag, 12) + 0.0)


def _rows(matrix: Matrix) -> Rows:
    return tuple(tuple(map(_tidy, row)) for row in np.nan_to_num(matrix).tolist())
