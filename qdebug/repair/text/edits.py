"""Changes to the text of files in any language: making them one after another, and saving them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import encode, read_source, require_writable, write_atomically
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span

_REST_OF_LINE = re.compile(r"[^\r\n]*")


class TextEdit(NamedTuple):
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


@dataclass(frozen=True, eq=False)
class Draft:
    """Some `files`, the first of which is the main one, with `edits` made in them. Nothing changes on disk."""

    files: Sequence[Source]
    edits: tuple[TextEdit, ...] = ()

    @cached_property
    def changed_texts(self) -> dict[Source, str]:
        return edited_texts(self.edits)

    @cached_property
    def sources(self) -> dict[Source, Source]:
        """Each file, and what it is in this draft."""
        changed = {file: replace(file, text=text) for file, text in self.changed_texts.items()}
        return {file: changed.get(file, file) for file in self.files}

    @property
    def texts(self) -> tuple[str, ...]:
        """The texts of all files, which are equal for drafts that read alike."""
        return tuple(self.changed_texts.get(file, file.text) for file in self.files)

    def then(self, edits: Sequence[TextEdit]) -> Draft:
        """The draft with further edits, whose spans are in this draft's `sources`."""
        combined = list(self.edits)
        for source in dict.fromkeys(edit.span.source for edit in edits):
            file = self._file_of(source)
            own = [each for each in combined if each.span.source is file]
            # From the end, so that each edit leaves the text before it where it was.
            for edit in reversed(in_order(each for each in edits if each.span.source is source)):
                current = replace(file, text=edited_texts(own).get(file, file.text))
                own = _followed_by(own, file, TextEdit(Span(current, edit.span.start, edit.span.end), edit.text))
            combined = [each for each in combined if each.span.source is not file] + own
        return Draft(self.files, tuple(combined))

    def original_line(self, source: Source, line: int) -> tuple[Source, int]:
        """The file and line that a line of this draft comes from. New text is at the start of what it replaced."""
        file = self._file_of(source)
        if line > len(source.line_starts):
            return file, len(file.line_starts) + 1
        offset = source.line_span(line).start
        for edit in in_order(each for each in self.edits if each.span.source is file):
            if offset < edit.span.start + len(edit.text):
                return file, file.line_of(min(offset, edit.span.start))
            offset -= edit.growth
        return file, file.line_of(offset)

    def _file_of(self, source: Source) -> Source:
        return next(file for file, current in self.sources.items() if current is source)


def _followed_by(edits: Sequence[TextEdit], source: Source, later: TextEdit) -> list[TextEdit]:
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


def text_before(span: Span) -> str:
    """What stands before a span on its first line."""
    return span.source.text[span.source.line_starts[span.line - 1] : span.start]


def text_after(span: Span) -> str:
    """What stands after a span on its last line."""
    rest = _REST_OF_LINE.match(span.source.text, span.end)
    return rest.group() if rest else ""


def indentation(span: Span) -> str:
    line = span.source.line_text(span.line)
    return line[: len(line) - len(line.lstrip())]


def removal(span: Span) -> TextEdit:
    """Takes a span out, with its line if nothing else is on it. Comments stay."""
    source, before, after = span.source, text_before(span), text_after(span)
    if not before.strip() and not after.strip():
        last = source.line_of(span.end)
        end = source.line_starts[last] if last < len(source.line_starts) else len(source.text)
        return TextEdit(Span(source, span.start - len(before), end), "")
    if after.strip():
        return TextEdit(Span(source, span.start, span.end + len(after) - len(after.lstrip())), "")
    return TextEdit(Span(source, span.start - len(before) + len(before.rstrip()), span.end), "")
