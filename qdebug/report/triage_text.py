"""The results of `triage` for a terminal."""

from __future__ import annotations

import textwrap
from pathlib import Path

from qdebug.campaigns.triage.results import CrashCluster, ProgramLine, RecordResult, RunVerdict, Triage, TriageFinding
from qdebug.language.source.prose import counted, listed
from qdebug.report.snippets import paint, printable
from qdebug.report.triage_commands import Exported, commands

VERDICT_MEANINGS = {
    "platform": "counts contradict the program that produced them",
    "harness": "the harness mangled a program or its counts",
    "false-alarm": "flagged, yet every run fits",
    "unreadable": "a file is missing, damaged or cannot be followed",
    "clean": "not flagged, and no run contradicts its program",
}
_STYLES = {"platform": "error", "harness": "warning", "false-alarm": "margin", "unreadable": "undecided", "clean": "ok"}
_CLUSTERS = 10
# Up to this many records are each described in full.
_FEW = 3


def render_triage(triage: Triage, exported: Exported, verbose: bool, html: Path | None) -> str:
    few = len(triage.records) <= _FEW
    blocks = [] if few else [_finding(triage, finding, exported) for finding in triage.findings]
    for position, record in enumerate(triage.records):
        if few or (verbose and record.verdict != "clean"):
            blocks.append(_record(triage, position, exported))
    if triage.crash_clusters and not few:
        blocks.append(_crashes(triage.crash_clusters, None if verbose else _CLUSTERS))
    blocks += [_damage(triage.records), _totals(triage)]
    if html:
        blocks.append(f"The report is in {_safe(str(html))}.")
    return "\n\n".join(filter(None, blocks))


def _safe(text: str) -> str:
    return printable(text).replace("\n", " ")


def _headline(verdict: str, text: str) -> str:
    return paint(verdict, _STYLES[verdict]) + paint(f": {_safe(text)}", "bold")


def _note(text: str) -> str:
    return f"    {paint('=', 'margin')} {_safe(text)}"


def _excerpt(run: RunVerdict, place: ProgramLine | None) -> list[str]:
    arrow = f"   {paint('-->', 'margin')} {_safe(run.path)}"
    if place is None:
        return [arrow]
    return [f"{arrow}:{place.line}", f"{paint(f'{place.line:>3} |', 'margin')} {_safe(place.text)}"]


def _next(triage: Triage, position: int, exported: Exported, run: str | None = None) -> list[str]:
    found = commands(triage, position, exported, run)
    return [line for command in found for line in (_note(f"{command.purpose}:"), f"        {_safe(command.line)}")]


def _finding(triage: Triage, finding: TriageFinding, exported: Exported) -> str:
    record = triage.records[finding.records[0]]
    run = next(run for run in record.runs if run.name == finding.run)
    lines = [_headline(finding.verdict, finding.title), *_excerpt(run, finding.place)]
    if finding.verdict == "harness":
        lines += [_note(fault.description) for fault in record.harness_faults if fault.run == run.name]
    else:
        lines += [_note(run.evidence), *_rivals(run)]
    ids = [triage.records[position].id[:8] for position in finding.records]
    missed = f", {finding.unflagged:,} never flagged" if finding.unflagged else ""
    lines.append(_note(f"{counted(len(ids), 'record')}{missed}: {listed(ids, most=5)}"))
    return "\n".join(lines + _next(triage, finding.records[0], exported, run.name))


def _rivals(run: RunVerdict) -> list[str]:
    others = [other.description for other in run.explanations[1:]]
    return [_note(f"these counts also fit {listed(others, ' or ', 3)}")] if others else []


def _record(triage: Triage, position: int, exported: Exported) -> str:
    record = triage.records[position]
    lines = [_headline(record.verdict, record.id), _note(record.summary)]
    if record.relations:
        lines.append(_note(f"relations: {', '.join(record.relations)}"))
    lines += [_note(f"flagged by {flag.name} (p = {flag.p_value:.2g})") for flag in record.flags]
    for run in record.runs:
        status = paint(f"{run.status:<12}", {"consistent": "ok", "inconsistent": "error"}.get(run.status, "dim"))
        detail = textwrap.shorten(run.exception, 100, placeholder=" …") if run.exception else run.evidence
        lines.append(f"      {run.name:<16}  {status}  {_safe(detail)}")
    for run in record.runs:
        if run.explanations:
            best = run.explanations[0]
            lines += [_note(f"the counts of {run.name} fit {best.description}"), *_rivals(run)]
            if best.gates and run.gate_library:
                lines.append(_note(f"{run.gate_library} defines the gates that this program uses"))
            lines += [line for place in best.places[:3] for line in _excerpt(run, place)]
        for fault in (fault for fault in record.harness_faults if fault.run == run.name):
            lines += [_note(f"in {run.name}, {fault.description}"), *_excerpt(run, fault.place)]
    return "\n".join(lines + _next(triage, position, exported))


def _crashes(clusters: list[CrashCluster], most: int | None) -> str:
    total = sum(cluster.count for cluster in clusters)
    lines = [paint(f"{counted(total, 'run')} crashed, with {counted(len(clusters), 'message')}", "bold")]
    for cluster in clusters[:most]:
        message = cluster.message if len(cluster.message) <= 110 else cluster.message[:109] + "…"
        relations = ", ".join(f"{name} {count}" for name, count in list(cluster.relations.items())[:3])
        where = f"in {listed(list(cluster.runs), most=3)}" + (f"; with {relations}" if relations else "")
        lines += [f"{cluster.count:>6,}  {_safe(message)}", paint(f"        {_safe(where)}", "dim")]
    if hidden := len(clusters[most:]) if most else 0:
        lines.append(f"        … and {hidden:,} more; -v lists them all")
    return "\n".join(lines)


def _damage(records: list[RecordResult]) -> str:
    found = [damage for record in records for damage in record.damage]
    lines = [_safe(f"  {each.path}{f':{each.line}' if each.line else ''}: {each.reason}") for each in found]
    heading = paint(f"{counted(len({each.path for each in found}), 'file')} could not be used", "bold")
    return "\n".join([heading, *lines]) if found else ""


def _totals(triage: Triage) -> str:
    statuses = ", ".join(f"{count:,} {status}" for status, count in triage.statuses.items() if count)
    runs = counted(sum(triage.statuses.values()), "run") + (f" ({statuses})" if statuses else "")
    lines = [paint(f"{counted(len(triage.records), 'record')}, {runs}", "bold")]
    for verdict, count in triage.verdicts.items():
        if count:
            lines.append(f"{count:>6,}  {paint(f'{verdict:<11}', _STYLES[verdict])}  {VERDICT_MEANINGS[verdict]}")
    return "\n".join(lines)
