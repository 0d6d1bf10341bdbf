"""Foreseeing that a table of terms will be too large, or will take too long."""

from __future__ import annotations

from collections.abc import Iterable

from qdebug.engines.auto.history import Event
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine
from qdebug.language.gates.gate import Gate
from qdebug.language.source.limits import Limits

# The pace is judged only after this share of the limit, and only over so many gates.
_OBSERVED_SHARE, _OBSERVED_GATES = 1 / 100, 500
# A table runs a Toffoli that is spelled out in `h` and `t` as one gate, and so never sees its superposition.
_FUSED_QUBITS = 3


def least_doublings(events: Iterable[Event], used: set[int], doublings: int) -> int:
    """At some point a table has 2 to this power terms. It starts with as many `doublings`, on the `used` qubits.

    A gate that puts a fresh qubit into superposition doubles them, and no gate on one target more than halves them.
    """
    most = doublings
    for event in events:
        if not isinstance(event, Gate):
            doublings = doublings if event.is_certain else 0
            continue
        if event.unitary.images is None:
            is_fresh = len(event.qubits) == 1 and event.targets[0] not in used
            if is_fresh and abs(event.unitary.matrix).min() > IMPOSSIBLE:
                doublings += 1
                most = max(most, doublings)
            else:
                doublings = max(0, doublings - len(event.targets))
        elif len(event.qubits) == 1:
            continue
        used.update(event.targets)
    return max(0, most - _FUSED_QUBITS)


class TooSlow(BeyondEngine):
    """The state fits, so no other engine is tried: each has a far lower limit on its work."""


class Pace:
    """Refuses a run of gates whose tables, at the pace of its first gates, would pass `max_work`."""

    def __init__(self, gates: int, limits: Limits) -> None:
        self._gates, self._limits = gates, limits
        self.done = self._work = 0

    def spend(self, work: int) -> None:
        self._work += work
        limit = self._limits.max_work
        if self._work > limit * _OBSERVED_SHARE and _OBSERVED_GATES <= self.done < self._gates:
            forecast = self._work * (self._gates - self.done) // self.done
            if forecast > limit:
                rough = round(forecast, 2 - len(str(forecast)))
                what = f"these {self._gates:,} gates would take some {rough:,} steps on a sparse state"
                raise TooSlow("max-work", str(self._limits.exceeded("max_work", what)))
