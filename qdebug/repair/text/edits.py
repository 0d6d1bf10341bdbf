"""Changes to a program's text, as plain data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import encode, read_source, require_writable, write_atomically
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span


@dataclass(frozen=True, slots=True)
class TextEdit:
    """`text` takes the place of `span`. Edits that are made together never overlap."""

    span: Span
    text: str

    @property
    def growth(self) -> int:
        return len(self.text) - (self.span.end - self.span.start)


def in_order(edits: Iterable[TextEdit]) -> list[TextEdit]:
    return sorted(edits, key=lambda edit: (edit.span.start, edit.span.end))


def spliced(whole: Span, edits: Iterable[TextEdit]) -> str:
    """The text of a span, with edits inside it made."""
    text, position, parts = whole.source.text, whole.start, []
    for edit in in_order(edits):
        parts += [text[position : edit.span.start], edit.text]
        position = edit.span.end
    return "".join([*parts, text[position : whole.end]])


def edited_texts(edits: Sequence[TextEdit]) -> dict[Source, str]:
    """The whole new text of each file that changes."""
    return {
        source: spliced(Span(source, 0, len(source.text)), (edit for edit in edits if edit.span.source is source))
        for source in dict.fromkeys(edit.span.source for edit in edits)
    }


def original_offset(edits: Iterable[TextEdit], offset: int) -> int:
    """Where an offset in one file's edited text was before. New text stands at the start of what it replaced."""
    for edit in in_order(edits):
        if offset < edit.span.start + len(edit.text):
            return min(offset, edit.span.start)
        offset -= edit.growth
    return offset


def composed(edits: Sequence[TextEdit], source: Source, later: Iterable[TextEdit]) -> list[TextEdit]:
    """As `followed_by`, for several later edits. Edits of other files stay as they are."""
    own = [each for each in edits if each.span.source is source]
    # From the end, so that each edit leaves the text before it where it was.
    for edit in reversed(in_order(later)):
        current = replace(source, text=edited_texts(own).get(source, source.text))
        own = followed_by(own, source, TextEdit(Span(current, edit.span.start, edit.span.end), edit.text))
    return [each for each in edits if each.span.source is not source] + own


def followed_by(edits: Sequence[TextEdit], source: Source, later: TextEdit) -> list[TextEdit]:
    """Edits of `source` that also do `later`, whose span is in the text that `edits` made of it."""
    before: list[TextEdit] = []
    start, end = later.span.start, later.span.end
    shift = absorbed = 0
    after = in_order(edits)
    while after:
        edit = after[0]
        first = edit.span.start + shift + absorbed
        last = first + len(edit.text)
        if first > later.span.end:
            break
        del after[0]
        if last < later.span.start:
            before.append(edit)
            shift += edit.growth
        else:
            start, end = min(start, first), max(end, last)
            absorbed += edit.growth
    text = spliced(Span(later.span.source, start, end), [later])
    return [*before, TextEdit(Span(source, start - shift, end - shift - absorbed), text), *after]


def save(edits: Sequence[TextEdit], limits: Limits | None = None) -> list[Source]:
    """Writes the edited files in their own encodings, unless one is not on disk or has changed since it was read."""
    contents = {}
    for source, text in edited_texts(edits).items():
        if source.path is None or not source.path.is_file():
            raise InputError("unwritable-file", f"`{source.name}` is not a file, so it cannot be changed in place")
        if read_source(source.path, limits).text != source.text:
            raise InputError("file-changed", f"`{source.name}` has changed since it was read, so nothing was written")
        require_writable(source.path)
        contents[source.path] = encode(source, text)
    for path, content in contents.items():
        write_atomically(path, content)
    return list(edited_texts(edits))
