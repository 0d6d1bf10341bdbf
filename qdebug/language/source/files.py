"""Reading files as people save them, and writing them without ever leaving half a file."""

from __future__ import annotations

import codecs
import os
import re
from pathlib import Path
from typing import BinaryIO

from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_SNIFFED = 4096


def read_source(path: Path, limits: Limits | None = None) -> Source:
    """Raises `InputError` for a missing, unreadable or binary file, and `LimitError` for a huge one."""
    try:
        with path.open("rb") as stream:
            return read_stream(stream, str(path), limits, path)
    except FileNotFoundError:
        raise InputError("file-not-found", f"there is no file `{path}`{_similar_file(path)}") from None
    except IsADirectoryError:
        raise InputError("unreadable-file", f"`{path}` is a folder, not a file") from None
    except (OSError, ValueError) as error:
        raise InputError("unreadable-file", f"cannot read `{path}`: {_reason(error)}") from None


def read_stream(stream: BinaryIO, name: str, limits: Limits | None = None, path: Path | None = None) -> Source:
    limits = limits or Limits()
    data = bytearray()
    while chunk := stream.read(1 << 20):
        data += chunk
        if len(data) > limits.max_source_size:
            raise limits.exceeded("max_source_size", f"`{name}` is too large")
    return decode(bytes(data), name, path)


def decode(data: bytes, name: str, path: Path | None = None) -> Source:
    mark, encoding = next(((m, e) for m, e in _MARKS if data.startswith(m)), (b"", _unmarked_encoding(data)))
    body = data[len(mark) :]
    try:
        text = body.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            message = f"`{name}` is cut off or damaged at byte {error.start + len(mark)}: it is not valid {encoding}"
            raise InputError("unreadable-file", message) from None
        text, encoding = _decode_legacy(body)
    head = text[:_SNIFFED]
    if "\0" in text or len(_CONTROL_CHARACTER.findall(head)) * 50 > len(head):
        raise InputError("binary-file", f"`{name}` is a binary file, not program text")
    return Source(name, text, path, encoding, mark)


def encode(source: Source, text: str) -> bytes:
    """`text` as it would be saved in place of `source`: the same encoding and byte-order mark."""
    if source.encoding == _MIXED:
        return source.byte_order_mark + _encode_mixed(source, text)
    return source.byte_order_mark + text.encode(source.encoding)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Either the whole content is there afterwards, or the old file is. Links and permissions are kept."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A device or pipe must not be replaced by a file.
            return
        _replace(path.resolve(), data)
    except OSError as error:
        raise InputError("unwritable-file", f"cannot write `{path}`: {_reason(error)}") from None


def make_folder(folder: Path, failure: str = "") -> None:
    """With its parents. `failure` opens the error's message, in place of the usual words."""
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


def _unmarked_encoding(data: bytes) -> str:
    """UTF-16 without a mark shows as a zero in nearly every second byte."""
    head = data[:_SNIFFED]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) * 3 > len(head) and min(even, odd) * 20 < len(head):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


_MIXED = "utf-8+latin-1"


def _decode_legacy(data: bytes) -> tuple[str, str]:
    """Text that is not UTF-8 throughout. Lines that are stay so: a pasted Latin-1 comment must not garble a π."""
    lines = data.splitlines(keepends=True)
    if any(not line.isascii() and _is_utf8(line) for line in lines):
        return "".join(map(_decode_line, lines)), _MIXED
    try:
        return data.decode("cp1252"), "cp1252"
    except UnicodeDecodeError:
        return data.decode("latin-1"), "latin-1"


def _is_utf8(line: bytes) -> bool:
    return line.decode("utf-8", "ignore").encode() == line


def _decode_line(line: bytes) -> str:
    return line.decode("utf-8" if _is_utf8(line) else "latin-1")


def _encode_mixed(source: Source, text: str) -> bytes:
    """Lines that did not change keep their bytes."""
    saved = source.path.read_bytes() if source.path and source.path.is_file() else b""
    original = {_decode_line(line).encode(): line for line in saved.splitlines(keepends=True)}
    return b"".join(original.get(line, line) for line in text.encode().splitlines(keepends=True))


def _similar_file(path: Path) -> str:
    try:
        return did_you_mean(path.name, (entry.name for entry in path.parent.iterdir()))
    except OSError:
        return ""


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()
