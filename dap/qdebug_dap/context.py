"""What the handlers of one connection share."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span
from qdebug.session.frames import GLOBAL
from qdebug.session.session import Session
from qdebug_dap.arguments import Arguments
from qdebug_dap.breakpoint_table import BreakpointTable
from qdebug_dap.coordinates import Coordinates
from qdebug_dap.handles import Handles
from qdebug_dap.transport import Json, Sender

THREAD = 1


@dataclass
class AdapterContext:
    """`client` and `launch` are the arguments of `initialize` and `launch`.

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
        """Without a `frameId`, the global scope; but the innermost frame for text with a name that only it has."""
        if arguments.optional("frameId", int) is not None:
            return arguments.frame
        inner, outer = (self.session.completions("", frame).items() for frame in (0, GLOBAL))
        only_local = {name for name, _ in inner - outer}
        return GLOBAL if only_local.isdisjoint(re.findall(r"\w+", text)) else 0


Handler = Callable[[AdapterContext, Arguments], Json | None]
