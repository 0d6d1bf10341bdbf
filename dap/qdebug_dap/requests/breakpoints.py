"""Setting breakpoints of every kind."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from qdebug.checks.assertions.verdicts import Verdict
from qdebug.language.source.diagnostics import InputError
from qdebug.report.formats.json_output import Json
from qdebug.session.breakpoints import CallBreakpoint, DataBreakpoint, LineBreakpoint, Request
from qdebug.session.session import Session
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import LARGEST_INT, AdapterContext, BreakpointEntry, Handler, RequestMaker

EXCEPTION_FILTERS = [
    {"filter": "assertion", "label": "Failed assertions", "default": True},
    {"filter": "undecided", "label": "Undecided assertions", "default": False},
]
_VERDICTS: dict[str, Verdict] = {"assertion": "fail", "undecided": "undecided"}
# A data id is `expression`, or `expression@scope` inside a gate or subroutine.
_SCOPE = "@"


def describe(context: AdapterContext, entry: BreakpointEntry) -> Json:
    if entry.bound is None:
        problem, reason = (entry.problem, "failed") if entry.problem else ("no program is launched yet", "pending")
        return {"id": entry.id, "verified": False, "message": problem, "reason": reason}
    place = context.coordinates.start(entry.bound.span) if entry.bound.span else {}
    if isinstance(entry.bound.request, LineBreakpoint) and entry.bound.request.column is None:
        del place["column"]
    return {"id": entry.id, "verified": True, **place}


def _replace(context: AdapterContext, group: Hashable, makers: list[RequestMaker]) -> Json:
    entries = context.breakpoints.replace(group, makers, None if context.launch.flag("noDebug") else context.launched)
    return {"breakpoints": [describe(context, entry) for entry in entries]}


def _with_rules(request: Request, given: Arguments) -> Request:
    condition, hits, log = (given.optional(name, str) for name in ("condition", "hitCondition", "logMessage"))
    return replace(request, condition=condition, hit_count=hits, log=log)


def _fixed(request: Request, given: Arguments) -> RequestMaker:
    whole = _with_rules(request, given)
    return lambda _: whole


def set_line_breakpoints(context: AdapterContext, arguments: Arguments) -> Json:
    coordinates = context.coordinates
    file = coordinates.file(arguments.inner("source"))

    def maker(given: Arguments) -> RequestMaker:
        line, column = given.required("line", int), given.optional("column", int)

        def request(session: Session) -> Request:
            source = session.source(file)
            launched = coordinates.launched_line(source, line)
            if launched is None:
                raise InputError("invalid-breakpoint", "this line was added after the launch; restart to run it")
            own = None if column is None else coordinates.launched_column(source, line, column)
            return _with_rules(LineBreakpoint(launched, own, file), given)

        return request

    given = arguments.objects("breakpoints") or [Arguments({"line": line}) for line in arguments.items("lines", int)]
    context.breakpoints.lines[file] = [coordinates.own_line(each.required("line", int)) for each in given]
    return _replace(context, ("file", file), [maker(each) for each in given])


def set_function_breakpoints(context: AdapterContext, arguments: Arguments) -> Json:
    given = arguments.objects("breakpoints")
    return _replace(context, "function", [_fixed(CallBreakpoint(g.required("name", str).strip()), g) for g in given])


def data_breakpoint_info(context: AdapterContext, arguments: Arguments) -> Json:
    name, container = arguments.required("name", str), arguments.optional("variablesReference", int)
    frame = context.handles.get(container).frame if container else context.frame_for(arguments, name)
    try:
        request = context.session.data_breakpoint(name, frame)
    except InputError as error:
        return {"dataId": None, "description": error.diagnostics[0].message}
    return {
        "dataId": request.expression + (_SCOPE + request.scope if request.scope else ""),
        "description": request.expression + (f" in {request.scope}" if request.scope else ""),
        "accessTypes": ["write", "readWrite"] if _is_quantum(context.session, name, frame) else ["write"],
        "canPersist": True,
    }


def _is_quantum(session: Session, name: str, frame: int) -> bool:
    try:
        return bool(session.qubit_names(name, frame))
    except InputError:
        return False


def set_data_breakpoints(context: AdapterContext, arguments: Arguments) -> Json:
    def maker(given: Arguments) -> RequestMaker:
        expression, _, scope = given.required("dataId", str).partition(_SCOPE)
        on_touch = given.optional("accessType", str) in ("read", "readWrite")
        return _fixed(DataBreakpoint(expression, scope or None, on_touch), given)

    return _replace(context, "data", [maker(each) for each in arguments.objects("breakpoints")])


def set_exception_breakpoints(context: AdapterContext, arguments: Arguments) -> Json:
    filters = arguments.items("filters", str)
    filters += [each.required("filterId", str) for each in arguments.objects("filterOptions")]
    context.breakpoints.stop_on = frozenset(_VERDICTS[name] for name in filters if name in _VERDICTS)
    if context.launched:
        context.launched.stop_on = context.breakpoints.stop_on
    return {"breakpoints": [{"verified": name in _VERDICTS} for name in filters]}


def breakpoint_locations(context: AdapterContext, arguments: Arguments) -> Json:
    coordinates = context.coordinates
    file, first = coordinates.file(arguments.inner("source")), arguments.required("line", int)
    last = arguments.count("endLine", first)
    try:
        source = context.session.source(file)
    except InputError:
        return {"breakpoints": []}
    lowest, highest = coordinates.own_line(first), coordinates.own_line(last)
    if revision := coordinates.edits.revision(source):
        everywhere = context.session.breakpoint_places(1, len(source.line_starts), file)
        spans = [span for span in everywhere if lowest <= (revision.line_now(span.line) or -1) <= highest]
    else:
        spans = context.session.breakpoint_places(lowest, highest, file)
    start = (first, arguments.count("column", 0))
    end = (last, arguments.count("endColumn", LARGEST_INT))
    places = [(place["line"], place["column"]) for place in map(coordinates.start, spans)]
    return {
        "breakpoints": [{"line": line, "column": column} for line, column in places if start <= (line, column) <= end]
    }


HANDLERS: dict[str, Handler] = {
    "setBreakpoints": set_line_breakpoints,
    "setFunctionBreakpoints": set_function_breakpoints,
    "dataBreakpointInfo": data_breakpoint_info,
    "setDataBreakpoints": set_data_breakpoints,
    "setExceptionBreakpoints": set_exception_breakpoints,
    "breakpointLocations": breakpoint_locations,
}
