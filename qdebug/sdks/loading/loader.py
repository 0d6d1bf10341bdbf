"""The one way in: every command and the Python interface load programs here."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from qdebug.language.program.program import Program
from qdebug.language.qasm.frontend import load_program
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import decode, read_source, read_stream
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source
from qdebug.sdks.loading.formats import foreign_file, source_format

STDIN = "-"
_TEXT_NAME = "<text>"


def load(given: object, *, include_dirs: Sequence[Path] = (), limits: Limits | None = None) -> Program:
    """A program from OpenQASM text, a path, or a Qiskit, Cirq or PyQuil circuit.

    A string with no `;` and no line end is a path. A path to a Python script runs it; text is never run.
    """
    if isinstance(given, Program):
        return given
    limits = limits or Limits()
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _looks_like_path(given)):
        given = foreign_file(Path(given)) or read_source(Path(given), limits)
    elif isinstance(given, (str, bytes)):
        given = _text_source(given, limits)
    if isinstance(given, Source) and source_format(given) == "openqasm":
        return load_program(given, include_dirs=include_dirs, limits=limits)
    from qdebug.sdks.loading.foreign import load_foreign

    return load_foreign(given, limits)


def load_argument(argument: str, *, include_dirs: Sequence[Path] = (), limits: Limits | None = None) -> Program:
    """A program from a word on the command line: a path, or `-` for standard input."""
    if argument == STDIN and sys.stdin is None:
        raise InputError("unreadable-file", "cannot read the program from standard input, which is closed")
    given = read_stream(sys.stdin.buffer, display_name(argument), limits) if argument == STDIN else Path(argument)
    return load(given, include_dirs=include_dirs, limits=limits)


def display_name(argument: str) -> str:
    return "<stdin>" if argument == STDIN else argument


def _text_source(given: str | bytes, limits: Limits) -> Source:
    if len(given) > limits.max_source_size:
        raise limits.exceeded("max_source_size", "the text is too large")
    return decode(given, _TEXT_NAME) if isinstance(given, bytes) else Source(_TEXT_NAME, given.removeprefix("\ufeff"))


def _looks_like_path(text: str) -> bool:
    return bool(text.strip()) and not any(mark in text for mark in ";\n{")
