"""A formula on a device, where each quantity is known only within an interval."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.formulas.formula import Asked, Formula, Valuation, quantities_in
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.checks.devices.experiments import (
    Experiment,
    Figure,
    Unmeasurable,
    all_of,
    any_of,
    frequency,
)
from qdebug.checks.devices.sites import SiteCase
from qdebug.engines.intervals import Interval
from qdebug.language.program import expressions as e
from qdebug.language.program.conditions import ABOUT, COMPARISONS, LOGICAL, MIRRORED
from qdebug.language.program.values import as_real
from qdebug.runtime.circuit import BitCondition

_Rule = Callable[[Sequence[Figure]], Judgement]
# From the interval of each quantity to that of an expression.
_Term = Callable[[Sequence[Interval]], Interval]

_ARITHMETIC = {
    "+": Interval.plus,
    "-": Interval.minus,
    "*": Interval.times,
    "/": Interval.over,
    e.REAL_DIVISION: Interval.over,
}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_HIGHEST_POWER = 16


def experiment_on_bits(case: SiteCase, formula: Formula) -> Experiment:
    """A condition on measured bits must be true in every shot, but for those that noise explains."""
    # Where the bits of one case settle it as false, the claim is that this case never comes.
    holds = case.site.holds or BitCondition(
        () if Valuation(formula.tolerance).condition(formula.tree) else (case.pattern,), negated=True
    )
    bits = holds.bits

    def is_true(outcome: int) -> bool:
        return bool(holds.given({bit: outcome >> place & 1 for place, bit in enumerate(bits)}).constant)

    def rule(figures: Sequence[Figure]) -> Judgement:
        name = "the share of shots in which it holds"
        return figures[0].lies_in(Interval.at(1.0), name, "this condition is false in some shots")

    return Experiment([frequency([], is_true, bits)], rule, selects=False)


def experiment_on_state(claim: Claim, formula: Formula) -> Experiment:
    statistics = [quantity.statistic() for quantity in formula.quantities]
    return Experiment(statistics, _RuleMaker(claim, formula).of(formula.tree, is_negated=False))


class _RuleMaker:
    """Turns a formula into a rule on measured figures.

    Negations are moved in to the comparisons, since a test that passes is no proof that its opposite fails.
    """

    def __init__(self, claim: Claim, formula: Formula) -> None:
        self._claim, self._formula = claim, formula

    def of(self, node: e.Expression, is_negated: bool) -> _Rule:
        failure = f"`{node.span.text}` is {'true' if is_negated else 'false'}"
        if not quantities_in(node):
            holds = Valuation(self._formula.tolerance).condition(node) != is_negated
            return lambda _: Judgement(self._claim, "pass") if holds else Judgement(self._claim, "fail", failure)
        if isinstance(node, e.Unary) and node.operator == "!":
            return self.of(node.operand, not is_negated)
        if isinstance(node, e.Binary) and node.operator in LOGICAL:
            join = all_of if (node.operator == "&&") != is_negated else any_of
            sides = [self.of(side, is_negated) for side in e.operands_of(node, node.operator)]
            return lambda figures: join(side(figures) for side in sides)
        if isinstance(node, e.Binary) and node.operator in COMPARISONS:
            return self._comparison(node, is_negated, failure)
        raise Unmeasurable(f"`{node.span.text}` is not a comparison")

    def _comparison(self, node: e.Binary, is_negated: bool, failure: str) -> _Rule:
        left, operator, right = node.left, node.operator, node.right
        if not quantities_in(left):
            left, operator, right = right, MIRRORED[operator], left
        if quantities_in(right):
            name, bound = f"`{left.span.text}` less `{right.span.text}`", 0.0
            term = self._term(e.Binary(node.span, "-", left, right))
        else:
            name, bound, term = f"`{left.span.text}`", self._number(right), self._term(left)
        equal = Interval.at(bound, self._formula.tolerance if operator == ABOUT else 0.0)
        below, above = Interval(-math.inf, equal.low), Interval(equal.high, math.inf)
        if operator in _OPPOSITE:
            operator = _OPPOSITE[operator] if is_negated else operator
            choices, is_strict = [below if "<" in operator else above], "=" not in operator
        else:
            is_strict = (operator == "!=") != is_negated
            choices = [below, above] if is_strict else [equal]

        def rule(figures: Sequence[Figure]) -> Judgement:
            figure = Figure.derived(term, figures)
            best = any_of(figure.lies_in(wanted, name, failure, is_strict=is_strict) for wanted in choices)
            best.value = figure.value
            return best

        return rule

    def _number(self, node: e.Expression) -> float:
        return as_real(Valuation(self._formula.tolerance).evaluate(node))

    def _term(self, node: e.Expression) -> _Term:
        if isinstance(node, Asked):
            place = self._formula.quantities.index(node.quantity)
            return lambda values: values[place]
        if not quantities_in(node):
            constant = Interval.at(self._number(node))
            return lambda _: constant
        if isinstance(node, e.Unary) and node.operator == "-":
            return _applied(Interval.at(0.0).minus, self._term(node.operand))
        if isinstance(node, e.Binary) and node.operator in _ARITHMETIC:
            return self._chain(node)
        if isinstance(node, e.Binary) and node.operator == "**" and not quantities_in(node.right):
            exponent = self._number(node.right)
            if exponent in range(1, _HIGHEST_POWER + 1):
                return _applied(partial(_power, int(exponent)), self._term(node.left))
        if isinstance(node, e.Call) and node.name in ("abs", "sqrt"):
            return _applied(Interval.size if node.name == "abs" else _root, self._term(node.arguments[0]))
        raise Unmeasurable(
            f"the uncertainty of `{node.span.text}` is not known; measured numbers can go through + - * /, "
            "whole powers, `abs` and `sqrt`"
        )

    def _chain(self, node: e.Expression) -> _Term:
        """Takes `a + b - c …` in a loop, since a sum can have more terms than Python's stack has frames."""
        links: list[e.Binary] = []
        while isinstance(node, e.Binary) and node.operator in _ARITHMETIC:
            links.append(node)
            node = node.left
        if not quantities_in(node):
            # Constants at the start follow the language's arithmetic, in which integers divide to integers.
            while not quantities_in(links[-1].right):
                node = links.pop()
        first = self._term(node)
        steps = [(_ARITHMETIC[link.operator], self._term(link.right)) for link in reversed(links)]

        def term(values: Sequence[Interval]) -> Interval:
            total = first(values)
            for combine, operand in steps:
                total = combine(total, operand(values))
            return total

        return term


def _applied(function: Callable[[Interval], Interval], term: _Term) -> _Term:
    return lambda values: function(term(values))


def _power(exponent: int, base: Interval) -> Interval:
    return reduce(Interval.times, [base if exponent % 2 else base.size()] * exponent)


def _root(values: Interval) -> Interval:
    return Interval(*(math.sqrt(max(end, 0.0)) for end in values))
