"""A state as a table of its terms, and what gates do to that table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from qdebug.engines import patterns
from qdebug.engines.dense.short import apply_gate
from qdebug.engines.interface import NEGLIGIBLE, ROUNDING
from qdebug.engines.patterns import Bits, squared_norm
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Indices
from qdebug.language.gates.matrices import Matrix

# The most qubits and gates in which a permutation is looked for.
_RUN_WIDTH = 3
_LONGEST_RUN = 32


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
        self.table, self.amplitudes = self.table.take(examples[groups], axis=1), after[is_kept]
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
