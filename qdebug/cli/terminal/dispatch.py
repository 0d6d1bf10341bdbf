"""Finds and runs the command for a typed line, and gives `help`."""

from __future__ import annotations

import re

from qdebug.cli.terminal import breakpoint_commands, edit_commands, inspect_commands, step_commands
from qdebug.cli.terminal.screen import DebuggerCommand, Screen
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.prose import listed
from qdebug.report.formats.text import paint

_WORD = re.compile(r"([\w-]*)\s*(.*)", re.DOTALL)


def _help(screen: Screen, name: str) -> None:
    if name:
        command = find(screen, name)
        also = f"Also: {', '.join(command.names[1:])}" if command.names[1:] else ""
        summary = f"{command.summary[0].upper()}{command.summary[1:]}."
        screen.say("\n".join(filter(None, [paint(_usage(command), "bold"), summary, command.details, also])))
        return
    for title, commands in GROUPS.items():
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


GROUPS = {
    "Going forwards": step_commands.FORWARDS,
    "Going back": step_commands.BACKWARDS,
    "Breakpoints": breakpoint_commands.COMMANDS,
    "Looking": inspect_commands.COMMANDS,
    "Changing the run": edit_commands.COMMANDS,
    "Other": [
        DebuggerCommand(("help", "h"), "[COMMAND]", "this list, or more on one command", _help),
        DebuggerCommand(("quit", "q", "exit"), "", "leave", _quit),
    ],
}
COMMANDS = {name: command for commands in GROUPS.values() for command in commands for name in command.names}


def find(screen: Screen, word: str, line: str = "") -> DebuggerCommand:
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


def execute(screen: Screen, line: str) -> str:
    """Runs a command, and gives the line that an empty one should stand for next."""
    match = _WORD.fullmatch(line)
    assert match is not None
    word, rest = ("print", line) if line.startswith(("assert-", "prob(", "expval(", "negativity(")) else match.groups()
    command = find(screen, word, line)
    if command.action is _help and screen.session.is_statement(line) and rest not in COMMANDS:
        raise InputError("usage", f"`h` is short for `help`; to apply the gate, type `call {line}`")
    if rest and not command.arguments:
        raise InputError("usage", f"`{command.names[0]}` takes no arguments")
    command.action(screen, rest)
    if not command.repeats:
        return ""
    # A repeated `list` goes on from where it stopped, so it must not get its place again.
    return word if command.names[0] == "list" else line
