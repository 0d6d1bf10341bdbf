"""Lines from a person at a terminal, with editing, history and completion."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.shortcuts import CompleteStyle

from qdebug.cli.terminal.inspect_commands import INFO_TOPICS
from qdebug.cli.terminal.loop import COMMANDS
from qdebug.cli.terminal.screen import Screen
from qdebug.session.expressions import last_word


class _WordCompleter(Completer):
    """Completes commands, topics and the program's names."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        first, space, rest = document.text_before_cursor.lstrip().partition(" ")
        name = COMMANDS[first].names[0] if first in COMMANDS else ""
        if not space or name == "help":
            word, known = rest if space else first, [command.names[0] for command in COMMANDS.values()]
        elif name == "info":
            word, known = rest, list(INFO_TOPICS)
        else:
            word = last_word(rest)
            kinds = self._screen.session.completions(word, self._screen.frame)
            unwanted = "gate" if name in ("print", "display", "watch", "awatch", "set", "qubits", "force") else None
            known = [each for each, kind in kinds.items() if kind != unwanted]
        return (Completion(each, -len(word)) for each in dict.fromkeys(known) if each.startswith(word))


def _history() -> History:
    """The history is kept in the user's state folder, or only in memory if that cannot be written."""
    with suppress(OSError, RuntimeError):
        base = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".local/state"
        path = Path(base) / "qdebug/history"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()
        return FileHistory(path)
    return InMemoryHistory()


def typed_lines(screen: Screen, prompt: str) -> Iterator[str]:
    """Yields lines until Ctrl-D. Ctrl-C drops the current line."""
    reader: PromptSession[str] = PromptSession(
        prompt, history=_history(), completer=_WordCompleter(screen), complete_style=CompleteStyle.READLINE_LIKE
    )
    while True:
        try:
            yield reader.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
