"""Measuring coverage: exact branch probabilities, read from the state on every measurement path."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from qdebug.checks.coverage.model import NOT_EXECUTABLE, Coverage, DecisionCoverage, GateCoverage
from qdebug.engines.interface import IMPOSSIBLE, Engine
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Statement
from qdebug.runtime.explorer import Explorer, Path
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import tallies
from qdebug.runtime.trace import Choice, Decision, Event, GateEvent, events_since


class _CountedExecution(Execution):
    """Knows which events of its last step are still to be counted, as counting them may fork the path."""

    uncounted: tuple[Event, ...] = ()


@dataclass(slots=True)
class _GateExecution:
    """One execution of a controlled gate over all paths: the chance of reaching it, and of each of its branches."""

    gate: GateCoverage
    reach: float
    branches: list[float]


def measure(coverage: Coverage, program: Program, options: Options) -> None:
    """Runs a program and adds what it exercised, of the statements that `coverage` was told to expect."""
    start = _CountedExecution(program, options)
    collector = _CoverageCollector(coverage, start)
    collector.explore_or_raise()
    for statement in start.folded:
        lines = coverage.file_of(statement.span.source).lines
        lines[statement.span.line] = max(1, lines.get(statement.span.line, 0))
        if site := coverage.site(statement):
            site.folded = True
    coverage.exact &= not collector.unfollowed_before(len(program.statements))
    for execution in collector.executions.values():
        execution.gate.record(execution.branches, execution.reach)


class _CoverageCollector(Explorer):
    """Follows every path, and counts its lines, its decisions and the branches of its controlled gates."""

    def __init__(self, coverage: Coverage, start: _CountedExecution) -> None:
        super().__init__(start.program, start.options, start)
        self._coverage = coverage
        self.executions: dict[Hashable, _GateExecution] = {}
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
        """Counts a line once for each execution, however many paths share it."""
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
            unreached = _GateExecution(gate, 0.0, [0.0] * len(gate.branches))
            execution = self.executions.setdefault((run.time, event.statement, place), unreached)
            execution.reach += weight
            for branch, probability in enumerate(_branch_probabilities(engine, event)):
                execution.branches[branch] += weight * probability
        for decision in (event for event in events if isinstance(event, Decision)):
            if isinstance(site := self._coverage.site(decision.statement), DecisionCoverage):
                site.taken[-1 if decision.branch is None else decision.branch] = True
        run.uncounted = ()

    def _controlled(self, run: Execution, events: tuple[Event, ...]) -> Iterator[tuple[int, Event, Engine]]:
        """Each controlled event of a step, with an engine in which its controls are as it found them.

        A gate leaves its own controls' odds alone, so the state after the step serves, unless the step is a broadcast
        whose later gates change them. Those are undone on a copy.
        """
        watched = [(k, e) for k, e in enumerate(events) if e.own_condition and self._coverage.site(e.statement)]
        if not watched:
            return
        controls = {qubit for _, event in watched for qubit in (*event.frame.controls, *event.own_condition)}
        gates = {k: event.gate for k, event in enumerate(events) if isinstance(event, GateEvent) and event.gate.targets}
        overlap = any(not controls.isdisjoint(gate.targets) for gate in gates.values())
        involved = controls.union(*(gate.qubits for gate in gates.values())) if overlap else controls
        engine = run.state.cone_engine(sorted(involved))
        engine = engine.copy() if overlap else engine
        for place, event in reversed(watched):
            while overlap and gates and (last := next(reversed(gates))) > place:
                engine.apply([gates.pop(last).inverse()])
            yield place, event, engine


def _branch_probabilities(engine: Engine, event: Event) -> Iterator[float]:
    """Inside a controlled call, a branch is exercised only where the call's own controls are satisfied."""
    pattern = {qubit: int(qubit not in event.frame.negated) for qubit in event.frame.controls}
    for qubit, needed in event.own_condition.items():
        yield _denoised(engine.probability({**pattern, qubit: 1 - needed}))
        pattern[qubit] = needed
    yield _denoised(engine.probability(pattern))


def _denoised(probability: float) -> float:
    return probability if probability > IMPOSSIBLE else 0.0
