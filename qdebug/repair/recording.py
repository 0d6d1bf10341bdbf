"""What a program does on each measurement path, without simulating it.

An edit can make an impossible outcome possible, so any outcome can be asked for here.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.judging import make_claim
from qdebug.checks.assertions.verdicts import Finding
from qdebug.language.gates.gate import Gate
from qdebug.language.program import statements as s
from qdebug.language.program.values import Type
from qdebug.language.qasm.frontend import parse_statement
from qdebug.language.source.diagnostics import InputError, QdebugError
from qdebug.repair.budget import Budget
from qdebug.repair.outline import Block, Outline, Slot
from qdebug.runtime.backend import OutcomeNeeded, Recorder
from qdebug.runtime.gate_calls import undone
from qdebug.runtime.interpreter import Execution, Time
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.stack import Cursor, Variable
from qdebug.runtime.trace import Collapse, Event, GateEvent, Outcome

# In a statement's text, this name and a number stand for an angle that is still to be solved for.
UNKNOWN = "unknown_angle_"
_FLOAT = Type("float")


@lru_cache(maxsize=1 << 14)
def parsed(text: str, version: int) -> s.Statement | None:
    try:
        return parse_statement(text, version)
    except InputError:
        return None


@dataclass(eq=False, slots=True)
class Mark:
    """The run passes the gap before `block.body[index]`. `scope` has the variables as they are then."""

    block: Block
    index: int
    scope: Execution
    _written: dict[Slot, list[Gate] | None] = field(default_factory=dict)

    @property
    def gap(self) -> Slot:
        return Slot(self.block, self.index, self.index)

    @property
    def statement(self) -> Slot | None:
        """The one that runs next, unless the block ends here."""
        index = self.index - self.scope.frame.inverted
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
        frame = self.scope.frame
        unknowns = {f"{UNKNOWN}{k}": Variable(_FLOAT, float(angle), None, True) for k, angle in enumerate(angles)}
        self.scope.operations = 0
        try:
            found = self.scope.gates_of(Cursor(undone(body) if frame.inverted else body, frame, None, unknowns))
        except QdebugError:
            return None
        return [gate.with_target() for gate in found[0] if gate.qubits]


@dataclass(frozen=True, slots=True)
class Projection:
    """A measurement or a reset with its outcome."""

    qubit: int
    value: int
    is_reset: bool


@dataclass(eq=False, slots=True)
class Check:
    """An assertion runs, at the time that a survey's finding has for it."""

    claim: Claim
    time: Time


PathStep = Gate | Mark | Check | Projection


def qubits_of(step: PathStep) -> Sequence[int]:
    if isinstance(step, Gate):
        return step.qubits
    if isinstance(step, Check):
        return step.claim.targets
    return (step.qubit,) if isinstance(step, Projection) else ()


class _Unsimulated(Recorder):
    """Collects operations."""

    pending: list[GateEvent | Collapse]

    def push(self, event: Event) -> None:
        super().push(event)
        if isinstance(event, (GateEvent, Collapse)):
            self.pending.append(event)


@dataclass(eq=False, slots=True)
class Segment:
    """The steps up to a collapse, or else to the last assertion, or to an error, which makes it `broken`."""

    run: Execution
    pending: list[GateEvent | Collapse]
    steps: list[PathStep] = field(default_factory=list)
    collapse: Collapse | None = None
    broken: bool = False
    sequels: dict[int, Segment] = field(default_factory=dict)


class Recording:
    """A tree of segments, each recorded when it is first asked for."""

    def __init__(self, outline: Outline, budget: Budget, findings: Sequence[Finding]) -> None:
        program = outline.program
        self._outline, self._budget = outline, budget
        self._last = Relevance(program).last_assertion if findings else len(program.statements)
        self._known = {finding.time: finding.judgement.claim for finding in findings}
        self._block_end = s.Directive(program.statements[0].span, "pragma")
        run = Execution(program, budget.options, _Unsimulated())
        self.root = self._record(Segment(run, []))

    def after(self, segment: Segment, value: int) -> Segment:
        """What follows one outcome of a segment's collapse."""
        if value not in segment.sequels:
            assert segment.collapse
            run = segment.run.copy()
            run.backend.outcomes[segment.collapse] = Outcome(value, 1.0)
            segment.sequels[value] = self._record(Segment(run, segment.pending.copy()))
        return segment.sequels[value]

    def path(self, outcomes: Mapping[int, int]) -> list[PathStep]:
        """The steps of one path, as far as it has outcomes, which are by ordinal."""
        segment = self.root
        steps = list(segment.steps)
        while (collapse := segment.collapse) and collapse.ordinal in outcomes:
            value = outcomes[collapse.ordinal]
            segment = self.after(segment, value)
            steps += [Projection(collapse.qubits[0], value, collapse.is_reset), *segment.steps]
        return steps

    def qubit_count(self) -> int:
        """The most qubits that a path recorded so far declares."""
        segments = [self.root]
        for segment in segments:
            segments += segment.sequels.values()
        return max(len(segment.run.qubits) for segment in segments)

    def _record(self, segment: Segment) -> Segment:
        run = segment.run
        assert isinstance(run.backend, _Unsimulated)
        run.backend.pending = segment.pending
        scope = None
        try:
            while self._flush(segment) and (statement := run.statement) and run.top_index <= self._last:
                self._budget.spend(30)
                scope = self._mark(segment, scope)
                if type(statement) is s.Assertion and not run.frame.inverted:
                    # Until a measurement there is one path, so the survey has made this claim, which can be slow.
                    claim = None if run.backend.choice_count else self._known.get(run.time)
                    segment.steps.append(Check(claim or make_claim(run, statement), run.time))
                if type(statement) is not s.GateCall or statement.name in run.program.gates:
                    scope = None
                try:
                    run.step()
                except OutcomeNeeded:
                    continue
        except QdebugError:
            segment.broken = True
        return segment

    def _flush(self, segment: Segment) -> bool:
        """Takes the operations of the last statement. False if one of them ends the segment."""
        for done, event in enumerate(segment.pending, 1):
            if isinstance(event, Collapse):
                segment.collapse = event
                del segment.pending[:done]
                return False
            if event.qubits:
                segment.steps.append(event.gate.with_target())
        segment.pending.clear()
        return True

    def _mark(self, segment: Segment, scope: Execution | None) -> Execution | None:
        """Marks the gap before the next statement. A scope serves until a statement may have changed it."""
        cursor = segment.run.stack[-1]
        if cursor.body[-1] is not self._block_end:
            # The interpreter leaves a block in the same step as its last statement, so it is given one more.
            cursor.body = (*cursor.body, self._block_end)
        at_end = cursor.statement is self._block_end
        place = self._outline.places.get(cursor.body[cursor.index - at_end])
        if cursor.turn or cursor.results or place is None:
            return None
        scope = scope or segment.run.copy()
        segment.steps.append(Mark(place[0], place[1] + (at_end != cursor.frame.inverted), scope))
        return scope
