"""The automatic engine: each question goes to the parts of the product that it touches."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from operator import methodcaller
from typing import NamedTuple, Self, TypeVar

import numpy as np

from qdebug.engines import combining, patterns
from qdebug.engines.auto.factor import Factor
from qdebug.engines.auto.methods import Chooser
from qdebug.engines.auto.product import ProductState
from qdebug.engines.combining import Mixture
from qdebug.engines.interface import Engine, EngineContext
from qdebug.engines.patterns import Bits
from qdebug.engines.splitting import in_order
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PauliString, pauli_matrix, support

_T = TypeVar("_T")

_LARGEST_MIXTURE = 8
_MOST_BRANCHES = 1024
_LARGEST_LISTED_SAMPLE = 12
_BYTES_FOR_A_QUBIT = 100


class _AskedPart(NamedTuple):
    """The asked qubits that are in one factor, and where they stand in the question."""

    factor: Factor
    qubits: list[int]
    positions: list[int]

    @property
    def is_whole(self) -> bool:
        return len(self.qubits) == len(self.factor.qubits)


class AutoEngine(Engine):
    """Keeps the state as a `ProductState`, asks the factors that a question touches, and combines their answers."""

    def __init__(self, context: EngineContext) -> None:
        self._context = context
        self._state = ProductState(Chooser(context))

    def apply(self, gates: Sequence[Gate]) -> None:
        self._state.apply(gates)
        chooser = self._state.chooser
        if gates and not chooser.explained:
            chooser.explain("Unentangled qubits are kept apart, and known bits as bits.")

    def foresee(self, gates: int) -> None:
        self._state.chooser.foresee(gates)

    def project(self, qubit: int, outcome: int) -> None:
        self._state.project(qubit, outcome)

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin._context, twin._state = self._context, self._state.copy()
        return twin

    @property
    def memory(self) -> int:
        state = self._state
        entries = len(state.ones) + len(state.lone) + len(state.factors)
        return _BYTES_FOR_A_QUBIT * entries + sum(factor.engine.memory for factor in state.distinct_factors())

    @property
    def error(self) -> float:
        return self._state.dropped + sum(factor.error for factor in self._state.distinct_factors())

    def fingerprint(self, ignored: frozenset[int] = frozenset()) -> Hashable | None:
        state = self._state
        factors = frozenset(factor.engine.fingerprint(ignored) for factor in state.distinct_factors())
        if None in factors:
            return None
        lone = frozenset((qubit, _bloch_digits(*pair)) for qubit, pair in state.lone.items())
        return frozenset(state.ones - ignored), lone, factors

    def _split(self, qubits: Iterable[int]) -> tuple[list[tuple[int, int]], list[_AskedPart]]:
        """The position and number of each qubit that is in no factor, and the parts of the others."""
        loose, parts = [], dict[Factor, _AskedPart]()
        for position, qubit in enumerate(qubits):
            if (factor := self._state.factors.get(qubit)) is None:
                loose.append((position, qubit))
                continue
            part = parts.get(factor) or parts.setdefault(factor, _AskedPart(factor, [], []))
            part.qubits.append(qubit)
            part.positions.append(position)
        return loose, list(parts.values())

    def _ask(self, part: _AskedPart, question: Callable[[Engine, list[int]], _T]) -> _T:
        return self._state.chooser.ask(part.factor, lambda engine: question(engine, part.qubits))

    def _amplitude_in(self, factor: Factor, qubits: list[int], index: int) -> complex:
        return self._state.chooser.ask_holder(
            factor, lambda engine: engine.amplitude(factor.with_idle_wires(qubits), index)
        )

    def _largest_in(self, factor: Factor, qubits: list[int], count: int) -> list[tuple[int, complex]]:
        return self._state.chooser.ask_holder(
            factor, lambda engine: engine.largest_amplitudes(factor.with_idle_wires(qubits), count)
        )

    def _odds_of(self, qubit: int) -> tuple[float, float]:
        zero, one = self._state.state_of(qubit)
        return abs(zero) ** 2, abs(one) ** 2

    def probability(self, pattern: Mapping[int, int]) -> float:
        loose, parts = self._split(pattern)
        odds = float(math.prod([self._odds_of(qubit)[pattern[qubit]] for _, qubit in loose]))
        for part in parts:
            if odds:
                odds *= self._ask(part, lambda engine, qubits: engine.probability({k: pattern[k] for k in qubits}))
        return odds

    def expectation(self, pauli: PauliString) -> float:
        loose, parts = self._split(support(pauli))
        value = 1.0
        for position, qubit in loose:
            state = np.array(self._state.state_of(qubit))
            value *= float(np.vdot(state, pauli_matrix((pauli[position],)) @ state).real)
        for part in parts:
            if value:
                own = tuple(pauli[position] for position in part.positions)
                value *= self._state.chooser.ask(part.factor, methodcaller("expectation", own))
        return value

    def _density_of(self, part: _AskedPart) -> Matrix:
        return self._ask(part, lambda engine, qubits: engine.reduced_state(qubits))

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        self._context.require_density_matrix(len(qubits))
        loose, parts = self._split(qubits)
        states = [(part.positions, self._density_of(part)) for part in parts]
        for position, qubit in loose:
            state = np.array(self._state.state_of(qubit), dtype=np.complex128)
            states.append(([position], np.multiply.outer(state, state.conj())))
        return states[0][1] if len(states) == 1 else combining.density(states)

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        loose, parts = self._split(qubits)
        if not loose and len(parts) == 1:
            return self._ask(parts[0], lambda engine, _: engine.fidelity(qubits, state))
        parts.sort(key=lambda part: (not part.is_whole, len(part.qubits)))
        mixed = [len(part.qubits) for part in parts[:-1] if not part.is_whole]
        if max(mixed, default=0) > _LARGEST_MIXTURE or 1 << sum(mixed) > _MOST_BRANCHES:
            twin = self.copy()
            twin._state.chooser.settle(twin._state.join([part.qubits[0] for part in parts if not part.is_whole]))
            return twin.fidelity(qubits, state)
        mixtures = [self._mixture(part) for part in parts[:-1]]
        for position, qubit in loose:
            mixtures.append(Mixture([position], [combining.listed_branch(np.array(self._state.state_of(qubit)))]))

        def last_fidelity(rest: dict[int, complex]) -> float:
            return self._ask(parts[-1], lambda engine, asked: engine.fidelity(asked, rest)) if parts else 1.0

        bits, amplitudes = patterns.to_bits(state, len(qubits)), np.array(list(state.values()), dtype=np.complex128)
        return combining.fidelity(bits, amplitudes, mixtures, parts[-1].positions if parts else [], last_fidelity)

    def _mixture(self, part: _AskedPart) -> Mixture:
        if not part.is_whole:
            return Mixture(part.positions, combining.eigenbranches(self._density_of(part)))

        def branch(bits: Bits) -> Matrix:
            labels, examples = patterns.label(bits)
            values = [self._amplitude_in(part.factor, part.qubits, k) for k in patterns.to_indices(bits[:, examples])]
            return np.array(values, dtype=np.complex128)[labels]

        return Mixture(part.positions, [branch])

    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        loose, parts = self._split(qubits)
        groups = [[qubit] for _, qubit in loose]
        for part in parts:
            is_single = len(part.qubits) == 1
            groups += (
                [part.qubits] if is_single else self._ask(part, lambda engine, asked: engine.product_groups(asked))
            )
        return in_order(groups, qubits)

    def entangled_with(self, qubit: int) -> list[int]:
        factor = self._state.factors.get(qubit)
        if factor is None:
            return []
        found: list[int] = self._state.chooser.ask_holder(factor, methodcaller("entangled_with", qubit))
        return [other for other in found if other in factor.qubits]

    def _ones_among(self, loose: list[tuple[int, int]]) -> int:
        return sum(1 << position for position, qubit in loose if qubit in self._state.ones)

    def _lone_among(self, loose: list[tuple[int, int]]) -> list[tuple[int, int]]:
        return [(position, qubit) for position, qubit in loose if qubit in self._state.lone]

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        loose, parts = self._split(qubits)
        tables = [{self._ones_among(loose): 1.0}]
        for position, qubit in self._lone_among(loose):
            tables.append(dict(zip((0, 1 << position), self._odds_of(qubit), strict=True)))
        for part in parts:
            table = self._state.chooser.ask_holder(part.factor, methodcaller("distribution", part.qubits, limit))
            tables.append(dict(zip(patterns.spread(table, part.positions), table.values(), strict=True)))
        return tables[1] if not loose and len(parts) == 1 else combining.distribution(tables, limit)

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        loose, parts = self._split(qubits)
        if not loose and len(parts) == 1:
            return self._ask(parts[0], lambda engine, asked: engine.sample(asked, shots, random))
        if len(self._lone_among(loose)) + sum(len(part.qubits) for part in parts) > _LARGEST_LISTED_SAMPLE:
            return combining.samples(len(qubits), shots, partial(self._draw, loose, parts, random))
        table = self.distribution(qubits, 1 << _LARGEST_LISTED_SAMPLE)
        outcomes, (drawn, counts) = list(table), patterns.draw(np.array(list(table.values())), shots, random)
        return {outcomes[index]: count for index, count in zip(drawn, counts, strict=True)}

    def _draw(
        self, loose: list[tuple[int, int]], parts: list[_AskedPart], random: np.random.Generator, bits: Bits
    ) -> None:
        self._context.advance(0)
        shots = bits.shape[1]
        for position, qubit in loose:
            odds = self._odds_of(qubit)[1]
            bits[position] = random.random(shots) < odds if qubit in self._state.lone else odds
        for part in parts:
            counts = self._ask(part, lambda engine, asked: engine.sample(asked, shots, random))
            columns = random.permutation(np.repeat(np.arange(len(counts)), list(counts.values())))
            bits[part.positions] = patterns.to_bits(counts, len(part.qubits))[:, columns]

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        loose, parts = self._split(qubits)
        value = self._state.phase * math.prod([self._state.state_of(k)[index >> position & 1] for position, k in loose])
        for factor, asked, positions in parts:
            own = sum((index >> position & 1) << place for place, position in enumerate(positions))
            value *= self._amplitude_in(factor, asked, own)
        return complex(value)

    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        loose, parts = self._split(qubits)
        lists = [[(self._ones_among(loose), complex(self._state.phase))]]
        for position, qubit in self._lone_among(loose):
            entries = zip((0, 1 << position), self._state.lone[qubit], strict=True)
            lists.append(sorted(entries, key=lambda entry: -round(abs(entry[1]), 12)))
        for factor, asked, positions in parts:
            found = self._largest_in(factor, asked, count)
            # An idle wire reads 1 only in terms that are rounding.
            table = {index: value for index, value in found if not index >> len(asked)}
            lists.append(list(zip(patterns.spread(table, positions), table.values(), strict=True)))
        return combining.largest(lists, count)


def _bloch_digits(zero: complex, one: complex) -> tuple[float, ...]:
    coherence = zero.conjugate() * one
    return round(abs(zero) ** 2, 12), round(coherence.real, 12), round(coherence.imag, 12)
