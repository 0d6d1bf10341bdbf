"""Source files and places in them."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

LINE_END = re.compile(r"\r\n?|\n")
# The ways in which editors count columns: the codec of each, and the bytes in one of its units.
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@dataclass(eq=False, repr=False)
class Source:
    """A file's text exactly as decoded: line ends are kept, a byte-order mark is not.

    `name` is what messages call it. `path` is None for text that is not on disk. `saved` is what it was decoded from.
    """

    name: str
    text: str
    path: Path | None = None
    saved: bytes = b""
    # Whether qdebug wrote it from a circuit, so that its line numbers mean nothing to the user.
    is_generated: bool = False
    encoding: str = "utf-8"

    def __repr__(self) -> str:
        return f"Source({self.name!r})"

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    @property
    def newline(self) -> str:
        """The line end that this file uses."""
        match = LINE_END.search(self.text)
        return match.group() if match else "\n"

    def line_of(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both from 1; columns count code points."""
        line = self.line_of(offset)
        return line, offset - self.line_starts[line - 1] + 1

    def line_text(self, line: int) -> str:
        """One line without its line end."""
        starts = self.line_starts
        end = starts[line] if line < len(starts) else len(self.text)
        return self.text[starts[line - 1] : end].rstrip("\r\n")

    def line_span(self, line: int) -> Span:
        """One line without its indentation."""
        text, start = self.line_text(line), self.line_starts[line - 1]
        return Span(self, start + len(text) - len(text.lstrip()), start + len(text))


@dataclass(slots=True, unsafe_hash=True, repr=False)
class Span:
    """The characters `source.text[start:end]`."""

    source: Source
    start: int
    end: int

    def __repr__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    @property
    def line(self) -> int:
        return self.source.line_of(self.start)

    @property
    def column(self) -> int:
        return self.source.position(self.start)[1]

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


def editor_length(text: str, encoding: str = "utf-16") -> int:
    """The columns that an editor counts for this text."""
    if text.isascii():
        return len(text)
    codec, size = _CODECS[encoding]
    return len(text.encode(codec, "surrogatepass")) // size


def editor_prefix(text: str, columns: int, encoding: str = "utf-16") -> str:
    """The characters that fit in so many of an editor's columns. One that fits only in part is left out."""
    codec, size = _CODECS[encoding]
    kept = text.encode(codec, "replace")[: max(columns, 0) * size].decode(codec, "ignore")
    return text[: len(kept)]
