"""Driving lanes by hand."""

from qdebug.comparison.steps import steps_of
from qdebug.runtime.trace import events_until


def follow(lockstep, execution):
    """Brings the lanes to where an execution is, and gives their results."""
    state = execution.state
    state.decide_all()
    return lockstep.follow(steps_of(events_until(state.last_event), state.outcomes), execution.qubits)
