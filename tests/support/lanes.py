"""Driving lanes by hand."""

from qdebug.comparison.lanes.paths import call_under_way
from qdebug.runtime.circuit import instructions_of
from qdebug.runtime.trace import events_until


def follow(lockstep, execution):
    """Brings the lanes to where an execution is, and gives their results."""
    state = execution.state
    state.decide_all()
    steps = instructions_of(events_until(state.last_event), state.outcomes)
    return lockstep.follow(steps, execution.qubits, call_under_way(execution.guard))
