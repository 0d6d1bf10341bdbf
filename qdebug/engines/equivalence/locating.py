"""The few gates at which two circuits part."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

import numpy as np

from qdebug.engines.equivalence.blocks import matrix_on
from qdebug.engines.equivalence.factors import MOST_LEGS
from qdebug.engines.equivalence.problem import Edit, Place, Problem
from qdebug.engines.equivalence.residue import Residue, TooWide
from qdebug.engines.equivalence.sweep import same_gate
from qdebug.language.gates.equality import distance
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import Matrix

# A residue is followed until it has spread to this many more legs than it started with, or for this many gates.
_SPREAD, _MOST_STEPS = 4, 20_000
_EDITED_WIRES = 3
_LIKELIEST = ("remove", "change", "insert", "replace")
_MOST_KINDS, _LONGEST_RUN = 40, 6


def unlike_middles(problem: Problem) -> tuple[range, range]:
    """The gates of each circuit that are left when those that both start with, and both end with, are taken away."""
    first, second = problem.first, problem.second
    start = _alike(zip(first, second, strict=False), dict(problem.initial))
    end = _alike(zip(reversed(first[start:]), reversed(second[start:]), strict=False), dict(problem.final))
    return range(start, len(first) - end), range(start, len(second) - end)


def _alike(pairs: Iterator[tuple[Gate, Gate]], order: dict[int, int]) -> int:
    count = 0
    for one, other in pairs:
        if not (all(wire in order for wire in one.qubits) and same_gate(one.on(order), other)):
            break
        count += 1
    return count


@dataclass(frozen=True)
class Stop:
    """A residue at some point of a circuit. `before` and `after` are the nearest gates on its wires."""

    residue: Residue
    before: int | None
    after: int | None


class Track:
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
        stops = [Stop(each, *pair) for each, pair in zip(residues, around, strict=True) if each is not None]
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

    def behind(self, stop: Stop) -> frozenset[int]:
        """The gates that run before a stop, which need not be all with a lower index."""
        if stop.before is not None and stop.before not in self._behind:
            return self._behind.union(range(stop.before + 1))
        if stop.after is not None and stop.after in self._behind:
            return frozenset(index for index in self._behind if index < stop.after)
        return self._behind

    def place(self) -> Place:
        """Where one edit mends the circuit. Of several such places, the one that looks least like the rest of it."""
        edits = dict.fromkeys(edit for stop in self._stops for edit in self._edits(stop))
        if not edits:
            return Place(self._narrowest_run())
        edit, gates = min(edits, key=lambda each: (self._commonness(each[1]), _LIKELIEST.index(each[0])))
        return Place(gates, edit, tuple(sorted({others[0] for _, others in edits} - set(gates))))

    def _narrowest_run(self) -> tuple[int, ...]:
        """The gates round the first stops in a row at which the residue is narrowest."""
        if self.narrowest is None:
            return ()
        wires, start = self.narrowest.residue.wires, self._stops.index(self.narrowest)
        run = list(takewhile(lambda stop: stop.residue.wires == wires, self._stops[start : start + _LONGEST_RUN]))
        return tuple(sorted({index for stop in run for index in self._around(stop)}))

    def _around(self, stop: Stop) -> tuple[int, ...]:
        return tuple(sorted(index for index in (stop.before, stop.after) if index is not None))

    def _edits(self, stop: Stop) -> Iterator[tuple[Edit, tuple[int, ...]]]:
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
        """On the states that can occur: a residue is zero where an ancilla is not as it should be."""
        return distance(extra, matrix @ extra.conj().T @ extra) <= self._close

    def _is_other_angle(self, extra: Matrix, gate: Gate, matrix: Matrix) -> bool:
        count = len(gate.unitary.parameters)
        if count >= 3 and not gate.controls:
            return True
        is_rotation = count > 0 and distance(matrix, np.eye(len(matrix), dtype=np.complex128)) > self._close
        return is_rotation and bool(np.abs(extra @ matrix - matrix @ extra).max() <= self._close)

    @cached_property
    def _kinds(self) -> dict[int, list[Gate]]:
        """One of each kind of gate that the circuit uses, by their widths."""
        examples = {(gate.unitary.name, gate.unitary.powers, len(gate.controls)): gate for gate in self._gates}
        kinds: dict[int, list[Gate]] = {}
        for gate in list(examples.values())[:_MOST_KINDS]:
            kinds.setdefault(len(gate.qubits), []).append(gate)
        return kinds

    def _commonness(self, indices: tuple[int, ...]) -> int:
        """How often the circuit has the rarest run of neighbours that the edit would break up."""
        counts, runs = self._runs
        return min((counts[run] for run in set.intersection(*(runs.get(k, set()) for k in indices))), default=1 << 30)

    @cached_property
    def _runs(self) -> tuple[Counter[Hashable], dict[int, set[Hashable]]]:
        """How often each run of three gates stands on a wire, and the runs that each gate is part of."""
        on_wire: dict[int, list[int]] = {}
        for index, gate in enumerate(self._gates):
            for wire in gate.controls + gate.targets:
                on_wire.setdefault(wire, []).append(index)
        wanted = {index for stop in self._stops for index in self._around(stop)}
        counts: Counter[Hashable] = Counter()
        runs: dict[int, set[Hashable]] = {}
        for indices in on_wire.values():
            names = [None, *(self._gates[index].unitary for index in indices), None]
            triples = list(zip(names, names[1:], names[2:], strict=False))
            counts.update(triples)
            for position, index in enumerate(indices):
                if index in wanted:
                    runs.setdefault(index, set()).update(triples[max(position - 1, 0) : position + 2])
        return counts, runs
