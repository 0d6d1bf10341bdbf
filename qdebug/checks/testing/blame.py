"""The diagnosis of a failed expectation about outcomes: the analyses of an assertion, on the bits that it names."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from qdebug.checks.diagnosis.cone import cone_of_influence
from qdebug.checks.diagnosis.controls import ControlRecord
from qdebug.checks.results import Hit
from qdebug.checks.testing.outcomes import BitName
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import LimitError
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Event


def add_diagnoses(program: Program, options: Options, failures: Sequence[tuple[Hit, Sequence[BitName]]]) -> None:
    """Along the likeliest path. Where that is beyond the engines, the failures stand without one."""
    with suppress(LimitError):
        run = Execution(program, options).finish_on_likeliest_path()
        history = run.history
        for hit, bits in failures:
            writers = _writers(run, bits)
            cone = cone_of_influence(history, [] if writers else list(run.state.touched), writers)
            hit.causes = ControlRecord.of(history, [cone], options).causes(history, cone)
            hit.cone, hit.included_cone = cone.lines_from(program.source)


def _writers(run: Execution, bits: Sequence[BitName]) -> list[Event]:
    """The events that last set these bits, or all bits if none has a name."""
    if not run.has_measured:
        return []
    named = [bit for bit in bits if bit.name is not None]
    found: list[Event] = []
    for name, variable in run.global_variables.items():
        wanted = {bit.index for bit in named if bit.name == name} if named else {None}
        if variable.type.kind == "bit" and wanted:
            found += [event for index, event in (variable.bit_writers or {}).items() if wanted & {index, None}]
            if variable.writer:
                found.append(variable.writer)
    return found
