"""Pauli measurements that vouch for a state, even a mixed one: its stabilizers, and witnesses of its entanglement.

A witness is a list of observables. For each way to split the targets in two, one of them has an expectation of at most
0 in every state that is not entangled across that split. So if all are positive, no split is separable. They are sums
of Pauli strings, and measuring them takes no gate between qubits, which could make up for one that is broken.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from qdebug.checks.assertions.expected import Expected, ExpectedCircuit, ExpectedVector
from qdebug.checks.assertions.formulas.quantities import Negativity, PauliExpectation
from qdebug.checks.assertions.kets import pure_terms
from qdebug.engines.frame.engine import FrameEngine, StabilizerEngine
from qdebug.engines.interface import Engine, EngineContext
from qdebug.engines.pauli_images import Pauli, is_clifford
from qdebug.language.gates.masks import Echelon, mask_of, set_bits
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PAULI_MATRICES, PauliString

_MOST_TERMS = 4096
_CLOSE = 1e-7
# Up to this many targets, a pair is looked at for each outcome of the others. Up to the next, it is looked at alone.
_STEERED_QUBITS, _PAIRED_QUBITS = 7, 40
_ZERO, _ROUNDING = 1e-9, 1e-13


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
    """The generators of the qubits' stabilizers, if it is a stabilizer state. Only a frame finds a mixed one."""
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


class Link(NamedTuple):
    """One observable of a witness, and its `ideal` expectation. A positive one shows that `qubits` are entangled."""

    observable: PauliExpectation
    ideal: float
    qubits: tuple[int, ...]


def find_witness(engine: Engine, targets: Sequence[int]) -> list[Link] | None:
    """A witness for the state that the targets are in. None if there is none, as when they are only correlated.

    A wide stabilizer state is sure to be found only in a `StabilizerEngine`. May raise `BeyondEngine`.
    """
    if stabilizers := stabilizers_in(engine, targets):
        candidates = _stabilizer_links(stabilizers)
    elif len(targets) <= _PAIRED_QUBITS:
        # Rounded, so that links which are equally good keep their order on any machine.
        candidates = iter(sorted(_pair_links(engine, targets), key=lambda link: -round(link.ideal, 9)))
    else:
        return None
    # A link rules out the splits that leave an odd number of its qubits on each side, so independent ones are needed.
    basis, chosen = Echelon(), []
    for link in candidates:
        if basis.add(mask_of(link.qubits)) is None:
            chosen.append(link)
        if len(chosen) == len(targets) - 1:
            return chosen
    return None


def uncertified_side(density: Matrix, targets: Sequence[int]) -> list[int] | None:
    """One side of a split that has no negativity, or None if every split is certainly entangled.

    `density` is the state of a few targets, of which the first is the least significant.
    """
    return next((side for side, negativity in negativities(density, targets) if negativity <= _ZERO), None)


def negativities(density: Matrix, targets: Sequence[int]) -> Iterator[tuple[list[int], float]]:
    """The smaller side of each split, with the negativity across it."""
    width = len(targets)
    for size in range(1, width // 2 + 1):
        for side in combinations(range(width), size):
            rest = tuple(place for place in range(width) if place not in side)
            yield [targets[k] for k in side], Negativity(side, rest).of_density(_reordered(density, side + rest))


def _reordered(density: Matrix, places: Sequence[int]) -> Matrix:
    """The same density matrix, with the qubits at these places as its bits 0, 1, …."""
    width = len(places)
    axes = [width - 1 - place for place in reversed(places)]
    return density.reshape((2,) * 2 * width).transpose(axes + [width + axis for axis in axes]).reshape(density.shape)


def _stabilizer_links(stabilizers: Sequence[Stabilizer]) -> Iterator[Link]:
    """If two strings anticommute on one side of a split, their expectations add up to at most 1 unless it is entangled.

    Short strings come first, as noise takes less from them.
    """
    short_first = sorted(stabilizers, key=lambda each: len(each.pauli))
    for place, second in enumerate(short_first):
        letters = dict(second.pauli)
        for first in short_first[:place]:
            if clashes := tuple(qubit for qubit, letter in first.pauli if letters.get(qubit, letter) != letter):
                terms = ((first.pauli, float(first.sign)), (second.pauli, float(second.sign)), ((), -1.0))
                yield Link(PauliExpectation(terms), 1.0, clashes)


def _pair_links(engine: Engine, targets: Sequence[int]) -> Iterator[Link]:
    """Measuring other qubits one by one cannot entangle a pair across a split, but it can bring that to light."""
    whole = engine.reduced_state(targets) if 2 < len(targets) <= _STEERED_QUBITS else None
    for places in combinations(range(len(targets)), 2):
        pair = targets[places[0]], targets[places[1]]
        links = [_steered_link(engine.reduced_state(pair), pair, [], "Z")]
        if whole is not None:
            rest = [place for place in range(len(targets)) if place not in places]
            density = _reordered(whole, [*places, *rest])
            links += [_steered_link(density, pair, [targets[place] for place in rest], letter) for letter in "ZXY"]
        best = max(links, key=lambda link: round(link.ideal, 9))
        if best.ideal > _ZERO:
            yield best


def _steered_link(density: Matrix, pair: tuple[int, int], others: Sequence[int], letter: str) -> Link:
    """For each outcome of the others in one basis, the witness that finds all the negativity of the pair."""
    turn = _on_each(np.linalg.eigh(-PAULI_MATRICES[letter])[1], len(others))
    signs = _on_each(np.array([[1, 1], [1, -1]]) / 2, len(others)).real
    blocks = np.einsum("ao,aibj,bo->oij", turn.conj(), density.reshape(len(turn), 4, len(turn), 4), turn, optimize=True)
    values, vectors = np.linalg.eigh(_transposed(blocks))
    is_negative, lowest = values[:, 0] < -_ZERO, vectors[:, :, 0]
    observables = -_transposed(np.einsum("o,oi,oj->oij", is_negative, lowest, lowest.conj()))
    terms: list[tuple[PauliString, float]] = []
    for low, high in product(PAULI_MATRICES, repeat=2):
        by_outcome = np.einsum("oij,ji->o", observables, np.kron(PAULI_MATRICES[high], PAULI_MATRICES[low])).real / 4
        own = [(qubit, each) for qubit, each in zip(pair, (low, high), strict=True) if each != "I"]
        for mask, coefficient in enumerate((signs @ by_outcome).tolist()):
            if abs(coefficient) > _ROUNDING:
                steering = [(qubit, letter) for place, qubit in enumerate(others) if mask >> place & 1]
                terms.append((tuple(sorted(own + steering)), coefficient))
    return Link(PauliExpectation(tuple(terms)), -float(values[is_negative, 0].sum()), pair)


def _on_each(matrix: Matrix, qubits: int) -> Matrix:
    whole = np.eye(1, dtype=np.complex128)
    for _ in range(qubits):
        whole = np.asarray(np.kron(whole, matrix), dtype=np.complex128)
    return whole


def _transposed(pairs: Matrix) -> Matrix:
    """Each matrix of two qubits, transposed on the lower."""
    return pairs.reshape(-1, 2, 2, 2, 2).swapaxes(2, 4).reshape(-1, 4, 4)
