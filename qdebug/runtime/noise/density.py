"""The exact answer from a question's light cone, as a density matrix.

The matrix is kept as the real expectations of all Pauli strings. A wire has an axis only from its first step to its
last, so the cost is set by how many qubits are alive together, however many there are in all.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.language.gates.channel import LETTERS, LISTED_QUBITS, Channel, gate_transfer, string_matrix
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import Reals, Wires
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.noise.questions import ASKED, Effort, Lines, NoisyQuestion, Wire, line_of, misreading_of
from qdebug.runtime.trace import Collapse, GateEvent, Noise, Operation, in_order, light_cone

WIDEST = 12
_MOST_WORK = 2e11
_PER_ENTRY, _PER_STEP = 5, 30_000
_ZERO = np.array([[1.0], [0], [0], [1]])
_DEPHASE, _RESET = np.diag([1.0, 0, 0, 1]), _ZERO @ ASKED["I"]
# From the four expectations of a qubit to the four entries of its density matrix, and back.
_TO_ENTRIES = np.array([string_matrix(letter).ravel() for letter in LETTERS]).T / 2
_FROM_ENTRIES = 2 * _TO_ENTRIES.conj().T


@dataclass(slots=True, eq=False)
class _DensityStep:
    """One step of a plan. `tensor` has an output axis for each wire, then an input axis for each.

    An operation too wide for that has an `action` on a state with its wires first.
    """

    wires: tuple[Wire, ...]
    tensor: Reals
    action: Callable[[Reals], Reals] | None = None


class DensityPlan:
    """The steps of a cone. Each operation on one qubit is folded into a neighbour."""

    def __init__(self, question: NoisyQuestion, only: Lines, effort: Effort) -> None:
        self._question, self._only, self._effort = question, only, effort
        self._steps: list[_DensityStep] = []
        self._last: dict[Wire, _DensityStep] = {}
        self._waiting: dict[Wire, Reals] = {}
        # The wire that holds each one that is asked about: a last measurement needs none of its own.
        self._holders: dict[Wire, Wire] = {wire: wire for wire in question.asked}
        cone = _cone(question)
        in_use = {qubit for gate in question.gates for qubit in gate.qubits} | set(question.asked)
        self._final = {qubit: each for each in cone for qubit in each.qubits if qubit not in in_use}
        for operation in cone:
            self._add_operation(operation)
        for gate in question.gates:
            self._add_gate(gate)
        ends = {self._holders[wire]: ASKED[key] for wire, key in question.asked.items()}
        for wire in [*dict.fromkeys([*ends, *self._last])]:
            self._close(wire, ends.get(wire, ASKED["I"]))
        effort.work += _PER_STEP * (len(cone) + len(question.gates) + len(ends))

    def run(self, context: EngineContext) -> Reals:
        sizes = list(self._sizes())
        work = _PER_ENTRY * sum(sizes)
        if (peak := max(sizes, default=1)) > 4**WIDEST or work > _MOST_WORK:
            width = math.ceil(math.log2(peak) / 2)
            raise BeyondEngine("beyond-engine", f"the exact mixed state needs {width} qubits for {len(sizes):,} steps")
        context.require_memory(24 * peak, "the mixed state")
        self._effort.work += work
        state, order = np.ones(()), list[Wire]()
        for step in self._steps:
            state = _stepped(state, order, step)
            context.advance(0)
        holders = [self._holders[wire] for wire, key in self._question.asked.items() if len(ASKED[key]) > 1]
        return state.transpose([order.index(wire) for wire in holders])

    def _sizes(self) -> Iterator[int]:
        size = 1
        for step in self._steps:
            before = size
            if not step.action:
                shape, count = step.tensor.shape, len(step.wires)
                size = size * math.prod(shape[:count]) // math.prod(shape[count:])
            yield max(size, before)

    def _counts(self, noise: Noise) -> bool:
        line = line_of(noise)
        self._effort.lines[line] = None
        return self._only is None or line in self._only

    def _add_operation(self, operation: Operation) -> None:
        if isinstance(operation, GateEvent):
            self._add_gate(operation.gate.with_target())
        elif isinstance(operation, Collapse):
            self._add_collapse(operation)
        elif isinstance(operation, Noise) and not operation.channel.confusion and self._counts(operation):
            if operation.channel.width <= LISTED_QUBITS:
                self._add(operation.qubits, operation.channel.transfer)
            else:
                self._add_wide(operation.qubits, partial(_through_channel, operation.channel))

    def _add_gate(self, gate: Gate) -> None:
        if len(gate.qubits) <= LISTED_QUBITS:
            self._add(gate.qubits, gate_transfer(gate))
        else:
            local = gate.on({qubit: place for place, qubit in enumerate(gate.qubits)})
            self._add_wide(gate.qubits, partial(_through_operators, [local], len(gate.qubits)))

    def _add_collapse(self, collapse: Collapse) -> None:
        (qubit,) = collapse.qubits
        self._add((qubit,), _RESET if collapse.is_reset else _DEPHASE)
        if collapse not in self._holders:
            return
        if self._final.get(qubit) is collapse:
            self._holders[collapse] = qubit
        else:
            self._add((qubit, collapse), gate_transfer(standard_gate("cx", 0, 1)))
        if (noise := misreading_of(collapse)) and noise.channel.confusion and self._counts(noise):
            of_zero, of_one = noise.channel.confusion
            confusion = np.diag([1, 0, 0, 1 - of_zero - of_one])
            confusion[3, 0] = of_one - of_zero
            self._add((self._holders[collapse],), confusion)

    def _take_waiting(self, wire: Wire) -> Reals:
        return self._waiting.pop(wire, ASKED["all"] if wire in self._last else _ZERO)

    def _add(self, wires: Sequence[Wire], transfer: Reals) -> None:
        if len(wires) == 1:
            self._waiting[wires[0]] = transfer @ self._take_waiting(wires[0])
            return
        count, last = len(wires), self._last.get(wires[0])
        tensor = transfer.reshape((4,) * 2 * count)
        for place, wire in enumerate(wires):
            if wire in self._waiting or wire not in self._last:
                tensor = along(self._take_waiting(wire).T, tensor, count + place)
        if last and not last.action and all(self._last.get(wire) is last for wire in wires):
            axes = [last.wires.index(wire) for wire in wires]
            joined = np.tensordot(tensor, last.tensor, (range(count, 2 * count), axes))
            last.tensor = np.moveaxis(joined, range(count), axes)
        else:
            self._append(_DensityStep(tuple(wires), tensor))

    def _add_wide(self, qubits: Sequence[int], action: Callable[[Reals], Reals]) -> None:
        for qubit in qubits:
            self._close(qubit, ASKED["all"])
        self._append(_DensityStep(tuple(qubits), np.ones(()), action))

    def _append(self, step: _DensityStep) -> None:
        self._steps.append(step)
        self._last.update(dict.fromkeys(step.wires, step))

    def _close(self, wire: Wire, rows: Reals) -> None:
        matrix, last = rows @ self._take_waiting(wire), self._last.get(wire)
        if last is None or last.action:
            self._append(_DensityStep((wire,), matrix))
        else:
            last.tensor = along(matrix, last.tensor, last.wires.index(wire))


def _cone(question: NoisyQuestion) -> list[Operation]:
    qubits = [wire for wire in question.asked if isinstance(wire, int)]
    qubits += [qubit for gate in question.gates for qubit in gate.qubits]
    roots: list[Operation] = [wire for wire in question.asked if isinstance(wire, Collapse)]
    roots += [question.latest[qubit] for qubit in qubits if qubit in question.latest]
    return in_order(light_cone(roots, stops_at_resets=True))


def along(matrix: NDArray[Any], tensor: NDArray[Any], axis: int) -> NDArray[Any]:
    """Applies a matrix to one axis of a tensor."""
    shape = tensor.shape
    result = _product(matrix, tensor, math.prod(shape[axis + 1 :]))
    return result.reshape((*shape[:axis], len(matrix), *shape[axis + 1 :]))


def _product(matrix: NDArray[Any], tensor: NDArray[Any], trailing: int) -> NDArray[Any]:
    """Applies a matrix to the axes just before those that hold the last `trailing` entries."""
    size = matrix.shape[1]
    # Very many tiny products are slower than one that does some work in vain.
    if trailing == 1 or (trailing <= 4 and tensor.size > 1 << 14):
        widened = matrix if trailing == 1 else np.kron(matrix, np.eye(trailing))
        return np.asarray(tensor.reshape(-1, size * trailing) @ widened.T)
    return np.asarray(matrix @ tensor.reshape(-1, size, trailing))


def _stepped(state: Reals, order: list[Wire], step: _DensityStep) -> Reals:
    """The state after a step. `order` has the wire of each axis, and is kept up to date."""
    if step.action:
        state = np.moveaxis(state, [order.index(wire) for wire in step.wires], range(len(step.wires)))
        order[:] = [*step.wires, *(wire for wire in order if wire not in step.wires)]
        return step.action(state)
    count = len(step.wires)
    axes = sorted(order.index(wire) for wire in step.wires if wire in order)
    present, start = [order[axis] for axis in axes], axes[0] if axes else 0
    if axes and axes[-1] - start >= len(axes):
        state = np.moveaxis(state, axes, range(start, start + len(axes)))
    rest = [wire for wire in order if wire not in present]
    places = [step.wires.index(wire) for wire in (*(each for each in step.wires if each not in present), *present)]
    tensor = step.tensor.transpose([*places, *(count + place for place in places)])
    outputs = {step.wires[place]: size for place, size in zip(places, tensor.shape, strict=False) if size > 1}
    before, after = state.shape[:start], state.shape[start + len(axes) :]
    order[:] = [*rest[:start], *outputs, *rest[start:]]
    result = _product(tensor.reshape(math.prod(outputs.values()), -1), state, math.prod(after))
    return result.reshape((*before, *outputs.values(), *after))


def _through_channel(channel: Channel, state: Reals) -> Reals:
    width = channel.width
    if channel.mixing is not None:
        mixed = state * (1 - channel.mixing)
        mixed[(0,) * width] = state[(0,) * width]
        return mixed
    operators = [Gate(Unitary(each), tuple(range(width))) for each in channel.kraus]
    return _through_operators(operators, width, state)


def _through_operators(operators: Sequence[Gate], width: int, state: Reals) -> Reals:
    """The operators act on the first `width` axes, which are turned into a row bit and a column bit each."""
    entries: Matrix = state.astype(np.complex128)
    for axis in range(width):
        entries = along(_TO_ENTRIES, entries, axis)
    wires, total = Wires(range(2 * width - 1, -1, -1)), np.zeros_like(entries)
    rows, columns = range(0, 2 * width, 2), range(1, 2 * width, 2)
    for gate in operators:
        batch = wires.batch(entries)
        wires.apply(batch, gate.on(rows))
        np.conjugate(batch, out=batch)
        wires.apply(batch, gate.on(columns))
        total += batch.conj().reshape(total.shape)
    for axis in range(width):
        total = along(_FROM_ENTRIES, total, axis)
    return np.ascontiguousarray(total.real)


def density_matrix(expectations: Reals) -> Matrix:
    """The matrix for a table with an axis of four expectations for each qubit, the least significant first."""
    width, entries = expectations.ndim, expectations
    pair = np.kron(_TO_ENTRIES, _TO_ENTRIES)
    for done in range(0, width - 1, 2):
        entries = _product(pair, entries, 4 ** (width - done - 2))
    if width % 2:
        entries = _product(_TO_ENTRIES, entries, 1)
    axes = [*range(2 * width - 2, -1, -2), *range(2 * width - 1, 0, -2)]
    return np.asarray(entries.reshape((2,) * 2 * width).transpose(axes), dtype=np.complex128).reshape(1 << width, -1)
