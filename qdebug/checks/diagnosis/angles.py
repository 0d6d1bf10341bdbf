"""Rounded angles, which leave a tiny chance of an outcome that was meant to be impossible."""

from __future__ import annotations

from qdebug.checks.diagnosis.cause import Cause
from qdebug.checks.diagnosis.cone import Cone
from qdebug.language.gates.pi import pi_fractions
from qdebug.runtime.history import History
from qdebug.runtime.trace import GateEvent

# An angle that is off by the first is rounded, and one that is off by less than the second is as exact as can be.
_NEAR, _EXACT = 1e-3, 1e-12
_DENOMINATORS = (1, 2, 4)
_MOST_CAUSES = 3


def rounded_angles(history: History, cone: Cone) -> list[Cause]:
    """Only where the failing path has an outcome that is rare enough for such angles to explain it."""
    rarest = min((outcome.probability for _, outcome in history.chance_outcomes), default=1.0)
    if rarest > _NEAR**2:
        return []
    found = {}
    for event in cone.events:
        if not isinstance(event, GateEvent):
            continue
        for angle in event.gate.unitary.parameters:
            meant = next(pi_fractions(angle, _DENOMINATORS, _NEAR), None)
            if meant and meant.numerator and (gap := abs(angle - meant.radians)) > _EXACT:
                message = f"its angle is {gap:.2g} from {meant.text()}, and is taken as exact: write `{meant.text()}`"
                found[event.statement] = Cause("rounded-angle", event.statement.span, [], f"{message} if you mean that")
    return list(found.values())[:_MOST_CAUSES]
