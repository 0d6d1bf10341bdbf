"""Advice that names a setting, in the terms of the front end that shows it.

Every message names a setting by its command-line flag, as in "raise it with --max-paths". A front end that has no
flags has a `SettingNames`, which says only what it calls each setting.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from qdebug.language.source.diagnostics import Diagnostic, QdebugError

# Text in backquotes is the user's own or a whole command, so it stays as it is.
_FLAG = r"`[^`]*`|(?<![\w-])--(?P<flag>[a-z]+(?:-[a-z]+)*)(?: (?P<input>\w+)=VALUE| (?P<value>dense|auto|N)\b)?"


class SettingNames:
    """What one front end calls the settings.

    `spell` is given a flag without its dashes, and the engine or the input that the advice names, if any. It returns
    the words that take the place of both, or None to keep the flag.
    """

    def __init__(self, spell: Callable[[str, str | None], str | None]) -> None:
        self._spell = spell

    def text(self, message: str) -> str:
        return re.sub(_FLAG, self._replacement, message) if "--" in message else message

    def diagnostic(self, diagnostic: Diagnostic) -> Diagnostic:
        advice = diagnostic.help and self.text(diagnostic.help)
        return replace(diagnostic, message=self.text(diagnostic.message), help=advice)

    def error(self, error: QdebugError) -> QdebugError:
        """Rewords the error in place, so that it keeps its class and its traceback."""
        error.diagnostics = [self.diagnostic(each) for each in error.diagnostics]
        return error

    @contextmanager
    def in_errors(self) -> Iterator[None]:
        """Rewords the errors that leave a block, or a function that this decorates."""
        try:
            yield
        except QdebugError as error:
            self.error(error)
            raise

    def _replacement(self, match: re.Match[str]) -> str:
        spelt = match["flag"] and self._spell(match["flag"], match["input"] or match["value"])
        return spelt or match[0]


def _python_argument(flag: str, example: str | None) -> str | None:
    name = flag.replace("-", "_")
    if flag == "input":
        return f'`inputs={{"{example}": …}}`' if example else "`inputs=…`"
    if flag == "engine" and example:
        return f'`engine="{example}"`'
    if flag in ("engine", "noise", "paths", "timeout"):
        return f"`{name}=…`"
    if flag in ("unitary", "same-layout", "any-layout"):
        return f"`{name}=True`"
    return f"`limits=qdebug.Limits({name}=…)`" if flag.startswith("max-") else None


AS_FLAGS = SettingNames(lambda flag, example: None)
IN_PYTHON = SettingNames(_python_argument)
