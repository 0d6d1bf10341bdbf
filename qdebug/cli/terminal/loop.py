"""Reading commands and running them, until `quit` or the end of the input."""

from __future__ import annotations

import io
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from qdebug.cli.progress import ProgressBar
from qdebug.cli.terminal.dispatch import execute
from qdebug.cli.terminal.screen import Screen
from qdebug.language.source.diagnostics import QdebugError
from qdebug.report.formats.text import paint, printable

_PROMPT = "(qdebug) "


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
                    last = execute(screen, line)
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
