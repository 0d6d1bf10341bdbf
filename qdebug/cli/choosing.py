"""The one circuit of a script that a command works on. At a terminal, the user is asked where that is open."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from qdebug.cli.output import emit
from qdebug.language.program.program import Program
from qdebug.report.formats.text import printable, render_diagnostics
from qdebug.sdks.scripts.results import AmbiguousCircuit, ScriptCircuit, ScriptRun


def program_of(run: ScriptRun, breakpoints: Sequence[tuple[str | None, int]]) -> Program:
    """That the script was stopped is said here, since not every command shows a program's warnings."""
    for block in render_diagnostics(run.warnings() if run.circuits else []):
        emit(block, err=True)
    try:
        circuit = run.only_circuit([(Path(file or run.source.name), line) for file, line in breakpoints])
    except AmbiguousCircuit as choice:
        if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
            raise
        circuit = _asked(run, choice.circuits)
    program = run.only_program(circuit)
    program.warnings = [warning for warning in program.warnings if warning not in run.warnings()]
    return program


def _asked(run: ScriptRun, circuits: list[ScriptCircuit]) -> ScriptCircuit:
    by_name = {circuit.name: circuit for circuit in circuits}
    width = max(map(len, by_name))
    rows = [f"  {name:{width}}  {circuit.description(run.source)}" for name, circuit in by_name.items()]
    emit("\n".join(map(printable, [f"{run.source.name} makes several circuits:", *rows])), err=True)
    names = click.Choice(list(by_name))
    return by_name[click.prompt("Which one", circuits[-1].name, type=names, show_choices=False, err=True)]
