"""The commands that open a triaged record in `compare` or the debugger."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qdebug.campaigns.triage.export import folder_name, program_path
from qdebug.campaigns.triage.results import RecordResult, RunVerdict, Triage, TriageFinding

_SUGGESTED_FOLDER = Path("triage-qasm")
# The lane that is nearest to how the harness ran each SDK.
_LANES = {"qiskit": "qiskit:aer", "cirq": "cirq:bloqs", "pyquil": "pyquil:bloqs"}
# The releases of QCross's public records. A record names no version, and its fault may have been mended since.
_RECORDED_RELEASES = {"qiskit": "0.12.0", "cirq": "1.1.0"}

# Each record's folder of OpenQASM files, or None if they were not written.
Exported = Sequence[Path] | None


@dataclass(frozen=True, slots=True)
class Command:
    line: str
    purpose: str
    reproduces: bool


def commands(triage: Triage, position: int, exported: Exported, run_name: str | None = None) -> list[Command]:
    """For one run of a record: by default the one at fault, or else the first follow-up."""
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


def reproducer(triage: Triage, finding: TriageFinding, exported: Exported) -> list[Command]:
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


def _command(purpose: str, *words: str | Path, aside: bool = False) -> Command:
    """A command that is `aside` helps to understand a finding, and is not needed to show it."""
    # A path must not read as a flag.
    safe = (f"./{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word) for word in words)
    return Command(shlex.join(["qdebug", *safe]), purpose, reproduces=not aside)
