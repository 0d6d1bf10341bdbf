"""The likely kind of a divergence: the first ordinary mistake that turns the right matrix into the lane's."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence

import numpy as np

from qdebug.language.gates import mistakes
from qdebug.language.gates.equality import TOLERANCE, distance
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import Matrix
from qdebug.runtime.angles import angle_text


def likely_kind(gates: Sequence[Gate], actual: Matrix, operands: Sequence[str]) -> tuple[str, str]:
    """A kind and a sentence. The gates are on the qubits 0, 1, …, which `operands` name."""
    qubits = range(len(operands))
    for mistake in mistakes.mistakes_in(gates, len(operands)):
        if distance(actual, operator(mistake.applied(gates), qubits)) <= TOLERANCE * len(actual):
            return _described(mistake, gates, operands)
    phase = _phase_under_control(gates, actual, operator(gates, qubits))
    if phase is not None:
        shown = angle_text(phase, {}) if abs(phase) == math.pi else f"{phase:.4g}"
        return "phase-under-control", f"the controlled gate has an extra phase of {shown}, harmless without its control"
    return "unknown", "no ordinary mistake explains the lane's matrix"


def _described(mistake: mistakes.GateEdit, gates: Sequence[Gate], operands: Sequence[str]) -> tuple[str, str]:
    angles = gates[0].unitary.parameters if gates else ()
    match mistake:
        case mistakes.Invert() if len(gates) == 1 and mistakes.is_inverse(gates[0]):
            return "dropped-modifier", "it ignores the inverse, and applies the gate itself"
        case mistakes.Invert():
            return "dropped-modifier", "it applies the inverse gate"
        case mistakes.DropPower():
            return "dropped-modifier", "it ignores the power"
        case mistakes.FlipControls():
            return "dropped-modifier", "it takes a control on 0 for a control on 1"
        case mistakes.DropControls(places):
            return "dropped-modifier", "it ignores a control" if len(places) == 1 else "it ignores the controls"
        case mistakes.WrapAngles(is_centred):
            pairs = zip(angles, mistake.angles(angles), strict=True)
            moved = next((f"{old:.6g} as {new:.6g}" for old, new in pairs if abs(old - new) > 1e-9), "")
            interval = "(-π, π]" if is_centred else "[0, 2π)"
            why = "; the control shows the change of sign" if gates[0].controls else ""
            return "angle-wrapping", f"it wraps angles into {interval}, and so takes {moved}{why}"
        case mistakes.ScaleAngles(0):
            return "lost-parameters", "it runs the gate with its parameters at 0"
        case mistakes.ScaleAngles(factor):
            unit = next(name for name, each in mistakes.ANGLE_UNITS.items() if each == factor)
            return "angle-units", f"it reads the angles as {unit}"
        case mistakes.ReorderAngles():
            shown = ", ".join(f"{angle:.6g}" for angle in mistake.angles(angles))
            return "parameter-order", f"it takes the parameters in the order {shown}"
        case mistakes.ReorderOperands(order):
            how = "in reverse" if order == mistakes.backwards(len(order)) else "in another order"
            names = ", ".join(mistake.operands(tuple(operands)))
            return "operand-order", f"it takes the operands {how}, as if they were {names}"
    return "dropped-gate", "it does nothing"


def _phase_under_control(gates: Sequence[Gate], actual: Matrix, expected: Matrix) -> float | None:
    """The extra phase, if it is all that differs and it is there exactly where the shared controls are satisfied."""
    shared = set.intersection(*(set(gate.condition.items()) for gate in gates)) if gates else set()
    ratio = actual @ expected.conj().T
    factors = np.diag(ratio)
    active = np.array([all(index >> qubit & 1 == value for qubit, value in shared) for index in range(len(ratio))])
    if active.all():
        return None
    inside, outside = factors[active][0], factors[~active][0]
    if not np.allclose(ratio, np.diag(np.where(active, inside, outside)), atol=TOLERANCE):
        return None
    phase = cmath.phase(inside / outside)
    return math.pi if math.pi - abs(phase) < 1e-9 else phase
