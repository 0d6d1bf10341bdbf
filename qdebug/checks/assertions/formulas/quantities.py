"""The numbers that a condition can ask of a state: a probability, an expectation and a negativity.

Each says how it is found from every source: an engine, a batch of small states, a mean over noisy runs, and a device.
"""

from __future__ import annotations

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from qdebug.checks.assertions.claim import Askable
from qdebug.checks.assertions.formulas.predicates import Constraint, Parts, Predicate
from qdebug.checks.assertions.gauge import MEAN_ROUNDING
from qdebug.engines.interface import BeyondEngine, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Wires
from qdebug.language.gates.masks import Echelon, set_bits
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PauliString, expectations, support
from qdebug.language.gates.table import standard_gate
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.runtime.interpreter.execution import Execution

if TYPE_CHECKING:
    from qdebug.checks.devices.experiments import Statistic
    from qdebug.checks.noise.gauges import Mean


# Rounding may have moved a state by the first distance, plus the second for each event so far.
_ROUNDING, _ROUNDING_PER_EVENT = 1e-12, 1e-16
_WIDEST_DENSITY, _UNSPLIT = 10, 6
_WIDEST_MOMENTS = 128
_FEW_TERMS, _MOST_TERMS = 3, 1024
_FEW_OUTCOMES = 1 << 15
_ZERO_EIGENVALUE = 1e-14
# A bit with at least this probability is surely no product of rounding.
_LIKELY = 1e-4
_BITS_TO_UNDERFLOW = 64
_UNLISTED_NOISE = 1e-11


class Estimate(NamedTuple):
    """Numbers within `noise` of `value` count as equal to it. Truncation may hide a true value `doubt` further off."""

    value: float
    noise: float = 0.0
    doubt: float = 0.0

    def tidied(self, least: float, most: float) -> Estimate:
        """The same estimate within its range, and without the digits that are only rounding."""
        value = min(max(self.value, least), most)
        value = float(f"{value:.12g}") if abs(value) > self.noise else 0.0
        return Estimate(value, self.noise + abs(value - self.value), self.doubt)


class Inquiry(NamedTuple):
    """A state, how many `events` made it, and how many outcomes a question may list."""

    state: Askable
    events: int
    most_outcomes: int

    @classmethod
    def of(cls, run: Execution, state: Askable | None = None) -> Inquiry:
        events = run.last_event.number if run.last_event else 0
        return cls(state or run.state, events, run.limits.max_outcomes)

    @property
    def rounding(self) -> float:
        return _ROUNDING + _ROUNDING_PER_EVENT * self.events


class Quantity(ABC):
    """A number that a condition asks of the state. Equal quantities are worked out only once."""

    # What messages and JSON call it.
    noun: ClassVar[str]

    @property
    @abstractmethod
    def qubits(self) -> Sequence[int]: ...

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """No state gives less than the first or more than the second."""

    @property
    def scale(self) -> float:
        """The width of its range, or 1 if that is a single number."""
        least, most = self.bounds
        return most - least or 1.0

    @property
    @abstractmethod
    def paulis(self) -> Iterable[tuple[int, str]]:
        """Each qubit with each Pauli on it that the value depends on."""

    def is_kept_by(self, gate: Gate) -> bool:
        """Whether the gate leaves the value alone. It leaves a qubit's Z alone as a control, or if it is diagonal."""
        changed = () if gate.unitary.is_diagonal else gate.targets
        return all(letter == "Z" and qubit not in changed for qubit, letter in self.paulis if qubit in gate.qubits)

    @property
    @abstractmethod
    def work(self) -> int:
        """Roughly how many small questions an estimate is worth."""

    @abstractmethod
    def estimate(self, inquiry: Inquiry) -> Estimate:
        """May raise `BeyondEngine`."""

    @abstractmethod
    def of_columns(self, wires: Wires, states: Matrix) -> Reals:
        """The value for each normalised state of a batch."""

    def linear_part(self, inquiry: Inquiry) -> tuple[Any, float]:
        """What can be averaged over noisy runs to give the value, and its doubt."""
        estimate = self.estimate(inquiry)
        return estimate.value, estimate.doubt

    def of_mean(self, mean: Mean) -> Estimate:
        """The value from the mean of its `linear_part`."""
        return Estimate(mean[self], MEAN_ROUNDING * (self.bounds[1] - self.bounds[0])).tidied(*self.bounds)

    def interval(self, mean: Mean, among: int) -> tuple[float, float]:
        """The values that a sampled mean leaves open, where `among` so many intervals must all be right."""
        return mean.interval(self, *self.bounds, among=among)

    @abstractmethod
    def statistic(self) -> Statistic:
        """How a device measures it. Raises `Unmeasurable`."""


@dataclass(frozen=True)
class PauliExpectation(Quantity):
    """`terms` has the coefficient of each Pauli string."""

    noun = "expectation"
    terms: tuple[tuple[PauliString, float], ...]

    @cached_property
    def qubits(self) -> Sequence[int]:
        return sorted({qubit for pauli, _ in self.terms for qubit in support(pauli)})

    @cached_property
    def bounds(self) -> tuple[float, float]:
        middle = math.fsum(coefficient for pauli, coefficient in self.terms if not pauli)
        reach = math.fsum(abs(coefficient) for pauli, coefficient in self.terms if pauli)
        return middle - reach, middle + reach

    @property
    def paulis(self) -> Iterable[tuple[int, str]]:
        return (factor for pauli, _ in self.terms for factor in pauli)

    @property
    def work(self) -> int:
        return len(self.terms)

    def term_values(self, inquiry: Inquiry) -> list[tuple[float, float]]:
        """The expectation of each string, without its coefficient, and its doubt."""
        return [inquiry.state.expectation(pauli) if pauli else (1.0, 0.0) for pauli, _ in self.terms]

    def estimate(self, inquiry: Inquiry) -> Estimate:
        found = list(zip(self.terms, self.term_values(inquiry), strict=True))
        value = math.fsum(coefficient * each for (_, coefficient), (each, _) in found)
        doubt = sum(abs(coefficient) * each for (_, coefficient), (_, each) in found)
        least, most = self.bounds
        return Estimate(value, inquiry.rounding * (most - least), doubt).tidied(least, most)

    def of_columns(self, wires: Wires, states: Matrix) -> Reals:
        total = np.zeros(states.shape[-1])
        for pauli, coefficient in self.terms:
            total += coefficient * expectations(wires, states, pauli)
        return total

    def linear_part(self, inquiry: Inquiry) -> tuple[Any, float]:
        """A mixed state of a few qubits gives all the terms from one simulation."""
        from qdebug.runtime.noise.density import WIDEST
        from qdebug.runtime.noise.mixed import MixedEngine, MixedState

        if isinstance(inquiry.state, MixedState) and len(self.terms) > _FEW_TERMS and len(self.qubits) <= WIDEST:
            paulis, factors = zip(*self.terms, strict=True)
            with suppress(BeyondEngine):
                return float(np.dot(factors, MixedEngine(inquiry.state).expectations(self.qubits, paulis))), 0.0
        return super().linear_part(inquiry)

    def statistic(self) -> Statistic:
        from qdebug.checks.devices.experiments import pauli_sum

        return pauli_sum(self.terms)


@dataclass(frozen=True)
class Probability(Quantity):
    noun = "probability"
    predicate: Predicate

    @property
    def qubits(self) -> Sequence[int]:
        return self.predicate.qubits

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def paulis(self) -> Iterable[tuple[int, str]]:
        return ((qubit, "Z") for qubit in self.qubits)

    @property
    def work(self) -> int:
        width, parts = len(self.qubits), self.predicate.parts
        if parts is not None:
            return len(parts) * (1 + width // 4)
        return width**2 + min(1 << width, _FEW_OUTCOMES) // 16

    def estimate(self, inquiry: Inquiry) -> Estimate:
        if (parts := self.predicate.parts) is not None:
            with suppress(BeyondEngine):
                return self._by_parts(parts, inquiry).tidied(0, 1)
        engine = inquiry.state.engine_for(self.qubits, "Z" * len(self.qubits))
        try:
            odds = engine.distribution(self.qubits, min(_FEW_OUTCOMES, inquiry.most_outcomes))
        except BeyondEngine:
            if found := self._by_moments(inquiry):
                return found
            odds = self._all_outcomes(engine, inquiry)
        value = math.fsum(each for outcome, each in odds.items() if self.predicate.holds(outcome))
        # A few outcomes that are too unlikely to list are noise, but very many can add up.
        unlisted = abs(1 - math.fsum(odds.values()))
        noise = _spread(value, inquiry.rounding) + min(unlisted, _UNLISTED_NOISE)
        return Estimate(value, noise, _spread(value, engine.error) + max(0, unlisted - _UNLISTED_NOISE)).tidied(0, 1)

    def _all_outcomes(self, engine: Engine, inquiry: Inquiry) -> dict[int, float]:
        try:
            return engine.distribution(self.qubits, inquiry.most_outcomes)
        except BeyondEngine as refusal:
            message = (
                f"`prob` must go through the outcomes of {counted(len(self.qubits), 'qubit')} here, but "
                f"{refusal.diagnostics[0].message}; at any width it takes only equalities, ranges and parities"
            )
            raise BeyondEngine("too-many-outcomes", message) from None

    def _by_parts(self, parts: Parts, inquiry: Inquiry) -> Estimate:
        found = [(weight, self._of_constraint(constraint, inquiry)) for constraint, weight in parts.items()]
        return Estimate(
            math.fsum(weight * each.value for weight, each in found),
            sum(abs(weight) * each.noise for weight, each in found),
            sum(abs(weight) * each.doubt for weight, each in found),
        )

    def _of_constraint(self, constraint: Constraint, inquiry: Inquiry) -> Estimate:
        rows = _solved(constraint)
        if not rows:
            return Estimate(0.0 if rows is None else 1.0)
        groups = {self.qubits[place]: (self._qubits_in(mask), bit) for place, (mask, bit) in rows.items()}
        (group, bit), *others = groups.values()
        if not others and len(group) > 1:
            value, doubt = inquiry.state.expectation(tuple((qubit, "Z") for qubit in sorted(group)))
            return Estimate((1 - value if bit else 1 + value) / 2, inquiry.rounding, doubt / 2)
        qubits = list(dict.fromkeys(qubit for group, _ in groups.values() for qubit in group))
        engine = inquiry.state.engine_for(qubits, "Z" * len(qubits))
        # Each parity is gathered onto one of its qubits, which no other parity has.
        gates = [standard_gate("cx", q, pivot) for pivot, (group, _) in groups.items() for q in group if q != pivot]
        asked = engine.after(gates) if gates else engine
        pattern = {pivot: bit for pivot, (_, bit) in groups.items()}
        if (odds := asked.probability_range(pattern)) and not odds.is_exact:
            return Estimate(odds.value, inquiry.rounding, max(odds.most - odds.value, odds.value - odds.least))
        value = asked.probability(pattern)
        noise = _spread(value, inquiry.rounding)
        may_be_a_product = value > 0 or len(pattern) > _BITS_TO_UNDERFLOW
        if may_be_a_product and value < 1e6 * noise and _is_likely_bit_by_bit(asked, pattern):
            value = max(value, sys.float_info.min)
            noise = min(noise, value * len(pattern) * _spread(_LIKELY, inquiry.rounding) / _LIKELY)
        return Estimate(value, noise, _spread(value, engine.error))

    def _qubits_in(self, mask: int) -> list[int]:
        return [self.qubits[place] for place in set_bits(mask)]

    def _by_moments(self, inquiry: Inquiry) -> Estimate | None:
        """A count of ones that is conserved has no variance, which pairs of qubits can show."""
        test = self.predicate.count_test
        if test is None or len(set(test[0])) != len(test[0]) or len(test[0]) > _WIDEST_MOMENTS:
            return None
        qubits, wanted, is_equality = sorted(test[0]), test[1], test[2]
        singles = [inquiry.state.expectation(((qubit, "Z"),)) for qubit in qubits]
        mean = math.fsum(1 - value for value, _ in singles) / 2
        if abs(mean - round(mean)) > len(qubits) * inquiry.rounding:
            return None
        pairs = [inquiry.state.expectation(((a, "Z"), (b, "Z"))) for a, b in combinations(qubits, 2)]
        variance = (len(qubits) + 2 * math.fsum(value for value, _ in pairs) - (len(qubits) - 2 * mean) ** 2) / 4
        if variance > 100 * inquiry.rounding:
            return None
        doubt = len(qubits) ** 2 * max(doubt for _, doubt in singles + pairs)
        return Estimate(float((round(mean) == wanted) == is_equality), abs(variance) + inquiry.rounding, doubt)

    @cached_property
    def _truth(self) -> Reals:
        """Whether the predicate holds, for each outcome. An error, such as a division by 0, counts as false."""
        truth = np.zeros(1 << len(self.qubits))
        for outcome in range(len(truth)):
            with suppress(InputError):
                truth[outcome] = self.predicate.holds(outcome)
        return truth

    def of_columns(self, wires: Wires, states: Matrix) -> Reals:
        return np.asarray(self._truth @ (np.abs(wires.split(states, self.qubits)) ** 2).sum(axis=1))

    def statistic(self) -> Statistic:
        from qdebug.checks.devices.experiments import frequency

        return frequency(self.qubits, self.predicate.holds)


def _is_likely_bit_by_bit(engine: Engine, pattern: dict[int, int]) -> bool:
    """One outcome among 2^100 is far less likely than rounding could make an impossible one, and yet it is real."""
    engine = engine.copy()
    for qubit, bit in pattern.items():
        if engine.probability({qubit: bit}) < _LIKELY:
            return False
        engine.project(qubit, bit)
    return True


def _spread(probability: float, distance: float) -> float:
    """How far a probability can move when the state moves by this distance."""
    return distance * (2 * math.sqrt(max(probability, 0.0)) + distance)


def _solved(constraint: Constraint) -> dict[int, tuple[int, int]] | None:
    """The same equations as masks and values, each under a place that no other has. None if they have no solution."""
    singles = [(1 << place, constraint.value >> place & 1) for place in set_bits(constraint.mask)]
    equations = Echelon()
    for mask, bit in (*singles, *sorted(constraint.parities)):
        if equations.add(mask, bit) == 1:
            return None
    return equations.solved()


@dataclass(frozen=True)
class Negativity(Quantity):
    """The sum of the sizes of the negative eigenvalues, once the reduced state is transposed on `first`."""

    noun = "negativity"
    first: tuple[int, ...]
    second: tuple[int, ...]

    @property
    def qubits(self) -> Sequence[int]:
        return self.first + self.second

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, (2.0 ** min(len(self.first), len(self.second), 1000) - 1) / 2

    @property
    def paulis(self) -> Iterable[tuple[int, str]]:
        return product(self.qubits, "XYZ")

    def is_kept_by(self, gate: Gate) -> bool:
        touched = set(gate.qubits)
        return touched.isdisjoint(self.qubits) or touched <= set(self.first) or touched <= set(self.second)

    @property
    def work(self) -> int:
        return len(self.qubits) + (1 << 3 * min(len(self.qubits), _WIDEST_DENSITY)) // 100_000

    def estimate(self, inquiry: Inquiry) -> Estimate:
        engine, qubits = inquiry.state.engine_for(self.qubits), self.qubits
        # The trace norm of a product is the product of its parts' norms.
        norm, size = 1.0, 0
        for group in [qubits] if len(qubits) <= _UNSPLIT else engine.product_groups(qubits):
            first, second = ([qubit for qubit in side if qubit in group] for side in (self.first, self.second))
            if first and second:
                norm *= _trace_norm(engine, first, second)
                size += 1 << min(len(first), len(second), _WIDEST_DENSITY)
        return Estimate((norm - 1) / 2, norm * size * inquiry.rounding, norm * size * engine.error).tidied(*self.bounds)

    def of_columns(self, wires: Wires, states: Matrix) -> Reals:
        return (_transposed_norms(wires.reduced_states(states, self.qubits), len(self.first)) - 1) / 2

    def of_density(self, density: Matrix) -> float:
        """The value for a mixed state of `qubits`, of which the first is the least significant."""
        return float(_transposed_norms(density[None], len(self.first))[0] - 1) / 2

    def linear_part(self, inquiry: Inquiry) -> tuple[Any, float]:
        """A negativity is not linear in the state, so the density matrix is averaged."""
        if len(self.qubits) > _WIDEST_DENSITY:
            raise BeyondEngine("beyond-engine", f"with noise, a negativity has at most {_WIDEST_DENSITY} qubits")
        return inquiry.state.engine_for(self.qubits).reduced_state(self.qubits), 0.0

    def of_mean(self, mean: Mean) -> Estimate:
        return Estimate(self.of_density(mean[self]), MEAN_ROUNDING * self.scale).tidied(*self.bounds)

    def interval(self, mean: Mean, among: int) -> tuple[float, float]:
        return mean.negativity_interval(self.of_mean(mean).value, len(self.qubits))

    def statistic(self) -> Statistic:
        from qdebug.checks.devices.experiments import Unmeasurable

        raise Unmeasurable("a negativity needs the whole density matrix; `assert-ent` can certify entanglement")


def _trace_norm(engine: Engine, first: list[int], second: list[int]) -> float:
    both = first + second
    if len(both) <= _WIDEST_DENSITY:
        return float(_transposed_norms(engine.reduced_state(both)[None], len(first))[0])
    if (
        set(engine.entangled_with(both[0])) <= set(both)
        and (sizes := _schmidt_sizes(engine, first, second)) is not None
    ):
        return float(sizes.sum() ** 2)
    message = f"this negativity needs the density matrix of {len(both):,} qubits; the most is {_WIDEST_DENSITY}"
    raise BeyondEngine("beyond-engine", message)


def _schmidt_sizes(engine: Engine, first: list[int], second: list[int]) -> Reals | None:
    """The Schmidt coefficients of two parts of a pure state, if that is sparse or one of the parts is small."""
    terms = engine.largest_amplitudes(first + second, _MOST_TERMS + 1)
    if len(terms) <= _MOST_TERMS:
        rows: dict[int, int] = {}
        columns: dict[int, int] = {}
        matrix = np.zeros((len(terms), len(terms)), dtype=np.complex128)
        for index, amplitude in terms:
            high, low = divmod(index, 1 << len(first))
            matrix[rows.setdefault(high, len(rows)), columns.setdefault(low, len(columns))] = amplitude
        return np.asarray(np.linalg.svd(matrix[: len(rows), : len(columns)], compute_uv=False))
    if len(smaller := min(first, second, key=len)) > _WIDEST_DENSITY:
        return None
    weights = np.linalg.eigvalsh(engine.reduced_state(smaller))
    return np.asarray(np.sqrt(weights[weights > _ZERO_EIGENVALUE]))


def _transposed_norms(densities: Matrix, width: int) -> Reals:
    """The trace norm of each matrix, transposed on its lowest `width` qubits."""
    low = 1 << width
    high = densities.shape[-1] // low
    transposed = densities.reshape(-1, high, low, high, low).swapaxes(2, 4).reshape(densities.shape)
    return np.asarray(np.abs(np.linalg.eigvalsh(transposed)).sum(axis=-1))
