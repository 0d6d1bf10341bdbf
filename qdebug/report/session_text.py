"""A session's stops, for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from qdebug.checks.results import Hit
from qdebug.comparison.results import Comparison
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Source, Span
from qdebug.report.check_text import describe_hit, render_hit
from qdebug.report.snippets import paint, plain, printable, render_diagnostics
from qdebug.session.breakpoints import Breakpoint, CallBreakpoint, DataBreakpoint
from qdebug.session.results import Output, StackFrame, Stop
from qdebug.session.session import Session

_LONGEST_LINE = 160
_SHOWN_VALUES = 20


def render_failure(hit: Hit) -> str:
    return render_hit(_on_this_run(hit))


def _on_this_run(hit: Hit) -> Hit:
    """A session follows one path, so it knows the outcomes that led to a failure but not how likely failing is."""
    outcomes = [f"{each.bit or each.qubit} = {each.value} (line {each.line})" for each in hit.outcomes]
    notes = [*hit.notes, f"on this run, {listed(outcomes)}"] if outcomes else hit.notes
    return replace(hit, outcomes=[], notes=notes)


def render_problem(stop: Stop) -> str:
    """The diagnosis of a failed assertion or a divergence, or the error of a statement; empty at any other stop."""
    if stop.hit:
        return render_failure(stop.hit)
    if stop.lanes:
        from qdebug.report.compare_text import render_comparison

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
            text = _with_statement(text, current)
        elif text or line < len(source.line_starts):
            text = printable(_shortened(text))
        else:
            continue
        margin = f"{'*' if line in marked else ' '}{'=>' if is_current else '  '} {line:>{len(str(lines[-1]))}}"
        shown.append(f"{paint(margin, 'warning' if is_current else 'margin')}  {text}".rstrip())
    return "\n".join(shown)


def _shortened(text: str) -> str:
    return (text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…").replace("\t", "    ")


def _with_statement(text: str, span: Span) -> str:
    """Marks the next statement in a way that needs no colour, for a line that has several statements."""
    start = span.column - 1
    before, own, after = text[:start], text[start:][: span.end - span.start], text[start + span.end - span.start :]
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


def render_ending(session: Session) -> str:
    """The final values and the tally of verdicts."""
    verdicts = Counter[str](session.verdicts)
    words = (("fail", "failed"), ("undecided", "undecided"), ("pass", "passed"))
    tally = ", ".join(f"{verdicts[verdict]:,} {word}" for verdict, word in words if verdicts[verdict])
    values = [f"{variable.name} = {variable.text}" for variable in session.globals()]
    if len(values) > _SHOWN_VALUES:
        values[_SHOWN_VALUES:] = [f"… and {len(values) - _SHOWN_VALUES:,} more"]
    return printable("\n".join([*values, f"The program has ended{f'; assertions: {tally}' if tally else ''}."]))
