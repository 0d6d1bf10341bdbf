"""The diagnosis of a failed expectation: the same analyses as for an assertion, on the bits or qubits it names."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from qdebug.checks.diagnosis.cone import cone_of_influence
from qdebug.checks.diagnosis.controls import ControlRecord
from qdebug.checks.diagnosis.interaction import missing_interactions
from qdebug.checks.testing.model import Expectation
from qdebug.checks.testing.results import Checked
from qdebug.checks.testing.structure import parts_of
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import LimitError
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Event, GateEvent, events_backwards


def add_diagnoses(program: Program, options: Options, failures: Sequence[tuple[Expectation, Checked]]) -> None:
    """Along the likeliest path. Where that is beyond the engines, the failures stand without one."""
    with suppress(LimitError):
        run = Execution(program, options).finish_on_likeliest_path()
        for expectation, checked in failures:
            _diagnose(run, expectation, checked)


def _diagnose(run: Execution, expectation: Expectation, checked: Checked) -> None:
    history = run.history
    if expectation.parts:
        last_gate = next((event for event in events_backwards(history.last) if isinstance(event, GateEvent)), None)
        history = replace(history, last=last_gate)
        targets = [qubit for part in parts_of(run, expectation) for qubit in part]
        cone = cone_of_influence(history, targets)
        checked.causes += missing_interactions(history, targets, cone, expectation.span)
    else:
        writers = _writers(run, expectation)
        cone = cone_of_influence(history, [] if writers else list(run.state.touched), writers)
    checked.causes += ControlRecord.of(history, [cone], run.options).causes(history, cone)
    checked.cone, checked.included_cone = cone.lines_from(run.program.source)


def _writers(run: Execution, expectation: Expectation) -> list[Event]:
    """The events that last set the bits which an expectation names, or all bits if it names none."""
    named = [bit for bit in expectation.bits if bit.name is not None]
    found: list[Event] = []
    for name, variable in run.global_variables.items():
        wanted = {bit.index for bit in named if bit.name == name} if named else {None}
        if variable.type.kind == "bit" and wanted:
            found += [e for index, e in (variable.bit_writers or {}).items() if wanted & {index, None}]
            found += [variable.writer] if variable.writer else []
    return found if run.has_measured else []
