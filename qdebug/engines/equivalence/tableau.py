"""Two Clifford circuits, compared by the Pauli operators that fix their results."""

from __future__ import annotations

import random
from collections.abc import Sequence
from itertools import cycle, islice

from qdebug.engines.equivalence.problem import STATE_NAMES, Equivalence, Problem, Witness
from qdebug.engines.equivalence.simulation import plain_inputs
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.engines.pauli_images import Pauli, is_clifford
from qdebug.engines.stabilizer.engine import StabilizerEngine
from qdebug.language.gates.gate import Gate, wires_of
from qdebug.language.gates.table import standard_gate

_TRIED_INPUTS = 200
_EIGENSTATES = {(0, 0): STATE_NAMES, (0, 1): ("0", "1"), (1, 0): ("+", "-"), (1, 1): ("+i", "-i")}


def by_tableau(problem: Problem, context: EngineContext) -> Equivalence | None:
    """None unless every gate is a Clifford gate."""
    if not all(is_clifford(gate) for gates in (problem.first, problem.second) for gate in gates):
        return None
    try:
        return _CliffordComparison(problem, context).result()
    except BeyondEngine:
        return None


class _CliffordComparison:
    """Each input starts as half of a Bell pair, so that one state stands for all inputs."""

    def __init__(self, problem: Problem, context: EngineContext) -> None:
        self._problem, self._context = problem, EngineContext(context.limits, advance=lambda _: context.advance(0))
        same = {wire: wire for wire in problem.initial}
        self._sides = (problem.first, same, same), (problem.second, problem.initial, problem.final)
        self._touched = wires_of(problem.first), wires_of(problem.second)
        spare = 1 + max(
            (*same, *self._touched[0], *self._touched[1], *problem.initial.values(), *problem.final.values()), default=0
        )
        self._partners = {wire: spare + place for place, wire in enumerate(problem.inputs)}
        self._spare = spare + len(self._partners)
        self._engines = [self._run(side) for side in (0, 1)]

    def result(self) -> Equivalence:
        partners = list(self._partners.values())
        if self._are_equal(self._engines, partners, measured=False):
            return Equivalence("equal", "tableau")
        if self._are_equal(self._engines, partners, measured=True):
            return Equivalence("equal", "tableau", phases_only=True)
        return Equivalence("different", "tableau", witness=self._witness(partners))

    def _run(self, side: int) -> StabilizerEngine:
        gates, starts, _ = self._sides[side]
        engine = StabilizerEngine(self._context)
        engine.apply([standard_gate("h", partner) for partner in self._partners.values()])
        engine.apply([standard_gate("cx", partner, starts[wire]) for wire, partner in self._partners.items()])
        engine.apply(gates)
        return engine

    def _stabilizers(self, engine: StabilizerEngine, side: int, partners: list[int], measured: bool) -> list[Pauli]:
        ends = self._sides[side][2]
        if measured:
            engine = engine.copy()
            engine.apply([standard_gate("cx", ends[w], self._spare + k) for k, w in enumerate(self._problem.measured)])
        return engine.stabilizers([*partners, *(ends[wire] for wire in sorted(ends.keys() - self._problem.discarded))])

    def _are_equal(self, engines: Sequence[StabilizerEngine], partners: list[int], measured: bool) -> bool:
        for engine, touched, (_, starts, ends) in zip(engines, self._touched, self._sides, strict=True):
            ancillas = touched.union(starts.values()) - set(ends.values())
            if engine.probability(dict.fromkeys(ancillas, 0)) < 1:
                return False
        one, other = (self._stabilizers(engine, side, partners, measured) for side, engine in enumerate(engines))
        return one == other

    def _witness(self, partners: list[int]) -> Witness | None:
        """After the plainest inputs, eigenstates of the operators that only one of the circuits keeps."""
        one, other = (set(self._stabilizers(e, side, partners, True)) for side, e in enumerate(self._engines))
        chance, inputs = random.Random(0), self._problem.inputs
        tried = list(islice(plain_inputs(inputs), 3))
        if plain := self._first_that_shows(tried):
            return plain
        tried.clear()
        for pauli in islice(cycle(sorted(one ^ other) or [Pauli(0, 0)]), _TRIED_INPUTS if inputs else 0):
            choices = [_EIGENSTATES[pauli.x >> place & 1, pauli.z >> place & 1] for place in range(len(inputs))]
            if len(tried) < _TRIED_INPUTS // 10:
                # Inputs that the operator leaves alone may stay |0>, which is easier to read.
                choices = [own if len(own) == 2 else ("0",) for own in choices]
            states = zip(inputs, map(chance.choice, choices), strict=True)
            tried.append(Witness({wire: state for wire, state in states if state != "0"}))
        return self._first_that_shows(tried)

    def _first_that_shows(self, tried: list[Witness]) -> Witness | None:
        return next((witness for witness in tried if not self._are_equal(self._given(witness), [], True)), None)

    def _given(self, witness: Witness) -> list[StabilizerEngine]:
        """The results for one input. Finding a partner in the conjugate of a state puts its input into that state."""
        gates: list[Gate] = [gate.on(self._partners) for gate in reversed(witness.preparation)]
        engines = [engine.copy() for engine in self._engines]
        for engine in engines:
            engine.apply(gates)
            for partner in self._partners.values():
                engine.project(partner, 0)
        return engines
