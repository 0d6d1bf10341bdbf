"""The state as a product of known bits, lone qubits and factors, and what gates and measurements do to it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from qdebug.engines.amplitudes import AmplitudeEngine
from qdebug.engines.auto.factor import ONE, ZERO, Factor, is_sparse_enough
from qdebug.engines.auto.methods import ALWAYS_DENSE_WIDTH, Chooser
from qdebug.engines.dense.engine import DenseEngine, memory_needed
from qdebug.engines.interface import NEGLIGIBLE, ROUNDING, Pair
from qdebug.engines.sparse import SparseEngine, table_size
from qdebug.language.gates.gate import Gate, Unitary

_GATES_BETWEEN_REPORTS = 256
_LONG_BATCH = 32
_GROWTH_BETWEEN_REVIEWS = 2
_WIDEST_REVIEW = 24
# A table up to this size needs no look at the other engines.
_SMALL_TABLE = 1 << 18
# A factor that takes less of the memory than one part in this many is not weighed against the others.
_UNCOUNTED_SHARE = 1 << 12


@lru_cache(maxsize=1024)
def _phase_on(bit: int, phase: complex) -> Unitary:
    return Unitary(np.diag([1, phase] if bit else [phase, 1]))


class ProductState:
    """A qubit is in `lone` if it is unentangled and in superposition, and in `factors` if it may be entangled.

    Any other qubit is a known bit. `dropped` sums the norms that were given up to keep qubits apart.
    """

    def __init__(self, chooser: Chooser) -> None:
        self.chooser = chooser
        self.ones: set[int] = set()
        self.lone: dict[int, Pair] = {}
        self.factors: dict[int, Factor] = {}
        self.phase: complex = 1
        self.dropped = 0.0
        self._token = object()
        self._unsettled: dict[Factor, None] = {}
        self._deferred = 0

    def copy(self) -> ProductState:
        twin = ProductState(self.chooser)
        twin.ones, twin.lone, twin.factors = self.ones.copy(), self.lone.copy(), self.factors.copy()
        twin.phase, twin.dropped = self.phase, self.dropped
        self._token = object()
        return twin

    def distinct_factors(self) -> Iterable[Factor]:
        return dict.fromkeys(self.factors.values())

    def state_of(self, qubit: int) -> Pair:
        """The amplitudes of a qubit that is in no factor."""
        return self.lone.get(qubit) or (ONE if qubit in self.ones else ZERO)

    def apply(self, gates: Sequence[Gate]) -> None:
        self.chooser.gates_to_count = len(gates)
        for start in range(0, len(gates), _GATES_BETWEEN_REPORTS):
            batch = gates[start : start + _GATES_BETWEEN_REPORTS]
            self._deferred = 0
            if not self._defer_whole(batch):
                for gate in batch:
                    self._apply(gate)
            self.chooser.advance(max(0, len(batch) - self._deferred))
        while self._unsettled:
            self._settle(next(iter(self._unsettled)))
        if self.chooser.gates_to_count:
            self.chooser.advance(self.chooser.gates_to_count)

    def _defer_whole(self, batch: Sequence[Gate]) -> bool:
        """Leaves a long batch inside one factor pending as a whole, unless a table may find known bits on the way."""
        if len(batch) < _LONG_BATCH or not batch[0].targets:
            return False
        factor = self.factors.get(batch[0].targets[0])
        if factor is None or factor.table:
            return False
        holds = factor.qubits.issuperset
        for gate in batch:
            if not (gate.targets and holds(gate.targets) and holds(gate.controls)):
                return False
        factor = self._own(factor)
        factor.defer(batch)
        self._unsettled[factor] = None
        self._deferred = len(batch)
        return True

    def _apply(self, gate: Gate) -> None:
        lone, factors = self.lone, self.factors
        controls = []
        for control in gate.controls:
            if control in factors or control in lone:
                controls.append(control)
            elif (control in self.ones) == (control in gate.negated):
                return
        if len(gate.targets) == 1:
            if gate.targets[0] not in factors and self._apply_to_unentangled(gate, controls):
                return
        elif not controls and self._permute_unentangled(gate):
            return
        if len(controls) < len(gate.controls):
            negated = tuple([qubit for qubit in gate.negated if qubit in controls])
            gate = Gate(gate.unitary, gate.targets, tuple(controls), negated)
        self._apply_to_factor(gate)

    def _apply_to_unentangled(self, gate: Gate, controls: list[int]) -> bool:
        """Runs a gate on a lone qubit or known bit, unless that would entangle it."""
        qubit = gate.targets[0]
        zero, one = self.state_of(qubit)
        (a, b), (c, d) = gate.unitary.matrix.tolist()
        new_zero, new_one = a * zero + b * one, c * zero + d * one
        if not controls:
            self._place(qubit, new_zero, new_one)
            return True
        if abs(new_zero * one - new_one * zero) > ROUNDING:
            return False
        # The target is an eigenstate, so all that happens is a phase kicked back onto the controls.
        phase = zero.conjugate() * new_zero + one.conjugate() * new_one
        if phase != 1:
            negated = tuple([control for control in controls[:-1] if control in gate.negated])
            kick = _phase_on(controls[-1] not in gate.negated, phase / abs(phase))
            self._apply(Gate(kick, (controls[-1],), tuple(controls[:-1]), negated))
        return True

    def _permute_unentangled(self, gate: Gate) -> bool:
        """Runs a permutation of known bits, or a swap of qubits that are in no factor."""
        images, targets = gate.unitary.images, gate.targets
        if images is None or any(qubit in self.factors for qubit in targets):
            return False
        if not any(qubit in self.lone for qubit in targets):
            value = sum(1 << place for place, qubit in enumerate(targets) if qubit in self.ones)
            self.phase *= gate.unitary.matrix.item(images[value], value)
            states = [ONE if images[value] >> place & 1 else ZERO for place in range(len(targets))]
        elif images == (0, 2, 1, 3) and (gate.unitary.matrix.sum(axis=0) == 1).all():
            states = [self.state_of(qubit) for qubit in reversed(targets)]
        else:
            return False
        for qubit, state in zip(targets, states, strict=True):
            self._place(qubit, *state)
        return True

    def _place(self, qubit: int, zero: complex, one: complex) -> None:
        """Makes a qubit that is in no factor a lone qubit, or a known bit if it is one."""
        self.ones.discard(qubit)
        if abs(zero) > NEGLIGIBLE < abs(one):
            self.lone[qubit] = (zero, one)
            return
        self.lone.pop(qubit, None)
        if abs(one) > NEGLIGIBLE:
            self.ones.add(qubit)
            zero, one = one, zero
        self.phase *= zero / abs(zero)
        if one:
            self._drop(abs(one))

    def _drop(self, norm: float) -> None:
        if norm > ROUNDING:
            self.dropped += norm

    def _apply_to_factor(self, gate: Gate) -> None:
        qubits = gate.controls + gate.targets
        owners = {self.factors.get(qubit): None for qubit in qubits}
        factor = next(iter(owners))
        if factor is not None and len(owners) == 1:
            factor = self._own(factor)
        elif due := [each for each in owners if each and self._is_due(each)]:
            for each in due:
                self._review(self._own(each))
            self._apply(gate)
            return
        else:
            factor = self.join(qubits)
        table = factor.run(gate)
        if factor.pending:
            self._unsettled[factor] = None
            self._deferred += 1
        elif table and (factor.has_grown or not gate.unitary.is_diagonal):
            factor.has_grown = False
            self._release_bits(factor, table, gate.targets)

    def _own(self, factor: Factor) -> Factor:
        if factor.owner is not self._token:
            factor = factor.copy(self._token)
            self.factors.update(dict.fromkeys(factor.qubits, factor))
        return factor

    def join(self, qubits: Sequence[int]) -> Factor:
        """One factor that holds all these qubits. It must be settled before it is asked anything."""
        owners = [self._own(each) for each in {self.factors.get(qubit): None for qubit in qubits} if each]
        factor = max(owners, key=lambda each: (not each.holds_amplitudes, len(each.qubits)), default=None)
        factor = factor or Factor(self._token)
        for other in owners:
            if other is not factor:
                self._unsettled.pop(other, None)
                factor.merge(other)
                self.factors.update(dict.fromkeys(other.qubits, factor))
        for qubit in qubits:
            if qubit not in self.factors:
                state, phase = _with_real_start(self.state_of(qubit))
                self.phase *= phase
                self.ones.discard(qubit)
                self.lone.pop(qubit, None)
                self.factors[qubit] = factor
                factor.admit(qubit, state)
        return factor

    def _is_due(self, factor: Factor) -> bool:
        """Whether to look for qubits that can leave before the factor grows. It costs fusion, so it must be cheap."""
        if factor.size < factor.review_size or not factor.holds_amplitudes:
            return False
        widest = _WIDEST_REVIEW if factor.was_reduced else ALWAYS_DENSE_WIDTH
        return factor.table is not None or len(factor.qubits) <= widest

    def _review(self, factor: Factor) -> None:
        width = len(factor.qubits)
        if factor in self._unsettled:
            self._settle(factor, is_final=False)
        self._release_lone(factor)
        factor.was_reduced = len(factor.qubits) < width
        if factor.qubits and isinstance(factor.engine, DenseEngine):
            self._try_table(factor, factor.engine)
        factor.review_size = factor.size + _GROWTH_BETWEEN_REVIEWS

    def _try_table(self, factor: Factor, vector: DenseEngine) -> None:
        width = len(factor.qubits)
        if is_sparse_enough(1, width) and is_sparse_enough(terms := vector.term_count, width):
            table = SparseEngine(self.chooser.context, max(_SMALL_TABLE, 2 * table_size(terms, width)))
            if table.fits(terms, width):
                table.absorb(vector)
                factor.pieces, factor.method = [table], None
                self.chooser.explain("The sparse engine holds entangled qubits that have few non-zero amplitudes.")

    def _settle(self, factor: Factor, is_final: bool = True) -> None:
        del self._unsettled[factor]
        self.chooser.settle(factor, self._memory_beside(factor), may_explain=is_final)
        if table := factor.table:
            self._release_bits(factor, table, list(factor.qubits))

    def _memory_beside(self, factor: Factor) -> int:
        share = memory_needed(len(factor.qubits)) * _UNCOUNTED_SHARE // self.chooser.context.limits.max_memory
        if not (share and factor.has_grown and factor.holds_amplitudes):
            return 0
        others = (other for other in self.distinct_factors() if other is not factor)
        return sum(piece.memory for other in others for piece in other.pieces)

    def _release_bits(self, factor: Factor, table: SparseEngine, qubits: Sequence[int]) -> None:
        for qubit in qubits:
            if (bit := table.known_bit(qubit)) is not None:
                self._release(factor, qubit, ONE if bit else ZERO)
        self._dissolve_if_unentangled(factor)

    def _release_lone(self, factor: Factor) -> None:
        if len(factor.qubits) > 1 and isinstance(factor.engine, AmplitudeEngine):
            for qubit, state, residue in factor.engine.lone_qubits():
                rounding = min(map(abs, state))
                if residue <= NEGLIGIBLE:
                    if rounding <= NEGLIGIBLE:
                        state, residue = ZERO if abs(state[0]) > NEGLIGIBLE else ONE, residue + rounding
                    self._drop(residue)
                    self._release(factor, qubit, _with_real_start(state)[0])
        self._dissolve_if_unentangled(factor)

    def _release(self, factor: Factor, qubit: int, state: Pair, is_measured: bool = False) -> None:
        factor.release(qubit, state, is_measured)
        del self.factors[qubit]
        self._place(qubit, *state)

    def _dissolve_if_unentangled(self, factor: Factor) -> None:
        if len(factor.qubits) > 1 or not factor.pieces:
            return
        amplitudes = dict(factor.engine.largest_amplitudes(factor.with_idle_wires(list(factor.qubits)), 2))
        self.dropped += factor.error
        if factor.qubits:
            qubit = factor.qubits.pop()
            del self.factors[qubit]
            self._place(qubit, amplitudes.get(0, 0), amplitudes.get(1, 0))
        else:
            self.phase *= amplitudes[0]
        factor.pieces = []

    def project(self, qubit: int, outcome: int) -> None:
        if qubit in self.lone:
            kept = self.lone[qubit][outcome]
            self._place(qubit, *((0, kept) if outcome else (kept, 0)))
        elif qubit in self.factors:
            factor = self._own(self.factors[qubit])
            self._release(factor, qubit, ONE if outcome else ZERO, is_measured=True)
            if factor.pending:
                self.chooser.settle(factor)
            self._release_lone(factor)


def _with_real_start(state: Pair) -> tuple[Pair, complex]:
    """The state, normalised and with a real first amplitude, and the phase that was taken out of it."""
    zero, one = state
    if not zero or not one:
        return (ZERO if zero else ONE), 1
    phase, norm = zero / abs(zero), math.hypot(abs(zero), abs(one))
    return (abs(zero) / norm, one / phase / norm), phase
