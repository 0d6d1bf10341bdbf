"""Edits that take a simulation to find: repairs, finer assertions, and assertions of what holds now."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from qdebug.repair.text.edits import TextEdit
from qdebug_lsp.simulation.job import SimulationJob
from qdebug_lsp.simulation.verdicts import prefers_comments

# The search keeps what it has found when its own time ends, but not when the job's does.
_SEARCH_SHARE = 0.6


@dataclass(frozen=True, slots=True)
class Proposal:
    title: str
    edits: Sequence[TextEdit]


def repairs(job: SimulationJob) -> list[Proposal]:
    from qdebug.repair.fixing import find_repairs

    found = find_repairs(job.program, job.options(), seconds=job.seconds * _SEARCH_SHARE)
    return [Proposal(f"Fix: {each.description_with_lines}", each.edits) for each in found.repairs]


def refinements(job: SimulationJob, line: int) -> list[Proposal]:
    """The ways to split or move the assertion on a line."""
    from qdebug.repair.refine.refiner import refine

    options = job.options()
    results = (refine(job.program, options, move=move, split=not move, lines=[line]) for move in (True, False))
    return [Proposal(f"Refine: {each.refinements[0].description}", each.edits) for each in results if each.refinements]


def pinned_state(job: SimulationJob, line: int) -> list[Proposal]:
    """Assertions above a line that hold every time that it is reached."""
    from qdebug.repair.refine.pinning import pin

    edits = pin(job.program, job.options(), line, prefers_comments(job.program)).edits
    return [Proposal("Assert the state that the qubits have here", edits)] if edits else []
