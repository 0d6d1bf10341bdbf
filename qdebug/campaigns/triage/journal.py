"""A file of finished records, one JSON line each, from which an interrupted triage resumes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, BinaryIO, get_args, get_origin, get_type_hints

from qdebug.campaigns.triage.results import RecordResult
from qdebug.source.diagnostics import InputError
from qdebug.version import __version__

_KIND = b'{"qdebug": "triage-store"'
_HEADER = _KIND + b', "format": 1}\n'


class Journal:
    """Results by the fingerprint of the files that they came from, so that a changed record is judged again."""

    def __init__(self, stream: BinaryIO, path: Path) -> None:
        self._stream, self._path = stream, path
        self._stored: dict[str, Any] = {}
        stream.seek(0)
        line = stream.readline(len(_HEADER))
        if not _HEADER.startswith(line):
            what = "a store in a format that this version cannot read" if line.startswith(_KIND) else "not a store"
            raise InputError("not-a-store", f"`{path}` is {what}; name a new file with --store")
        line += self._append(_HEADER[len(line) :])
        for line in stream:
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                entry = json.loads(line)
                if entry["version"] == __version__:
                    self._stored[entry["files"]] = entry["result"]
        # A kill can leave half a line.
        if not line.endswith(b"\n"):
            self._append(b"\n")

    def get(self, fingerprint: str) -> RecordResult | None:
        with suppress(KeyError, TypeError, AttributeError):
            result: RecordResult = _rebuilt(RecordResult, self._stored.pop(fingerprint))
            return result
        return None

    def add(self, fingerprint: str, result: RecordResult) -> None:
        entry = {"version": __version__, "files": fingerprint, "result": asdict(result)}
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
def open_journal(path: Path) -> Iterator[Journal]:
    try:
        stream = path.open("a+b")
    except OSError as error:
        raise _unwritable(path, error) from None
    try:
        yield Journal(stream, path)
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
