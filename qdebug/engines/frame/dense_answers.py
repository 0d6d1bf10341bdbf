"""Outcomes, overlaps and correlations of qubits on which dense parts have a bearing."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from qdebug.engines import combining, patterns
from qdebug.engines.frame.state import DensePart, FramedState, wires_in
from qdebug.engines.interface import BeyondEngine
from qdebug.engines.patterns import Bits
from qdebug.engines.pauli_images import Row, hermitian, times
from qdebug.language.gates.kernel import Reals
from qdebug.language.gates.masks import Echelon, union_of, xor_of
from qdebug.language.gates.matrices import Matrix

# In amplitudes touched, for one fidelity; some seconds.
_MOST_WORK = 1 << 30

# So many random stabilizers are tried. Fewer only make a proof less likely to be found.
_TRIED = 24
# An expectation this large is far from any tolerance.
_CLEAR = 1e-3


class FramedOutcomes:
    """Measures a copy of the state. Each outcome is then a parity of symbols, which come in independent tables.

    A draw gives every symbol a value, one bit each, table after table. No two draws give the same outcome.
    """

    def __init__(self, state: FramedState, qubits: Sequence[int]) -> None:
        state = state.copy()
        measured = [state.measure(qubit) for qubit in qubits]
        parities = [state.reduced(parity) for parity in measured]
        used = union_of(parities) & ~1
        symbols = list(wires_in(used & ~state.weighted))
        # Each table has the odds of some symbols' values, and the place in a draw where those start.
        self._tables: list[tuple[Reals, int]] = [(np.full(2, 0.5), place) for place in range(len(symbols))]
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


class FramedOverlaps:
    """Overlaps of some qubits with basis states.

    The part of the state in which the qubits read y is that in which they read x, after X on the bits that differ.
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
        """The same image, with the values of its symbols turned into a sign."""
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
        """One amplitude of qubits in a pure state, with the phase that makes that of `anchor` positive."""
        if self._undone(self._state.tableau.image(self._qubits, outcome ^ anchor, 0))[0]:
            return 0j
        if self._anchor is None or self._anchor[0] != anchor:
            projected = self._projected(self._part.amplitudes, anchor)
            self._anchor = anchor, projected / np.linalg.norm(projected)
        return complex(np.vdot(self._anchor[1], self._moved(outcome, anchor))) * math.sqrt(0.5) ** self._free_bits


def are_linked(
    state: FramedState,
    qubits: Sequence[int],
    generators: Iterable[tuple[int, int, Row]],
    size_of: Callable[[Row], float],
) -> bool:
    """Proves by algebra, where it can, that the qubits have no split into a product.

    `generators` are those of their operators that flip no idle wire. In a product, if an operator's expectation is not
    0 then neither is that of its part on one side, which therefore flips no idle wire. That is a linear condition on
    the choice of a side, and may leave only no qubit and all. `size_of` gives the size of an image's expectation.
    """
    shift, width = state.tableau.wire_count, len(qubits)
    images, stabilizers = Echelon(), []
    for x, z, image in generators:
        if (fixing := images.add(image[0] << shift | image[1] & state.active, x << width | z)) is not None:
            stabilizers.append(fixing)
    chance = random.Random(0)
    paulis = [xor_of(each for each in stabilizers if chance.getrandbits(1)) for _ in range(_TRIED)]
    if _have_no_side(state, qubits, paulis):
        return True
    # Operators on few active wires are the likeliest to have an expectation.
    dense = images.solved()
    paulis += [pauli for vector, pauli in dense.values() if size_of(hermitian(*divmod(vector, 1 << shift))) > _CLEAR]
    return _have_no_side(state, qubits, paulis)


def _have_no_side(state: FramedState, qubits: Sequence[int], paulis: Sequence[int]) -> bool:
    """Whether these operators rule out every split of the qubits. Each has its X bits above its Z bits."""
    rows, shift, width = state.tableau.rows, state.tableau.wire_count, len(qubits)
    flips = [0] * width
    for pauli in paulis:
        for place, qubit in enumerate(qubits):
            of_x = rows[2 * qubit][0] if pauli >> width + place & 1 else 0
            of_z = rows[2 * qubit + 1][0] if pauli >> place & 1 else 0
            flips[place] = flips[place] << shift | (of_x ^ of_z) & ~state.active
    return len(Echelon(flips)) == width - 1
