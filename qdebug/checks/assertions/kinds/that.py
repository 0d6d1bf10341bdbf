"""`assert-that`: a condition on classical values, probabilities, expectations and negativities is true."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from qdebug.checks.assertions.claim import Askable, HeldState, Score, StateClaim, given_values, read_tolerance
from qdebug.checks.assertions.formulas.binding import bind
from qdebug.checks.assertions.formulas.explaining import (
    false_clause,
    last_held,
    outcome_note,
    sides,
    term_notes,
    values_in,
)
from qdebug.checks.assertions.formulas.formula import Bound, Formula, Valuation, quantities_in
from qdebug.checks.assertions.formulas.predicates import shape_of
from qdebug.checks.assertions.formulas.quantities import Estimate, Inquiry, PauliExpectation, Probability, Quantity
from qdebug.checks.assertions.gauge import Gauge, StateGauge, StateReading
from qdebug.checks.assertions.verdicts import Judgement, Verdict
from qdebug.checks.diagnosis.cause import place_of
from qdebug.engines.interface import BeyondEngine, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Wires
from qdebug.language.gates.matrices import Matrix
from qdebug.language.program import expressions as e
from qdebug.language.program.conditions import COMPARISONS
from qdebug.language.program.statements import Assertion
from qdebug.language.program.values import Bits, Qubits
from qdebug.language.qasm.assertions.condition import AssertedCondition
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.trace import Collapse

if TYPE_CHECKING:
    from qdebug.checks.devices.experiments import Experiment
    from qdebug.checks.devices.sites import SiteCase
    from qdebug.checks.noise.gauges import Mean

# A screened state this near to passing is left to the full check.
_SCREEN_NOISE = 1e-10
_LEAST_LOSS = 1e-18


class ConditionClaim(StateClaim):
    """`formula` has the claim's parts. `judge_given` gives the verdict for values that come from anywhere."""

    def __init__(self, run: Execution, assertion: Assertion, formula: Formula) -> None:
        targets = dict.fromkeys(qubit for quantity in formula.quantities for qubit in quantity.qubits)
        super().__init__(assertion, list(targets), run.qubits)
        self.formula = formula
        self._events, self._most_outcomes = run.last_event.number if run.last_event else 0, run.limits.max_outcomes
        self._givens = () if formula.quantities else given_values(run, assertion.part(AssertedCondition))

    @classmethod
    def read(cls, run: Execution, assertion: Assertion) -> Self:
        return cls(run, assertion, bind(run.reader, cls.asserted_test(assertion), read_tolerance(run, assertion)))

    @classmethod
    def asserted_test(cls, assertion: Assertion) -> e.Expression:
        return assertion.part(AssertedCondition).test

    @property
    def letters(self) -> str:
        measured = {(qubit, "Z") for qubit in self.condition}
        for quantity in self.formula.quantities:
            measured.update(quantity.paulis)
        letters = dict(measured)
        return "".join(letters[qubit] for qubit in self.involved) if len(letters) == len(measured) else ""

    def judge(self, run: Execution, explain: bool) -> Judgement | None:
        if self.condition:
            return super().judge(run, explain)
        inquiry = Inquiry.of(run)
        valuation = self.formula.asking(inquiry)
        judgement = self.judge_given(valuation)
        if explain and (judgement.verdict == "fail" or self._has_plain_value) and (detailed := self._in_detail(run)):
            judgement = self.judge_given(valuation, detailed)
        if explain and judgement.verdict == "fail":
            self._explain(judgement, inquiry, valuation, run)
        return judgement

    @property
    def _has_plain_value(self) -> bool:
        """Whether it compares one variable with a number, so that reading that variable tells nothing new."""
        test = self.asserted_test(self.assertion)
        return isinstance(test, e.Binary) and {type(test.left), type(test.right)} == {e.Reference, e.Literal}

    def _in_detail(self, run: Execution) -> Formula | None:
        """The formula with the values that it compares. None if that needs a measurement which the verdict did not."""
        if not self.formula.hides_values:
            return None
        with suppress(InputError):
            return bind(run.quiet_reader, self.asserted_test(self.assertion), self.formula.tolerance, in_detail=True)
        return None

    def judge_state(self, engine: Engine) -> Judgement:
        return self.judge_given(self.formula.asking(self._inquiry(engine)))

    def explain(self, engine: Engine, failure: Judgement) -> None:
        inquiry = self._inquiry(engine)
        self._explain(failure, inquiry, self.formula.asking(inquiry), None)

    def _inquiry(self, engine: Engine) -> Inquiry:
        return Inquiry(HeldState(engine), self._events, self._most_outcomes)

    def judge_given(self, valuation: Valuation, formula: Formula | None = None) -> Judgement:
        """Raises `BeyondEngine` if no clause is false and one cannot be told."""
        formula = formula or self.formula
        false = _false_clause(formula, valuation)
        judgement = Judgement(self, "pass")
        if false is not None:
            judgement.verdict, judgement.message = "fail", false_clause(false, formula, valuation)
            judgement.found = values_in(false, formula, valuation)
        is_one_number = len(formula.clauses) == 1 or (formula.bounds and len(formula.quantities) == 1)
        compared = false or (formula.clauses[0] if is_one_number else None)
        if isinstance(compared, e.Binary) and compared.operator in COMPARISONS:
            value = valuation.evaluate(sides(compared, formula)[0])
            number = value.value if isinstance(value, Bits) else value
            if isinstance(number, (int, float)) and not isinstance(number, bool):
                judgement.value = number if isinstance(number, float) else int(number)
        for bound in formula.bounds or ():
            if estimate := valuation.estimates.get(bound.quantity):
                judgement.margin -= float(_excess(bound, np.array(estimate.value)))
                judgement.loss += float(_loss(bound, np.array(estimate.value)))
        return judgement

    def _explain(self, failure: Judgement, inquiry: Inquiry, valuation: Valuation, run: Execution | None) -> None:
        clause = _false_clause(self.formula, valuation)
        if clause is None or not (quantities := quantities_in(clause)):
            return
        held = last_held(self.formula, clause, run, failure.value or 0.0) if run else None
        if held:
            span = held.statement.span
            place = place_of(span, self.assertion.span)
            if ";" in span.source.line_text(span.line)[: span.column - 1] and not span.source.is_generated:
                # What stands earlier on the line has run by then.
                place = f"`{span.text.splitlines()[0].rstrip(' {;')}` at {place}"
            if held.value is None:
                failure.notes.append(f"it holds before {place}, and no longer holds after it")
            else:
                failure.notes.append(f"it comes nearest, at {held.value:.6g}, just before {place}")
        first, bound = quantities[0], self.formula.bound_of(clause)
        with suppress(BeyondEngine):
            if isinstance(first, PauliExpectation) and first in valuation.estimates:
                now = [value for value, _ in first.term_values(inquiry)]
                failure.notes += term_notes(first, now, held.terms if held else None, self.qubits)
            elif isinstance(first, Probability) and bound:
                value = valuation.estimates[first].value
                is_too_low = value < bound.threshold or (value == bound.threshold and bound.operator == ">")
                names = self.names_of(list(first.qubits))
                failure.notes += outcome_note(first, is_too_low, inquiry, names)
        if run and (measured := self._measured_target(run)):
            place = place_of(measured.statement.span, self.assertion.span)
            failure.notes.append(
                f"{self.qubits.name(measured.qubits[0])} was measured ({place}), so this is the state after one "
                "outcome; assert before the measurement, or on its bits with `assert-counts`"
            )

    def _measured_target(self, run: Execution) -> Collapse | None:
        """The measurement of a target, if it was left to chance and nothing has acted on that qubit since."""
        for last in run.state.last_operations(self.targets):
            outcome = run.state.outcomes.get(last) if isinstance(last, Collapse) and not last.is_reset else None
            if isinstance(last, Collapse) and outcome and outcome.probability < 1:
                return last
        return None

    @property
    def gauge_class(self) -> type[Gauge]:
        from qdebug.checks.noise.gauges import FailureGauge

        return _QuantityGauge if self.formula.quantities else FailureGauge

    def experiment(self, case: SiteCase) -> Experiment:
        from qdebug.checks.assertions.formulas.measuring import experiment_on_bits, experiment_on_state

        if self.formula.quantities:
            return experiment_on_state(self, self.formula)
        return experiment_on_bits(case, self.formula)

    @property
    def values(self) -> Hashable:
        """A classical condition speaks of values that an edit may rightly change, so only its given ones count."""
        return self.formula.tolerance, shape_of(self.formula.tree) if self.formula.quantities else self._givens

    @property
    def allowed_loss(self) -> float:
        losses = []
        for bound in self.formula.bounds or ():
            edges = np.array([bound.threshold - bound.tolerance, bound.threshold + bound.tolerance])
            losses.append(max(float(_loss(bound, edges).max()), _LEAST_LOSS))
        return min(losses, default=0.0)

    def score_states(self, wires: Wires, states: Matrix, detailed: bool) -> Score:
        count = states.shape[-1]
        if not wires.axes.keys() >= set(self.targets):
            return Score(np.zeros(count), np.zeros(count))
        values = {quantity: quantity.of_columns(wires, states) for quantity in self.formula.quantities}
        if (bounds := self.formula.bounds) is None:
            fails = [not self._may_pass(values, column) for column in range(count if values else 1)]
            return Score(np.broadcast_to(np.array(fails, dtype=np.float64), count), np.zeros(count))
        excess = np.max([_excess(bound, values[bound.quantity]) for bound in bounds], axis=0)
        fails_at_end = np.any([_is_at_open_end(bound, values[bound.quantity]) for bound in bounds], axis=0)
        distance = np.where((excess > _SCREEN_NOISE) | fails_at_end, 0.5 + np.clip(excess, 0, 1) / 2, 0.0)
        return Score(distance, np.sum([_loss(bound, values[bound.quantity]) for bound in bounds], axis=0))

    def _may_pass(self, values: dict[Quantity, Reals], column: int) -> bool:
        def estimate(quantity: Quantity) -> Estimate:
            return Estimate(float(values[quantity][column]), 1e-12 * quantity.scale).tidied(*quantity.bounds)

        try:
            return self.formula.given(estimate).condition(self.formula.tree)
        except InputError:
            return True

    def is_kept_by(self, gate: Gate) -> bool:
        return all(quantity.is_kept_by(gate) for quantity in self.formula.quantities)


class _QuantityGauge(StateGauge):
    """Reads each quantity of the formula. Its number is the first of them."""

    claim: ConditionClaim

    def __init__(self, claim: ConditionClaim, run: Execution) -> None:
        super().__init__(claim, run)
        self._quantities = claim.formula.quantities
        self.measure = self._quantities[0].noun

    def read_state(self, run: Execution, state: Askable) -> StateReading:
        from qdebug.runtime.noise.mixed import MixedState

        values: dict[Hashable, object] = {}
        doubts = []
        for quantity in self._quantities:
            values[quantity], doubt = quantity.linear_part(Inquiry.of(run, state))
            doubts.append(doubt / quantity.scale)
        # A mixed state truncates nothing, and keeps its own account of doubt.
        return StateReading(values, doubt=0.0 if isinstance(run.state, MixedState) else max(doubts))

    def value(self, mean: Mean) -> float:
        return self._quantities[0].of_mean(mean).value

    def interval(self, mean: Mean) -> tuple[float, float]:
        return self._quantities[0].interval(mean, len(self._quantities))

    def value_of_pass(self, closest: object) -> float | None:
        bounds = self.claim.formula.bounds
        is_pinned = bounds and len(bounds) == 1 and bounds[0].operator in ("~=", "==") and bounds[0].tolerance < 1e-6
        return closest if is_pinned and isinstance(closest, float) else None

    def loss(self, ideal: Mean, mean: Mean) -> float:
        return max(abs(each.of_mean(ideal).value - each.of_mean(mean).value) for each in self._quantities)

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        def whole_range(quantity: Quantity) -> Estimate:
            low, high = quantity.interval(mean, len(self._quantities))
            return Estimate((low + high) / 2, quantity.of_mean(mean).noise, (high - low) / 2)

        claim = self.claim
        judgement = claim.judge_given(claim.formula.given(lambda quantity: quantity.of_mean(mean)))
        with suppress(BeyondEngine):
            if mean.is_exact or claim.judge_given(claim.formula.given(whole_range)).verdict == judgement.verdict:
                return judgement
        return replace(self.too_close(), value=judgement.value)


def _false_clause(formula: Formula, valuation: Valuation) -> e.Expression | None:
    refusal = None
    for clause in formula.clauses:
        if isinstance(clause, e.Literal) and isinstance(clause.value, Qubits):
            raise InputError("type-mismatch", "qubits are no condition; ask `prob(…)` of them", clause.span)
        try:
            value = valuation.evaluate(clause)
        except BeyondEngine as error:
            refusal = refusal or error
            continue
        if isinstance(value, float) and quantities_in(clause):
            hint = "compare it with a number, as in `>= 0.9` or `~= 1`"
            raise InputError("type-mismatch", "expected a condition, but this is a number", clause.span, hint)
        if not valuation.condition(e.Literal(clause.span, value)):
            return clause
    if refusal:
        raise refusal
    return None


def _excess(bound: Bound, values: Reals) -> Reals:
    """How far outside the passing values, as a fraction of the quantity's range. It is negative inside."""
    if (interval := bound.interval) is None:
        return -np.abs(values - bound.threshold) / bound.quantity.scale
    return np.maximum(interval[0] - values, values - interval[1]) / bound.quantity.scale


def _is_at_open_end(bound: Bound, values: Reals) -> NDArray[np.bool_]:
    return (np.abs(values - bound.threshold) < 1e-13 * bound.quantity.scale) & (bound.operator in ("<", ">", "!="))


def _loss(bound: Bound, values: Reals) -> Reals:
    """A loss that is least at the value that was asked for, or for an inequality as far inside it as can be."""
    (least, most), scale = bound.quantity.bounds, bound.quantity.scale
    if bound.operator == "!=":
        return np.zeros_like(values)
    if bound.operator in (">", ">=") or bound.threshold >= most:
        return (most - values) / scale
    if bound.operator in ("<", "<=") or bound.threshold <= least:
        return (values - least) / scale
    return ((values - bound.threshold) / scale) ** 2


KIND = ConditionClaim
