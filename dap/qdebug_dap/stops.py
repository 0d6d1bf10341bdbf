"""Running a motion, and telling the client how it ended."""

from __future__ import annotations

from collections.abc import Callable

from qdebug.checks.results import Hit
from qdebug.language.source.diagnostics import QdebugError
from qdebug.report.debugger.session_text import render_ending, render_output, render_problem
from qdebug.report.formats.json_output import Json
from qdebug.report.formats.text import plain, render_diagnostics
from qdebug.session.breakpoints import CallBreakpoint, DataBreakpoint
from qdebug.session.results import Output, Stop
from qdebug_dap.arguments import IN_A_LAUNCH
from qdebug_dap.context import THREAD, AdapterContext

_REASONS = {"assertion": "exception", "divergence": "exception", "error": "exception", "end": "step"}
_BREAKPOINT_REASONS = {CallBreakpoint: "function breakpoint", DataBreakpoint: "data breakpoint"}


def schedule(context: AdapterContext, motion: Callable[[], Stop], ends: bool = False, reason: str = "goto") -> None:
    """The motion runs after the response. If it `ends`, reaching the end of the program ends the session.

    `reason` is what the client is told of a jump.
    """
    context.afterwards.append(lambda: move(context, motion, ends, reason))


def schedule_unasked(context: AdapterContext, motion: Callable[[], Stop]) -> None:
    """Schedules a motion that the client does not expect from its request, so it is told first."""
    context.afterwards.append(lambda: context.sender.event("continued", {"threadId": THREAD}))
    schedule(context, motion)


def move(context: AdapterContext, motion: Callable[[], Stop], ends: bool = False, reason: str = "goto") -> None:
    context.handles.expire()
    context.running = True
    try:
        stop = motion()
    finally:
        context.running = False
    stays = not context.launch.flag("noDebug")
    if problem := render_problem(stop):
        place = context.coordinates.start(stop.span) if stop.span else None
        context.sender.output(plain(problem), "stderr", place)
    if (stop.reason == "end" and ends and not (stays and context.launch.flag("stopOnExit"))) or not stays:
        finish(context)
        return
    _show_cone(context, stop.hit)
    context.sender.event("stopped", _stopped(context, stop, reason))


def finish(context: AdapterContext) -> None:
    session = context.session
    if session.stop.reason == "end":
        context.sender.output(render_ending(session))
    _show_cone(context, None)
    context.sender.event("exited", {"exitCode": session.exit_code})
    context.sender.event("terminated")


def say(context: AdapterContext, output: Output) -> None:
    place = context.coordinates.start(output.span) if output.span else None
    context.sender.output(plain(render_output(output)), "console" if output.kind == "log" else "stderr", place)


def report(context: AdapterContext, error: QdebugError) -> None:
    span = next((each.span for each in error.diagnostics if each.severity == "error"), None)
    text = plain("\n\n".join(render_diagnostics(IN_A_LAUNCH.error(error).diagnostics)))
    context.sender.output(text, "stderr", context.coordinates.start(span) if span else None)


def notice_edits(context: AdapterContext) -> None:
    context.coordinates.edits.read_disk()
    if source := context.coordinates.edits.first_edited():
        named = context.coordinates.source(source)
        context.sender.output(f"{named['name']} has changed. The program runs as it was launched until you restart.")
        context.sender.event("qdebug/outdated", {"source": named})


def changed(context: AdapterContext, before: Stop) -> None:
    """The user has changed the state at the stop `before`, so what the client shows is out of date."""
    stop, context.replayed = context.session.stop, None
    if stop.reason != before.reason:
        # Only a new stop makes a client take down its banner for the old one.
        schedule_unasked(context, lambda: stop)
    elif stop.hit:
        context.afterwards.append(lambda: _show_cone(context, stop.hit))
    context.afterwards.append(lambda: context.sender.event("qdebug/changed", {}))
    if context.client.fields.get("supportsInvalidatedEvent"):
        context.afterwards.append(lambda: context.sender.event("invalidated", {"areas": ["variables"]}))


def _stopped(context: AdapterContext, stop: Stop, jump: str) -> Json:
    fired = context.breakpoints.fired(stop.breakpoints)
    reason = jump if stop.reason == "goto" else _REASONS.get(stop.reason, stop.reason)
    if reason == "breakpoint" and fired and fired[0].bound:
        reason = _BREAKPOINT_REASONS.get(type(fired[0].bound.request), reason)
    body: Json = {"reason": reason, "threadId": THREAD, "allThreadsStopped": True}
    if fired:
        body["hitBreakpointIds"] = [entry.id for entry in fired]
    if stop.message:
        body["text"] = stop.message
    if stop.hit:
        body["description"] = "Assertion failed" if stop.hit.verdict == "fail" else "Assertion undecided"
    elif stop.lanes:
        body["description"] = "Lanes diverge"
    elif stop.span is None:
        body["description"] = "End of the program"
    if stop.message and reason != "exception":
        context.sender.output(stop.message)
    return body


def _show_cone(context: AdapterContext, hit: Hit | None) -> None:
    files: list[Json] = []
    if hit and hit.verdict == "fail":
        for source in context.session.sources:
            lines = hit.cone if source is context.session.program.source else hit.included_cone.get(source.name, [])
            lines = context.coordinates.lines(source, lines)
            files.append({"source": context.coordinates.source(source), "lines": lines})
    if files or context.dimmed:
        assertion = {"assertion": context.coordinates.extent(hit.span)} if hit and files else {}
        context.sender.event("qdebug/cone", {"files": files, **assertion})
    context.dimmed = bool(files)
