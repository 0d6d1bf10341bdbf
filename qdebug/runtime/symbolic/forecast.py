"""When symbols are worth trying, and how much the try may cost."""

from __future__ import annotations

from itertools import islice

from qdebug.engines.frame.state import FramedState
from qdebug.engines.stabilizer.clifford import is_clifford
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Event, GateEvent, events_backwards

_FEW_OTHER_GATES = 64
# The most axes of a dense part, and the most amplitudes that all work may touch.
_QUICK, _FULL = (12, 2e6), (24, 2e8)


def is_nearly_clifford(last: Event | None, is_strict: bool = False) -> bool:
    """Of the trace so far. If it `is_strict`, it allows no other gate."""
    gates = (event.gate for event in events_backwards(last) if isinstance(event, GateEvent) and event.qubits)
    others = (gate for gate in gates if not is_clifford(gate))
    return next(islice(others, 0 if is_strict else _FEW_OTHER_GATES, None), None) is None


def budgeted_frame(options: Options, is_quick: bool) -> FramedState:
    return FramedState(options.context, *(_QUICK if is_quick else _FULL))
