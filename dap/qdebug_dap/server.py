"""One connection: reading requests, handing each to its handler, and answering.

A reader thread only cuts the input into messages and queues them. The calling thread does all else, so the
session and the output need no locks. During long work the session calls `_on_progress`, on that same thread, which
takes from the queue what cannot wait: `cancel`, `disconnect` and the end of the input always; and during a motion
every request, to handle it or to answer `notStopped`.
"""

from __future__ import annotations

import json
import time
from collections import deque
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread
from typing import BinaryIO

from qdebug.language.source.diagnostics import InputError, QdebugError, did_you_mean
from qdebug.report.formats.json_output import Json
from qdebug_dap import stops
from qdebug_dap.arguments import IN_A_LAUNCH, Arguments
from qdebug_dap.context import LARGEST_INT, AdapterContext, Handler
from qdebug_dap.requests import breakpoints, evaluation, inspection, lifecycle, stepping
from qdebug_dap.transport import FramingError, Sender, read_content

# Seconds. A motion shorter than this is waited for, and shows no progress.
_PATIENCE = 0.5
_PROGRESS_INTERVAL = 0.25
_ENDING = ("disconnect", "terminate", "restart")
_REFUSED, _INTERNAL = 1, 2
HANDLERS: dict[str, Handler] = {
    **lifecycle.HANDLERS,
    **stepping.HANDLERS,
    **breakpoints.HANDLERS,
    **inspection.HANDLERS,
    **evaluation.HANDLERS,
}

# These do not look at the program's state, so they are served in the middle of a motion too.
_WHILE_RUNNING = frozenset(
    {"pause", "threads", "source", "loadedSources", "qdebug/edited", *breakpoints.HANDLERS} - {"dataBreakpointInfo"}
)


@dataclass(slots=True)
class _IncomingRequest:
    """A request that waits for its turn, or is being handled."""

    seq: int
    command: str
    arguments: object
    cancelled: bool = False


def serve(incoming: BinaryIO, outgoing: BinaryIO) -> str:
    """Serves until the client disconnects or goes. Gives what was wrong with the stream, if anything."""
    return _Connection(incoming, Sender(outgoing)).run()


class _Connection:
    """Serves one client, as the module's docstring describes."""

    def __init__(self, incoming: BinaryIO, sender: Sender) -> None:
        self._incoming, self._sender = incoming, sender
        self._context = AdapterContext(sender, self._on_progress)
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._waiting: deque[_IncomingRequest] = deque()
        self._input_ended, self._problem = False, ""
        self._current: _IncomingRequest | None = None
        self._started = self._reported = 0.0
        self._progress: str | None = None

    def run(self) -> str:
        Thread(target=self._read, name="qdebug-dap reader", daemon=True).start()
        while not self._context.finished and not self._sender.closed:
            if self._waiting:
                self._current, self._started = self._waiting.popleft(), time.monotonic()
                self._handle(self._current)
                self._end_progress()
            elif self._input_ended:
                break
            else:
                self._accept(self._queue.get())
        return self._problem

    def _read(self) -> None:
        try:
            while (content := read_content(self._incoming)) is not None:
                self._queue.put(content)
        except FramingError as error:
            self._problem = str(error)
        except OSError:
            pass
        self._queue.put(None)

    def _accept(self, content: bytes | None) -> None:
        if content is None:
            self._input_ended = True
            return
        try:
            message = json.loads(content)
        except (ValueError, RecursionError):
            message = None
        fields = message if isinstance(message, dict) else {}
        seq, command = fields.get("seq"), fields.get("command")
        if fields.get("type") == "request" and type(seq) is int and 0 <= seq <= LARGEST_INT:
            self._waiting.append(
                _IncomingRequest(seq, command if isinstance(command, str) else "", fields.get("arguments"))
            )
        elif fields.get("type") not in ("response", "event"):
            self._sender.output(f"qdebug-dap ignores a message that is no request: {content[:80]!r}", "stderr")

    def _handle(self, request: _IncomingRequest) -> None:
        """No failure of one request ends the connection."""
        context = self._context
        outer, context.afterwards = context.afterwards, []
        try:
            body = self._dispatch(request)
        except QdebugError as error:
            self._refuse(request, IN_A_LAUNCH.text(error.diagnostics[0].message))
        except Exception as error:
            self._refuse(request, _internal(error), _INTERNAL)
        else:
            self._respond(request, {"success": True, **({} if body is None else {"body": body})})
        try:
            for action in context.afterwards:
                action()
        except Exception as error:
            self._sender.output(_internal(error), "stderr")
            self._sender.event("terminated")
        context.afterwards = outer

    def _dispatch(self, request: _IncomingRequest) -> Json | None:
        if request.cancelled:
            raise InputError("cancelled", "cancelled")
        arguments = Arguments(request.arguments)
        if request.command == "cancel":
            self._cancel(arguments)
            return None
        if request.command not in HANDLERS:
            hint = did_you_mean(request.command, HANDLERS)
            raise InputError("usage", f"qdebug-dap does not know the request `{request.command[:60]}`{hint}")
        if request.command not in _ENDING:
            stops.notice_edits(self._context)
        return HANDLERS[request.command](self._context, arguments)

    def _cancel(self, arguments: Arguments) -> None:
        seq, progress = arguments.optional("requestId", int), arguments.optional("progressId", str)
        for request in self._waiting:
            request.cancelled |= request.seq == seq
        current = self._current
        if (
            current
            and current.command != "cancel"
            and (current.seq == seq or (progress and progress == self._progress))
        ):
            current.cancelled = True
            self._interrupt()

    def _respond(self, request: _IncomingRequest, fields: Json) -> None:
        self._sender.send({"type": "response", "request_seq": request.seq, "command": request.command, **fields})

    def _refuse(self, request: _IncomingRequest, problem: str, number: int = _REFUSED) -> None:
        # The text goes in a variable, since braces in a format would be taken for placeholders.
        error = {"id": number, "format": "{problem}", "variables": {"problem": problem}}
        if "{" not in problem:
            error = {"id": number, "format": problem}
        error["showUser"] = request.command == "launch" or number == _INTERNAL
        message = "cancelled" if request.cancelled else problem
        self._respond(request, {"success": False, "message": message, "body": {"error": error}})

    def _interrupt(self) -> None:
        if self._context.launched:
            self._context.launched.pause()

    def _on_progress(self) -> None:
        try:
            while True:
                self._accept(self._queue.get_nowait())
        except Empty:
            pass
        is_slow = time.monotonic() - self._started > _PATIENCE
        for request in list(self._waiting):
            if request.command in _ENDING:
                break
            if request.command == "cancel" or (self._context.running and request.command in _WHILE_RUNNING):
                self._waiting.remove(request)
                self._handle(request)
                if request.command == "pause":
                    return
            elif self._context.running and is_slow:
                self._waiting.remove(request)
                self._refuse(request, "notStopped")
        ending = self._input_ended or any(request.command in _ENDING for request in self._waiting)
        if self._sender.closed or (ending and is_slow):
            self._interrupt()
        elif is_slow:
            self._report_progress()

    def _report_progress(self) -> None:
        context, now = self._context, time.monotonic()
        if not context.client.fields.get("supportsProgressReporting") or now - self._reported < _PROGRESS_INTERVAL:
            return
        self._reported = now
        message = f"{context.session.position:,} statements" if context.running else "simulating"
        if self._progress is not None:
            self._sender.event("progressUpdate", {"progressId": self._progress, "message": message})
            return
        self._progress = f"qdebug-{now}"
        body = {"progressId": self._progress, "title": "qdebug", "message": message, "cancellable": True}
        self._sender.event("progressStart", body)

    def _end_progress(self) -> None:
        if self._progress is not None:
            self._sender.event("progressEnd", {"progressId": self._progress})
            self._progress = None


def _internal(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "the machine ran out of memory; lower `maxMemory` in the launch's `limits` to stop sooner"
    return f"this is a fault in qdebug: {type(error).__name__}: {error}"
