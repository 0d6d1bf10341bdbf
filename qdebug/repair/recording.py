"""What a program does on each measurement path, without simulating it.

An edit can make an impossible outcome possible, so any outcome can be asked for here.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.judging import make_claim
from qdebug.checks.assertions.verdicts import Finding
from qdebug.language.gates.gate import Gate
from qdebug.language.program import statements as s
from qdebug.language.source.diagnostics import QdebugError
from qdebug.repair.budget import Budget
from qdebug.repair.outline import CodeBlock, Outline, Slot
from qdebug.runtime.backend import OutcomeNeeded, Recorder
from qdebug.runtime.circuit import Apply, FlatMeasure, FlatReset, instructions_of
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.trace import Collapse, Outcome, events_since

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
        """The one that runs next, unless the block ends here."""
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


@dataclass(eq=False, slots=True)
class Check:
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
    pending: deque[Apply | FlatMeasure | FlatReset]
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
        self._outline, self._budget = outline, budget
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
                segment.pending += instructions_of(events_since(run.last_event, earlier), {})
        except QdebugError:
            segment.broken = True
        return segment

    def _mark(self, segment: Segment, scope: Execution | None) -> Execution | None:
        """Marks the gap before the next statement. A scope serves until a statement may have changed it."""
        body, position, turn, is_resumed = segment.run.place
        is_at_end = position >= len(body)
        place = self._outline.places.get(body[-1 if is_at_end else position]) if body else None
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
        instruction = segment.pending.popleft()
        if not isinstance(instruction, Apply):
            segment.collapse = instruction.event
            return False
        segment.steps.append(instruction.gate.with_target())
    return True
