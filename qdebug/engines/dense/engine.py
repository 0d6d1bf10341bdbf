"""The engine that holds every amplitude."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Self

import numpy as np

from qdebug.engines import patterns
from qdebug.engines.amplitudes import AmplitudeEngine, LoneQubit, PatternsAt
from qdebug.engines.dense.factoring import DensePurification, Factoring, pieces, weight_of
from qdebug.engines.dense.short_vectors import WIDEST_IN_PAIRS, apply_gate, run_in_pairs
from qdebug.engines.interface import IMPOSSIBLE, ROUNDING, EngineContext, Pair
from qdebug.engines.patterns import squared_norm
from qdebug.engines.splitting import Group, in_order, merge_groups
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Indices, Reals, Wires, offsets
from qdebug.language.gates.masks import mask_of
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PauliString, expectations

# Running gates one by one costs less than planning their fusion up to this width, or up to this many updates in all.
_UNFUSED_WIDTH, _UNFUSED_UPDATES = 11, 1 << 17
_FEW_GATES = 32
_GATES_AT_ONCE = 20_000
_FINGERPRINT_WIDTH = 14


def memory_needed(width: int) -> int:
    """Bytes for a state vector, and as much again for copying it and for questions."""
    return 32 << width


class DenseEngine(AmplitudeEngine):
    """A full state vector. `_places` gives each touched qubit its bit in an index, and lists the qubits by that bit."""

    def __init__(self, context: EngineContext) -> None:
        self._context = context
        self._set(np.ones(1, dtype=np.complex128), ())

    @classmethod
    def of(cls, context: EngineContext, amplitudes: Matrix, qubits: Sequence[int]) -> Self:
        engine = cls(context)
        engine._set(amplitudes, qubits)
        return engine

    def _set(self, amplitudes: Matrix, qubits: Iterable[int]) -> None:
        self._amplitudes = amplitudes
        self._places = {qubit: place for place, qubit in enumerate(qubits)}
        self._is_shared = False
        self._known_factoring: Factoring | None = None
        self._known_groups = None

    def _require_width(self, width: int) -> None:
        self._context.require_memory(memory_needed(width), f"a dense state of {width:,} qubits")

    def _prepare_to_change(self, qubits: Iterable[int] = ()) -> None:
        """Makes the amplitudes this engine's own, with a bit for each of these qubits."""
        self._known_factoring = self._known_groups = None
        new = dict.fromkeys([qubit for qubit in qubits if qubit not in self._places])
        if new or self._is_shared:
            self._require_width(len(self._places) + len(new))
            grown = np.zeros(len(self._amplitudes) << len(new), dtype=np.complex128)
            grown[: len(self._amplitudes)] = self._amplitudes
            self._set(grown, [*self._places, *new])

    def apply(self, gates: Sequence[Gate]) -> None:
        self._prepare_to_change([qubit for gate in gates for qubit in gate.controls + gate.targets])
        for start in range(0, len(gates), _GATES_AT_ONCE):
            batch = gates[start : start + _GATES_AT_ONCE]
            if 2 <= len(self._places) <= WIDEST_IN_PAIRS and len(batch) >= _FEW_GATES:
                self._set(self._amplitudes, run_in_pairs(self._amplitudes, batch, list(self._places)))
                self._context.advance(len(batch))
            elif len(self._places) <= _UNFUSED_WIDTH:
                for gate in batch:
                    apply_gate(self._amplitudes, gate, self._places)
                self._context.advance(len(batch))
            elif len(batch) == 1 and batch[0].unitary.is_diagonal:
                self._apply_diagonal(batch[0])
            elif len(batch) << len(self._places) <= _UNFUSED_UPDATES:
                wires = Wires(self._places)
                for gate in batch:
                    wires.apply(self._batch, gate)
                self._context.advance(len(batch))
            else:
                self._apply_fused(batch)

    def apply_if_small(self, gate: Gate) -> bool:
        """Runs a gate on touched qubits with the least overhead, unless it would gain from fusion."""
        if len(self._places) > _UNFUSED_WIDTH:
            return False
        if self._is_shared or self._known_factoring:
            self._prepare_to_change()
        apply_gate(self._amplitudes, gate, self._places)
        return True

    def _apply_diagonal(self, gate: Gate) -> None:
        for index, phase in enumerate(gate.unitary.matrix.diagonal()):
            if phase != 1:
                bits = {qubit: index >> place & 1 for place, qubit in enumerate(gate.targets)}
                self._part(gate.condition | bits)[...] *= phase
        self._context.advance(1)

    def _apply_fused(self, gates: Sequence[Gate]) -> None:
        from qdebug.engines.dense.fusion import steps_of
        from qdebug.engines.dense.long_vectors import run_steps

        steps, qubits = steps_of(gates, self._places), list(self._places)
        order = run_steps(self._amplitudes, steps, self._context.advance)
        self._set(self._amplitudes, [qubits[slot] for slot in order])
        self._context.advance(len(gates) - len(steps))

    def project(self, qubit: int, outcome: int) -> None:
        if outcome:
            self._prepare_to_change()
            self._part({qubit: 0})[...] = 0
            self._amplitudes /= math.sqrt(squared_norm(self._amplitudes))
        else:
            self.remove(qubit, (1, 0))

    def remove(self, qubit: int, state: Pair) -> None:
        if qubit not in self._places:
            return
        halves = self._amplitudes.reshape(-1, 2, 1 << self._places[qubit])
        larger = int(abs(state[1]) > abs(state[0]))
        rest = (halves[:, larger] * state[larger].conjugate()).ravel()
        if state[1 - larger]:
            rest += (halves[:, 1 - larger] * state[1 - larger].conjugate()).ravel()
        rest /= math.sqrt(squared_norm(rest))
        self._set(rest, [other for other in self._places if other != qubit])

    def absorb(self, other: DenseEngine) -> None:
        """Becomes the product with a state of other qubits."""
        self._require_width(len(self._places) + len(other._places))
        self._set(np.multiply.outer(other._amplitudes, self._amplitudes).ravel(), [*self._places, *other._places])

    def contents(self) -> tuple[Matrix, list[int]]:
        """The amplitudes, which must not be changed, and the qubit of each bit of their index."""
        return self._amplitudes, list(self._places)

    def support(self) -> Indices:
        """The indices of the amplitudes, without those that are together no more than rounding."""
        sizes = np.abs(self._amplitudes)
        is_small = sizes <= ROUNDING
        is_rounding = np.square(sizes[is_small]).sum() <= ROUNDING**2
        return np.flatnonzero(~is_small if is_rounding else sizes)

    @property
    def term_count(self) -> int:
        return len(self.support())

    @property
    def width(self) -> int:
        return len(self._places)

    def lone_qubits(self) -> list[LoneQubit]:
        qubits, found = list(self._places), []
        for place in self._factoring.lone_candidates():
            zero, one = self._factoring.factor([place]).tolist()
            halves = self._amplitudes.reshape(-1, 2, 1 << place)
            outside = squared_norm((halves[:, 0] * one - halves[:, 1] * zero).ravel())
            found.append(LoneQubit(qubits[place], (zero, one), math.sqrt(outside)))
        return found

    @property
    def memory(self) -> int:
        return self._amplitudes.nbytes

    def fingerprint(self, ignored: frozenset[int] = frozenset()) -> Hashable | None:
        if len(self._places) > _FINGERPRINT_WIDTH:
            return None
        qubits = [qubit for qubit in sorted(self._places) if not self._is_left_out(qubit, qubit in ignored)]
        return tuple(qubits), patterns.canonical(self._factoring.factor(self._places_of(qubits)))

    def _is_left_out(self, qubit: int, is_ignored: bool) -> bool:
        bit = self._factoring.pivot >> self._places[qubit] & 1
        return (is_ignored or not bit) and self.probability({qubit: 1 - bit}) < IMPOSSIBLE**2

    @property
    def _factoring(self) -> Factoring:
        if self._known_factoring is None:
            self._known_factoring = Factoring(self._amplitudes)
        return self._known_factoring

    def _find_pure_groups(self) -> list[Group]:
        qubits = list(self._places)
        return [[qubits[place] for place in group] for group in self._factoring.groups()]

    @property
    def _batch(self) -> Matrix:
        """A view of the amplitudes as a batch of one state, for `Wires`."""
        return self._amplitudes.reshape((2,) * len(self._places) + (1,))

    def _part(self, pattern: Mapping[int, int]) -> Matrix:
        """A view of the amplitudes in which these touched qubits have these bits."""
        return Wires(self._places).part(self._batch, pattern)

    def _places_of(self, qubits: Iterable[int]) -> list[int]:
        """The bits of those qubits that were touched."""
        return [self._places[qubit] for qubit in qubits if qubit in self._places]

    def _positions(self, qubits: Sequence[int]) -> list[int]:
        """Where in `qubits` the touched ones stand."""
        return [position for position, qubit in enumerate(qubits) if qubit in self._places]

    def probability(self, pattern: Mapping[int, int]) -> float:
        if any(bit for qubit, bit in pattern.items() if qubit not in self._places):
            return 0.0
        return weight_of(self._part({qubit: bit for qubit, bit in pattern.items() if qubit in self._places}))

    def expectation(self, pauli: PauliString) -> float:
        if any(letter != "Z" for qubit, letter in pauli if qubit not in self._places):
            return 0.0
        touched = tuple((qubit, letter) for qubit, letter in pauli if qubit in self._places)
        return float(expectations(Wires(self._places), self._batch, touched)[0])

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        self._context.require_density_matrix(len(qubits))
        places = self._places_of(qubits)
        touched = np.zeros((1 << len(places),) * 2, dtype=np.complex128)
        for piece in pieces(self._amplitudes, places):
            touched += piece @ piece.conj().T
        if len(places) == len(qubits):
            return touched
        state = np.zeros((1 << len(qubits),) * 2, dtype=np.complex128)
        state[np.ix_(*[offsets(self._positions(qubits))] * 2)] = touched
        return state

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        bits, positions = patterns.to_bits(state, len(qubits)), self._positions(qubits)
        possible = ~np.delete(bits, positions, axis=0).any(axis=0)
        rows = np.array(patterns.to_indices(bits[positions][:, possible]), dtype=np.intp)
        wanted = np.array(list(state.values()), dtype=np.complex128)[possible].conj()
        columns = pieces(self._amplitudes, self._places_of(qubits))
        return sum(squared_norm(np.einsum("i,ij", wanted, piece[rows])) for piece in columns)

    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        groups = [[qubit] for qubit in qubits if qubit not in self._places]
        for whole in self._pure_groups():
            asked = [qubit for qubit in qubits if qubit in whole]
            if len(asked) in (1, len(whole)):
                groups.append(asked)
            elif asked:
                part = self
                if len(whole) < len(self._places):
                    part = self.of(self._context, self._factoring.factor(self._places_of(whole)), whole)
                groups += merge_groups(([qubit] for qubit in asked), part._separates)
        return in_order(groups, qubits)

    def _purification(self, first: Group, second: Group) -> DensePurification:
        return DensePurification(self._amplitudes, self._places_of(first), self._places_of(second))

    def _odds(self, qubits: Sequence[int]) -> tuple[Reals, PatternsAt]:
        places = self._places_of(qubits)
        rising = sorted(places)
        odds = np.zeros(1 << len(places))
        for piece in pieces(self._amplitudes, rising):
            parts = np.ascontiguousarray(piece).view(np.float64)
            odds += np.einsum("ij,ij->i", parts, parts)
        axes = [len(places) - 1 - rising.index(place) for place in reversed(places)]
        return odds.reshape((2,) * len(places)).transpose(axes).ravel(), partial(self._widen, qubits)

    def _widen(self, qubits: Sequence[int], indices: Indices) -> list[int]:
        """Patterns of the touched ones among `qubits` as patterns of them all."""
        return patterns.spread(indices.tolist(), self._positions(qubits))

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        ones = [qubit for position, qubit in enumerate(qubits) if index >> position & 1]
        if any(qubit not in self._places for qubit in ones):
            return 0j
        chosen, asked = mask_of(self._places_of(ones)), set(qubits)
        others = {qubit: place for qubit, place in self._places.items() if qubit not in asked}
        if not others:
            return complex(self._amplitudes[chosen])
        pivot = self._factoring.pivot
        entry = self._amplitudes[chosen | pivot & mask_of(others.values())]
        weight = self.probability({qubit: pivot >> place & 1 for qubit, place in others.items()})
        return complex(entry) / math.sqrt(weight)

    def _pure_state(self, qubits: Sequence[int]) -> tuple[Matrix, PatternsAt]:
        return self._factoring.factor(self._places_of(qubits)), partial(self._widen, qubits)
