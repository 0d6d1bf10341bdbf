"""Files that are edited while their program runs. It runs as it was launched, and its places follow the edits."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property
from pathlib import Path

from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.files import file_stamp, read_source
from qdebug.language.source.text import LINE_END, Source, Span

# A close comparison takes quadratic time, so longer stretches of lines get a rougher one.
_CLOSELY_COMPARED, _CLOSELY_PAIRED = 2000, 50


class Revision:
    """One file as it was `launched`, and as it is `now`. Lines count from 1."""

    def __init__(self, launched: Source, now: Source) -> None:
        self.launched, self.now = launched, now

    def line_now(self, line: int) -> int | None:
        """Where a launched line is now; None if it was deleted."""
        return self._forward.get(line)

    def line_launched(self, line: int) -> int | None:
        """Where a line was at the launch; None if it was added since."""
        return self._backward.get(line)

    def follow(self, span: Span) -> Span | None:
        """Where the first line of a span is now; None if it was deleted."""
        line = self.line_now(span.line)
        if line is None:
            return None
        before, text = self.launched.line_text(span.line), self.now.line_text(line)
        own = before[span.column - 1 :][: span.end - span.start]
        start = text.find(own, max(0, span.column - 1 + min(0, len(text) - len(before))))
        if start < 0:
            return self.now.line_span(line)
        start += self.now.line_starts[line - 1]
        return Span(self.now, start, start + len(own))

    @cached_property
    def _forward(self) -> dict[int, int]:
        old, new = ([line.strip() for line in LINE_END.split(each.text)] for each in (self.launched, self.now))
        return {before + 1: after + 1 for before, after in _pairs(old, new).items()}

    @cached_property
    def _backward(self) -> dict[int, int]:
        return {now: launched for launched, now in self._forward.items()}


@dataclass(slots=True)
class _LaunchedFile:
    """One file of the program. `revision` is None while its text is as it was launched."""

    launched: Source
    path: Path
    stamp: tuple[int, int] | None
    is_unsaved: bool = False
    revision: Revision | None = None

    def revise(self, text: str) -> None:
        is_same = LINE_END.split(text) == LINE_END.split(self.launched.text)
        self.revision = None if is_same else Revision(self.launched, Source(self.launched.name, text, self.path))


class LiveEdits:
    """The edits made since one launch. A file's text is what the client last said it is, or else what is on disk."""

    def __init__(self, sources: Iterable[Source] = ()) -> None:
        self._files = {each: _LaunchedFile(each, each.path, file_stamp(each.path)) for each in sources if each.path}
        self._announced = False

    def revision(self, source: Source) -> Revision | None:
        return self._files[source].revision if source in self._files else None

    def read_disk(self) -> None:
        for file in self._files.values():
            if not file.is_unsaved and (stamp := file_stamp(file.path)) != file.stamp:
                file.stamp = stamp
                with suppress(QdebugError):
                    file.revise(read_source(file.path).text)

    def set_unsaved(self, source: Source, text: str | None) -> None:
        """Takes the editor's unsaved text for a file. None says that it shows what is on disk again."""
        for file in self._files.values():
            if file.path == source.path:
                file.is_unsaved, file.stamp = text is not None, None
                if text is not None:
                    file.revise(text)
        self.read_disk()

    def first_edited(self) -> Source | None:
        """An edited file, if no file was edited at the last call. So the user is told once."""
        edited = next((file.launched for file in self._files.values() if file.revision), None)
        is_new, self._announced = not self._announced, edited is not None
        return edited if is_new else None


def _pairs(old: list[str], new: list[str]) -> dict[int, int]:
    """Maps old indices to new ones: the lines that stayed, then those that moved, then those rewritten in place."""
    blocks = list(_blocks(old, new))
    pairs = {a: b for same, olds, news in blocks if same for a, b in zip(olds, news, strict=True)}
    changed = [(olds, news) for same, olds, news in blocks if not same]
    added = {new[b]: b for _, news in changed for b in news}
    for a in (a for olds, _ in changed for a in olds):
        if old[a] in added:
            pairs[a] = added.pop(old[a])
    taken = set(pairs.values())
    for olds, news in changed:
        pairs.update(
            _rewritten({a: old[a] for a in olds if a not in pairs}, {b: new[b] for b in news if b not in taken})
        )
    return pairs


def _blocks(old: list[str], new: list[str]) -> Iterator[tuple[bool, range, range]]:
    """Stretches of both texts, each with whether they are the same."""
    head = len(os.path.commonprefix([old, new]))  # noqa: RUF071 (these are lists of lines, not paths)
    tail = len(os.path.commonprefix([old[head:][::-1], new[head:][::-1]]))  # noqa: RUF071
    old_end, new_end = len(old) - tail, len(new) - tail
    yield True, range(head), range(head)
    matcher = SequenceMatcher(None, old[head:old_end], new[head:new_end], autojunk=old_end - head > _CLOSELY_COMPARED)
    for kind, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        yield kind == "equal", range(head + old_start, head + old_stop), range(head + new_start, head + new_stop)
    yield True, range(old_end, len(old)), range(new_end, len(new))


def _rewritten(old: dict[int, str], new: dict[int, str]) -> Iterator[tuple[int, int]]:
    if len(old) == len(new):
        yield from zip(old, new, strict=True)
    elif max(len(old), len(new)) <= _CLOSELY_PAIRED:
        free = {text: index for index, text in new.items()}
        for index, text in old.items():
            for similar in get_close_matches(text, free, n=1):
                yield index, free.pop(similar)
