"""Messages on a byte stream: a `Content-Length` header, an empty line, and that many bytes of JSON."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import BinaryIO

from qdebug.report.formats.json_output import Json

_HEADER = re.compile(rb"([a-z][a-z0-9-]*):[ \t]*(.*?)\s*", re.IGNORECASE)
_LONGEST_HEADER, _LONGEST_MESSAGE = 1024, 128 << 20


class FramingError(Exception):
    """The stream is not DAP, so nothing after this point can be trusted."""


def read_content(stream: BinaryIO) -> bytes | None:
    """The next message's bytes; None once the client has gone."""
    length = None
    while line := stream.readline(_LONGEST_HEADER):
        if not line.strip():
            if length is None:
                continue
            content = stream.read(length)
            return content if len(content) == length else None
        header = _HEADER.fullmatch(line)
        if header is None:
            if not line.endswith(b"\n") and len(line) < _LONGEST_HEADER:
                return None
            raise FramingError(f"expected a Content-Length header, but got {line[:60]!r}")
        if header[1].lower() == b"content-length":
            if not header[2].isdigit() or int(header[2]) > _LONGEST_MESSAGE:
                raise FramingError(f"{header[2][:60]!r} is no length of a message")
            length = int(header[2])
    return None


class Sender:
    """Numbers what it sends. Once the client has gone, `closed` is set and nothing more is written."""

    def __init__(self, stream: BinaryIO) -> None:
        self.closed = False
        self._stream = stream
        self._sent = 0

    def send(self, message: Json) -> None:
        if self.closed:
            return
        self._sent += 1
        content = json.dumps({"seq": self._sent, **message}, separators=(",", ":")).encode()
        try:
            self._stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(content), content))
            self._stream.flush()
        except OSError:
            self.closed = True
            with suppress(OSError):
                self._stream.close()

    def event(self, name: str, body: Json | None = None) -> None:
        self.send({"type": "event", "event": name, **({} if body is None else {"body": body})})

    def output(self, text: str, category: str = "console", place: Json | None = None) -> None:
        self.event("output", {"category": category, "output": text + "\n", **(place or {})})
