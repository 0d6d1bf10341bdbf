"""The results of `triage` as one HTML file that loads nothing else.

The page is drawn by its script from embedded JSON, and only ever as text nodes, so no record can add markup.
"""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from string import Template

from qdebug.campaigns.triage.results import RunVerdict, Triage, TriageFinding
from qdebug.report.json_output import Json
from qdebug.report.triage_commands import Exported, commands, reproducer
from qdebug.report.triage_text import VERDICT_MEANINGS
from qdebug.version import __version__


def render_html(triage: Triage, folders: Sequence[str], exported: Exported) -> str:
    page, style, script = (
        (files(__package__) / "triage_page" / name).read_text("utf-8") for name in ("page.html", "page.css", "page.js")
    )
    data = {
        "version": __version__,
        "folders": list(folders),
        "meanings": VERDICT_MEANINGS,
        "findings": [_finding(triage, finding, exported) for finding in triage.findings],
        "clusters": [asdict(cluster) for cluster in triage.crash_clusters],
        "records": [_record(triage, position, exported) for position in range(len(triage.records))],
    }
    policy = f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'"
    embedded = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return Template(page).substitute(policy=policy, style=style, script=script, data=embedded)


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _finding(triage: Triage, finding: TriageFinding, exported: Exported) -> Json:
    steps = reproducer(triage, finding, exported)
    return asdict(finding) | {"reproducer": [[command.purpose, command.line] for command in steps]}


def _record(triage: Triage, position: int, exported: Exported) -> Json:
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
        "runs": [_run(run, record.folder) for run in record.runs],
        "commands": [[command.purpose, command.line] for command in commands(triage, position, exported)],
    }


def _run(run: RunVerdict, folder: str) -> Json:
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
