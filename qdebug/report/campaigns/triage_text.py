"""The results of `triage` for a terminal, and the commands that open a record in `compare` or the debugger."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qdebug.campaigns.triage.export import folder_name, program_path
from qdebug.campaigns.triage.results import CrashCluster, ProgramLine, RecordResult, RunVerdict, Triage, TriageFinding
from qdebug.language.source.prose import counted, listed, shortened
from qdebug.report.formats.text import margined, one_line, paint, titled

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
_SUGGESTED_FOLDER = Path("triage-qasm")
# The lane that is nearest to how the harness ran each SDK.
_LANES = {"qiskit": "qiskit:aer", "cirq": "cirq:bloqs", "pyquil": "pyquil:bloqs"}
# The releases of QCross's public records. A record names no version, and its fault may have been mended since.
_RECORDED_RELEASES = {"qiskit": "0.12.0", "cirq": "1.1.0"}

# Each record's folder of OpenQASM files, or None if they were not written.
Exported = Sequence[Path] | None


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
        blocks.append(f"The report is in {one_line(str(html))}.")
    return "\n\n".join(filter(None, blocks))


def _headline(verdict: str, text: str) -> str:
    return titled(verdict, _STYLES[verdict], one_line(text))


def _note(text: str) -> str:
    return margined("=", one_line(text), 4)


def _excerpt(run: RunVerdict, place: ProgramLine | None) -> list[str]:
    arrow = margined("-->", one_line(run.path))
    if place is None:
        return [arrow]
    return [f"{arrow}:{place.line}", f"{paint(f'{place.line:>3} |', 'margin')} {one_line(place.text)}"]


def _next(triage: Triage, position: int, exported: Exported, run: str | None = None) -> list[str]:
    found = commands(triage, position, exported, run)
    return [line for command in found for line in (_note(f"{command.purpose}:"), f"        {one_line(command.line)}")]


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
        lines.append(f"      {run.name:<16}  {status}  {one_line(detail)}")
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
        message = shortened(cluster.message, 110)
        relations = ", ".join(f"{name} {count}" for name, count in list(cluster.relations.items())[:3])
        where = f"in {listed(list(cluster.runs), most=3)}" + (f"; with {relations}" if relations else "")
        lines += [f"{cluster.count:>6,}  {one_line(message)}", paint(f"        {one_line(where)}", "dim")]
    if hidden := len(clusters[most:]) if most else 0:
        lines.append(f"        … and {hidden:,} more; -v lists them all")
    return "\n".join(lines)


def _damage(records: list[RecordResult]) -> str:
    found = [damage for record in records for damage in record.damage]
    lines = [one_line(f"  {each.path}{f':{each.line}' if each.line else ''}: {each.reason}") for each in found]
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


@dataclass(frozen=True, slots=True)
class NextCommand:
    """A command line for the user to copy. One that `reproduces` is needed to show the finding again."""

    line: str
    purpose: str
    reproduces: bool


def commands(triage: Triage, position: int, exported: Exported, run_name: str | None = None) -> list[NextCommand]:
    """The commands for one run of a record: by default the one at fault, or else the first follow-up."""
    record = triage.records[position]
    runs = {run.name: run for run in record.runs if run.exportable}
    run = runs.get(run_name or "") or _focus(record, list(runs.values()))
    if run is None:
        return []
    folder = exported[position] if exported else _SUGGESTED_FOLDER / folder_name(record.id)
    program, found = program_path(folder, run.name), []
    if not exported:
        only = [] if Path(record.folder).name == record.id else [f"--record={record.id}"]
        words: list[str | Path] = ["triage", Path(record.folder), *only, "--export", _SUGGESTED_FOLDER]
        found.append(_command("write its programs as OpenQASM", *words))
    if run.explanations:
        suspect = program_path(folder, run.name, "suspect")
        found.append(_command("see where the suspect change takes effect", "compare", program, suspect, aside=True))
    if run.status == "inconsistent":
        lanes = f"qiskit,{_LANES[run.sdk]}"
        inputs = run.explanations[0].inputs if run.explanations else {}
        tried = program_path(folder, run.name, "unbound") if inputs else program
        values = [f"--input={name}={value!r}" for name, value in inputs.items()]
        purpose = "try the installed SDK, and get a stand-alone reproducer if it still does this"
        found.append(_command(purpose, "compare", tried, "--on", lanes, *values))
        if release := _RECORDED_RELEASES.get(run.sdk):
            purpose = f"if that agrees, get the reproducer from {release}, the release of QCross's records"
            found.append(_command(purpose, "compare", tried, "--on", f"{lanes}@{release}", *values))
    elif (original := run.original) and original in runs:
        found.append(_command(f"compare it with {original}", "compare", program_path(folder, original), program))
    else:
        found.append(_command("run it on each installed SDK", "compare", program))
    return [*found, _command("step through it", "debug", program, aside=True)]


def reproducer(triage: Triage, finding: TriageFinding, exported: Exported) -> list[NextCommand]:
    """The commands that show a finding again, on its clearest record."""
    return [each for each in commands(triage, finding.records[0], exported, finding.run) if each.reproduces]


def _focus(record: RecordResult, runs: list[RunVerdict]) -> RunVerdict | None:
    mangled = {fault.run for fault in record.harness_faults}
    by_interest = [
        *(run for run in runs if run.explanations),
        *(run for run in runs if run.status == "inconsistent"),
        *(run for run in runs if run.name in mangled),
        *(run for run in runs if run.is_followup),
        *runs,
    ]
    return next(iter(by_interest), None)


def _command(purpose: str, *words: str | Path, aside: bool = False) -> NextCommand:
    """A command that is `aside` helps to understand a finding, and is not needed to show it."""
    # A path must not read as a flag.
    safe = (f"./{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word) for word in words)
    return NextCommand(shlex.join(["qdebug", *safe]), purpose, reproduces=not aside)
