"""Which programs a command works on: the files of its arguments, and one circuit of a script."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qdebug.checks.results import CheckResult
from qdebug.cli.output import emit, emit_diagnostics
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import QdebugError
from qdebug.report.formats.text import printable
from qdebug.sdks.loading.loader import display_name, expand

if TYPE_CHECKING:
    from qdebug.sdks.scripts.results import ScriptCircuit, ScriptRun


def for_each_file(arguments: Sequence[str], work: Callable[[str], CheckResult]) -> Iterator[CheckResult]:
    """Does the work on each file once, in order. An error that stops it becomes that file's result."""
    seen: set[str] = set()
    for argument in arguments:
        try:
            files = expand(argument)
        except QdebugError as error:
            yield _failed(argument, error)
            continue
        for file in (file for file in files if file not in seen):
            seen.add(file)
            try:
                yield work(file)
            except QdebugError as error:
                yield _failed(file, error)


def _failed(argument: str, error: QdebugError) -> CheckResult:
    result = CheckResult(display_name(argument))
    result.add_error(error)
    return result


def chosen_program(run: ScriptRun, breakpoints: Sequence[tuple[str | None, int]]) -> Program:
    """The one circuit of a script to work on. Where several circuits could be meant, a user at a terminal is asked."""
    from qdebug.sdks.scripts.results import AmbiguousCircuit

    # A script that was stopped is reported here, since not every command shows a program's warnings.
    emit_diagnostics(run.warnings() if run.circuits else [])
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
