"""From `initialize` to `disconnect`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from qdebug.language.source.diagnostics import InputError, QdebugError
from qdebug.report.formats.json_output import Json
from qdebug.report.formats.text import plain, render_diagnostics
from qdebug_dap import stops
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import THREAD, AdapterContext, Handler
from qdebug_dap.coordinates import Coordinates
from qdebug_dap.edits import LiveEdits
from qdebug_dap.launching import Launch, choose_run
from qdebug_dap.requests.breakpoints import EXCEPTION_FILTERS, describe

_SUPPORTED = (
    "BreakpointLocationsRequest CancelRequest CompletionsRequest ConditionalBreakpoints ConfigurationDoneRequest "
    "DataBreakpoints DelayedStackTraceLoading DisassembleRequest EvaluateForHovers ExceptionInfoRequest "
    "FunctionBreakpoints HitConditionalBreakpoints LoadedSourcesRequest LogPoints RestartFrame RestartRequest "
    "SetExpression SetVariable StepBack SteppingGranularity TerminateRequest"
)


def initialize(context: AdapterContext, arguments: Arguments) -> Json:
    lines, columns = arguments.flag("linesStartAt1", True), arguments.flag("columnsStartAt1", True)
    context.client = arguments
    context.coordinates = Coordinates(int(lines), int(columns), arguments.optional("pathFormat", str) == "uri")
    context.afterwards.append(lambda: context.sender.event("initialized"))
    return {**{f"supports{name}": True for name in _SUPPORTED.split()}, "exceptionBreakpointFilters": EXCEPTION_FILTERS}


def launch(context: AdapterContext, arguments: Arguments) -> None:
    if context.launched:
        raise InputError("usage", "a program is launched already")
    try:
        _load(context, arguments)
    except QdebugError as error:
        stops.report(context, error)
        context.afterwards.append(lambda: context.sender.event("terminated"))
        raise InputError(error.diagnostics[0].code, _summary(error)) from None


def restart(context: AdapterContext, arguments: Arguments) -> None:
    """Reads the program again, since it may have been edited. If it cannot, the old session goes on.

    That is no failure of the request: VS Code would then drop the session, and still show it as stopped.
    """
    newer, old = arguments.inner("arguments"), context.session
    try:
        _load(context, newer if newer.fields else context.launch)
    except QdebugError as error:
        stops.report(context, error)
        # An editor shows this in a pop-up, where `[text](target)` would become a link.
        problem = _summary(error).replace("](", "] (")
        context.sender.output(f"Not restarted, so the old session goes on. {problem}", "important")
        if context.configured:
            stops.schedule(context, lambda: old.stop)


def configuration_done(context: AdapterContext, _: Arguments) -> None:
    if context.start and not context.configured:
        context.afterwards.append(context.start)
    context.configured = True


def attach(_: AdapterContext, __: Arguments) -> None:
    raise InputError("usage", "there is no process to attach to; use `launch`")


def terminate(context: AdapterContext, _: Arguments) -> None:
    context.afterwards.append(lambda: context.sender.event("terminated"))


def disconnect(context: AdapterContext, _: Arguments) -> None:
    context.finished = True


def edited(context: AdapterContext, arguments: Arguments) -> None:
    source = context.session.source(context.coordinates.file(arguments.inner("source")))
    context.coordinates.edits.set_unsaved(source, arguments.optional("text", str))
    stops.notice_edits(context)


def _load(context: AdapterContext, arguments: Arguments) -> None:
    wanted = Launch.read(arguments, lambda text: context.sender.output(text, "stdout"))
    _open(context, wanted)
    context.start = partial(_choose_circuit if wanted.run else _start, context, wanted)
    if not wanted.run:
        context.afterwards.append(partial(_describe_breakpoints, context))
    if context.configured:
        context.afterwards.append(context.start)


def _open(context: AdapterContext, launched: Launch) -> None:
    session = launched.open(context, launched.test)
    context.launch, context.coordinates.edits, context.choose = launched.arguments, LiveEdits(session.sources), None
    context.adopt(session)


def _choose_circuit(context: AdapterContext, launched: Launch) -> None:
    """Chooses a script's circuit by the breakpoints. Where they do not decide, a client that can asks the user."""
    from qdebug.sdks.scripts.results import AmbiguousCircuit

    run = launched.run
    assert run is not None
    lines = [(Path(file), line) for file, lines in context.breakpoints.lines.items() for line in lines]
    if launched.failure_line and run.source.path:
        lines = [(run.source.path, launched.failure_line)]

    def start(name: str | None = None) -> None:
        try:
            circuit = next((each for each in run.circuits if each.name == name), None) or run.only_circuit(lines)
            chosen = replace(launched, program=run.only_program(circuit))
            _open(context, chosen)
        except QdebugError as error:
            if isinstance(error, AmbiguousCircuit) and launched.arguments.flag("offersChoice"):
                choices = [{"name": each.name, "description": each.description(run.source)} for each in error.circuits]
                context.choose = start
                context.sender.event("qdebug/choice", {"circuits": choices})
            else:
                stops.report(context, error)
                context.sender.event("terminated")
            return
        _describe_breakpoints(context)
        _start(context, chosen)

    start()


def choose(context: AdapterContext, arguments: Arguments) -> None:
    if context.choose is None:
        raise InputError("usage", "no circuit is to be chosen")
    context.afterwards.append(partial(context.choose, arguments.required("name", str)))


def _summary(error: QdebugError) -> str:
    return str(error).partition("\n")[0]


def _describe_breakpoints(context: AdapterContext) -> None:
    for entry in context.breakpoints.entries:
        context.sender.event("breakpoint", {"reason": "changed", "breakpoint": describe(context, entry)})


def _start(context: AdapterContext, launched: Launch) -> None:
    for block in render_diagnostics(context.session.program.warnings):
        context.sender.output(plain(block), "stderr")
    context.sender.event("thread", {"reason": "started", "threadId": THREAD})
    choose_run(context, launched)
    session, arguments = context.session, context.launch
    if arguments.flag("noDebug"):
        session.stop_on = ()
        for each in session.breakpoints:
            session.remove_breakpoint(each.id)
    on_entry = arguments.flag("stopOnEntry") and not arguments.flag("noDebug")
    stops.move(context, (lambda: session.stop) if on_entry else session.run, ends=True)


HANDLERS: dict[str, Handler] = {
    "initialize": initialize,
    "launch": launch,
    "attach": attach,
    "configurationDone": configuration_done,
    "restart": restart,
    "terminate": terminate,
    "disconnect": disconnect,
    "qdebug/edited": edited,
    "qdebug/choose": choose,
}
