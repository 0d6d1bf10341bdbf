"""The overlap sweep: the actual and the expected state, run backwards together.

At a cut, the effect of any gate G on a few qubits S is read from the small matrix M = Tr_rest |actual><expected|,
without running the rest of the program again. Where the assertion leaves qubits out, or the path has measurements,
many states would pass. Then random states that must *not* be reached run backwards instead: a repair leaves no overlap
with them.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from qdebug.language.gates import matrices
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Wires, offsets, operator, weights
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate
from qdebug.repair.budget import Budget
from qdebug.repair.propose.candidates import Solution
from qdebug.repair.propose.vocabulary import Head, Vocabulary
from qdebug.repair.recording import Check, FailingPath, GapMark, TakenOutcome, qubits_of
from qdebug.repair.screen.angles import run_solvers, solve, spell

WINDOW_QUBITS = 4
_TIGHT = 1e-3
# Random states, and the factor by which their estimate of the loss may be too high, for tight and loose thresholds.
_SKETCHES = {True: (3, 6.0), False: (12, 2.2)}
_LISTED_STATES = 4

# A standard gate's entries are sums of e^(i m θ/2) for these m.
_HARMONICS = np.arange(-2, 3)
_SAMPLED = np.arange(5) * 4 * math.pi / 5
_GRID = np.linspace(-2 * math.pi, 2 * math.pi, 33)[1:]
_QUATERNION = np.array([matrices.ID, -1j * matrices.X, -1j * matrices.Y, -1j * matrices.Z])
_WINDOWS_AT_ONCE = 2048
_SEARCHED_WINDOWS = 6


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
    """The states of a sweep. Iterate over `cuts`; the other methods answer for the cut that it is at.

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

    def rules_out(self, gates: Sequence[Gate]) -> bool:
        """Whether gates on separate qubits, as of a broadcast, leave one of those in another state than is expected.

        This costs far less than their `loss`, which takes a pass over the whole state for each gate.
        """
        qubits = [qubit for gate in gates for qubit in gate.qubits]
        if not WINDOW_QUBITS < len(gates) == len(qubits) == len(self._wires.axes.keys() & qubits):
            return False
        return any(self._differs(qubit, gate) for qubit, gate in zip(qubits, gates, strict=True))

    def window(self, qubits: Iterable[int]) -> Window:
        """The window on these qubits here, which stays the same object until something acts on them."""
        key = tuple(sorted(qubits))
        if key not in self._windows:
            self._budget.spend(30 + self._states.size / 150)
            parts = np.ascontiguousarray(self._wires.split(self._states, key).transpose(2, 0, 1))
            self._windows[key] = Window(key, self._position, (parts[1:] @ parts[0].conj().T).conj())
        return self._windows[key]

    def loss(self, gates: Sequence[Gate]) -> float:
        """The loss if these gates ran here."""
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
        """The losses, from the overlaps with the states that run backwards, which are along the last axis."""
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

    def _differs(self, qubit: int, gate: Gate | None = None) -> bool:
        """Whether a qubit's own state, after a gate on it if one is given, is too far from the expected one."""
        if not self.is_exact:
            return False
        self._budget.spend(30 + self._states.size / 150)
        actual, expected = self._wires.reduced_states(self._states, [qubit])
        if gate:
            actual = gate.unitary.matrix @ actual @ gate.unitary.matrix.conj().T
        # Half of this is the square of their trace distance, which an edit elsewhere leaves as it is.
        return bool(np.linalg.norm(actual - expected) ** 2 / 2 > self.allowed + 1e-12)


class Match(NamedTuple):
    """A gate on a window's qubits, in the order of their places `order`. `angles` are not yet spelt out.

    A gate with one angle has `terms`: its entries for each harmonic.
    """

    window: Window
    head: Head
    order: tuple[int, ...]
    loss: float
    angles: tuple[float, ...] = ()
    terms: Matrix | None = None


class Matcher:
    """Matches the vocabulary's gates against many windows at once."""

    def __init__(self, overlaps: Overlaps, vocabulary: Vocabulary, budget: Budget, complete: bool) -> None:
        self._heads = vocabulary.heads + (vocabulary.rare if complete and overlaps.is_exact else [])
        self._overlaps, self._vocabulary, self._budget = overlaps, vocabulary, budget

    def matches(self, windows: Sequence[Window], limit: float) -> Iterator[Match]:
        """The gates without angles, or with one, and the one-qubit unitaries, whose loss is at most `limit`."""
        by_width = defaultdict(list)
        for window in windows:
            by_width[len(window.qubits)].append(window)
        for width, alike in by_width.items():
            forms = [form for head in self._heads if head.width == width for form in self._forms(head)]
            for first in range(0, len(alike), _WINDOWS_AT_ONCE):
                share = alike[first : first + _WINDOWS_AT_ONCE]
                overlaps = np.array([window.overlaps.reshape(-1, 4**width) for window in share])
                for head, order, terms in forms:
                    self._budget.spend(20 + overlaps.size * len(terms) ** 2 / 100)
                    losses, angles = self._best(overlaps @ terms.T)
                    for k in np.flatnonzero(losses <= limit):
                        yield Match(share[k], head, order, float(losses[k]), (float(angles[k]),) * head.angles, terms)
                if width == 1:
                    yield from (match for match in self._any_rotations(share, overlaps) if match.loss <= limit)

    def searched(self, windows: Sequence[Window]) -> Iterator[Match]:
        """Gates with several angles, which are fitted one by one, and so only on a few windows."""
        for head in (head for head in self._heads if head.angles):
            for window in [each for each in windows if len(each.qubits) == head.width][:_SEARCHED_WINDOWS]:
                if head.angles > 1 or not self._forms(head):
                    yield from (Match(window, head, order, math.inf) for order in permutations(range(head.width)))

    def spelt(self, match: Match) -> Solution | None:
        """The angles of a match, as they are to be written."""

        def losses(rows: list[tuple[int, Reals]]) -> Reals:
            self._budget.spend((25 if match.angles else 200) * len(rows))
            found = [self._matrix(match, angles) for _, angles in rows]
            return np.array([math.inf if each is None else self._loss(match.window, each) for each in found])

        allowed = self._overlaps.allowed
        if match.angles:
            return run_solvers([spell(np.array(match.angles), match.loss, allowed)], losses)[0]
        return run_solvers([solve((0.0,) * match.head.angles, allowed)], losses)[0]

    def _loss(self, window: Window, matrix: Matrix) -> float:
        return float(self._overlaps.losses((window.overlaps * matrix).sum(axis=(1, 2))))

    def _matrix(self, match: Match, angles: Reals) -> Matrix | None:
        if match.terms is not None:
            return (_waves(angles) @ match.terms).reshape(match.window.overlaps.shape[1:])
        if match.head is self._vocabulary.any_rotation:
            return matrices.u(*angles.tolist())
        matrix = self._vocabulary.matrix(match.head, angles.tolist())
        return None if matrix is None else _reordered(matrix, match.order)

    def _forms(self, head: Head) -> list[tuple[Head, tuple[int, ...], Matrix]]:
        """For each order of operands that differs, the gate's entries: in one row, or in one for each harmonic."""
        if head.angles > 1:
            return []
        angles = [*_SAMPLED, 1.0] if head.angles else [0.0]
        samples = [each for angle in angles if (each := self._vocabulary.matrix(head, [angle])) is not None]
        if len(samples) < len(angles):
            return []
        forms: dict[bytes, tuple[Head, tuple[int, ...], Matrix]] = {}
        for order in permutations(range(head.width)):
            terms = np.array([_reordered(sample, order).ravel() for sample in samples])
            if head.angles:
                terms, probe = np.linalg.solve(_waves(_SAMPLED), terms[:-1]), terms[-1]
                if not np.allclose(_waves(np.ones(1)) @ terms, probe):
                    return []
            forms.setdefault((terms.round(9) + 0j).tobytes(), (head, order, terms))
        return list(forms.values())

    def _best(self, terms: Matrix) -> tuple[Reals, Reals]:
        """The least loss in each window and its angle, from overlaps by (window, state, harmonic)."""
        if terms.shape[-1] == 1:
            return self._overlaps.losses(terms[..., 0]), np.zeros(len(terms))

        def at(angles: Reals) -> Reals:
            return self._overlaps.losses((terms @ _waves(angles)[:, :, None])[..., 0])

        on_grid = self._overlaps.losses((terms @ _waves(_GRID).T).transpose(0, 2, 1))
        angles = _GRID[np.argmin(on_grid + 1e-10 * np.abs(_GRID), axis=1)]
        for step in (0.2, 0.02, 1e-3, 1e-4):
            below, here, above = at(angles - step), at(angles), at(angles + step)
            curvature = np.maximum(above + below - 2 * here, 1e-14)
            angles = angles - np.clip(step * (above - below) / (2 * curvature), -0.2, 0.2)
        return at(angles), angles

    def _any_rotations(self, windows: Sequence[Window], overlaps: Matrix) -> Iterator[Match]:
        """A one-qubit unitary is a unit quaternion, and the loss a quadratic form of it."""
        terms = overlaps @ _QUATERNION.reshape(4, 4).T
        vectors = np.linalg.eigh((terms.conj().transpose(0, 2, 1) @ terms).real)[1]
        for window, extremes in zip(windows, vectors[:, :, [0, -1]], strict=True):
            best = min(np.tensordot(extremes.T, _QUATERNION, 1), key=lambda matrix: self._loss(window, matrix))
            angles = matrices.euler_angles(best, zero=1e-7)[:3]
            yield Match(window, self._vocabulary.any_rotation, (0,), self._loss(window, best), angles)


def _waves(angles: Reals) -> Matrix:
    return np.exp(0.5j * angles[:, None] * _HARMONICS)


def _reordered(matrix: Matrix, order: tuple[int, ...]) -> Matrix:
    """The matrix of the same gate with its kth operand at place `order[k]`."""
    indices = np.argsort(offsets(order))
    return matrix[indices[:, None], indices]
