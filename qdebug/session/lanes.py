"""SDKs that run beside the session, and the positions at which their states part from qdebug's."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from itertools import groupby

from qdebug.checks.assertions.kets import Terms, format_ket
from qdebug.comparison.lanes.lockstep import Lockstep
from qdebug.comparison.lanes.paths import call_of, call_under_way, event_of
from qdebug.comparison.results import LaneResult
from qdebug.comparison.states import Step
from qdebug.language.source.diagnostics import LimitError
from qdebug.runtime.circuit import instructions_of
from qdebug.runtime.trace import CallEvent, Collapse, events_until
from qdebug.session.results import Amplitude, Lane, Output
from qdebug.session.timeline import Timeline

# Lanes are other processes, so they get steps in batches.
_BATCH = 256
_KET_TERMS = 4


class Lanes:
    """Feeds each step of a session to the lanes.

    `divergences` has the lanes that go wrong at a position's statement, and how many steps it takes to see that.
    """

    def __init__(self, lockstep: Lockstep, timeline: Timeline, say: Callable[[Output], None]) -> None:
        self._lockstep, self._timeline, self._say = lockstep, timeline, say
        self.divergences: dict[int, tuple[list[LaneResult], int]] = {}
        self._steps: list[Step] = []
        # A call that has not ended, so that a part of one is never taken for the whole.
        self._call: CallEvent | None = None
        self._events = self._checked = 0
        self._unseen: set[int] = set()
        self._said: set[str] = set()

    @property
    def batch_is_ready(self) -> bool:
        return self._call is None and len(self._steps) - self._checked >= _BATCH

    def record(self) -> None:
        """Takes note of what has just run. An importer gets a call of the program's own gate whole."""
        run = self._timeline.run
        events = events_until(run.last_event, self._events - 1)
        for event in events:
            if isinstance(event, Collapse):
                run.state.outcome(event)
        if events:
            entered = call_under_way(events[0].guard)
            self._steps += instructions_of([entered, *events] if entered else events, run.state.outcomes)
            self._events, self._call = events[-1].number + 1, call_under_way(events[-1])
        if self._timeline.position == self._timeline.frontier:
            self._call = call_under_way(run.guard)

    def check(self) -> int | None:
        """Runs the lanes over what is new. Gives the position of the first divergence that was not known before."""
        steps, first = self._steps, self._checked
        if first == len(steps):
            return None
        while first and call_of(steps[first]) and call_of(steps[first]) is call_of(steps[first - 1]):
            first -= 1
        try:
            before = self._follow(first)
            if _statuses(self._follow(len(steps))) != _statuses(before):
                self._locate(first)
        except LimitError as error:
            self._warn(f"the lanes are not compared from here on: {error.diagnostics[0].message}")
        self._checked = len(steps)
        new, self._unseen = self._unseen & self.divergences.keys(), set()
        return min(new, default=None)

    def forget_from(self, event: int) -> None:
        self._call = self._unfinished_after(self._count_before(event))
        del self._steps[self._count_before(event) :]
        self._events, self._checked = min(self._events, event), min(self._checked, len(self._steps))
        self.divergences = {k: found for k, found in self.divergences.items() if found[1] <= len(self._steps)}

    def views(self, count: int, at_divergence: bool) -> list[Lane]:
        """The state of qdebug and of each lane. At a divergence, these are the states after the statement at fault."""
        position = self._timeline.position
        steps = self.divergences[position][1] if at_divergence else self._count_before(self._timeline.events[position])
        results = self._follow(steps)
        width, qubits = len(self._timeline.run.qubits), self._lockstep.qubits

        def view(name: str | None, result: LaneResult | None) -> Lane:
            terms = _spread(self._lockstep.amplitudes(name, max(count, _KET_TERMS + 1)), qubits) if width else []
            amplitudes = [Amplitude(index, format(index, f"0{width}b"), value) for index, value in terms[:count]]
            return Lane(name or "qdebug", format_ket(terms, width, _KET_TERMS), amplitudes, result)

        return [view(None, None), *(view(result.name, result) for result in results)]

    def _count_before(self, event: int) -> int:
        return bisect_left(self._steps, event, key=lambda step: event_of(step).number)

    def _unfinished_after(self, steps: int) -> CallEvent | None:
        return call_of(self._steps[steps]) if steps < len(self._steps) else self._call

    def _follow(self, steps: int) -> list[LaneResult]:
        return self._lockstep.follow(self._steps[:steps], self._timeline.run.qubits, self._unfinished_after(steps))

    def _locate(self, first: int) -> None:
        """Runs a batch again, a gate or a whole call at a time."""
        before, done = self._follow(first), first
        for _, grouped in groupby(self._steps[first:], key=lambda step: call_of(step) or step.event):
            steps = list(grouped)
            done += len(steps)
            after = self._lockstep.feed(steps, self._timeline.run.qubits, self._unfinished_after(done))
            for result in (new for old, new in zip(before, after, strict=True) if old.status != new.status):
                if result.status == "refused":
                    self._warn(f"{result.name} is compared only up to line {result.line}: {result.reason}")
                else:
                    self._note(result, done - len(steps), steps)
            before = after

    def _note(self, result: LaneResult, first: int, steps: list[Step]) -> None:
        """The fault is at one of these steps, or else at the call that they make up."""
        inner = next((k for k, step in enumerate(steps) if step.span == result.span), None)
        call = call_of(steps[0])
        event = call if inner is None and call else event_of(steps[inner or 0])
        position = max(self._timeline.position_after(event.number) - 1, 0)
        end = first + len(steps) if inner is None else self._count_before(self._timeline.events[: position + 2][-1])
        if position not in self.divergences:
            self._unseen.add(position)
        others = [each for each in self.divergences.get(position, ([], 0))[0] if each.name != result.name]
        self.divergences[position] = [*others, result], end

    def _warn(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._say(Output("warning", text))


def _statuses(results: list[LaneResult]) -> list[str]:
    return [result.status for result in results]


def _spread(terms: Terms, qubits: list[int]) -> Terms:
    """Turns indices over the qubits that were touched into indices over all qubits."""
    return [(sum(1 << qubit for k, qubit in enumerate(qubits) if index >> k & 1), value) for index, value in terms]
