"""Two flat programs as one problem about gates alone.

A measurement before the end becomes a CX onto a record: a wire of its own, which is measured at the end. A condition
becomes a control on records, and a reset a swap with a wire that is then thrown away. The records of the two programs
are paired by the bits that they go into.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from qdebug.comparison.pairs.matching import Matching, QubitOrder
from qdebug.comparison.pairs.sides import FlatProgram
from qdebug.engines.equivalence.problem import Problem
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.circuit import (
    Apply,
    Bit,
    BitCondition,
    Branch,
    FlatMeasure,
    FlatReset,
    Instruction,
    Store,
    used_bits,
)


@dataclass(frozen=True)
class Deferred:
    """The gates of both programs, and in `origins` the instruction behind each. `final` pairs their last measurements.

    `reset_first` has the qubits that each resets before any use, with whether it does so on every path.
    """

    gates: tuple[list[Gate], list[Gate]]
    origins: tuple[list[Instruction], list[Instruction]]
    final: list[tuple[FlatMeasure, FlatMeasure]]
    records: frozenset[int]
    discarded: frozenset[int]
    reset_first: tuple[dict[int, bool], dict[int, bool]]

    def resets_alike(self, order: QubitOrder) -> bool:
        """Whether both reset the same qubits at their start. If not, they can agree only where those are |0>."""
        ours, theirs = self.reset_first
        return all(ours.get(one) == theirs.get(other) in (None, True) for one, other in order.initial.items())

    def problem(self, order: QubitOrder) -> Problem:
        """What to prove. If the first program is routed too, swaps bring its qubits back to where they began."""
        strays, homes = order.final.keys() - order.initial.keys(), order.initial.keys() - order.final.keys()
        moves = dict(zip(sorted(strays), sorted(homes), strict=True))
        first = [*self.gates[0], *(standard_gate("swap", *pair) for pair in moves.items())]
        same = {wire: wire for wire in self.records}
        final = {moves.get(qubit, qubit): other for qubit, other in order.final.items()} | same
        measured = self.records.union(moves.get(one.qubit, one.qubit) for one, _ in self.final)
        ours, theirs = self.reset_first
        clean = self.records.union(one for one, other in order.initial.items() if one in ours or other in theirs)
        return Problem(first, self.gates[1], {**order.initial, **same}, final, clean, measured, self.discarded)


def deferred(flats: Sequence[FlatProgram], matching: Matching, ignores_final: bool) -> Deferred:
    """With `ignores_final`, a measurement that nothing follows or reads is left out."""
    unread = [_last_and_unread(flat) for flat in flats]
    values = [(flats[0].results[one].value, flats[1].results[other].value) for one, other in matching]
    final = [
        (one, other)
        for one, other in values
        if isinstance(one, FlatMeasure)
        and isinstance(other, FlatMeasure)
        and id(one) in unread[0]
        and id(other) in unread[1]
    ]
    wires = _RecordWires(2 * max(len(flat.table) for flat in flats))
    writers = []
    for side, flat in enumerate(flats):
        skipped = unread[side] if ignores_final else {id(pair[side]) for pair in final}
        writer = _Deferrer(wires, skipped, {id(pair[side]): k for k, pair in enumerate(values)})
        for k, pair in enumerate(values):
            own, other = pair[side], pair[1 - side]
            if isinstance(other, FlatMeasure) and not isinstance(own, FlatMeasure) and own:
                writer.add(standard_gate("x", wires.of(("result", k))), flat.body[0] if flat.body else other)
        writer.write(flat.body, {})
        writers.append(writer)
    first, second = writers
    discarded = frozenset(wire for key, wire in wires.by_key.items() if key[0] != "result")
    records = frozenset(wires.by_key.values())
    gates, origins = (first.gates, second.gates), (first.origins, second.origins)
    return Deferred(gates, origins, final, records, discarded, (first.reset_first, second.reset_first))


def _last_and_unread(flat: FlatProgram) -> set[int]:
    """The identities of the measurements that are last on their qubits, and that no later condition reads."""
    found, read = set(), set[Bit]()
    for each in reversed(flat.body):
        if isinstance(each, Branch):
            read.update(used_bits([each]))
        elif isinstance(each, FlatMeasure) and flat.last_on[each.qubit] is each and each.bit not in read:
            found.add(id(each))
    return found


class _RecordWires:
    """Numbers the added wires, alike in both programs."""

    def __init__(self, first: int) -> None:
        self.by_key: dict[tuple[Hashable, ...], int] = {}
        self._first = first

    def of(self, key: tuple[Hashable, ...]) -> int:
        return self.by_key.setdefault(key, self._first + len(self.by_key))


class _Deferrer:
    """Turns one program into gates.

    `skipped` has the `id` of each measurement to leave out, and `results` the number of the result that one gives.
    """

    def __init__(self, records: _RecordWires, skipped: set[int], results: Mapping[int, int]) -> None:
        self.gates: list[Gate] = []
        self.origins: list[Instruction] = []
        self.reset_first: dict[int, bool] = {}
        self._records, self._skipped, self._results = records, skipped, results
        self._wires: dict[Bit, int] = {}
        self._constants: dict[Bit, int] = {}
        self._counts: Counter[Hashable] = Counter()
        self._flags: set[int] = set()
        # For each qubit that has been used: the record of its latest instruction, if that was a measurement.
        self._latest: dict[int, int | None] = {}

    def add(self, gate: Gate, origin: Instruction, controls: Mapping[int, int] | None = None) -> None:
        if controls:
            negated = tuple(wire for wire, value in controls.items() if not value)
            gate = Gate(gate.unitary, gate.targets, (*controls, *gate.controls), negated + gate.negated).with_target()
        self.gates.append(gate)
        self.origins.append(origin)

    def write(self, body: Iterable[Instruction], controls: Mapping[int, int]) -> None:
        for each in body:
            if isinstance(each, Apply):
                for gate in each.gates:
                    if gate.qubits or controls:
                        self.add(gate, each, controls)
                for qubit in each.qubits:
                    self._latest[qubit] = None
            elif isinstance(each, FlatMeasure) and id(each) not in self._skipped:
                self._measure(each)
            elif isinstance(each, FlatReset) and each.qubit in self._latest:
                self.add(
                    standard_gate("swap", each.qubit, self._fresh("reset", self._latest[each.qubit])), each, controls
                )
                self._latest[each.qubit] = None
            elif isinstance(each, FlatReset):
                self.reset_first[each.qubit] = self.reset_first.get(each.qubit, False) or not controls
            elif isinstance(each, Store):
                self._wires.pop(each.bit, None)
                self._constants[each.bit] = each.value
            elif isinstance(each, Branch):
                self._branch(each, controls)

    def _fresh(self, *kind: Hashable) -> int:
        self._counts[kind] += 1
        return self._records.of((*kind, self._counts[kind]))

    def _measure(self, measure: FlatMeasure) -> None:
        if id(measure) in self._results:
            wire = self._records.of(("result", self._results[id(measure)]))
        elif measure.bit:
            wire = self._fresh("measure", measure.bit.register.name, measure.bit.place)
        else:
            name, index = (measure.event and measure.event.bit) or ("", 0)
            wire = self._fresh("measure", name, index or 0)
        self.add(standard_gate("cx", measure.qubit, wire), measure)
        self._latest[measure.qubit] = wire
        if measure.bit:
            self._wires[measure.bit] = wire

    def _branch(self, branch: Branch, controls: Mapping[int, int]) -> None:
        known = {bit: self._constants.get(bit, 0) for bit in branch.condition.bits if bit not in self._wires}
        condition = branch.condition.given(known)
        if condition.constant is not None:
            self.write(branch.body if condition.constant else branch.otherwise, controls)
            return
        wire, wanted = self._control(condition, branch)
        for body, value in ((branch.body, wanted), (branch.otherwise, 1 - wanted)):
            if controls.get(wire, value) == value:
                self.write(body, {**controls, wire: value})

    def _control(self, condition: BitCondition, branch: Branch) -> tuple[int, int]:
        """A wire, and its value where the condition holds. A condition on several bits is computed into a flag."""
        patterns = [sorted((self._wires[bit], value) for bit, value in each.items()) for each in condition.patterns]
        if len(patterns) == 1 == len(patterns[0]):
            wire, value = patterns[0][0]
            return wire, value ^ condition.negated
        flag = self._records.of(("flag", frozenset(map(tuple, patterns))))
        if flag not in self._flags:
            self._flags.add(flag)
            for pattern in sorted(patterns):
                self.add(standard_gate("x", flag), branch, dict(pattern))
        return flag, int(not condition.negated)
