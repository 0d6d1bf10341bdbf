"""Gates that take an expected state back to |0…0>, after which its fidelity is the chance of reading all zeros."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from qdebug.checks.assertions.expected import Expected, ExpectedCircuit, ExpectedVector
from qdebug.checks.assertions.stabilizers import Stabilizer, stabilizers_in, stabilizers_of
from qdebug.checks.devices.experiments import Unmeasurable
from qdebug.engines.interface import EngineContext
from qdebug.engines.pauli_images import is_clifford
from qdebug.engines.stabilizer.engine import StabilizerEngine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Vector, evolved
from qdebug.language.gates.table import standard_gate

_WIDEST_VECTOR = 10
_ZERO = 1e-10
# Angles are rounded, so that a circuit is written alike on every machine.
_DIGITS = 10


def expected_stabilizers(expected: Expected) -> list[Stabilizer] | None:
    if isinstance(expected, ExpectedVector):
        return stabilizers_of(expected.amplitudes, expected.targets)
    assert isinstance(expected, ExpectedCircuit)
    if not all(map(is_clifford, expected.gates)):
        return None
    engine = StabilizerEngine(EngineContext())
    engine.apply(expected.gates)
    return stabilizers_in(engine, expected.targets)


def undoing(expected: Expected) -> list[Gate]:
    """Raises `Unmeasurable` for a wide state that is given by many amplitudes."""
    if isinstance(expected, ExpectedCircuit):
        return [gate.inverse() for gate in reversed(expected.gates)]
    assert isinstance(expected, ExpectedVector)
    targets, first = expected.targets, min(expected.amplitudes)
    differing = [index ^ first for index in expected.amplitudes]
    varying = [place for place in range(len(targets)) if any(each >> place & 1 for each in differing)]
    gates = [standard_gate("x", qubit) for k, qubit in enumerate(targets) if first >> k & 1 and k not in varying]
    if len(differing) == 2:
        return gates + _undoing_two_terms(expected, varying)
    if len(varying) > _WIDEST_VECTOR:
        raise Unmeasurable(f"undoing amplitudes of {len(varying)} qubits takes too many gates; give them as a circuit")
    vector = np.zeros(1 << len(varying), dtype=np.complex128)
    for index, amplitude in expected.amplitudes.items():
        vector[sum((index >> place & 1) << k for k, place in enumerate(varying))] = amplitude
    return gates + _undoing_vector(vector, [targets[place] for place in varying])


def _undoing_two_terms(expected: ExpectedVector, varying: Sequence[int]) -> list[Gate]:
    """All that they differ in is gathered on one qubit."""
    zero, one = sorted(expected.amplitudes, key=lambda index: index >> varying[0] & 1)
    qubits = [expected.targets[place] for place in varying]
    gates = [standard_gate("x", expected.targets[place]) for place in varying if zero >> place & 1]
    gates += [standard_gate("cx", qubits[k - 1], qubits[k]) for k in reversed(range(1, len(qubits)))]
    return gates + _undoing_vector(np.array([expected.amplitudes[zero], expected.amplitudes[one]]), qubits[:1])


def _undoing_vector(vector: Vector, qubits: Sequence[int]) -> list[Gate]:
    """Turns one qubit after another to |0>, by angles that depend on those that are left."""
    gates: list[Gate] = []
    for first in range(len(qubits)):
        left = qubits[first:]
        for axis in ("rz", "ry"):
            rotations = _multiplexed(axis, _angles(axis, vector[0::2], vector[1::2]), left[0], left[1:])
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


def _multiplexed(axis: str, angles: Reals, target: int, controls: Sequence[int]) -> list[Gate]:
    """A rotation by one angle for each value of the controls, of which the first is the lowest bit."""
    gates, flipped = [], frozenset[int]()
    for angle, flips in [*_steps(angles, controls), (math.nan, frozenset[int]())]:
        if not abs(angle) <= _ZERO:
            gates += [standard_gate("cx", control, target) for control in sorted(flips ^ flipped)]
            flipped = flips
        if abs(angle) > _ZERO:
            gates.append(standard_gate(axis, target, parameters=[round(angle, _DIGITS)]))
    return gates


def _steps(angles: Reals, controls: Sequence[int]) -> list[tuple[float, frozenset[int]]]:
    """Angles that add up, each with the controls whose parity gives its sign. Neighbours differ in few controls."""
    if not controls:
        return [(float(np.nan_to_num(angles[0])), frozenset())]
    low, high = np.split(angles, 2)
    low, high = np.where(np.isnan(low), high, low), np.where(np.isnan(high), low, high)
    signed = [(angle, flips | {controls[-1]}) for angle, flips in _steps((low - high) / 2, controls[:-1])]
    return _steps((low + high) / 2, controls[:-1]) + signed[::-1]
