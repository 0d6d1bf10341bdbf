"""Text in aligned columns, for every table that qdebug prints.

`rich` measures the cells. Its `Table` is not used, because importing it adds a tenth to the start of `qdebug run`, and
it takes about two seconds for the 4,096 rows that `state` may list.
"""

from __future__ import annotations

from collections.abc import Sequence

from qdebug.report.snippets import paint, screen_width

Row = Sequence[str]


def aligned(rows: Sequence[Row], gap: int = 2, to_right: bool = False) -> list[str]:
    """One line for each row. A cell may be painted, and is never wrapped or cut."""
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
