"""A Jupyter notebook as cells of Python to run in order, without IPython."""

from __future__ import annotations

import json
import os
import runpy
import shlex
import sys
from typing import Any

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import LINE_END, Source
from qdebug.sdks.reading.magics import MAGIC, cell_magic

SUFFIX = ".ipynb"


def cells_of(notebook: Source) -> list[Source]:
    """Those that hold Python. Each is named by its number among all cells, as in `demo.ipynb:cell 3`."""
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
        Source(f"{notebook.name}:cell {number}", LINE_END.sub("\n", text).removesuffix("\n") + "\n")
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

    return {MAGIC: magic, "display": lambda *_, **__: None, "get_ipython": _Shell}


class _Shell:
    """Takes any call, such as `get_ipython().run_line_magic(…)`, and does nothing."""

    def __getattr__(self, name: str) -> Any:
        return lambda *_, **__: None
