"""Writes a record's programs as OpenQASM, for `compare` and the debugger."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from qdebug.campaigns.triage import hypotheses
from qdebug.campaigns.triage.circuits import RecordedCircuit, RecordedGate, side_by_side
from qdebug.campaigns.triage.discovery import Entry, load
from qdebug.campaigns.triage.records import RecordedRun, read_record
from qdebug.campaigns.triage.results import RecordResult
from qdebug.language.gates.gate import power_words
from qdebug.language.source.files import make_folder, write_atomically
from qdebug.language.source.prose import call_text
from qdebug.sdks.writing.writer import comment_text


def folder_name(record_id: str) -> str:
    return re.sub(r"[^\w-]", "_", record_id)


def program_path(folder: Path, run: str, variant: Literal["suspect", "unbound"] | None = None) -> Path:
    return folder / (f"{run}.{variant}.qasm" if variant else f"{run}.qasm")


def export_records(entries: Sequence[Entry], results: Sequence[RecordResult], top: Path) -> list[Path]:
    """Writes the records, and gives their folders. A run with an explanation is also written with that change made."""
    folders: dict[Path, None] = {}
    for entry, result in zip(entries, results, strict=True):
        folder, copies = top / folder_name(entry.id), 1
        while folder in folders:
            folder = top / f"{folder_name(entry.id)}-{(copies := copies + 1)}"
        folders[folder] = None
        if any(run.exportable for run in result.runs):
            _export(entry, result, folder)
    return list(folders)


def _export(entry: Entry, result: RecordResult, folder: Path) -> None:
    make_folder(folder)
    explanations = {run.name: run.explanations[0] for run in result.runs if run.explanations}
    for run in read_record(load(entry)).runs.values():
        if run.circuits:
            write_atomically(program_path(folder, run.name), _to_qasm(run, run.circuits))
            if best := explanations.get(run.name):
                changed = _to_qasm(run, hypotheses.apply(best, run.circuits), f"Changed to have {best.description}.")
                write_atomically(program_path(folder, run.name, "suspect"), changed)
            if best and best.inputs:
                unbound = _to_qasm(run, run.circuits, "Its suspect parameters are left to be bound.", best.inputs)
                write_atomically(program_path(folder, run.name, "unbound"), unbound)


def _to_qasm(
    run: RecordedRun, circuits: Sequence[RecordedCircuit], note: str = "", inputs: Mapping[str, float] | None = None
) -> str:
    """The circuits of a run as one program. Each gate's comment gives its line in the Python program."""
    circuit, name = side_by_side(circuits), Path(run.path).name
    notes = [f"The circuit of {run.path}", note]
    if len(circuits) > 1:
        notes.append(f"Its partitions, of {' and '.join(str(each.width) for each in circuits)} qubits, stand in turn.")
    lines = [*(f"// {comment_text(text)}" for text in notes if text), "OPENQASM 3.0;", 'include "stdgates.inc";']
    lines += (f"input float {each};  // {value!r}" for each, value in (inputs or {}).items())
    lines.append(f"qubit[{max(1, circuit.width)}] q;")
    if circuit.readout:
        lines.append(f"bit[{len(circuit.readout)}] c;")
    for step in circuit.steps:
        origin = comment_text(f"{name}:{step.line}: {run.place(step.line).text}")
        lines.append(f"{_statement(step, inputs or {})}  // {origin}")
    lines += (f"c[{bit}] = measure q[{qubit}];" for bit, qubit in enumerate(circuit.readout) if qubit is not None)
    return "\n".join(lines) + "\n"


def _statement(step: RecordedGate, inputs: Mapping[str, float]) -> str:
    spec, parameters, power = step.standard()
    modifiers = [] if power == 1 else power_words([power], repr)
    names = [step.input_name(k) for k in range(len(parameters))]
    words = [name if inputs.get(name) == value else repr(value) for name, value in zip(names, parameters, strict=True)]
    return call_text(modifiers, spec.name, words, map("q[{}]".format, step.qubits)) + ";"
