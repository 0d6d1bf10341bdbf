"""A session in words: its stops, listings and breakpoints, and its quantum state as tables with bars."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from qdebug.checks.assertions.kets import format_amplitude
from qdebug.checks.results import Hit
from qdebug.comparison.results import Comparison
from qdebug.language.gates.pi import phase_text
from qdebug.language.source.prose import listed, rounded, shortened
from qdebug.language.source.text import Source, Span
from qdebug.report.checks.check_text import describe_hit, describe_outcome, render_hit, tally
from qdebug.report.formats.text import (
    Row,
    bar,
    cut_short,
    line_parts,
    paint,
    plain,
    printable,
    render_diagnostics,
    table,
)
from qdebug.session.breakpoints import Breakpoint, CallBreakpoint, DataBreakpoint
from qdebug.session.quantum import own_state
from qdebug.session.results import Amplitude, Lane, Output, Qubit, StackFrame, Stop
from qdebug.session.session import Session

_LONGEST_LINE = 160
_SHOWN_VALUES = 20
_BAR = 10


def _on_this_run(hit: Hit) -> Hit:
    """The hit with its outcomes as a note.

    A session follows one path, so it knows the outcomes that led to a failure but not how likely failing is.
    """
    outcomes = [describe_outcome(each, hit.span) for each in hit.outcomes]
    notes = [*hit.notes, f"on this run, {listed(outcomes)}"] if outcomes else hit.notes
    return replace(hit, outcomes=[], notes=notes)


def render_problem(stop: Stop) -> str:
    """The diagnosis of a failed assertion or a divergence, or the error of a statement; empty at any other stop."""
    if stop.hit:
        return render_hit(_on_this_run(stop.hit))
    if stop.lanes:
        from qdebug.report.comparison import render_comparison

        return render_comparison(Comparison(stop.lanes), {})
    return "\n\n".join(render_diagnostics(stop.error.diagnostics)) if stop.error else ""


def describe_problem(stop: Stop) -> str:
    """As `render_problem`, for an editor's narrow pop-up."""
    return describe_hit(_on_this_run(stop.hit)) if stop.hit else plain(render_problem(stop))


def render_output(output: Output) -> str:
    if output.kind == "log":
        return printable(output.text)
    style = "error" if output.kind == "failure" else "warning"
    return f"{paint(style, style)}: {printable((f'{output.span!r}: ' if output.span else '') + output.text)}"


def render_listing(source: Source, lines: range, current: Span | None, marked: Collection[int] = ()) -> str:
    """Numbered lines, with `=>` and bold type for the statement that is next, and `*` for the `marked` lines."""
    shown = []
    for line in (line for line in lines if 1 <= line <= len(source.line_starts)):
        text = source.line_text(line)
        is_current = current is not None and current.source is source and current.line == line
        if current and is_current:
            text = _with_statement(current)
        elif text or line < len(source.line_starts):
            text = printable(_shortened(text))
        else:
            continue
        margin = f"{'*' if line in marked else ' '}{'=>' if is_current else '  '} {line:>{len(str(lines[-1]))}}"
        shown.append(f"{paint(margin, 'warning' if is_current else 'margin')}  {text}".rstrip())
    return "\n".join(shown)


def _shortened(text: str) -> str:
    return shortened(text, _LONGEST_LINE).replace("\t", "    ")


def _with_statement(span: Span) -> str:
    """Marks the next statement in a way that needs no colour, for a line that has several statements."""
    before, own, after = line_parts(span)
    before = before if len(before) <= _LONGEST_LINE else "…" + before[-40:]
    pointer = "▸" if before.strip() not in ("", "//%") else ""
    before, own, after = (printable(_shortened(part)) for part in (before, own, after))
    return f"{before}{paint(pointer + own, 'bold')}{after}"


def render_frame(frame: StackFrame) -> str:
    return printable(f"#{frame.index}  {frame.call} at {frame.span.source.name}:{frame.span.line}")


def render_breakpoint(breakpoint: Breakpoint) -> str:
    """What it waits for, and its rules: `at ghz.qasm:4 if i == 2`."""
    request, span = breakpoint.request, breakpoint.span
    if isinstance(request, DataBreakpoint):
        text = f"on {'any operation on' if request.on_touch else 'a change of'} {request.expression}"
        text += f" in {request.scope}" if request.scope else ""
    elif isinstance(request, CallBreakpoint):
        text = f"on {request.name}"
    else:
        assert span is not None
        text = f"at {span!r}" if request.column else f"at {span.source.name}:{span.line}"
    rules = (("hit", request.hit_count), ("if", request.condition), ("says", request.log))
    return printable(text + "".join(f" {word} {rule}" for word, rule in rules if rule))


def describe_forcing(outcome: str, qubits: str | None) -> str:
    """Says what `Session.force` has arranged."""
    if outcome[0].isalpha():
        return f"the next noise on {qubits} that can give {outcome.upper()} will"
    return f"the next measurement{f' of {qubits}' if qubits else ''} will read {outcome}"


def describe_replay(session: Session, place: str, sequel: str = "") -> str:
    """Says what `Session.replay_failure` has arranged. `sequel` continues the sentence about outcomes."""
    if given := session.program.replayed:
        return f"Running the gates of the contract at {place} on {given}."
    return f"Replaying the outcomes with which the assertion at {place} fails{sequel}."


def render_ending(session: Session) -> str:
    """The final values and the tally of verdicts."""
    counts = tally(session.verdicts)
    values = cut_short([f"{variable.name} = {variable.text}" for variable in session.globals()], _SHOWN_VALUES)
    return printable("\n".join([*values, f"The program has ended{f'; assertions: {counts}' if counts else ''}."]))


def format_phase(radians: float) -> str:
    """`0`, `π`, `-3π/4`, or else the number."""
    return phase_text(radians, "π", times="")


def gauge(probability: float, width: int = _BAR) -> str:
    """A bar on a track, so that 0 can be seen too."""
    filled = bar(probability, width)
    return filled + "·" * (width - len(filled))


def render_qubits(qubits: Sequence[Qubit], partners: Mapping[int, str]) -> str:
    """`partners` names what a qubit is entangled with, where that is known."""
    rows = []
    for qubit in qubits:
        name = qubit.name + (f" ({', '.join(qubit.local_names)})" if qubit.local_names else "")
        if qubit.probability is None:
            rows.append([name, "?", "", f"unavailable: {qubit.unavailable}"])
            continue
        state = own_state(qubit) + (f" with {partners[qubit.index]}" if partners.get(qubit.index) else "")
        rows.append([name, rounded(qubit.probability, 4), gauge(qubit.probability), state])
    return _table(["qubit", "P(1)", "", "state"], rows)


def render_amplitudes(amplitudes: Sequence[Amplitude]) -> str:
    peak = max((each.probability for each in amplitudes), default=0)

    def row(each: Amplitude) -> list[str]:
        if each.probability <= 1e-24 * peak:
            return [f"|{each.bits}>", "0", "", "0", ""]
        value, phase = format_amplitude(each.value, 4), format_phase(each.phase)
        return [f"|{each.bits}>", value, phase, f"{each.probability:.4g}", bar(each.probability / peak, 2 * _BAR)]

    return table(["state", "amplitude", "phase", "probability", ""], [row(each) for each in amplitudes])


def lane_status(lane: Lane) -> str:
    """`agree`, `diverged at line 4` or `refused at line 4`."""
    result = lane.result
    return "expected" if result is None else result.status + (f" at line {result.line}" if result.line else "")


def render_lanes(lanes: Sequence[Lane]) -> str:
    def similarity(lane: Lane) -> str:
        return "" if lane.result is None or lane.result.similarity is None else rounded(lane.result.similarity, 4)

    rows = [[lane.name, lane_status(lane), similarity(lane), lane.ket] for lane in lanes]
    return _table(["lane", "status", "similarity", "state"], rows)


def _table(headings: Row, rows: Sequence[Row]) -> str:
    """A table whose cells may hold the user's names."""
    return table(headings, [[printable(cell) for cell in row] for row in rows])
