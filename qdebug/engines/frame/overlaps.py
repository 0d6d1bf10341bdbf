"""Overlaps with basis states, for qubits on which dense parts have a bearing."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from qdebug.engines.frame.parts import DensePart
from qdebug.engines.frame.state import FramedState
from qdebug.engines.interface import BeyondEngine
from qdebug.engines.pauli_images import Row, times
from qdebug.language.gates.masks import Echelon
from qdebug.language.gates.matrices import Matrix

# In amplitudes touched, for one fidelity; some seconds.
_MOST_WORK = 1 << 30


class FrameOverlaps:
    """The part of the state in which the qubits read y is that in which they read x, after X on the bits that differ.

    Products of Z then only give signs. If one of them undoes what those X do to idle wires, the two parts can be
    compared in the dense amplitudes; if none does, they are orthogonal.
    """

    def __init__(self, state: FramedState, qubits: Sequence[int], parities: Sequence[int], wires: int) -> None:
        """`parities` generate the products of Z that flip no idle wire. `wires` are the active ones that matter."""
        state.settle(wires)
        self._state, self._qubits, self._part = state, qubits, state.joined(wires)
        self._parities = [(z, self._signed(state.tableau.image(qubits, 0, z))) for z in parities]
        self._free_bits = len(qubits) - len(parities)
        self._flips = Echelon()
        for place, qubit in enumerate(qubits):
            self._flips.add(state.tableau.rows[2 * qubit + 1][0] & ~state.active, 1 << place)
        self._anchor: tuple[int, Matrix] | None = None

    def _undone(self, image: Row) -> tuple[int, int]:
        """The flips of idle wires that no product of Z undoes, and the product that undoes the others."""
        return self._flips.divide(image[0] & ~self._state.active)

    def _signed(self, image: Row) -> Row:
        """With the values of its symbols as a sign."""
        x, z, turns = image
        return x, z & self._state.active, turns + 2 * self._state.read(z & self._state.symbols)

    def _moved(self, outcome: int, anchor: int) -> Matrix:
        """Amplitudes whose projection on `anchor` is the part of the state for an outcome of the same class."""
        tableau = self._state.tableau
        self._state.context.advance(0)
        flips = tableau.image(self._qubits, outcome ^ anchor, 0)
        z = self._undone(flips)[1]
        row = self._signed(times(tableau.image(self._qubits, 0, z), flips))
        return self._part.times(row, -1 if (z & anchor).bit_count() & 1 else 1)

    def _projected(self, amplitudes: Matrix, outcome: int) -> Matrix:
        part = DensePart(self._part.wires, amplitudes)
        for z, row in self._parities:
            sign = -1 if (z & outcome).bit_count() & 1 else 1
            if row[0] or row[1]:
                self._state.context.advance(0)
                part = DensePart(part.wires, part.amplitudes / 2 + part.times(row, sign / 2))
            elif sign * 1j ** row[2] != 1:
                return np.zeros_like(amplitudes)
        return part.amplitudes

    def _classes(self, outcomes: Iterable[int]) -> list[list[int]]:
        classes: defaultdict[int, list[int]] = defaultdict(list)
        for outcome in outcomes:
            classes[self._undone(self._state.tableau.image(self._qubits, outcome, 0))[0]].append(outcome)
        return list(classes.values())

    def density_matrix(self) -> Matrix:
        size = 1 << len(self._qubits)
        self._state.context.require_memory(48 * size * self._part.size, "this density matrix under a Clifford frame")
        density = np.zeros((size, size), dtype=np.complex128)
        for outcomes in self._classes(range(size)):
            rows = np.array([self._projected(self._moved(each, outcomes[0]), outcomes[0]).ravel() for each in outcomes])
            density[np.ix_(outcomes, outcomes)] = rows @ rows.conj().T
        return density * 0.5**self._free_bits

    def fidelity(self, kets: Mapping[int, complex]) -> float:
        classes = self._classes(kets)
        if (len(kets) + len(classes) * len(self._part.wires)) << len(self._part.wires) > _MOST_WORK:
            raise BeyondEngine("beyond-engine", f"{len(kets):,} amplitudes are too many to compare under a frame")
        total = 0.0
        for outcomes in classes:
            summed = np.zeros_like(self._part.amplitudes)
            for outcome in outcomes:
                summed += kets[outcome].conjugate() * self._moved(outcome, outcomes[0])
            total += float(np.linalg.norm(self._projected(summed, outcomes[0]))) ** 2
        return total * 0.5**self._free_bits

    def amplitude(self, outcome: int, anchor: int) -> complex:
        """For qubits in a pure state, with the phase in which the possible outcome `anchor` is positive."""
        if self._undone(self._state.tableau.image(self._qubits, outcome ^ anchor, 0))[0]:
            return 0j
        if self._anchor is None or self._anchor[0] != anchor:
            projected = self._projected(self._part.amplitudes, anchor)
            self._anchor = anchor, projected / np.linalg.norm(projected)
        return complex(np.vdot(self._anchor[1], self._moved(outcome, anchor))) * math.sqrt(0.5) ** self._free_bits
