"""Run-time errors on any path of a program whose outcomes can stay symbols."""

from __future__ import annotations

from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import LimitError, QdebugError
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer
from qdebug.runtime.options import Options
from qdebug.runtime.symbolic.execution import SymbolicExecution
from qdebug.runtime.symbolic.forecast import budgeted_frame


def is_doubtful(error: QdebugError) -> bool:
    """Whether ordinary paths might not meet it. A value of the wrong type may only be one that has no symbolic form."""
    return isinstance(error, LimitError) or error.diagnostics[0].code == "type-mismatch"


def errors_under_symbols(program: Program, options: Options) -> list[QdebugError] | None:
    """Follows every fork to the end. None if that does not settle it."""
    explorer = Explorer(program, options, SymbolicExecution(program, options, budgeted_frame(options, is_quick=False)))
    explorer.stops_at_error = explorer.stops_at_sampling = True
    explorer.explore()
    if explorer.errors:
        return None if any(map(is_doubtful, explorer.errors)) else explorer.errors
    return [] if explorer.covered >= 1 - NEGLIGIBLE else None
