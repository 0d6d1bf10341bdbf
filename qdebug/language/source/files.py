"""Reading files as people save them, and writing them without ever leaving half a file."""

from __future__ import annotations

import codecs
import json
import os
import re
import stat
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span

# A byte that is not UTF-8 is decoded as a surrogate, which cannot be printed. It is shown as its Latin-1 character.
_PRINTABLE = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_WATCHER: ContextVar[Callable[[Path], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching_reads(watcher: Callable[[Path], None]) -> Iterator[None]:
    """Tells `watcher` of each file before it is read, whichever language includes it."""
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


def file_stamp(path: Path) -> tuple[int, int] | None:
    """A value that changes when the file does: its time and its size. None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def read_source(path: Path, limits: Limits | None = None) -> Source:
    """Raises `InputError` for a missing, unreadable or binary file, and `LimitError` for a huge one."""
    return decode(read_bytes(path, limits), str(path), path)


def read_json(path: Path, code: str, limits: Limits | None = None) -> Any:
    """A file that is not JSON raises an `InputError` with this `code`."""
    source = read_source(path, limits)
    try:
        return json.loads(source.text)
    except json.JSONDecodeError as error:
        place = Span(source, error.pos, min(error.pos + 1, len(source.text)))
        raise InputError(code, f"this is not JSON: {error.msg}", place, "save it with `json.dump`") from None
    except (RecursionError, ValueError):
        raise InputError(code, f"`{path}` is nested too deeply, or has a number that is too long") from None


def read_bytes(path: Path, limits: Limits | None = None) -> bytes:
    if watcher := _WATCHER.get():
        watcher(path)
    try:
        with path.open("rb") as stream:
            return _read_all(stream, str(path), limits)
    except FileNotFoundError:
        raise InputError("file-not-found", f"there is no file `{path}`{_similar_file(path)}") from None
    except IsADirectoryError:
        raise InputError("unreadable-file", f"`{path}` is a folder, not a file") from None
    except (OSError, ValueError) as error:
        raise InputError("unreadable-file", f"cannot read `{path}`: {_reason(error)}") from None


def read_stream(stream: BinaryIO, name: str, limits: Limits | None = None, path: Path | None = None) -> Source:
    return decode(_read_all(stream, name, limits), name, path)


def _read_all(stream: BinaryIO, name: str, limits: Limits | None) -> bytes:
    limits = limits or Limits()
    data = bytearray()
    while chunk := stream.read(1 << 20):
        data += chunk
        if len(data) > limits.max_source_size:
            raise limits.exceeded("max_source_size", f"`{name}` is too large")
    return bytes(data)


def decode(data: bytes, name: str, path: Path | None = None) -> Source:
    """Reads UTF-8, UTF-16 and UTF-32, with or without a byte-order mark."""
    # `json.loads` tells the encoding of bytes with this. It is not in Python's manual, but nothing there does the job.
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding, "surrogateescape")
    except UnicodeDecodeError as error:
        message = f"`{name}` is cut off or damaged at byte {error.start}: it is not valid {error.encoding}"
        raise InputError("unreadable-file", message) from None
    if _is_binary(data, text):
        raise InputError("binary-file", f"`{name}` is a binary file, not program text")
    return Source(name, text.translate(_PRINTABLE), path, data, encoding=encoding)


def _is_binary(data: bytes, text: str) -> bool:
    """Zero bytes belong in text only as parts of wide characters, and every program has a space among those."""
    if "\0" in text or (b"\0" in data and " " not in text):
        return True
    return len(_CONTROL_CHARACTER.findall(text)) * 50 > len(text)


def encode(source: Source, text: str) -> bytes:
    """`text` as it would be saved in place of `source`. What was there before keeps its bytes."""
    encoding = source.encoding
    as_saved: defaultdict[str, deque[str]] = defaultdict(deque)
    for run in _NOT_ASCII.findall(source.saved.decode(encoding, "surrogateescape")):
        as_saved[run.translate(_PRINTABLE)].append(run)
    text = _NOT_ASCII.sub(lambda run: as_saved[run[0]].popleft() if as_saved[run[0]] else run[0], text)
    if source.saved.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        # Python's codecs read either byte order, but write only the machine's.
        encoding, text = f"{encoding}-be", f"\ufeff{text}"
    return text.encode(encoding, "surrogateescape")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Either the whole content is there afterwards, or the old file is. Links and permissions are kept."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    require_writable(path)
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A device or pipe must not be replaced by a file.
            return
        _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise InputError("unwritable-file", f"cannot write `{path}`: {_reason(error)}") from None


def require_writable(path: Path) -> None:
    """Replacing a file needs no permission on it, and root has every permission, so this goes by the mode."""
    try:
        mode = path.stat().st_mode
    except (OSError, ValueError):
        return
    if stat.S_ISREG(mode) and not (mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError("unwritable-file", f"cannot write `{path}`: it is read-only")


def make_folder(folder: Path, failure: str = "") -> None:
    """Makes a folder and its parents. `failure` opens the error's message, in place of the usual words."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        opening = failure or f"cannot make the folder `{folder}`"
        raise InputError("unwritable-file", f"{opening}: {_reason(error)}") from None


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".qdebug-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _similar_file(path: Path) -> str:
    try:
        return did_you_mean(path.name, (entry.name for entry in path.parent.iterdir()))
    except OSError:
        return ""


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()
