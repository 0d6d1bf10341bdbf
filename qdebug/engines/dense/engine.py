"""The engine that holds every amplitude."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from qdebug.engines import patterns
from qdebug.engines.dense import pairs, vector
from qdebug.engines.dense.factoring import DensePurification, Factoring
from qdebug.engines.dense.steps import apply_gate, steps_of
from qdebug.engines.interface import IMPOSSIBLE, ROUNDING, EngineContext, LoneQubit, Pair, SharingEngine
from qdebug.engines.patterns import Indices, Weights
from qdebug.engines.probing import mixed_groups
from qdebug.engines.splitting import Group, in_order
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Wires, offsets
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PauliString, expectations

# Up to this width a gate costs less than planning its fusion.
_UNFUSED_WIDTH = 11
_FEW_GATES = 32
_GATES_AT_ONCE = 20_000
_FINGERPRINT_WIDTH = 14


def memory_needed(width: int) -> int:
    """Bytes for a state vector, and as much again for copying it and for questions."""
    return 32 << width


class DenseEngine(SharingEngine):
    """`_places` gives each touched qubit its bit in the index of `_amplitudes`, and lists them by that bit."""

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
        self._known_groups: list[Group] | None = None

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
            if 2 <= len(self._places) <= pairs.WIDEST and len(batch) >= _FEW_GATES:
                self._set(self._amplitudes, pairs.run_in_pairs(self._amplitudes, batch, list(self._places)))
                self._context.advance(len(batch))
            elif len(self._places) <= _UNFUSED_WIDTH:
                for gate in batch:
                    apply_gate(self._amplitudes, gate, self._places)
                self._context.advance(len(batch))
            elif len(batch) == 1 and batch[0].unitary.is_diagonal:
                self._apply_diagonal(batch[0])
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
        bits = {self._places[qubit]: bit for qubit, bit in gate.condition.items()}
        for index, phase in enumerate(gate.unitary.matrix.diagonal()):
            if phase != 1:
                bits |= {self._places[qubit]: index >> place & 1 for place, qubit in enumerate(gate.targets)}
                vector.where(self._amplitudes, bits)[...] *= phase
        self._context.advance(1)

    def _apply_fused(self, gates: Sequence[Gate]) -> None:
        from qdebug.engines.dense.sweep import run_steps

        steps, qubits = steps_of(gates, self._places), list(self._places)
        order = run_steps(self._amplitudes, steps, self._context.advance)
        self._set(self._amplitudes, [qubits[slot] for slot in order])
        self._context.advance(len(gates) - len(steps))

    def project(self, qubit: int, outcome: int) -> None:
        if outcome:
            self._prepare_to_change()
            vector.where(self._amplitudes, {self._places[qubit]: 0})[...] = 0
            self._amplitudes /= math.sqrt(vector.squared_norm(self._amplitudes))
        else:
            self.remove(qubit, (1, 0))

    def remove(self, qubit: int, state: Pair) -> None:
        """Projects a qubit onto a state, normalises, and leaves the qubit untouched."""
        if qubit not in self._places:
            return
        halves = self._amplitudes.reshape(-1, 2, 1 << self._places[qubit])
        larger = int(abs(state[1]) > abs(state[0]))
        rest = (halves[:, larger] * state[larger].conjugate()).ravel()
        if state[1 - larger]:
            rest += (halves[:, 1 - larger] * state[1 - larger].conjugate()).ravel()
        rest /= math.sqrt(vector.squared_norm(rest))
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
            outside = vector.squared_norm((halves[:, 0] * one - halves[:, 1] * zero).ravel())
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

    def _pure_groups(self) -> list[Group]:
        if self._known_groups is None:
            qubits = list(self._places)
            self._known_groups = [[qubits[place] for place in group] for group in self._factoring.groups()]
        return self._known_groups

    def _places_of(self, qubits: Iterable[int]) -> list[int]:
        """The bits of those qubits that were touched."""
        return [self._places[qubit] for qubit in qubits if qubit in self._places]

    def _positions(self, qubits: Sequence[int]) -> list[int]:
        """Where in `qubits` the touched ones stand."""
        return [position for position, qubit in enumerate(qubits) if qubit in self._places]

    def probability(self, pattern: Mapping[int, int]) -> float:
        if any(bit for qubit, bit in pattern.items() if qubit not in self._places):
            return 0.0
        bits = {self._places[qubit]: bit for qubit, bit in pattern.items() if qubit in self._places}
        return vector.weight(vector.where(self._amplitudes, bits))

    def expectation(self, pauli: PauliString) -> float:
        if any(letter != "Z" for qubit, letter in pauli if qubit not in self._places):
            return 0.0
        touched = tuple((qubit, letter) for qubit, letter in pauli if qubit in self._places)
        states = self._amplitudes.reshape((2,) * len(self._places) + (1,))
        return float(expectations(Wires(self._places), states, touched)[0])

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        self._context.require_memory(32 << 2 * len(qubits), f"the density matrix of {len(qubits):,} qubits")
        places = self._places_of(qubits)
        touched = np.zeros((1 << len(places),) * 2, dtype=np.complex128)
        for piece in vector.pieces(self._amplitudes, places):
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
        pieces = vector.pieces(self._amplitudes, self._places_of(qubits))
        return sum(vector.squared_norm(np.einsum("i,ij", wanted, piece[rows])) for piece in pieces)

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
                groups += mixed_groups(part, ([qubit] for qubit in asked), part._purify)
        return in_order(groups, qubits)

    def _purify(self, first: Group, second: Group) -> DensePurification:
        self._context.advance(0)
        return DensePurification(self._amplitudes, self._places_of(first), self._places_of(second))

    def entangled_with(self, qubit: int) -> list[int]:
        return sorted(other for group in self._pure_groups() if qubit in group for other in group if other != qubit)

    def _odds(self, qubits: Sequence[int]) -> Weights:
        places = self._places_of(qubits)
        rising = sorted(places)
        odds = np.zeros(1 << len(places))
        for piece in vector.pieces(self._amplitudes, rising):
            parts = np.ascontiguousarray(piece).view(np.float64)
            odds += np.einsum("ij,ij->i", parts, parts)
        axes = [len(places) - 1 - rising.index(place) for place in reversed(places)]
        return odds.reshape((2,) * len(places)).transpose(axes).ravel()

    def _widen(self, indices: Indices, qubits: Sequence[int]) -> list[int]:
        """Patterns of the touched ones among `qubits` as patterns of them all."""
        return patterns.spread(indices.tolist(), self._positions(qubits))

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        odds = self._odds(qubits)
        possible = patterns.possible_outcomes(odds, limit)
        return dict(zip(self._widen(possible, qubits), odds[possible].tolist(), strict=True))

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        drawn, counts = patterns.draw(self._odds(qubits), shots, random)
        return dict(zip(self._widen(drawn, qubits), counts, strict=True))

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        ones = [qubit for position, qubit in enumerate(qubits) if index >> position & 1]
        if any(qubit not in self._places for qubit in ones):
            return 0j
        chosen = sum(1 << place for place in self._places_of(ones))
        others = set(self._places.values()) - set(self._places_of(qubits))
        if not others:
            return complex(self._amplitudes[chosen])
        bits = {place: self._factoring.pivot >> place & 1 for place in others}
        entry = self._amplitudes[chosen + sum(bit << place for place, bit in bits.items())]
        return complex(entry) / math.sqrt(vector.weight(vector.where(self._amplitudes, bits)))

    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        amplitudes = self._factoring.factor(self._places_of(qubits))
        best = patterns.largest_first(amplitudes, count)
        return list(zip(self._widen(best, qubits), amplitudes[best].tolist(), strict=True))
