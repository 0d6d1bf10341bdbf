"""All that can be said of a statement at which a lane has gone wrong: its matrix, the likely fault and a reproducer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from qdebug.comparison.lanes.simulator import LaneSimulator, Refusal
from qdebug.comparison.lanes.units import LaneUnit
from qdebug.comparison.reproducers import comments, import_lines, split_imports
from qdebug.comparison.results import Divergence, Rows
from qdebug.comparison.states import tidied, with_first_phase_of
from qdebug.language.gates import mistakes
from qdebug.language.gates.equality import TOLERANCE, distance, normalised
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Vector, basis_state, evolved, operator, width_of
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.pi import phase_of, phase_text
from qdebug.language.source.prose import complex_text
from qdebug.language.source.python_syntax import Import
from qdebug.runtime.angles import number_text
from qdebug.sdks.registry import SDKS

_MATRIX_QUBITS = 6
_WRITTEN_QUBITS = 14


@dataclass(frozen=True, slots=True)
class LaneDifference:
    """What a statement should do and what a lane made of it: matrices, or states that came from `start`."""

    expected: Vector
    actual: Vector
    start: Vector | None = None


def operator_difference(simulator: LaneSimulator, unit: LaneUnit) -> LaneDifference | Refusal | None:
    """Compares the statement on its own operands: as a matrix, or if they are many, on a random state."""
    width, gates = len(unit.qubits), unit.local_gates
    if width <= _MATRIX_QUBITS:
        actual, expected = simulator.matrix(unit.code, width), operator(gates, range(width))
        if isinstance(actual, Refusal):
            return actual
        return LaneDifference(expected, actual) if distance(actual, expected) > TOLERANCE * 4 else None
    start = normalised(np.random.default_rng(0).normal(size=2 << width).view(np.complex128))
    states, refusal = simulator.run(start, [(unit.code, tuple(range(width)))])
    wanted = evolved(start, gates)
    return refusal or (LaneDifference(wanted, states[0], start) if distance(states[0], wanted) > TOLERANCE else None)


def explain(
    simulator: LaneSimulator,
    unit: LaneUnit,
    operands: Sequence[str],
    seen: LaneDifference | None,
    places: Sequence[int],
) -> Divergence:
    """Examines the statement alone. `seen` is any difference in the program's state, with the operands at `places`."""
    local = operator_difference(simulator, unit)
    found = Divergence("unknown", "the statement is too wide for its matrix to be examined", operands=tuple(operands))
    shown, qubits = (local, range(len(operands))) if isinstance(local, LaneDifference) else (seen, places)
    if not isinstance(local, LaneDifference):
        found = replace(found, explanation="alone, the statement is right: the fault depends on the state or the width")
    elif local.start is None:
        kind, explanation = likely_kind(unit.local_gates, local.actual, operands)
        actual = with_first_phase_of(local.actual, local.expected)
        found = Divergence(kind, explanation, (), (), tuple(operands), _rows(local.expected), _rows(actual))
        start = _plainest_input(local.expected, local.actual)
        shown = LaneDifference(local.expected @ start, local.actual @ start, start)
    if shown is None or shown.start is None or width_of(shown.start) > _WRITTEN_QUBITS:
        return found
    span = unit.event.statement.span
    about = [f"{simulator.lane.name} diverges at {span!r}: {span.text[:200]}", f"Likely cause: {found.explanation}."]
    return replace(found, reproducer=_script(simulator, unit.code, qubits, shown.start, shown.expected, about))


def _rows(matrix: Matrix) -> Rows:
    return tuple(tuple(map(tidied, row)) for row in np.nan_to_num(matrix).tolist())


# The likely kind of fault


def likely_kind(gates: Sequence[Gate], actual: Matrix, operands: Sequence[str]) -> tuple[str, str]:
    """The first ordinary mistake that turns the gates' matrix into the lane's, as a kind and a sentence.

    The gates are on the qubits 0, 1, …, which `operands` name.
    """
    qubits = range(len(operands))
    for mistake in mistakes.mistakes_in(gates, len(operands)):
        if distance(actual, operator(mistake.applied(gates), qubits)) <= TOLERANCE * len(actual):
            return _described(mistake, gates, operands)
    phase = _phase_under_control(gates, actual, operator(gates, qubits))
    if phase is not None:
        shown = phase_text(phase)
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
    return phase_of(inside / outside)


# A short script that shows the fault, and needs only the lane's SDK

_CHECK = """\
expected = vector({expected})
actual = evolve(start, {built}, {qubits})

overlap = np.vdot(actual, expected)
with np.printoptions(precision=4, suppress=True):
    print("expected  ", expected)
    print("actual    ", actual)
print(f"similarity {{abs(overlap):.6f}}, fidelity {{abs(overlap) ** 2:.6f}}")
if not np.linalg.norm(actual * np.exp(1j * np.angle(overlap)) - expected) <= {tolerance}:
    raise SystemExit("diverged: the states differ by more than a global phase")
print("the states agree")
"""
_VECTOR = '''\
def vector(amplitudes):
    """Qubit 0 is the rightmost bit."""
    return np.array([amplitudes.get(format(index, "0{width}b"), 0) for index in range({size})], dtype=complex)
'''


def _plainest_input(expected: Matrix, actual: Matrix) -> Vector:
    """A basis state on which two operators differ; if only their phases do, two neighbours in superposition."""
    width = width_of(expected[0])
    overlaps = np.einsum("ij,ij->j", expected.conj(), actual)
    apart = np.round([distance(actual[:, k], expected[:, k]) for k in range(len(expected))], 9)
    if apart.max() > 10 * TOLERANCE:
        return basis_state(width, int(apart.argmax()))
    pairs = [(k, k | 1 << qubit) for k in range(len(expected)) for qubit in range(width) if not k >> qubit & 1]
    low, high = max(pairs, key=lambda pair: round(abs(overlaps[pair[0]] - overlaps[pair[1]]), 9))
    return normalised(basis_state(width, low) + basis_state(width, high))


def _script(
    simulator: LaneSimulator, code: str, qubits: Sequence[int], start: Vector, expected: Vector, about: Sequence[str]
) -> str:
    """Runs `code` on `start` with the lane's own stepper, and exits with 1 while the result is not `expected`."""
    lane, width = simulator.lane, width_of(start)
    needs = lane.requirements
    companions = needs.packages[1:] if lane.version else ()
    packages = [f"{needs.distribution}=={simulator.version}", *companions, *needs.bare]
    stepper, circuit = split_imports(Path(lane.steppers[-1]).read_text(encoding="utf-8")), split_imports(code)
    imports = import_lines({Import("", "numpy", "np"), *stepper[0], *circuit[0]})
    header = comments([*about, f"Seen with: {' '.join(packages)}"]) + "\n".join(imports)
    check = _CHECK.format(
        expected=_amplitudes(expected),
        built=SDKS[lane.sdk].variable,
        qubits=list(qubits),
        tolerance=TOLERANCE / 2,
    )
    parts = [header, circuit[1], stepper[1], _VECTOR.format(width=width, size=1 << width)]
    return "\n\n\n".join(part.strip() for part in parts) + f"\n\n\nstart = vector({_amplitudes(start)})\n{check}"


def _amplitudes(state: Vector) -> str:
    width, tidy = width_of(state), np.round(state, 12)
    entries = (f'"{k:0{width}b}": {complex_text(tidy[k], number_text, "j")}' for k in np.flatnonzero(tidy))
    return "{" + ", ".join(entries) + "}"
