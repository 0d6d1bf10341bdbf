"""A comparison of lanes, of two programs or of a compiler's passes, for people and as JSON.

The text has each finding at its statement, and then a line for each lane. In JSON a complex number is a pair.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

from qdebug.checks.assertions.kets import format_entry
from qdebug.comparison.lanes.names import parse_lanes
from qdebug.comparison.results import Comparison, Divergence, Input, LaneResult, Rows
from qdebug.language.source.advice import AS_FLAGS, IN_PYTHON, SettingNames
from qdebug.language.source.prose import counted, listed, rounded
from qdebug.report.checks.check_text import call_context
from qdebug.report.formats.json_output import Json, diagnostics_json, place_json
from qdebug.report.formats.text import (
    Mark,
    aligned,
    cut_short,
    paint,
    plain,
    printable,
    render_diagnostics,
    render_message,
    titled,
)

if TYPE_CHECKING:
    from qdebug.comparison.passes import PassComparison, Reproducer

_WHOLE_MATRIX, _SHOWN_ENTRIES, _LINE_WIDTH = 8, 8, 116
_STYLES = {"agree": "ok", "diverged": "error", "refused": "warning", "undecided": "undecided"}
_SHOWN_GATES, _SHOWN_NAMES = 6, 12
_EDITS = {
    "remove": "removing this would make them agree",
    "change": "another angle here would make them agree",
    "replace": "another gate here would make them agree",
    "insert": "one more gate here would make them agree",
}
_ORDERS = {
    "layout": "by the declared layout",
    "bits": "by the measured bits",
    "written": "as written",
    "search": "in the order that was found",
}
_REFUSALS = {
    "unsupported": "refuses this statement",
    "crash": "crashes at this statement",
    "hang": "hangs at this statement",
}
_SHOWN_REPRODUCER_GATES = 24


def render_comparison(result: Comparison, reproducers: Mapping[str, str], spelling: SettingNames = AS_FLAGS) -> str:
    """`reproducers` are the paths that they were written to, by lane."""
    pair = result.lanes[:2] if result.layout is not None else ()
    blocks = render_diagnostics(result.warnings)
    if pair and pair[0].status != "agree":
        blocks.append(_finding(result))
    for lane in result.lanes[len(pair) :]:
        if lane.divergence:
            blocks.append(_divergence(lane, lane.divergence, reproducers.get(lane.name)))
        elif lane.refusal:
            style = "undecided" if lane.refusal == "hang" else "warning"
            headline, notes = f"{lane.name} {_REFUSALS[lane.refusal]}", [lane.reason, "it was compared only up to here"]
            blocks.append(render_message(style, "refused", headline, _mark(lane), notes=notes, context=_context(lane)))
    return "\n\n".join([*blocks, "\n".join(map(spelling.text, _summary(result)))])


def plain_comparison(result: Comparison) -> str:
    """What `print` shows in Python."""
    return plain(render_comparison(result, {}, IN_PYTHON))


def _mark(lane: LaneResult, label: str = "") -> Mark | None:
    return Mark(lane.span, label) if lane.span else None


def _context(lane: LaneResult) -> str:
    return call_context(lane.calls, lane.span) if lane.span else ""


def _reproducer(result: LaneResult, path: str) -> list[str]:
    (lane,) = parse_lanes(result.name)
    ran_elsewhere = bool(lane.version or lane.missing_module)
    if ran_elsewhere:
        return [f"reproducer: {path}", "to run it, install the packages that its first lines name"]
    return [f"reproducer: {path}"]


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


def _finding(result: Comparison, headline: str | None = None) -> str:
    """Where two programs part, or why they could not be decided. Empty if they agree."""
    if found := result.lanes[0].divergence:
        return _parting(result, found, headline)
    return _undecided(result) if result.lanes[0].status == "undecided" else ""


def _parting(result: Comparison, found: Divergence, headline: str | None) -> str:
    first, second = result.lanes[:2]
    marks = [mark for lane in (first, second) for mark in _gate_marks(lane, "they part here")]
    notes = [found.explanation]
    if found.input:
        overlap = "" if first.similarity is None else f"; similarity {rounded(first.similarity, 4)}"
        notes.append(_input(found.input, any(one != other for one, other in (result.layout or {}).items())) + overlap)
    for lane in (first, second):
        if lines := sorted({span.line for span in lane.also_at} - {gate.span.line for gate in lane.gates}):
            places = f"{'lines' if len(lines) > 1 else 'line'} {listed(lines, ' or ')}"
            notes.append(f"in {lane.name}, an edit at {places} would do as well")
    notes += _outcomes(found) + _failing_values(result)
    headline = headline or f"{first.name} and {second.name} do not do the same"
    message = render_message("error", "diverged", headline, next(iter(marks), None), marks[1:], notes, _context(first))
    return "\n\n".join(
        [message, *(_probabilities(found, first.name, second.name) or _states(found, first.name, second.name))]
    )


def _undecided(result: Comparison) -> str:
    first, second = result.lanes[:2]
    marks = [mark for lane in (first, second) for mark in _gate_marks(lane, "the proof stops here")]
    headline = f"cannot tell whether {first.name} and {second.name} do the same"
    notes = [first.reason, *_failing_values(result)]
    return render_message("undecided", "compare", headline, next(iter(marks), None), marks[1:], notes)


def _gate_marks(lane: LaneResult, label: str) -> list[Mark]:
    """Marks the gates to blame.

    A line that does not spell its gate, such as one in a loop or in Python, has the gate beside it.
    """
    if not lane.gates:
        return [Mark(lane.span, label)] if lane.span else []
    gates = lane.gates if len(lane.gates) <= _SHOWN_GATES else (*lane.gates[: _SHOWN_GATES - 1], lane.gates[-1])
    labels = [_EDITS.get(lane.edit or "", label)]
    if len(gates) > 1:
        between = (
            "one more gate between this" if lane.edit == "insert" else f"{label.removesuffix(' here')} between here"
        )
        last = "and this would make them agree" if lane.edit == "insert" else "and here"
        labels = [between, *("" for _ in gates[2:]), last]
    marks = []
    for gate, text in zip(gates, labels, strict=True):
        is_spelt = _operands(gate.text) in _operands(gate.span.text)
        marks.append(Mark(gate.span, text if is_spelt else f"{text} ({gate.text})" if text else gate.text))
    return marks


def _operands(statement: str) -> str:
    return "".join(statement.rpartition(")")[2].split()).rstrip(";")


def _input(given: Input, is_renamed: bool) -> str:
    what = "the states before the final measurements differ" if given.before_measurement else "it shows"
    if not given.states and not given.gates:
        return f"{what} from |0…0>"
    groups: dict[str, list[str]] = {}
    for qubit, state in given.states.items():
        groups.setdefault(state, []).append(qubit)
    parts = [f"{listed(qubits, most=_SHOWN_NAMES)} in |{state}>" for state, qubits in groups.items()]
    start = f"{', '.join(parts)}, any others in |0>" if parts else "|0…0>"
    if len(given.gates) > _SHOWN_GATES:
        start += f", then {counted(len(given.gates), 'gate')} (--format json lists them)"
    elif given.gates:
        start += f", then `{'; '.join(given.gates)};`"
    whose = f", as {given.program} names it" if is_renamed else ""
    return f"{what} on this input{whose}: {start}"


def _failing_values(result: Comparison) -> list[str]:
    if not result.parameters:
        return []
    return [f"with {listed([f'{name} = {value}' for name, value in result.parameters[-1].items()], most=_SHOWN_NAMES)}"]


def _probabilities(found: Divergence, left: str, right: str) -> list[str]:
    if not found.probabilities:
        return []
    rows = [[each.values, rounded(each.first, 4), rounded(each.second, 4)] for each in found.probabilities]
    return [_section(f"The probabilities of {', '.join(found.results)}:", aligned([["", left, right], *rows]))]


def _outcomes(found: Divergence) -> list[str]:
    outcomes = [f"{name} is {value}" for name, value in found.outcomes]
    return [f"on the path where {listed(outcomes)}"] if outcomes else []


def _states(found: Divergence, left: str, right: str) -> list[str]:
    rows = [["", left, right, ""]]
    for each in found.amplitudes:
        differs = abs(each.expected - each.actual) > 1e-7
        rows.append([f"|{each.bits}>", format_entry(each.expected), format_entry(each.actual), "<" if differs else ""])
    return [_section(f"The state of {', '.join(found.qubits)}:", aligned(rows))] if found.amplitudes else []


def _matrices(expected: Rows, actual: Rows, name: str) -> list[str]:
    size = len(expected)
    if size > _WHOLE_MATRIX:
        width = size.bit_length() - 1
        places = [(r, c) for r in range(size) for c in range(size) if abs(expected[r][c] - actual[r][c]) > 1e-7]
        rows = [
            [f"<{r:0{width}b}|U|{c:0{width}b}>", format_entry(expected[r][c]), format_entry(actual[r][c])]
            for r, c in places
        ]
        more = [f"… and {len(rows) - _SHOWN_ENTRIES} more entries differ"] if len(rows) > _SHOWN_ENTRIES else []
        return aligned([["", "expected", name], *rows[:_SHOWN_ENTRIES]]) + more
    left, right = (
        [title, *aligned([[format_entry(entry) for entry in row] for row in matrix])]
        for title, matrix in (("expected", expected), (name, actual))
    )
    if max(map(len, left)) + max(map(len, right)) + 8 > _LINE_WIDTH:
        return [*left, *right]
    return aligned([[one, "|", other] for one, other in zip(left, right, strict=True)])


def _section(title: str, lines: list[str]) -> str:
    return "\n".join(printable(line) for line in (f"  {title}", *(f"    {line}" for line in lines)))


def _summary(result: Comparison) -> list[str]:
    names = aligned([[printable(lane.name), lane.version or "", "|"] for lane in result.lanes])
    lines = [
        f"{name[:-1]}{paint(lane.status, _STYLES[lane.status])}{_place(lane)}"
        for name, lane in zip(names, result.lanes, strict=True)
    ]
    if result.holds_for:
        for place in (0, 1):
            lines[place] += " for every input" if result.holds_for == "every input" else " from |0…0>"
    notes = list(result.notes)
    if result.parameters and result.holds_for:
        unbound = listed(list(result.parameters[0]), most=_SHOWN_NAMES)
        notes.append(f"that is at {counted(len(result.parameters), 'set')} of random values for {unbound}")
    moved = [f"{one} is {other}" for one, other in (result.layout or {}).items() if one != other]
    if moved and result.order_from:
        notes.append(f"{_ORDERS[result.order_from]}, at the end {listed(moved, most=_SHOWN_NAMES)}")
    if not result.all_paths and any(lane.status == "agree" for lane in result.lanes):
        followed = counted(result.paths, "measurement path")
        notes.append(f"followed {followed} with seed {result.seed}; --paths N follows more")
    return lines + [f"note: {printable(note)}" for note in notes]


def _place(lane: LaneResult) -> str:
    if lane.last_span and lane.line is not None and lane.last_span.line > lane.line:
        return f" in lines {lane.line}-{lane.last_span.line}"
    return "" if lane.line is None else f" at line {lane.line}"


def render_passes(result: PassComparison, path: str | None = None) -> str:
    """`path` is where the reproducer was written."""
    blocks = []
    if result.comparison is not None and not result.ok:
        headline = f"the pass {result.culprit} changes what the circuit does" if result.culprit else None
        if result.comparison.diverged or not result.culprit:
            blocks.append(_finding(result.comparison, headline))
        else:
            blocks.append(titled("error[diverged]", "error", headline or ""))
    if result.reproducer:
        blocks.append(_pass_reproducer(result.reproducer, path))
    elif result.culprit:
        blocks.append("  Run alone, the pass does not do that again, so there is no smaller circuit to show.")
    changing = [(number, each) for number, each in enumerate(result.passes, 1) if each.status != "unchanged"]
    rows = [
        [str(number), printable(each.name), paint(each.status, _STYLES[each.status]), printable(each.reason)]
        for number, each in changing
    ]
    summary = f"{counted(len(result.passes), 'pass', 'passes')} followed, of which {len(changing)} changed the circuit"
    if result.holds_for:
        summary += f"; it does the same {'from |0…0>' if result.holds_for == 'zero' else 'for every input'}"
        if result.comparison is not None and result.comparison.parameters:
            summary += f", at {counted(len(result.comparison.parameters), 'set')} of random values"
    return "\n\n".join([*filter(None, blocks), "\n".join([*aligned(rows), summary])])


def plain_passes(result: PassComparison) -> str:
    return plain(render_passes(result))


def _pass_reproducer(found: Reproducer, path: str | None) -> str:
    parts = []
    for title, gates in (("Run alone on this circuit", found.before), ("it gives", found.after)):
        lines = cut_short([f"{gate};" for gate in gates], _SHOWN_REPRODUCER_GATES) or ["no gates"]
        parts.append(_section(f"{title}:", lines))
    if path:
        parts.append(f"  reproducer: {printable(path)}")
    return "\n".join(parts)


def comparison_json(result: Comparison, reproducers: Mapping[str, str]) -> Json:
    """`reproducers` are the paths that they were written to, by lane."""
    return {
        "lanes": [_lane_json(lane, reproducers.get(lane.name)) for lane in result.lanes],
        "unitary": result.unitary,
        "seed": result.seed,
        "paths": result.paths,
        "all_paths": result.all_paths,
        "layout": result.layout,
        "phases_only": result.phases_only,
        "holds_for": result.holds_for,
        "order_from": result.order_from,
        "method": result.method,
        "parameters": list(result.parameters),
        "notes": list(result.notes),
        "errors": [],
        "warnings": diagnostics_json(result.warnings),
    }


def _lane_json(lane: LaneResult, reproducer: str | None) -> Json:
    fields: Json = {
        "name": lane.name,
        "status": lane.status,
        "line": lane.line,
        "similarity": lane.similarity,
        "version": lane.version,
    }
    if lane.span:
        fields |= {"path": lane.span.source.name, "statement": lane.span.text, "stack": lane.stack}
    if lane.last_span:
        fields["end_line"] = lane.last_span.line
        fields["gates"] = [{**place_json(gate.span), "text": gate.text} for gate in lane.gates]
        fields["edit"] = lane.edit
        fields["also_at"] = [span.line for span in lane.also_at]
    if lane.status != "agree":
        fields |= {"kind": lane.divergence.kind if lane.divergence else lane.refusal, "message": lane.reason}
    if lane.divergence:
        fields |= {**_divergence_json(lane.divergence), "reproducer": reproducer}
    return fields


def _divergence_json(found: Divergence) -> Json:
    return {
        "qubits": list(found.qubits),
        "amplitudes": [
            {"bits": a.bits, "expected": _pair(a.expected), "actual": _pair(a.actual)} for a in found.amplitudes
        ],
        "operands": list(found.operands),
        "expected_matrix": _matrix(found.expected_matrix),
        "actual_matrix": _matrix(found.actual_matrix),
        "outcomes": [{"of": name, "value": value} for name, value in found.outcomes],
        "reproducer_source": found.reproducer,
        "input": found.input and asdict(found.input),
        "results": list(found.results),
        "probabilities": [asdict(each) for each in found.probabilities],
        "order": found.order,
    }


def _pair(number: complex) -> list[float]:
    return [number.real, number.imag]


def _matrix(rows: Rows | None) -> list[list[list[float]]] | None:
    return None if rows is None else [[_pair(entry) for entry in row] for row in rows]


def passes_json(result: PassComparison, path: str | None) -> Json:
    found = result.reproducer
    return {
        "culprit": result.culprit,
        "holds_for": result.holds_for,
        "passes": [asdict(each) for each in result.passes],
        "comparison": None if result.comparison is None else comparison_json(result.comparison, {}),
        "reproducer": found and {"before": found.before, "after": found.after, "source": found.source, "path": path},
        "errors": [],
        "warnings": [],
    }
