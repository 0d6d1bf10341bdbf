"""Which qubits and past choices could be correlated, judged by the gates that joined them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain

from qdebug.runtime.trace import Choice, Collapse, Event, Operation, events_until


class DisjointSets:
    """Union-find. An item that was never joined is a set of its own."""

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


@dataclass(eq=False, repr=False)
class Correlations:
    """Groups of qubits and choices; different groups are certainly independent. A reset starts its qubit afresh."""

    _seen: int = -1
    _sets: DisjointSets = field(default_factory=DisjointSets)
    _wires: dict[int, Hashable] = field(default_factory=dict)

    def copy(self) -> Correlations:
        return Correlations(self._seen, DisjointSets(self._sets.parents.copy()), self._wires.copy())

    def catch_up(self, last: Event | None) -> None:
        wires, join = self._wires, self._sets.join
        for event in events_until(last, self._seen):
            self._seen = event.number
            if not isinstance(event, Operation) or not event.qubits:
                continue
            first, *others = (wires.get(qubit, qubit) for qubit in event.qubits)
            for other in others:
                join(first, other)
            if isinstance(event, Choice):
                join(first, event)
            if isinstance(event, Collapse) and event.is_reset:
                wires[event.qubits[0]] = ("after", event.number)

    def group(self, item: int | Choice) -> Hashable:
        return self._sets.find(self._wires.get(item, item) if isinstance(item, int) else item)


@dataclass(eq=False, repr=False)
class Discards:
    """Finds discarded measurements: nobody has read them, and every qubit of their group has been reset since.

    An engine may collapse those any way it likes, just to free the qubit, so no path forks. If a measurement of such
    a group is wanted after all, that engine has to be rebuilt.
    """

    _wanted: set[Choice] = field(default_factory=set)
    _groups: dict[Hashable, bool] = field(default_factory=dict)

    def copy(self) -> Discards:
        return Discards(self._wanted.copy(), self._groups.copy())

    def is_discarded(
        self, collapse: Collapse, correlations: Correlations, qubits: Iterable[int], decided: Iterable[Choice]
    ) -> bool:
        """`qubits` are all that were ever touched, and `decided` the collapses with a chance outcome."""
        group = correlations.group(collapse)
        if group not in self._groups:
            if any(correlations.group(qubit) == group for qubit in qubits):
                return False
            self._groups[group] = all(correlations.group(other) != group for other in chain(self._wanted, decided))
        return self._groups[group]

    def want(self, collapses: Iterable[Choice], correlations: Correlations) -> bool:
        """Whether any of them belongs to a group that was treated as discarded."""
        revived = False
        for collapse in collapses:
            self._wanted.add(collapse)
            if self._groups and self._groups.get(group := correlations.group(collapse)):
                self._groups[group], revived = False, True
        return revived

    def settle(self, collapse: Choice) -> None:
        self._wanted.discard(collapse)
