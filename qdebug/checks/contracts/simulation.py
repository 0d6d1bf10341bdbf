"""Running a contract's gates on states: one input at a time, or all inputs in one vector."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence

import numpy as np

from qdebug.checks.contracts.behaviour import OutputStates
from qdebug.checks.contracts.model import Contract, Rule, State
from qdebug.engines import patterns
from qdebug.engines.choice import create_engine
from qdebug.engines.dense.engine import DenseEngine, memory_needed
from qdebug.engines.interface import BeyondEngine, Engine, EngineContext
from qdebug.engines.patterns import Bits
from qdebug.language.gates.equality import TOLERANCE
from qdebug.language.gates.gate import Gate, Unitary, inverse_of
from qdebug.language.gates.kernel import Indices
from qdebug.language.gates.masks import set_bits, union_of
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate

_VECTORS = 2
_SUSPECTS = 8


def preparation_of(state: State) -> list[Gate]:
    """Gates that make a normalised state of a few terms from |0…0>. Each further term is split off the first.

    Inverting `undoing` would do the same, but its length doubles with each qubit in which the terms differ.
    """
    (first, kept), *others = state.items()
    gates = [standard_gate("x", qubit) for qubit in set_bits(first)]
    varying = union_of(first ^ other for other, _ in others)
    left = 1.0
    for other, amplitude in others:
        pivot, *rest = set_bits(first ^ other)
        is_set = bool(first >> pivot & 1)
        negated_pivot = (pivot,) if is_set else ()
        spread = [Gate(standard_gate("x", 0).unitary, (qubit,), (pivot,), negated_pivot) for qubit in rest]
        moved = amplitude * abs(kept) / kept / math.sqrt(left)
        stays = math.sqrt(max(0.0, 1 - abs(moved) ** 2))
        matrix = np.array([[stays, -moved.conjugate()], [moved, stays]])
        controls = tuple(set_bits(varying ^ 1 << pivot)) if len(others) > 1 else ()
        negated = tuple(qubit for qubit in controls if not first >> qubit & 1)
        split = Gate(Unitary(matrix[::-1, ::-1] if is_set else matrix, "input"), (pivot,), controls, negated)
        gates += [*(spread if controls else ()), split, *spread]
        left -= abs(amplitude) ** 2
    return gates


def even_state(inputs: Sequence[int]) -> State:
    return dict.fromkeys(inputs, 1 / math.sqrt(len(inputs)))


class Trials:
    """Runs a contract on single inputs, with the automatic engine. Any method may raise `BeyondEngine`."""

    def __init__(self, contract: Contract, context: EngineContext) -> None:
        self._contract, self._context = contract, context

    def after(self, *circuits: Sequence[Gate]) -> Engine:
        engine = create_engine("auto", self._context)
        engine.apply([gate for gates in circuits for gate in gates])
        return engine

    def wanted(self, rule: Rule, inputs: Sequence[int]) -> State:
        """What a rule makes of the even superposition of these inputs."""
        results = (self._contract.run(rule, state) for state in inputs)
        return {state: cmath.rect(1 / math.sqrt(len(inputs)), math.tau * turns) for state, turns in results}

    def involved(self, inputs: Sequence[int]) -> list[int]:
        """The qubits of the inputs and the gates, and any others that a rule sets on these inputs."""
        specification = self._contract.specification
        results = self.wanted(specification, inputs) if isinstance(specification, Rule) else {}
        return sorted(self._contract.touched.union(set_bits(union_of(results))))

    def making_wanted(self, inputs: Sequence[int]) -> list[Gate]:
        """Gates that make from |0…0> what should come of that superposition."""
        specification = self._contract.specification
        if isinstance(specification, Rule):
            return preparation_of(self.wanted(specification, inputs))
        return [*preparation_of(even_state(inputs)), *specification]

    def fails_on(self, *inputs: int) -> bool:
        """Whether the even superposition of these inputs comes out wrong."""
        wanted = self.making_wanted(inputs)
        engine = self.after(preparation_of(even_state(inputs)), self._contract.gates, inverse_of(wanted))
        qubits = self._contract.touched.union(qubit for gate in wanted for qubit in gate.targets)
        stray = math.sqrt(max((engine.probability({qubit: 1}) for qubit in qubits), default=0))
        # A phase of θ between two inputs moves only θ/2 of the amplitude.
        allowed = TOLERANCE / len(inputs)
        if abs(stray - allowed) < engine.error:
            raise BeyondEngine("too-close", f"the simulation's error, up to {engine.error:.1e}, hides the result")
        return stray > allowed


class VectorComparison:
    """Tries all `inputs` at once, in one state vector where each has a random phase.

    Undoing the gates on what the specification makes of that vector gives it back only if they agree on every input,
    and the entries that differ are the inputs at fault. `wanted` has the results of a rule.
    """

    def __init__(self, contract: Contract, inputs: Bits, wanted: OutputStates | None, context: EngineContext) -> None:
        self._contract, self._inputs, self._wanted, self._context = contract, inputs, wanted, context
        written = np.flatnonzero(wanted.states.any(axis=1)).tolist() if wanted else []
        self._qubits = sorted(contract.touched.union(written))

    def suspects(self) -> list[tuple[int, ...]]:
        """Inputs that may fail, and then pairs that may have the wrong phase between them. Empty for a pass."""
        starts = self._indices(self._inputs)
        chance, ratios, stray = np.random.default_rng(0), [], 0.0
        for _ in range(_VECTORS):
            amplitudes = np.exp(2j * np.pi * chance.random(len(starts)))
            back = self._undone(starts, amplitudes)
            ratios.append(back[starts] / amplitudes)
            back[starts] = 0
            stray = max(stray, float(np.abs(back).max()))
        first, second = ratios
        wrong_state = np.abs(first - second) + np.abs(np.abs(first) - 1)
        wrong_phase = np.abs(first - first[0])
        if max(stray, wrong_state.max(), wrong_phase.max()) <= TOLERANCE:
            return []
        singles = [*np.flatnonzero(wrong_state > TOLERANCE)[:_SUSPECTS], *np.argsort(-wrong_state)[:2]]
        partners = [*np.flatnonzero(wrong_phase > TOLERANCE)[:_SUSPECTS], *np.argsort(-wrong_phase)[:1]]
        columns = [[column] for column in singles] + [[0, column] for column in partners if column]
        return [tuple(patterns.to_indices(self._inputs[:, each])) for each in columns]

    def _indices(self, states: Bits) -> Indices:
        indices = np.zeros(states.shape[1], dtype=np.intp)
        for place, qubit in enumerate(self._qubits):
            indices |= states[qubit].astype(np.intp) << place
        return indices

    def _undone(self, starts: Indices, amplitudes: Matrix) -> Matrix:
        width, specification = len(self._qubits), self._contract.specification
        self._context.require_memory(2 * memory_needed(width), f"a dense state of {width} qubits")
        vector, gates = np.zeros(1 << width, dtype=np.complex128), inverse_of(self._contract.gates)
        if self._wanted:
            np.add.at(vector, self._indices(self._wanted.states), amplitudes * np.exp(2j * np.pi * self._wanted.turns))
        elif not isinstance(specification, Rule):
            vector[starts], gates = amplitudes, [*specification, *gates]
        # The engine holds normalised states.
        scale = math.sqrt(len(starts))
        engine = DenseEngine.of(self._context, vector / scale, self._qubits)
        engine.apply(gates)
        vector, order = engine.contents()
        axes = [width - 1 - order.index(qubit) for qubit in reversed(self._qubits)]
        return vector.reshape((2,) * width).transpose(axes).ravel() * scale
