"""All that two narrow programs can end in, as one state vector for each measurement path, and how far apart that is."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

import numpy as np

from qdebug.comparison.pairs.matching import Matching
from qdebug.comparison.pairs.sides import Ending, PairSide, comparable, final_qubit_in
from qdebug.comparison.states import Step, advanced, rows
from qdebug.engines.equivalence.problem import TOLERANCE
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Vector, Wires, basis_state, evolved
from qdebug.language.gates.matrices import Matrix
from qdebug.language.source.diagnostics import LimitError
from qdebug.runtime.circuit import Apply, FlatMeasure

_SCRATCH_STATES = 16
_MOST_TRIES = 20_000
TOO_MANY_ORDERS = "too many qubit orders would have to be tried to tell whether the programs agree"
# The values of the results that are known by the end.
Key = tuple[object, ...]


@dataclass(frozen=True, slots=True)
class Ensemble:
    """States over `qubits`, the first of which is the lowest bit. A state's squared norm is its probability.

    `final` has the place of the qubit that gives each of the other results. `steps` are those of one path to each key.
    """

    qubits: list[int]
    states: dict[Key, list[Vector]]
    final: tuple[int, ...]
    steps: dict[Key, list[Step]]

    @property
    def all_states(self) -> list[Vector]:
        return [state for group in self.states.values() for state in group]

    def outcomes(self) -> dict[Key, float]:
        """The probability of each value of the known results, followed by the final ones."""
        found: dict[Key, float] = defaultdict(float)
        for key, states in self.states.items():
            odds = sum((np.abs(rows(state, self.final)) ** 2).sum(axis=1) for state in states)
            for index in np.flatnonzero(np.asarray(odds) > 1e-14).tolist():
                found[*key, *(index >> k & 1 for k in range(len(self.final)))] += float(np.asarray(odds)[index])
        return found


def aligned_qubits(sides: Sequence[PairSide], final: Mapping[int, int]) -> tuple[list[int], list[int]]:
    """The qubits that matter, such that those at the same place stand for each other."""
    first, second = sides
    pairs = [(one, other) for one, other in final.items() if one in first.touched or other in second.touched]
    ours, theirs = [one for one, _ in pairs], [other for _, other in pairs]
    return padded(ours + sorted(first.touched - set(ours)), theirs + sorted(second.touched - set(theirs)))


def padded(ours: list[int], theirs: list[int]) -> tuple[list[int], list[int]]:
    """Both lists, the shorter made up with idle qubits, which have negative numbers."""
    width, idle = max(len(ours), len(theirs)), count(-1, -1)
    first, second = ([*own, *(next(idle) for _ in range(width - len(own)))] for own in (ours, theirs))
    return first, second


class Ensembles:
    """The ensembles of both programs. `final` are the matched results that both measure last, and `known` the others.

    `preparations` are gates that come before each program. Raises `LimitError` if the states would not fit.
    """

    def __init__(
        self,
        sides: Sequence[PairSide],
        matching: Matching,
        qubits: Sequence[list[int]],
        preparations: Sequence[Sequence[Gate]] = ((), ()),
    ) -> None:
        self._sides, self._width = sides, len(qubits[0])
        self._require_room(_SCRATCH_STATES)
        self._endings = [_endings_of(side) for side in sides]
        self.final = [
            pair for pair in matching if all(final_qubit_in(self._endings[k], pair[k]) is not None for k in (0, 1))
        ]
        self.known = [pair for pair in matching if pair not in self.final]
        splits = [
            sum(ending.measured_qubit(pair[k]) is not None for pair in self.known)
            for k in (0, 1)
            for ending in self._endings[k]
        ]
        self._require_room(_SCRATCH_STATES + 3 * sum(1 << each for each in splits))
        self.first, self.second = (self._ensemble(k, qubits[k], preparations[k]) for k in (0, 1))
        self.paths = max(map(len, self._endings))
        self.unfollowed = sum(max(0.0, 1 - sum(each.probability for each in own)) for own in self._endings)

    def _require_room(self, states: int) -> None:
        limits = self._sides[0].options.limits
        if 16 * states << self._width > limits.max_memory:
            raise limits.exceeded("max_memory", f"the programs' states of {self._width} qubits do not fit")

    def _ensemble(self, side: int, qubits: list[int], preparation: Sequence[Gate]) -> Ensemble:
        places, wires = {qubit: place for place, qubit in enumerate(qubits)}, Wires(qubits)
        start = evolved(
            basis_state(len(qubits)), [gate for gate in preparation if set(gate.qubits) <= places.keys()], qubits
        )
        measured = (final_qubit_in(self._endings[side], pair[side]) for pair in self.final)
        final = [places[qubit] for qubit in measured if qubit is not None]
        found = Ensemble(qubits, {}, tuple(final), {})
        for ending in self._endings[side]:
            self._sides[side].options.context.advance(0)
            branches: list[tuple[Key, Vector]] = [
                ((), advanced(start, ending.steps, places) * math.sqrt(ending.probability))
            ]
            for name in (pair[side] for pair in self.known):
                qubit = ending.measured_qubit(name)
                if qubit is None:
                    value = comparable(ending.results[name].value) if name in ending.results else 0
                    branches = [((*key, value), state) for key, state in branches]
                    continue
                split = (((*key, v), _projected(wires, state, qubit, v)) for key, state in branches for v in (0, 1))
                branches = [(key, state) for key, state in split if abs(state).max() > 1e-12]
            for key, state in branches:
                found.states.setdefault(key, []).append(state)
                found.steps.setdefault(key, ending.steps)
        return found


def _endings_of(side: PairSide) -> list[Ending]:
    """The ways in which a program can end. A static program has one, which needs no simulation."""
    flat = side.flat
    if flat and flat.is_static:
        stored = {id(result.value) for result in flat.results.values()}
        steps: list[Step] = [each for each in flat.body if isinstance(each, Apply)]
        if all(step.event for step in steps) and all(id(m) in stored for m in flat.body if isinstance(m, FlatMeasure)):
            return [Ending(1.0, steps, flat.results)]
    return side.paths.endings


def _projected(wires: Wires, state: Vector, qubit: int, outcome: int) -> Vector:
    batch = wires.batch(state)
    wires.project(batch, qubit, outcome)
    return batch.reshape(-1)


def difference(first: Ensemble, second: Ensemble, measured: bool = True) -> tuple[float, float]:
    """The distance and the similarity of two ensembles. With `measured`, that is after the final measurements."""
    parts = [key_difference(first, second, key, measured) for key in {**first.states, **second.states}]
    return max(0.0, sum(part[0] for part in parts)) ** 0.5, min(1.0, round(sum(part[1] for part in parts), 12))


def key_difference(first: Ensemble, second: Ensemble, key: Key, measured: bool = True) -> tuple[float, float]:
    """For one value of the known results: a squared distance, weighted so that rare outcomes count, and the overlap."""
    one, other = first.states.get(key, []), second.states.get(key, [])
    if not one or not other:
        return sum(float(np.vdot(state, state).real) for state in one + other), 0.0
    final = first.final if measured else ()
    a, b = (np.stack([rows(state, final) for state in states], axis=1) for states in (one, other))
    aa, bb, ab = (x.conj() @ y.transpose(0, 2, 1) for x, y in ((a, a), (b, b), (a, b)))
    squares = [(np.abs(gram) ** 2).sum(axis=(1, 2)) for gram in (aa, bb, ab)]
    weights = (np.trace(aa, axis1=1, axis2=2) + np.trace(bb, axis1=1, axis2=2)).real
    gaps = (squares[0] + squares[1] - 2 * squares[2]) / np.maximum(weights, 1e-100)
    overlap = np.abs(ab).sum() if ab.shape[1:] == (1, 1) else np.linalg.svd(ab, compute_uv=False).sum()
    return float(gaps.sum()), float(overlap)


def most_different_key(first: Ensemble, second: Ensemble, keys: Sequence[Key]) -> Key:
    return max(keys, key=lambda key: round(key_difference(first, second, key)[0], 12))


def _reordered(ensemble: Ensemble, places: Sequence[int]) -> Ensemble:
    """The ensemble with the qubit at `places[k]` moved to place k."""
    states = {key: [rows(state, places)[:, 0] for state in group] for key, group in ensemble.states.items()}
    qubits, final = [ensemble.qubits[place] for place in places], tuple(map(list(places).index, ensemble.final))
    return replace(ensemble, qubits=qubits, states=states, final=final)


class OrderSearch:
    """Searches for an order of the qubits in which two ensembles are alike.

    Qubits that are measured into matching bits stay together. The others are told apart by their reduced states.
    """

    def __init__(self, first: Ensemble, second: Ensemble) -> None:
        self._sides = first, second
        self._width, self._tries = len(first.qubits), 0
        self._reduced = cache(self._reduced_state)
        self._are_alike = cache(self._are_interchangeable)

    def matches(self, one_of_each_kind: bool = True) -> Iterator[dict[int, int]]:
        """Every order under which they agree. With `one_of_each_kind`, only one of those that a symmetry relates.

        Raises `LimitError` if there are too many to try.
        """
        first, second = self._sides
        for places in self._extend(dict(zip(first.final, second.final, strict=True)), one_of_each_kind):
            self._count(10)
            moved = _reordered(second, places)
            if difference(first, moved)[0] <= TOLERANCE:
                yield {
                    one: other for one, other in zip(first.qubits, moved.qubits, strict=True) if min(one, other) >= 0
                }

    def _extend(self, placed: dict[int, int], one_of_each_kind: bool) -> Iterator[tuple[int, ...]]:
        qubit = next((each for each in range(self._width) if each not in placed), None)
        if qubit is None:
            yield tuple(placed[each] for each in range(self._width))
            return
        tried: list[int] = []
        free = set(range(self._width)) - set(placed.values())
        for place in sorted(free, key=lambda place: (place != qubit, place)):
            self._count(1)
            fits = self._gap((qubit, place)) <= 4 * TOLERANCE
            if not fits or (one_of_each_kind and any(self._are_alike(other, place) for other in tried)):
                continue
            tried.append(place)
            if all(self._gap((qubit, place), pair) <= 4 * TOLERANCE for pair in placed.items()):
                yield from self._extend({**placed, qubit: place}, one_of_each_kind)

    def _count(self, tries: int) -> None:
        self._tries += tries
        if self._tries > _MOST_TRIES:
            raise LimitError("layout", TOO_MANY_ORDERS)

    def _gap(self, *pairs: tuple[int, int]) -> float:
        one, other = zip(*pairs, strict=True)
        return float(np.abs(self._reduced(0, one) - self._reduced(1, other)).max())

    def _reduced_state(self, side: int, qubits: tuple[int, ...]) -> Matrix:
        """The reduced state after the final measurements."""
        blocks = (rows(state, qubits) for state in self._sides[side].all_states)
        state: Matrix = np.sum([block @ block.conj().T for block in blocks], axis=0)
        measured = sum(1 << k for k, qubit in enumerate(qubits) if qubit in self._sides[side].final)
        indices = np.arange(len(state))
        return np.where((indices[:, None] ^ indices) & measured, 0, state)

    def _are_interchangeable(self, one: int, other: int) -> bool:
        blocks = (rows(state, (one, other)) for state in self._sides[1].all_states)
        return all(np.linalg.norm(block[1] - block[2]) < 1e-9 for block in blocks)
