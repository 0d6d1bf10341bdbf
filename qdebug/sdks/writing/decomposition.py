"""A gate in terms of simpler ones, for targets that lack it: standard gates, powers and bare matrices.

Each result is exact, global phase included, so controls can be added to it.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import pi

import numpy as np

from qdebug.language.gates import table
from qdebug.language.gates.gate import Unitary
from qdebug.language.gates.matrices import Matrix, euler_angles
from qdebug.language.gates.table import STANDARD_GATES
from qdebug.runtime.angles import Angle, AngleFormula
from qdebug.runtime.circuit import Apply, Definition, Inexpressible

# A change of basis, and the gates that act in that basis. Only the latter need a gate's controls.
_Recipe = tuple[list[Apply], list[Apply]]


def _step(name: str, *qubits: int, at: Angle | tuple[Angle, ...] = ()) -> Apply:
    spec = STANDARD_GATES[name]
    return Apply(spec.base, qubits[spec.controls :], at if isinstance(at, tuple) else (at,), qubits[: spec.controls])


def _onto(target: int, steps: str) -> list[Apply]:
    """Gates on one qubit; a digit is a CX from that qubit."""
    return [_step("cx", int(step), target) if step.isdigit() else _step(step, target) for step in steps.split()]


_RECIPES: dict[str, Callable[..., _Recipe]] = {
    "id": lambda: ([], []),
    "u0": lambda _: ([], [_step("id", 0)]),
    "x": lambda: ([_step("h", 0)], [_step("p", 0, at=pi)]),
    "y": lambda: ([_step("sdg", 0)], [_step("x", 0)]),
    "z": lambda: ([_step("h", 0)], [_step("x", 0)]),
    "h": lambda: ([_step("ry", 0, at=pi / 4)], [_step("x", 0)]),
    "s": lambda: ([], [_step("p", 0, at=pi / 2)]),
    "sdg": lambda: ([], [_step("p", 0, at=-pi / 2)]),
    "t": lambda: ([], [_step("p", 0, at=pi / 4)]),
    "tdg": lambda: ([], [_step("p", 0, at=-pi / 4)]),
    "sx": lambda: ([_step("h", 0)], [_step("s", 0)]),
    "sxdg": lambda: ([_step("h", 0)], [_step("sdg", 0)]),
    "rx": lambda theta: ([_step("h", 0)], [_step("rz", 0, at=theta)]),
    "ry": lambda theta: ([_step("rx", 0, at=pi / 2)], [_step("rz", 0, at=theta)]),
    "rz": lambda theta: ([], [_step("p", 0, at=theta), _step("gphase", at=-(theta / 2))]),
    "r": lambda theta, phi: ([_step("rz", 0, at=-phi)], [_step("rx", 0, at=theta)]),
    "u": lambda theta, phi, lam: ([], [_step("p", 0, at=lam), _step("ry", 0, at=theta), _step("p", 0, at=phi)]),
    "u2": lambda phi, lam: ([], [_step("u", 0, at=(pi / 2, phi, lam))]),
    "U": lambda theta, phi, lam: ([], [_step("u", 0, at=(theta, phi, lam)), _step("gphase", at=theta / 2)]),
    "phased_u": lambda theta, phi, lam, gamma: ([], [_step("u", 0, at=(theta, phi, lam)), _step("gphase", at=gamma)]),
    "std_u3": lambda theta, phi, lam: (
        [],
        [_step("u", 0, at=(theta, phi, lam)), _step("gphase", at=-((phi + lam) / 2))],
    ),
    "std_u2": lambda phi, lam: ([], [_step("u", 0, at=(pi / 2, phi, lam)), _step("gphase", at=-((phi + lam) / 2))]),
    "gpi": lambda phi: ([_step("rz", 0, at=-phi)], [_step("x", 0)]),
    "gpi2": lambda phi: ([_step("rz", 0, at=-phi)], [_step("rx", 0, at=pi / 2)]),
    "ms": lambda phi0, phi1, theta: (
        [_step("rz", 0, at=-phi0), _step("rz", 1, at=-phi1)],
        [_step("rxx", 0, 1, at=theta)],
    ),
    "xy": lambda theta: ([_step("cx", 1, 0)], [_step("crx", 0, 1, at=-theta)]),
    "pswap": lambda theta: ([_step("cx", 1, 0)], [_step("cx", 0, 1), _step("p", 0, at=theta)]),
    "cphaseshift00": lambda theta: ([_step("x", 0), _step("x", 1)], [_step("cp", 0, 1, at=theta)]),
    "cphaseshift01": lambda theta: ([_step("x", 0)], [_step("cp", 0, 1, at=theta)]),
    "cphaseshift10": lambda theta: ([_step("x", 1)], [_step("cp", 0, 1, at=theta)]),
    "zz_max": lambda: ([], [_step("rzz", 0, 1, at=pi / 2)]),
    "rxxyyzz": lambda a, b, c: ([], [_step("rxx", 0, 1, at=a), _step("ryy", 0, 1, at=b), _step("rzz", 0, 1, at=c)]),
    "swap": lambda: ([_step("cx", 1, 0)], [_step("cx", 0, 1)]),
    "iswap": lambda: ([], [_step("s", 0), _step("s", 1), _step("cz", 0, 1), _step("swap", 0, 1)]),
    "dcx": lambda: ([], [_step("cx", 0, 1), _step("cx", 1, 0)]),
    "ecr": lambda: ([], [_step("rzx", 0, 1, at=pi / 2), _step("x", 0)]),
    "rzz": lambda theta: ([_step("cx", 0, 1)], [_step("rz", 1, at=theta)]),
    "rxx": lambda theta: ([_step("cx", 0, 1)], [_step("rx", 0, at=theta)]),
    "ryy": lambda theta: ([_step("s", 0), _step("s", 1), _step("cx", 0, 1)], [_step("rx", 0, at=theta)]),
    "rzx": lambda theta: ([_step("cz", 0, 1)], [_step("rx", 1, at=theta)]),
    "xx_plus_yy": lambda theta, beta: ([_step("cx", 1, 0)], [_step("r", 1, at=(theta, beta)).under((0,))]),
    "xx_minus_yy": lambda theta, beta: (
        [_step("cx", 1, 0), _step("x", 0)],
        [_step("r", 1, at=(theta, beta)).under((0,))],
    ),
    "rccx": lambda: (_onto(2, "h t 1 tdg"), _onto(2, "0")),
    "rc3x": lambda: (_onto(3, "h t 2 tdg h"), _onto(3, "0 t 1 tdg 0 t 1 tdg")),
}


def expand(gate: Apply) -> list[Apply]:
    """A standard gate with no powers, as simpler gates."""
    assert isinstance(gate.base, str)
    if gate.base == "p":
        return _multi_controlled_phase(gate)
    basis, core = _RECIPES[gate.base](*gate.parameters)
    before = [step.on(gate.targets) for step in basis]
    inside = [step.on(gate.targets).under(gate.controls, gate.negated) for step in core if not _is_idle(step)]
    return before + inside + [named_inverse(step) or step.inverse() for step in reversed(before)]


def _is_idle(gate: Apply) -> bool:
    return gate.base in ("p", "gphase") and gate.parameters == (0,)


_SELF_INVERSE = {"id", "u0", "x", "y", "z", "h", "swap", "ecr", "rccx"}
_ADJOINTS = {"s": "sdg", "sdg": "s", "t": "tdg", "tdg": "t", "sx": "sxdg", "sxdg": "sx"}
# A whole power of these multiplies their first parameter.
ROTATIONS = {"gphase", "p", "r", "rx", "ry", "rz", "rxx", "ryy", "rzz", "rzx", "xx_plus_yy", "xx_minus_yy"}


def named_inverse(gate: Apply) -> Apply | None:
    """The inverse of a standard gate with no powers, if that is a standard gate too."""
    base, angles = gate.base, gate.parameters
    if base in _SELF_INVERSE:
        return gate
    if base in ROTATIONS:
        angles = (-angles[0], *angles[1:])
    elif base in ("u", "U", "phased_u"):
        angles = (-angles[0], -angles[2], -angles[1], *(-angle for angle in angles[3:]))
    elif base == "dcx":
        return Apply(base, gate.targets[::-1], (), gate.controls, gate.negated)
    elif isinstance(base, str) and base in _ADJOINTS:
        base = _ADJOINTS[base]
    else:
        return None
    return Apply(base, gate.targets, angles, gate.controls, gate.negated)


def _multi_controlled_phase(gate: Apply) -> list[Apply]:
    """Barenco et al. (1995), lemma 7.5, with the target borrowed so that the cost stays polynomial."""
    if len(gate.controls) < 2:
        raise Inexpressible("the gates `p` and `cp`, into which others are broken down")
    *others, last = gate.controls
    target, half = gate.targets[0], gate.parameters[0] / 2
    flip = _flip(others, last, target)
    rest = Apply("p", (target,), (half,), tuple(others))
    return [_step("cp", last, target, at=half), *flip, _step("cp", last, target, at=-half), *flip, rest]


def _flip(controls: Sequence[int], target: int, borrowed: int) -> list[Apply]:
    """X under any number of controls, as Toffoli gates, given one more qubit in any state (lemma 7.3)."""
    if len(controls) <= 2:
        return [Apply("x", (target,), (), tuple(controls))]
    half = (len(controls) + 1) // 2
    first = _flip(controls[:half], borrowed, target)
    second = _flip([*controls[half:], borrowed], target, controls[0])
    return first + second + first + second


# Powers, for targets that lack the modifier.

_MOST_REPEATS = 8
# Multiplying an angle by more would magnify its rounding.
_LARGEST_FACTOR = 1000


def whole_power(gate: Apply) -> int | None:
    """What a gate's powers come to, if each is a whole number."""
    return math.prod(map(int, gate.powers)) if all(power == int(power) for power in gate.powers) else None


def without_powers(gate: Apply) -> list[Apply]:
    """The same operation, by gates whose only power, if any, is the inverse."""
    plain, exponent = replace(gate, powers=()), whole_power(gate)
    if exponent == -1 and isinstance(gate.base, str):
        inverse = named_inverse(plain)
        return [inverse] if inverse else [step.inverse() for step in reversed(expand(plain))]
    if exponent is not None and 1 < abs(exponent) < _LARGEST_FACTOR and gate.base in ROTATIONS:
        return [replace(plain, parameters=(gate.parameters[0] * float(exponent), *gate.parameters[1:]))]
    if exponent is not None and abs(exponent) <= _MOST_REPEATS:
        return [plain if exponent > 0 else plain.inverse()] * abs(exponent)
    return [_as_rotation(gate) or _as_matrix(gate)]


def _as_rotation(gate: Apply) -> Apply | None:
    """A root scales a rotation's angle, once that is wrapped so that every eigenphase is strictly within ±π."""
    if gate.base not in ROTATIONS or len(gate.powers) > 1 or abs(gate.powers[0]) >= _LARGEST_FACTOR:
        return None
    angle, half_period = gate.parameters[0], math.pi if gate.base in ("p", "gphase") else 2 * math.pi
    if isinstance(angle, AngleFormula) or abs(angle) >= _LARGEST_FACTOR:
        return None
    wrapped = math.remainder(angle, 2 * half_period)
    if math.isclose(abs(wrapped), half_period):
        return None
    return replace(gate, parameters=(wrapped * gate.powers[0], *gate.parameters[1:]), powers=())


def _as_matrix(gate: Apply) -> Apply:
    numbers = tuple(angle for angle in gate.parameters if not isinstance(angle, AngleFormula))
    if isinstance(gate.base, Definition) or len(numbers) < len(gate.parameters):
        raise Inexpressible("this power of a gate with unbound parameters")
    unitary = table.unitary(gate.base, numbers) if isinstance(gate.base, str) else gate.base
    name = f"{unitary.name}_power"
    return Apply(Unitary(unitary.raised(gate.powers).matrix, name), gate.targets, (), gate.controls, gate.negated)


# Bare matrices.

_MOST_QUBITS = 7
_ZERO = 1e-14


def synthesise(matrix: Matrix) -> list[Apply]:
    """Gates on the qubits 0, 1, … whose product is the matrix, global phase included.

    Rows that are neighbours in Gray order differ in one bit, so a rotation between them is one controlled gate.
    """
    width = len(matrix).bit_length() - 1
    if width > _MOST_QUBITS:
        raise Inexpressible(f"a gate given by its matrix on more than {_MOST_QUBITS} qubits")
    if width == 0:
        return [Apply("gphase", (), (cmath.phase(matrix[0, 0]),))]
    left, order = matrix.copy(), [k ^ k >> 1 for k in range(len(matrix))]
    undone: list[Apply] = []
    for start, column in enumerate(order[:-2]):
        for place in range(len(order) - 1, start, -1):
            rows = [order[place - 1], order[place]]
            kept, cleared = left[rows, column]
            if abs(cleared) > _ZERO or (place == start + 1 and abs(kept - 1) > _ZERO):
                rotation = np.array([[kept.conjugate(), cleared.conjugate()], [-cleared, kept]])
                rotation /= math.hypot(abs(kept), abs(cleared))
                left[rows] = rotation @ left[rows]
                undone += _two_level(rotation.conj().T, rows, width)
    return _two_level(left[np.ix_(order[-2:], order[-2:])], order[-2:], width) + undone[::-1]


def _two_level(block: Matrix, rows: list[int], width: int) -> list[Apply]:
    if np.abs(block - np.eye(2)).max() < _ZERO:
        return []
    target = (rows[0] ^ rows[1]).bit_length() - 1
    controls = tuple(qubit for qubit in range(width) if qubit != target)
    negated = tuple(qubit for qubit in controls if not rows[0] >> qubit & 1)
    angles = euler_angles(block if rows[0] < rows[1] else block[::-1, ::-1])
    return [Apply("phased_u", (target,), angles, controls, negated)]
