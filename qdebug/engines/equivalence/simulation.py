"""Deciding by running both circuits: exact where their states fit, and a way to find a difference where they do not."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from qdebug.engines.choice import create_engine
from qdebug.engines.equivalence.problem import (
    STATE_NAMES,
    TOLERANCE,
    Equivalence,
    Problem,
    Side,
    Witness,
    past_cone,
)
from qdebug.engines.frame.engine import StabilizerEngine
from qdebug.engines.interface import BeyondEngine, Engine, EngineContext
from qdebug.engines.pauli_images import Pauli, is_clifford
from qdebug.language.gates.gate import Gate, inverse_of, wires_of
from qdebug.language.gates.kernel import Wires, evolved, weights
from qdebug.language.gates.masks import union_of
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate

# Up to this many inputs, every basis state is run. Beyond, a few random states stand in for them.
_ALL_INPUTS, _RANDOM_INPUTS = 5, 2
_POWER_STEPS = 3
_STATES_AT_ONCE = 8
_TRIED_INPUTS = 24
_DENSE_WIRES = 18
_SEARCHED_INPUTS = 3
_LISTED_OUTCOMES = 1 << 12

_TRIED_EIGENSTATES = 200
_EIGENSTATES = {(0, 0): STATE_NAMES, (0, 1): ("0", "1"), (1, 0): ("+", "-"), (1, 1): ("+i", "-i")}


def plain_inputs(wires: Sequence[int]) -> Iterator[Witness]:
    """Product states without end, the easiest to read first."""
    yield Witness()
    if not wires:
        return
    chance = random.Random(0)
    if len(wires) <= _ALL_INPUTS:
        yield from (Witness({wire: "1"}) for wire in wires)
    yield Witness(dict.fromkeys(wires, "1"))
    yield Witness(dict.fromkeys(wires, "+"))
    while True:
        yield Witness({wire: state for wire in wires if (state := chance.choice(STATE_NAMES)) != "0"})


def state_after(gates: Sequence[Gate], context: EngineContext) -> Engine:
    """Runs gates from |0…0>, or raises `BeyondEngine`.

    It avoids decision diagrams, whose gates cannot be interrupted.
    """
    context.advance(0)
    is_easy = len(wires_of(gates)) <= _DENSE_WIRES or all(map(is_clifford, gates))
    engine = create_engine("auto" if is_easy else "mps", context)
    engine.apply([gate.with_target() for gate in gates if gate.qubits])
    return engine


class DenseComparison:
    """Runs both circuits on whole state vectors."""

    def __init__(self, problem: Problem, sides: tuple[Side, Side], context: EngineContext) -> None:
        self._problem, self._sides, self._context = problem, sides, context
        self._inputs = problem.inputs
        self._outputs = sorted(problem.final, key=lambda wire: wire in problem.measured)
        self._outcomes = 1 << len(problem.measured)
        self.width = max(len(side.wires) for side in sides)
        self._columns = 1 << len(self._inputs) if len(self._inputs) <= _ALL_INPUTS else _RANDOM_INPUTS

    @property
    def work(self) -> int:
        """About how many amplitudes it would update."""
        return self._columns * sum(len(side.gates) + 1 for side in self._sides) << self.width

    @property
    def fits(self) -> bool:
        return 16 * _STATES_AT_ONCE * self._columns << self.width <= self._context.limits.max_memory

    def result(self) -> Equivalence:
        size = 1 << len(self._inputs)
        if self._columns == size:
            states = np.eye(size, dtype=np.complex128)
        else:
            states = np.random.default_rng(0).normal(size=(size, 2 * self._columns)).view(np.complex128)
            states /= np.sqrt(weights(states))
        (one, lost), (other, also_lost) = (self._run(side, states) for side in self._sides)
        phases = self._phases(one, other, self._outcomes)
        gap = max(self._gap(one, other, phases), lost, also_lost)
        # A difference on a few basis states is faint in a random one, so the state is turned towards it.
        for _ in range(_POWER_STEPS if self._columns < size else 0):
            if gap > TOLERANCE or gap * math.sqrt(size) * 100 < TOLERANCE:
                break
            states = self._worst_input(states, one, other, phases)
            (one, lost), (other, also_lost) = (self._run(side, states) for side in self._sides)
            gap = max(self._gap(one, other, phases), lost, also_lost)
        if gap > TOLERANCE:
            return Equivalence("different", "state vectors", witness=self._witness(states, other - phases * one))
        phases_only = self._gap(one, other, self._phases(one, other, 1)) > TOLERANCE
        return Equivalence("equal", "state vectors", error=gap, phases_only=phases_only)

    def _run(self, side: Side, states: Matrix, is_forward: bool = True) -> tuple[Matrix, float]:
        """The part of each result in which the ancillas are |0>, and the largest norm of the rest."""
        wires, columns = Wires(side.wires), states.shape[1]
        inputs, outputs = [side.starts[w] for w in self._inputs], [side.ends[w] for w in self._outputs]
        gates = side.gates
        if not is_forward:
            inputs, outputs, gates = outputs, inputs, inverse_of(gates)
        parts = np.zeros((len(states), wires.size // len(states), columns), dtype=np.complex128)
        parts[:, 0] = states
        batch = wires.joined(parts, inputs)
        for gate in gates:
            self._context.advance(0)
            wires.apply(batch, gate)
        parts = wires.split(batch, outputs)
        return parts[:, 0], math.sqrt(weights(parts[:, 1:]).max()) if parts.shape[1] > 1 else 0.0

    def _phases(self, one: Matrix, other: Matrix, outcomes: int) -> Matrix:
        """For each row, the phase of its outcome that brings the first results closest to the second."""
        overlaps = (one.conj() * other).reshape(outcomes, -1).sum(axis=1)
        return np.repeat(np.exp(1j * np.angle(overlaps)), len(one) // outcomes)[:, None]

    def _gap(self, one: Matrix, other: Matrix, phases: Matrix) -> float:
        return math.sqrt(weights(other - phases * one).max())

    def _worst_input(self, states: Matrix, one: Matrix, other: Matrix, phases: Matrix) -> Matrix:
        """One step of the power method for the difference, of which what the ancillas lose is a part."""
        first, second = self._sides
        difference = other - phases * one
        turned = self._run(second, difference, False)[0] - self._run(first, phases.conj() * difference, False)[0]
        for side, result in ((first, one), (second, other)):
            if len(side.wires) > len(self._outputs):
                turned += states - self._run(side, result, False)[0]
        return np.asarray(turned / np.sqrt(weights(turned)))

    def _witness(self, states: Matrix, difference: Matrix) -> Witness | None:
        """The first plain input that shows it. The basis state with the most weight in the worst state is one."""
        column = int(weights(difference).argmax())
        worst = self._run(self._sides[1], difference[:, [column]], False)[0]
        indices = dict.fromkeys(int(np.abs(each).argmax()) for each in (states[:, column], worst))
        basis = [Witness({wire: "1" for k, wire in enumerate(self._inputs) if index >> k & 1}) for index in indices]
        chance = random.Random(0)
        generic = [
            standard_gate("u", w, parameters=[round(chance.uniform(1, 2), 1) for _ in range(3)]) for w in self._inputs
        ]
        plain = list(islice(plain_inputs(self._inputs), _TRIED_INPUTS if self.width <= 14 else 3))
        for witness in (plain[0], *basis, *plain[1:], Witness({}, tuple(generic))):
            start = evolved(np.eye(1 << len(self._inputs), 1, dtype=np.complex128), witness.preparation, self._inputs)
            one, other = (self._run(side, start)[0] for side in self._sides)
            similarity = float(np.abs((one.conj() * other).reshape(self._outcomes, -1).sum(axis=1)).sum())
            if 1 - similarity > TOLERANCE**2 / 20:
                return replace(witness, similarity=round(similarity, 12))
        return None


def by_overlap(problem: Problem, sides: tuple[Side, Side], context: EngineContext) -> Equivalence | None:
    """Runs one circuit and then the other backwards.

    The problem must have no inputs, and states that an engine can hold.
    """
    first, second = sides
    spare = max(second.wires, default=0) + 1
    places = {wire: spare + wire for wire in first.wires} | {first.ends[w]: second.ends[w] for w in first.ends}
    try:
        engine = state_after(second.gates, context)
        if not problem.measured:
            return _undone(engine, first, places, second)
        if not _ancillas_are_clean(engine, second):
            return Equivalence("different", "simulation", witness=Witness())
        found = _undone(engine.copy(), first, places, second)
        if found and found.verdict == "equal":
            return found
        return _by_outcomes(problem, engine, sides, context)
    except BeyondEngine:
        return None


def _ancillas_are_clean(engine: Engine, side: Side) -> bool:
    if not side.ancillas:
        return True
    return 1 - engine.probability(dict.fromkeys(side.ancillas, 0)) <= (TOLERANCE + engine.error) ** 2


def _undone(engine: Engine, first: Side, places: dict[int, int], second: Side) -> Equivalence | None:
    engine.apply([gate.inverse().on(places) for gate in reversed(first.gates)])
    fidelity = min(1.0, engine.probability(dict.fromkeys([*places.values(), *second.wires], 0)))
    gap = math.sqrt(2 - 2 * math.sqrt(fidelity))
    if gap + engine.error <= TOLERANCE:
        return Equivalence("equal", "simulation", error=gap + engine.error)
    if gap - engine.error > TOLERANCE:
        return Equivalence("different", "simulation", witness=Witness(similarity=round(math.sqrt(fidelity), 12)))
    return None


def _by_outcomes(
    problem: Problem, engine: Engine, sides: tuple[Side, Side], context: EngineContext
) -> Equivalence | None:
    """`engine` holds the second circuit's state, which is not the first's."""
    engines = state_after(sides[0].gates, context), engine
    measured = sorted(problem.measured)
    one, other = (
        each.distribution([side.ends[wire] for wire in measured], _LISTED_OUTCOMES)
        for each, side in zip(engines, sides, strict=True)
    )
    if not _ancillas_are_clean(engines[0], sides[0]):
        return Equivalence("different", "simulation", witness=Witness())
    similarity = min(1.0, sum(math.sqrt(odds * other.get(outcome, 0.0)) for outcome, odds in one.items()))
    gap, error = math.sqrt(2 - 2 * similarity), engines[0].error + engine.error
    if gap - error > TOLERANCE:
        is_whole = len(measured) == len(problem.final)
        return Equivalence(
            "different", "simulation", witness=Witness(similarity=round(similarity, 12) if is_whole else None)
        )
    if gap + error <= TOLERANCE and len(measured) == len(problem.final):
        return Equivalence("equal", "simulation", error=gap + error, phases_only=True)
    return None


def by_single_wires(problem: Problem, sides: tuple[Side, Side], context: EngineContext) -> Equivalence | None:
    """Looks for an input and a wire that ends in another state. Only that wire's light cone is run."""
    widths = [_cone_widths(side) for side in sides]
    with suppress(BeyondEngine):
        for wire in sorted(
            problem.final.keys() - problem.discarded, key=lambda wire: widths[0][wire] + widths[1][wire]
        ):
            for witness in _varied_inputs(problem.inputs):
                states, error = [], 0.0
                for side in sides:
                    cone = past_cone(side.prepared(witness), [side.ends[wire]])
                    engine = state_after(cone, context)
                    states.append(engine.reduced_state([side.ends[wire]]))
                    error += 2 * engine.error
                difference = states[0] - states[1]
                seen = np.diag(difference) if wire in problem.measured else difference
                if np.abs(seen).max() - error > 2 * TOLERANCE:
                    return Equivalence("different", "simulation", witness=witness)
    return None


def _cone_widths(side: Side) -> dict[int, int]:
    """The number of wires that each result depends on."""
    sources = {wire: 1 << place for place, wire in enumerate(side.wires)}
    for gate in side.gates:
        sources.update(dict.fromkeys(gate.qubits, union_of(sources[wire] for wire in gate.qubits)))
    return {wire: sources[end].bit_count() for wire, end in side.ends.items()}


def _varied_inputs(wires: Sequence[int]) -> list[Witness]:
    inputs = list(islice(plain_inputs(wires), _ALL_INPUTS + 3 + _SEARCHED_INPUTS))
    return [inputs[0], *inputs[1:][1 - _SEARCHED_INPUTS :]]


def by_tableau(problem: Problem, context: EngineContext) -> Equivalence | None:
    """Compares the Pauli operators that fix the two results. None unless every gate is a Clifford gate."""
    if not all(is_clifford(gate) for gates in (problem.first, problem.second) for gate in gates):
        return None
    try:
        return _CliffordComparison(problem, context).result()
    except BeyondEngine:
        return None


class _CliffordComparison:
    """Runs both circuits on the stabilizer engine.

    Each input starts as half of a Bell pair, so one state stands for all.
    """

    def __init__(self, problem: Problem, context: EngineContext) -> None:
        self._problem, self._context = problem, EngineContext(context.limits, advance=lambda _: context.advance(0))
        self._sides = problem.sides
        spare = 1 + max((wire for side in self._sides for wire in side.wires), default=0)
        self._partners = {wire: spare + place for place, wire in enumerate(problem.inputs)}
        self._spare = spare + len(self._partners)
        self._engines = [self._run(side) for side in self._sides]

    def result(self) -> Equivalence:
        partners = list(self._partners.values())
        if self._are_equal(self._engines, partners, measured=False):
            return Equivalence("equal", "tableau")
        if self._are_equal(self._engines, partners, measured=True):
            return Equivalence("equal", "tableau", phases_only=True)
        return Equivalence("different", "tableau", witness=self._witness(partners))

    def _run(self, side: Side) -> StabilizerEngine:
        engine = StabilizerEngine(self._context)
        engine.apply([standard_gate("h", partner) for partner in self._partners.values()])
        engine.apply([standard_gate("cx", partner, side.starts[wire]) for wire, partner in self._partners.items()])
        engine.apply(side.gates)
        return engine

    def _stabilizers(self, engine: StabilizerEngine, side: Side, partners: list[int], measured: bool) -> list[Pauli]:
        ends = side.ends
        if measured:
            engine = engine.copy()
            engine.apply([standard_gate("cx", ends[w], self._spare + k) for k, w in enumerate(self._problem.measured)])
        return engine.stabilizers([*partners, *(ends[wire] for wire in sorted(ends.keys() - self._problem.discarded))])

    def _are_equal(self, engines: Sequence[StabilizerEngine], partners: list[int], measured: bool) -> bool:
        runs = list(zip(engines, self._sides, strict=True))
        if not all(_ancillas_are_clean(engine, side) for engine, side in runs):
            return False
        one, other = (self._stabilizers(engine, side, partners, measured) for engine, side in runs)
        return one == other

    def _witness(self, partners: list[int]) -> Witness | None:
        """Tries the plainest inputs, and then eigenstates of the operators that only one of the circuits keeps."""
        runs = zip(self._engines, self._sides, strict=True)
        one, other = (set(self._stabilizers(engine, side, partners, measured=True)) for engine, side in runs)
        chance, inputs = random.Random(0), self._problem.inputs
        tried = list(islice(plain_inputs(inputs), 3))
        if plain := self._first_that_shows(tried):
            return plain
        tried.clear()
        for pauli in islice(cycle(sorted(one ^ other) or [Pauli(0, 0)]), _TRIED_EIGENSTATES if inputs else 0):
            choices = [_EIGENSTATES[pauli.x >> place & 1, pauli.z >> place & 1] for place in range(len(inputs))]
            if len(tried) < _TRIED_EIGENSTATES // 10:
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
