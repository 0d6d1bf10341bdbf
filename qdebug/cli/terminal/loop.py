"""Reading commands, finding each by its name and running it, until `quit` or the end of the input."""

from __future__ import annotations

import io
import re
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from qdebug.cli.output import ProgressBar
from qdebug.cli.terminal import breakpoint_commands, inspect_commands, run_commands
from qdebug.cli.terminal.screen import DebuggerCommand, Screen
from qdebug.language.program.conditions import STATE_FUNCTIONS
from qdebug.language.source.diagnostics import InputError, QdebugError, did_you_mean
from qdebug.language.source.prose import listed
from qdebug.report.formats.text import paint, printable

_WORD = re.compile(r"([\w-]*)\s*(.*)", re.DOTALL)
# A line that starts like this needs no `print` before it.
_QUESTION_STARTS = ("assert-", *(f"{name}(" for name in STATE_FUNCTIONS))
_PROMPT = "(qdebug) "


def _help(screen: Screen, name: str) -> None:
    if name:
        command = _find(screen, name)
        also = f"Also: {', '.join(command.names[1:])}" if command.names[1:] else ""
        summary = f"{command.summary[0].upper()}{command.summary[1:]}."
        screen.say("\n".join(filter(None, [paint(_usage(command), "bold"), summary, command.details, also])))
        return
    for title, commands in _GROUPS.items():
        screen.say(paint(title, "bold"))
        for command in commands:
            short = min(command.names, key=len)
            names = command.names[0] + (f", {short}" if short != command.names[0] else "")
            screen.say(f"  {names:<22}{command.summary}")
    screen.say("An empty line repeats a step. `help COMMAND` gives its arguments.")


def _usage(command: DebuggerCommand) -> str:
    return f"{command.names[0]} {command.arguments}".rstrip()


def _quit(screen: Screen, _: str) -> None:
    screen.finished = True


_GROUPS = {
    "Going forwards": run_commands.FORWARDS,
    "Going back": run_commands.BACKWARDS,
    "Breakpoints": breakpoint_commands.COMMANDS,
    "Looking": inspect_commands.COMMANDS,
    "Changing the run": run_commands.CHANGES,
    "Other": [
        DebuggerCommand(("help", "h"), "[COMMAND]", "this list, or more on one command", _help),
        DebuggerCommand(("quit", "q", "exit"), "", "leave", _quit),
    ],
}
COMMANDS = {name: command for commands in _GROUPS.values() for command in commands for name in command.names}


def _find(screen: Screen, word: str, line: str = "") -> DebuggerCommand:
    """Finds a command by a name, or by a prefix that fits only one command."""
    if word in COMMANDS:
        return COMMANDS[word]
    if line and screen.session.is_statement(line):
        raise InputError("usage", f"`{word}` is no command; to run this in the program, type `call {line}`")
    matches = {command.names[0]: command for name, command in COMMANDS.items() if word and name.startswith(word)}
    if len(matches) > 1:
        raise InputError("usage", f"`{word}` could be {listed(list(matches), ' or ')}")
    if not matches:
        hint = did_you_mean(word, COMMANDS) or "; `help` lists them"
        raise InputError("usage", f"there is no command `{word or line[:40]}`{hint}")
    return next(iter(matches.values()))


def _execute(screen: Screen, line: str) -> str:
    """Runs a command, and gives the line that an empty one should stand for next."""
    match = _WORD.fullmatch(line)
    assert match is not None
    word, rest = ("print", line) if line.startswith(_QUESTION_STARTS) else match.groups()
    command = _find(screen, word, line)
    if command.action is _help and screen.session.is_statement(line) and rest not in COMMANDS:
        raise InputError("usage", f"`h` is short for `help`; to apply the gate, type `call {line}`")
    if rest and not command.arguments:
        raise InputError("usage", f"`{command.names[0]}` takes no arguments")
    command.action(screen, rest)
    if not command.repeats:
        return ""
    # A repeated `list` goes on from where it stopped, so it must not get its place again.
    return word if command.names[0] == "list" else line


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def converse(screen: Screen, first: Sequence[str]) -> None:
    """Runs the commands in `first`, and then those from standard input."""
    last = ""
    for typed in _lines(screen, first):
        line = typed.strip() or last
        if line and not line.startswith("#"):
            try:
                with _watched(screen):
                    last = _execute(screen, line)
            except QdebugError as error:
                if error.diagnostics[0].code == "unwritable-output":
                    raise
                screen.complain(error)
                last = ""
        if screen.finished:
            return


def _lines(screen: Screen, first: Sequence[str]) -> Iterator[str]:
    yield from _echoed(screen, first)
    if is_interactive():
        from qdebug.cli.terminal.prompt import typed_lines

        yield from typed_lines(screen, _PROMPT)
    elif sys.stdin is not None:
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")
        yield from _echoed(screen, sys.stdin)


def _echoed(screen: Screen, lines: Iterable[str]) -> Iterator[str]:
    """Echoes each line after a prompt, so that a script's output reads like a session. Empty lines are skipped."""
    for line in filter(None, (line.lstrip("\ufeff").strip() for line in lines)):
        screen.say(paint(_PROMPT, "dim") + printable(line))
        yield line


@contextmanager
def _watched(screen: Screen) -> Iterator[None]:
    """While a command runs, long work shows a progress bar, and at a terminal Ctrl-C pauses it."""
    session = screen.session
    can_pause = is_interactive() and threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGINT, lambda *_: screen.interrupt()) if can_pause else None

    def show_progress() -> None:
        screen.progress = screen.progress or ProgressBar("working (Ctrl-C pauses)", "statements")
        screen.progress.advance(0)

    session.on_progress, screen.interrupted = show_progress, False
    try:
        yield
    finally:
        session.on_progress = None
        screen.clear_progress()
        if can_pause:
            signal.signal(signal.SIGINT, previous)
