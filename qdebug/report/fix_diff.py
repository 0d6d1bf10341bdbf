"""Edits to a program's text, as a diff with line numbers and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from qdebug.language.source.text import Source, Span
from qdebug.repair.text.edits import TextEdit, edited_texts, in_order, spliced
from qdebug.report.json_output import Json
from qdebug.report.snippets import paint, printable

_LINE_WIDTH = 140
_SHOWN_LINES = 24
_STYLES = {"-": "error", "+": "ok"}
_Row = tuple[int | None, str, str]


def render_diff(edits: Sequence[TextEdit]) -> str:
    """Each change with a line on either side. Numbers are those of the file as it is."""
    lines = []
    for source in dict.fromkeys(edit.span.source for edit in edits):
        hunks = [list(_rows(source, *hunk)) for hunk in _hunks([each for each in edits if each.span.source is source])]
        width = max(2, *(len(str(number)) for rows in hunks for number, _, _ in rows if number))
        for k, rows in enumerate(hunks):
            place = f"{' ' * width}{paint('-->', 'margin')} {printable(source.name)}:{_first_changed(rows)}"
            lines.append(paint("...", "margin") if k else place)
            lines += [_row(row, width) for row in rows]
    return "\n".join(lines)


def edits_json(edits: Sequence[TextEdit]) -> list[Json]:
    found: list[Json] = []
    for edit in in_order(edits):
        source = edit.span.source
        (line, column), (end_line, end_column) = source.position(edit.span.start), source.position(edit.span.end)
        place = {"line": line, "column": column, "end_line": end_line, "end_column": end_column}
        found.append({"path": source.name, **place, "text": edit.text})
    return found


def included_json(edits: Sequence[TextEdit], main: Source) -> list[Json]:
    """The whole new text of each included file that changes."""
    return [{"path": each.name, "source": text} for each, text in edited_texts(edits).items() if each is not main]


def _hunks(edits: list[TextEdit]) -> list[tuple[int, int, list[TextEdit]]]:
    """The first and last line of each run of edits, with a line round it."""
    hunks: list[tuple[int, int, list[TextEdit]]] = []
    for edit in in_order(edits):
        source = edit.span.source
        first, last = max(1, edit.span.line - 1), min(len(source.line_starts), source.line_of(edit.span.end) + 1)
        if hunks and first <= hunks[-1][1] + 1:
            hunks[-1] = hunks[-1][0], max(last, hunks[-1][1]), [*hunks[-1][2], edit]
        else:
            hunks.append((first, last, [edit]))
    return hunks


def _rows(source: Source, first: int, last: int, edits: list[TextEdit]) -> Iterator[_Row]:
    from difflib import SequenceMatcher

    end = source.line_starts[last] if last < len(source.line_starts) else len(source.text)
    span = Span(source, source.line_starts[first - 1], end)
    old, new = _lines(span.text), _lines(spliced(span, edits))
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    for k, (kind, start, stop, new_start, new_stop) in enumerate(steps):
        if kind == "equal":
            kept = range(stop - 1 if k == 0 else start, start + 1 if k == len(steps) - 1 else stop)
            yield from ((first + index, "|", old[index]) for index in kept)
            continue
        yield from _cut_short([(first + index, "-", old[index]) for index in range(start, stop)])
        yield from _cut_short([(None, "+", line) for line in new[new_start:new_stop]])


def _lines(text: str) -> list[str]:
    source = Source("", text)
    return [source.line_text(number) for number, start in enumerate(source.line_starts, 1) if start < len(text)]


def _cut_short(rows: list[_Row]) -> list[_Row]:
    if len(rows) <= _SHOWN_LINES:
        return rows
    return [*rows[: _SHOWN_LINES - 2], (None, rows[0][1], f"… {len(rows) - _SHOWN_LINES + 1:,} more lines"), rows[-1]]


def _first_changed(rows: list[_Row]) -> int:
    number, sign, _ = rows[0]
    return (number or 1) + (sign == "|")


def _row(row: _Row, width: int) -> str:
    number, sign, text = row
    text = printable(text.replace("\t", "    "))
    text = text if len(text) <= _LINE_WIDTH else text[: _LINE_WIDTH - 1] + "…"
    margin = paint(f"{number or '':>{width}}", "margin")
    if sign == "|":
        return f"{margin} {paint('|', 'margin')} {text}".rstrip()
    return f"{margin} {paint(f'{sign} {text}'.rstrip(), _STYLES[sign])}"
