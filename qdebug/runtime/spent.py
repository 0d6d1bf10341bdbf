"""Measurements that no longer matter to the state, because every qubit linked with them has been reset since."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain

from qdebug.runtime.links import Links
from qdebug.runtime.trace import Collapse


@dataclass(slots=True)
class Spent:
    """An engine may collapse a spent measurement any way it likes, just to free the qubit, so that no path forks.

    If a measurement of its group is wanted after all, that engine has to be rebuilt.
    """

    _wanted: set[Collapse] = field(default_factory=set)
    _groups: dict[Hashable, bool] = field(default_factory=dict)

    def copy(self) -> Spent:
        return Spent(self._wanted.copy(), self._groups.copy())

    def is_spent(self, collapse: Collapse, links: Links, qubits: Iterable[int], decided: Iterable[Collapse]) -> bool:
        """`qubits` are all that were ever touched, and `decided` the collapses with a chance outcome."""
        group = links.group(collapse)
        if group not in self._groups:
            if any(links.group(qubit) == group for qubit in qubits):
                return False
            self._groups[group] = all(links.group(other) != group for other in chain(self._wanted, decided))
        return self._groups[group]

    def want(self, collapses: Iterable[Collapse], links: Links) -> bool:
        """Whether any of them belongs to a group that was treated as spent."""
        revived = False
        for collapse in collapses:
            self._wanted.add(collapse)
            if self._groups and self._groups.get(group := links.group(collapse)):
                self._groups[group], revived = False, True
        return revived

    def settle(self, collapse: Collapse) -> None:
        self._wanted.discard(collapse)
