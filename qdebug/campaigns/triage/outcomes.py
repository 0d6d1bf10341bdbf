"""Weights on bit strings: a circuit's exact distribution, or the counts that a run recorded."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from qdebug.campaigns.triage.circuits import RecordedCircuit, RecordedGate
from qdebug.checks import statistics
from qdebug.engines.choice import create_engine
from qdebug.engines.interface import Engine, EngineContext
from qdebug.language.source.diagnostics import LimitError

MAX_QUBITS = 20
_MAX_COST = 1 << 31
# Exact distributions this close (total variation) are the same; angles pass through text with ten digits or more.
_SAME = 1e-7
_PERMUTATION_TRIALS = 3000

Floats = NDArray[np.float64]
Keys = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class BitWeights:
    """A weight for each of some bit strings. `keys` are sorted, distinct numbers of `width` bits."""

    width: int
    keys: Keys
    weights: Floats

    @classmethod
    def of(cls, width: int, weights: Mapping[int, float]) -> BitWeights:
        return cls._merged(width, np.fromiter(weights, np.int64), np.fromiter(weights.values(), np.float64))

    @classmethod
    def _merged(cls, width: int, keys: Keys, weights: Floats) -> BitWeights:
        distinct, places = np.unique(keys, return_inverse=True)
        return cls(width, distinct, np.bincount(places, weights, len(distinct)).astype(np.float64))

    @property
    def total(self) -> float:
        return float(self.weights.sum())

    def bits(self, key: int) -> str:
        return format(key, f"0{self.width}b") if self.width else ""

    def at(self, keys: Keys) -> Floats:
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.weights[places], 0.0)

    def ones(self) -> Floats:
        """The weight on 1, for each bit."""
        return self.weights @ ((self.keys[:, None] >> np.arange(self.width)) & 1)

    def select(self, places: Sequence[int | None]) -> BitWeights:
        """Bit k of the result is the bit `places[k]` of this, or 0 where that is None."""
        keys = np.zeros_like(self.keys)
        for bit, place in enumerate(places):
            if place is not None:
                keys |= (self.keys >> place & 1) << bit
        return self._merged(len(places), keys, self.weights)

    def scaled_to(self, total: float) -> BitWeights:
        return BitWeights(self.width, self.keys, self.weights * (total / self.total))

    def distance(self, other: BitWeights) -> float:
        """Total variation, from 0 to 1."""
        if self.width != other.width:
            return 1.0
        keys = np.union1d(self.keys, other.keys)
        return float(statistics.total_variation(self.at(keys) / self.total, other.at(keys) / other.total))

    def same(self, other: BitWeights) -> bool:
        return self.distance(other) <= _SAME


def fit(expected: BitWeights, counts: BitWeights) -> statistics.Fit:
    """Whether recorded counts could have come from an exact distribution."""
    impossible = float(counts.weights[expected.at(counts.keys) == 0].sum())
    odds, odds_of_one = expected.weights / expected.total, expected.ones() / expected.total
    return statistics.fit(counts.at(expected.keys), odds, impossible, counts.ones(), odds_of_one)


def log_likelihood(expected: BitWeights, counts: BitWeights) -> float:
    return statistics.log_likelihood(counts.weights, expected.at(counts.keys))


def joint(parts: Iterable[BitWeights]) -> BitWeights:
    """The weights of independent parts together, the first on the lowest bits."""

    def both(low: BitWeights, high: BitWeights) -> BitWeights:
        if len(low.keys) * len(high.keys) > 1 << MAX_QUBITS or low.width + high.width > 62:
            raise LimitError("too-wide", "its partitions together have too many outcomes to list")
        keys = (high.keys[:, None] << low.width | low.keys).ravel()
        return BitWeights(low.width + high.width, keys, np.outer(high.weights, low.weights).ravel())

    return reduce(both, parts)


def cost(circuit: RecordedCircuit) -> int:
    """Roughly the number of amplitudes that simulating it touches; small states count as 4,096."""
    touched = {qubit for step in circuit.steps for qubit in step.qubits}
    return (len(circuit.steps) + 1) << max(12, len(touched.union(circuit.measured)))


class CachedSimulator:
    """Exact answers about circuits. It remembers them, since a record's programs are mostly the same circuit."""

    def __init__(self) -> None:
        self._known: dict[object, BitWeights] = {}

    def distribution(self, circuit: RecordedCircuit) -> BitWeights:
        key = (tuple(step.meaning for step in circuit.steps), circuit.readout)
        if key not in self._known:
            self._known[key] = distribution(circuit)
        return self._known[key]


def distribution(circuit: RecordedCircuit) -> BitWeights:
    """The exact distribution of its result. Raises `LimitError` for a circuit too large to simulate."""
    measured = circuit.measured
    odds = _run(circuit).distribution(measured, 1 << MAX_QUBITS) if measured else {0: 1.0}
    places = [None if qubit is None else measured.index(qubit) for qubit in circuit.readout]
    return BitWeights.of(len(measured), odds).select(places)


def same_state(first: Sequence[RecordedGate], second: Sequence[RecordedGate]) -> bool:
    """Whether both prepare one state, up to global phase."""
    if [step.meaning for step in first] == [step.meaning for step in second]:
        return True
    there_and_back = RecordedCircuit((*first, *(step.inverse() for step in reversed(second))), (), 1, 0)
    zeros = {qubit: 0 for step in there_and_back.steps for qubit in step.qubits}
    return _run(there_and_back).probability(zeros) > 1 - 1e-9


def _run(circuit: RecordedCircuit) -> Engine:
    if cost(circuit) > min(_MAX_COST, (len(circuit.steps) + 1) << MAX_QUBITS):
        raise LimitError("too-wide", f"its circuit is too large to simulate exactly (up to {MAX_QUBITS} qubits are)")
    engine = create_engine("dense", EngineContext())
    engine.apply([step.gate() for step in circuit.steps])
    return engine


def find_order(
    given: BitWeights, wanted: BitWeights, agree: Callable[[BitWeights, BitWeights], bool]
) -> list[int] | None:
    """An order such that `given.select(order)` agrees with `wanted`; bits stay in place where they can.

    It places one bit at a time and asks `agree` about the bits placed so far. Raises `LimitError` if that takes long.
    """
    if given.width != wanted.width:
        return None
    every = range(given.width)
    singles = [given.select([bit]) for bit in every]
    choices = [[old for old in every if agree(singles[old], new)] for new in (wanted.select([bit]) for bit in every)]
    turn = sorted(every, key=lambda bit: len(choices[bit]))
    trials = 0

    def extend(placed: list[int]) -> list[int] | None:
        nonlocal trials
        if len(placed) == given.width:
            return placed
        bit = turn[len(placed)]
        goal = wanted.select(turn[: len(placed) + 1])
        for old in sorted(set(choices[bit]) - set(placed), key=lambda old: (old != bit, old)):
            if (trials := trials + 1) > _PERMUTATION_TRIALS:
                raise LimitError("too-many-orders", "there are too many orders of its bits to try")
            if agree(given.select([*placed, old]), goal) and (found := extend([*placed, old])) is not None:
                return found
        return None

    # Bits that look alike can only trade among themselves; without this check the search would try every way to.
    if any(sum(set(other) <= set(group) for other in choices) > len(group) for group in choices):
        return None
    found = extend([])
    return None if found is None else [found[turn.index(bit)] for bit in every]
