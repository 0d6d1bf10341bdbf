"""All that two narrow programs can end in, as state vectors: one for each measurement path."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from qdebug.comparison.pairs.outputs import Matching, comparable
from qdebug.comparison.pairs.sides import Ending, Side
from qdebug.comparison.states import Step, advanced, rows
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Vector, Wires, basis_state, evolved
from qdebug.runtime.circuit import Apply, FlatMeasure
from qdebug.runtime.trace import Collapse

_SCRATCH_STATES = 16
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


def aligned_qubits(sides: Sequence[Side], final: Mapping[int, int]) -> tuple[list[int], list[int]]:
    """The qubits that matter, such that those at the same place stand for each other."""
    first, second = sides
    pairs = [(one, other) for one, other in final.items() if one in first.touched or other in second.touched]
    ours, theirs = [one for one, _ in pairs], [other for _, other in pairs]
    return padded(ours + sorted(first.touched - set(ours)), theirs + sorted(second.touched - set(theirs)))


def padded(ours: list[int], theirs: list[int]) -> tuple[list[int], list[int]]:
    """The shorter list gets idle qubits, with negative numbers."""
    width, idle = max(len(ours), len(theirs)), count(-1, -1)
    first, second = ([*own, *(next(idle) for _ in range(width - len(own)))] for own in (ours, theirs))
    return first, second


class Ensembles:
    """`known` are the matched results that are not both final measurements, and `final` the others.

    `preparations` are gates that come before each program. Raises `LimitError` if the states would not fit.
    """

    def __init__(
        self,
        sides: Sequence[Side],
        matching: Matching,
        qubits: Sequence[list[int]],
        preparations: Sequence[Sequence[Gate]] = ((), ()),
    ) -> None:
        self._sides, self._width = sides, len(qubits[0])
        self._require_room(_SCRATCH_STATES)
        self._endings = [_endings_of(side) for side in sides]
        self.final = [pair for pair in matching if all(self._final_qubit(k, pair[k]) is not None for k in (0, 1))]
        self.known = [pair for pair in matching if pair not in self.final]
        splits = [
            sum(_measured_qubit(ending, pair[k]) is not None for pair in self.known)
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

    def _final_qubit(self, side: int, name: str) -> int | None:
        qubits = {_measured_qubit(ending, name) for ending in self._endings[side]}
        return qubits.pop() if len(qubits) == 1 else None

    def _ensemble(self, side: int, qubits: list[int], preparation: Sequence[Gate]) -> Ensemble:
        places, wires = {qubit: place for place, qubit in enumerate(qubits)}, Wires(qubits)
        start = evolved(
            basis_state(len(qubits)), [gate for gate in preparation if set(gate.qubits) <= places.keys()], qubits
        )
        final = [places[qubit] for pair in self.final if (qubit := self._final_qubit(side, pair[side])) is not None]
        found = Ensemble(qubits, {}, tuple(final), {})
        for ending in self._endings[side]:
            self._sides[side].options.context.advance(0)
            branches: list[tuple[Key, Vector]] = [
                ((), advanced(start, ending.steps, places) * math.sqrt(ending.probability))
            ]
            for name in (pair[side] for pair in self.known):
                qubit = _measured_qubit(ending, name)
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


def _endings_of(side: Side) -> list[Ending]:
    """The ways in which a program can end. A static program has one, which needs no simulation."""
    flat = side.flat
    if flat and flat.is_static:
        stored = {id(result.value) for result in flat.results.values()}
        steps: list[Step] = [each for each in flat.body if isinstance(each, Apply)]
        if all(step.event for step in steps) and all(id(m) in stored for m in flat.body if isinstance(m, FlatMeasure)):
            return [Ending(1.0, steps, flat.results)]
    return side.paths.endings


def _measured_qubit(ending: Ending, name: str) -> int | None:
    value = ending.results[name].value if name in ending.results else None
    return value.qubits[0] if isinstance(value, (Collapse, FlatMeasure)) else None


def _projected(wires: Wires, state: Vector, qubit: int, outcome: int) -> Vector:
    batch = wires.batch(state)
    wires.project(batch, qubit, outcome)
    return batch.reshape(-1)


def difference(first: Ensemble, second: Ensemble, measured: bool = True) -> tuple[float, float]:
    """A distance and the similarity; if `measured`, as they are after the final measurements."""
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


def reordered(ensemble: Ensemble, places: Sequence[int]) -> Ensemble:
    """With the qubit at `places[k]` moved to place k."""
    states = {key: [rows(state, places)[:, 0] for state in group] for key, group in ensemble.states.items()}
    qubits, final = [ensemble.qubits[place] for place in places], tuple(map(list(places).index, ensemble.final))
    return replace(ensemble, qubits=qubits, states=states, final=final)
