"""Where the user's Python is running, and matching what was noted then with what a circuit holds now."""

from __future__ import annotations

import ast
import linecache
import os
import sys
import sysconfig
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, ClassVar

from qdebug.language.source.python import PythonPlace
from qdebug.language.source.text import Source, Span
from qdebug.sdks.reading.variables import variable_names, variables_of

_PACKAGE_FOLDERS = f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}"
_OTHERS_FOLDERS = tuple(
    f"{folder}{os.sep}"
    for folder in (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"), Path(__file__).parents[2])
)
# The files and cells that the user named.
_NAMED: set[str] = set()
# Matching edited stretches is quadratic. Longer ones get no places.
_LONGEST_EDIT = 2000
_PLACE = "_qdebug_place"
_REMEMBERED_FUNCTIONS = 1000
# What these functions of a library build has nothing to do with the line that happened to ask for it first.
_BUILT_ON_DEMAND = frozenset({"_define", "definition", "describe", "_simulated"})
# Functions of an SDK that only pass the user's call on.
_GO_BETWEENS = frozenset(
    {"wrapper", "_followed", "transpile", "run", "resolve_parameters", "inverse", "__and__", "__iand__", "__xor__"}
)

Noted = tuple[Hashable, PythonPlace | None]


@cache
def is_users(filename: str) -> bool:
    """Whether code is the user's own rather than Python's, a library's or qdebug's."""
    if filename in _NAMED:
        return True
    if filename.startswith("<"):
        return "python-input" in filename
    return not filename.startswith(_OTHERS_FOLDERS) and not any(folder in filename for folder in _PACKAGE_FOLDERS)


def adopt(filename: str, text: str) -> None:
    """Makes this the text of a file or a cell, whatever is on disk, and makes it the user's wherever it lies."""
    lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
    linecache.cache[filename] = len(text), None, lines, filename
    if filename not in _NAMED:
        _NAMED.add(filename)
        is_users.cache_clear()


def leave_out_variables() -> None:
    """From now on places have none, which is faster, for a process whose circuits nobody will step through."""
    _Site.notes_variables = False


def calling_place() -> PythonPlace | None:
    """The innermost call in the user's code, if its text is to be had."""
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        code = frame.f_code
        if is_users(code.co_filename):
            frames.append(frame)
        elif code.co_name in _BUILT_ON_DEMAND:
            break
        frame = frame.f_back
    place = None
    for frame in reversed(frames):
        if site := _site(frame.f_code, frame.f_lasti):
            place = site.visit(frame, place)
    return place


def is_called_by_user() -> bool:
    """For a function that was given to `wrap_method`: whether the call is the user's own, and not a library's."""
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_code.co_name in _GO_BETWEENS and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return frame is not None and is_users(frame.f_code.co_filename)


def place_in(code: CodeType, instruction: int) -> Span | None:
    site = _site(code, instruction)
    return site.span if site else None


class Notes(list[Any]):
    """What is noted on an SDK's object. A pickle leaves it out, so as to hold no source text and not to need qdebug."""

    def __reduce_ex__(self, _: object) -> tuple[type, tuple[()]]:
        return list, ()

    def __deepcopy__(self, _: object) -> Notes:
        return Notes(self)


def place_of(operation: object) -> PythonPlace | None:
    notes = getattr(operation, _PLACE, None)
    return notes[0] if notes else None


def set_place(operation: object, place: PythonPlace | None) -> None:
    setattr(operation, _PLACE, Notes([place]))


def moved(place: PythonPlace | None, move: PythonPlace | None) -> PythonPlace | None:
    """An operation that has no place yet gets that of the move."""
    return place.moved_by(move) if place and move else place or move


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
        return Source(_cell_name(filename) or filename, text)
    return Source(str(path.relative_to(here) if path.is_relative_to(here) else path), text, path)


def _cell_name(filename: str) -> str | None:
    """`In[3]`, for the made-up file name under which IPython ran a cell."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    label = shell.compile.format_code_name(filename) if shell and hasattr(shell.compile, "format_code_name") else None
    return label[1] if label else None


@dataclass(slots=True)
class _Site:
    """One instruction of the user's code."""

    notes_variables: ClassVar[bool] = True

    span: Span
    names: tuple[str, ...]
    # Most visits find the callers as they were, so their places are shared.
    latest: PythonPlace | None = None

    def visit(self, frame: FrameType, caller: PythonPlace | None) -> PythonPlace:
        variables = variables_of(frame, self.names) if self.names else ()
        place = self.latest
        if place is None or place.caller is not caller or place.variables != variables:
            span = self.span
            place = PythonPlace(span.source, span.start, span.end, frame.f_code.co_name, variables, caller)
            self.latest = place
        return place


@dataclass(slots=True)
class _Function:
    code: CodeType
    source: Source | None
    positions: list[tuple[int | None, ...]]
    sites: dict[int, _Site | None] = field(default_factory=dict)


# By id, since hashing a long script's code for each of its calls would be quadratic. An entry keeps its code alive.
_FUNCTIONS: dict[int, _Function] = {}


def _site(code: CodeType, instruction: int) -> _Site | None:
    function = _FUNCTIONS.get(id(code))
    if function is None:
        if len(_FUNCTIONS) > _REMEMBERED_FUNCTIONS:
            _FUNCTIONS.clear()
        # A module may have been edited and run again since its lines were read.
        linecache.checkcache(code.co_filename)
        function = _FUNCTIONS[id(code)] = _Function(code, python_source(code.co_filename), list(code.co_positions()))
    if instruction not in function.sites:
        span = function.source and _span(function.source, function.positions[max(instruction, 0) // 2])
        function.sites[instruction] = (
            _Site(span, variable_names(code, span) if _Site.notes_variables else ()) if span else None
        )
    return function.sites[instruction]


def _span(source: Source, position: tuple[int | None, ...]) -> Span | None:
    line, end_line, column, end_column = position
    if not line or (end_line or line) > len(source.line_starts):
        return None
    if end_line is None or column is None or end_column is None:
        return source.line_span(line)
    return Span(source, offset_in(source, line, column), offset_in(source, end_line, end_column))


def node_span(source: Source, node: ast.AST) -> Span:
    assert isinstance(node, (ast.stmt, ast.expr, ast.arg, ast.keyword, ast.alias, ast.excepthandler, ast.pattern))
    end = offset_in(source, node.end_lineno or node.lineno, node.end_col_offset or 0)
    return Span(source, offset_in(source, node.lineno, node.col_offset), end)


def offset_in(source: Source, line: int, utf8_column: int) -> int:
    """Python counts columns in bytes."""
    return source.line_starts[line - 1] + len(source.line_text(line).encode()[:utf8_column].decode(errors="ignore"))


def matched(noted: Sequence[Noted], present: Sequence[Hashable]) -> list[PythonPlace | None]:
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
    places: list[PythonPlace | None] = [None] * len(present)
    for start, target, size in runs:
        places[target : target + size] = [place for _, place in noted[start : start + size]]
    return places
