"""Commands that move through the run, forwards and backwards, and those that change it."""

from __future__ import annotations

import re
from collections.abc import Callable

from qdebug.cli.terminal.breakpoint_commands import parse_place
from qdebug.cli.terminal.screen import DebuggerCommand, Screen, required, whole_number
from qdebug.language.source.diagnostics import InputError
from qdebug.report.debugger.session_text import describe_forcing, describe_replay
from qdebug.report.formats.text import printable
from qdebug.session.results import Stop
from qdebug.session.session import Session

_ASSIGNMENT = re.compile(r"(?:var(?:iable)?\s+(?!=))?([^=]+?)\s*=\s*(.+?);?")


def _motion(motion: Callable[[Session], Stop], repeat_on: str = "step") -> Callable[[Screen, str], None]:
    """Takes a count, and shows only the last stop. Any other kind of stop than `repeat_on` ends the count."""

    def action(screen: Screen, count: str) -> None:
        stop = screen.session.stop
        for _ in range(whole_number(count, 1)):
            stop = motion(screen.session)
            if screen.interrupted or stop.reason != repeat_on or (stop.breakpoints and repeat_on == "step"):
                break
        screen.show_stop(stop)

    return action


def _step(screen: Screen, count: str) -> None:
    if count and screen.session.is_statement(f"s {count}"):
        raise InputError("usage", f"`s` is short for `step`; to apply the gate, type `call s {count}`")
    _motion(Session.step_in)(screen, count)


def _finish(screen: Screen, _: str) -> None:
    session = screen.session
    depth = len(session.stack()) - screen.frame
    if depth == 1:
        raise InputError("usage", "the outermost frame has no call to finish; `continue` runs to the end")
    stop = session.step_out()
    while stop.reason == "step" and not stop.breakpoints and len(session.stack()) >= depth:
        stop = session.step_out()
    screen.show_stop(stop)


def _until(screen: Screen, place: str) -> None:
    session = screen.session
    goal = session.add_breakpoint(parse_place(screen, required(place, "a line or a gate's name")))
    try:
        stop = session.resume()
    finally:
        session.remove_breakpoint(goal.id)
    screen.show_stop(Stop("step", stop.span) if stop.breakpoints == (goal.id,) else stop)


def _restart(screen: Screen, seed: str) -> None:
    screen.show_stop(screen.session.restart(whole_number(seed) if seed else None))


def _replay(screen: Screen, line: str) -> None:
    failing = screen.session.replay_failure(whole_number(line) if line else None)
    if failing is None:
        raise InputError("usage", f"`check` finds no failure{f' on line {line}' if line else ''} to replay")
    screen.say(printable(describe_replay(screen.session, repr(failing), "; `continue` goes there")))
    screen.show_stop(screen.session.stop)


def _go_to(screen: Screen, number: str) -> None:
    screen.show_stop(screen.session.go_to(whole_number(number)))


FORWARDS = [
    DebuggerCommand(
        ("next", "n"), "[N]", "run one statement, with all that it calls", _motion(Session.step_over), repeats=True
    ),
    DebuggerCommand(("step", "s"), "[N]", "run one statement, or enter its gate or subroutine", _step, repeats=True),
    DebuggerCommand(("finish", "fin"), "", "run until the selected call returns", _finish, repeats=True),
    DebuggerCommand(
        ("continue", "c"),
        "[N]",
        "run to a breakpoint, a failed assertion or the end",
        _motion(Session.resume, "breakpoint"),
        "Ctrl-C pauses. With N, it passes N - 1 breakpoints.",
        repeats=True,
    ),
    DebuggerCommand(("until", "advance", "u"), "PLACE", "run to a line or a gate", _until),
    DebuggerCommand(
        ("run", "r"),
        "",
        "run from the start, with the same outcomes",
        lambda screen, _: screen.show_stop(screen.session.run()),
    ),
]
BACKWARDS = [
    DebuggerCommand(
        ("reverse-next", "rn", "back"), "[N]", "undo one statement", _motion(Session.step_back), repeats=True
    ),
    DebuggerCommand(
        ("reverse-step", "rs"), "[N]", "undo one, even inside a call", _motion(Session.step_back_in), repeats=True
    ),
    DebuggerCommand(
        ("reverse-finish", "rf"), "", "go back to before this call", _motion(Session.step_back_out), repeats=True
    ),
    DebuggerCommand(
        ("reverse-continue", "rc"),
        "[N]",
        "go back to a breakpoint, a failed assertion or the start",
        _motion(Session.resume_back, "breakpoint"),
        repeats=True,
    ),
    DebuggerCommand(
        ("restart-frame",),
        "",
        "go back to the first statement of the selected call",
        lambda screen, _: screen.show_stop(screen.session.restart_frame(screen.frame)),
    ),
    DebuggerCommand(("goto",), "ID", "go to an instruction that `disassemble` lists", _go_to),
    DebuggerCommand(("restart", "start"), "[SEED]", "start afresh, without your changes", _restart),
    DebuggerCommand(("replay",), "[LINE]", "restart with the outcomes on which `check` fails", _replay),
]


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


CHANGES = [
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
