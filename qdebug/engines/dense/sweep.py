"""Runs steps on a large vector in place: stage by stage, one cache-sized chunk at a time, on all cores."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from functools import reduce
from operator import or_

import numpy as np

from qdebug.engines.dense import fusion
from qdebug.engines.dense.blocks import Operation, StageCompiler
from qdebug.engines.dense.steps import SlotGate
from qdebug.language.gates.masks import mask_of
from qdebug.language.gates.matrices import Matrix
from qdebug.language.source.limits import usable_cores

# Two arrays of 2^14 amplitudes fit a second-level cache.
CHUNK_SLOTS = 14
# The lowest bits are in every chunk, so that it is read from memory in whole cache lines.
_LINE_SLOTS = 3
_CHUNKS_FOR_A_THREAD = 4
# Threads take turns at the interpreter between their numpy calls, and more than this only wait.
_MOST_THREADS = 16


def run_steps(amplitudes: Matrix, steps: list[SlotGate], advance: Callable[[int], None]) -> list[int]:
    """Bit k of an index is slot k beforehand. Returns the slot of each bit afterwards; `advance` counts steps."""
    order = list(range(len(amplitudes).bit_length() - 1))
    for stage in fusion.stages(steps, CHUNK_SLOTS, lambda: mask_of(order[:_LINE_SLOTS])):
        moved = reduce(or_, (step.moved for step in stage), mask_of(order[:_LINE_SLOTS]))
        by_need = sorted(range(len(order)), key=lambda place: not moved >> order[place] & 1)
        size = max(CHUNK_SLOTS, moved.bit_count())
        inner, outer = sorted(by_need[:size]), sorted(by_need[size:])
        compiler = StageCompiler([order[place] for place in inner], [order[place] for place in outer])
        for block in fusion.blocks(stage):
            compiler.add(block)
        axes = [len(order) - 1 - place for place in reversed(inner + outer)]
        _Sweep(amplitudes.reshape((2,) * len(order)).transpose(axes), len(outer), compiler.operations).run(advance)
        for place, slot in zip(inner, compiler.inner, strict=True):
            order[place] = slot
        advance(len(stage))
    return order


class _Sweep:
    """One pass over a tensor whose first `outer` axes number the chunks."""

    def __init__(self, tensor: Matrix, outer: int, operations: list[Operation]) -> None:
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
