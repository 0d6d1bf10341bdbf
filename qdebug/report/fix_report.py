"""The results of `fix`, for people and for scripts."""

from __future__ import annotations

from qdebug.language.source.prose import counted
from qdebug.repair.results import Change, Repair, RepairResult
from qdebug.report.fix_diff import edits_json, included_json, render_diff
from qdebug.report.json_output import Json
from qdebug.report.snippets import paint, printable


def render_fix(result: RepairResult, applied: int | None = None, next_step: str = "") -> str:
    """With `applied`, only the repair of that number is shown."""
    numbered = [(number, each) for number, each in enumerate(result.repairs, 1) if applied in (None, number)]
    blocks = [render_repair(repair, number) for number, repair in numbered]
    notes = [*(_rivals(result) if applied else result.notes), *result.caveats]
    if result.runs:
        notes.append(
            f"the script was run again {counted(result.runs, 'time')}, with no file written and no job submitted"
        )
    if next_step:
        notes.append(f"next: {next_step}")
    last = [f"{printable(result.path)}: {_summary(result, applied)}", *(f"  = {printable(note)}" for note in notes)]
    return "\n\n".join([*blocks, "\n".join(last)])


def render_repair(repair: Repair, number: int) -> str:
    lines = [paint(f"repair {number}", "ok") + paint(f": {printable(repair.description)}", "bold")]
    lines.append(render_diff(repair.edits))
    for change in repair.changes:
        if change.equivalent_lines:
            first, last = change.equivalent_lines
            lines.append(f"   {paint('=', 'margin')} the new gate does the same above any line from {first} to {last}")
    return "\n".join(lines)


def _rivals(result: RepairResult) -> list[str]:
    """In place of the search's notes, which speak of repairs that are not shown."""
    if not result.repairs[1:]:
        return []
    others = f"{counted(len(result.repairs) - 1, 'other repair')} would have passed too"
    weak = "not all leave the same state, so the assertions are too weak to say which one is right"
    return [f"{others}; {weak}" if result.ambiguous else others]


def _summary(result: RepairResult, applied: int | None) -> str:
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
        "repairs": [repair_json(repair) for repair in result.repairs],
        "complete": result.complete,
        "ambiguous": result.ambiguous,
        "notes": result.notes + result.caveats,
        "applied": applied,
        "runs": result.runs,
        "suspects": [{"path": each.source.name, "line": each.line} for each in result.suspects],
    }


def repair_json(repair: Repair) -> Json:
    return {
        "line": repair.line,
        "description": repair.description,
        "source": repair.source,
        "changes": [_change_json(change) for change in repair.changes],
        "edits": edits_json(repair.edits),
        "included": included_json(repair.edits, repair.main),
    }


def _change_json(change: Change) -> Json:
    return {
        "kind": change.kind,
        "path": change.file.name,
        "line": change.line,
        "description": change.description,
        "equivalent_lines": change.equivalent_lines,
    }
