"""A short script that shows a divergence, and needs only the lane's SDK."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qdebug.comparison.lanes.simulator import Simulator
from qdebug.comparison.reproducers import Import, comments, import_lines, split_imports
from qdebug.language.gates.equality import TOLERANCE, distance, normalised
from qdebug.language.gates.kernel import Vector, basis_state, width_of
from qdebug.language.gates.matrices import Matrix
from qdebug.sdks.registry import SDKS
from qdebug.sdks.writing.python import complex_text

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


def plainest_input(expected: Matrix, actual: Matrix) -> Vector:
    """A basis state on which two operators differ; if only their phases do, two neighbours in superposition."""
    width = width_of(expected[0])
    overlaps = np.einsum("ij,ij->j", expected.conj(), actual)
    apart = np.round([distance(actual[:, k], expected[:, k]) for k in range(len(expected))], 9)
    if apart.max() > 10 * TOLERANCE:
        return basis_state(width, int(apart.argmax()))
    pairs = [(k, k | 1 << qubit) for k in range(len(expected)) for qubit in range(width) if not k >> qubit & 1]
    low, high = max(pairs, key=lambda pair: round(abs(overlaps[pair[0]] - overlaps[pair[1]]), 9))
    return normalised(basis_state(width, low) + basis_state(width, high))


def script(
    simulator: Simulator, code: str, qubits: Sequence[int], start: Vector, expected: Vector, about: Sequence[str]
) -> str:
    """Runs `code` on `start` with the lane's own stepper, and exits with 1 while the result is not `expected`."""
    lane, width = simulator.lane, width_of(start)
    needs = lane.requirements
    companions = needs.packages[1:] if lane.version else ()
    packages = [f"{needs.distribution}=={simulator.version}", *companions, *needs.bare]
    stepper, circuit = split_imports(Path(lane.steppers[-1]).read_text(encoding="utf-8")), split_imports(code)
    imports = import_lines({Import("", "numpy as np"), *stepper[0], *circuit[0]})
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
    return "{" + ", ".join(f'"{k:0{width}b}": {complex_text(tidy[k], "j")}' for k in np.flatnonzero(tidy)) + "}"
