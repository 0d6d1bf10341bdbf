"""Regroups the gates for a long vector, using that two commute unless one moves a slot that the other touches.

A step is a gate, or a run of gates on one qubit. A stage moves so few slots that it can run on one cache-sized chunk
of the vector after another. A block is a part of a stage that is multiplied out and applied at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Condition, apply_by_index
from qdebug.language.gates.masks import mask_of
from qdebug.language.gates.matrices import Matrix

MATRIX_SLOTS = 4
MATRIX_TOUCHED = 7
MONOMIAL_TOUCHED = 10

_STAGE_WINDOW = 400
_BLOCK_WINDOW = 100


class SlotGate(NamedTuple):
    """A gate on slots, which number the qubits of one vector from 0.

    `moved` and `touched` are masks of slots. A slot that is touched but not moved keeps its bit: it is a control,
    or the target of a diagonal matrix. A `monomial` step sends each basis state to one basis state.
    """

    matrix: Matrix
    targets: tuple[int, ...]
    condition: Condition
    slots: tuple[int, ...]
    moved: int
    touched: int
    monomial: bool


def steps_of(gates: Iterable[Gate], slot_of: Mapping[int, int]) -> list[SlotGate]:
    """The gates as steps, with each run of one-qubit gates on a qubit multiplied out."""
    steps: list[SlotGate] = []
    open_runs: dict[int, int] = {}
    for gate in gates:
        unitary = gate.unitary
        targets = tuple([slot_of[qubit] for qubit in gate.targets])
        condition = tuple([(slot_of[qubit], int(qubit not in gate.negated)) for qubit in gate.controls])
        slots = targets + tuple([slot for slot, _ in condition])
        matrix, monomial = unitary.matrix, unitary.images is not None
        moved = 0 if unitary.is_diagonal else mask_of(targets)
        if len(slots) > 1:
            for slot in slots:
                open_runs.pop(slot, None)
        elif (index := open_runs.setdefault(slots[0], len(steps))) < len(steps):
            run = steps[index]
            product = matrix.dot(run.matrix)
            steps[index] = SlotGate(
                product, slots, (), slots, moved | run.moved, run.touched, monomial and run.monomial
            )
            continue
        steps.append(SlotGate(matrix, targets, condition, slots, moved, mask_of(slots), monomial))
    return steps


def apply_step(amplitudes: Matrix, step: SlotGate, places: Mapping[int, int]) -> None:
    targets = tuple([places[slot] for slot in step.targets])
    condition = tuple([(places[slot], bit) for slot, bit in step.condition])
    apply_by_index(amplitudes, step.matrix, targets, condition)


def stages(steps: list[SlotGate], room: int, forced: Callable[[], int]) -> Iterator[list[SlotGate]]:
    """Each stage moves at most `room` slots, counting those that are `forced` by then, unless one step needs more."""
    source = iter(steps)
    window: list[SlotGate] = []
    while window := window + list(islice(source, _STAGE_WINDOW - len(window))):
        stage, window = _take(window, _best_slots(window, room, forced()))
        yield stage


def blocks(steps: list[SlotGate]) -> Iterator[list[SlotGate]]:
    """Each block is within the sizes above, or is a single step."""
    source = iter(steps)
    window: list[SlotGate] = []
    while window := window + list(islice(source, _BLOCK_WINDOW - len(window))):
        block, window = _next_block(window)
        yield block


def _next_block(steps: list[SlotGate]) -> tuple[list[SlotGate], list[SlotGate]]:
    first = steps[0]
    best = [first], steps[1:]
    if first.touched.bit_count() <= MATRIX_TOUCHED and first.moved.bit_count() <= MATRIX_SLOTS:
        slots = _best_slots(steps, MATRIX_SLOTS, 0)
        best = _take(steps, slots, MATRIX_TOUCHED)
    if first.monomial and first.touched.bit_count() <= MONOMIAL_TOUCHED:
        monomials = _take(steps, -1, MONOMIAL_TOUCHED, monomial=True)
        if len(monomials[0]) >= len(best[0]):
            return monomials
    return best


def _best_slots(steps: list[SlotGate], room: int, forced: int) -> int:
    """Slots to move that let the first step run, and greedily the most others."""
    chosen = forced | steps[0].moved
    gains = _needs(steps, room, chosen)
    while True:
        spare = room - chosen.bit_count()
        remaining: dict[int, int] = defaultdict(int)
        for need, gain in gains.items():
            if 0 < (need & ~chosen).bit_count() <= spare:
                remaining[need & ~chosen] += gain
        if not remaining:
            return chosen
        gains = remaining
        chosen |= max(gains, key=lambda need: _with_parts(gains, need) / need.bit_count())


def _with_parts(gains: dict[int, int], need: int) -> int:
    lowest = need & -need
    return gains[need] + (gains.get(lowest, 0) + gains.get(need ^ lowest, 0) if lowest != need else 0)


def _needs(steps: list[SlotGate], room: int, chosen: int) -> dict[int, int]:
    """For each set of slots, the weight of the steps that need just those to be moved, for themselves or earlier."""
    after_moves: dict[int, int] = {}
    after_all: dict[int, int] = {}
    gains: dict[int, int] = defaultdict(int)
    for step in steps:
        moved = step.moved
        need = chosen | moved
        for slot in step.slots:
            need |= (after_all if moved >> slot & 1 else after_moves).get(slot, 0)
        for slot in step.slots:
            after_all[slot] = after_all.get(slot, 0) | need
            if moved >> slot & 1:
                after_moves[slot] = need
        if need.bit_count() <= room:
            gains[need] += len(step.slots)
    return gains


def _take(
    steps: list[SlotGate], movable: int, most_touched: int = 1 << 30, monomial: bool = False
) -> tuple[list[SlotGate], list[SlotGate]]:
    """The steps that can run now within these bounds, and the others."""
    taken, left = [], []
    touched = left_moved = left_touched = 0
    for step in steps:
        if (
            step.moved & (~movable | left_touched)
            or step.touched & left_moved
            or (touched | step.touched).bit_count() > most_touched
            or (monomial and not step.monomial)
        ):
            left.append(step)
            left_moved |= step.moved
            left_touched |= step.touched
        else:
            taken.append(step)
            touched |= step.touched
    return taken, left
