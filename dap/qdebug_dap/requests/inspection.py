"""Looking at a stop: its frames, variables, failure, sources, disassembly and state panel."""

from __future__ import annotations

from qdebug.language.source.diagnostics import InputError
from qdebug.report.debugger.session_text import describe_problem
from qdebug.report.debugger.snapshot import Extent, snapshot
from qdebug.report.formats.json_output import Json
from qdebug.session.results import Instruction
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import THREAD, AdapterContext, Handler
from qdebug_dap.variables import VariableTree

_MOST_INSTRUCTIONS = 10_000
# How far past the current instruction a listing may start: getting there means running the program's classical part.
_FARTHEST = 100_000
_MOST_GATES, _MOST_AMPLITUDES, _MOST_QUBITS, _MOST_EDGES = 500, 256, 512, 4096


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
    return {"scopes": VariableTree(context, arguments.frame).scopes()}


def variables(context: AdapterContext, arguments: Arguments) -> Json:
    container = context.handles.get(arguments.required("variablesReference", int))
    start, count = arguments.count("start", 0), arguments.count("count", 0)
    tree = VariableTree(context, container.frame)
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


def disassemble(context: AdapterContext, arguments: Arguments) -> Json:
    """The flattened program, where an instruction's address is its id.

    It gives exactly as many as were asked for; those before the start or beyond what is known are marked invalid.
    """
    session, reference = context.session, arguments.required("memoryReference", str)
    try:
        first = int(reference, 0)
    except ValueError:
        raise InputError("usage", f"`{reference[:60]}` is no address") from None
    first += (arguments.optional("offset", int) or 0) + (arguments.optional("instructionOffset", int) or 0)
    count = arguments.count("instructionCount", 0, _MOST_INSTRUCTIONS)
    within_reach = first < session.next_instruction + _FARTHEST
    known = {each.id: each for each in session.instructions(first, count)} if within_reach else {}
    return {"instructions": [_listed(context, k, known.get(k)) for k in range(first, first + count)]}


def _listed(context: AdapterContext, address: int, instruction: Instruction | None) -> Json:
    if instruction is None:
        return {"address": hex(address) if address >= 0 else "-1", "instruction": "", "presentationHint": "invalid"}
    place = context.coordinates.extent(instruction.span)
    text = "  " * instruction.depth + instruction.text
    return {"address": hex(address), "instruction": text, "location": place.pop("source"), **place}


def panel_snapshot(context: AdapterContext, arguments: Arguments) -> Json:
    """All that a state panel draws at one stop, bounded in size."""
    extent = Extent(
        before=arguments.count("before", 30, _MOST_GATES),
        after=arguments.count("after", 30, _MOST_GATES),
        amplitudes=arguments.count("amplitudes", 16, _MOST_AMPLITUDES),
        qubit_start=arguments.count("qubitStart", 0),
        qubit_count=arguments.count("qubitCount", 32, _MOST_QUBITS),
        edges=arguments.count("edges", 1024, _MOST_EDGES),
        skipped=arguments.flag("skipped"),
        frame=arguments.frame,
    )
    return snapshot(context.session, extent, context.coordinates.extent, context.replayed)


HANDLERS: dict[str, Handler] = {
    "threads": threads,
    "stackTrace": stack_trace,
    "scopes": scopes,
    "variables": variables,
    "exceptionInfo": exception_info,
    "source": source,
    "loadedSources": loaded_sources,
    "disassemble": disassemble,
    "qdebug/snapshot": panel_snapshot,
}
