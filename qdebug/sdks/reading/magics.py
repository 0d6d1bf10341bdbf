"""A notebook's cell as plain Python, with each line and column where it was."""

from __future__ import annotations

import ast
import re
import warnings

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
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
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
