"""Places as the client counts them. pygls's own line index splits at form feeds, so it is not used."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from qdebug.language.source.text import Source, Span, editor_length, editor_prefix
from qdebug.repair.text.edits import TextEdit
from qdebug_lsp.workspace import Workspace


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path) if path and "\0" not in path else None


@dataclass(slots=True)
class ClientPlaces:
    """Converts spans to the protocol's ranges and back. `encoding` is the one in which the client counts columns."""

    workspace: Workspace
    encoding: str = "utf-16"

    def length(self, text: str) -> int:
        return editor_length(text, self.encoding)

    def position(self, source: Source, offset: int) -> lsp.Position:
        line = source.line_of(offset) - 1
        return lsp.Position(line, self.length(source.text[source.line_starts[line] : offset]))

    def offset(self, source: Source, position: lsp.Position) -> int:
        """A place past the end of a line is at its end, and one inside a character is before it."""
        if position.line >= len(source.line_starts):
            return len(source.text)
        before = editor_prefix(source.line_text(position.line + 1), position.character, self.encoding)
        return source.line_starts[position.line] + len(before)

    def span(self, source: Source, extent: lsp.Range) -> Span:
        return Span(source, self.offset(source, extent.start), self.offset(source, extent.end))

    def range(self, span: Span) -> lsp.Range:
        return lsp.Range(self.position(span.source, span.start), self.position(span.source, span.end))

    def uri(self, source: Source) -> str:
        if document := self.workspace.document_of(source):
            return document.uri
        # Not `resolve`: the editor knows the file by the name with its links in it.
        return Path(os.path.abspath(source.path)).as_uri() if source.path else source.name  # noqa: PTH100

    def location(self, span: Span) -> lsp.Location:
        return lsp.Location(self.uri(span.source), self.range(span))

    def text_edit(self, edit: TextEdit) -> lsp.TextEdit:
        return lsp.TextEdit(self.range(edit.span), edit.text)

    def workspace_edit(self, edits: Iterable[TextEdit], versioned: bool) -> lsp.WorkspaceEdit:
        """With versions, an editor refuses the edit once the text has changed."""
        changes: dict[str, list[lsp.TextEdit]] = {}
        for edit in edits:
            changes.setdefault(self.uri(edit.span.source), []).append(self.text_edit(edit))
        if not versioned:
            return lsp.WorkspaceEdit(changes=changes)
        versions = {uri: document.version for uri, document in self.workspace.documents.items()}
        return lsp.WorkspaceEdit(
            document_changes=[
                lsp.TextDocumentEdit(lsp.OptionalVersionedTextDocumentIdentifier(uri, versions.get(uri)), own)
                for uri, own in changes.items()
            ]
        )
