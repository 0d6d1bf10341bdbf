"""The engine that holds every amplitude."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from qdebug.engines.interface import IMPOSSIBLE, PRODUCT_DISTANCE, BeyondEngine, Engine, EngineContext
from qdebug.gates.gate import Gate
from qdebug.gates.matrices import Matrix


class DenseEngine(Engine):
    def __init__(self, context: EngineContext) -> None:
        self._context = context
        self._tensor: Matrix = np.ones((), dtype=np.complex128)
        self._axes: dict[int, int] = {}

    def _with(self, qubits: Sequence[int]) -> tuple[Matrix, dict[int, int]]:
        tensor, axes = self._tensor, dict(self._axes)
        new = [qubit for qubit in dict.fromkeys(qubits) if qubit not in axes]
        if 48 << (len(axes) + len(new)) > self._context.limits.max_memory:
            raise BeyondEngine("max-memory", "the state vector does not fit (raise the limit with --max-memory)")
        for qubit in new:
            axes[qubit] = len(axes)
            tensor = np.stack([tensor, np.zeros_like(tensor)], axis=-1)
        return tensor, axes

    def _rows(self, qubits: Sequence[int]) -> Matrix:
        tensor, axes = self._with(qubits)
        front = [axes[qubit] for qubit in reversed(qubits)]
        return np.moveaxis(tensor, front, range(len(front))).reshape(1 << len(front), -1)

    def apply(self, gates: Sequence[Gate]) -> None:
        tensor, axes = self._with([qubit for gate in gates for qubit in gate.qubits])
        tensor = tensor.copy()
        for gate in gates:
            where = [slice(None)] * len(axes)
            for control, value in gate.condition.items():
                where[axes[control]] = slice(value, value + 1)
            front = [axes[target] for target in reversed(gate.targets)]
            view = np.moveaxis(tensor[tuple(where)], front, range(len(front)))
            view[...] = (gate.unitary.matrix @ view.reshape(1 << len(front), -1)).reshape(view.shape)
            self._context.advance(1)
        self._tensor, self._axes = tensor, axes

    def project(self, qubit: int, outcome: int) -> None:
        if qubit in self._axes:
            tensor = self._tensor.copy()
            np.moveaxis(tensor, self._axes[qubit], 0)[1 - outcome] = 0
            self._tensor = tensor / np.linalg.norm(tensor)

    def copy(self) -> Self:
        twin = type(self)(self._context)
        twin._tensor, twin._axes = self._tensor, self._axes
        return twin

    @property
    def memory(self) -> int:
        return self._tensor.nbytes

    def probability(self, pattern: Mapping[int, int]) -> float:
        if any(bit for qubit, bit in pattern.items() if qubit not in self._axes):
            return 0.0
        part = self._tensor[tuple(pattern.get(qubit, slice(None)) for qubit in self._axes)]
        return float(np.vdot(part, part).real)

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        rows = self._rows(qubits)
        return rows @ rows.conj().T

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        overlap = np.conj(list(state.values())) @ self._rows(qubits)[list(state)]
        return float(np.vdot(overlap, overlap).real)

    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        groups: list[list[int]] = []
        for count in range(1, len(qubits) + 1):
            groups = [group for group in groups if self._splits(group, qubits[:count])]
            groups.append([each for each in qubits[:count] if not any(each in group for group in groups)])
        return sorted(groups, key=lambda group: qubits.index(group[0]))

    def _splits(self, group: list[int], among: Sequence[int]) -> bool:
        rest = [qubit for qubit in among if qubit not in group]
        if len(among) > 11:
            raise BeyondEngine("beyond-engine", "too many qubits to split into groups")
        product = np.kron(self.reduced_state(rest), self.reduced_state(group))
        return bool(np.linalg.norm(self.reduced_state(group + rest) - product) <= PRODUCT_DISTANCE)

    def entangled_with(self, qubit: int) -> list[int]:
        groups = self.product_groups(sorted({qubit, *self._axes}))
        return [other for group in groups if qubit in group for other in group if other != qubit]

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        odds = (np.abs(self._rows(qubits)) ** 2).sum(axis=1)
        possible = np.flatnonzero(odds > IMPOSSIBLE)
        if len(possible) > limit:
            raise BeyondEngine("beyond-engine", f"there are more than {limit:,} outcomes")
        return dict(zip(possible.tolist(), odds[possible].tolist(), strict=True))

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        odds = (np.abs(self._rows(qubits)) ** 2).sum(axis=1)
        counts = random.multinomial(shots, odds / odds.sum())
        return {int(index): int(counts[index]) for index in np.flatnonzero(counts)}

    def _pure(self, qubits: Sequence[int]) -> Matrix:
        rows = self._rows(qubits)
        norms = np.linalg.norm(rows, axis=0)
        column: Matrix = rows[:, norms.argmax()] / norms.max()
        return column

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        return complex(self._pure(qubits)[index])

    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        column = self._pure(qubits)
        best = np.argsort(-np.abs(column).round(12), kind="stable")[:count]
        return [(int(index), complex(column[index])) for index in best if abs(column[index]) > IMPOSSIBLE]
