"""Measuring coverage: exact branch probabilities, read from the state on every measurement path."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any, TypeGuard, cast

from qdebug.checks.coverage.model import NOT_EXECUTABLE, Coverage, DecisionCoverage, GateCoverage
from qdebug.engines.interface import IMPOSSIBLE, Engine
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Statement
from qdebug.runtime.explorer import Explorer, Path
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import tallies
from qdebug.runtime.trace import CallEvent, Choice, Decision, Event, GateEvent, events_since

_Controlled = GateEvent | CallEvent


class _CountedExecution(Execution):
    """Knows which events of its last step are still to be counted, as counting them may fork the path."""

    uncounted: tuple[Event, ...] = ()


def measure(coverage: Coverage, program: Program, options: Options) -> None:
    """Runs a program and adds what it exercised, of the statements that `coverage` was told to expect."""
    start = _CountedExecution(program, options)
    collector = _Collector(coverage, start)
    collector.explore_or_raise()
    for statement in start.folded:
        lines = coverage.file_of(statement.span.source).lines
        lines[statement.span.line] = max(1, lines.get(statement.span.line, 0))
        if site := coverage.site(statement):
            site.folded = True
    coverage.exact &= not collector.unfollowed_before(len(program.statements))
    for gate, reach, *weighted in collector.executions.values():
        gate.branches = [
            max(best, min(1.0, total / reach)) for best, total in zip(gate.branches, weighted, strict=True)
        ]


class _Collector(Explorer):
    def __init__(self, coverage: Coverage, start: _CountedExecution) -> None:
        super().__init__(start.program, start.options, start)
        self._coverage = coverage
        # For each execution of a gate: the gate, the probability of reaching it, and each branch's share of that.
        self.executions: dict[Hashable, list[Any]] = {}
        self._counted_lines: set[Hashable] = set()

    @cached_property
    def _tallies(self) -> set[str]:
        return tallies(self.program, len(self.program.statements))

    def is_dead(self, name: str, element: int | None, execution: Execution) -> bool:
        return name in self._tallies

    def merge_key(self, execution: Execution, needed: Choice | None) -> Hashable | None:
        key, uncounted = super().merge_key(execution, needed), cast("_CountedExecution", execution).uncounted
        return key and (key, tuple((e.statement, e.gate if isinstance(e, GateEvent) else e) for e in uncounted))

    def follow(self, path: Path) -> None:
        run = cast("_CountedExecution", path.execution)
        self._count_events(run, path.weight)
        while (statement := run.statement) is not None:
            self._count_line(run, statement)
            before = run.last_event
            run.step()
            run.uncounted = tuple(events_since(run.last_event, before))
            self._count_events(run, path.weight)

    def _count_line(self, run: Execution, statement: Statement) -> None:
        """Once for each execution, however many paths share it."""
        if self.paths > 1 or self._counted_lines:
            if (key := (run.time, statement)) in self._counted_lines:
                return
            self._counted_lines.add(key)
        lines, line = self._coverage.file_of(statement.span.source).lines, statement.span.line
        # A definition may share its line with its body, which passing the definition does not run.
        if line in lines and not isinstance(statement, NOT_EXECUTABLE):
            lines[line] += 1

    def _count_events(self, run: _CountedExecution, weight: float) -> None:
        events = run.uncounted
        for place, event, engine in self._controlled(run, events):
            gate = cast("GateCoverage", self._coverage.site(event.statement))
            gate.needs = list(event.own_condition.values())
            totals = self.executions.setdefault(
                (run.time, event.statement, place), [gate, 0.0, *[0.0] * len(gate.branches)]
            )
            for k, share in enumerate([1.0, *_branch_probabilities(engine, event)], 1):
                totals[k] += weight * share
        for decision in (event for event in events if isinstance(event, Decision)):
            if isinstance(site := self._coverage.site(decision.statement), DecisionCoverage):
                site.taken[-1 if decision.branch is None else decision.branch] = True
        run.uncounted = ()

    def _controlled(self, run: Execution, events: tuple[Event, ...]) -> Iterator[tuple[int, _Controlled, Engine]]:
        """Each controlled event of a step, with an engine in which its controls are as it found them.

        A gate leaves its own controls' odds alone, so the state after the step serves, unless the step is a broadcast
        whose later gates change them. Those are undone on a copy.
        """
        watched = [(k, e) for k, e in enumerate(events) if _is_controlled(e) and self._coverage.site(e.statement)]
        if not watched:
            return
        controls = {qubit for _, event in watched for qubit in all_controls(event)}
        gates = {k: event.gate for k, event in enumerate(events) if isinstance(event, GateEvent) and event.gate.targets}
        overlap = any(not controls.isdisjoint(gate.targets) for gate in gates.values())
        involved = controls.union(*(gate.qubits for gate in gates.values())) if overlap else controls
        engine = run.state.cone_engine(sorted(involved))
        engine = engine.copy() if overlap else engine
        for place, event in reversed(watched):
            while overlap and gates and (last := next(reversed(gates))) > place:
                engine.apply([gates.pop(last).inverse()])
            yield place, event, engine


def _is_controlled(event: Event) -> TypeGuard[_Controlled]:
    """A statement's other events, such as calls in its arguments, are not its gate."""
    return isinstance(event, _Controlled) and bool(event.own_condition)


def all_controls(event: _Controlled) -> tuple[int, ...]:
    return event.gate.controls if isinstance(event, GateEvent) else event.callee.controls


def _branch_probabilities(engine: Engine, event: _Controlled) -> Iterator[float]:
    """Inside a controlled call, a branch is exercised only where the call's own controls are satisfied."""
    pattern = {qubit: int(qubit not in event.frame.negated) for qubit in event.frame.controls}
    for qubit, needed in event.own_condition.items():
        yield _denoised(engine.probability({**pattern, qubit: 1 - needed}))
        pattern[qubit] = needed
    yield _denoised(engine.probability(pattern))


def _denoised(probability: float) -> float:
    return probability if probability > IMPOSSIBLE else 0.0
