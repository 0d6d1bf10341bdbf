"""Moving along the timeline.

`Motions` turns a user's motion, such as stepping over a call, into a goal. The `Navigator` moves until that goal,
or until a breakpoint, a failed assertion, a divergence or an error comes first.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from qdebug.checks.contracts.replays import first_step
from qdebug.language.program.statements import Assertion
from qdebug.language.source.advice import SettingNames
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.text import Source
from qdebug.session import frames
from qdebug.session.breakpoints import BreakpointScan, DataBreakpoint, Firing, Triggers
from qdebug.session.frames import Level, shared_levels
from qdebug.session.interruption import Interrupted
from qdebug.session.outcomes import errors_since
from qdebug.session.results import Output, Reason, Stop
from qdebug.session.timeline import Timeline
from qdebug.session.verdicts import Verdicts

if TYPE_CHECKING:
    from qdebug.session.lanes import Lanes

Goal = Callable[[], bool]


class Navigator:
    """Moves until something stops it. A failed assertion or a divergence does so once: the next motion passes it."""

    def __init__(
        self, timeline: Timeline, triggers: Triggers, verdicts: Verdicts, say: Callable[[Output], None]
    ) -> None:
        self._timeline, self._triggers, self._verdicts, self._say = timeline, triggers, verdicts, say
        self.lanes: Lanes | None = None
        self._is_noisy = timeline.run.options.is_noisy(timeline.run.program)
        # The position whose failure or divergence has just stopped the run.
        self._reported: int | None = None

    def here(self, reason: Reason, fired: Sequence[Firing] = ()) -> Stop:
        statement = self._timeline.run.statement
        message = "; ".join(firing.text for firing in fired if firing.text)
        reason = "end" if statement is None and reason == "step" else reason
        return Stop(reason, statement.span if statement else None, message, tuple(f.breakpoint.id for f in fired))

    def forward(self, goal: Goal, heed: bool = True, from_start: bool = False) -> Stop:
        """Moves until the goal holds.

        Without `heed`, only an error stops it early. With `from_start`, a breakpoint at the first position stops it
        too.
        """
        stop = self._forward(goal, heed, from_start)
        return self._new_divergence(heed) or stop

    def backward(self, target: int, reason: Reason) -> Stop:
        """Goes back to `target`, unless something stops it on the way. For `entry`, that includes what is there."""
        now = self._timeline.position
        marks = [*self._verdicts.stopping_positions(), *(self.lanes.divergences if self.lanes else ())]
        mark = max((k for k in marks if k < now and (k > target or reason == "entry")), default=None)
        goal = target if mark is None else mark
        position, fired = self._last_firing(goal) if goal < now - 1 or reason != "step" else (goal, [])
        self.jump(position)
        if position == mark and (finding := self._finding_here(heed=True)):
            return finding
        arrived = position == target and reason == "step" and not any(firing.text for firing in fired)
        return self.here("breakpoint" if fired and not arrived else reason, fired)

    def jump(self, position: int) -> None:
        self._timeline.seek(position)
        self._reported = None

    def forget_future(self, events: int) -> None:
        """The state here has changed, or what follows it will. The first `events` are as they were."""
        self._verdicts.forget_from(self._timeline.position)
        self._triggers.forget_from(self._timeline.position)
        if self.lanes:
            self.lanes.forget_from(events)
            self.lanes.record()

    def judge_again(self) -> Stop:
        """The stop at an assertion, after the user has changed the state under it."""
        self._reported = None
        return self._finding_here(heed=True) or self.here("step")

    def _forward(self, goal: Goal, heed: bool, from_start: bool) -> Stop:
        timeline, lanes = self._timeline, self.lanes
        scan = BreakpointScan(self._triggers, timeline)
        fired = scan.at(timeline.run, timeline.position) if heed else []
        if from_start and (fired := self._stopping(fired)):
            return self.here("breakpoint", fired)
        while (statement := timeline.run.statement) is not None:
            try:
                if (lanes or type(statement) is Assertion) and (finding := self._finding_here(heed)):
                    return finding
                timeline.step()
                if self._is_noisy:
                    self._say_errors()
                if timeline.run.unseen:
                    self._verdicts.report_unseen()
                if lanes:
                    lanes.record()
            except QdebugError as error:
                return replace(self.here("error"), message=error.diagnostics[0].message, error=error)
            self._reported = None
            fired = scan.at(timeline.run, timeline.position) if heed else []
            if lanes and (fired or lanes.batch_is_ready) and (divergence := self._new_divergence(heed)):
                return divergence
            fired = self._stopping(fired)
            if goal() and not any(firing.text for firing in fired):
                return self.here("step", fired)
            if fired:
                return self.here("breakpoint", fired)
            timeline.interrupter.poll()
        return self.here("end")

    def _say_errors(self) -> None:
        """Says what errors noise has made in the last step."""
        timeline = self._timeline
        for error in errors_since(timeline.run, timeline.events[timeline.position - 1] - 1):
            self._say(Output("log", f"noise at line {error.span.line}: {error.text}", error.span))

    def _finding_here(self, heed: bool) -> Stop | None:
        """The stop that the next statement causes before it runs: a failed assertion, or lanes that diverge at it."""
        position, statement = self._timeline.position, self._timeline.run.statement
        is_new = self._reported != position
        stop = None
        if isinstance(statement, Assertion):
            stop = self._verdicts.visit(statement, may_stop=heed, is_new=is_new)
        elif self.lanes and position in self.lanes.divergences and heed and is_new:
            diverged = tuple(self.lanes.divergences[position][0])
            message = "; ".join(f"{lane.name} diverges: {lane.reason}" for lane in diverged)
            stop = replace(self.here("divergence"), message=message, lanes=diverged)
        if stop:
            self._reported = position
        return stop

    def _new_divergence(self, heed: bool) -> Stop | None:
        """Lanes run behind the session, so it goes back to where they went wrong."""
        position = self.lanes.check() if self.lanes else None
        if position is None or position >= self._timeline.position or not heed:
            return None
        self.jump(position)
        return self._finding_here(heed) or self.here("step")

    def _stopping(self, fired: list[Firing]) -> list[Firing]:
        """Says the log points' messages, and gives the rest."""
        for firing in fired:
            if not firing.stops:
                self._say(Output("log", firing.text, firing.breakpoint.span))
        return [firing for firing in fired if firing.stops] if fired else fired

    def _last_firing(self, target: int) -> tuple[int, list[Firing]]:
        """Replays the stretches between checkpoints, the latest first."""
        timeline = self._timeline
        end = timeline.position
        while end > target and self._triggers.active:
            start = max(target, timeline.checkpoints.at_or_before(end - 1).position)
            scan, found = BreakpointScan(self._triggers, timeline), dict[int, list[Firing]]()
            for position, run in timeline.replay(start, end):
                for firing in scan.at(run, position):
                    # A value that changed is shown as it was, at the statement that changes it.
                    place = position - 1 if isinstance(firing.breakpoint.request, DataBreakpoint) else position
                    if start <= place < end:
                        found.setdefault(place, []).append(firing)
            for position in sorted(found, reverse=True):
                if fired := self._stopping(found[position]):
                    return position, fired
            end = start
        return target, []


class Motions:
    """The motions of one run. Each gives a `Stop`, and keeps it in `stop`.

    In a script, one position has several Python frames. A stop hides the innermost ones to stand at their call.
    """

    def __init__(
        self,
        timeline: Timeline,
        navigator: Navigator,
        triggers: Triggers,
        say: Callable[[Output], None],
        spelling: SettingNames,
    ) -> None:
        self._timeline, self._navigator, self._triggers = timeline, navigator, triggers
        self._say, self._spelling = say, spelling
        self._hidden = 0
        self._warnings, self._warned = timeline.run.warnings, 0
        self.stop = navigator.here("entry")

    def levels(self) -> list[Level]:
        """The frames that are shown, the outermost first."""
        found = frames.levels(self._timeline.run)
        return found[: len(found) - self._hidden]

    def go_to_entry(self) -> None:
        """Passes what only leads up to a test, or to the gates of a contract."""
        timeline, program = self._timeline, self._timeline.run.program
        with timeline.interrupter.shielded():
            if program.entry:
                self._navigator.forward(lambda: timeline.run.frame.definition is program.entry, heed=False)
            if program.replayed:
                first = first_step(program)
                self._navigator.forward(lambda: timeline.run.statement is first, heed=False)
        self.stop = self._navigator.here("entry")

    def resume(self) -> Stop:
        return self._forward(lambda: False)

    def run_from_start(self) -> Stop:
        def motion() -> Stop:
            self._navigator.jump(0)
            return self._navigator.forward(lambda: False, from_start=True)

        return self._move(motion)

    def step_in(self, by_line: bool) -> Stop:
        if self._hidden:
            return self._stand(replace(self.stop, reason="step", message="", breakpoints=()), self._hidden - 1)
        depth, is_past = self._depth, self._past(by_line)
        return self._forward(lambda: self._depth != depth or is_past())

    def step_over(self, by_line: bool) -> Stop:
        if self._hidden:
            return self._finish_line_of(self.levels())
        timeline, is_past = self._timeline, self._past(by_line)
        return self._step(lambda: not timeline.resumed[timeline.position] and is_past())

    def step_out(self) -> Stop:
        callers = self.levels()[:-1]
        if callers and callers[-1].call == 0:
            return self._finish_line_of(callers)
        return self._step(lambda: False)

    def step_back(self) -> Stop:
        depths, resumed, depth = self._timeline.depths, self._timeline.resumed, self._depth
        return self.back_to(lambda k: depths[k] < depth or (depths[k] == depth and not resumed[k]))

    def step_back_out(self) -> Stop:
        depths, depth = self._timeline.depths, self._depth
        return self.back_to(lambda k: depths[k] < depth)

    def back_to(self, is_goal: Callable[[int], bool]) -> Stop:
        """Goes back to the latest position that is a goal, or else to the start."""
        target = next(filter(is_goal, reversed(range(self._timeline.position))), None)
        return self._move(lambda: self._navigator.backward(target or 0, "entry" if target is None else "step"))

    def jump(self, position: int) -> Stop:
        return self._move(lambda: self._jump(position))

    def go_to_event(self, number: int, after: bool) -> Stop:
        timeline = self._timeline

        def motion() -> Stop:
            if timeline.position_after(number) > timeline.frontier:
                self._navigator.jump(timeline.frontier)
                stop = self._navigator.forward(lambda: timeline.events[timeline.position] > number, heed=False)
                if timeline.position_after(number) > timeline.frontier:
                    return stop
            position = timeline.position_after(number)
            return self._jump(position if after else max(0, position - 1))

        return self._move(motion)

    def after_change(self) -> None:
        """The user has run a statement here, so the reason for this stop may be gone."""
        if self.stop.hit:
            self.stop = self._navigator.judge_again().spelt(self._spelling)
        elif self.stop.error or self.stop.lanes:
            self.stop = self._navigator.here("step")
        self._say_warnings()

    @property
    def _depth(self) -> int:
        return self._timeline.depths[self._timeline.position]

    def _past(self, by_line: bool) -> Goal:
        """Tells whether a step has gone far enough: at once, or when it has left the current line."""

        def place() -> tuple[Source, int] | None:
            statement = self._timeline.run.statement
            return (statement.span.source, statement.span.line) if statement else None

        start = place()
        return lambda: not by_line or place() != start

    def _forward(self, goal: Goal) -> Stop:
        return self._move(lambda: self._navigator.forward(goal))

    def _step(self, goal: Goal) -> Stop:
        """Runs until the goal holds in this call, or the call returns. It stands at a Python call that begins there."""
        before, depth = self.levels(), self._depth
        stop = self._forward(lambda: self._depth < depth or (self._depth == depth and goal()))
        if stop.reason != "step" or stop.breakpoints:
            return stop
        after = self.levels()
        begun = [level for level in after[shared_levels(before, after) :] if level.call == 0]
        return self._stand(stop, max(len(begun) - 1, 0))

    def _finish_line_of(self, levels: list[Level]) -> Stop:
        """Runs all the operations that the innermost of these frames made at its line."""
        return self._step(lambda: shared_levels(levels, frames.levels(self._timeline.run)) < len(levels))

    def _stand(self, stop: Stop, hidden: int) -> Stop:
        self._hidden = hidden
        place = self.levels()[-1].place
        self.stop = replace(stop, span=place) if place else stop
        return self.stop

    def _stand_at_breakpoint(self, stop: Stop) -> None:
        fired = (trigger.breakpoint for number, trigger in self._triggers.active.items() if number in stop.breakpoints)
        places = [each.span for each in fired]
        own = [level.place for level in reversed(self.levels()) if level.call == 0]
        if hidden := max((index for index, place in enumerate(own) if place and place in places), default=0):
            self._stand(stop, hidden)

    def _jump(self, position: int) -> Stop:
        self._navigator.jump(position)
        return self._navigator.here("goto")

    def _move(self, motion: Callable[[], Stop]) -> Stop:
        self._timeline.interrupter.begin()
        stop, self._hidden = None, 0
        try:
            with suppress(Interrupted):
                self._timeline.keep_state()
                stop = motion()
                self._timeline.prepare_to_go_back()
        finally:
            self.stop = (stop or self._navigator.here("pause")).spelt(self._spelling)
        if self.stop.breakpoints:
            self._stand_at_breakpoint(self.stop)
        self._say_warnings()
        return self.stop

    def _say_warnings(self) -> None:
        new, self._warned = list(islice(self._warnings.values(), self._warned, None)), len(self._warnings)
        for warning in new:
            self._say(Output("warning", warning.message, warning.span))
