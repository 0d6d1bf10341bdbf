"""Watches, hovers, the debug console, and setting values."""

from __future__ import annotations

import re

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import listed
from qdebug.session.results import Variable
from qdebug_dap import stops
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import Context, Handler
from qdebug_dap.coordinates import utf16_length, utf16_prefix
from qdebug_dap.transport import Json
from qdebug_dap.variables import Tree

_FORCE = re.compile(r"\s*force\s+([01]+)(?:\s+(.+?))?\s*;?\s*")
_LAST_WORD = re.compile(r"(?:assert-)?[\w$]*$")
_COMPLETION_TYPES = {"variable": "variable", "gate": "method", "function": "function", "keyword": "keyword"}
_SHOWN_FIELDS = ("type", "variablesReference", "indexedVariables")


def _shown(context: Context, variable: Variable, frame: int, key: str) -> Json:
    found = Tree(context, frame).variable(variable)
    return {key: found["value"], **{name: found[name] for name in _SHOWN_FIELDS if name in found}}


def evaluate(context: Context, arguments: Arguments) -> Json:
    """Only what is typed in the console may change the program: a watch is evaluated again at every stop."""
    session, text = context.session, arguments.required("expression", str)
    frame = context.frame_for(arguments, text)
    in_console = arguments.optional("context", str) in ("repl", None)
    if in_console and text.lstrip().startswith(":"):
        return _go_back(context, text.strip())
    if in_console and (forced := _FORCE.fullmatch(text)):
        session.force(forced[1], forced[2], frame)
        result = f"the next measurement{f' of {forced[2]}' if forced[2] else ''} will read {forced[1]}"
    elif session.is_statement(text):
        if not in_console:
            raise InputError("side-effect", "this would change the program's state; type it in the debug console")
        session.execute(text, frame)
        result = "done"
    else:
        return _shown(context, session.evaluate(text, frame), frame, "result")
    stops.changed(context)
    return {"result": result, "variablesReference": 0}


def _go_back(context: Context, command: str) -> Json:
    """For editors that have no keys for it."""
    session = context.session
    motions = {
        ":back": session.step_back,
        ":back-in": session.step_back_in,
        ":back-out": session.step_back_out,
        ":reverse": session.resume_back,
    }
    if command not in motions:
        raise InputError("usage", f"the console's commands are {listed(list(motions))}")
    stops.schedule_unasked(context, motions[command])
    return {"result": "", "variablesReference": 0}


def set_variable(context: Context, arguments: Arguments) -> Json:
    container = context.handles.get(arguments.required("variablesReference", int))
    return _set(context, arguments.required("name", str), arguments.required("value", str), container.frame)


def set_expression(context: Context, arguments: Arguments) -> Json:
    target, value = arguments.required("expression", str), arguments.required("value", str)
    return _set(context, target, value, context.frame_for(arguments, f"{target} {value}"))


def _set(context: Context, target: str, value: str, frame: int) -> Json:
    variable = context.session.set(target, value, frame)
    stops.changed(context)
    return _shown(context, variable, frame, "value")


def completions(context: Context, arguments: Arguments) -> Json:
    coordinates, lines = context.coordinates, arguments.required("text", str).split("\n")
    line = coordinates.own_line(arguments.count("line", coordinates.first_line))
    text = lines[min(max(line, 1), len(lines)) - 1]
    typed = utf16_prefix(text, arguments.required("column", int) - coordinates.first_column)
    word = match[0] if (match := _LAST_WORD.search(typed[-200:])) else ""
    start = utf16_length(typed) - utf16_length(word) + coordinates.first_column
    place = {"start": start, "length": utf16_length(word)} if word.startswith("assert-") else {}
    found = context.session.completions(word, context.frame_for(arguments, text))
    return {"targets": [{"label": name, "type": _COMPLETION_TYPES[kind], **place} for name, kind in found.items()]}


HANDLERS: dict[str, Handler] = {
    "evaluate": evaluate,
    "setVariable": set_variable,
    "setExpression": set_expression,
    "completions": completions,
}
