"""Which line of the user's Python is running, and matching what was noted then with what a circuit holds now."""

from __future__ import annotations

import linecache
import sys
import sysconfig
from collections.abc import Callable, Hashable, Sequence
from functools import cache, wraps
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from qdebug.language.source.text import Source, Span

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
# Matching edited stretches is quadratic. Longer ones get no places.
_LONGEST_EDIT = 2000
_REMEMBERED_FUNCTIONS = 1000

Noted = tuple[Hashable, Span | None]


@cache
def is_users(filename: str) -> bool:
    """Whether code is the user's own rather than Python's, a library's or qdebug's."""
    path, ours = Path(filename), Path(__file__).parents[2]
    in_library = not _PACKAGE_FOLDERS.isdisjoint(path.parts) or path.is_relative_to(sysconfig.get_path("stdlib"))
    is_generated = filename.startswith("<") and "python-input" not in filename
    return not (in_library or is_generated or path.is_relative_to(ours))


def calling_place() -> Span | None:
    """The innermost call in the user's code, if its text is to be had."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return place_in(frame.f_code, frame.f_lasti) if frame else None


def place_in(code: CodeType, instruction: int) -> Span | None:
    source = python_source(code.co_filename)
    return _span(source, code, instruction) if source else None


_SOURCES: dict[str, tuple[list[str], Source]] = {}


def python_source(filename: str) -> Source | None:
    """A file or a notebook's cell, as tracebacks would show it."""
    lines = linecache.getlines(filename)
    if not lines:
        return None
    if filename not in _SOURCES or _SOURCES[filename][0] is not lines:
        _SOURCES[filename] = lines, source_at(filename, "".join(lines))
    return _SOURCES[filename][1]


def source_at(filename: str, text: str) -> Source:
    """Named from the working folder if it lies below that."""
    path = Path(filename).absolute()
    try:
        on_disk, here = path.is_file(), Path.cwd()
    except (OSError, ValueError):
        on_disk = False
    if not on_disk:
        return Source(filename, text)
    return Source(str(path.relative_to(here) if path.is_relative_to(here) else path), text, path)


# By id, since hashing a long script's code for each of its calls would be quadratic. An entry keeps its code alive.
_POSITIONS: dict[int, tuple[CodeType, list[tuple[int | None, ...]]]] = {}


def _span(source: Source, code: CodeType, instruction: int) -> Span | None:
    if id(code) not in _POSITIONS:
        if len(_POSITIONS) > _REMEMBERED_FUNCTIONS:
            _POSITIONS.clear()
        _POSITIONS[id(code)] = code, list(code.co_positions())
    line, end_line, column, end_column = _POSITIONS[id(code)][1][max(instruction, 0) // 2]
    if not line or (end_line or line) > len(source.line_starts):
        return None
    if end_line is None or column is None or end_column is None:
        return source.line_span(line)
    return Span(source, _offset(source, line, column), _offset(source, end_line, end_column))


def _offset(source: Source, line: int, utf8_column: int) -> int:
    return source.line_starts[line - 1] + len(source.line_text(line).encode()[:utf8_column].decode(errors="ignore"))


def wrap_method(owner: object, name: str, around: Callable[..., Any]) -> None:
    """Sends calls of a class's or a module's function through `around(original, …)`, if the SDK's version has it."""
    if name not in vars(owner):
        return
    original = getattr(owner, name)

    @wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return around(original, *arguments, **keywords)

    setattr(owner, name, staticmethod(wrapper) if name == "__new__" else wrapper)


def matched(noted: Sequence[Noted], present: Sequence[Hashable]) -> list[Span | None]:
    """A place for each operation present. The circuit may have been edited unseen, so only equal signatures match."""
    signatures = [signature for signature, _ in noted]
    shorter = min(len(noted), len(present))
    head = next((k for k in range(shorter) if signatures[k] != present[k]), shorter)
    tail = next((k for k in range(shorter - head) if signatures[-1 - k] != present[-1 - k]), shorter - head)
    runs = [(0, 0, head), (len(noted) - tail, len(present) - tail, tail)]
    old, new = signatures[head : len(noted) - tail], present[head : len(present) - tail]
    if old and new and max(len(old), len(new)) <= _LONGEST_EDIT:
        from difflib import SequenceMatcher

        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        runs += [(head + a, head + b, size) for a, b, size in blocks]
    places: list[Span | None] = [None] * len(present)
    for start, target, size in runs:
        places[target : target + size] = [place for _, place in noted[start : start + size]]
    return places
