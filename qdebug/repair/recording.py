"""What a program does on each measurement path, without simulating it, and the path on which it first fails.

The explorer follows the outcomes that one state can have. An edit can make an impossible outcome possible, and a screen
tries many edits at once, so a recording is a tree in which any outcome can be asked for when it is needed.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.judging import make_claim
from qdebug.checks.assertions.verdicts import Finding
from qdebug.language.gates.gate import Gate
from qdebug.language.program import statements as s
from qdebug.language.program.statements import Named
from qdebug.language.source.diagnostics import QdebugError
from qdebug.repair.budget import Budget
from qdebug.repair.outline import CodeBlock, Outline, Slot
from qdebug.runtime.backend import OutcomeNeeded, Recorder
from qdebug.runtime.explorer import NEGLIGIBLE
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.trace import Collapse, Event, GateEvent, Outcome, events_since

# In a statement's text, this name and a number stand for an angle that is still to be solved for.
UNKNOWN = "unknown_angle_"


@dataclass(eq=False, slots=True)
class GapMark:
    """The run passes the gap before `block.body[index]`. `scope` has the variables as they are then."""

    block: CodeBlock
    index: int
    scope: Execution
    _written: dict[Slot, list[Gate] | None] = field(default_factory=dict)

    @property
    def gap(self) -> Slot:
        return Slot(self.block, self.index, self.index)

    @property
    def statement(self) -> Slot | None:
        """The statement that runs next, unless the block ends here."""
        index = self.index - 1 if self.scope.frame.inverted else self.index
        return Slot(self.block, index, index + 1) if 0 <= index < len(self.block.body) else None

    def starts(self, slot: Slot) -> bool:
        """Whether the slot's statements run next. Under `inv`, a block runs from its end."""
        return self.block is slot.block and self.index == (slot.stop if self.scope.frame.inverted else slot.start)

    def written(self, slot: Slot) -> list[Gate] | None:
        """What the plain statements that start here do."""
        if slot not in self._written:
            self._written[slot] = self.gates(slot.statements)
        return self._written[slot]

    def gates(self, body: s.Body, angles: Sequence[float] = ()) -> list[Gate] | None:
        """What plain statements would do here; None if they would stop at an error."""
        if not body:
            return []
        self.scope.operations = 0
        try:
            gates, _ = self.scope.gates_here(body, {f"{UNKNOWN}{k}": float(angle) for k, angle in enumerate(angles)})
        except QdebugError:
            return None
        return [gate.with_target() for gate in gates if gate.qubits]


class TakenOutcome(NamedTuple):
    """A measurement or a reset with its outcome."""

    qubit: int
    value: int
    is_reset: bool


class Check(NamedTuple):
    """An assertion runs, at the time that a survey's finding has for it."""

    claim: Claim
    time: Time


PathStep = Gate | GapMark | Check | TakenOutcome


def qubits_of(step: PathStep) -> Sequence[int]:
    if isinstance(step, Gate):
        return step.qubits
    if isinstance(step, Check):
        return step.claim.targets
    return (step.qubit,) if isinstance(step, TakenOutcome) else ()


@dataclass(eq=False, slots=True)
class Segment:
    """The steps up to a collapse, or else to the end of the recording, or to an error, which makes it `broken`.

    `run` stands after the statement of the collapse, and `pending` is the rest of what that statement did.
    """

    run: Execution
    pending: deque[Event]
    steps: list[PathStep] = field(default_factory=list)
    collapse: Collapse | None = None
    broken: bool = False
    sequels: dict[int, Segment] = field(default_factory=dict)


class Recording:
    """A tree of segments, each recorded when it is first asked for.

    With the `findings` of a survey, it ends at the last assertion. Without any, it goes to the end of the program.
    """

    def __init__(self, outline: Outline, budget: Budget, findings: Sequence[Finding]) -> None:
        program = outline.program
        self.outline, self._budget = outline, budget
        self._last = Relevance(program).last_assertion if findings else len(program.statements)
        self._known = {finding.time: finding.judgement.claim for finding in findings}
        self.root = self._record(Segment(Execution(program, budget.options, Recorder()), deque()))

    def after(self, segment: Segment, value: int) -> Segment:
        """What follows one outcome of a segment's collapse."""
        if value not in segment.sequels:
            assert segment.collapse
            run = segment.run.copy()
            run.backend.decide(segment.collapse, Outcome(value, 1.0))
            segment.sequels[value] = self._record(Segment(run, segment.pending.copy()))
        return segment.sequels[value]

    def path(self, outcomes: Mapping[int, int]) -> list[PathStep]:
        """The steps of one path, as far as it has outcomes, which are by ordinal."""
        segment = self.root
        steps = list(segment.steps)
        while (collapse := segment.collapse) and collapse.ordinal in outcomes:
            value = outcomes[collapse.ordinal]
            segment = self.after(segment, value)
            steps += [TakenOutcome(collapse.qubits[0], value, collapse.is_reset), *segment.steps]
        return steps

    def qubit_count(self) -> int:
        """The most qubits that a path recorded so far declares."""
        segments = [self.root]
        for segment in segments:
            segments += segment.sequels.values()
        return max(len(segment.run.qubits) for segment in segments)

    def _record(self, segment: Segment) -> Segment:
        run, scope = segment.run, None
        try:
            while _take_pending(segment) and run.top_index <= self._last:
                self._budget.spend(30)
                scope = self._mark(segment, scope)
                if run.is_finished:
                    break
                statement, earlier = run.statement, run.last_event
                if type(statement) is s.Assertion and not run.frame.inverted:
                    # Until a measurement there is one path, so the survey has made this claim, which can be slow.
                    claim = self._known.get(run.time) if not run.backend.choice_count else None
                    segment.steps.append(Check(claim or make_claim(run, statement), run.time))
                if type(statement) is not s.GateCall or statement.name in run.program.gates:
                    scope = None
                # A statement that needs the outcome of its own measurement runs again in the next segment.
                with suppress(OutcomeNeeded):
                    run.step_in_block()
                segment.pending += events_since(run.last_event, earlier)
        except QdebugError:
            segment.broken = True
        return segment

    def _mark(self, segment: Segment, scope: Execution | None) -> Execution | None:
        """Marks the gap before the next statement. A scope serves until a statement may have changed it."""
        body, position, turn, is_resumed = segment.run.place
        is_at_end = position >= len(body)
        place = self.outline.places.get(body[-1 if is_at_end else position]) if body else None
        if turn or is_resumed or place is None:
            return None
        block, index = place
        if is_at_end != segment.run.frame.inverted:
            index += 1
        scope = scope or segment.run.copy()
        segment.steps.append(GapMark(block, index, scope))
        return scope


def _take_pending(segment: Segment) -> bool:
    """Makes steps of what the last statement did. False if a collapse ends the segment."""
    while segment.pending:
        event = segment.pending.popleft()
        if isinstance(event, Collapse):
            segment.collapse = event
            return False
        if isinstance(event, GateEvent) and event.qubits:
            segment.steps.append(event.gate.with_target())
    return True


@dataclass(eq=False, slots=True)
class PassedGap:
    """A gap that the path passes before its failure, at each of `positions`.

    `live` are the qubits that can affect the failure from there. `stirred` are those that the statement before it
    acts on, or None if it starts a block or follows declarations.
    """

    mark: GapMark
    positions: list[int]
    live: frozenset[int]
    stirred: set[int] | None = None

    def touches(self, qubits: Iterable[int]) -> bool:
        """Whether an edit of these qubits here can affect the failure."""
        return not self.live.isdisjoint(qubits)


class FailingPath:
    """The path with these `outcomes`, on which the assertions in `failed` fail.

    `failure` is the position in `steps` of the first of them, or the end if what fails is no assertion. `goal` is the
    position of the first failing `assert-eq`.
    """

    def __init__(self, recording: Recording, outcomes: Mapping[int, int], failed: Sequence[Finding] = ()) -> None:
        self.outline, self.outcomes, self.failed = recording.outline, outcomes, failed
        self.steps: list[PathStep] = recording.path(outcomes)
        self.fails_by_chance = bool(failed) and failed[0].failure_probability < 1 - NEGLIGIBLE
        self._targets = (failed and failed[0].judgement.claim.involved) or range(recording.qubit_count())
        # Resets before the first gate do nothing, so the program counts as starting after them.
        opening = takewhile(_may_precede_start, self.steps)
        self._start = max((k + 1 for k, step in enumerate(opening) if isinstance(step, TakenOutcome)), default=0)
        self.is_unitary = not any(isinstance(step, TakenOutcome) for step in self.steps[self._start :])
        checks = {step.time: position for position, step in enumerate(self.steps) if isinstance(step, Check)}
        self.failure = checks.get(failed[0].time, len(self.steps)) if failed else len(self.steps)
        # A later failure may be on another path.
        equalities = (each for each in (failed if self.is_unitary else failed[:1]) if each.judgement.claim.goal)
        self.goal = next((checks[each.time] for each in equalities if each.time in checks), None)
        self.positions: dict[Slot, list[int]] = defaultdict(list)
        for position, step in enumerate(self.steps):
            if isinstance(step, GapMark):
                self.positions[step.gap].append(position)
        self.sites = [site for site in self._sites() if self.outline.is_editable(site.mark.block) and site.live]

    @cached_property
    def partners(self) -> dict[int, Counter[int]]:
        """For each qubit, how often it shares a gate with each other one."""
        found: dict[int, Counter[int]] = defaultdict(Counter)
        for gate in (step for step in self.steps if isinstance(step, Gate)):
            for qubit in gate.qubits:
                found[qubit].update(other for other in gate.qubits if other != qubit)
        return found

    def starts(self, slot: Slot) -> list[int]:
        """The positions at which the slot's statements run next."""
        gaps = {Slot(slot.block, index, index) for index in (slot.start, slot.stop)}
        marks = {k: self.steps[k] for gap in gaps for k in self.positions.get(gap, ())}
        return sorted(k for k, mark in marks.items() if isinstance(mark, GapMark) and mark.starts(slot))

    def passage(self, slot: Slot) -> list[PathStep] | None:
        """The steps of a slot's statements, the first time that they run; None if they are not all passed."""
        ends = [self.positions.get(Slot(slot.block, index, index)) for index in (slot.start, slot.stop)]
        if not ends[0] or not ends[1]:
            return None
        first, last = sorted((ends[0][0], ends[1][0]))
        return self.steps[first:last]

    def touched(self, slot: Slot | None) -> set[int]:
        """The qubits that a slot's statements act on, the first time that they run."""
        return {qubit for step in (slot and self.passage(slot)) or () for qubit in qubits_of(step)}

    def _sites(self) -> list[PassedGap]:
        sites: dict[Slot, PassedGap] = {}
        live = frozenset(self._targets)
        for position in reversed(range(self._start, self.failure)):
            step = self.steps[position]
            if isinstance(step, GapMark):
                sites[step.gap] = PassedGap(step, self.positions[step.gap], live)
            elif isinstance(step, TakenOutcome) or (isinstance(step, Gate) and not live.isdisjoint(step.qubits)):
                live = live if live.issuperset(qubits_of(step)) else live.union(qubits_of(step))
        for (block, index, _), site in sites.items():
            if site.positions[0] == self._start:
                continue
            if index and isinstance(block.body[index - 1], Named):
                # New names can be used from here on; it is enough to try them after the last declaration in a row.
                site.stirred = set() if index < len(block.body) and isinstance(block.body[index], Named) else None
            elif index and (steps := self.passage(Slot(block, index - 1, index))) is not None:
                site.stirred = {qubit for step in steps for qubit in qubits_of(step)}
        return sorted(sites.values(), key=lambda site: site.positions[0])


def _may_precede_start(step: PathStep) -> bool:
    return isinstance(step, GapMark) or (isinstance(step, TakenOutcome) and step.is_reset)
