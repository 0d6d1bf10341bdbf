"""Why a condition is false, in its own terms, and the last point of the run at which it still held."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from qdebug.checks.assertions.formulas.formula import Asked, Formula, Valuation, quantities_in
from qdebug.checks.assertions.formulas.quantities import Inquiry, PauliExpectation, Probability, Quantity
from qdebug.checks.assertions.kets import format_bits
from qdebug.engines.interface import BeyondEngine
from qdebug.language.gates.paulis import PauliString
from qdebug.language.program import expressions as e
from qdebug.language.program.conditions import ABOUT, COMPARISONS, MIRRORED
from qdebug.language.program.expressions import Expression
from qdebug.language.program.program import all_nodes
from qdebug.language.program.statements import GateCall, Statement
from qdebug.language.program.values import Bits, Value, format_value
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted, listed, quoted, rounded
from qdebug.runtime.backend import OutcomeNeeded
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.trace import Event, Frame, Operation

_LONGEST_QUOTE, _SHOWN, _LONGEST_STRING = 48, 5, 6
_LISTED_OUTCOMES = 1 << 16
_WANTED = {
    "==": "be",
    ABOUT: "be",
    "!=": "not be",
    "<": "be below",
    "<=": "be at most",
    ">": "be above",
    ">=": "be at least",
}
# What looking back may cost, in questions that are each weighted by the size of the state.
_WORK, _BYTES_FOR_A_UNIT = 6000, 1 << 14
_OUTCOMES_AT_EACH_STEP = 1 << 14


def sides(comparison: e.Binary, formula: Formula) -> tuple[e.Expression, str, e.Expression]:
    """The comparison, turned so that the side that was found comes first and the one that was wanted last."""
    left, right = comparison.left, comparison.right
    if _rank(right, formula) > _rank(left, formula):
        return right, MIRRORED[comparison.operator], left
    return left, comparison.operator, right


def _rank(side: e.Expression, formula: Formula) -> int:
    if any(isinstance(node, Asked) for node in all_nodes(side)):
        return 2
    return int(any(name in side.span.text for name in formula.variables))


def false_clause(clause: e.Expression, formula: Formula, valuation: Valuation) -> str:
    if not (isinstance(clause, e.Binary) and clause.operator in COMPARISONS):
        return f"{_quoted(clause)} is false"
    found, operator, wanted = sides(clause, formula)
    found_value, wanted_value = valuation.evaluate(found), valuation.evaluate(wanted)
    shown, target = _apart(found_value, wanted_value)
    if _rank(wanted, formula):
        target = f"{_quoted(wanted)}, which is {target}"
    if operator == ABOUT:
        target += f"{',' if _rank(wanted, formula) else ''} to within {formula.tolerance:g}"
    return f"{_quoted(found)} is {shown}, but should {_WANTED[operator]} {target}"


def values_in(clause: e.Expression, formula: Formula, valuation: Valuation) -> str:
    """The values of the clause's names and quantities, but for those that its message gives already."""
    said = set()
    if isinstance(clause, e.Binary) and clause.operator in COMPARISONS:
        said = {clause.left.span.text, clause.right.span.text}
    values = {f"`{name}`": v for name, v in formula.variables.items() if name in clause.span.text and name not in said}
    for node in all_nodes(clause):
        if isinstance(node, Asked) and node.quantity in valuation.estimates and node.span.text not in said:
            values[_quoted(node)] = valuation.estimates[node.quantity].value
    return listed([f"{name} is {_shown(value)}" for name, value in values.items()], most=_SHOWN)


def _quoted(node: e.Expression) -> str:
    text = " ".join(node.span.text.replace("//%", " ").split())
    if len(text) > _LONGEST_QUOTE and isinstance(node, Asked):
        return f"the {node.quantity.noun}"
    return quoted(text, _LONGEST_QUOTE)


def _shown(value: Value, digits: int = 6) -> str:
    if isinstance(value, float):
        return rounded(value, digits, noise=0) if 0 <= value <= 1 else f"{value:.{digits}g}"
    text = format_value(value)
    return f"{text} ({value.value})" if isinstance(value, Bits) and 1 < value.width <= 64 else text[:200]


def _apart(first: Value, second: Value) -> tuple[str, str]:
    """Writes two values with enough digits to tell them apart, unless they are equal."""
    digits = next((n for n in range(6, 17) if _shown(first, n) != _shown(second, n)), 6)
    return _shown(first, digits), _shown(second, max(digits, 12))


def outcome_note(quantity: Probability, is_too_low: bool, inquiry: Inquiry, names: str) -> list[str]:
    """The likeliest outcomes on the side of the predicate that has too much."""
    qubits = list(quantity.qubits)
    odds = inquiry.state.engine_for(qubits, "Z" * len(qubits)).distribution(qubits, _LISTED_OUTCOMES) if qubits else {}
    wrong = [outcome for outcome in odds if quantity.predicate.holds(outcome) != is_too_low]
    if not wrong:
        return []
    likeliest = heapq.nsmallest(_SHOWN, wrong, key=lambda outcome: (-round(odds[outcome], 12), outcome))
    shown = [f"{format_bits(outcome, len(qubits))} ({rounded(odds[outcome], 3)})" for outcome in likeliest]
    if len(wrong) > len(shown):
        shown.append(f"{len(wrong) - len(shown):,} more")
    return [f"outcomes of {names} that {'break' if is_too_low else 'meet'} the condition: {listed(shown)}"]


def term_notes(
    quantity: PauliExpectation, now: list[float], before: list[float] | None, table: QubitTable
) -> list[str]:
    """The terms that changed most since the claim last held, or else those that add most to the value."""
    terms = [k for k, (pauli, _) in enumerate(quantity.terms) if pauli]
    if len(terms) < 2:
        return []
    shares = {k: quantity.terms[k][1] * (now[k] - (before[k] if before else 0)) for k in terms}
    order = sorted(terms, key=lambda k: -round(abs(shares[k]), 12))
    moved = [k for k in order if abs(shares[k]) > 1e-11]
    notes = []
    for k in moved[:_SHOWN]:
        pauli, coefficient = quantity.terms[k]
        name, share = _pauli_text(pauli, table), f"{shares[k]:+.6g}"
        if before:
            notes.append(f"{name} went from {_small(before[k])} to {_small(now[k])}, which moved it by {share}")
        else:
            notes.append(f"{name} is {_small(now[k])}, and with its coefficient {coefficient:.6g} adds {share}")
    if rest := moved[_SHOWN:]:
        notes.append(f"{counted(len(rest), 'more term')}: {sum(shares[k] for k in rest):+.6g} in all")
    if not before and (idle := order[len(moved) :]):
        names = listed([_pauli_text(quantity.terms[k][0], table) for k in idle], most=3)
        notes.append(f"{names} {'is' if len(idle) == 1 else 'are'} 0")
    return notes


def _small(value: float) -> str:
    return f"{round(value, 11) + 0:.6g}"


def _pauli_text(pauli: PauliString, table: QubitTable) -> str:
    factors = [f"{letter}({table.name(qubit)})" for qubit, letter in pauli]
    return "*".join(factors if len(factors) <= _LONGEST_STRING else [*factors[:3], "…", factors[-1]])


class LastHeld(NamedTuple):
    """A clause held just before `statement`, and at no later point. `terms` are its first expectation's values then.

    A sum of terms that never held came nearest there, with this `value`.
    """

    statement: Statement
    terms: list[float] | None
    value: float | None = None


def last_held(formula: Formula, clause: Expression, run: Execution, value: float) -> LastHeld | None:
    """Looks between the statements that can change the clause, as far back as is cheap. `value` is the one now.

    A call of a gate is one step, since its body may break a symmetry and restore it.
    """
    quantities = quantities_in(clause)
    steps = _steps(run, [qubit for quantity in quantities for qubit in quantity.qubits])
    questions = sum(each.work for each in quantities)
    affordable = _WORK // (max(1, questions) * (1 + run.state.memory // _BYTES_FOR_A_UNIT))
    wanted = set(list(steps)[-affordable:]) if affordable else set()
    first, bound = quantities[0], formula.bound_of(clause)
    found = nearest = None
    is_sum = isinstance(first, PauliExpectation) and len(first.terms) > 1
    gap = abs(value - bound.threshold) if bound and is_sum else 0.0
    for event, state in run.history.replay(run.options) if wanted else ():
        if event not in wanted:
            continue
        inquiry = Inquiry(state, event.number, _OUTCOMES_AT_EACH_STEP)
        try:
            valuation = formula.asking(inquiry)
            if valuation.condition(clause):
                found = LastHeld(steps[event], _terms(first, inquiry))
            elif bound and abs((then := valuation.estimates[first].value) - bound.threshold) < gap - 1e-9:
                gap, nearest = abs(then - bound.threshold), LastHeld(steps[event], _terms(first, inquiry), then)
        except (BeyondEngine, OutcomeNeeded, InputError):
            # It may have held here.
            found = None
    return found or nearest


def _terms(quantity: Quantity, inquiry: Inquiry) -> list[float] | None:
    return [value for value, _ in quantity.term_values(inquiry)] if isinstance(quantity, PauliExpectation) else None


def _steps(run: Execution, qubits: Sequence[int]) -> dict[Event, Statement]:
    """The first operation of each step that acts on the qubits or has an outcome, with the statement to blame."""
    history, watched, last = run.history, set(qubits), None
    own: set[Frame] = set()
    frame: Frame | None = run.frame
    while frame:
        own.add(frame)
        frame = frame.caller
    steps: dict[Event, Statement] = {}
    for event in history.events():
        if isinstance(event, Operation) and (not watched.isdisjoint(event.qubits) or event in history.outcomes):
            step = _step_of(event, own)
            if step != last:
                steps[event] = step[0]
            last = step
    return steps


def _step_of(event: Event, own: set[Frame]) -> tuple[Statement, object]:
    """The outermost call of a gate that holds the event but not the assertion; or else the event's own statement."""
    step: tuple[Statement, object] = event.statement, event.guard
    frame = event.frame
    while frame not in own and frame.caller and frame.site:
        if isinstance(frame.site, GateCall):
            step = frame.site, frame
        frame = frame.caller
    return step
