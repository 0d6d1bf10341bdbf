"""No output replaces a file that the command reads, and no report replaces a program.

The types of the arguments and flags in `flags` note each path here as the command line is parsed, and `main` notes
each file that is read later, such as an include. So a clash is a usage error before any work, in every command.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import click

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import decode, require_writable
from qdebug.sdks.loading.loader import PROGRAM_SUFFIXES

_SUFFIXES = (*PROGRAM_SUFFIXES, ".inc", ".py", ".ipynb")
_HEAD_BYTES = 1 << 16
# How a program starts, whatever its file is called: OpenQASM after its comments, or a circuit as JSON.
_PROGRAM_START = r"""(?xs)
    (?>(?:\s|//[^\n]*|/\*.*?\*/)*)
    (?:OPENQASM|include|qreg|creg|qubit|bit|gate|opaque|def|const|input|output)[\s\[][^;{:]*[;{]
  | [\s\[]*\{\s*"(?:cirq_type|qdebug_circuit)"
"""


@dataclass(slots=True)
class _Files:
    """Those of one command. `outputs` maps each path to its flag."""

    inputs: list[Path] = field(default_factory=list)
    outputs: dict[Path, str] = field(default_factory=dict)


def note_input(path: Path) -> None:
    """Raises a usage error if it is also an output."""
    files = _files()
    files.inputs.append(path)
    for output, flag in files.outputs.items():
        _require_apart(output, flag, path)


def note_output(path: Path, flag: str) -> None:
    """Raises if it is an input, another output or a read-only file."""
    files = _files()
    for each in files.inputs:
        _require_apart(path, flag, each)
    for other, other_flag in files.outputs.items():
        if _is_same_file(path, other):
            raise click.UsageError(f"{other_flag} and {flag} both name `{path}`")
    require_writable(path)
    files.outputs[path] = flag


def require_no_input(path: Path) -> None:
    """For a file whose name the command makes up as it works."""
    if any(_is_same_file(path, each) for each in _files().inputs):
        raise InputError("unwritable-file", f"cannot write `{path}`: the command reads it")


def require_no_program(report: Path, flag: str) -> None:
    if _is_program(report):
        raise click.UsageError(f"{flag} would replace the program `{report}` with a report; name another file")


def _files() -> _Files:
    files: _Files = click.get_current_context().meta.setdefault(__name__, _Files())
    return files


def _require_apart(output: Path, flag: str, read: Path) -> None:
    if _is_same_file(output, read):
        raise click.UsageError(f"{flag} would replace `{output}`, which the command reads; name another file")


def _is_same_file(output: Path, other: Path) -> bool:
    """Through links and any other spelling. A device such as /dev/null is never replaced, so it cannot clash."""
    target = Path(os.path.realpath(output))
    with suppress(OSError, ValueError):
        if target.exists():
            return target.is_file() and target.samefile(other)
        return target == Path(os.path.realpath(other))
    return False


def _is_program(path: Path) -> bool:
    target = Path(os.path.realpath(path))
    with suppress(OSError, InputError):
        if not target.is_file():
            return False
        if path.suffix.lower() in _SUFFIXES or target.suffix.lower() in _SUFFIXES:
            return True
        with target.open("rb") as stream:
            return bool(re.match(_PROGRAM_START, decode(stream.read(_HEAD_BYTES), target.name).text))
    return False
