"""The paths on a command line. No output replaces a file that the command reads, and no report replaces a program.

The types here note each path as the command line is parsed, and `dispatch` notes each file that is read later, such as
an include. So a clash is a usage error before any work, in every command.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import click

from qdebug.cli.output import STDOUT
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import decode, require_writable

_HEAD_BYTES = 1 << 16
# How a program starts, whatever its file is called: OpenQASM after its comments, or a circuit as JSON.
_PROGRAM_START = r"""(?xs)
    (?>(?:\s|//[^\n]*|/\*.*?\*/)*)
    (?:OPENQASM|include|qreg|creg|qubit|bit|gate|opaque|def|const|input|output)[\s\[][^;{:]*[;{]
  | [\s\[]*\{\s*"(?:cirq_type|qdebug_circuit)"
"""


class _InputPath(click.Path):
    """A path that the command reads.

    What cannot be read is reported by whoever reads it, so that one bad file does not stop the others.
    """

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        note_input(Path("/dev/stdin" if value == "-" else value))
        return super().convert(value, param, ctx)


class _OutputPath(click.Path):
    """A file that the command writes. A report may not replace a program, but a translation may."""

    def __init__(self, is_report: bool) -> None:
        super().__init__(dir_okay=False, readable=False, path_type=Path)
        self._is_report = is_report

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(value)
        if param and path != STDOUT:
            _note_output(path, param.opts[0])
            if self._is_report:
                require_no_program(path, param.opts[0])
        return super().convert(value, param, ctx)


# Every path on a command line has one of these types, which is what keeps outputs from replacing inputs.
PROGRAM = _InputPath(readable=False, allow_dash=True)
INPUT_FILE = _InputPath(dir_okay=False, readable=False, path_type=Path)
INPUT_PATH = _InputPath(readable=False, path_type=Path)
REPORT_FILE = _OutputPath(is_report=True)
OUTPUT_FILE = _OutputPath(is_report=False)
FOLDER = click.Path(file_okay=False, readable=False, path_type=Path)


class _CommandFiles(NamedTuple):
    """The paths of one command so far. `outputs` maps each path to its flag."""

    inputs: list[Path]
    outputs: dict[Path, str]


def note_input(path: Path) -> None:
    """Notes a file that the command reads. Raises a usage error if it is also an output."""
    files = _files()
    files.inputs.append(path)
    for output, flag in files.outputs.items():
        _require_apart(output, flag, path)


def _note_output(path: Path, flag: str) -> None:
    """Notes a file that the command writes. Raises if it is an input, another output or read-only."""
    files = _files()
    for each in files.inputs:
        _require_apart(path, flag, each)
    for other, other_flag in files.outputs.items():
        if _is_same_file(path, other):
            raise click.UsageError(f"{other_flag} and {flag} both name `{path}`")
    require_writable(path)
    files.outputs[path] = flag


def require_no_input(path: Path) -> None:
    """Raises if the command reads this file. It is for outputs whose names the command makes up as it works."""
    if any(_is_same_file(path, each) for each in _files().inputs):
        raise InputError("unwritable-file", f"cannot write `{path}`: the command reads it")


def require_no_program(report: Path, flag: str) -> None:
    if _is_program(report):
        raise click.UsageError(f"{flag} would replace the program `{report}` with a report; name another file")


def _files() -> _CommandFiles:
    files: _CommandFiles = click.get_current_context().meta.setdefault(__name__, _CommandFiles([], {}))
    return files


def _require_apart(output: Path, flag: str, read: Path) -> None:
    if _is_same_file(output, read):
        raise click.UsageError(f"{flag} would replace `{output}`, which the command reads; name another file")


def _is_same_file(output: Path, other: Path) -> bool:
    """Whether two paths name one file, through links or any other spelling.

    A device such as /dev/null is never replaced, so it does not count.
    """
    target = Path(os.path.realpath(output))
    with suppress(OSError, ValueError):
        if target.exists():
            return target.is_file() and target.samefile(other)
        return target == Path(os.path.realpath(other))
    return False


def _is_program(path: Path) -> bool:
    # The loader imports the whole parser, which `qdebug --version` does not need.
    from qdebug.sdks.loading.loader import program_suffixes

    target = Path(os.path.realpath(path))
    with suppress(OSError, InputError):
        if not target.is_file():
            return False
        if {path.suffix.lower(), target.suffix.lower()} & {*program_suffixes(), ".inc", ".py", ".ipynb"}:
            return True
        with target.open("rb") as stream:
            return bool(re.match(_PROGRAM_START, decode(stream.read(_HEAD_BYTES), target.name).text))
    return False
