"""Whole state vectors, as comparisons hold and show them. Qubit 0 is the lowest bit. Nothing changes one in place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from qdebug.comparison.results import ComparedAmplitude
from qdebug.language.gates.equality import aligned, normalised
from qdebug.language.gates.kernel import Vector, Wires, width_of
from qdebug.language.gates.matrices import Matrix
from qdebug.runtime.circuit import Apply, FlatMeasure, FlatReset

# One instruction of a path. A measurement or a reset has the outcome that it had on that path.
Step = Apply | FlatMeasure | FlatReset

_SHOWN_AMPLITUDES = 8


def widened(state: Vector, width: int) -> Vector:
    """The state with new qubits, each |0>, above the others."""
    return state if len(state) >= 1 << width else np.pad(state, (0, (1 << width) - len(state)))


def rows(state: Vector, qubits: Sequence[int]) -> Matrix:
    """The state as a matrix, with a row for each value of these qubits and a column for each value of the others."""
    wires = Wires(range(width_of(state)))
    return wires.split(state.reshape((2,) * len(wires.qubits) + (1,)), qubits)[:, :, 0]


def advanced(state: Vector, steps: Iterable[Step], places: Mapping[int, int]) -> Vector:
    """The state after some steps, by qdebug's own gates. `places` gives each qubit's bit in the state."""
    wires = Wires(sorted(places, key=places.__getitem__)[: width_of(state)])
    batch = wires.batch(state)
    for step in steps:
        if isinstance(step, Apply):
            wires.apply(batch, step.gate)
        else:
            assert step.outcome
            wires.project(batch, step.qubit, step.outcome.value, isinstance(step, FlatReset))
    return normalised(batch.reshape(-1))


def side_by_side(expected: Vector, actual: Vector) -> tuple[ComparedAmplitude, ...]:
    """The amplitudes that differ most, in the order of their basis states."""
    if actual.shape != expected.shape:
        return ()
    actual, width = with_first_phase_of(np.nan_to_num(actual), expected), width_of(expected)
    sizes = np.round(np.abs(actual) + np.abs(expected), 9)
    order = np.lexsort((-sizes, -np.round(np.abs(actual - expected), 9)))[:_SHOWN_AMPLITUDES]
    chosen = sorted(int(index) for index in order if sizes[index])
    return tuple(ComparedAmplitude(format(k, f"0{width}b"), tidied(expected[k]), tidied(actual[k])) for k in chosen)


def with_first_phase_of(actual: Vector, expected: Vector) -> Vector:
    """Removes the global phase so that equal entries look equal; the closest fit would make all of them differ."""
    equal = np.flatnonzero((np.abs(np.abs(actual) - np.abs(expected)) < 1e-9) & (np.abs(expected) > 1e-6))
    if not len(equal):
        return aligned(actual, expected)
    turned: Vector = actual * (expected.flat[equal[0]] / actual.flat[equal[0]])
    return turned


def tidied(number: complex) -> complex:
    """The number without rounding noise or negative zeros."""
    return complex(round(number.real, 12) + 0.0, round(number.imag, 12) + 0.0)
