"""Gates that turn a given state into a basis state. The fidelity with that state is then the chance of one outcome."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Vector, evolved
from qdebug.language.gates.masks import bits_at, set_bits, union_of
from qdebug.language.gates.table import standard_gate

_ZERO = 1e-10


def varying_places(amplitudes: Mapping[int, complex]) -> list[int]:
    """The places of the bits that are not the same in all terms of a state."""
    first = next(iter(amplitudes))
    return set_bits(union_of(index ^ first for index in amplitudes))


def undoing(
    amplitudes: Mapping[int, complex], qubits: Sequence[int], digits: int | None = None
) -> tuple[list[Gate], dict[int, int]]:
    """The gates, and the bit that each qubit has after them. Their angles are rounded to `digits`, if that is given.

    For more than two terms, the number of gates doubles with each of the `varying_places`.
    """
    places, first = varying_places(amplitudes), next(iter(amplitudes))
    varying = [qubits[place] for place in places]
    bits = {qubit: first >> place & 1 for place, qubit in enumerate(qubits)} | dict.fromkeys(varying, 0)
    if len(amplitudes) == 2:
        # All that the two terms differ in is gathered on one qubit.
        zero, one = sorted(amplitudes, key=lambda index: index >> places[0] & 1)
        gates = [standard_gate("x", qubits[place]) for place in places if zero >> place & 1]
        gates += [standard_gate("cx", varying[k - 1], varying[k]) for k in reversed(range(1, len(varying)))]
        return gates + _undoing_vector(np.array([amplitudes[zero], amplitudes[one]]), varying[:1], digits), bits
    vector = np.zeros(1 << len(places), dtype=np.complex128)
    for index, amplitude in amplitudes.items():
        vector[bits_at(index, places)] = amplitude
    return _undoing_vector(vector, varying, digits), bits


def _undoing_vector(vector: Vector, qubits: Sequence[int], digits: int | None) -> list[Gate]:
    """Turns one qubit after another to |0>, by angles that depend on those that are left."""
    gates: list[Gate] = []
    for first in range(len(qubits)):
        left = qubits[first:]
        for axis in ("rz", "ry"):
            rotations = _multiplexed(axis, _angles(axis, vector[0::2], vector[1::2]), left[0], left[1:], digits)
            vector = evolved(vector, rotations, left)
            gates += rotations
        vector = vector[0::2].copy()
    return gates


def _angles(axis: str, zero: Vector, one: Vector) -> Reals:
    """`rz` makes the ratio of each pair of amplitudes real, and `ry` then clears the second. NaN where any would do."""
    ratio = one * zero.conj()
    if axis == "rz":
        phases = np.angle(ratio)
        return np.where(np.abs(ratio) > _ZERO, np.round(phases / math.pi - _ZERO) * math.pi - phases, np.nan)
    angles = -2 * np.arctan2(np.where(ratio.real < -_ZERO, -1, 1) * np.abs(one), np.abs(zero))
    return np.where(np.abs(zero) + np.abs(one) > _ZERO, angles, np.nan)


def _multiplexed(axis: str, angles: Reals, target: int, controls: Sequence[int], digits: int | None) -> list[Gate]:
    """A rotation by one angle for each value of the controls, of which the first is the lowest bit."""
    gates, flipped = [], frozenset[int]()
    for angle, flips in [*_steps(angles, controls), (math.nan, frozenset[int]())]:
        if not abs(angle) <= _ZERO:
            gates += [standard_gate("cx", control, target) for control in sorted(flips ^ flipped)]
            flipped = flips
        if abs(angle) > _ZERO:
            gates.append(standard_gate(axis, target, parameters=[angle if digits is None else round(angle, digits)]))
    return gates


def _steps(angles: Reals, controls: Sequence[int]) -> list[tuple[float, frozenset[int]]]:
    """Angles that add up, each with the controls whose parity gives its sign. Neighbours differ in few controls."""
    if not controls:
        return [(float(np.nan_to_num(angles[0])), frozenset())]
    low, high = np.split(angles, 2)
    low, high = np.where(np.isnan(low), high, low), np.where(np.isnan(high), low, high)
    signed = [(angle, flips | {controls[-1]}) for angle, flips in _steps((low - high) / 2, controls[:-1])]
    return _steps((low + high) / 2, controls[:-1]) + signed[::-1]
