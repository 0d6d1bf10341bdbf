"""Text for a terminal: colours, tables, and messages in the manner of a compiler.

Text carries ANSI colours; whoever prints it strips them where they are not wanted.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Source, Span

_STYLES = {
    "error": "1;31",
    "warning": "1;33",
    "undecided": "1;35",
    "ok": "1;32",
    "margin": "1;34",
    "bold": "1",
    "dim": "2",
}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_LINE_WIDTH = 140
_SHOWN_DIAGNOSTICS = 30
_EIGHTHS = " ▏▎▍▌▋▊▉"
Row = Sequence[str]


def paint(text: str, style: str) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if text else ""


def plain(text: str) -> str:
    return _COLOUR.sub("", text)


def printable(text: str) -> str:
    """Users' text, without the characters that would command a terminal."""
    return text if text.isprintable() else re.sub(_UNPRINTABLE, "\ufffd", text)


def one_line(text: str) -> str:
    """As `printable`, with spaces for line ends."""
    return printable(text).replace("\n", " ")


def cut_short(lines: Sequence[str], most: int) -> list[str]:
    """The first `most` lines, and one that counts any others."""
    return [*lines[:most], f"… and {len(lines) - most:,} more"] if len(lines) > most else list(lines)


def titled(title: str, style: str, text: str) -> str:
    """The first line of a message, such as `error[code]: text`."""
    return paint(title, style) + paint(f": {printable(text)}", "bold")


def margined(sign: str, text: str, indent: int = 3) -> str:
    """A later line of a message: `=` stands before a note, and `|` before code."""
    return f"{' ' * indent}{paint(sign, 'margin')} {printable(text)}"


def line_parts(span: Span) -> tuple[str, str, str]:
    """The span's first line: what is before the span, inside it and after it."""
    text, start = span.source.line_text(span.line), span.column - 1
    end = start + span.end - span.start
    return text[:start], text[start:end], text[end:]


def screen_width(text: str) -> int:
    """The columns that it takes up in a terminal, where colours take none and some characters two."""
    shown = plain(text) if "\x1b" in text else text
    if shown.isascii():
        return len(shown)
    from rich.cells import cell_len

    return cell_len(shown)


class Mark(NamedTuple):
    """A span to underline, and the words beside it."""

    span: Span
    label: str = ""


def render_message(
    style: str,
    code: str,
    headline: str,
    primary: Mark | None = None,
    secondary: Sequence[Mark] = (),
    notes: Sequence[str] = (),
    context: str = "",
) -> str:
    """A headline, the marked source lines and notes.

    `style` is error, warning or undecided; `context` follows the place.
    """
    lines = [titled(f"{style}[{code}]", style, headline)]
    marks = [primary, *secondary] if primary else list(secondary)
    gutter = " " * max([2, *(len(str(mark.span.line)) for mark in marks)])
    by_source: dict[Source, list[Mark]] = {}
    for mark in marks:
        by_source.setdefault(mark.span.source, []).append(mark)
    for k, group in enumerate(by_source.values()):
        place = printable(f"{group[0].span!r}{context if k == 0 else ''}")
        lines += [f"{gutter}{paint('-->', 'margin')} {place}", paint(f"{gutter} |", "margin")]
        lines += _excerpt(group, primary, style, gutter)
    lines += [margined("=", note, len(gutter) + 1) for note in notes]
    return "\n".join(lines)


def render_diagnostic(diagnostic: Diagnostic) -> str:
    primary = Mark(diagnostic.span) if diagnostic.span else None
    related = [Mark(span, label) for span, label in diagnostic.related]
    notes = [f"help: {diagnostic.help}"] if diagnostic.help else []
    return render_message(diagnostic.severity, diagnostic.code, diagnostic.message, primary, related, notes)


def render_diagnostics(diagnostics: Sequence[Diagnostic]) -> list[str]:
    """Renders them in the order of the file. If there are too many, warnings are left out before errors."""
    chosen = sorted(diagnostics, key=lambda each: each.severity != "error")[:_SHOWN_DIAGNOSTICS]
    chosen.sort(key=lambda each: (each.span.source.name, each.span.start) if each.span else ("", 0))
    blocks = [render_diagnostic(each) for each in chosen]
    if hidden := len(diagnostics) - len(chosen):
        blocks.append(f"… and {hidden:,} more; --format json lists them all")
    return blocks


def _excerpt(marks: list[Mark], primary: Mark | None, style: str, gutter: str) -> list[str]:
    lines: list[str] = []
    shown: tuple[int, str] | None = None
    for mark in sorted(marks, key=lambda mark: mark.span.start):
        line = mark.span.line
        before, marked, after = _shown_parts(mark.span)
        if shown != (line, before + marked + after):
            if shown and line > shown[0] + 1:
                lines.append(paint("...", "margin"))
            lines.append(f"{paint(f'{line:>{len(gutter)}} |', 'margin')} {before}{marked}{after}".rstrip())
            shown = line, before + marked + after
        underline = ("^" if mark is primary else "-") * max(1, screen_width(marked))
        label = paint(f"{underline} {printable(mark.label)}".rstrip(), style if mark is primary else "margin")
        lines.append(f"{paint(f'{gutter} |', 'margin')} {' ' * screen_width(before)}{label}")
    return lines


def _shown_parts(span: Span) -> tuple[str, str, str]:
    """The span's first line as shown. A very long line is cut round the span."""
    before, marked, after = line_parts(span)
    if len(before + marked + after) > _LINE_WIDTH:
        before = before if len(before) <= 40 else "…" + before[-30:]
        marked, after = (marked[:90] + "…", "") if len(marked) > 90 else (marked, after)
        after = after if len(after) <= 30 else after[:30] + "…"
    before, marked, after = (printable(part.replace("\t", "    ")) for part in (before, marked, after))
    return before, marked, after


def aligned(rows: Sequence[Row], gap: int = 2, to_right: bool = False) -> list[str]:
    """One line for each row. A cell may be painted, and is never wrapped or cut.

    `rich`'s `Table` would add a tenth to the start of `qdebug run`, and take two seconds for 4,096 rows.
    """
    sizes = [[screen_width(cell) for cell in row] for row in rows]
    widths = [max(column) for column in zip(*sizes, strict=True)]
    lines = []
    for row, row_sizes in zip(rows, sizes, strict=True):
        cells = []
        for cell, size, width in zip(row, row_sizes, widths, strict=True):
            padding = " " * (width - size)
            cells.append(padding + cell if to_right else cell + padding)
        lines.append((" " * gap).join(cells).rstrip())
    return lines


def table(headings: Row, rows: Sequence[Row], gap: int = 2) -> str:
    first, *rest = aligned([headings, *rows], gap)
    return "\n".join([paint(first, "bold"), *rest])


def bar(fraction: float, width: int = 40) -> str:
    """A bar of block characters. It is never empty for a fraction above 0."""
    full, rest = divmod(max(round(fraction * width * 8), int(fraction > 0)), 8)
    return "█" * full + _EIGHTHS[rest].strip()
