"""Commands that set and remove breakpoints."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from qdebug.checks.assertions.verdicts import Verdict
from qdebug.cli.terminal.screen import DebuggerCommand, Screen, required, whole_number
from qdebug.language.source.diagnostics import InputError
from qdebug.report.debugger.session_text import render_breakpoint
from qdebug.session.breakpoints import Breakpoint, CallBreakpoint, LineBreakpoint, Request

_LINE = re.compile(r"(?:(?P<file>.*?[^\d:].*?):)?(?P<line>\d{1,12})(?::(?P<column>\d{1,12}))?")
_RULES = re.compile(r"(?P<head>.*?)(?:(?:^|\s+)hit\s+(?P<hits>.+?))?(?:(?:^|\s+)if\b\s*(?P<condition>.+))?")
_STOPPING_COMMANDS = ("break", "b", "tbreak", "until", "advance", "u", "replay")
_CAUGHT: dict[str, tuple[Verdict, ...]] = {"failed": ("fail",), "undecided": ("fail", "undecided"), "none": ()}


def parse_place(screen: Screen, text: str) -> Request:
    """Reads a place such as `12`, `12:5`, `lib.inc:3` or a name. Empty text means the current line."""
    here = screen.session.stack()[screen.frame].span
    if not text:
        return LineBreakpoint(here.line, here.column, here.source.name)
    if match := _LINE.fullmatch(text):
        column = int(match["column"]) if match["column"] else None
        return LineBreakpoint(int(match["line"]), column, match["file"] or here.source.name)
    return CallBreakpoint(text)


def lines_named(commands: Iterable[str]) -> list[tuple[str | None, int]]:
    """The files and lines at which these commands will stop."""
    words = (command.split() for command in commands)
    places = (_LINE.fullmatch(each[1]) for each in words if len(each) > 1 and each[0] in _STOPPING_COMMANDS)
    return [(place["file"], int(place["line"])) for place in places if place]


def _split_rules(text: str) -> tuple[str, str | None, str | None]:
    match = _RULES.fullmatch(text)
    assert match is not None
    return match["head"], match["hits"], match["condition"]


def _add(screen: Screen, request: Request) -> Breakpoint:
    added = screen.session.add_breakpoint(request)
    screen.say(f"Breakpoint {added.id} {render_breakpoint(added)}")
    return added


def _ruled_place(screen: Screen, text: str) -> Request:
    place, hits, condition = _split_rules(text)
    return replace(parse_place(screen, place), hit_count=hits, condition=condition)


def _break(screen: Screen, text: str) -> None:
    _add(screen, _ruled_place(screen, text))


def _break_once(screen: Screen, text: str) -> None:
    screen.temporary.add(_add(screen, _ruled_place(screen, text)).id)


def _log(screen: Screen, text: str) -> None:
    place, message = re.split(r"[\s,]+|$", required(text, "a place and a message"), maxsplit=1)
    _add(screen, replace(parse_place(screen, place), log=required(message, "a message after the place").strip('"')))


def _watch(screen: Screen, text: str, on_touch: bool = False) -> None:
    expression, hits, condition = _split_rules(text)
    request = screen.session.data_breakpoint(required(expression, "a variable or a qubit"), screen.frame)
    _add(screen, replace(request, hit_count=hits, condition=condition, on_touch=on_touch))


def _delete(screen: Screen, numbers: str) -> None:
    session = screen.session
    for number in [whole_number(each) for each in numbers.split()] or [each.id for each in session.breakpoints]:
        session.remove_breakpoint(number)
        screen.say(f"Deleted breakpoint {number}")


def _condition(screen: Screen, text: str) -> None:
    number, _, condition = text.partition(" ")
    changed = screen.session.set_condition(whole_number(number), condition.strip() or None)
    screen.say(f"Breakpoint {changed.id} {render_breakpoint(changed)}")


def _catch(screen: Screen, which: str) -> None:
    if which not in _CAUGHT:
        raise InputError("usage", "type `catch failed`, `catch undecided` (those too) or `catch none`")
    screen.session.stop_on = _CAUGHT[which]


def list_breakpoints(screen: Screen, _: str) -> None:
    lines = [f"{each.id}  {render_breakpoint(each)}" for each in screen.session.breakpoints]
    screen.say("\n".join(lines) or "No breakpoints.")


_PLACES = """\
  break 12            line 12
  break 12:9          the statement at column 9 of it
  break lib.inc:3     in an included file
  break oracle        on entering a gate or subroutine; also cx, measure or reset
  break 12 if i == 2  only while this holds; also prob(q[0]) > 0.5, or an assertion
  break 12 hit 3      only the third time since the start; also >= 3, < 3 or % 3"""

COMMANDS = [
    DebuggerCommand(
        ("break", "b"), "[PLACE] [hit N] [if TEST]", "stop at a line, or at a gate by name", _break, _PLACES
    ),
    DebuggerCommand(("tbreak",), "[PLACE]", "the same, once", _break_once),
    DebuggerCommand(
        ("watch",),
        "EXPRESSION",
        "stop when a value, or a qubit's own state, changes",
        _watch,
        "It takes `hit` and `if`, as `break` does.",
    ),
    DebuggerCommand(
        ("awatch",), "QUBITS", "stop when any operation acts on them", lambda s, text: _watch(s, text, True)
    ),
    DebuggerCommand(
        ("dprintf", "log"), "PLACE TEXT", "say TEXT there, and go on", _log, "  dprintf 12 turn {i}: {prob(q[0])}"
    ),
    DebuggerCommand(("condition",), "N [TEST]", "change or remove a breakpoint's condition", _condition),
    DebuggerCommand(("delete", "d"), "[N…]", "remove these breakpoints, or all", _delete),
    DebuggerCommand(("catch",), "failed|undecided|none", "choose the assertions that stop the run", _catch),
]
