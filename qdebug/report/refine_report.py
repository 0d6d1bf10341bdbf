"""The results of `refine`, for people and for scripts."""

from __future__ import annotations

from qdebug.language.source.prose import counted
from qdebug.repair.refine.results import Refinement, RefineResult
from qdebug.repair.text.edits import edited_texts
from qdebug.report.fix_diff import edits_json, included_json, render_diff
from qdebug.report.json_output import Json
from qdebug.report.snippets import paint, printable


def render_refine(result: RefineResult, written: bool) -> str:
    notes = [f"  = {printable(note)}" for note in result.notes]
    name = printable(result.main.name)
    if not result.refinements:
        return "\n".join([f"{name}: nothing to refine", *notes])
    headlines = [paint(printable(_headline(each, result)), "bold") for each in result.refinements]
    files = " and ".join(printable(source.name) for source in edited_texts(result.edits))
    outcome = f"written to {files}" if written else "not written (use --apply)"
    summary = f"{name}: {counted(len(result.refinements), 'change')}, {outcome}; no verdict changes on any path"
    return "\n".join([*headlines, render_diff(result.edits), "", summary, *notes])


def _headline(refinement: Refinement, result: RefineResult) -> str:
    place = "line " if refinement.file is result.main else f"{refinement.file.name}:"
    return f"{place}{refinement.line}: {refinement.description}"


def refine_json(result: RefineResult, written: bool) -> Json:
    return {
        "path": result.main.name,
        "refinements": [
            {"kind": each.kind, "path": each.file.name, "line": each.line, "description": each.description}
            for each in result.refinements
        ],
        "source": result.source,
        "edits": edits_json(result.edits),
        "included": included_json(result.edits, result.main),
        "notes": result.notes,
        "applied": written,
    }
