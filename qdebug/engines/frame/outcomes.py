"""The outcomes of measuring qubits on which dense parts have a bearing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from qdebug.engines import combining, patterns
from qdebug.engines.frame.state import FramedState, wires_in
from qdebug.engines.patterns import Bits, Weights


class FramedOutcomes:
    """Measures a copy of the state. Each outcome is then a parity of symbols, which come in independent tables.

    A draw gives every symbol a value, one bit each, table after table. No two draws give the same outcome.
    """

    def __init__(self, state: FramedState, qubits: Sequence[int]) -> None:
        state = state.copy()
        measured = [state.measure(qubit) for qubit in qubits]
        parities = [state.reduced(parity) for parity in measured]
        used = reduce(int.__or__, parities, 0) & ~1
        symbols = list(wires_in(used & ~state.weighted))
        # Each table has the odds of some symbols' values, and the place in a draw where those start.
        self._tables: list[tuple[Weights, int]] = [(np.full(2, 0.5), place) for place in range(len(symbols))]
        for part in state.parts_on(used & state.weighted):
            others = tuple(axis for axis, wire in enumerate(part.wires) if not wire & used)
            self._tables.append((patterns.weights_of(part.amplitudes).sum(axis=others).ravel(), len(symbols)))
            symbols += [wire for wire in reversed(part.wires) if wire & used]
        terms = patterns.to_bits(parities, state.tableau.wire_count).T
        self._constants = terms[:, :1]
        self._terms = terms[:, [symbol.bit_length() - 1 for symbol in symbols]].astype(np.float32)
        self._context = state.context

    def _read(self, draws: Bits) -> Bits:
        self._context.advance(0)
        return np.asarray((self._terms @ draws.astype(np.float32) % 2 == 1) ^ self._constants)

    def _outcomes(self, draws: Sequence[int]) -> list[int]:
        return patterns.to_indices(self._read(patterns.to_bits(draws, self._terms.shape[1])))

    def distribution(self, limit: int) -> dict[int, float]:
        possible = [patterns.possible_outcomes(odds, limit).tolist() for odds, _ in self._tables]
        tables = (
            {value << start: float(odds[value]) for value in values}
            for values, (odds, start) in zip(possible, self._tables, strict=True)
        )
        draws = combining.distribution(tables, limit)
        return dict(sorted(zip(self._outcomes(list(draws)), draws.values(), strict=True)))

    def likeliest(self, count: int) -> list[int]:
        lists = []
        for odds, start in self._tables:
            sizes = np.sqrt(odds).astype(np.complex128)
            # Scaled, so that a product over thousands of tables is not 0.
            sizes /= math.sqrt(odds.max())
            lists.append([(value << start, sizes[value]) for value in patterns.largest_first(sizes, count).tolist()])
        return self._outcomes([draw for draw, _ in combining.largest(lists, count)])

    def sample(self, shots: int, random: np.random.Generator) -> dict[int, int]:
        def draw(outcomes: Bits) -> None:
            draws = np.zeros((self._terms.shape[1], outcomes.shape[1]), dtype=np.bool_)
            for odds, start in self._tables:
                values = random.choice(len(odds), outcomes.shape[1], p=odds / odds.sum())
                for place in range(len(odds).bit_length() - 1):
                    draws[start + place] = values >> place & 1
            outcomes[:] = self._read(draws)

        return combining.samples(len(self._terms), shots, draw)
