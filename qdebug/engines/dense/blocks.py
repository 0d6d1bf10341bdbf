"""Blocks of steps, multiplied out into operations on one chunk of the vector."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_
from typing import TypeVar

import numpy as np

from qdebug.engines.dense.fusion import MATRIX_SLOTS, MATRIX_TOUCHED, MONOMIAL_TOUCHED
from qdebug.engines.dense.steps import SlotGate, apply_step
from qdebug.language.gates.kernel import entries, offsets
from qdebug.language.gates.masks import set_bits
from qdebug.language.gates.matrices import Matrix

# Takes a chunk, a spare array and the chunk's number. Returns both arrays, the one with the result first.
Operation = Callable[[Matrix, Matrix, int], tuple[Matrix, Matrix]]

# BLAS keeps products this narrow on the calling thread and in the first-level cache.
_COLUMN_SLOTS = 7

_T = TypeVar("_T")


class StageCompiler:
    """Collects a stage's operations, and follows the order in which they leave the slots of a chunk.

    `inner` lists the slots that index a chunk and `outer` those that number the chunks, lowest bit first.
    """

    def __init__(self, inner: list[int], outer: list[int]) -> None:
        self.inner, self._outer = inner, outer
        self.operations: list[Operation] = []

    def add(self, block: list[SlotGate]) -> None:
        moved = reduce(or_, (step.moved for step in block))
        touched = reduce(or_, (step.touched for step in block))
        targets = [slot for slot in self.inner if moved >> slot & 1]
        kept = [slot for slot in self.inner if (touched ^ moved) >> slot & 1]
        outer = [slot for slot in set_bits(touched) if slot in self._outer]
        if touched.bit_count() <= MONOMIAL_TOUCHED and all(step.monomial for step in block):
            self._add_monomial(block, [slot for slot in self.inner if touched >> slot & 1], outer)
        elif touched.bit_count() <= MATRIX_TOUCHED and len(targets) <= MATRIX_SLOTS:
            self._add_matrices(block, targets, kept, outer)
        else:
            self._add_wide(*block)

    def _add_matrices(self, block: list[SlotGate], targets: list[int], kept: list[int], outer: list[int]) -> None:
        """One matrix on the moved slots for each value of the slots that are only read."""
        size = 1 << len(targets)
        flat = np.tile(np.eye(size, dtype=np.complex128).ravel(), 1 << (len(kept) + len(outer)))
        places = {slot: place for place, slot in enumerate(targets + kept + outer, len(targets))}
        for step in block:
            apply_step(flat, step, places)
        matrices = self._for_each_chunk(flat.reshape(1 << len(outer), -1, 1, size, size), outer)
        rest = [slot for slot in self.inner if slot not in places]
        self._arrange(rest[:_COLUMN_SLOTS] + targets + rest[_COLUMN_SLOTS:] + kept)
        shape = (1 << len(kept), -1, size, 1 << len(rest[:_COLUMN_SLOTS]))

        def multiply(data: Matrix, spare: Matrix, chunk: int) -> tuple[Matrix, Matrix]:
            np.matmul(matrices[chunk], data.reshape(shape), out=spare.reshape(shape))
            return spare, data

        self.operations.append(multiply)

    def _add_monomial(self, block: list[SlotGate], slots: list[int], outer: list[int]) -> None:
        """A reordering of rows and a phase on each row, either of which is left out where it does nothing."""
        size = 1 << len(slots)
        # The steps turn ones into the phases, and counting numbers into the phases times the source rows.
        flat = np.ones(2 * size << len(outer), dtype=np.complex128)
        flat[1::2] = np.arange(len(flat) // 2) % size
        places = {slot: place for place, slot in enumerate(slots + outer, 1)}
        for step in block:
            apply_step(flat, step, places)
        phases = flat[::2].reshape(-1, size, 1).copy()
        sources = np.rint(np.abs(flat[1::2])).astype(np.intp).reshape(-1, size)
        phase_of = self._for_each_chunk([each if (each != 1).any() else None for each in phases], outer)
        source_of = self._for_each_chunk([each if (np.diff(each) < 0).any() else None for each in sources], outer)
        self._arrange([slot for slot in self.inner if slot not in places] + slots)

        def permute(data: Matrix, spare: Matrix, chunk: int) -> tuple[Matrix, Matrix]:
            if (source := source_of[chunk]) is not None:
                data.reshape(size, -1).take(source, axis=0, out=spare.reshape(size, -1), mode="clip")
                data, spare = spare, data
            if (phase := phase_of[chunk]) is not None:
                rows = data.reshape(size, -1)
                rows *= phase
            return data, spare

        self.operations.append(permute)

    def _add_wide(self, step: SlotGate) -> None:
        """One step with many controls or targets: only the amplitudes that it changes are read."""
        place = {slot: index for index, slot in enumerate(self.inner)}
        inner = tuple((place[slot], bit) for slot, bit in step.condition if slot in place)
        outer = [(self._outer.index(slot), bit) for slot, bit in step.condition if slot not in place]
        targets = [slot for slot in step.targets if slot in place]
        where = entries(1 << len(place), tuple(place[slot] for slot in targets), inner)
        # Only a diagonal matrix can have targets outside the chunk; they pick a part of it.
        picking = [slot for slot in step.targets if slot not in place]
        rows = np.add.outer(*(offsets([step.targets.index(slot) for slot in group]) for group in (picking, targets)))
        matrices = self._for_each_chunk([step.matrix[np.ix_(each, each)] for each in rows], picking)
        mask, wanted = sum(1 << index for index, _ in outer), sum(bit << index for index, bit in outer)

        def multiply(data: Matrix, spare: Matrix, chunk: int) -> tuple[Matrix, Matrix]:
            if chunk & mask == wanted:
                data[where] = matrices[chunk] @ data[where]
            return data, spare

        self.operations.append(multiply)

    def _for_each_chunk(self, choices: Iterable[_T], slots: list[int]) -> list[_T]:
        """For each chunk, the choice that its bits on these outer slots pick."""
        picks = [0]
        for slot in self._outer:
            weight = 1 << slots.index(slot) if slot in slots else 0
            picks += [pick + weight for pick in picks]
        options = list(choices)
        return [options[pick] for pick in picks]

    def _arrange(self, inner: list[int]) -> None:
        places = [self.inner.index(slot) for slot in inner]
        self.inner = inner
        still = next((index for index, place in enumerate(places) if index != place), None)
        if still is None:
            return
        sources = offsets([place - still for place in places[still:]])
        shape = (-1, 1 << still)

        def transpose(data: Matrix, spare: Matrix, _: int) -> tuple[Matrix, Matrix]:
            data.reshape(shape).take(sources, axis=0, out=spare.reshape(shape), mode="clip")
            return spare, data

        self.operations.append(transpose)
