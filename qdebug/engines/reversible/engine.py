"""The engine for reversible logic on superposed inputs. It says what measuring would give, and refuses the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn, Self

import numpy as np

from qdebug.engines import patterns
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine, EngineContext, ProbabilityRange
from qdebug.engines.patterns import Bits
from qdebug.engines.reversible.counting import SAMPLES, Weigher
from qdebug.engines.reversible.logic import TRUE, Evaluation, Form, Logic, node_of
from qdebug.engines.reversible.wiring import Wiring
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.masks import mask_of, union_of, xor_of
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PauliString

# Outcomes are counted one by one up to this many.
_COUNTED_OUTCOMES = 64


def _refuse() -> NoReturn:
    raise BeyondEngine("beyond-logic", "formulas of the wires do not answer this question")


class ReversibleEngine(Engine):
    """The state is a sum over all values of some variables, of which each gives the wires other values."""

    def __init__(self, context: EngineContext) -> None:
        self._logic = Logic(context)
        # Copies share the logic, and so the odds of its variables and all that is known about its forms.
        self._odds: dict[int, float] = {}
        self._wiring, self._weigher = Wiring(self._logic, {}, self._odds), Weigher(self._logic, self._odds)

    @property
    def input_count(self) -> int:
        return len(self._odds) + len(self._wiring.blocks)

    @property
    def has_products(self) -> bool:
        """Whether any wires were multiplied; if not, other engines do as well.

        A block with two variables is a Toffoli that is under way.
        """
        return self._logic.product_count > 0 or any(block.variables[1:] for block in self._wiring.blocks.values())

    @property
    def product_count(self) -> int:
        return self._logic.product_count

    def apply(self, gates: Sequence[Gate]) -> None:
        self._wiring.run(gates)

    def project(self, qubit: int, outcome: int) -> None:
        """Takes an outcome that is certain, and refuses any other."""
        if self.probability({qubit: 1 - outcome}):
            _refuse()
        self._wiring.wires[qubit] = outcome

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin._wiring = self._wiring.copy()
        return twin

    @property
    def memory(self) -> int:
        return self._logic.memory

    def _forms(self, qubits: Sequence[int]) -> list[Form]:
        wiring = self._wiring
        if turned := [qubit for qubit in qubits if qubit in wiring.blocks and not wiring.blocks[qubit].is_fresh]:
            self._free_inputs(turned)
        wiring.close(qubits)
        return [self._wiring.form(qubit) for qubit in qubits]

    def _free_inputs(self, qubits: Sequence[int]) -> None:
        """An input of which nothing else keeps a trace is a lone qubit again, so gates on it may interfere."""
        wiring, support = self._wiring, self._weigher.support
        wiring.phases.simplify()
        inputs = mask_of(self._odds)
        linked = (form for form in wiring.phases.terms if form & form - 1 or not form & inputs)
        traced = union_of(map(support, (*wiring.wires.values(), wiring.phases.sign & ~inputs, *linked)))
        in_blocks = 0
        for block in set(wiring.blocks.values()):
            own = union_of(map(support, block.variables))
            traced, in_blocks = traced | own & in_blocks, in_blocks | own
        for qubit in qubits:
            block = wiring.blocks[qubit]
            if len(block.qubits) == 1 == len(block.variables):
                variable = block.variables[0] & ~TRUE
                if variable.bit_count() == 1 and variable & inputs & ~traced:
                    wiring.sum_over(qubit, variable, self._odds[node_of(variable)])

    def _reads(self, pattern: Mapping[int, int]) -> Form:
        forms = self._forms(list(pattern))
        return self._logic.all_of(form ^ bit ^ TRUE for form, bit in zip(forms, pattern.values(), strict=True))

    def probability(self, pattern: Mapping[int, int]) -> float:
        return self._weigher.probability(self._reads(pattern))

    def probability_range(self, pattern: Mapping[int, int], may_count: bool = True) -> ProbabilityRange:
        form = self._reads(pattern)
        if may_count:
            with suppress(BeyondEngine):
                exact = self._weigher.probability(form)
                return ProbabilityRange(exact, exact, exact)
        return self._weigher.estimate(form)

    def expectation(self, pauli: PauliString) -> float:
        if any(letter != "Z" for _, letter in pauli):
            _refuse()
        return 1 - 2 * self._weigher.probability(xor_of(self._forms([qubit for qubit, _ in pauli])))

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        self._logic.context.require_density_matrix(len(qubits))
        if not self._is_classical(qubits):
            _refuse()
        state = np.zeros((1 << len(qubits),) * 2, dtype=np.complex128)
        for outcome, probability in self._outcomes(qubits, _COUNTED_OUTCOMES).items():
            state[outcome, outcome] = probability
        return state

    def _is_classical(self, qubits: Sequence[int]) -> bool:
        """Whether the other wires plainly tell what these read, so that no two of their outcomes interfere."""
        unknown = union_of(map(self._weigher.support, self._forms(qubits)))
        inputs, asked = mask_of(self._odds), set(qubits)
        # A wire tells a variable that stands in it alone, once all its other variables are told.
        others = [form for qubit, form in self._wiring.wires.items() if qubit not in asked and form & inputs]
        waiting = [(form & inputs, self._weigher.support(form & ~inputs)) for form in sorted(others)]
        told, before = 0, -1
        while unknown & ~told and told != before:
            before = told
            for alone, inside in waiting:
                if not inside & ~told and (alone & ~told).bit_count() == 1:
                    told |= alone
        return not unknown & ~told

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        if len(state) > 1 and (len(state) > _COUNTED_OUTCOMES or not self._is_classical(qubits)):
            _refuse()
        return sum(
            abs(amplitude) ** 2 * self.probability({qubit: index >> k & 1 for k, qubit in enumerate(qubits)})
            for index, amplitude in state.items()
        )

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        if len(self.sample(qubits, SAMPLES, np.random.default_rng(0))) > limit:
            raise patterns.too_many_outcomes(limit)
        found = {k: odds for k, odds in self._outcomes(qubits, _COUNTED_OUTCOMES).items() if odds > IMPOSSIBLE}
        if len(found) > limit:
            raise patterns.too_many_outcomes(limit)
        return dict(sorted(found.items()))

    def _outcomes(self, qubits: Sequence[int], most: int) -> dict[int, float]:
        branches = {0: TRUE}
        for place, form in enumerate(self._forms(qubits)):
            halves = (
                (outcome | bit << place, self._logic.both(branch, form ^ bit ^ TRUE))
                for outcome, branch in branches.items()
                for bit in (0, 1)
            )
            branches = {outcome: half for outcome, half in halves if self._weigher.probability(half)}
            if len(branches) > most:
                _refuse()
        return {outcome: self._weigher.probability(branch) for outcome, branch in branches.items()}

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        evaluation, counts = Evaluation(self._logic, self._forms(qubits)), Counter[int]()
        odds = np.array([self._odds[node] for node in evaluation.variables]).reshape(-1, 1)
        for start in range(0, shots, SAMPLES):
            inputs: Bits = random.random((len(odds), min(SAMPLES, shots - start))) < odds
            counts.update(patterns.to_indices(evaluation.table(evaluation.variables, inputs)))
        return dict(counts)

    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        if sum(form > TRUE for form in self._forms(qubits)) > 1:
            _refuse()
        return [[qubit] for qubit in qubits]

    def entangled_with(self, qubit: int) -> list[int]:
        if self._forms([qubit])[0] > TRUE:
            _refuse()
        return []

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        return complex(self.largest_amplitudes(qubits, 1)[0][0] == index)

    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        """Answers only for known bits beside other qubits that are not, since their phase then means nothing."""
        forms = self._forms(qubits)
        if max(forms, default=0) > TRUE or all(form <= TRUE for form in self._wiring.wires.values()):
            _refuse()
        return [(sum(form << place for place, form in enumerate(forms)), 1)]
