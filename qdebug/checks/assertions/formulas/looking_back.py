"""The last point of a run at which a condition still held."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from qdebug.checks.assertions.formulas.formula import Formula, quantities_in
from qdebug.checks.assertions.formulas.quantities import Inquiry, PauliExpectation, Quantity
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.expressions import Expression
from qdebug.language.program.statements import GateCall, Statement
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.backend import OutcomeNeeded
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.trace import Event, Frame, Operation

# What it may cost, in questions that are each weighted by the size of the state.
_WORK, _BYTES_FOR_A_UNIT = 6000, 1 << 14
_LISTED_OUTCOMES = 1 << 14


class LastHeld(NamedTuple):
    """It held just before `statement`, and at no later point. `terms` are the first expectation's values then.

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
        inquiry = Inquiry(state, event.number, _LISTED_OUTCOMES)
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
