"""Places as the client counts them: lines and columns from 0 or 1, UTF-16 columns, paths or URIs."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Source, Span, editor_length, editor_prefix
from qdebug.report.formats.json_output import Json
from qdebug_dap.arguments import Arguments
from qdebug_dap.edits import LiveEdits


def local_path(path: str) -> str:
    if not path.startswith("file:"):
        return path
    from urllib.request import url2pathname

    parts = urlsplit(path)
    return url2pathname(parts.path if parts.netloc in ("", "localhost") else f"//{parts.netloc}{parts.path}")


@dataclass
class Coordinates:
    """Converts places between the session and the client.

    A source that is not on disk gets a `sourceReference`: its place in `_referenced`, from 1.

    The client's places are in the text as it is now, and the session's in the text that was launched.
    """

    first_line: int = 1
    first_column: int = 1
    uris: bool = False
    edits: LiveEdits = field(default_factory=LiveEdits)
    _launched: dict[Source, Source] = field(default_factory=dict)
    _referenced: list[Source] = field(default_factory=list)

    def source(self, source: Source) -> Json:
        if source.path is not None:
            # Not `resolve`: the editor knows the file by the name with its links in it.
            path = Path(os.path.abspath(source.path))  # noqa: PTH100
            return {"name": path.name, "path": path.as_uri() if self.uris else str(path)}
        if source not in self._referenced:
            self._referenced.append(source)
        return {"name": source.name, "sourceReference": self._referenced.index(source) + 1}

    def referenced(self, reference: int) -> Source:
        if not 1 <= reference <= len(self._referenced):
            raise InputError("usage", f"there is no source {reference}")
        return self._referenced[reference - 1]

    def file(self, source: Arguments) -> str:
        """What the session calls a client's `Source`."""
        if reference := source.optional("sourceReference", int):
            return self.referenced(reference).name
        return local_path(source.optional("path", str) or source.required("name", str))

    def line(self, line: int) -> int:
        return line - 1 + self.first_line

    def own_line(self, line: int) -> int:
        return line + 1 - self.first_line

    def lines(self, source: Source, lines: list[int]) -> list[int]:
        """The client's numbers for launched lines, without those that have been deleted."""
        revision = self.edits.revision(source)
        kept = map(revision.line_now, lines) if revision else lines
        return [self.line(line) for line in kept if line is not None]

    def launched_line(self, source: Source, line: int) -> int | None:
        """The launched number of a client's line; None if it has been added since the launch."""
        revision = self.edits.revision(source)
        return revision.line_launched(self.own_line(line)) if revision else self.own_line(line)

    def launched_column(self, source: Source, line: int, column: int) -> int:
        revision, own = self.edits.revision(source), self.own_line(line)
        shown = revision.now if revision else source
        text = shown.line_text(own) if 1 <= own <= len(shown.line_starts) else ""
        found = len(editor_prefix(text, column - self.first_column)) + 1
        if revision and (before := revision.line_launched(own)):
            return found + source.line_span(before).column - shown.line_span(own).column
        return found

    def start(self, span: Span) -> Json:
        span = self._shown(span)
        line, column = self._position(span.source, span.start)
        return {"source": self.source(span.source), "line": line, "column": column}

    def extent(self, span: Span) -> Json:
        """A span's start and end. It ends with its first line, so that an editor does not highlight a whole block."""
        span = self._shown(span)
        source = span.source
        line_end = source.line_starts[span.line - 1] + len(source.line_text(span.line))
        end_line, end_column = self._position(source, min(span.end, line_end))
        return {**self.start(span), "endLine": end_line, "endColumn": end_column}

    def _shown(self, span: Span) -> Span:
        """Where the client should show a span.

        A statement that has been deleted still runs, so it is shown in a copy of the file as it was launched.
        """
        source, revision = span.source, self.edits.revision(span.source)
        if revision is None:
            return span
        copy = self._launched.setdefault(source, Source(f"launched {Path(source.name).name}", source.text))
        return revision.follow(span) or Span(copy, span.start, span.end)

    def _position(self, source: Source, offset: int) -> tuple[int, int]:
        line = source.line_of(offset)
        return self.line(line), editor_length(source.text[source.line_starts[line - 1] : offset]) + self.first_column
