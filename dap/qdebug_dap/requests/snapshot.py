"""`qdebug/snapshot`: all that a state panel draws at one stop, bounded in size."""

from __future__ import annotations

from qdebug.report.debugger.snapshot import Extent, snapshot
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import AdapterContext, Handler
from qdebug_dap.transport import Json

_MOST_GATES, _MOST_AMPLITUDES, _MOST_QUBITS, _MOST_EDGES = 500, 256, 512, 4096


def _snapshot(context: AdapterContext, arguments: Arguments) -> Json:
    extent = Extent(
        before=arguments.count("before", 30, _MOST_GATES),
        after=arguments.count("after", 30, _MOST_GATES),
        amplitudes=arguments.count("amplitudes", 16, _MOST_AMPLITUDES),
        qubit_start=arguments.count("qubitStart", 0),
        qubit_count=arguments.count("qubitCount", 32, _MOST_QUBITS),
        edges=arguments.count("edges", 1024, _MOST_EDGES),
        skipped=arguments.flag("skipped"),
        frame=arguments.frame,
    )
    return snapshot(context.session, extent, context.coordinates.extent, context.replayed)


HANDLERS: dict[str, Handler] = {"qdebug/snapshot": _snapshot}
