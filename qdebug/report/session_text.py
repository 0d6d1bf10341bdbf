"""A session's stops, for people."""

from __future__ import annotations

from dataclasses import replace

from qdebug.checking.results import Hit
from qdebug.report.check_text import render_hit
from qdebug.report.snippets import render_diagnostics
from qdebug.session.results import Stop
from qdebug.source.prose import listed


def render_failure(hit: Hit) -> str:
    """A session follows one path, so it knows the outcomes that led to a failure but not how likely failing is."""
    outcomes = [f"{each.bit or each.qubit} = {each.value} (line {each.line})" for each in hit.outcomes]
    notes = [*hit.notes, f"on this run, {listed(outcomes)}"] if outcomes else hit.notes
    return render_hit(replace(hit, outcomes=[], notes=notes))


def render_problem(stop: Stop) -> str:
    """The diagnosis of a failed assertion or the error of a statement; empty at any other stop."""
    if stop.hit:
        return render_failure(stop.hit)
    return "\n\n".join(render_diagnostics(stop.error.diagnostics)) if stop.error else ""
