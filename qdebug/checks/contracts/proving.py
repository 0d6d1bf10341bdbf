"""Proving a contract or finding an input that breaks it, by the cheapest method that can."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from qdebug.checks.contracts.behaviour import Behaviour, Formulas, InputVariables, IntegerRuns, OutputStates
from qdebug.checks.contracts.model import Contract, Proof, Rule, Violation
from qdebug.checks.contracts.simulation import Trials, VectorComparison, even_state, preparation_of
from qdebug.engines import patterns
from qdebug.engines.interface import BeyondEngine, EngineContext, hurried
from qdebug.engines.patterns import Bits
from qdebug.engines.reversible.integers import Untraceable
from qdebug.engines.reversible.logic import TRUE, Form, Logic, from_column
from qdebug.engines.reversible.solving import Unsolved, find_input, varied_column
from qdebug.language.gates.equality import TOLERANCE
from qdebug.language.source.prose import counted

if TYPE_CHECKING:
    from qdebug.engines.equivalence.problem import Witness

# Up to this many input qubits, the user's Python is run on every input and not traced.
_ALWAYS_RUN = 12
# Up to this many, all inputs can be listed in a table.
_LISTED = 20
# How many inputs are drawn: to check a trace against runs on integers, and to look for a fault where no proof is found.
_CHECKED_INPUTS, _SAMPLED_INPUTS = 256, 1 << 14
# Updates of an amplitude for which state vectors are the first resort, and for which they are the last.
_QUICK_VECTORS, _SLOW_VECTORS = 1 << 26, 1 << 34
# Seconds of CPU for running inputs one by one: if that can end in a proof, and if not.
_PROVING_SECONDS, _SEARCHING_SECONDS = 30.0, 2.0
_FEW_INPUTS, _PLAIN_INPUTS = 1 << 12, 16
_TURNS = TOLERANCE / math.tau


def prove(contract: Contract, context: EngineContext) -> Proof:
    """Passes only with a proof. Raises `InputError` if a rule has no value on an input that is allowed."""
    return ContractProver(contract, context).result()


class ContractProver:
    """Tries its methods, the cheapest first. Each gives a proof, or None after noting why it could not."""

    def __init__(self, contract: Contract, context: EngineContext) -> None:
        self._contract, self._context = contract, context
        self._logic = Logic(context)
        self._symbols = InputVariables(contract, self._logic)
        self._trials = Trials(contract, context)
        self._size = len(contract.input_qubits)
        self._obstacles: list[str] = []
        self._tried = 0

    def result(self) -> Proof:
        try:
            if self._allows_nothing():
                return Proof("undecided", "no input satisfies `where`, so nothing was checked")
        except Unsolved as refusal:
            return Proof("undecided", f"no input was found that satisfies `where`: {refusal.reason}")
        methods = (
            self._by_formulas,
            self._by_table,
            lambda: self._by_vectors(_QUICK_VECTORS),
            self._by_equivalence,
            lambda: self._by_vectors(_SLOW_VECTORS),
            self._one_by_one,
        )
        for method in methods:
            try:
                if proof := method():
                    return proof
            except BeyondEngine as refusal:
                self._obstacles.append(refusal.diagnostics[0].message)
                self._tried += refusal.tried if isinstance(refusal, Unsolved) else 0
        why = "; ".join(dict.fromkeys(self._obstacles)) or "there are too many to run them all"
        tried = f"{counted(self._tried, 'input')} that {'was' if self._tried == 1 else 'were'} tried"
        start = f"it holds on the {tried}" if self._tried else "no input could be tried"
        return Proof("undecided", f"{start}, but is not proved for all 2^{self._size}: {why}")

    def some_inputs(self, count: int) -> list[int]:
        """Up to `count` different inputs that are allowed."""
        drawn = self._listed if self._size <= _ALWAYS_RUN else self._sample(_CHECKED_INPUTS)
        states = list(dict.fromkeys(patterns.to_indices(drawn)))
        return random.Random(0).sample(states, min(count, len(states)))

    # What the two sides do.

    @cached_property
    def _found(self) -> Formulas | None:
        with suppress(BeyondEngine):
            return self._symbols.of_circuit(self._contract.gates)
        return None

    @cached_property
    def _where(self) -> Behaviour | None:
        where = self._contract.where
        return self._behaviour_of(where, "`where`", TRUE, 1) if where else None

    @property
    def _allowed(self) -> Form | None:
        """The formula of the precondition, or None if it has none."""
        if isinstance(self._where, IntegerRuns):
            return None
        return self._where.wires[0] if self._where else TRUE

    @cached_property
    def _wanted(self) -> Behaviour | None:
        """What the specification does. None for a circuit that is not reversible logic."""
        specification, width = self._contract.specification, self._contract.width
        if isinstance(specification, Rule):
            return self._behaviour_of(specification, "the specification", self._allowed, width)
        with suppress(BeyondEngine):
            return self._symbols.of_circuit(specification)
        return None

    def _behaviour_of(self, rule: Rule, name: str, given: Form | None, width: int) -> Behaviour:
        runs = IntegerRuns(self._symbols, rule, width)
        if given is None or (rule.is_foreign and self._size <= _ALWAYS_RUN):
            return runs
        try:
            formulas = self._symbols.of_rule(rule, given, width, self._found if width > 1 else None)
        except (Untraceable, BeyondEngine) as reason:
            self._obstacles.append(f"{name} cannot be turned into formulas, since {reason}")
            return runs
        if rule.is_foreign:
            inputs = self._drawn(_CHECKED_INPUTS) if rule is self._contract.where else self._sample(_CHECKED_INPUTS)
            if inputs.size and _first_difference(formulas.on(inputs), runs.on(inputs)) is not None:
                self._obstacles.append(f"{name} gives other results on formulas than on integers")
                return runs
        return formulas

    # The inputs, as tables with a row for each qubit.

    def _allows_nothing(self) -> bool:
        if self._contract.where is None:
            return False
        if self._allowed is None:
            return self._size <= _LISTED and not self._listed.size
        return find_input(self._logic, [self._allowed]) is None

    @cached_property
    def _listed(self) -> Bits:
        """All inputs that are allowed, in rising order."""
        count = 1 << self._size
        inputs, numbers = self._blank(count), np.arange(count)
        for place, qubit in enumerate(self._contract.input_qubits):
            inputs[qubit] = numbers >> place & 1
        return self._only_allowed(inputs)

    def _drawn(self, count: int) -> Bits:
        """The inputs of all zeros and all ones, and then random ones. Some have only their low bits set."""
        inputs, chance = self._blank(count), random.Random(0)
        for operand in self._contract.inputs:
            lengths = np.array([chance.randint(0, 4 * len(operand.qubits)) for _ in range(count)])
            for place, qubit in enumerate(operand.qubits):
                inputs[qubit] = from_column(varied_column(chance, count), count)[::-1] & (lengths > place)
                inputs[qubit, :2] = False, True
        return inputs

    def _sample(self, count: int) -> Bits:
        """Draws random inputs, and keeps those that are allowed, each once."""
        inputs = self._drawn(count)
        return self._only_allowed(inputs[:, np.sort(patterns.label(inputs)[1])])

    def _blank(self, count: int) -> Bits:
        self._context.require_memory(4 * count * self._contract.width, f"a table of {count:,} inputs")
        return np.zeros((self._contract.width, count), dtype=np.bool_)

    def _only_allowed(self, inputs: Bits) -> Bits:
        return inputs[:, self._where.on(inputs).states[0]] if self._where else inputs

    # The methods.

    def _by_formulas(self) -> Proof | None:
        found = self._found
        if found is None or not isinstance(wanted := self._wanted, Formulas) or (allowed := self._allowed) is None:
            return None
        differences = (first ^ second for first, second in zip(found.wires, wanted.wires, strict=True))
        if (ones := find_input(self._logic, differences, allowed)) is not None:
            return self._confirmed([(self._symbols.state_of(ones),)])
        phases = found.phases.copy()
        phases.subtract(wanted.phases)
        phases.simplify()
        if phases.terms and self._size <= _LISTED:
            return None
        if phases.terms and (proof := self._fault_among(found, wanted, self._sample(_CHECKED_INPUTS))):
            return proof
        if any(phases.forms) and (base := find_input(self._logic, [allowed])) is not None:
            turns = phases.table(sorted(base), np.ones((len(base), 1), dtype=np.bool_))[0]
            if (ones := find_input(self._logic, [phases.differs_from(float(turns), _TURNS)], allowed)) is not None:
                return self._confirmed([(self._symbols.state_of(base), self._symbols.state_of(ones))])
        return Proof("pass", "from formulas of the wires")

    def _by_table(self) -> Proof | None:
        if self._found is None or self._wanted is None:
            return None
        is_complete = self._size <= _LISTED
        inputs = self._listed if is_complete else self._sample(_SAMPLED_INPUTS)
        if proof := self._fault_among(self._found, self._wanted, inputs):
            return proof
        self._tried += inputs.shape[1]
        return Proof("pass", "by running each one") if is_complete else None

    def _fault_among(self, found: Behaviour, wanted: Behaviour, inputs: Bits) -> Proof | None:
        columns = _first_difference(found.on(inputs), wanted.on(inputs)) if inputs.size else None
        return None if columns is None else self._confirmed([tuple(patterns.to_indices(inputs[:, columns]))])

    def _by_vectors(self, most_work: int) -> Proof | None:
        contract, specification = self._contract, self._contract.specification
        gates = len(contract.gates) + (0 if isinstance(specification, Rule) else len(specification))
        if self._size > _LISTED or (gates + 1) << len(contract.touched) > most_work:
            return None
        wanted = self._wanted.on(self._listed) if isinstance(specification, Rule) and self._wanted else None
        # No gates take two inputs to one result.
        if wanted and (twins := _twins(wanted.states)):
            return self._confirmed((state,) for state in patterns.to_indices(self._listed[:, twins]))
        suspects = VectorComparison(contract, self._listed, wanted, self._context).suspects()
        return self._confirmed(suspects) if suspects else Proof("pass", "with state vectors")

    def _by_equivalence(self) -> Proof | None:
        contract = self._contract
        if isinstance(contract.specification, Rule):
            return None
        from qdebug.engines.equivalence.problem import Problem
        from qdebug.engines.equivalence.proof import Prover

        problem = Problem.on_same_wires(contract.gates, contract.specification, contract.input_qubits)
        found = Prover(problem, self._context).verdict()
        if found.verdict == "equal" and found.error <= TOLERANCE:
            return Proof("pass", f"by {found.method}")
        if found.verdict == "equal":
            self._obstacles.append(f"the circuits agree to within {found.error:.1e}, and a pass needs {TOLERANCE:g}")
        elif found.verdict == "undecided":
            self._obstacles.append(found.reason)
        elif contract.where:
            self._obstacles.append("the circuits differ, though perhaps only on inputs that `where` excludes")
        else:
            return self._plainest_fault(found.witness)
        return None

    def _plainest_fault(self, witness: Witness | None) -> Proof:
        """For circuits that are known to differ: a basis state that shows it, if one is quick to find."""
        trials = Trials(self._contract, hurried(self._context, _SEARCHING_SECONDS))
        states = patterns.to_indices(self._sample(_CHECKED_INPUTS))[:_PLAIN_INPUTS]
        if witness and witness.is_basis_state:
            states.insert(0, sum(1 << qubit for qubit, state in witness.states.items() if state == "1"))
        with suppress(BeyondEngine):
            for state in states:
                if trials.fails_on(state):
                    return Proof("fail", violation=Violation(preparation_of({state: 1}), (state,)))
        if witness is None:
            return Proof("fail")
        product = {} if witness.gates else dict(witness.states)
        return Proof("fail", violation=Violation(witness.preparation, product=product))

    def _one_by_one(self) -> Proof | None:
        """Runs each input alone, and then each with the first, for the phase between them."""
        if self._found and self._wanted:
            return None
        is_complete = self._size <= _LISTED and self._listed.shape[1] <= _FEW_INPUTS
        states = patterns.to_indices(self._listed if is_complete else self._sample(_CHECKED_INPUTS))
        self._obstacles.append("the gates are not reversible logic, and are on too many qubits for a state vector")
        for trials in ([(state,) for state in states], [(states[0], state) for state in states[1:]]):
            deadline = time.process_time() + (_PROVING_SECONDS if is_complete else _SEARCHING_SECONDS) / 2
            for inputs in trials:
                if self._trials.fails_on(*inputs):
                    return self._confirmed([inputs[-1:], inputs])
                self._tried += len(inputs) == 1
                if time.process_time() > deadline:
                    is_complete = False
                    break
        return Proof("pass", "by running each one") if is_complete else None

    def _confirmed(self, suspects: Iterable[tuple[int, ...]]) -> Proof:
        """A failure is reported only once an ordinary simulation has shown it."""
        for inputs in suspects:
            if self._trials.fails_on(*inputs):
                return Proof("fail", violation=Violation(preparation_of(even_state(inputs)), inputs))
        raise BeyondEngine("too-close", f"the two sides differ by about {TOLERANCE:g}, which is too close to call")


def _first_difference(found: OutputStates, wanted: OutputStates) -> list[int] | None:
    """The column of an input with the wrong result, or else those of two with the wrong phase between them."""
    is_wrong = (found.states != wanted.states).any(axis=0)
    if is_wrong.any():
        return [int(is_wrong.argmax())]
    turns = found.turns - wanted.turns
    is_wrong = np.abs((turns - turns[0] + 0.5) % 1 - 0.5) > _TURNS
    return [0, int(is_wrong.argmax())] if is_wrong.any() else None


def _twins(states: Bits) -> list[int]:
    """The columns of two equal states, if there are any."""
    labels, examples = patterns.label(states)
    repeats = np.flatnonzero(examples[labels] != np.arange(len(labels)))
    return [int(examples[labels[repeats[0]]]), int(repeats[0])] if len(repeats) else []
