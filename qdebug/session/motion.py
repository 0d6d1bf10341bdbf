"""Moving along the timeline until a goal, a breakpoint, a failed assertion, an error or a pause."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from qdebug.assertions.judging import Verdict, judge
from qdebug.checking.check import make_hit
from qdebug.diagnosis.cone import Cone
from qdebug.diagnosis.diagnose import diagnose
from qdebug.program.statements import Assertion
from qdebug.session.breakpoints import DataBreakpoint
from qdebug.session.results import Output, Reason, Stop
from qdebug.session.timeline import Timeline
from qdebug.session.triggers import Firing, Scan, Triggers
from qdebug.source.diagnostics import QdebugError

Goal = Callable[[], bool]


class Mover:
    """An assertion is judged on leaving it: a failure stops the run there once, and the next motion passes it.

    `verdicts` are by position. `cone` is that of the failure last stopped at.
    """

    def __init__(self, timeline: Timeline, triggers: Triggers, say: Callable[[Output], None]) -> None:
        self.timeline, self._triggers, self._say = timeline, triggers, say
        self.verdicts: dict[int, Verdict] = {}
        self.stop_on: frozenset[Verdict] = frozenset()
        self.cone: Cone | None = None
        self._reported: int | None = None

    def here(self, reason: Reason, fired: Sequence[Firing] = ()) -> Stop:
        statement = self.timeline.run.statement
        message = "; ".join(firing.text for firing in fired if firing.text)
        reason = "end" if statement is None and reason == "step" else reason
        return Stop(reason, statement.span if statement else None, message, tuple(f.breakpoint.id for f in fired))

    def forward(self, goal: Goal, heed: bool = True, from_start: bool = False) -> Stop:
        """Without `heed`, only an error stops it early. `from_start` checks the first position's breakpoints too."""
        timeline = self.timeline
        scan = Scan(self._triggers, timeline)
        fired = scan.at(timeline.run, timeline.position) if heed else []
        if from_start and (fired := self._stopping(fired)):
            return self.here("breakpoint", fired)
        while (statement := timeline.run.statement) is not None:
            try:
                if type(statement) is Assertion and (failure := self._leave_assertion(statement, heed)):
                    return failure
                timeline.step()
            except QdebugError as error:
                return replace(self.here("error"), message=error.diagnostics[0].message, error=error)
            self._reported = None
            fired = self._stopping(scan.at(timeline.run, timeline.position)) if heed else []
            if goal() and not any(firing.text for firing in fired):
                return self.here("step", fired)
            if fired:
                return self.here("breakpoint", fired)
            timeline.pulse.beat()
        return self.here("end")

    def backward(self, target: int, reason: Reason) -> Stop:
        """Goes back to `target`, unless something stops it on the way."""
        timeline = self.timeline
        failures = (k for k, verdict in self.verdicts.items() if verdict in self.stop_on and k < timeline.position)
        failure = max((k for k in failures if k > target or reason == "entry"), default=None)
        target = target if failure is None else failure
        position, fired = (
            self._last_firing(target) if target < timeline.position - 1 or reason == "entry" else (target, [])
        )
        self.jump(position)
        statement = timeline.run.statement
        if (
            position == failure
            and isinstance(statement, Assertion)
            and (stop := self._leave_assertion(statement, True))
        ):
            return stop
        arrived = position == target and reason == "step" and not any(firing.text for firing in fired)
        return self.here("breakpoint" if fired and not arrived else reason, fired)

    def jump(self, position: int) -> None:
        self.timeline.seek(position)
        self._reported = None

    def forget_future(self) -> None:
        """The state here has changed, or what follows it will."""
        position = self.timeline.position
        self.verdicts = {k: verdict for k, verdict in self.verdicts.items() if k < position}
        self._triggers.forget_from(position)

    def _stopping(self, fired: list[Firing]) -> list[Firing]:
        """Says the log points' messages, and gives the rest."""
        for firing in fired:
            if not firing.stops:
                self._say(Output("log", firing.text, firing.breakpoint.span))
        return [firing for firing in fired if firing.stops] if fired else fired

    def _last_firing(self, target: int) -> tuple[int, list[Firing]]:
        """Replays the stretches between checkpoints, the latest first."""
        timeline = self.timeline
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

    def _leave_assertion(self, assertion: Assertion, heed: bool) -> Stop | None:
        run, position = self.timeline.run, self.timeline.position
        if run.frame.modified:
            return None
        if self.verdicts.get(position) == "pass" or (self._reported == position and position in self.verdicts):
            return None
        judgement = judge(run, assertion)
        verdict = self.verdicts[position] = judgement.verdict
        if verdict == "pass" or self._reported == position:
            return None
        if not heed or verdict not in self.stop_on:
            text = f"assert-{assertion.kind} {'fails' if verdict == 'fail' else 'is undecided'}: {judgement.message}"
            self._say(Output("failure" if verdict == "fail" else "warning", text, assertion.span))
            return None
        diagnosis = diagnose([judgement], run.options)[0] if verdict == "fail" else None
        self.cone, self._reported = diagnosis.cone if diagnosis else None, position
        hit = make_hit(run.program, run.frame, judgement, diagnosis)
        return Stop("assertion", assertion.span, hit.message, hit=hit)
