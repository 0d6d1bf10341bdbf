"""The overlap sweep: the actual and the expected state, run backwards together.

At a cut, the effect of any gate G on a few qubits S is read from the small matrix M = Tr_rest |actual><expected|,
without running the rest of the program again. Where the assertion leaves qubits out, or the path has measurements,
many states would pass. Then random states that must *not* be reached run backwards instead: a repair leaves no overlap
with them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Wires, operator, weights
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate
from qdebug.repair.budget import Budget
from qdebug.repair.failing_path import FailingPath
from qdebug.repair.recording import Check, GapMark, TakenOutcome, qubits_of

WINDOW_QUBITS = 4
_TIGHT = 1e-3
# Random states, and the factor by which their estimate of the loss may be too high, for tight and loose thresholds.
_SKETCHES = {True: (3, 6.0), False: (12, 2.2)}
_LISTED_STATES = 4


@dataclass(eq=False)
class Window:
    """`overlaps[k]` is M for the kth state that runs backwards, laid out so that <k|G|actual> = Σ G * overlaps[k]."""

    qubits: tuple[int, ...]
    position: int
    overlaps: Matrix

    @cached_property
    def least_loss(self) -> float:
        """What the best unitary on these qubits reaches, if there is one expected state: by M's singular values."""
        return 1 - float(np.linalg.svd(self.overlaps[0], compute_uv=False).sum()) ** 2


class Overlaps:
    """Iterate over `cuts`; the other methods answer for the cut that it is at.

    An edit may pass the assertion if its loss is at most `allowed`. `baseline` is the loss without an edit.
    """

    def __init__(self, path: FailingPath, wires: Wires, budget: Budget) -> None:
        assert path.goal is not None
        self._steps, self._wires, self._budget = path.steps[: path.goal], wires, budget
        check = path.steps[path.goal]
        assert isinstance(check, Check) and check.claim.goal
        self._before_projection: dict[int, Matrix] = {}
        actual = self._run_forwards()
        self.allowed = check.claim.goal.allowed_loss
        others = wires.size >> len(check.claim.targets)
        self._lists_passing_states = path.is_unitary and others <= _LISTED_STATES
        self.is_exact = path.is_unitary and others == 1
        backwards = self._final_states(check.claim.goal.state.vector, others)
        self._states = np.concatenate([actual, wires.joined(backwards, check.claim.targets)], axis=-1)
        self._windows: dict[tuple[int, ...], Window] = {}
        self._differing = {qubit for qubit in wires.axes if self._differs(qubit)}
        self._position = len(self._steps)
        self.baseline = self.loss([])

    def cuts(self) -> Iterator[tuple[int, GapMark]]:
        """Each mark with its position, from the last to the first."""
        for position in reversed(range(len(self._steps))):
            self._position, step = position, self._steps[position]
            if isinstance(step, GapMark):
                yield self._position, step
                continue
            touched = set(qubits_of(step))
            self._windows = {qubits: each for qubits, each in self._windows.items() if touched.isdisjoint(qubits)}
            if isinstance(step, Gate):
                self._apply(self._states, [step.inverse()])
                if len(touched) > 1:
                    self._differing = self._differing - touched | set(filter(self._differs, touched))
            elif isinstance(step, TakenOutcome):
                self._undo_projection(step)

    @property
    def required(self) -> set[int]:
        """The qubits whose own states differ from the expected ones. An edit that mends all must act on them."""
        return self._differing

    def may_mend(self, qubits: Iterable[int]) -> bool:
        """Whether some unitary on these qubits, here, could pass the assertion."""
        chosen = set(qubits)
        if not self._differing <= chosen or not chosen <= self._wires.axes.keys():
            return False
        return not self.is_exact or len(chosen) > WINDOW_QUBITS or self.window(chosen).least_loss <= self.allowed

    def window(self, qubits: Iterable[int]) -> Window:
        """The same object for as long as nothing acts on these qubits."""
        key = tuple(sorted(qubits))
        if key not in self._windows:
            self._budget.spend(30 + self._states.size / 150)
            parts = np.ascontiguousarray(self._wires.split(self._states, key).transpose(2, 0, 1))
            self._windows[key] = Window(key, self._position, (parts[1:] @ parts[0].conj().T).conj())
        return self._windows[key]

    def loss(self, gates: Sequence[Gate]) -> float:
        """With these gates run here."""
        qubits = {qubit for gate in gates for qubit in gate.qubits}
        if not qubits <= self._wires.axes.keys():
            return math.inf
        if 0 < len(qubits) <= WINDOW_QUBITS:
            self._budget.spend(60 + 25 * len(gates))
            window = self.window(qubits)
            return float(self.losses((window.overlaps * operator(gates, window.qubits)).sum(axis=(1, 2))))
        actual = self._states[..., :1].copy()
        self._apply(actual, gates)
        return float(self.losses(actual.ravel().conj() @ self._states.reshape(self._wires.size, -1)[:, 1:]))

    def losses(self, amplitudes: Matrix) -> Reals:
        """From the overlaps with the states that run backwards, which are along the last axis."""
        overlap: Reals = (amplitudes.real**2 + amplitudes.imag**2).sum(axis=-1)
        return 1 - overlap if self._lists_passing_states else overlap

    def _final_states(self, expected: Matrix, others: int) -> Matrix:
        if self._lists_passing_states:
            return expected[:, None, None] * np.eye(others)
        count, margin = _SKETCHES[self.allowed < _TIGHT]
        self.allowed *= margin
        noise = np.random.default_rng(0).standard_normal((len(expected), others, 2 * count)).view(np.complex128)
        noise -= expected[:, None, None] * np.tensordot(expected.conj(), noise, 1)
        return noise / math.sqrt(2 * count)

    def _apply(self, states: Matrix, gates: Iterable[Gate]) -> None:
        for gate in gates:
            self._budget.spend(12 + states.size / 150)
            self._wires.apply(states, gate)

    def _run_forwards(self) -> Matrix:
        state = self._wires.zeros()
        for position, step in enumerate(self._steps):
            if isinstance(step, Gate):
                self._apply(state, [step])
            elif isinstance(step, TakenOutcome):
                self._before_projection[position] = state.copy()
                self._wires.project(state, *step)
                state /= math.sqrt(weights(state)[0])
        return state

    def _undo_projection(self, step: TakenOutcome) -> None:
        before = self._before_projection.pop(self._position)
        if step.is_reset and step.value:
            self._apply(self._states, [standard_gate("x", step.qubit)])
        self._wires.project(self._states, step.qubit, step.value)
        self._states /= math.sqrt(weights(self._wires.part(before, {step.qubit: step.value}))[0])
        self._states[..., :1] = before

    def _differs(self, qubit: int) -> bool:
        if not self.is_exact:
            return False
        self._budget.spend(30 + self._states.size / 150)
        actual, expected = self._wires.reduced_states(self._states, [qubit])
        # Half of this is the square of their trace distance, which an edit elsewhere leaves as it is.
        return bool(np.linalg.norm(actual - expected) ** 2 / 2 > self.allowed + 1e-12)
