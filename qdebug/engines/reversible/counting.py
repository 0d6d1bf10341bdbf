"""The probability that a form is true, where each variable is 1 with a probability of its own."""

from __future__ import annotations

import math
import random
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import numpy as np

from qdebug.engines.interface import BeyondEngine, ProbabilityRange
from qdebug.engines.intervals import chernoff_bounds
from qdebug.engines.reversible.logic import TRUE, Column, Evaluation, Form, Logic, from_column, to_column
from qdebug.engines.reversible.solving import all_inputs, find_input
from qdebug.language.gates.masks import set_bits, union_of, xor_of

SAMPLES = 1 << 14
# The chance that the bounds of an estimate miss the true probability.
_DOUBT = 1e-15
# In operations on single bits. Weighing an input with numpy counts as this many.
_QUICK_WORK, _SLOW_WORK, _WEIGHING = 1 << 28, 1 << 34, 100
_MOST_DIAGRAM_STEPS, _MOST_DIAGRAM_VARIABLES = 60_000, 400


class Uncountable(BeyondEngine):
    """No method can count the inputs on which a form is true within its budget."""

    def __init__(self, variables: int) -> None:
        super().__init__("uncountable", f"the probability depends on {variables:,} inputs in too many ways to count")


class Weigher:
    """Finds the probabilities of forms from `odds`, those of the variables.

    Both only grow, so what is found stays true.
    """

    def __init__(self, logic: Logic, odds: Mapping[int, float]) -> None:
        self._logic, self._odds = logic, odds
        self._chance = random.Random(0)
        # Each node on the same random inputs, and the variables that it depends on as a form.
        self._columns: list[Column] = [(1 << SAMPLES) - 1]
        self._supports: list[Form] = [0]
        self._known: dict[Form, float | BeyondEngine] = {}

    def probability(self, form: Form) -> float:
        """Counts exactly, or raises `BeyondEngine`."""
        if form <= TRUE:
            return float(form)
        if form not in self._known:
            try:
                self._known[form] = self._count(form)
            except BeyondEngine as refusal:
                self._known[form] = refusal
        if isinstance(known := self._known[form], BeyondEngine):
            raise known
        return known

    def estimate(self, form: Form) -> ProbabilityRange:
        """Bounds the probability from random inputs, in no more time than it takes to write the form down."""
        if form <= TRUE:
            return ProbabilityRange(form, form, form)
        share = self._column(form).bit_count() / SAMPLES
        return ProbabilityRange(share, _lower_bound(share), 1 - _lower_bound(1 - share))

    def support(self, form: Form) -> Form:
        """The variables that it may depend on."""
        supports = self._supports
        for node in range(len(supports), len(self._logic.operands)):
            first, second = self._logic.members_of(node)
            supports.append(union_of(map(supports.__getitem__, first + second)) if first else 1 << node)
        return union_of(supports[node] for node in set_bits(form))

    def _column(self, form: Form) -> Column:
        for node in range(len(self._columns), len(self._logic.operands)):
            first, second = self._logic.members_of(node)
            self._columns.append(self._parity(first) & self._parity(second) if first else self._drawn(node))
        return self._parity(set_bits(form))

    def _parity(self, nodes: list[int]) -> Column:
        return xor_of(map(self._columns.__getitem__, nodes))

    def _drawn(self, variable: int) -> Column:
        if self._odds[variable] == 0.5:
            return self._chance.getrandbits(SAMPLES)
        return to_column(np.random.default_rng(variable).random(SAMPLES) < self._odds[variable])

    def _count(self, form: Form) -> float:
        evaluation = Evaluation(self._logic, [form])
        is_fair = all(self._odds[node] == 0.5 for node in evaluation.variables)
        work = (evaluation.cost + (1 if is_fair else _WEIGHING)) << len(evaluation.variables)
        if work <= _QUICK_WORK:
            return self._enumerated(evaluation, is_fair)
        share = self.estimate(form).value
        with suppress(BeyondEngine):
            if share in (0, 1) and find_input(self._logic, [form ^ int(share)]) is None:
                return share
        with suppress(Uncountable):
            return _BinaryDiagram(self._logic, evaluation).probability(form, self._odds)
        if work <= _SLOW_WORK:
            return self._enumerated(evaluation, is_fair)
        raise Uncountable(len(evaluation.variables))

    def _enumerated(self, evaluation: Evaluation, is_fair: bool) -> float:
        total, weights = 0.0, None
        for inputs, count in all_inputs(evaluation.variables):
            (column,) = evaluation.run(inputs, count)
            if is_fair:
                total += math.ldexp(column.bit_count(), -len(inputs))
                continue
            inner = count.bit_length() - 1
            if weights is None:
                weights = np.ones(1)
                for node in evaluation.variables[:inner]:
                    weights = np.concatenate([weights * (1 - self._odds[node]), weights * self._odds[node]])
            outer = (
                self._odds[node] if inputs[node] else 1 - self._odds[node] for node in evaluation.variables[inner:]
            )
            total += math.prod(outer) * float(weights[from_column(column, count)].sum())
        return total


@lru_cache(maxsize=4096)
def _lower_bound(share: float) -> float:
    """A lower probability gives this share of hits with a chance below `_DOUBT`, by Chernoff's bound."""
    return float(chernoff_bounds(share, -math.log(_DOUBT) / SAMPLES)[0])


class _BinaryDiagram:
    """A binary decision diagram, which stays small for sums and comparisons. 0 and 1 are its leaves.

    The variable that the gates used last is tested first, so each step of a carry chain adds only a few nodes.
    """

    def __init__(self, logic: Logic, evaluation: Evaluation) -> None:
        self._size = len(evaluation.variables)
        if self._size > _MOST_DIAGRAM_VARIABLES:
            raise Uncountable(self._size)
        self._nodes: list[tuple[int, int, int]] = [(-1, 0, 0), (-1, 1, 1)]
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._results: dict[tuple[bool, int, int], int] = {}
        self._variables: list[int] = []
        self._of_node = {0: 1}
        for node in evaluation.products:
            first, second = map(self._parity, logic.members_of(node))
            self._of_node[node] = self._combine(True, first, second)

    def probability(self, form: Form, odds: Mapping[int, float]) -> float:
        root, values = self._parity(set_bits(form)), [0.0, 1.0]
        for level, low, high in self._nodes[2:]:
            one = odds[self._variables[level]]
            values.append((1 - one) * values[low] + one * values[high])
        return values[root]

    def _parity(self, nodes: list[int]) -> int:
        result = 0
        for node in nodes:
            if node not in self._of_node:
                self._of_node[node] = self._node(len(self._variables), 0, 1)
                self._variables.append(node)
            result = self._combine(False, result, self._of_node[node])
        return result

    def _node(self, level: int, low: int, high: int) -> int:
        if low == high:
            return low
        number = self._numbers.setdefault((level, low, high), len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append((level, low, high))
        return number

    def _combine(self, is_and: bool, first: int, second: int) -> int:
        """The AND or the XOR of two diagrams."""
        if first > second:
            first, second = second, first
        if first == second:
            return first if is_and else 0
        if first == 0:
            return 0 if is_and else second
        if first == 1 and is_and:
            return second
        key = is_and, first, second
        if key not in self._results:
            if len(self._results) > _MOST_DIAGRAM_STEPS:
                raise Uncountable(self._size)
            one, other = self._nodes[first], self._nodes[second]
            level = max(one[0], other[0])
            _, low, high = one if one[0] == level else (0, first, first)
            _, other_low, other_high = other if other[0] == level else (0, second, second)
            halves = self._combine(is_and, low, other_low), self._combine(is_and, high, other_high)
            self._results[key] = self._node(level, *halves)
        return self._results[key]
