"""The few gates at which two circuits part, and an input on which their difference shows."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, pairwise, product, takewhile

import numpy as np

from qdebug.engines.equivalence.factors import MOST_LEGS
from qdebug.engines.equivalence.problem import (
    STATE_NAMES,
    TOLERANCE,
    Edit,
    PartingPlace,
    Problem,
    Witness,
    past_cone,
)
from qdebug.engines.equivalence.residue import Residue, TooWide
from qdebug.engines.equivalence.simulation import plain_inputs, state_after
from qdebug.engines.equivalence.sweep import same_gate
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.engines.pauli_images import is_clifford
from qdebug.language.gates.equality import distance
from qdebug.language.gates.gate import Gate, Unitary, inverse_of, wires_of
from qdebug.language.gates.kernel import basis_state, evolved, matrix_on
from qdebug.language.gates.matrices import Matrix

# A residue is followed until it has spread to this many more legs than it started with, or for this many gates.
_SPREAD, _MOST_STEPS = 4, 20_000
_EDITED_WIRES = 3
# A run that occurs up to this often may be there only because of the fault.
_RARE = 2
_LIKELIEST = ("remove", "change", "insert", "replace")
_MOST_KINDS, _LONGEST_RUN = 40, 6

_TRIED_INPUTS, _TRIED_STATES = 12, 216
# A wider light cone is run only if it is short, or all Clifford gates.
_RUN_WIRES = 14


class WrittenDifference:
    """The gates that are left when those that both circuits start with on each wire, and end with, are taken away."""

    def __init__(self, problem: Problem) -> None:
        self._circuits, self._initial = (problem.first, problem.second), problem.initial
        self._queues = [_on_each_wire(gates) for gates in self._circuits]
        self._take_alike(dict(problem.initial), 0)
        self._fronts = [{wire: queue[0] for wire, queue in own.items() if queue} for own in self._queues]
        self._take_alike(dict(problem.final), -1)
        self.left = [sorted({index for queue in own.values() for index in queue}) for own in self._queues]
        self.alike = len(problem.first) - len(self.left[0])

    def _take_alike(self, order: dict[int, int], end: int) -> None:
        ours, theirs = self._queues
        waiting = [wire for wire in ours if wire in order]
        while waiting:
            wire = waiting.pop()
            if not ours.get(wire) or not theirs.get(order[wire]):
                continue
            index, twin = ours[wire][end], theirs[order[wire]][end]
            gate = self._circuits[0][index]
            if not order.keys() >= set(gate.qubits) or not same_gate(gate.on(order), self._circuits[1][twin]):
                continue
            if all(ours[each][end] == index and theirs[order[each]][end] == twin for each in gate.qubits):
                for each in gate.qubits:
                    del ours[each][end], theirs[order[each]][end]
                waiting += gate.qubits

    def places(self, most: int) -> tuple[PartingPlace, PartingPlace]:
        """The first few that are left. A circuit with none has the gate that comes next on the same wires."""
        found = [tuple(own[:most]) for own in self.left]
        for side in (0, 1):
            if found[side] or not found[1 - side]:
                continue
            order = self._initial if side else {other: wire for wire, other in self._initial.items()}
            wires = {order.get(wire) for wire in self._circuits[1 - side][found[1 - side][0]].qubits}
            following = [index for wire, index in self._fronts[side].items() if wire in wires]
            on_them = [index for index, gate in enumerate(self._circuits[side]) if wires.intersection(gate.qubits)]
            found[side] = (min(following),) if following else tuple(on_them[-1:])
        return PartingPlace(found[0]), PartingPlace(found[1])


def _on_each_wire(gates: Sequence[Gate]) -> dict[int, deque[int]]:
    queues: dict[int, deque[int]] = {}
    for index, gate in enumerate(gates):
        for wire in gate.controls + gate.targets:
            queues.setdefault(wire, deque()).append(index)
    return queues


@dataclass(frozen=True)
class ResidueAt:
    """A residue at some point of a circuit. `before` and `after` are the nearest gates on its wires."""

    residue: Residue
    before: int | None
    after: int | None


class ResidueTrack:
    """The points of one circuit to which a residue can be moved. `behind` are the gates before its starting point."""

    def __init__(self, gates: Sequence[Gate], residue: Residue, behind: frozenset[int]) -> None:
        self._gates, self._behind = gates, behind
        self._close = max(1e-7, 4 * residue.noise)
        earlier = self._walk(residue, sorted(behind, reverse=True), is_forward=False)
        later = self._walk(residue, [index for index in range(len(gates)) if index not in behind], is_forward=True)
        # Each residue stands between two of the gates that it was moved past. Only the narrow ones are kept.
        passed = [index for index, _ in reversed(earlier)] + [index for index, _ in later]
        residues = [each for _, each in reversed(earlier)] + [residue] + [each for _, each in later]
        around = pairwise([None, *passed, None])
        stops = [ResidueAt(each, *pair) for each, pair in zip(residues, around, strict=True) if each is not None]
        self._stops = [stop for stop in stops if stop.residue.wires]
        self.narrowest = min(self._stops, key=lambda stop: len(stop.residue.wires), default=None)

    def _walk(self, residue: Residue, indices: list[int], is_forward: bool) -> list[tuple[int, Residue | None]]:
        moving, found = residue.copy(), list[tuple[int, Residue | None]]()
        fewest = len(moving.product.at)
        widest = max((len(factor.legs) for factor in moving.product.factors), default=0)
        with suppress(TooWide):
            for index in moving.moved(self._gates, indices, is_forward, min(MOST_LEGS, max(widest, 6) + _SPREAD)):
                size = len(moving.product.at)
                found.append((index, moving.copy() if size < fewest or size <= 2 * _EDITED_WIRES else None))
                fewest = min(fewest, size)
                if len(found) >= _MOST_STEPS:
                    break
        return found

    def behind(self, stop: ResidueAt) -> frozenset[int]:
        """The gates that run before a stop, which need not be all with a lower index."""
        if stop.before is not None and stop.before not in self._behind:
            return self._behind.union(range(stop.before + 1))
        if stop.after is not None and stop.after in self._behind:
            return frozenset(index for index in self._behind if index < stop.after)
        return self._behind

    def place(self) -> PartingPlace:
        """Finds where one edit mends the circuit.

        Of several such places, it takes the one least like the rest of the circuit.
        """
        # A gate such as `u` can be inserted anywhere to any effect, so that is the last resort.
        edits = self._all_edits(inserts_any=False) or self._all_edits(inserts_any=True)
        if not edits:
            return PartingPlace(self._narrowest_run())
        edit, gates = min(edits, key=lambda each: self._rank(*each))
        return PartingPlace(gates, edit, tuple(sorted({others[0] for _, others in edits} - set(gates))))

    def _narrowest_run(self) -> tuple[int, ...]:
        """The gates round the first stops in a row at which the residue is narrowest."""
        if self.narrowest is None:
            return ()
        wires, start = self.narrowest.residue.wires, self._stops.index(self.narrowest)
        run = list(takewhile(lambda stop: stop.residue.wires == wires, self._stops[start : start + _LONGEST_RUN]))
        return tuple(sorted({index for stop in run for index in self._around(stop)}))

    def _around(self, stop: ResidueAt) -> tuple[int, ...]:
        return tuple(sorted(index for index in (stop.before, stop.after) if index is not None))

    def _all_edits(self, inserts_any: bool) -> list[tuple[Edit, tuple[int, ...]]]:
        return list(dict.fromkeys(edit for stop in self._stops for edit in self._edits(stop, inserts_any)))

    def _edits(self, stop: ResidueAt, inserts_any: bool) -> Iterator[tuple[Edit, tuple[int, ...]]]:
        wires = tuple(stop.residue.wires)
        if len(wires) > _EDITED_WIRES or stop.residue.leaks or not self._around(stop):
            return
        extra = stop.residue.matrix()
        for index in self._around(stop):
            gate = self._gates[index]
            if set(gate.qubits) != set(wires):
                continue
            matrix = matrix_on(gate, wires)
            if self._acts_as(extra, matrix):
                yield "remove", (index,)
            elif self._is_other_angle(extra, gate, matrix):
                yield "change", (index,)
            elif self._is_known_gate(
                extra.conj().T @ matrix if index == stop.before else matrix @ extra.conj().T, wires
            ):
                yield "replace", (index,)
        for gate, matrix in self._known_gates(wires):
            if _is_universal(gate) and not inserts_any:
                continue
            if self._acts_as(extra, matrix.conj().T) or self._is_other_angle(extra, gate, matrix):
                yield "insert", self._around(stop)
                return

    def _known_gates(self, wires: tuple[int, ...]) -> Iterator[tuple[Gate, Matrix]]:
        for gate in self._kinds.get(len(wires), ()):
            for order in dict.fromkeys((wires, wires[::-1])):
                yield gate, matrix_on(gate.on(dict(zip(gate.qubits, order, strict=True))), wires)

    def _is_known_gate(self, wanted: Matrix, wires: tuple[int, ...]) -> bool:
        return any(distance(wanted, matrix) <= self._close for _, matrix in self._known_gates(wires))

    def _acts_as(self, extra: Matrix, matrix: Matrix) -> bool:
        """Compares only on states that can occur: a residue is zero where an ancilla is not as it should be."""
        return distance(extra, matrix @ extra.conj().T @ extra) <= self._close

    def _is_other_angle(self, extra: Matrix, gate: Gate, matrix: Matrix) -> bool:
        if _is_universal(gate):
            return True
        is_rotation = (
            bool(gate.unitary.parameters) and distance(matrix, np.eye(len(matrix), dtype=np.complex128)) > self._close
        )
        return is_rotation and bool(np.abs(extra @ matrix - matrix @ extra).max() <= self._close)

    @cached_property
    def _kinds(self) -> dict[int, list[Gate]]:
        """One of each kind of gate that the circuit uses, by their widths."""
        examples = {(gate.unitary.name, gate.unitary.powers, len(gate.controls)): gate for gate in self._gates}
        kinds: dict[int, list[Gate]] = {}
        for gate in list(examples.values())[:_MOST_KINDS]:
            kinds.setdefault(len(gate.qubits), []).append(gate)
        return kinds

    def _rank(self, edit: Edit, indices: tuple[int, ...]) -> tuple[int, ...]:
        """Sorts likelier edits first: above all, those that break up a rare run of neighbours."""
        counts, runs = self._runs
        broken = set.intersection(*(runs.get(index, set()) for index in indices))
        commonness = min((counts[run] for run in broken), default=len(self._gates))
        return max(commonness, _RARE), _LIKELIEST.index(edit), counts[self._gates[indices[0]].unitary]

    @cached_property
    def _runs(self) -> tuple[Counter[Hashable], dict[int, set[Hashable]]]:
        """How often each gate and each run of three stands on a wire, and the runs that each gate is in."""
        wanted = {index for stop in self._stops for index in self._around(stop)}
        counts: Counter[Hashable] = Counter()
        runs: dict[int, set[Hashable]] = {}
        for indices in _on_each_wire(self._gates).values():
            unitaries = [self._gates[index].unitary for index in indices]
            counts.update(unitaries)
            names = [None, *map(_kind, unitaries), None]
            triples = list(zip(names, names[1:], names[2:], strict=False))
            counts.update(triples)
            for position, index in enumerate(indices):
                if index in wanted:
                    runs.setdefault(index, set()).update(triples[max(position - 1, 0) : position + 2])
        return counts, runs


def _is_universal(gate: Gate) -> bool:
    return len(gate.unitary.parameters) >= 3 and len(gate.qubits) == 1


@lru_cache(maxsize=1 << 12)
def _kind(unitary: Unitary) -> Hashable:
    """Angles that are no multiple of π/2 are all alike, since each of them is rare."""
    turns = [angle * 2 / math.pi for angle in unitary.parameters]
    return unitary.name, tuple(round(each) if abs(each - round(each)) < 1e-9 else None for each in turns)


def witness_of(problem: Problem, residue: Residue, before: Sequence[Gate], context: EngineContext) -> Witness | None:
    """An input that shows a residue which stands after the first circuit's gates `before`.

    The two results overlap by the residue's mean value.
    """
    if residue.strength == 0:
        return Witness(similarity=0.0)
    try:
        matrix, wires = residue.matrix(), residue.wires
    except TooWide:
        return None
    cone = past_cone(before, wires)
    reached, is_measured = wires_of(cone).union(wires), bool(problem.measured)
    inputs = [wire for wire in problem.inputs if wire in reached]
    can_prepare = len(inputs) == len(reached)
    is_easy = len(reached) <= _RUN_WIRES or len(cone) <= 4 * len(reached) or all(map(is_clifford, cone))
    with suppress(BeyondEngine):
        for witness in islice(plain_inputs(inputs), _TRIED_INPUTS if is_easy or not can_prepare else 0):
            engine = state_after([*witness.preparation, *cone], context)
            similarity = abs(np.trace(engine.reduced_state(wires) @ matrix))
            if _shows(similarity + 2 * engine.error, residue.doubt):
                return Witness(witness.states, (), round(float(similarity), 12), is_measured)
    if not can_prepare:
        return None
    similarity, states = _worst_state(matrix, wires)
    if not _shows(similarity, residue.doubt):
        return None
    return Witness(states, tuple(inverse_of(cone)), round(similarity, 12), is_measured)


def is_unseen_from_zero(residue: Residue, before: Sequence[Gate], context: EngineContext) -> bool:
    """Whether the state that reaches a residue from |0…0> is one that it leaves alone."""
    with suppress(TooWide, BeyondEngine):
        engine = state_after(past_cone(before, residue.wires), context)
        similarity = abs(np.trace(engine.reduced_state(residue.wires) @ residue.matrix()))
        return bool(np.sqrt(2 * max(0.0, 1 - similarity)) + 2 * engine.error + residue.doubt <= TOLERANCE)
    return False


def _shows(similarity: float, noise: float) -> bool:
    return bool(np.sqrt(2 * max(0.0, 1 - similarity)) > TOLERANCE / 2 + noise)


def _worst_state(matrix: Matrix, wires: list[int]) -> tuple[float, dict[int, str]]:
    """The product state, among some that are tried, that a matrix changes most, after its overlap with its image."""
    if len(STATE_NAMES) ** len(wires) <= _TRIED_STATES:
        tried = [Witness(dict(zip(wires, names, strict=True))) for names in product(STATE_NAMES, repeat=len(wires))]
    else:
        tried = list(islice(plain_inputs(wires), _TRIED_STATES))
    states = [evolved(basis_state(len(wires)), each.preparation, wires) for each in tried]
    overlaps = [abs(complex(np.vdot(state, matrix @ state))) for state in states]
    best = int(np.round(overlaps, 12).argmin())
    return overlaps[best], {wire: name for wire, name in tried[best].states.items() if name != "0"}
