"""Telling OpenQASM from the other kinds of input, at no cost to it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from qdebug.language.source.text import Source

_FOREIGN_FILE = re.compile(r"(.*\.(?:py|qpy|json))(?::([^/\\]+))?", re.IGNORECASE | re.DOTALL)
_JSON_START = re.compile(r'[\s\[]*\{\s*"[^"\n]*"\s*:')


class ForeignFile(NamedTuple):
    """A script, QPY or JSON. `selector` is what follows the colon in `script.py:name`."""

    path: Path
    selector: str | None


def foreign_file(path: Path) -> ForeignFile | None:
    match = _FOREIGN_FILE.fullmatch(str(path))
    if match is None or (match[2] and os.path.lexists(path)):
        return None
    return ForeignFile(Path(match[1]), match[2])


def source_format(source: Source) -> Literal["openqasm", "quil", "json"]:
    if source.name.lower().endswith(".quil"):
        return "quil"
    return "json" if _JSON_START.match(source.text) else "openqasm"
