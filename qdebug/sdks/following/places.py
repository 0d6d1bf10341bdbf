"""Where the user's Python is running, and matching what was noted then with what a circuit holds now."""

from __future__ import annotations

import ast
import linecache
import os
import sys
import sysconfig
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, ClassVar

from qdebug.language.source.python import PythonPlace, Shown
from qdebug.language.source.python_syntax import Comprehension, offset_in
from qdebug.language.source.text import Source, Span
from qdebug.sdks.registry import SDKS
from qdebug.sdks.scripts.notebooks import python_tree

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
# By id, since hashing a long script's code for each of its calls would be quadratic. An entry keeps its code alive.
_FUNCTIONS: dict[int, _UserCode] = {}
_NUMBERS = frozenset({int, float, complex, bool, type(None)})
_MOST_NAMES, _MOST_ITEMS, _MOST_CHARACTERS = 12, 6, 60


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
    """From now on, places note no variables. That is faster, where nobody will step through the circuits."""
    _UserInstruction.notes_variables = False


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
    """Whether the wrapped function that asks was called by the user's own code, and not by a library."""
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
    """The source of a file or a cell. A file below the working folder is named from there."""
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
class _UserInstruction:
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
class _UserCode:
    """A code object of the user's, with those of its instructions that have been seen."""

    code: CodeType
    source: Source | None
    positions: list[tuple[int | None, ...]]
    sites: dict[int, _UserInstruction | None] = field(default_factory=dict)


def _site(code: CodeType, instruction: int) -> _UserInstruction | None:
    function = _FUNCTIONS.get(id(code))
    if function is None:
        if len(_FUNCTIONS) > _REMEMBERED_FUNCTIONS:
            _FUNCTIONS.clear()
        # A module may have been edited and run again since its lines were read.
        linecache.checkcache(code.co_filename)
        function = _FUNCTIONS[id(code)] = _UserCode(code, python_source(code.co_filename), list(code.co_positions()))
    if instruction not in function.sites:
        span = function.source and _span(function.source, function.positions[max(instruction, 0) // 2])
        function.sites[instruction] = (
            _UserInstruction(span, variable_names(code, span) if _UserInstruction.notes_variables else ())
            if span
            else None
        )
    return function.sites[instruction]


def _span(source: Source, position: tuple[int | None, ...]) -> Span | None:
    line, end_line, column, end_column = position
    if not line or (end_line or line) > len(source.line_starts):
        return None
    if end_line is None or column is None or end_column is None:
        return source.line_span(line)
    return Span(source, offset_in(source, line, column), offset_in(source, end_line, end_column))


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


# The Python variables that are noted with a place: its function's arguments, and those of its loops.


def variable_names(code: CodeType, span: Span) -> tuple[str, ...]:
    """The arguments, then the loops' variables from the outside in, then what the loops have assigned before `span`."""
    line = span.line
    loops = [loop for loop in _loops(span.source) if loop[0] <= line <= loop[1]]
    arguments = [name for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if name.isidentifier()]
    own = [name for _, _, names, _ in loops for name in names]
    assigned = [name for _, _, _, names in loops for at, name in names if at < line]
    return tuple(dict.fromkeys([*arguments, *own, *assigned]))[:_MOST_NAMES]


def variables_of(frame: FrameType, names: tuple[str, ...]) -> tuple[tuple[str, Shown], ...]:
    found, values = [], frame.f_locals
    for name in names:
        if name in values:
            value = values[name]
            found.append((name, value if type(value) in _NUMBERS else _shown(value)))
    return tuple(found)


def _shown(value: object, is_inner: bool = False) -> Shown:
    """A short form of a value, found without running any of the user's code, such as a `__repr__`."""
    kind = type(value)
    if kind in _NUMBERS:
        return value  # type: ignore[return-value]
    if isinstance(value, str):
        return str.__repr__(value[:_MOST_CHARACTERS]) + ("…" if len(value) > _MOST_CHARACTERS else "")
    if kind is range:
        return repr(value)
    if (kind is list or kind is tuple) and not is_inner:
        assert isinstance(value, (list, tuple))
        items = ", ".join([str(_shown(item, is_inner=True)) for item in value[:_MOST_ITEMS]])
        items += ", …" if len(value) > _MOST_ITEMS else ""
        return f"[{items}]" if kind is list else f"({items})"
    return _of_library(value, kind) or f"<{kind.__name__}>"


def _of_library(value: object, kind: type) -> Shown:
    package, name = str(kind.__module__).partition(".")[0], kind.__name__
    if package == "numpy" and getattr(value, "ndim", None) == 0 and name != "longdouble":
        return _shown(value.item(), is_inner=True)  # type: ignore[attr-defined]
    if package == "numpy" and getattr(value, "ndim", None) == 1:
        return _shown(value[: _MOST_ITEMS + 1].tolist())  # type: ignore[index]
    return SDKS[package].qubit_text(value) if package in SDKS else None


# Its first and last line, its own variables, and the names that it assigns, each with its line.
_Loop = tuple[int, int, list[str], list[tuple[int, str]]]


@lru_cache(maxsize=64)
def _loops(source: Source) -> list[_Loop]:
    loops: list[_Loop] = []
    for node in ast.walk(python_tree(source.text)):
        if isinstance(node, (ast.For, ast.While)):
            own = _names(node.target if isinstance(node, ast.For) else node.test)
            assigned = [pair for statement in node.body for pair in _assigned(statement)]
            loops.append((node.body[0].lineno, node.end_lineno or node.lineno, own, assigned))
        elif isinstance(node, Comprehension):
            own = [name for each in node.generators for name in _names(each.target)]
            loops.append((node.lineno, node.end_lineno or node.lineno, own, []))
    return loops


def _names(node: ast.AST) -> list[str]:
    return [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]


def _assigned(statement: ast.stmt) -> Iterator[tuple[int, str]]:
    if isinstance(statement, ast.Assign):
        yield from ((statement.lineno, name) for target in statement.targets for name in _names(target))
    elif isinstance(statement, (ast.AugAssign, ast.AnnAssign)):
        yield from ((statement.lineno, name) for name in _names(statement.target))
