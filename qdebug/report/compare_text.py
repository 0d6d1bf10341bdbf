"""A comparison for people: each finding at its statement, then a line for each lane."""

from __future__ import annotations

from collections.abc import Mapping

from qdebug.checks.assertions.kets import format_amplitude
from qdebug.comparison.lanes import parse_lanes
from qdebug.comparison.results import Comparison, Divergence, LaneResult, Rows
from qdebug.language.source.prose import counted, listed, rounded
from qdebug.report.snippets import Mark, paint, plain, printable, render_diagnostics, render_message
from qdebug.report.tables import aligned

_WHOLE_MATRIX, _SHOWN_ENTRIES, _LINE_WIDTH = 8, 8, 116
_STYLES = {"agree": "ok", "diverged": "error", "refused": "warning"}
_REFUSALS = {
    "unsupported": "refuses this statement",
    "crash": "crashes at this statement",
    "hang": "hangs at this statement",
}


def render_comparison(result: Comparison, reproducers: Mapping[str, str]) -> str:
    """`reproducers` are the paths that they were written to, by lane."""
    pair = result.lanes[:2] if result.layout is not None else ()
    blocks = render_diagnostics(result.warnings)
    if pair and pair[0].divergence:
        blocks.append(_parting(pair[0], pair[1], pair[0].divergence))
    for lane in result.lanes[len(pair) :]:
        if lane.divergence:
            blocks.append(_divergence(lane, lane.divergence, reproducers.get(lane.name)))
        elif lane.refusal:
            style = "undecided" if lane.refusal == "hang" else "warning"
            headline, notes = f"{lane.name} {_REFUSALS[lane.refusal]}", [lane.reason, "it was compared only up to here"]
            blocks.append(render_message(style, "refused", headline, _mark(lane), notes=notes, context=_context(lane)))
    return "\n\n".join([*blocks, "\n".join(_summary(result))])


def plain_comparison(result: Comparison) -> str:
    return plain(render_comparison(result, {}))


def _mark(lane: LaneResult, label: str = "") -> Mark | None:
    return Mark(lane.span, label) if lane.span else None


def _context(lane: LaneResult) -> str:
    return "".join(f", in {name}, called at line {site.line}" for name, site in reversed(lane.calls[-4:]))


def _reproducer(result: LaneResult, path: str) -> list[str]:
    (lane,) = parse_lanes(result.name)
    ran_elsewhere = bool(lane.version or lane.missing_module)
    return [f"reproducer: {path}", *["to run it, install the packages that its first lines name"] * ran_elsewhere]


def _divergence(lane: LaneResult, found: Divergence, reproducer: str | None) -> str:
    similarity = lane.similarity or 0.0
    what = "state" if found.amplitudes else "operator"
    label = f"{what} similarity {rounded(similarity, 4)} (fidelity {rounded(similarity**2, 4)})"
    notes = [
        f"likely {found.kind.replace('-', ' ')}: {found.explanation}" if found.kind != "unknown" else found.explanation
    ]
    notes += _outcomes(found) + (_reproducer(lane, reproducer) if reproducer else [])
    headline = f"{lane.name} gives another {what} here"
    parts = [render_message("error", "diverged", headline, _mark(lane, label), notes=notes, context=_context(lane))]
    parts += _states(found, "expected", lane.name)
    if found.expected_matrix and found.actual_matrix:
        title = f"The statement's matrix on {', '.join(reversed(found.operands))}:"
        parts.append(_section(title, _matrices(found.expected_matrix, found.actual_matrix, lane.name)))
    return "\n\n".join(parts)


def _parting(first: LaneResult, second: LaneResult, found: Divergence) -> str:
    marks = []
    for lane in (first, second):
        if lane.span and lane.last_span and lane.last_span != lane.span:
            marks += [Mark(lane.span, "they part between here"), Mark(lane.last_span, "and here")]
        elif lane.span:
            marks.append(Mark(lane.span, "they part here"))
    notes = [f"{found.explanation}; similarity {rounded(first.similarity or 0.0, 4)}", *_outcomes(found)]
    headline = f"{first.name} and {second.name} do not do the same"
    message = render_message(
        "error", "diverged", headline, marks[0] if marks else None, marks[1:], notes, _context(first)
    )
    return "\n\n".join([message, *_states(found, first.name, second.name)])


def _outcomes(found: Divergence) -> list[str]:
    outcomes = [f"{name} is {value}" for name, value in found.outcomes]
    return [f"on the path where {listed(outcomes)}"] if outcomes else []


def _states(found: Divergence, left: str, right: str) -> list[str]:
    rows = [["", left, right, ""]]
    for each in found.amplitudes:
        differs = abs(each.expected - each.actual) > 1e-7
        rows.append([f"|{each.bits}>", _number(each.expected), _number(each.actual), "<" * differs])
    return [_section(f"The state of {', '.join(found.qubits)}:", aligned(rows))] if found.amplitudes else []


def _matrices(expected: Rows, actual: Rows, name: str) -> list[str]:
    size = len(expected)
    if size > _WHOLE_MATRIX:
        width = size.bit_length() - 1
        places = [(r, c) for r in range(size) for c in range(size) if abs(expected[r][c] - actual[r][c]) > 1e-7]
        rows = [[f"<{r:0{width}b}|U|{c:0{width}b}>", _number(expected[r][c]), _number(actual[r][c])] for r, c in places]
        more = [f"… and {len(rows) - _SHOWN_ENTRIES} more entries differ"] * (len(rows) > _SHOWN_ENTRIES)
        return aligned([["", "expected", name], *rows[:_SHOWN_ENTRIES]]) + more
    left, right = (
        [title, *aligned([[_number(entry) for entry in row] for row in matrix])]
        for title, matrix in (("expected", expected), (name, actual))
    )
    if max(map(len, left)) + max(map(len, right)) + 8 > _LINE_WIDTH:
        return [*left, *right]
    return aligned([[one, "|", other] for one, other in zip(left, right, strict=True)])


def _number(number: complex) -> str:
    return format_amplitude(number).strip("()") if abs(number) > 1e-9 else "0"


def _section(title: str, lines: list[str]) -> str:
    return "\n".join(printable(line) for line in (f"  {title}", *(f"    {line}" for line in lines)))


def _summary(result: Comparison) -> list[str]:
    names = aligned([[printable(lane.name), lane.version or "", "|"] for lane in result.lanes])
    lines = [
        f"{name[:-1]}{paint(lane.status, _STYLES[lane.status])}{_place(lane)}"
        for name, lane in zip(names, result.lanes, strict=True)
    ]
    notes = list(result.notes)
    moved = [f"{one} is {other}" for one, other in (result.layout or {}).items() if one != other]
    if moved:
        notes.append(f"{'assuming' if result.diverged else 'up to'} the final layout in which {listed(moved, most=24)}")
    if not result.all_paths and any(lane.status == "agree" for lane in result.lanes):
        followed = counted(result.paths, "measurement path")
        notes.append(f"followed {followed} with seed {result.seed}; --paths N follows more")
    return lines + [f"note: {printable(note)}" for note in notes]


def _place(lane: LaneResult) -> str:
    if lane.last_span and lane.line is not None and lane.last_span.line > lane.line:
        return f" in lines {lane.line}-{lane.last_span.line}"
    return "" if lane.line is None else f" at line {lane.line}"
