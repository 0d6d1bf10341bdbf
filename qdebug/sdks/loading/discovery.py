"""The program files that folders on a command line stand for."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from qdebug.language.source.diagnostics import InputError
from qdebug.sdks.registry import SDKS

QASM_SUFFIXES = (".qasm", ".qasm2", ".qasm3", ".openqasm")
STIM_SUFFIX = ".stim"
# Never `.py`: a script runs only when it is named.
PROGRAM_SUFFIXES = (
    *QASM_SUFFIXES,
    STIM_SUFFIX,
    *(sdk.language_suffix for sdk in SDKS.values() if sdk.language_suffix),
    *(sdk.saved_suffix for sdk in SDKS.values() if sdk.saved_suffix and sdk.is_found_in_folders),
)
_SKIPPED_FOLDERS = {"node_modules", "__pycache__", "site-packages"}


def is_folder(argument: str) -> bool:
    return os.path.isdir(argument)  # noqa: PTH112 - Path.is_dir raises on a name that is too long


def expand(argument: str, suffixes: Sequence[str] = PROGRAM_SUFFIXES) -> list[str]:
    """A file as it is; a folder as the programs below it, in order. A folder with none is an error."""
    if not is_folder(argument):
        return [argument]
    found = sorted(_walk(argument, tuple(suffixes)))
    if not found:
        has_python = any(_walk(argument, (".py", ".ipynb")))
        advice = "a Python script runs only if you name its file, and pytest runs Python tests" if has_python else None
        raise InputError("no-programs", f"there is no {suffixes[0]} file in `{argument}` or below it", help=advice)
    return [str(path) for path in found]


def _walk(root: str, suffixes: tuple[str, ...]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError("unreadable-file", f"cannot read `{error.filename}`: {str(error.strerror).lower()}")

    for folder, folders, files in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS]
        yield from (Path(folder, name) for name in files if name.lower().endswith(suffixes) and name[0] != ".")
