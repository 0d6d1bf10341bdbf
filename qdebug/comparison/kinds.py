"""The likely kind of a divergence: the first ordinary mistake that turns the right matrix into the lane's."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from qdebug.comparison import vectors
from qdebug.language.gates import table
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import Matrix
from qdebug.runtime.angles import angle_text

_Guess = tuple[str, str, Sequence[Gate]]
_PERMUTED_QUBITS = 5
_WRAPPINGS: dict[str, Callable[[float], float]] = {
    "[0, 2π)": lambda angle: angle % math.tau,
    "(-π, π]": lambda angle: math.pi - (math.pi - angle) % math.tau,
}
_UNITS = {
    "half turns": math.pi,
    "whole turns": math.tau,
    "degrees": math.pi / 180,
    "half angles": 2.0,
    "double angles": 0.5,
    "multiples of 1/π": 1 / math.pi,
    "negative": -1.0,
}


def likely_kind(gates: Sequence[Gate], actual: Matrix, operands: Sequence[str]) -> tuple[str, str]:
    """A kind and a sentence. The gates are on the qubits 0, 1, …, which `operands` name."""
    qubits = range(len(operands))
    for kind, explanation, guess in _guesses(gates, operands):
        if vectors.distance(actual, operator(guess, qubits)) <= vectors.TOLERANCE * len(actual):
            return kind, explanation
    phase = _phase_under_control(gates, actual, operator(gates, qubits))
    if phase is not None:
        shown = angle_text(phase, {}) if abs(phase) == math.pi else f"{phase:.4g}"
        return "phase-under-control", f"the controlled gate has an extra phase of {shown}, harmless without its control"
    return "unknown", "no ordinary mistake explains the lane's matrix"


def _guesses(gates: Sequence[Gate], operands: Sequence[str]) -> Iterator[_Guess]:
    if len(gates) == 1:
        yield from _dropped_modifiers(gates[0])
        if gates[0].unitary.standard:
            yield from _wrong_angles(gates[0])
    if len(operands) <= _PERMUTED_QUBITS:
        for order in list(permutations(range(len(operands))))[:0:-1]:
            how = "in reverse" if order == tuple(range(len(order)))[::-1] else "in another order"
            names = ", ".join(operands[place] for place in order)
            yield "operand-order", f"it takes the operands {how}, as if they were {names}", [g.on(order) for g in gates]
    yield "dropped-modifier", "it applies the inverse gate", [gate.inverse() for gate in reversed(gates)]
    yield "dropped-gate", "it does nothing", []


def _dropped_modifiers(gate: Gate) -> Iterator[_Guess]:
    unitary = gate.unitary
    if unitary.powers[-1:] == (-1,) or (unitary.standard and unitary.name.endswith("dg")):
        yield "dropped-modifier", "it ignores the inverse, and applies the gate itself", [gate.inverse()]
    if unitary.powers and unitary.standard:
        plain = table.unitary(unitary.name, unitary.parameters)
        yield "dropped-modifier", "it ignores the power", [replace(gate, unitary=plain)]
    if gate.negated:
        yield "dropped-modifier", "it takes a control on 0 for a control on 1", [replace(gate, negated=())]
    for control in gate.controls:
        kept = tuple(qubit for qubit in gate.controls if qubit != control)
        yield "dropped-modifier", "it ignores a control", [replace(gate, controls=kept)]
    if len(gate.controls) > 1:
        yield "dropped-modifier", "it ignores the controls", [replace(gate, controls=(), negated=())]


def _wrong_angles(gate: Gate) -> Iterator[_Guess]:
    angles = gate.unitary.parameters
    if not angles:
        return
    why = "; the control shows the change of sign" if gate.controls else ""
    for interval, wrap in _WRAPPINGS.items():
        wrapped = tuple(map(wrap, angles))
        moved = next((f"{a:.6g} as {b:.6g}" for a, b in zip(angles, wrapped, strict=True) if abs(a - b) > 1e-9), "")
        yield "angle-wrapping", f"it wraps angles into {interval}, and so takes {moved}{why}", [_with(gate, wrapped)]
    yield "lost-parameters", "it runs the gate with its parameters at 0", [_with(gate, (0.0,) * len(angles))]
    for unit, factor in _UNITS.items():
        yield "angle-units", f"it reads the angles as {unit}", [_with(gate, tuple(angle * factor for angle in angles))]
    for order in list(permutations(angles))[1:]:
        shown = ", ".join(f"{angle:.6g}" for angle in order)
        yield "parameter-order", f"it takes the parameters in the order {shown}", [_with(gate, order)]


def _with(gate: Gate, angles: tuple[float, ...]) -> Gate:
    unitary: Unitary = table.unitary(gate.unitary.name, angles)
    for exponent in gate.unitary.powers:
        unitary = unitary.power(exponent)
    return replace(gate, unitary=unitary)


def _phase_under_control(gates: Sequence[Gate], actual: Matrix, expected: Matrix) -> float | None:
    """The extra phase, if it is all that differs and it is there exactly where the shared controls are satisfied."""
    shared = set.intersection(*(set(gate.condition.items()) for gate in gates)) if gates else set()
    ratio = actual @ expected.conj().T
    factors = np.diag(ratio)
    active = np.array([all(index >> qubit & 1 == value for qubit, value in shared) for index in range(len(ratio))])
    if active.all():
        return None
    inside, outside = factors[active][0], factors[~active][0]
    if not np.allclose(ratio, np.diag(np.where(active, inside, outside)), atol=vectors.TOLERANCE):
        return None
    phase = cmath.phase(inside / outside)
    return math.pi if math.pi - abs(phase) < 1e-9 else phase
