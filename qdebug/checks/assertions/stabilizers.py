"""The Pauli strings that fix a state, where it has enough of them to be told by."""

from __future__ import annotations

import cmath
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from qdebug.checks.assertions.expected import Expected, ExpectedCircuit, ExpectedVector
from qdebug.checks.assertions.kets import pure_terms
from qdebug.engines.frame.engine import FrameEngine, StabilizerEngine
from qdebug.engines.interface import Engine, EngineContext
from qdebug.engines.pauli_images import Pauli, is_clifford
from qdebug.language.gates.masks import Echelon, set_bits
from qdebug.language.gates.paulis import PauliString

_MOST_TERMS = 4096
_CLOSE = 1e-7


class Stabilizer(NamedTuple):
    """A string that always reads as `sign`, which is 1 or -1."""

    pauli: PauliString
    sign: int


def expected_stabilizers(expected: Expected) -> list[Stabilizer] | None:
    if isinstance(expected, ExpectedVector):
        return stabilizers_of(expected.amplitudes, expected.targets)
    assert isinstance(expected, ExpectedCircuit)
    if not all(map(is_clifford, expected.gates)):
        return None
    engine = StabilizerEngine(EngineContext())
    engine.apply(expected.gates)
    return stabilizers_in(engine, expected.targets)


def stabilizers_in(engine: Engine, qubits: Sequence[int]) -> list[Stabilizer] | None:
    """Generators, if the qubits are found to be in a stabilizer state. Only a Clifford frame finds a mixed one."""
    if isinstance(engine, FrameEngine) and engine.has_stabilizer_state(qubits):
        return [_placed(each, qubits) for each in engine.subgroup(qubits).generators]
    terms = pure_terms(engine, qubits, _MOST_TERMS + 1)
    if terms is None or len(terms) > _MOST_TERMS:
        return None
    return stabilizers_of(dict(terms), qubits)


def stabilizers_of(amplitudes: Mapping[int, complex], qubits: Sequence[int]) -> list[Stabilizer] | None:
    """One generator for each qubit, or None if this is no stabilizer state."""
    amplitudes = {index: value for index, value in amplitudes.items() if abs(value) > _CLOSE}
    first = min(amplitudes)
    flips = {pivot: flip for pivot, (flip, _) in Echelon(index ^ first for index in amplitudes).solved().items()}
    if len(amplitudes) != 1 << len(flips):
        return None
    generators = []
    for flip in flips.values():
        ratios = {index: amplitudes[index ^ flip] / value for index, value in amplitudes.items()}
        z = sum(1 << pivot for pivot, other in flips.items() if (ratios[first ^ other] / ratios[first]).real < 0)
        turns = round(cmath.phase(ratios[first] * _sign(z & first)) / (math.pi / 2)) % 4
        if any(abs(ratio - 1j**turns * _sign(z & index)) > _CLOSE for index, ratio in ratios.items()):
            return None
        generators.append(Pauli(flip, z, turns))
    for place in range(len(qubits)):
        if place not in flips:
            z = 1 << place | sum(1 << pivot for pivot, flip in flips.items() if flip >> place & 1)
            generators.append(Pauli(0, z, 1 - _sign(z & first)))
    return [_placed(each, qubits) for each in generators]


def _sign(mask: int) -> int:
    return -1 if mask.bit_count() & 1 else 1


def _placed(generator: Pauli, qubits: Sequence[int]) -> Stabilizer:
    x, z, turns = generator
    letters = ((qubits[place], "_XZY"[(x >> place & 1) + 2 * (z >> place & 1)]) for place in set_bits(x | z))
    return Stabilizer(tuple(sorted(letters)), 1 - (turns - (x & z).bit_count()) % 4)
