"""What a circuit or a rule makes of basis states: as formulas for all of them, or as a table for some."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qdebug.checks.contracts.model import Contract, PhasedBasisState, Rule
from qdebug.engines import patterns
from qdebug.engines.patterns import Bits
from qdebug.engines.reversible.integers import Arithmetic, Untraceable
from qdebug.engines.reversible.logic import FALSE, TRUE, Evaluation, Form, Logic, node_of
from qdebug.engines.reversible.phases import Phases
from qdebug.engines.reversible.solving import Assignment, Unsolved, find_input
from qdebug.engines.reversible.wiring import Wiring
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals

_MOST_PATHS, _MOST_FORKS, _MOST_DECISIONS = 600, 24, 2_000
_MOST_TRACED_NODES = 60_000
_RUNS_BETWEEN_REPORTS = 1024


class OutputStates(NamedTuple):
    """For each of some inputs, a column of `states` with a row for each qubit, and a phase in turns."""

    states: Bits
    turns: Reals


class InputVariables:
    """A variable for each input qubit of a contract."""

    def __init__(self, contract: Contract, logic: Logic) -> None:
        self.contract, self.logic = contract, logic
        self.forms = {qubit: logic.variable() for qubit in contract.input_qubits}
        self.nodes = [node_of(form) for form in self.forms.values()]

    def state_of(self, ones: Assignment) -> int:
        return sum(1 << qubit for qubit, node in zip(self.forms, self.nodes, strict=True) if node in ones)

    def of_circuit(self, gates: Sequence[Gate]) -> Formulas:
        """Raises `NotReversible`."""
        wiring = Wiring(self.logic, self.forms)
        wiring.run(gates)
        wiring.close(wiring.blocks)
        return Formulas(self, [wiring.form(qubit) for qubit in range(self.contract.width)], wiring.phases)

    def of_rule(self, rule: Rule, given: Form, width: int, like: Formulas | None = None) -> Formulas:
        """The lowest `width` bits of its result, where `given` is true. Raises `Untraceable`.

        Products are written in the way that makes more wires the same as in `like`.
        """
        tracer = _RuleTracer(self, rule, given)
        found = self._merged(tracer.paths(), width)
        if like and tracer.arithmetic.has_multiplied and found.wires != like.wires:
            tracer = _RuleTracer(self, rule, given)
            tracer.arithmetic.rows_by_second_factor = True
            ways = found, self._merged(tracer.paths(), width)
            return max(ways, key=lambda each: sum(map(operator.eq, each.wires, like.wires)))
        return found

    def _merged(self, paths: list[tuple[Form, PhasedBasisState]], width: int) -> Formulas:
        arithmetic, phases = Arithmetic(self.logic), Phases(self.logic)
        merged = arithmetic.word(paths[0][1].state)
        for path, result in paths:
            merged = merged.replaced_if(path, arithmetic.word(result.state))
            phases.add(path, result.turns)
        return Formulas(self, merged.low_bits(width), phases)


@dataclass(frozen=True)
class Formulas:
    """The form of each qubit, and the phase."""

    symbols: InputVariables
    wires: list[Form]
    phases: Phases

    def on(self, inputs: Bits) -> OutputStates:
        rows, nodes = inputs[list(self.symbols.forms)], self.symbols.nodes
        return OutputStates(
            Evaluation(self.symbols.logic, self.wires).table(nodes, rows), self.phases.table(nodes, rows)
        )


@dataclass(frozen=True)
class IntegerRuns:
    """A rule that is run on one input after another. Its results have `width` bits."""

    symbols: InputVariables
    rule: Rule
    width: int

    def on(self, inputs: Bits) -> OutputStates:
        contract, results = self.symbols.contract, []
        for count, state in enumerate(patterns.to_indices(inputs)):
            if count % _RUNS_BETWEEN_REPORTS == 0:
                self.symbols.logic.context.advance(0)
            results.append(contract.run(self.rule, state))
        states = patterns.to_bits([state for state, _ in results], self.width)
        return OutputStates(states, np.array([turns for _, turns in results], dtype=np.float64))


Behaviour = Formulas | IntegerRuns


class _RuleTracer:
    """Runs a rule on words, once for each way through its branches that some input takes."""

    def __init__(self, symbols: InputVariables, rule: Rule, given: Form) -> None:
        self._symbols, self._logic, self._rule, self._given = symbols, symbols.logic, rule, given
        self.arithmetic = Arithmetic(self._logic, self._decide)
        self._most_nodes = len(self._logic.operands) + _MOST_TRACED_NODES
        self._waiting: list[list[tuple[bool, bool]]] = [[]]
        # Each decision of this run, with whether it could have gone the other way; and those that it must repeat.
        self._taken: list[tuple[bool, bool]] = []
        self._script: list[tuple[bool, bool]] = []
        self._path: Form = TRUE

    def paths(self) -> list[tuple[Form, PhasedBasisState]]:
        """The condition for each way, with its result."""
        symbols, found = self._symbols, list[tuple[Form, PhasedBasisState]]()
        bits = [symbols.forms.get(qubit, FALSE) for qubit in range(symbols.contract.width)]
        state = self.arithmetic.unsigned(bits)
        while self._waiting:
            if len(found) == _MOST_PATHS or len(self._logic.operands) > self._most_nodes:
                raise Untraceable("it branches in too many ways")
            self._script, self._taken, self._path = self._waiting.pop(), [], TRUE
            try:
                result = self._rule.apply(state)
            except Exception as error:
                self._repeat_on_integers()
                raise Untraceable(f"it needs plain integers ({_summary(error.__cause__ or error)})") from None
            found.append((self._path, result))
        return found

    def _repeat_on_integers(self) -> None:
        """Raises the rule's own error, if it has one on this path."""
        try:
            ones = find_input(self._logic, [self._path], self._given, is_quick=True)
        except Unsolved:
            return
        if ones is not None:
            self._symbols.contract.run(self._rule, self._symbols.state_of(ones))

    def _decide(self, form: Form) -> bool:
        taken = self._taken
        if len(taken) < len(self._script):
            value, is_fork = self._script[len(taken)]
        else:
            value = self._is_possible(form)
            is_fork = value and self._is_possible(form ^ TRUE)
            if is_fork:
                self._waiting.append([*taken, (False, True)])
        taken.append((value, is_fork))
        if is_fork:
            self._path = self._logic.both(self._path, form if value else form ^ TRUE)
        if len(taken) > _MOST_DECISIONS or (is_fork and sum(fork for _, fork in taken) > _MOST_FORKS):
            raise Untraceable("it branches in too many ways")
        return value

    def _is_possible(self, form: Form) -> bool:
        try:
            return find_input(self._logic, [self._logic.both(self._path, form)], self._given, is_quick=True) is not None
        except Unsolved:
            return True


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".replace("Word", "register")
