"""Interaction analysis: targets that no chain of gates connects cannot be entangled."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from qdebug.checks.diagnosis.cause import Cause, place_of
from qdebug.checks.diagnosis.cone import Cone
from qdebug.language.source.text import Span
from qdebug.runtime.history import History
from qdebug.runtime.state.correlations import DisjointSets
from qdebug.runtime.trace import Collapse, GateEvent

# A qubit, and the measurement or reset after which it started afresh.
Wire = tuple[int, Collapse | None]


def _linked_wires(history: History) -> tuple[DisjointSets, dict[int, Wire]]:
    """The sets of wires that gates joined, and the current wire of collapsed qubits.

    An old wire stays in its set, since it still links the others (entanglement swapping).
    """
    linked = DisjointSets()
    current: dict[int, Wire] = {}
    for event in history.events():
        if isinstance(event, Collapse):
            current[event.qubits[0]] = (event.qubits[0], event)
        elif isinstance(event, GateEvent) and len(event.qubits) > 1:
            *others, last = (current.get(qubit, (qubit, None)) for qubit in event.qubits)
            for other in others:
                linked.join(other, last)
    return linked, current


def missing_interactions(history: History, targets: Sequence[int], cone: Cone, assertion: Span) -> list[Cause]:
    """One cause for each unconnected group of targets; a group larger than all others is taken to be right."""
    linked, current = _linked_wires(history)
    wires = {qubit: current.get(qubit, (qubit, None)) for qubit in targets}
    by_component: dict[Hashable, list[int]] = {}
    for qubit, wire in wires.items():
        by_component.setdefault(linked.find(wire), []).append(qubit)
    groups = sorted(by_component.values(), key=len)
    if len(groups) == 1:
        return []
    main = set(groups.pop()) if len(groups[-1]) > len(groups[-2]) else set()
    controlled = (e for e in reversed(cone.events) if isinstance(e, GateEvent) and e.own_condition)
    suspect = next((event for event in controlled if main.intersection(event.qubits)), None)
    causes = []
    for group in groups:
        others = "others" if len(targets) > len(group) + 1 else "other"
        message = f"no gate connects {history.qubits.names(group)} with the {others}"
        collapse = wires[group[0]][1]
        if len(group) == 1 and collapse and collapse.parents:
            verb = "reset" if collapse.is_reset else "measured"
            message += f" after it is {verb} at {place_of(collapse.statement.span, assertion)}"
        elif suspect and len(group) == 1 and len(suspect.qubits) > 2:
            message += f": is a control missing at {place_of(suspect.statement.span, assertion)}?"
        else:
            message += ": is a gate missing, or on the wrong qubit?"
        causes.append(Cause("missing-interaction", assertion, [history.qubits.name(q) for q in group], message))
    return causes
