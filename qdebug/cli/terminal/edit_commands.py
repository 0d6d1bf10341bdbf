"""Commands that change the run."""

from __future__ import annotations

import re

from qdebug.cli.terminal.screen import DebuggerCommand, Screen, required
from qdebug.language.source.diagnostics import InputError
from qdebug.report.debugger.session_text import describe_forcing
from qdebug.report.formats.text import printable

_ASSIGNMENT = re.compile(r"(?:var(?:iable)?\s+(?!=))?([^=]+?)\s*=\s*(.+?);?")


def _set(screen: Screen, text: str) -> None:
    match = _ASSIGNMENT.fullmatch(text)
    if not match:
        raise InputError("usage", "type `set NAME = VALUE`")
    variable = screen.session.set(match[1], match[2], screen.frame)
    screen.say(printable(f"{variable.name} = {variable.text}"))


def _call(screen: Screen, statement: str) -> None:
    screen.session.execute(required(statement, "a statement, such as `h q[0]`"), screen.frame)
    screen.say(screen.diagram_at_stop() or "Done.")


def _force(screen: Screen, text: str) -> None:
    outcome, _, qubits = required(text, "an outcome, 0 or 1").partition(" ")
    screen.session.force(outcome, qubits.strip() or None, screen.frame)
    notice = describe_forcing(outcome, qubits.strip())
    screen.say(printable(f"{notice[0].upper()}{notice[1:]}."))


COMMANDS = [
    DebuggerCommand(("set",), "NAME = VALUE", "change a classical value", _set),
    DebuggerCommand(("call", "apply"), "STATEMENT", "apply a gate, measure or reset here", _call),
    DebuggerCommand(
        ("force",),
        "BITS [QUBITS]",
        "choose what the next measurement reads, or the next error",
        _force,
        "To change an outcome that has happened, go back to before its measurement first. "
        "With noise, `force X q[3]` makes the next noise on q[3] an X.",
    ),
]
