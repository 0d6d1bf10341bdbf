"""Gates in the form that the dense engine plans with, and their plain application to a small array."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Condition, apply_by_index
from qdebug.language.gates.masks import mask_of
from qdebug.language.gates.matrices import Matrix

Places = Mapping[int, int] | Sequence[int]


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


def apply_gate(amplitudes: Matrix, gate: Gate, places: Mapping[int, int]) -> None:
    """Applies a gate in place to a small flat array, in which qubit k is the bit `places[k]`."""
    targets = tuple([places[qubit] for qubit in gate.targets])
    condition = tuple([(places[qubit], int(qubit not in gate.negated)) for qubit in gate.controls])
    apply_by_index(amplitudes, gate.unitary.matrix, targets, condition)


def apply_step(amplitudes: Matrix, step: SlotGate, places: Places) -> None:
    targets = tuple([places[slot] for slot in step.targets])
    condition = tuple([(places[slot], bit) for slot, bit in step.condition])
    apply_by_index(amplitudes, step.matrix, targets, condition)
