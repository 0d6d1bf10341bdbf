"""The server with all its handlers."""

from __future__ import annotations

from qdebug_lsp.protocol import lifecycle, mending, reading, running, writing
from qdebug_lsp.protocol.context import Context


class Server(Context):
    def __init__(self) -> None:
        super().__init__()
        for family in (lifecycle, writing, reading, mending, running):
            for method, options, handler in family.handlers:
                self.feature(method, options)(handler)
