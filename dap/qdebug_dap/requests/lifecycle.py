"""From `initialize` to `disconnect`."""

from __future__ import annotations

from dataclasses import fields
from functools import partial
from pathlib import Path

from qdebug.language.source.diagnostics import InputError, QdebugError, did_you_mean
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source
from qdebug.report.snippets import plain, render_diagnostics
from qdebug.session.session import Session
from qdebug_dap import stops
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import THREAD, Context, Handler
from qdebug_dap.coordinates import Coordinates, local_path
from qdebug_dap.requests.breakpoints import EXCEPTION_FILTERS, describe
from qdebug_dap.transport import Json

_SUPPORTED = (
    "BreakpointLocationsRequest CancelRequest CompletionsRequest ConditionalBreakpoints ConfigurationDoneRequest "
    "DataBreakpoints DelayedStackTraceLoading DisassembleRequest EvaluateForHovers ExceptionInfoRequest "
    "FunctionBreakpoints HitConditionalBreakpoints LoadedSourcesRequest LogPoints RestartFrame RestartRequest "
    "SetExpression SetVariable StepBack SteppingGranularity TerminateRequest"
)
_LIMITS = {"max" + each.name.title().replace("_", "")[3:]: each.name for each in fields(Limits)}


def initialize(context: Context, arguments: Arguments) -> Json:
    lines, columns = arguments.flag("linesStartAt1", True), arguments.flag("columnsStartAt1", True)
    context.client = arguments
    context.coordinates = Coordinates(int(lines), int(columns), arguments.optional("pathFormat", str) == "uri")
    context.afterwards.append(lambda: context.sender.event("initialized"))
    return {**{f"supports{name}": True for name in _SUPPORTED.split()}, "exceptionBreakpointFilters": EXCEPTION_FILTERS}


def launch(context: Context, arguments: Arguments) -> None:
    if context.launched:
        raise InputError("usage", "a program is launched already")
    _load(context, arguments)


def restart(context: Context, arguments: Arguments) -> None:
    """Reads the program again, since it may have been edited."""
    newer = arguments.inner("arguments")
    _load(context, newer if newer.fields else context.launch)


def configuration_done(context: Context, _: Arguments) -> None:
    if context.launched and not context.configured:
        context.afterwards.append(partial(_start, context))
    context.configured = True


def attach(_: Context, __: Arguments) -> None:
    raise InputError("usage", "there is no process to attach to; use `launch`")


def terminate(context: Context, _: Arguments) -> None:
    context.afterwards.append(lambda: context.sender.event("terminated"))


def disconnect(context: Context, _: Arguments) -> None:
    context.finished = True


def _load(context: Context, arguments: Arguments) -> None:
    try:
        session = _open(context, arguments)
    except QdebugError as error:
        _report(context, error)
        context.afterwards.append(lambda: context.sender.event("terminated"))
        raise InputError(error.diagnostics[0].code, str(error).partition("\n")[0]) from None
    context.launched, context.launch = session, arguments
    for block in render_diagnostics(session.program.warnings):
        context.sender.output(plain(block), "stderr")
    context.breakpoints.bind_all(session)
    for entry in context.breakpoints.entries:
        body = {"reason": "changed", "breakpoint": describe(context, entry)}
        context.afterwards.append(partial(context.sender.event, "breakpoint", body))
    if context.configured:
        context.afterwards.append(partial(_start, context))


def _open(context: Context, arguments: Arguments) -> Session:
    for flag in ("stopOnEntry", "stopOnExit", "noDebug"):
        arguments.flag(flag)
    _failure_line(arguments)
    folder = Path(local_path(arguments.optional("cwd", str) or ""))
    text = arguments.optional("source", str)
    if text is None:
        program: Path | Source = (folder / local_path(arguments.required("program", str))).absolute()
    else:
        program = Source(arguments.optional("program", str) or "program.qasm", text)
    return Session(
        program,
        engine=arguments.optional("engine", str) or "auto",
        inputs=arguments.optional("inputs", dict),
        seed=None if arguments.fields.get("seed") is None else arguments.count("seed", 0),
        test=arguments.optional("test", str) or None,
        compare=not arguments.flag("noDebug") and _lanes(arguments),
        include_dirs=[folder / local_path(each) for each in arguments.items("includeDirs", str)],
        limits=_limits(arguments.inner("limits")),
        on_output=partial(stops.say, context),
        on_progress=context.on_progress,
    )


def _lanes(arguments: Arguments) -> str | list[str] | bool:
    """A list of names, the same with commas, or true for the usual ones."""
    given = arguments.fields.get("compare")
    return given if isinstance(given, (str, bool)) else arguments.items("compare", str)


def _limits(given: Arguments) -> Limits:
    for name in given.fields:
        if name not in _LIMITS:
            raise InputError("usage", f"there is no limit `{name}`{did_you_mean(name, _LIMITS)}")
        if given.required(name, int) < 1:
            raise InputError("usage", f"`{name}` must be positive")
    # The user can pause a loop that does not end, so only the limit on all operations stops one.
    chosen = {"max_iterations": Limits().max_operations, **{_LIMITS[name]: n for name, n in given.fields.items()}}
    return Limits(**chosen)


def _failure_line(arguments: Arguments) -> int | None:
    """`replayFailure` is true, or the line of the assertion."""
    return None if type(arguments.fields.get("replayFailure")) is bool else arguments.optional("replayFailure", int)


def _report(context: Context, error: QdebugError) -> None:
    span = next((each.span for each in error.diagnostics if each.severity == "error"), None)
    text = plain("\n\n".join(render_diagnostics(error.diagnostics)))
    context.sender.output(text, "stderr", context.coordinates.start(span) if span else None)


def _start(context: Context) -> None:
    session, arguments = context.session, context.launch
    context.sender.event("thread", {"reason": "started", "threadId": THREAD})
    if arguments.fields.get("replayFailure"):
        _replay_failure(context)
    if arguments.flag("noDebug"):
        session.stop_on = ()
        for each in session.breakpoints:
            session.remove_breakpoint(each.id)
    on_entry = arguments.flag("stopOnEntry") and not arguments.flag("noDebug")
    stops.move(context, (lambda: session.stop) if on_entry else session.run, ends=True)


def _replay_failure(context: Context) -> None:
    line = _failure_line(context.launch)
    try:
        failing = context.session.replay_failure(line)
    except QdebugError as error:
        _report(context, error)
        return
    if failing:
        context.sender.output(f"Replaying the outcomes with which the assertion at {failing!r} fails.")
    else:
        context.sender.output(f"No assertion{f' on line {line}' * bool(line)} fails, so outcomes follow the seed.")


HANDLERS: dict[str, Handler] = {
    "initialize": initialize,
    "launch": launch,
    "attach": attach,
    "configurationDone": configuration_done,
    "restart": restart,
    "terminate": terminate,
    "disconnect": disconnect,
}
