"""The results of `triage` as JSON."""

from __future__ import annotations

from dataclasses import asdict

from qdebug.campaigns.triage.results import RecordResult, RunVerdict, Triage, TriageFinding
from qdebug.report.json_output import Json
from qdebug.report.triage_commands import Exported, commands, reproducer


def triage_json(triage: Triage, exported: Exported) -> Json:
    ids = [record.id for record in triage.records]
    return {
        "verdicts": triage.verdicts,
        "findings": [
            _finding(finding, ids) | {"reproducer": [each.line for each in reproducer(triage, finding, exported)]}
            for finding in triage.findings
        ],
        "records": [
            _record(record) | {"commands": [command.line for command in commands(triage, position, exported)]}
            for position, record in enumerate(triage.records)
        ],
        "crash_clusters": [
            asdict(cluster) | {"records": [ids[position] for position in cluster.records]}
            for cluster in triage.crash_clusters
        ],
    }


def _finding(finding: TriageFinding, ids: list[str]) -> Json:
    return {
        "verdict": finding.verdict,
        "description": finding.title,
        "sdk": finding.sdk,
        "gate": finding.gate,
        "library": finding.library,
        "records": [ids[position] for position in finding.records],
        "unflagged": finding.unflagged,
    }


def _record(record: RecordResult) -> Json:
    return {
        "id": record.id,
        "path": record.folder,
        "verdict": record.verdict,
        "summary": record.summary,
        "relations": record.relations,
        "flags": [asdict(flag) for flag in record.flags],
        "runs": {run.name: _run(run) for run in record.runs},
        "suspects": [suspect for run in record.runs for suspect in _suspects(run)],
        "harness_faults": [
            {
                "run": each.run,
                "cause": each.cause,
                "description": each.description,
                "line": each.place and each.place.line,
            }
            for each in record.harness_faults
        ],
        "damaged": [asdict(damage) for damage in record.damage],
    }


def _run(run: RunVerdict) -> Json:
    # Three digits, so that the output does not depend on a machine's rounding.
    p_value = None if run.p_value is None else float(f"{run.p_value:.3g}")
    return {
        "status": run.status,
        "path": run.path,
        "evidence": run.evidence,
        "p_value": p_value,
        "exception": run.exception,
    }


def _suspects(run: RunVerdict) -> list[Json]:
    """One for each kind of gate that the best explanation changes."""
    if not run.explanations:
        return []
    best, *others = run.explanations
    lines: dict[str | None, list[int]] = {}
    for place in best.places:
        lines.setdefault(place.gate, []).append(place.line)
    return [
        {
            "run": run.name,
            "gate": gate,
            "description": f"the counts fit {best.description}",
            "change": best.change,
            "line": numbers[0],
            "lines": numbers,
            "alternatives": [other.description for other in others],
        }
        for gate, numbers in lines.items()
    ]
