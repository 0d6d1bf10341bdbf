"""The store of a campaign: a file of finished jobs, one JSON line each, from which it resumes if it is interrupted."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, BinaryIO, TypeVar, get_args, get_origin, get_type_hints

from qdebug.campaigns.workers import JobFailure, Workers
from qdebug.language.source.diagnostics import InputError
from qdebug.version import __version__

Item = TypeVar("Item")
Result = TypeVar("Result")


class JobStore:
    """Stores each result, a dataclass, under a fingerprint of its input. A job whose input changed runs again."""

    def __init__(self, stream: BinaryIO, path: Path, command: str, remedy: str) -> None:
        kind = f'{{"qdebug": "{command}-store"'.encode()
        header = kind + b', "format": 1}\n'
        self._stream, self._path = stream, path
        # How many results were taken from the file.
        self.resumed = 0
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
            self.resumed += 1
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
def open_store(path: Path, command: str, remedy: str) -> Iterator[JobStore]:
    """`remedy` ends the message about a file that is not this command's store."""
    try:
        stream = path.open("a+b")
    except OSError as error:
        raise _unwritable(path, error) from None
    try:
        yield JobStore(stream, path, command, remedy)
    finally:
        with suppress(OSError):
            stream.close()


def run_unless_stored(
    function: Callable[[Item], Result],
    kind: type[Result],
    jobs: Iterable[tuple[str, Item]],
    workers: Workers,
    store: JobStore | None,
    advance: Callable[[], None],
) -> list[Result | JobFailure]:
    """The result of each job, in order. A job is a fingerprint and an item. New results are stored, but no failures."""
    results: dict[int, Result | JobFailure] = {}
    sent: list[tuple[int, str]] = []

    def unfinished() -> Iterator[Item]:
        for position, (fingerprint, item) in enumerate(jobs):
            if store and (stored := store.get(fingerprint, kind)):
                results[position] = stored
                advance()
            else:
                sent.append((position, fingerprint))
                yield item

    with closing(workers.as_completed(function, unfinished())) as finished:
        for job, result in finished:
            position, fingerprint = sent[job]
            if store and not isinstance(result, JobFailure):
                store.add(fingerprint, result)
            results[position] = result
            advance()
    return [results[position] for position in range(len(results))]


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
