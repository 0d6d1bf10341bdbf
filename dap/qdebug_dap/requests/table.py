"""Every request that has a handler."""

from __future__ import annotations

from qdebug_dap.context import Handler
from qdebug_dap.requests import breakpoints, disassembly, evaluation, inspection, lifecycle, snapshot, stepping

HANDLERS: dict[str, Handler] = {
    **lifecycle.HANDLERS,
    **stepping.HANDLERS,
    **breakpoints.HANDLERS,
    **inspection.HANDLERS,
    **evaluation.HANDLERS,
    **disassembly.HANDLERS,
    **snapshot.HANDLERS,
}

# These do not look at the program's state, so they are served in the middle of a motion too.
WHILE_RUNNING = frozenset(
    {"pause", "threads", "source", "loadedSources", "qdebug/edited", *breakpoints.HANDLERS} - {"dataBreakpointInfo"}
)
