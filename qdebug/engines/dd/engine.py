"""The decision-diagram engine."""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

import numpy as np

from qdebug.engines import splitting
from qdebug.engines.blocks import is_swap
from qdebug.engines.dd.diagram import Diagram
from qdebug.engines.dd.growth import Sums, count_sums, has_lost_structure, one_target_steps
from qdebug.engines.interface import ROUNDING, BeyondEngine, Engine, EngineContext, too_complex
from qdebug.engines.mps.engine import MpsEngine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import Matrix

# The package recurses once a level, on the machine's stack.
_MOST_QUBITS = 2048
_MOST_TARGETS = 8
# A node with its weights and table entries, the garbage around it, and its forecast.
_NODE_BYTES = 1024
# The package takes weights this close for equal, and so this close to 0 for 0.
_TOLERANCE = 2.0**-42
_LARGEST_DRIFT = 1e-8
_WIDEST_CONVERTED = 256
_FIRST_REVIEW = 4096
# Past this many in one gate the package forgets sums faster than it meets them again, and its time explodes.
_ADDITIONS_FOR_A_NODE = 8


class DiagramEngine(Engine):
    """Refuses a diagram of more than `max_nodes`, and more than `max_work` nodes summed over all gates or one question.

    A trial also gives up once the diagram is seen to have lost its structure.
    `error` holds what the norm shows to be lost, and the entries of gates that are too small for the package.
    """

    def __init__(
        self, context: EngineContext, max_nodes: int = 1 << 18, max_work: float = 1e9, is_trial: bool = False
    ) -> None:
        self._next_review = _FIRST_REVIEW if is_trial else math.inf
        self._context, self._max_nodes, self._max_work = context, max_nodes, max_work
        self._diagram = Diagram.empty(partial(context.advance, 0))
        self._levels: dict[int, int] = {}
        self._work = 0
        self._error = 0.0

    def copy(self) -> Self:
        # Changes replace the diagram and the levels; they never write to them.
        return copy.copy(self)

    @property
    def memory(self) -> int:
        return self._diagram.size * _NODE_BYTES // 4

    @property
    def error(self) -> float:
        return self._error + self._drift()

    def _drift(self) -> float:
        return abs(abs(self._diagram.layers.weight) - 1)

    def _check_norm(self) -> None:
        if not self._drift() <= _LARGEST_DRIFT:
            raise too_complex("the decision diagram has lost amplitudes that are too small for it to hold")

    def apply(self, gates: Sequence[Gate]) -> None:
        self._make_room(gates)
        for place, gate in enumerate(gates):
            if self._diagram.size >= self._next_review:
                self._next_review = 2 * self._diagram.size
                if has_lost_structure(self._diagram.layers, gates[place:], self._max_nodes):
                    raise too_complex("the state has too little structure for a decision diagram")
            if is_swap(gate):
                first, second = gate.targets
                self._levels = self._levels | {first: self._levels[second], second: self._levels[first]}
            else:
                self._apply(gate.on(self._levels))
            self._context.advance(1)
        self._check_norm()

    def _make_room(self, gates: Sequence[Gate]) -> None:
        """Stacks new qubits in the order in which they first meet others, which keeps partners close."""
        meeting = [qubit for gate in gates if len(gate.qubits) > 1 for qubit in gate.qubits]
        touched = dict.fromkeys(meeting + [gate.targets[0] for gate in gates])
        if new := [qubit for qubit in touched if qubit not in self._levels]:
            if (height := len(self._levels) + len(new)) > _MOST_QUBITS:
                raise too_complex(f"{height:,} qubits are more than the {_MOST_QUBITS:,} that a decision diagram takes")
            self._levels = self._levels | {qubit: level for level, qubit in enumerate(new, len(self._levels))}
            self._diagram = self._diagram.raised(len(new))

    def _apply(self, gate: Gate) -> None:
        if len(gate.targets) > _MOST_TARGETS:
            raise too_complex(f"a decision diagram takes no gate with more than {_MOST_TARGETS} targets")
        for matrix, place, pattern in one_target_steps(gate.unitary):
            condition = gate.condition | {level: pattern >> k & 1 for k, level in enumerate(gate.targets) if k != place}
            self._check_growth(matrix, gate.targets[place], condition)
            self._diagram = self._diagram.times(matrix, gate.targets[place], condition)
            self._error += math.hypot(*(part for part in matrix.view(float).flat if ROUNDING < abs(part) < _TOLERANCE))
            self._work += self._diagram.size
            self._check_size(self._diagram.size, self._work)
            self._context.advance(0)

    def _check_growth(self, matrix: Matrix, target: int, condition: Mapping[int, int]) -> None:
        if not matrix[0, 1]:
            return
        # A flip mixes the halves of a node only as far down as its controls go.
        lowest = 0 if matrix[0, 0] else min([target, *condition])
        room = min(self._max_nodes, self._context.limits.max_memory // _NODE_BYTES)
        if lowest < target and self._diagram.size << target - lowest > room:
            limit = Sums(room, _ADDITIONS_FOR_A_NODE * self._max_nodes)
            sums = count_sums(self._diagram.layers, target, condition, lowest, limit)
            self._check_size(sums.nodes, math.inf if sums.additions > limit.additions else 0)

    def _check_size(self, nodes: int, work: float) -> None:
        if nodes > self._max_nodes:
            raise too_complex(f"the state has too little structure for a decision diagram of {self._max_nodes:,} nodes")
        self._context.require_memory(nodes * _NODE_BYTES, "the decision diagram")
        if work > self._max_work:
            raise too_complex("the state has too little structure for a decision diagram: it takes too much work")

    def project(self, qubit: int, outcome: int) -> None:
        norm = math.sqrt(self.probability({qubit: outcome}))
        if norm == 0:
            raise ValueError(f"qubit {qubit} cannot read {outcome}")
        if qubit in self._levels:
            projector = np.zeros((2, 2), dtype=np.complex128)
            projector[int(outcome), int(outcome)] = 1 / (norm * abs(self._diagram.layers.weight))
            self._error /= norm
            self._diagram = self._diagram.times(projector, self._levels[qubit], {})
            self._check_norm()

    def _places(self, qubits: Sequence[int]) -> dict[int, int]:
        return {self._levels[qubit]: place for place, qubit in enumerate(qubits) if qubit in self._levels}

    def probability(self, pattern: Mapping[int, int]) -> float:
        if any(bit and qubit not in self._levels for qubit, bit in pattern.items()):
            return 0.0
        bits = {self._levels[qubit]: int(bit) for qubit, bit in pattern.items() if qubit in self._levels}
        return self._diagram.layers.probability(bits)

    def _slices(self, qubits: Sequence[int], patterns: Sequence[int]) -> tuple[list[dict[int, complex]], Matrix]:
        """The state as a sum of terms: each one's kets on `qubits`, and the inner products of their other halves."""
        terms: defaultdict[Diagram, dict[int, complex]] = defaultdict(dict)
        held = work = 0
        for pattern, weight, rest in self._diagram.slices([self._levels.get(qubit) for qubit in qubits], patterns):
            if rest not in terms:
                held += rest.size
                self._context.require_memory(held * _NODE_BYTES // 4 + 32 * len(terms) ** 2, "this question")
                work += held
            work += rest.size
            self._check_size(0, work)
            terms[rest][pattern] = weight
        rests = list(terms)
        overlaps = np.zeros((len(rests), len(rests)), dtype=np.complex128)
        for row, rest in enumerate(rests):
            self._context.advance(0)
            overlaps[row, : row + 1] = [other.inner(rest) for other in rests[: row + 1]]
            overlaps[:row, row] = overlaps[row, :row].conj()
        return list(terms.values()), overlaps / self._diagram.inner(self._diagram).real

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        self._context.require_density_matrix(len(qubits), copies=3)
        terms, overlaps = self._slices(qubits, range(1 << len(qubits)))
        kets = np.zeros((1 << len(qubits), len(terms)), dtype=np.complex128)
        for column, term in enumerate(terms):
            kets[list(term), column] = list(term.values())
        return kets @ overlaps @ kets.conj().T

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        terms, overlaps = self._slices(qubits, list(map(int, state)))
        sums = np.array([sum(state[ket].conjugate() * weight for ket, weight in term.items()) for term in terms])
        return max(float((sums @ overlaps @ sums.conj()).real), 0.0)

    def _stretches(self, qubits: Sequence[int]) -> list[tuple[range, list[int]]]:
        """The independent runs of levels that hold any of these qubits, each with all its qubits from the top down."""
        stacked, wanted = sorted(self._levels, key=self._levels.__getitem__), set(qubits)
        runs = ((levels, stacked[levels.start : levels.stop][::-1]) for levels in self._diagram.layers.stretches())
        return [(levels, members) for levels, members in runs if not wanted.isdisjoint(members)]

    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        groups, wanted = [[qubit] for qubit in qubits if qubit not in self._levels], set(qubits)
        for levels, members in self._stretches(qubits):
            groups += self._groups_within(levels, members, [qubit for qubit in members if qubit in wanted])
        return splitting.in_order(groups, qubits)

    def _groups_within(self, levels: range, members: list[int], qubits: list[int]) -> list[list[int]]:
        """A narrow diagram is a matrix product state, which has an exact test for splits."""
        layers = self._diagram.layers
        widths = [len(layers.rows[level]) for level in levels]
        if len(qubits) > 2 and max(widths) <= _WIDEST_CONVERTED:
            with suppress(BeyondEngine):
                self._context.require_memory(64 * sum(width**2 for width in widths), "this question")
                product = MpsEngine(self._context)
                product.load(members, layers.tensors(levels), self.error)
                return product.product_groups(qubits)
        return splitting.product_groups(self, qubits)

    def entangled_with(self, qubit: int) -> list[int]:
        members = sorted(other for _, members in self._stretches([qubit]) for other in members)
        return splitting.others_in_group(self.product_groups(members), qubit)

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        most_entries = self._context.limits.max_memory // (256 + len(qubits) // 2)
        return self._diagram.layers.distribution(self._places(qubits), len(qubits), limit, most_entries)

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        return self._diagram.layers.sample(self._places(qubits), len(qubits), shots, random)

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        bits = {qubit: int(index) >> place & 1 for place, qubit in enumerate(qubits)}
        if any(bit and qubit not in self._levels for qubit, bit in bits.items()):
            return 0j
        layers = self._diagram.layers.restricted(self._places(qubits))
        return layers.amplitude({self._levels[qubit]: bit for qubit, bit in bits.items() if qubit in self._levels})

    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        places = self._places(qubits)
        return self._diagram.layers.restricted(places).largest_amplitudes(places, count)
