"""Looking at a stop: its frames, variables, failure and sources."""

from __future__ import annotations

from qdebug.language.source.diagnostics import InputError
from qdebug.report.debugger.session_text import describe_problem
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import THREAD, AdapterContext, Handler
from qdebug_dap.transport import Json
from qdebug_dap.variables import Tree


def threads(_: AdapterContext, __: Arguments) -> Json:
    return {"threads": [{"id": THREAD, "name": "main"}]}


def stack_trace(context: AdapterContext, arguments: Arguments) -> Json:
    session = context.session
    frames, start = session.stack(), arguments.count("startFrame", 0)
    in_full = arguments.inner("format").flag("parameters")
    # VS Code selects a frame that has an end, and the next key would then replace the statement.
    is_vscode = context.client.fields.get("clientID") == "vscode"
    place = context.coordinates.start if is_vscode else context.coordinates.extent
    found = [
        {"id": frame.index + 1, "name": frame.call if in_full else frame.name, **place(frame.span)} for frame in frames
    ]
    found[0]["instructionPointerReference"] = hex(session.next_instruction)
    return {"stackFrames": found[start:][: arguments.count("levels", 0) or None], "totalFrames": len(frames)}


def scopes(context: AdapterContext, arguments: Arguments) -> Json:
    return {"scopes": Tree(context, arguments.frame).scopes()}


def variables(context: AdapterContext, arguments: Arguments) -> Json:
    container = context.handles.get(arguments.required("variablesReference", int))
    start, count = arguments.count("start", 0), arguments.count("count", 0)
    tree = Tree(context, container.frame)
    return {"variables": tree.children(container, start, count, arguments.optional("filter", str))}


def exception_info(context: AdapterContext, _: Arguments) -> Json:
    session = context.session
    stop = session.stop
    if not (stop.hit or stop.error or stop.lanes):
        raise InputError("usage", "the program is not stopped at a failed assertion, a divergence or an error")
    name = f"assert-{stop.hit.kind}" if stop.hit else stop.error.diagnostics[0].code if stop.error else "divergence"
    trace = "\n".join(f"at {frame.call} ({frame.span!r})" for frame in session.stack())
    text = describe_problem(stop)
    details = {"message": stop.message, "typeName": name, "stackTrace": trace}
    return {"exceptionId": name, "description": text, "breakMode": "always", "details": details}


def source(context: AdapterContext, arguments: Arguments) -> Json:
    given = arguments.inner("source")
    reference = given.optional("sourceReference", int) or arguments.optional("sourceReference", int)
    if reference:
        return {"content": context.coordinates.referenced(reference).text}
    return {"content": context.session.source(context.coordinates.file(given)).text}


def loaded_sources(context: AdapterContext, _: Arguments) -> Json:
    return {"sources": [context.coordinates.source(each) for each in context.session.sources]}


HANDLERS: dict[str, Handler] = {
    "threads": threads,
    "stackTrace": stack_trace,
    "scopes": scopes,
    "variables": variables,
    "exceptionInfo": exception_info,
    "source": source,
    "loadedSources": loaded_sources,
}
