"""A Jupyter notebook as cells of plain Python to run in order, without IPython.

A magic is replaced in such a way that each line and column stays where it was.
"""

from __future__ import annotations

import ast
import json
import os
import re
import runpy
import shlex
import sys
from contextlib import suppress
from typing import Any

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.python_syntax import as_python_reads, parse_python
from qdebug.language.source.text import Source

SUFFIX = ".ipynb"
# The magics whose argument, or whose cell, is Python to run.
_TIMED = re.compile(r"(\s*)(%(?:time|timeit|prun) +(?:-[nrpsl] *\w+ +|-\w+ +)*)(?=\S)")
_PYTHON_CELLS = ("time", "timeit", "capture", "prun")
_CELL_MAGIC = re.compile(r"\s*%%(\w+).*")
_ESCAPED = re.compile(r"(?P<indent>\s*)(?:(?P<target>[\w, ]+=)\s*)?(?P<escape>[%!])(?P<command>.*)")
_HELP = re.compile(r"(\s*)(?:\?.*|[\w.*]+\?\??\s*)")
# The function that a cell's remaining magics are handed to, as text.
MAGIC = "__magic__"
# The cell is parsed again for each one.
_MOST_MAGICS = 500


def cells_of(notebook: Source) -> list[Source]:
    """The cells that hold code. Each is named by its number among all cells, as in `demo.ipynb:cell 3`."""
    try:
        document = json.loads(notebook.text)
        language = document.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        texts = ["".join(cell["source"]) if cell["cell_type"] == "code" else "" for cell in document["cells"]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = f"`{notebook.name}` is not a notebook of Jupyter's format 4, or is damaged"
        raise InputError("unreadable-file", message) from None
    if not str(language).lower().startswith("python"):
        raise InputError("unreadable-file", f"`{notebook.name}` is a notebook in {language}, not in Python")
    return [
        Source(f"{notebook.name}:cell {number}", as_python_reads(text))
        for number, text in enumerate(texts, 1)
        if text.strip()
    ]


def is_python(cell: Source) -> bool:
    return cell_magic(cell.text) is None


def built_ins(variables: dict[str, Any]) -> dict[str, object]:
    """What a cell can use without importing it."""

    def magic(command: str) -> list[str]:
        name, _, rest = command.partition(" ")
        if name == "%cd":
            os.chdir(os.path.expanduser(shlex.split(rest)[-1]))  # noqa: PTH111
        elif name == "%env" and "=" in rest:
            key, _, value = rest.partition("=")
            os.environ[key.strip()] = value.strip()
        elif name == "%run" and (words := [word for word in shlex.split(rest) if word != "-i"])[0].endswith(".py"):
            left = runpy.run_path(os.path.abspath(words[0]), variables, "__main__")  # noqa: PTH100
            variables.update({key: value for key, value in left.items() if not key.startswith("__")})
        elif name == "%run" or name.startswith("!"):
            print(f"qdebug skips `{command}`", file=sys.stderr)
        return []

    return {MAGIC: magic, "display": lambda *_, **__: None, "get_ipython": _AbsentShell}


class _AbsentShell:
    """Takes any call, such as `get_ipython().run_line_magic(…)`, and does nothing."""

    def __getattr__(self, name: str) -> Any:
        return lambda *_, **__: None


def cell_magic(text: str) -> str | None:
    """The name of the magic that makes this cell something other than Python, such as `bash`."""
    match = _CELL_MAGIC.match(text)
    return match[1] if match and match[1] not in _PYTHON_CELLS else None


def without_magics(text: str) -> str:
    """Only a line that Python refuses is taken for a magic, so `%` in a string or a formula stays."""
    if match := _CELL_MAGIC.match(text):
        text = "\n" * match.group().count("\n") + text[match.end() :]
    lines, replaced = text.split("\n"), 0
    while (number := _refused_line(lines)) is not None:
        plain = _plain(lines[number])
        if plain is None:
            break
        replaced += 1
        if replaced > _MOST_MAGICS:
            raise SyntaxError(f"a cell has more than {_MOST_MAGICS} magics; split it")
        following = number
        while lines[following].endswith("\\") and following + 1 < len(lines):
            lines[following] = ""
            following += 1
        lines[following], lines[number] = "", plain
    return "\n".join(lines)


def _refused_line(lines: list[str]) -> int | None:
    try:
        parse_python("\n".join(lines))
    except SyntaxError as error:
        # An open quote or bracket in a later magic is reported before anything else, and is replaced in its turn.
        return min(error.lineno or 1, len(lines)) - 1
    except (ValueError, RecursionError, MemoryError):
        # No magic is the cause. Whoever parses the cell reports it.
        return None
    return None


def _plain(line: str) -> str | None:
    if timed := _TIMED.match(line):
        return timed[1] + "if 1:".ljust(len(timed[2])) + line[timed.end() :]
    if escaped := _ESCAPED.fullmatch(line):
        command = escaped["escape"] + escaped["command"].removesuffix("\\")
        return f"{escaped['indent']}{escaped['target'] or ''}{MAGIC}({command!r})"
    if re.match(r"\s*(pip|conda) install ", line):
        return re.sub(r"\S.*", "pass", line)
    asked = _HELP.fullmatch(line)
    return f"{asked[1]}pass" if asked else None


def parse_with_magics(text: str) -> ast.Module:
    """The tree of a script or a cell. Raises `SyntaxError` for any text that Python cannot parse."""
    try:
        with suppress(SyntaxError):
            return parse_python(text)
        return parse_python(without_magics(text))
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def python_tree(text: str) -> ast.Module:
    """The tree of a script or a cell, for looking at what it names. It is empty if the text is not Python."""
    with suppress(SyntaxError):
        return parse_with_magics(text)
    return ast.Module([], [])
