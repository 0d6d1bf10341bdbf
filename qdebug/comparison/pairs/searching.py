"""Searching for an order of the qubits in which two narrow programs end alike."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import numpy as np

from qdebug.comparison.pairs.ensembles import Ensemble, difference, reordered
from qdebug.comparison.states import rows
from qdebug.engines.equivalence.problem import TOLERANCE
from qdebug.language.gates.matrices import Matrix
from qdebug.language.source.diagnostics import LimitError

_MOST_TRIES = 20_000


class OrderSearch:
    """Qubits that are measured into matching bits stay together. The others are told apart by their reduced states."""

    def __init__(self, first: Ensemble, second: Ensemble) -> None:
        self._sides = first, second
        self._width, self._tries = len(first.qubits), 0
        self._reduced = cache(self._reduced_state)
        self._are_alike = cache(self._are_interchangeable)

    def matches(self, one_of_each_kind: bool = True) -> Iterator[dict[int, int]]:
        """Every order under which the results agree, or but one of those that the result's own symmetry relates.

        Raises `LimitError` if there are too many to try.
        """
        first, second = self._sides
        for places in self._extend(dict(zip(first.final, second.final, strict=True)), one_of_each_kind):
            self._count(10)
            moved = reordered(second, places)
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
            message = "too many qubit orders would have to be tried to tell whether the programs agree"
            raise LimitError("layout", message)

    def _gap(self, *pairs: tuple[int, int]) -> float:
        one, other = zip(*pairs, strict=True)
        return float(np.abs(self._reduced(0, one) - self._reduced(1, other)).max())

    def _reduced_state(self, side: int, qubits: tuple[int, ...]) -> Matrix:
        """As it is after the final measurements."""
        blocks = (rows(state, qubits) for state in self._sides[side].all_states)
        state: Matrix = np.sum([block @ block.conj().T for block in blocks], axis=0)
        measured = sum(1 << k for k, qubit in enumerate(qubits) if qubit in self._sides[side].final)
        indices = np.arange(len(state))
        return np.where((indices[:, None] ^ indices) & measured, 0, state)

    def _are_interchangeable(self, one: int, other: int) -> bool:
        blocks = (rows(state, (one, other)) for state in self._sides[1].all_states)
        return all(np.linalg.norm(block[1] - block[2]) < 1e-9 for block in blocks)
