"""Which qubits and past measurements could be correlated, judged by the gates that joined them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from qdebug.runtime.trace import Collapse, Event, Operation, events_until


class DisjointSets:
    def __init__(self, parents: dict[Hashable, Hashable] | None = None) -> None:
        self.parents = parents or {}

    def find(self, item: Hashable) -> Hashable:
        parents, root = self.parents, item
        while root in parents:
            root = parents[root]
        while item != root:
            parents[item], item = root, parents[item]
        return root

    def join(self, first: Hashable, second: Hashable) -> None:
        first, second = self.find(first), self.find(second)
        if first != second:
            self.parents[second] = first


@dataclass(slots=True)
class Links:
    """Things in different groups are certainly independent. A reset gives its qubit a fresh start."""

    _seen: int = -1
    _sets: DisjointSets = field(default_factory=DisjointSets)
    _wires: dict[int, Hashable] = field(default_factory=dict)

    def copy(self) -> Links:
        return Links(self._seen, DisjointSets(self._sets.parents.copy()), self._wires.copy())

    def catch_up(self, last: Event | None) -> None:
        wires, join = self._wires, self._sets.join
        for event in events_until(last, self._seen):
            self._seen = event.number
            if not isinstance(event, Operation) or not event.qubits:
                continue
            first, *others = (wires.get(qubit, qubit) for qubit in event.qubits)
            for other in others:
                join(first, other)
            if isinstance(event, Collapse):
                join(first, event)
                if event.is_reset:
                    wires[event.qubits[0]] = ("after", event.number)

    def group(self, item: int | Collapse) -> Hashable:
        return self._sets.find(self._wires.get(item, item) if isinstance(item, int) else item)
