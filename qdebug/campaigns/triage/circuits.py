"""The circuits that recorded programs run, in the gate names that those programs use.

These stay apart from the runtime's flat circuit because hypotheses are about the Python that was written: a gate's
class, its line, and which parameters were bound late.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import euler_angles, matrix
from qdebug.language.gates.table import GateSpec, lookup
from qdebug.sdks.qiskit.spelling import CLASSES

# By Qiskit's class name in lower case. A name that is not here is the table's own.
_TABLE_NAMES = {name.removesuffix("Gate").lower(): gate for gate, name in CLASSES.items()}
_TABLE_NAMES |= {"i": "id", "cphase": "cp", "c3sx": "c3sqrtx", "rv": "u"}


@lru_cache(maxsize=256)
def spec_of(kind: str) -> GateSpec | None:
    """The table's entry for the Qiskit class `<kind>Gate`."""
    name = kind.lower()
    spec = lookup(_TABLE_NAMES.get(name, name), 2) if len(name) < 12 else None
    return spec if spec and spec.targets and not spec.variadic else None


@dataclass(frozen=True, slots=True)
class RecordedGate:
    """The gate `<kind>Gate`, written at `line`. `late` holds the positions of parameters that were bound afterwards."""

    kind: str
    parameters: tuple[float, ...]
    qubits: tuple[int, ...]
    line: int
    inverted: bool = False
    late: tuple[int, ...] = ()

    @property
    def meaning(self) -> tuple[object, ...]:
        """A value that is equal for gates that do the same, wherever they are written."""
        return self.kind, self.parameters, self.qubits, self.inverted

    def standard(self) -> tuple[GateSpec, tuple[float, ...], float]:
        """The same gate, up to global phase, as an entry of the table, its parameters and a power."""
        spec, parameters, power = spec_of(self.kind), self.parameters, -1.0 if self.inverted else 1.0
        if self.kind == "RV":
            parameters = _rotation_angles(*parameters)
        elif self.kind == "C3X" and parameters:
            # Up to Qiskit Terra 0.20 the class took an angle, where π/8 gives the square root of X and π/4 gives X.
            spec, parameters, power = spec_of("C3SX"), (), power * self.parameters[0] * 8 / math.pi
        assert spec is not None
        return spec, parameters, power

    def gate(self) -> Gate:
        spec, parameters, power = self.standard()
        gate = spec.gate(parameters, self.qubits)
        return gate if power == 1 else replace(gate, unitary=gate.unitary.power(power))

    def input_name(self, position: int) -> str:
        return f"line{self.line}_{position}"

    def inverse(self) -> RecordedGate:
        return replace(self, inverted=not self.inverted)

    def on(self, places: Sequence[int]) -> RecordedGate:
        return replace(self, qubits=tuple(places[qubit] for qubit in self.qubits))


def _rotation_angles(x: float, y: float, z: float) -> tuple[float, ...]:
    """The angles of `u` for a rotation about the vector (x, y, z) by its length."""
    angle = math.hypot(x, y, z)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    stay, flip = complex(math.cos(angle / 2), -z * scale), complex(y * scale, -x * scale)
    return euler_angles(matrix([[stay, -flip.conjugate()], [flip, stay.conjugate()]]))[:3]


@dataclass(frozen=True, slots=True)
class RecordedCircuit:
    """Gates, then measurements: bit k of a result reads the qubit `readout[k]`, or stays 0 where that is None.

    `line` is where the program reads the result.
    """

    steps: tuple[RecordedGate, ...]
    readout: tuple[int | None, ...]
    shots: int
    line: int

    @property
    def measured(self) -> list[int]:
        return sorted({qubit for qubit in self.readout if qubit is not None})

    @property
    def width(self) -> int:
        """The number of qubits up to the last one in use."""
        return 1 + max([*self.measured, *(qubit for step in self.steps for qubit in step.qubits)], default=-1)


def side_by_side(parts: Sequence[RecordedCircuit]) -> RecordedCircuit:
    """The partitions of a program as one circuit, the first on the lowest qubits and bits."""
    if len(parts) == 1:
        return parts[0]
    steps: list[RecordedGate] = []
    readout: list[int | None] = []
    start = 0
    for part in parts:
        places = range(start, start + max(part.width, len(part.readout)))
        steps += (step.on(places) for step in part.steps)
        readout += (None if qubit is None else places[qubit] for qubit in part.readout)
        start = places.stop
    return RecordedCircuit(tuple(steps), tuple(readout), min(part.shots for part in parts), parts[-1].line)
