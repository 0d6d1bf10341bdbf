"""A file of finished jobs, one JSON line each, from which an interrupted campaign resumes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, BinaryIO, TypeVar, get_args, get_origin, get_type_hints

from qdebug.language.source.diagnostics import InputError
from qdebug.version import __version__

Result = TypeVar("Result")


class Journal:
    """Stores each result, a dataclass, under a fingerprint of its input. A job whose input changed runs again."""

    def __init__(self, stream: BinaryIO, path: Path, command: str, remedy: str) -> None:
        kind = f'{{"qdebug": "{command}-store"'.encode()
        header = kind + b', "format": 1}\n'
        self._stream, self._path = stream, path
        self._stored: dict[str, Any] = {}
        stream.seek(0)
        line = stream.readline(len(header))
        if not header.startswith(line):
            what = "a store in a format that this version cannot read" if line.startswith(kind) else "not a store"
            raise InputError("not-a-store", f"`{path}` is {what}; {remedy}")
        line += self._append(header[len(line) :])
        for line in stream:
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                entry = json.loads(line)
                self._stored[entry["input"]] = entry["result"]
        # A kill can leave half a line.
        if not line.endswith(b"\n"):
            self._append(b"\n")

    def get(self, fingerprint: str, kind: type[Result]) -> Result | None:
        with suppress(KeyError, TypeError, AttributeError):
            result: Result = _rebuilt(kind, self._stored.pop(fingerprint))
            return result
        return None

    def add(self, fingerprint: str, result: Any) -> None:
        entry = {"version": __version__, "input": fingerprint, "result": asdict(result)}
        self._append(json.dumps(entry, separators=(",", ":")).encode() + b"\n")

    def _append(self, data: bytes) -> bytes:
        try:
            if data:
                self._stream.write(data)
                self._stream.flush()
        except OSError as error:
            raise _unwritable(self._path, error) from None
        return data


@contextmanager
def open_journal(path: Path, command: str, remedy: str) -> Iterator[Journal]:
    """`remedy` ends the message about a file that is not this command's store."""
    try:
        stream = path.open("a+b")
    except OSError as error:
        raise _unwritable(path, error) from None
    try:
        yield Journal(stream, path, command, remedy)
    finally:
        with suppress(OSError):
            stream.close()


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError("unwritable-file", f"cannot write `{path}`: {str(error.strerror or error).lower()}")


_field_types = cache(get_type_hints)


def _rebuilt(kind: Any, value: Any) -> Any:
    """The inverse of `asdict`."""
    if get_origin(kind) is UnionType:
        return None if value is None else _rebuilt(get_args(kind)[0], value)
    if get_origin(kind) is list:
        return [_rebuilt(get_args(kind)[0], item) for item in value]
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _rebuilt(inner, value[name]) for name, inner in _field_types(kind).items()})
    return value
