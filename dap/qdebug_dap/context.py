"""What the handlers of one connection share: the session, the client's breakpoints and its variables' handles."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count

from qdebug.checks.assertions.verdicts import Verdict
from qdebug.language.source.diagnostics import InputError, QdebugError
from qdebug.language.source.text import Span
from qdebug.report.formats.json_output import Json
from qdebug.session.breakpoints import Breakpoint, Request
from qdebug.session.frames import GLOBAL
from qdebug.session.session import Session
from qdebug_dap.arguments import Arguments
from qdebug_dap.coordinates import Coordinates
from qdebug_dap.transport import Sender

# A request is made only once there is a session, since converting its column needs the program's text.
RequestMaker = Callable[[Session], Request]
LARGEST_INT = 2**31 - 1
THREAD = 1


@dataclass(slots=True)
class BreakpointEntry:
    """One of the client's breakpoints. With neither `bound` nor `problem`, it is waiting for a program."""

    id: int
    make_request: RequestMaker
    bound: Breakpoint | None = None
    problem: str = ""

    def bind(self, session: Session) -> None:
        try:
            self.bound, self.problem = session.add_breakpoint(self.make_request(session)), ""
        except QdebugError as error:
            self.bound, self.problem = None, error.diagnostics[0].message


@dataclass
class BreakpointTable:
    """The client's breakpoints. They may be set before there is a session, and they outlive a restart.

    Each request replaces a whole group: those of one file, the function breakpoints or the data breakpoints.
    """

    stop_on: frozenset[Verdict] = frozenset({"fail"})
    # The lines of the line breakpoints, by file, for choosing among a script's circuits.
    lines: dict[str, list[int]] = field(default_factory=dict)
    _groups: dict[Hashable, list[BreakpointEntry]] = field(default_factory=dict)
    _ids: count[int] = field(default_factory=lambda: count(1))

    @property
    def entries(self) -> list[BreakpointEntry]:
        return [entry for group in self._groups.values() for entry in group]

    def replace(
        self, group: Hashable, makers: Iterable[RequestMaker], session: Session | None
    ) -> list[BreakpointEntry]:
        old = self._groups.get(group, [])
        self._groups[group] = [BreakpointEntry(next(self._ids), make_request) for make_request in makers]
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
        """The entries that have these ids in the session."""
        return [entry for entry in self.entries if entry.bound and entry.bound.id in ids]


@dataclass(frozen=True, slots=True)
class Fields:
    """A few named children. `frame` is where their names can be evaluated."""

    children: Callable[[], list[Json]]
    frame: int = 0


@dataclass(frozen=True, slots=True)
class Items:
    """Any number of numbered children: those from `start` up to `stop`. `label` names a range of them."""

    start: int
    stop: int
    children: Callable[[range], list[Json]]
    label: Callable[[int, int], str]
    frame: int = 0


class Handles:
    """The numbers by which a client asks for a variable's children. They last until the program moves."""

    def __init__(self) -> None:
        self._containers: dict[int, Fields | Items] = {}
        self._last = 0

    def add(self, container: Fields | Items) -> int:
        """Numbers are not reused, so that a stale one is an error rather than some other variable."""
        self._last = self._last % LARGEST_INT + 1
        self._containers[self._last] = container
        return self._last

    def get(self, reference: int) -> Fields | Items:
        if reference not in self._containers:
            raise InputError("usage", f"the variables reference {reference} has expired, or never existed")
        return self._containers[reference]

    def expire(self) -> None:
        self._containers.clear()


@dataclass
class AdapterContext:
    """The state of one connection. `client` and `launch` are the arguments of `initialize` and `launch`.

    A handler leaves in `afterwards` what must follow its response: an event, or a whole motion.
    `on_progress` is the server's, for the session to call during long work. `start` sets the launched program
    off, and `replayed` is the assertion whose failure chose this run's outcomes.
    """

    sender: Sender
    on_progress: Callable[[], None]
    client: Arguments = field(default_factory=lambda: Arguments(None))
    launch: Arguments = field(default_factory=lambda: Arguments(None))
    coordinates: Coordinates = field(default_factory=Coordinates)
    handles: Handles = field(default_factory=Handles)
    breakpoints: BreakpointTable = field(default_factory=BreakpointTable)
    afterwards: list[Callable[[], None]] = field(default_factory=list)
    launched: Session | None = None
    start: Callable[[], None] | None = None
    # Takes the name of the circuit that the user has chosen, while the launch waits for that.
    choose: Callable[[str], None] | None = None
    replayed: Span | None = None
    configured: bool = False
    running: bool = False
    dimmed: bool = False
    finished: bool = False

    @property
    def session(self) -> Session:
        if self.launched is None:
            raise InputError("usage", "no program is launched")
        return self.launched

    def adopt(self, session: Session) -> None:
        self.launched, self.replayed = session, None
        self.breakpoints.bind_all(session)

    def frame_for(self, arguments: Arguments, text: str) -> int:
        """The frame in which to evaluate `text`.

        Without a `frameId` it is the global scope, unless the text uses a name that only the innermost frame has.
        """
        if arguments.optional("frameId", int) is not None:
            return arguments.frame
        inner, outer = (self.session.completions("", frame).items() for frame in (0, GLOBAL))
        only_local = {name for name, _ in inner - outer}
        return GLOBAL if only_local.isdisjoint(re.findall(r"\w+", text)) else 0


Handler = Callable[[AdapterContext, Arguments], Json | None]
