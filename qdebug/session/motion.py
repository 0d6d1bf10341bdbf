"""Moving along the timeline until a goal, a breakpoint, a failed assertion, a divergence or an error."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from qdebug.language.program.statements import Assertion
from qdebug.language.source.diagnostics import QdebugError
from qdebug.session.breakpoints import DataBreakpoint
from qdebug.session.results import Output, Reason, Stop
from qdebug.session.timeline import Timeline
from qdebug.session.triggers import Firing, Scan, Triggers
from qdebug.session.verdicts import Verdicts

if TYPE_CHECKING:
    from qdebug.session.lanes import Lanes

Goal = Callable[[], bool]


class Navigator:
    """A failed assertion or a divergence stops the run on leaving its statement, once: the next motion passes it."""

    def __init__(
        self, timeline: Timeline, triggers: Triggers, verdicts: Verdicts, say: Callable[[Output], None]
    ) -> None:
        self._timeline, self._triggers, self._verdicts, self._say = timeline, triggers, verdicts, say
        self.lanes: Lanes | None = None
        self._reported: int | None = None

    def here(self, reason: Reason, fired: Sequence[Firing] = ()) -> Stop:
        statement = self._timeline.run.statement
        message = "; ".join(firing.text for firing in fired if firing.text)
        reason = "end" if statement is None and reason == "step" else reason
        return Stop(reason, statement.span if statement else None, message, tuple(f.breakpoint.id for f in fired))

    def forward(self, goal: Goal, heed: bool = True, from_start: bool = False) -> Stop:
        """Without `heed`, only an error stops it early. `from_start` checks the first position's breakpoints too."""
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
        if position == mark and (finding := self._leave(heed=True)):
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
        return self._leave(heed=True) or self.here("step")

    def _forward(self, goal: Goal, heed: bool, from_start: bool) -> Stop:
        timeline, lanes = self._timeline, self.lanes
        scan = Scan(self._triggers, timeline)
        fired = scan.at(timeline.run, timeline.position) if heed else []
        if from_start and (fired := self._stopping(fired)):
            return self.here("breakpoint", fired)
        while (statement := timeline.run.statement) is not None:
            try:
                if (lanes or type(statement) is Assertion) and (finding := self._leave(heed)):
                    return finding
                timeline.step()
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

    def _leave(self, heed: bool) -> Stop | None:
        """What the next statement has to report."""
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
        return self._leave(heed) or self.here("step")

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
            scan, found = Scan(self._triggers, timeline), dict[int, list[Firing]]()
            for position, run in timeline.replay(start, end):
                for firing in scan.at(run, position):
                    # A value that changed is shown as it was, at the statement that changes it.
                    place = position - isinstance(firing.breakpoint.request, DataBreakpoint)
                    if start <= place < end:
                        found.setdefault(place, []).append(firing)
            for position in sorted(found, reverse=True):
                if fired := self._stopping(found[position]):
                    return position, fired
            end = start
        return target, []
