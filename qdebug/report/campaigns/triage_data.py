"""The results of `triage` as JSON, and as one HTML file that holds its data and loads nothing else."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from string import Template

from qdebug.campaigns.triage.results import RecordResult, RunVerdict, Triage, TriageFinding
from qdebug.report.campaigns.triage_text import VERDICT_MEANINGS, Exported, commands, reproducer
from qdebug.report.formats.json_output import Json
from qdebug.version import __version__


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


def render_html(triage: Triage, folders: Sequence[str], exported: Exported) -> str:
    """The script draws the page from embedded JSON, and only ever as text nodes, so no record can add markup."""
    page, style, script = (
        (files(__package__) / "triage_page" / name).read_text("utf-8") for name in ("page.html", "page.css", "page.js")
    )
    data = {
        "version": __version__,
        "folders": list(folders),
        "meanings": VERDICT_MEANINGS,
        "findings": [_page_finding(triage, finding, exported) for finding in triage.findings],
        "clusters": [asdict(cluster) for cluster in triage.crash_clusters],
        "records": [_page_record(triage, position, exported) for position in range(len(triage.records))],
    }
    policy = f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'"
    embedded = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return Template(page).substitute(policy=policy, style=style, script=script, data=embedded)


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _page_finding(triage: Triage, finding: TriageFinding, exported: Exported) -> Json:
    steps = reproducer(triage, finding, exported)
    return asdict(finding) | {"reproducer": [[command.purpose, command.line] for command in steps]}


def _page_record(triage: Triage, position: int, exported: Exported) -> Json:
    record = triage.records[position]
    return {
        "id": record.id,
        "folder": record.folder,
        "verdict": record.verdict,
        "summary": record.summary,
        "relations": record.relations,
        "flags": [asdict(flag) for flag in record.flags],
        "faults": [asdict(fault) for fault in record.harness_faults],
        "damage": [asdict(damage) for damage in record.damage],
        "runs": [_page_run(run, record.folder) for run in record.runs],
        "commands": [[command.purpose, command.line] for command in commands(triage, position, exported)],
    }


def _page_run(run: RunVerdict, folder: str) -> Json:
    return {
        "name": run.name,
        "sdk": run.sdk,
        "file": run.path.removeprefix(f"{folder}/"),
        "url": Path(run.path).resolve().as_uri(),
        "library": run.gate_library,
        "status": run.status,
        "evidence": run.evidence,
        "exception": run.exception,
        "histograms": [
            {"bars": [[bar.bits, bar.expected, bar.recorded] for bar in each.bars], "omitted": each.omitted}
            for each in run.histograms
        ],
        "suspect": asdict(run.explanations[0]) if run.explanations else None,
        "rivals": [other.description for other in run.explanations[1:]],
    }
