"""Linting one program."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from qdebug.checks.lint.measurements import double_measurements, gates_after_measurement, overwritten_bits
from qdebug.checks.lint.registers import Mentions, unmeasured_conditions, unused_qubits
from qdebug.checks.lint.rules import Silencer
from qdebug.checks.lint.runs import LintBudget, LintSubject, Walk, Walks, annotate, subjects, traces_of
from qdebug.checks.lint.states import ControlWatcher, ResetWatcher
from qdebug.checks.testing.suite import read_suite
from qdebug.language.program.program import Program, all_statements
from qdebug.language.program.statements import Include, Reset
from qdebug.language.source.diagnostics import Diagnostic

# The budgets, in statements. Each of those takes some tens of microseconds.
_TRACE_WORK, _STATE_WORK = 40_000, 20_000
_MOST_PER_RULE = 100

Advance = Callable[[int], None]


def lint(program: Program, disabled: Collection[str] = ()) -> list[Diagnostic]:
    """The errors and warnings of a program that could be read, in order of place."""
    silencer = Silencer(program.comments, disabled)
    found = silencer.kept([*program.warnings, *read_suite(program).diagnostics]) + silencer.problems
    found += quantum_warnings(program, disabled)
    return sorted(
        found, key=lambda each: (bool(each.span and each.span.source is not program.source), each.line, each.column)
    )


def quantum_warnings(
    program: Program, disabled: Collection[str] = (), advance: Advance = lambda _: None
) -> list[Diagnostic]:
    """The warnings of the `QUANTUM_RULES`. An included file gets none, since it serves other programs too.

    `advance` is called often, and may raise to cancel.
    """
    runs = subjects(program, read_suite(program).tests)
    found = [*_from_traces(runs, advance), *_from_states(program, runs, disabled, advance)]
    included = {each.source for each in program.statements if type(each) is Include}
    own = (each for each in found if each.span and each.span.source not in included)
    return _capped(sorted(dict.fromkeys(Silencer(program.comments, disabled).kept(own)), key=lambda each: each.line))


def _from_traces(runs: list[LintSubject], advance: Advance) -> Iterator[Diagnostic]:
    budget, mentions = LintBudget(_TRACE_WORK, advance), Mentions(runs[0].program)
    walks = Walks(Walk(each, budget, annotate) for each in runs)
    traces = list(traces_of(walks))
    yield from double_measurements(traces, walks)
    yield from gates_after_measurement(traces, walks)
    yield from overwritten_bits(traces, walks, mentions.in_assertions)
    yield from unmeasured_conditions(mentions)
    yield from unused_qubits(mentions, traces, walks)
    for walk in walks:
        if walk.subject.knows_state:
            yield from (each for each in walk.warnings if each.code == "integer-division")


def _from_states(
    program: Program, runs: list[LintSubject], disabled: Collection[str], advance: Advance
) -> Iterator[Diagnostic]:
    """Each rule has its own runs, so that what one finds does not depend on whether the other is on."""
    if "control-never-fires" not in disabled:
        budget = LintBudget(_STATE_WORK, advance)
        controls = ControlWatcher(budget)
        yield from controls.warnings(Walks(Walk(each, budget, controls.watch) for each in runs))
    if "entangled-reset" not in disabled and any(type(each) is Reset for each in all_statements(program.statements)):
        budget = LintBudget(_STATE_WORK, advance)
        resets = ResetWatcher(budget)
        for each in runs:
            Walk(each, budget, resets.watch)
        yield from resets.warnings.values()


def _capped(warnings: list[Diagnostic]) -> list[Diagnostic]:
    totals, counts, shown = Counter(each.code for each in warnings), Counter[str](), []
    for warning in warnings:
        counts[warning.code] += 1
        if counts[warning.code] == _MOST_PER_RULE < totals[warning.code]:
            more = totals[warning.code] - _MOST_PER_RULE
            shown.append(replace(warning, help=f"this rule's other warnings ({more:,}) are not shown"))
        elif counts[warning.code] <= _MOST_PER_RULE:
            shown.append(warning)
    return shown
