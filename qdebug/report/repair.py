"""The results of `fix` and `refine`, for people and as JSON. Both show their edits as a diff with line numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from qdebug.language.source.prose import counted, line_name, shortened
from qdebug.language.source.text import Source, Span
from qdebug.repair.results import Change, Repair, RepairResult
from qdebug.repair.text.edits import TextEdit, edited_texts, in_order, spliced
from qdebug.report.formats.json_output import Json, place_json, span_json
from qdebug.report.formats.text import margined, paint, printable, titled

if TYPE_CHECKING:
    from qdebug.repair.refine.results import Refinement, RefineResult

_LINE_WIDTH = 140
_SHOWN_LINES = 24
_STYLES = {"-": "error", "+": "ok"}
_Row = tuple[int | None, str, str]


def render_fix(result: RepairResult, applied: int | None = None, next_step: str = "") -> str:
    """The repairs as diffs, and a summary. With `applied`, only the repair of that number is shown."""
    numbered = [(number, each) for number, each in enumerate(result.repairs, 1) if applied in (None, number)]
    blocks = [_repair_text(repair, number) for number, repair in numbered]
    notes = [*(_rivals(result) if applied else result.notes), *result.caveats]
    if result.runs:
        notes.append(
            f"the script was run again {counted(result.runs, 'time')}, with no file written and no job submitted"
        )
    if next_step:
        notes.append(f"next: {next_step}")
    last = [f"{printable(result.path)}: {_fix_summary(result, applied)}", *(f"  = {printable(note)}" for note in notes)]
    return "\n\n".join([*blocks, "\n".join(last)])


def _repair_text(repair: Repair, number: int) -> str:
    lines = [titled(f"repair {number}", "ok", repair.description)]
    lines.append(_diff(repair.edits))
    for change in repair.changes:
        if change.equivalent_lines:
            first, last = change.equivalent_lines
            lines.append(margined("=", f"the new gate does the same above any line from {first} to {last}"))
    return "\n".join(lines)


def _rivals(result: RepairResult) -> list[str]:
    """Notes on the other repairs, for when only the applied one is shown."""
    if not result.repairs[1:]:
        return []
    others = f"{counted(len(result.repairs) - 1, 'other repair')} would have passed too"
    weak = "not all leave the same state, so the assertions are too weak to say which one is right"
    return [f"{others}; {weak}" if result.ambiguous else others]


def _fix_summary(result: RepairResult, applied: int | None) -> str:
    if result.status != "fail":
        return paint("nothing to mend", "ok") if result.status == "pass" else paint("undecided", "undecided")
    claim = "assertion and test" if result.tests else "assertion"
    if applied:
        files = [source.name for source in result.repairs[applied - 1].texts]
        where = "" if files == [result.path] else printable(f" to {' and '.join(files)}")
        return paint(f"repair {applied} is written{where}; every {claim} passes now", "ok")
    failed = paint(f"{result.failures:,} failed", "error")
    if not result.repairs:
        return f"{failed}; no repair found"
    each = "each verified" if result.repairs[1:] else "verified"
    return f"{failed}; {counted(len(result.repairs), 'repair')}, {each} against every {claim} on every path"


def fix_json(result: RepairResult, applied: int | None = None) -> Json:
    return {
        "path": result.path,
        "status": result.status,
        "repairs": [_repair_json(repair) for repair in result.repairs],
        "complete": result.complete,
        "ambiguous": result.ambiguous,
        "notes": result.notes + result.caveats,
        "applied": applied,
        "runs": result.runs,
        "suspects": [place_json(each) for each in result.suspects],
    }


def _repair_json(repair: Repair) -> Json:
    return {
        "line": repair.line,
        "description": repair.description,
        "source": repair.source,
        "changes": [_change_json(change) for change in repair.changes],
        "edits": _edits_json(repair.edits),
        "included": _included_json(repair.edits, repair.main),
    }


def _change_json(change: Change) -> Json:
    return {
        "kind": change.kind,
        "path": change.file.name,
        "line": change.line,
        "description": change.description,
        "equivalent_lines": change.equivalent_lines,
    }


def render_refine(result: RefineResult, written: bool) -> str:
    notes = [f"  = {printable(note)}" for note in result.notes]
    name = printable(result.main.name)
    if not result.refinements:
        return "\n".join([f"{name}: nothing to refine", *notes])
    headlines = [paint(printable(_refinement_line(each, result)), "bold") for each in result.refinements]
    files = " and ".join(printable(source.name) for source in edited_texts(result.edits))
    outcome = f"written to {files}" if written else "not written (use --apply)"
    summary = f"{name}: {counted(len(result.refinements), 'change')}, {outcome}; no verdict changes on any path"
    return "\n".join([*headlines, _diff(result.edits), "", summary, *notes])


def _refinement_line(refinement: Refinement, result: RefineResult) -> str:
    return f"{line_name(refinement.file.name, refinement.line, result.main.name)}: {refinement.description}"


def refine_json(result: RefineResult, written: bool) -> Json:
    return {
        "path": result.main.name,
        "refinements": [
            {"kind": each.kind, "path": each.file.name, "line": each.line, "description": each.description}
            for each in result.refinements
        ],
        "source": result.source,
        "edits": _edits_json(result.edits),
        "included": _included_json(result.edits, result.main),
        "notes": result.notes,
        "applied": written,
    }


def _diff(edits: Sequence[TextEdit]) -> str:
    """Each change with a line on either side. Numbers are those of the file as it is."""
    lines = []
    for source in dict.fromkeys(edit.span.source for edit in edits):
        hunks = [list(_rows(source, *hunk)) for hunk in _hunks([each for each in edits if each.span.source is source])]
        width = max(2, *(len(str(number)) for rows in hunks for number, _, _ in rows if number))
        for k, rows in enumerate(hunks):
            place = f"{' ' * width}{paint('-->', 'margin')} {printable(source.name)}:{_first_changed(rows)}"
            lines.append(paint("...", "margin") if k else place)
            lines += [_diff_line(row, width) for row in rows]
    return "\n".join(lines)


def _edits_json(edits: Sequence[TextEdit]) -> list[Json]:
    return [{**span_json(edit.span), "text": edit.text} for edit in in_order(edits)]


def _included_json(edits: Sequence[TextEdit], main: Source) -> list[Json]:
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


def _diff_line(row: _Row, width: int) -> str:
    number, sign, text = row
    text = shortened(printable(text.replace("\t", "    ")), _LINE_WIDTH)
    margin = paint(f"{number or '':>{width}}", "margin")
    if sign == "|":
        return f"{margin} {paint('|', 'margin')} {text}".rstrip()
    return f"{margin} {paint(f'{sign} {text}'.rstrip(), _STYLES[sign])}"
