"""Runs steps on a long vector in place: stage by stage, one cache-sized chunk at a time, on all cores."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from qdebug.engines.dense import fusion
from qdebug.engines.dense.fusion import MATRIX_SLOTS, MATRIX_TOUCHED, MONOMIAL_TOUCHED, SlotGate, apply_step
from qdebug.language.gates.kernel import entries, offsets
from qdebug.language.gates.masks import mask_of, set_bits, union_of
from qdebug.language.gates.matrices import Matrix
from qdebug.language.source.limits import usable_cores

# Two arrays of 2^14 amplitudes fit a second-level cache.
CHUNK_SLOTS = 14
# The lowest bits are in every chunk, so that it is read from memory in whole cache lines.
_LINE_SLOTS = 3
_CHUNKS_FOR_A_THREAD = 4
# Threads take turns at the interpreter between their numpy calls, and more than this only wait.
_MOST_THREADS = 16

# Takes a chunk, a spare array and the chunk's number. Returns both arrays, the one with the result first.
_ChunkOperation = Callable[[Matrix, Matrix, int], tuple[Matrix, Matrix]]

# BLAS keeps products this narrow on the calling thread and in the first-level cache.
_COLUMN_SLOTS = 7

_T = TypeVar("_T")


def run_steps(amplitudes: Matrix, steps: list[SlotGate], advance: Callable[[int], None]) -> list[int]:
    """Bit k of an index is slot k beforehand. Returns the slot of each bit afterwards; `advance` counts steps."""
    order = list(range(len(amplitudes).bit_length() - 1))
    for stage in fusion.stages(steps, CHUNK_SLOTS, lambda: mask_of(order[:_LINE_SLOTS])):
        moved = union_of(step.moved for step in stage) | mask_of(order[:_LINE_SLOTS])
        by_need = sorted(range(len(order)), key=lambda place: not moved >> order[place] & 1)
        size = max(CHUNK_SLOTS, moved.bit_count())
        inner, outer = sorted(by_need[:size]), sorted(by_need[size:])
        compiler = _StageCompiler([order[place] for place in inner], [order[place] for place in outer])
        for block in fusion.blocks(stage):
            compiler.add(block)
        axes = [len(order) - 1 - place for place in reversed(inner + outer)]
        _StagePass(amplitudes.reshape((2,) * len(order)).transpose(axes), len(outer), compiler.operations).run(advance)
        for place, slot in zip(inner, compiler.inner, strict=True):
            order[place] = slot
        advance(len(stage))
    return order


class _StagePass:
    """One pass over a tensor whose first `outer` axes number the chunks."""

    def __init__(self, tensor: Matrix, outer: int, operations: list[_ChunkOperation]) -> None:
        self._tensor, self._outer, self._operations = tensor, outer, operations
        self._chunks: Iterator[int] = iter(range(1 << outer))
        self._lock = threading.Lock()
        self._failure: BaseException | None = None

    def run(self, advance: Callable[[int], None]) -> None:
        count = min(usable_cores(), _MOST_THREADS, (1 << self._outer) // _CHUNKS_FOR_A_THREAD)
        helpers = [threading.Thread(target=self._work, daemon=True) for _ in range(count - 1)]
        for helper in helpers:
            helper.start()
        self._work(advance)
        for helper in helpers:
            helper.join()
        if self._failure is not None:
            raise self._failure

    def _next_chunk(self) -> int | None:
        with self._lock:
            return None if self._failure else next(self._chunks, None)

    def _work(self, advance: Callable[[int], None] | None = None) -> None:
        try:
            data, spare = np.empty((2, self._tensor.size >> self._outer), dtype=np.complex128)
            while (chunk := self._next_chunk()) is not None:
                view = self._tensor[tuple(chunk >> place & 1 for place in reversed(range(self._outer)))]
                np.copyto(data.reshape(view.shape), view)
                for operation in self._operations:
                    data, spare = operation(data, spare, chunk)
                np.copyto(view, data.reshape(view.shape))
                if advance:
                    advance(0)
        except BaseException as failure:  # Ctrl-C too: it stops the other threads, and `run` raises it.
            self._failure = failure


class _StageCompiler:
    """Collects a stage's operations, and follows the order in which they leave the slots of a chunk.

    `inner` lists the slots that index a chunk and `outer` those that number the chunks, lowest bit first.
    """

    def __init__(self, inner: list[int], outer: list[int]) -> None:
        self.inner, self._outer = inner, outer
        self.operations: list[_ChunkOperation] = []

    def add(self, block: list[SlotGate]) -> None:
        moved = union_of(step.moved for step in block)
        touched = union_of(step.touched for step in block)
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
