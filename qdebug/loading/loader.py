"""The one way in: every command and the Python interface load programs here."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from qdebug.program.program import Program
from qdebug.qasm.frontend import load_program
from qdebug.source.diagnostics import InputError
from qdebug.source.files import decode, read_source, read_stream
from qdebug.source.limits import Limits
from qdebug.source.text import Source

STDIN = "-"
_TEXT_NAME = "<text>"


def load(given: object, *, include_dirs: Sequence[Path] = (), limits: Limits | None = None) -> Program:
    """A program from OpenQASM text or a path. A string with no `;` and no line end is a path."""
    if isinstance(given, Program):
        return given
    return load_program(_source(given, limits or Limits()), include_dirs=include_dirs, limits=limits)


def load_argument(argument: str, *, include_dirs: Sequence[Path] = (), limits: Limits | None = None) -> Program:
    """A program from a word on the command line: a path, or `-` for standard input."""
    given = read_stream(sys.stdin.buffer, display_name(argument), limits) if argument == STDIN else Path(argument)
    return load(given, include_dirs=include_dirs, limits=limits)


def display_name(argument: str) -> str:
    return "<stdin>" if argument == STDIN else argument


def _source(given: object, limits: Limits) -> Source:
    if isinstance(given, Source):
        return given
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _looks_like_path(given)):
        return read_source(Path(given), limits)
    if not isinstance(given, (str, bytes)):
        raise InputError("unsupported-input", f"cannot load a program from a `{type(given).__name__}`")
    if len(given) > limits.max_source_size:
        raise limits.exceeded("max_source_size", "the text is too large")
    return decode(given, _TEXT_NAME) if isinstance(given, bytes) else Source(_TEXT_NAME, given.removeprefix("\ufeff"))


def _looks_like_path(text: str) -> bool:
    return bool(text.strip()) and not any(mark in text for mark in ";\n{")
