"""The sparse engine, which holds only the non-zero amplitudes of a state, as a table of terms.

It suits reversible logic on superpositions of any width. The automatic engine uses it for some of its factors.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from qdebug.engines import patterns
from qdebug.engines.amplitudes import AmplitudeEngine, LoneQubit, PatternsAt, Probe
from qdebug.engines.dense.engine import DenseEngine, memory_needed
from qdebug.engines.dense.short_vectors import apply_gate
from qdebug.engines.interface import (
    NEGLIGIBLE,
    PRODUCT_DISTANCE,
    ROUNDING,
    BeyondEngine,
    EngineContext,
    Pair,
)
from qdebug.engines.patterns import Bits, squared_norm
from qdebug.engines.splitting import Group, in_order, merge_groups
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Indices, Reals
from qdebug.language.gates.matrices import Matrix

# The most qubits and gates in which a permutation is looked for.
_RUN_WIDTH = 3
_LONGEST_RUN = 32

# A gate that branches holds this many tables at once.
_WORKING_COPIES = 6
_LARGEST_FINGERPRINT = 1 << 18
_GROUPS_AT_ONCE = 1 << 20
_WORTH_FUSING = 1 << 12
_WORTH_COUNTING = 1 << 14
# For each term. A step takes about a nanosecond.
_STEPS_TO_PERMUTE, _STEPS_TO_BRANCH = 1, 150


class Terms:
    """Term k is `amplitudes[k]` times the basis state in column k of the table.

    A qubit without a row is 0 in every term, and so is every free row. Amplitudes are never changed in place.
    """

    def __init__(self, amplitudes: Matrix, table: Bits, qubits: Iterable[int]) -> None:
        self.amplitudes, self.table = amplitudes, table
        self.rows = {qubit: row for row, qubit in enumerate(qubits)}
        self.error = 0.0
        self._free: list[int] = []

    @classmethod
    def of(cls, state: Mapping[int, complex], qubits: Sequence[int]) -> Self:
        """The table of some amplitudes by basis state, in which bit k is `qubits[k]`."""
        amplitudes = np.array(list(state.values()), dtype=np.complex128)
        return cls(amplitudes, patterns.to_bits(list(state), len(qubits)).copy(), qubits)

    def as_dict(self, qubits: Sequence[int]) -> dict[int, complex]:
        """The inverse of `of`. All other qubits must be 0."""
        return dict(zip(patterns.to_indices(self.bits(qubits)), self.amplitudes.tolist(), strict=True))

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.amplitudes, twin.table, twin.error = self.amplitudes, self.table.copy(), self.error
        twin.rows, twin._free = self.rows.copy(), self._free.copy()
        return twin

    def __len__(self) -> int:
        return len(self.amplitudes)

    def bits(self, qubits: Sequence[int]) -> Bits:
        bits = np.zeros((len(qubits), len(self)), dtype=np.bool_)
        positions = [position for position, qubit in enumerate(qubits) if qubit in self.rows]
        bits[positions] = self.table[[self.rows[qubits[position]] for position in positions]]
        return bits

    def values(self, qubits: Sequence[int]) -> Indices:
        """What a few qubits read in each term."""
        values = np.zeros(len(self), dtype=np.intp)
        for position, qubit in enumerate(qubits):
            if qubit in self.rows:
                values += self.table[self.rows[qubit]] * (1 << position)
        return values

    def matching(self, pattern: Mapping[int, int]) -> Bits:
        mask = np.ones(len(self), dtype=np.bool_)
        for qubit, bit in pattern.items():
            if qubit in self.rows:
                mask &= self.table[self.rows[qubit]] if bit else ~self.table[self.rows[qubit]]
            elif bit:
                mask[:] = False
        return mask

    def label_without(self, qubits: Iterable[int]) -> tuple[Indices, Indices]:
        """Numbers the terms by what all other qubits read, as `patterns.label` does."""
        table = self.table.copy()
        table[[self.rows[qubit] for qubit in qubits if qubit in self.rows]] = False
        return patterns.label(table)

    def overlaps(self, qubits: Sequence[int], state: Mapping[int, complex]) -> tuple[Matrix, Indices]:
        """The overlap with a state of these qubits for each value of the others, and a term that has each value."""
        found = patterns.to_indices(self.bits(qubits))
        wanted = np.array([state.get(index, 0) for index in found], dtype=np.complex128)
        labels, examples = self.label_without(qubits)
        return patterns.sum_by_label(labels, wanted.conj() * self.amplitudes), examples

    def known_bit(self, qubit: int) -> int | None:
        ones = np.count_nonzero(self.table[self.rows[qubit]]) if qubit in self.rows else 0
        return 0 if not ones else 1 if ones == len(self) else None

    def forget(self, qubit: int) -> None:
        """Sets to 0 a qubit that tells no terms apart."""
        if qubit in self.rows:
            self._free.append(self.rows.pop(qubit))
            self.table[self._free[-1]] = False

    def keep(self, columns: Indices, amplitudes: Matrix) -> None:
        self.table = self.table.take(columns, axis=1)
        self.amplitudes = amplitudes / math.sqrt(squared_norm(amplitudes))

    def project(self, qubit: int, outcome: int) -> None:
        """Keeps the terms in which a qubit reads this outcome, and normalises. An impossible outcome leaves none."""
        kept = np.flatnonzero(self.matching({qubit: outcome}))
        if len(kept) < len(self):
            self.error /= math.sqrt(squared_norm(self.amplitudes[kept])) or 1.0
            self.keep(kept, self.amplitudes[kept])

    def absorb(self, other: Terms) -> None:
        """Becomes the product with a state of other qubits."""
        added = np.repeat(other.table[list(other.rows.values())], len(self), axis=1)
        self.rows.update({qubit: row for row, qubit in enumerate(other.rows, len(self.table))})
        self.table = np.concatenate([np.tile(self.table, len(other)), added])
        self.amplitudes = np.multiply.outer(other.amplitudes, self.amplitudes).ravel()
        self.error += other.error

    def apply(self, gate: Gate) -> None:
        for qubit in gate.targets:
            if qubit not in self.rows:
                self._add_row(qubit)
        if gate.unitary.images is None:
            self._branch(gate)
        else:
            self._permute(gate.unitary, gate.unitary.images, gate.targets, self.matching(gate.condition))

    def _add_row(self, qubit: int) -> None:
        if not self._free:
            used, added = len(self.table), 4 + len(self.table) // 8
            self.table = np.concatenate([self.table, np.zeros((added, len(self)), dtype=np.bool_)])
            self._free = list(reversed(range(used, used + added)))
        self.rows[qubit] = self._free.pop()

    def _permute(self, unitary: Unitary, images: tuple[int, ...], targets: Sequence[int], active: Bits) -> None:
        if len(targets) == 1:
            row = self.table[self.rows[targets[0]]]
            on_zero, on_one = unitary.matrix.item(images[0], 0), unitary.matrix.item(images[1], 1)
            if on_zero != 1 or on_one != 1:
                phases = np.array([1, on_zero, on_one]).take(active.view(np.uint8) + (active & row))
                self.amplitudes = self.amplitudes * phases
            if images[0]:
                row ^= active
            return
        values = self.values(targets)
        phases = unitary.matrix.sum(axis=0)
        if (phases != 1).any():
            self.amplitudes = self.amplitudes * np.where(active, phases.take(values), 1)
        for position, qubit in enumerate(targets):
            flips = [(value ^ image) >> position & 1 == 1 for value, image in enumerate(images)]
            if any(flips):
                self.table[self.rows[qubit]] ^= active & np.take(flips, values)

    def _branch(self, gate: Gate) -> None:
        matrix, values = gate.unitary.matrix, self.values(gate.targets)
        if (values == values[0]).all():
            labels = examples = np.arange(len(self))
        else:
            labels, examples = self.label_without(gate.targets)
        before = np.zeros((len(matrix), len(examples)), dtype=np.complex128)
        before[values, labels] = self.amplitudes
        after = matrix @ before
        if gate.controls:
            after = np.where(self.matching(gate.condition)[examples], after, before)
        # Judged against the amplitudes that met, so that a small amplitude is never mistaken for a cancelled one.
        sizes = np.abs(after)
        is_kept = sizes > NEGLIGIBLE * sizes.max(axis=0)
        values, groups = is_kept.nonzero()
        if len(values) < after.size and (lost := math.sqrt(squared_norm(after[~is_kept]))) > ROUNDING:
            self.error += lost
        if len(values) == len(matrix) * len(self) and examples is labels:
            # Every term becomes one for each value of the targets, and whole rows are far quicker to copy.
            self.table = np.concatenate([self.table] * len(matrix), axis=1)
        else:
            self.table = self.table.take(examples[groups], axis=1)
        self.amplitudes = after[is_kept]
        for position, qubit in enumerate(gate.targets):
            self.table[self.rows[qubit]] = values >> position & 1


def leading_permutation(gates: Sequence[Gate], start: int) -> tuple[Gate, int]:
    """Finds a permutation that is spelled out in gates which branch, such as a Toffoli in h, t and cx.

    Returns the shortest such run from `start` as one gate, with its length; or else the first gate and 1.
    """
    product = np.eye(1 << _RUN_WIDTH, dtype=np.complex128)
    places: dict[int, int] = {}
    for length, gate in enumerate(gates[start : start + _LONGEST_RUN], 1):
        for qubit in gate.qubits:
            places.setdefault(qubit, _RUN_WIDTH + len(places))
        if len(places) > _RUN_WIDTH:
            break
        apply_gate(product.ravel(), gate, places)
        if length > 1 and gate.unitary.images is None:
            size = 1 << len(places)
            block = product[:size, :size]
            is_entry = np.abs(block) > ROUNDING
            if np.count_nonzero(is_entry) == size:
                phases = np.where(is_entry, block / np.where(is_entry, np.abs(block), 1), 0)
                return Gate(Unitary(phases), tuple(places)), length
    return gates[start], 1


def table_size(terms: int, width: int) -> int:
    """The bytes of a table, which also measure what a gate on it costs."""
    return terms * (width + 16)


class SparseEngine(AmplitudeEngine):
    """Holds a table of terms. It raises `BeyondEngine` before that could pass `max_size` bytes."""

    def __init__(self, context: EngineContext, max_size: int) -> None:
        self._context = context
        self.max_size = max_size
        self._set(Terms(np.ones(1, dtype=np.complex128), np.zeros((0, 1), dtype=np.bool_), ()))

    def _set(self, terms: Terms) -> None:
        self._terms, self._is_shared = terms, False
        self._known_groups = None

    def _terms_to_change(self) -> Terms:
        self._set(self._terms.copy() if self._is_shared else self._terms)
        return self._terms

    @property
    def term_count(self) -> int:
        return len(self._terms)

    def fits(self, terms: int, width: int) -> bool:
        return table_size(terms, width) <= min(self.max_size, self._context.limits.max_memory // _WORKING_COPIES)

    def _require(self, terms: int, width: int) -> None:
        if not self.fits(terms, width):
            raise BeyondEngine("too-many-terms", f"the state grows to {terms:,} non-zero amplitudes")

    def terms_after(self, gate: Gate) -> int:
        """The most terms that there can be after a gate."""
        return len(self._terms) << (0 if gate.unitary.images else len(gate.targets))

    def apply(self, gates: Sequence[Gate]) -> None:
        terms = self._terms_to_change()
        done = 0
        while done < len(gates):
            gate, length = gates[done], 1
            if gate.unitary.images is None and self.memory > _WORTH_FUSING:
                gate, length = leading_permutation(gates, done)
            self._require(self.terms_after(gate), len(terms.rows))
            self._spend(gate)
            terms.apply(gate)
            for qubit in gate.targets:
                if terms.known_bit(qubit) == 0:
                    terms.forget(qubit)
            done += length
            self._context.advance(length)

    def apply_unchecked(self, gate: Gate) -> None:
        """Runs a gate for a caller that has asked `fits`, and that counts progress itself."""
        self._spend(gate)
        self._terms_to_change().apply(gate)

    def _spend(self, gate: Gate) -> None:
        if len(self._terms) >= _WORTH_COUNTING:
            steps = _STEPS_TO_PERMUTE if gate.unitary.images else _STEPS_TO_BRANCH
            self._context.spend(len(self._terms) * steps)

    def project(self, qubit: int, outcome: int) -> None:
        terms = self._terms_to_change()
        terms.project(qubit, outcome)
        if not outcome:
            terms.forget(qubit)

    def remove(self, qubit: int, state: Pair) -> None:
        terms = self._terms_to_change()
        if all(state):
            labels, examples = terms.label_without([qubit])
            weighted = terms.amplitudes * np.conj(state)[terms.values([qubit])]
            terms.keep(examples, patterns.sum_by_label(labels, weighted))
        elif terms.known_bit(qubit) is None:
            self.project(qubit, int(state[1] != 0))
        terms.forget(qubit)

    def absorb(self, other: AmplitudeEngine) -> None:
        """Becomes the product with a state of other qubits."""
        if isinstance(other, SparseEngine):
            added = other._terms
            self._require(len(self._terms) * len(added), len(self._terms.rows) + len(added.rows))
        else:
            assert isinstance(other, DenseEngine)
            amplitudes, qubits = other.contents()
            self._require(len(self._terms) * other.term_count, len(self._terms.rows) + len(qubits))
            indices = other.support()
            table = np.array([indices >> place & 1 != 0 for place in range(len(qubits))], dtype=np.bool_)
            added = Terms(amplitudes[indices], table.reshape(len(qubits), len(indices)), qubits)
        self._terms_to_change().absorb(added)

    def to_dense(self) -> DenseEngine:
        qubits = list(self._terms.rows)
        self._context.require_memory(memory_needed(len(qubits)), f"a dense state of {len(qubits):,} qubits")
        amplitudes = np.zeros(1 << len(qubits), dtype=np.complex128)
        amplitudes[self._terms.values(qubits)] = self._terms.amplitudes
        return DenseEngine.of(self._context, amplitudes, qubits)

    def known_bit(self, qubit: int) -> int | None:
        return self._terms.known_bit(qubit)

    def lone_qubits(self) -> list[LoneQubit]:
        terms, found = self._terms, []
        qubits = list(terms.rows)
        table = terms.table[list(terms.rows.values())]
        ones = np.count_nonzero(table, axis=1)
        for row in np.flatnonzero(ones % len(terms) == 0):
            found.append(LoneQubit(qubits[row], (0, 1) if ones[row] else (1, 0), 0.0))
        # An unentangled qubit in superposition gives each term a twin that differs in that qubit alone.
        differences = table != table[:, :1]
        has_twin = differences[:, np.count_nonzero(differences, axis=0) == 1].any(axis=1)
        return found + [self._as_lone(qubits[row]) for row in np.flatnonzero(has_twin & (2 * ones == len(terms)))]

    def _as_lone(self, qubit: int) -> LoneQubit:
        labels, examples = self._terms.label_without([qubit])
        halves = np.zeros((2, len(examples)), dtype=np.complex128)
        halves[self._terms.values([qubit]), labels] = self._terms.amplitudes
        column = halves[:, np.abs(halves).sum(axis=0).argmax()]
        zero, one = (column / np.linalg.norm(column)).tolist()
        return LoneQubit(qubit, (zero, one), math.sqrt(squared_norm(halves[0] * one - halves[1] * zero)))

    @property
    def memory(self) -> int:
        return self._terms.table.nbytes + self._terms.amplitudes.nbytes

    @property
    def error(self) -> float:
        return self._terms.error

    def fingerprint(self, ignored: frozenset[int] = frozenset()) -> Hashable | None:
        if self.memory > _LARGEST_FINGERPRINT:
            return None
        qubits = [qubit for qubit in sorted(self._terms.rows) if qubit not in ignored or self.known_bit(qubit) is None]
        bits = self._terms.bits(qubits)
        order = patterns.label(bits)[1]
        return tuple(qubits), np.packbits(bits[:, order]).tobytes(), patterns.canonical(self._terms.amplitudes[order])

    def probability(self, pattern: Mapping[int, int]) -> float:
        return squared_norm(self._terms.amplitudes[self._terms.matching(pattern)])

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        self._context.require_density_matrix(len(qubits))
        values, (labels, examples) = self._terms.values(qubits), self._terms.label_without(qubits)
        state = np.zeros((1 << len(qubits),) * 2, dtype=np.complex128)
        step = min(len(examples), max(1, _GROUPS_AT_ONCE >> len(qubits)))
        for start in range(0, len(examples), step):
            chosen = labels // step == start // step
            piece = np.zeros((len(state), step), dtype=np.complex128)
            piece[values[chosen], labels[chosen] - start] = self._terms.amplitudes[chosen]
            state += piece @ piece.conj().T
        return state

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        return squared_norm(self._terms.overlaps(qubits, state)[0])

    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        return in_order(merge_groups(self._correlated_runs(qubits), self._separates), qubits)

    def _correlated_runs(self, qubits: Sequence[int]) -> list[Group]:
        """Joins each qubit to the one before it where their bits are plainly correlated."""
        bits, weights = self._terms.bits(qubits), patterns.weights_of(self._terms.amplitudes)
        means = np.einsum("qt,t->q", bits, weights)
        covariances = np.einsum("qt,t->q", bits[1:] & bits[:-1], weights) - means[1:] * means[:-1]
        starts = np.flatnonzero(np.abs(covariances) <= PRODUCT_DISTANCE + 6 * self.error) + 1
        return [list(qubits[start:end]) for start, end in pairwise([0, *starts, len(qubits)]) if end]

    def _purification(self, first: Group, second: Group) -> _SparsePurification:
        return _SparsePurification(self._terms, first, second)

    def _find_pure_groups(self) -> list[Group]:
        return self.product_groups(sorted(self._terms.rows))

    def _odds(self, qubits: Sequence[int]) -> tuple[Reals, PatternsAt]:
        bits = self._terms.bits(qubits)
        labels, examples = patterns.label(bits)
        odds = np.bincount(labels, patterns.weights_of(self._terms.amplitudes))
        return odds.astype(np.float64), lambda chosen: patterns.to_indices(bits[:, examples[chosen]])

    def _pure_terms(self, qubits: Sequence[int]) -> tuple[Bits, Matrix]:
        """The terms in which all other qubits read as in the largest term."""
        labels, amplitudes = self._terms.label_without(qubits)[0], self._terms.amplitudes
        chosen = labels == labels[np.abs(amplitudes).argmax()]
        return self._terms.bits(qubits)[:, chosen], amplitudes[chosen] / math.sqrt(squared_norm(amplitudes[chosen]))

    def _pure_state(self, qubits: Sequence[int]) -> tuple[Matrix, PatternsAt]:
        bits, amplitudes = self._pure_terms(qubits)
        order = patterns.label(bits)[1]
        return amplitudes[order], lambda chosen: patterns.to_indices(bits[:, order[chosen]])

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        bits, amplitudes = self._pure_terms(qubits)
        return complex(amplitudes[(bits == patterns.to_bits([index], len(qubits))).all(axis=0)].sum())


class _SparsePurification:
    """Two groups of qubits and the rest, as a `Purification`. Only the patterns that occur count as dimensions."""

    def __init__(self, terms: Terms, first: Group, second: Group) -> None:
        self._amplitudes = terms.amplitudes
        self._first, self._second = (patterns.label(terms.bits(group))[0] for group in (first, second))
        self._rests = [terms.label_without(group)[0] for group in (first, second, first + second)]
        self.sizes = (int(self._first.max()) + 1, int(self._second.max()) + 1)

    def elements(self, left: Probe, right: Probe) -> Matrix:
        return np.array(list(map(np.vdot, self._contract(*left), self._contract(*right))), dtype=np.complex128)

    def _contract(self, first: Matrix, second: Matrix) -> list[Matrix]:
        one, other = first[self._first], second[self._second]
        weights = (one * self._amplitudes, other * self._amplitudes, one * other * self._amplitudes)
        return list(map(patterns.sum_by_label, self._rests, weights))
