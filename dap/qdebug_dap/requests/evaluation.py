"""Watches, hovers, the debug console, and setting values."""

from __future__ import annotations

import re

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import listed
from qdebug.language.source.text import editor_length, editor_prefix
from qdebug.report.debugger.session_text import describe_forcing, describe_problem
from qdebug.report.formats.json_output import Json
from qdebug.session.expressions import last_word
from qdebug.session.results import Stop, Variable
from qdebug.session.session import Session
from qdebug_dap import stops
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import AdapterContext, Handler
from qdebug_dap.variables import VariableTree

_FORCE = re.compile(r"\s*force\s+([01]+|[IXYZ]+(?=\s+[\w$])|K\d+(?=\s+[\w$]))(?:\s+(.+?))?\s*;?\s*")
_COMPLETION_TYPES = {"variable": "variable", "gate": "method", "function": "function", "keyword": "keyword"}
_SHOWN_FIELDS = ("type", "variablesReference", "indexedVariables")
_HELP = """\
q, c[0] + 1, prob(q[0])      show a state or a value
assert-ent q                 judge an assertion here
h q[0], c = 3, if (m) z q;   run a statement here; the file stays as it is
force 1, force 01 q          choose the outcome of the next measurement, or of the next of these qubits
force X q[3]                 with noise, choose the next error on a qubit
why                          the diagnosis of the failure that stopped the run
:back, :back-in, :back-out   step back over, into or out of a call
:reverse                     continue backwards"""


def _shown(context: AdapterContext, variable: Variable, frame: int, key: str) -> Json:
    found = VariableTree(context, frame).variable(variable)
    return {key: found["value"], **{name: found[name] for name in _SHOWN_FIELDS if name in found}}


def evaluate(context: AdapterContext, arguments: Arguments) -> Json:
    """Only what is typed in the console may change the program: a watch is evaluated again at every stop."""
    session, text = context.session, arguments.required("expression", str)
    frame, before = context.frame_for(arguments, text), session.stop
    in_console = arguments.optional("context", str) in ("repl", None)
    if in_console and _is_command(session, text.strip(), frame):
        return {"result": _command(context, text.strip().removeprefix(":")), "variablesReference": 0}
    if in_console and (forced := _FORCE.fullmatch(text)):
        session.force(forced[1], forced[2], frame)
        result = describe_forcing(forced[1], forced[2])
    elif session.is_statement(text):
        if not in_console:
            raise InputError("side-effect", "this would change the program's state; type it in the debug console")
        session.execute(text, frame)
        result = _effect(before, session.stop)
    else:
        return _shown(context, session.evaluate(text, frame), frame, "result")
    stops.changed(context, before)
    return {"result": result, "variablesReference": 0}


def _effect(before: Stop, after: Stop) -> str:
    if after.hit:
        verdict = "fails" if after.hit.verdict == "fail" else "is undecided"
        return f"done; the assertion {verdict}: {after.message}"
    return "done; the assertion no longer fails" if before.hit else "done"


def _is_command(session: Session, text: str, frame: int) -> bool:
    """`help` and `why` need no colon, unless the program has a variable of that name."""
    if text in ("help", "why"):
        return session.completions(text, frame).get(text) != "variable"
    return text.startswith(":")


def _command(context: AdapterContext, name: str) -> str:
    """Runs one of the console's own commands. The motions are for editors that have no keys for them."""
    session = context.session
    motions = {
        "back": session.step_back,
        "back-in": session.step_back_in,
        "back-out": session.step_back_out,
        "reverse": session.resume_back,
    }
    if name == "help":
        return _HELP
    if name == "why":
        return describe_problem(session.stop) or "Nothing has failed here."
    if name not in motions:
        commands = [f":{each}" for each in (*motions, "why", "help")]
        raise InputError("usage", f"the console's commands are {listed(commands)}")
    stops.schedule_unasked(context, motions[name])
    return ""


def set_variable(context: AdapterContext, arguments: Arguments) -> Json:
    container = context.handles.get(arguments.required("variablesReference", int))
    return _set(context, arguments.required("name", str), arguments.required("value", str), container.frame)


def set_expression(context: AdapterContext, arguments: Arguments) -> Json:
    target, value = arguments.required("expression", str), arguments.required("value", str)
    return _set(context, target, value, context.frame_for(arguments, f"{target} {value}"))


def _set(context: AdapterContext, target: str, value: str, frame: int) -> Json:
    before = context.session.stop
    variable = context.session.set(target, value, frame)
    stops.changed(context, before)
    return _shown(context, variable, frame, "value")


def completions(context: AdapterContext, arguments: Arguments) -> Json:
    coordinates, lines = context.coordinates, arguments.required("text", str).split("\n")
    line = coordinates.own_line(arguments.count("line", coordinates.first_line))
    text = lines[min(max(line, 1), len(lines)) - 1]
    typed = editor_prefix(text, arguments.required("column", int) - coordinates.first_column)
    word = last_word(typed)
    start = editor_length(typed) - editor_length(word) + coordinates.first_column
    place = {"start": start, "length": editor_length(word)} if word.startswith("assert-") else {}
    found = context.session.completions(word, context.frame_for(arguments, text))
    return {"targets": [{"label": name, "type": _COMPLETION_TYPES[kind], **place} for name, kind in found.items()]}


HANDLERS: dict[str, Handler] = {
    "evaluate": evaluate,
    "setVariable": set_variable,
    "setExpression": set_expression,
    "completions": completions,
}
