"""Whether two programs do the same, whatever their layouts, and if not, where they part."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from qdebug.comparison import vectors
from qdebug.comparison.ensembles import Ending, Ensemble, Side, ensemble, final_qubit, side_of
from qdebug.comparison.findings import side_by_side
from qdebug.comparison.layouts import TOLERANCE, Layout, LayoutSearch, difference, inverse, key_difference, reordered
from qdebug.comparison.regions import Run, product_state, random_qubits, regions
from qdebug.comparison.results import Comparison, Divergence, LaneResult
from qdebug.comparison.vectors import Vector
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Collapse, Event, GateEvent
from qdebug.sdks.reading.listing import is_from_cirq

_SCRATCH_STATES = 16


def compare_programs(
    programs: Sequence[Program], options: Sequence[Options], *, unitary: bool = False, same_layout: bool = False
) -> Comparison:
    """Raises `LimitError` where it cannot tell."""
    first, second = (side_of(program, each) for program, each in zip(programs, options, strict=True))
    result = _Pair(first, second, options[0], unitary, same_layout).result()
    if result.diverged and is_from_cirq(first.program) != is_from_cirq(second.program) and first.bits and second.bits:
        # Cirq's first measured qubit is a key's highest bit, and people list the qubits either way round.
        sides = [side.with_registers_reversed() if is_from_cirq(side.program) else side for side in (first, second)]
        turned = _Pair(sides[0], sides[1], options[0], unitary, same_layout).result()
        if (turned.ok, turned.lanes[0].similarity or 0) > (False, result.lanes[0].similarity or 0):
            result = replace(turned, notes=(*turned.notes, "each Cirq key's first qubit is taken as bit 0"))
    return replace(result, warnings=tuple(warning for program in programs for warning in program.warnings))


class _Pair:
    def __init__(self, first: Side, second: Side, options: Options, unitary: bool, same_layout: bool) -> None:
        self.unitary, self.same_layout, self.options = unitary, same_layout, options
        self.notes: list[str] = []
        for side in (first, second):
            if unitary and not side.is_static:
                problem = f"`{side.program.source.name}` measures or resets before its end, so it has no operator"
                raise InputError("not-unitary", problem, help="compare without --unitary")
        if bool(first.bits) != bool(second.bits):
            self.notes.append("only one of the programs measures, so just their states are compared")
            first, second = first.without_bits(), second.without_bits()
        # Two programs on the same qubits keep their numbering, also where one of them leaves a qubit alone.
        shared = tuple(sorted({*first.qubits, *second.qubits}))
        if same_layout or len(shared) <= min(len(first.table), len(second.table), len(first.qubits) + 2):
            first, second = replace(first, qubits=shared), replace(second, qubits=shared)
        self.sides, self.width = (first, second), max(len(first.qubits), len(second.qubits))
        self.bits = _matching_bits(first, second)
        self.final = [
            (a, b)
            for one, other in self.bits
            if (a := final_qubit(first, one)) is not None and (b := final_qubit(second, other)) is not None
        ]
        self.known = [pair for pair in self.bits if None in map(final_qubit, self.sides, pair)]
        self._require_room()

    def _require_room(self) -> None:
        states = _SCRATCH_STATES
        for k, side in enumerate(self.sides):
            splits = (sum(isinstance(end.bits.get(bit[k]), Collapse) for bit in self.known) for end in side.endings)
            states += 3 * sum(1 << count for count in splits)
        if 16 * states << self.width > self.options.limits.max_memory:
            raise self.options.limits.exceeded("max_memory", f"the programs' states of {self.width} qubits do not fit")

    def result(self) -> Comparison:
        start = vectors.basis_state(self.width)
        if self.unitary:
            start = product_state(random_qubits(1, 0) * self.width)
        ensembles = self._ensembles(start)
        search = self._search(ensembles)
        layouts = self._operator_layouts(search) if self.unitary else search.matches()
        is_comparable = len(self.sides[0].bits) == len(self.sides[1].bits) and not self._measures_other_qubits()
        layout = next(layouts, None) if is_comparable else None
        if layout is None:
            return self._diverged(ensembles, start, search.nearest())
        phases_only = not self.unitary and difference(*ensembles, layout, measured=False)[0] > TOLERANCE
        if phases_only:
            self.notes.append("the states differ, but only by phases that the final measurements erase")
        similarity = difference(*ensembles, layout, measured=True)[1]
        lanes = [LaneResult(side.program.source.name, "agree", similarity) for side in self.sides]
        return self._comparison(lanes, layout, phases_only)

    def _measures_other_qubits(self) -> bool:
        return self.same_layout and any(a != b for a, b in self.final)

    def _ensembles(self, start: Vector) -> tuple[Ensemble, Ensemble]:
        first, second = (
            ensemble(side, start, [pair[k] for pair in self.known], [pair[k] for pair in self.final])
            for k, side in enumerate(self.sides)
        )
        return first, second

    def _search(self, ensembles: tuple[Ensemble, Ensemble]) -> LayoutSearch:
        identity = tuple(range(self.width))
        return LayoutSearch(*ensembles, dict(enumerate(identity) if self.same_layout else self.final), identity)

    def _operator_layouts(self, search: LayoutSearch) -> Iterator[Layout]:
        """An input with every qubit in one state needs no initial layout, so it shows the possible final ones."""
        yield from filter(self._is_same_operator, search.matches(one_of_each_kind=False))
        if len(self.sides[0].qubits) != len(self.sides[1].qubits):
            # The wider program may count on its extra qubits being |0>.
            from_zero = self._search(self._ensembles(vectors.basis_state(self.width)))
            yield from filter(self._is_same_operator, from_zero.matches(one_of_each_kind=False))

    def _is_same_operator(self, layout: Layout) -> bool:
        """Runs the narrower on a random product state and the other backwards, which must give that state's qubits."""
        narrow, wide = sorted(self.sides, key=lambda side: len(side.qubits))
        factors = random_qubits(len(narrow.qubits), self.options.seed + 4)
        factors += [vectors.basis_state(1)] * (self.width - len(factors))
        output = narrow.state(narrow.endings[0], product_state(factors))
        gates = [step.event.gate.on(wide.places) for step in wide.endings[0].steps if isinstance(step.event, GateEvent)]
        moved = reordered(output, inverse(layout) if narrow is self.sides[0] else layout)
        undone = vectors.after(moved, [gate.inverse() for gate in reversed(gates)])
        if not self.same_layout:
            blocks = [vectors.rows(undone, [qubit]) for qubit in range(self.width)]
            factors = [factors[int(np.argmax(np.linalg.norm(np.conj(factors) @ block, axis=1)))] for block in blocks]
        return vectors.distance(undone, product_state(factors)) <= TOLERANCE

    def _diverged(self, ensembles: tuple[Ensemble, Ensemble], start: Vector, layout: Layout) -> Comparison:
        first, second = ensembles
        distance, similarity = difference(first, second, layout, measured=not self.unitary)
        keys = [key for key in first.states if key in second.states] or list(first.states)
        key = max(keys, key=lambda key: round(key_difference(first, second, layout, True, key)[0], 12))
        endings = [first.endings[key], second.endings.get(key, self.sides[1].endings[0])]
        values = [{pair[k]: value for pair, value in zip(self.known, key, strict=True)} for k in (0, 1)]
        endings = [ending.with_outcomes(each) for ending, each in zip(endings, values, strict=True)]
        runs = [Run(ending.steps, side.places) for ending, side in zip(endings, self.sides, strict=True)]
        found = Divergence("programs-differ", self._explanation(distance))
        if len(first.states[key]) == 1 == len(second.states.get(key, ())) and distance > TOLERANCE:
            states = (
                vectors.normalised(first.states[key][0]),
                reordered(vectors.normalised(second.states[key][0]), layout),
            )
            names = [self._name(0, place) or "(spare)" for place in reversed(range(self.width))]
            found = replace(found, qubits=tuple(names), amplitudes=side_by_side(*states))
        found = replace(found, outcomes=tuple(values[0].items()))
        result = LaneResult("", "diverged", similarity, reason=found.explanation, divergence=found)
        places = zip(self.sides, endings, regions(runs[0], runs[1], start, layout, self.same_layout), strict=True)
        return self._comparison([_in_region(result, *each) for each in places], layout, phases_only=False)

    def _explanation(self, distance: float) -> str:
        one, other = (len(side.bits) for side in self.sides)
        if one != other:
            return f"they measure different numbers of bits, {one} and {other}"
        if self._measures_other_qubits() and distance <= TOLERANCE:
            return "they measure different qubits"
        what = "operators" if self.unitary else "results" if one else "states"
        how = (
            "" if self.same_layout else " in every order of their qubits" + " that their measurements allow" * bool(one)
        )
        return f"their {what} differ{how}"

    def _name(self, side: int, place: int) -> str | None:
        own = self.sides[side]
        return (
            own.table.name(own.qubits[place])
            if place < len(own.qubits) and own.qubits[place] < len(own.table)
            else None
        )

    def _comparison(self, lanes: list[LaneResult], layout: Layout, phases_only: bool) -> Comparison:
        names = [(self._name(0, place), self._name(1, image)) for place, image in enumerate(layout)]
        moves = {one: other for one, other in names if one and other}
        paths = max(len(side.endings) for side in self.sides)
        return Comparison(
            tuple(lanes), self.unitary, self.options.seed, paths, True, moves, phases_only, tuple(self.notes)
        )


def _matching_bits(first: Side, second: Side) -> list[tuple[str, str]]:
    """By name if the names match (`c[0]` is Cirq's `c_0`), else in order."""
    one, other = ({_plain_name(bit): bit for bit in side.bits} for side in (first, second))
    if one.keys() == other.keys() and len(one) == len(first.bits) == len(second.bits):
        return [(one[key], other[key]) for key in one]
    return list(zip(first.bits, second.bits, strict=False))


def _plain_name(bit: str) -> str:
    return re.sub(r"(_0)+$", "", re.sub(r"\[(\d+)\]$", r"_\1", bit))


def _in_region(result: LaneResult, side: Side, ending: Ending, region: range) -> LaneResult:
    """An empty region is shown by what follows it: a step, a final measurement, or else the last statement."""
    final = sorted((each for each in ending.bits.values() if isinstance(each, Collapse)), key=lambda each: each.number)
    events: list[Event] = [*(step.event for step in ending.steps), *final]
    chosen = events[region.start : max(region.stop, region.start + 1)] or events[-1:]
    result = replace(result, name=side.program.source.name)
    if not chosen:
        return result
    spans = chosen[0].statement.span, chosen[-1].statement.span
    return replace(result, span=spans[0], last_span=spans[1], calls=tuple(chosen[0].frame.calls()))
