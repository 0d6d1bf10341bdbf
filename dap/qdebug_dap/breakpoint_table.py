"""The client's breakpoints. They may be set before there is a session, and they outlive a restart."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count

from qdebug.checks.assertions.verdicts import Verdict
from qdebug.language.source.diagnostics import QdebugError
from qdebug.session.breakpoints import Breakpoint, Request
from qdebug.session.session import Session

# A request may need the program's text, to convert its column.
Wish = Callable[[Session], Request]


@dataclass(slots=True)
class BreakpointEntry:
    """With neither `bound` nor `problem`, it is waiting for a program."""

    id: int
    wish: Wish
    bound: Breakpoint | None = None
    problem: str = ""

    def bind(self, session: Session) -> None:
        try:
            self.bound, self.problem = session.add_breakpoint(self.wish(session)), ""
        except QdebugError as error:
            self.bound, self.problem = None, error.diagnostics[0].message


@dataclass
class BreakpointTable:
    """Each request replaces a whole group: those of one file, the function breakpoints or the data breakpoints."""

    stop_on: frozenset[Verdict] = frozenset({"fail"})
    # The lines of the line breakpoints, by file, for choosing among a script's circuits.
    lines: dict[str, list[int]] = field(default_factory=dict)
    _groups: dict[Hashable, list[BreakpointEntry]] = field(default_factory=dict)
    _ids: count[int] = field(default_factory=lambda: count(1))

    @property
    def entries(self) -> list[BreakpointEntry]:
        return [entry for group in self._groups.values() for entry in group]

    def replace(self, group: Hashable, wishes: Iterable[Wish], session: Session | None) -> list[BreakpointEntry]:
        old, self._groups[group] = (
            self._groups.get(group, []),
            [BreakpointEntry(next(self._ids), wish) for wish in wishes],
        )
        if session:
            for bound in (entry.bound for entry in old if entry.bound):
                session.remove_breakpoint(bound.id)
            for entry in self._groups[group]:
                entry.bind(session)
        return self._groups[group]

    def bind_all(self, session: Session) -> None:
        session.stop_on = self.stop_on
        for entry in self.entries:
            entry.bind(session)

    def fired(self, ids: Iterable[int]) -> list[BreakpointEntry]:
        """By the session's ids."""
        return [entry for entry in self.entries if entry.bound and entry.bound.id in ids]
