"""Awaiting a worker's jobs from the server's event loop."""

from __future__ import annotations

import asyncio
import pickle
import threading
from collections.abc import Callable
from typing import TypeVar, cast

from qdebug.runtime.workers.worker import Worker, WorkerError
from qdebug_lsp.simulation.job import SimulationJob, perform, prepare, too_slow, unpack_result

T = TypeVar("T")
# A job watches its own time. These are for one that is stuck in native code, and has to be killed.
_OVERTIME_FACTOR, _OVERTIME_SECONDS = 1.5, 5.0
_START_SECONDS = 120


class NoResult(Exception):
    """The message says why, for the user."""


class JobQueue:
    """Jobs take turns in one worker process."""

    def __init__(self) -> None:
        self._worker = Worker()
        self._turn = asyncio.Lock()
        self._serving: set[asyncio.Task[bytes]] = set()

    async def run(self, function: Callable[..., T], job: SimulationJob, *arguments: object) -> T:
        """`function(job, *arguments)`. Cancelling this stops the work. Raises `NoResult`."""
        cancelled = threading.Event()
        serving = asyncio.create_task(self._serve(function, job, arguments, cancelled))
        self._serving.add(serving)
        serving.add_done_callback(self._forget)
        try:
            # A cancelled job keeps its turn until the worker is free again.
            result, reason = unpack_result(await asyncio.shield(serving), job.sources)
        except WorkerError as error:
            if error.kind == "timeout":
                raise NoResult(too_slow(job.seconds)) from None
            if error.kind == "crash":
                raise NoResult("the simulation's process ended, perhaps for lack of memory") from None
            raise NoResult(f"qdebug failed with {error.message}") from None
        except (pickle.PickleError, TypeError) as error:
            # A job that cannot travel is our own fault. Unreported, it would leave the file without any verdict.
            raise NoResult(f"qdebug failed with {type(error).__name__}: {error}") from error
        finally:
            cancelled.set()
        if reason:
            raise NoResult(reason)
        return cast(T, result)

    async def close(self) -> None:
        self._worker.close()
        await asyncio.gather(*self._serving, return_exceptions=True)

    def _forget(self, serving: asyncio.Task[bytes]) -> None:
        self._serving.discard(serving)
        if not serving.cancelled():
            serving.exception()  # asyncio would log the failure of a job that nobody waits for any more.

    async def _serve(
        self,
        function: Callable[..., object],
        job: SimulationJob,
        arguments: tuple[object, ...],
        cancelled: threading.Event,
    ) -> bytes:
        async with self._turn:
            if self._worker.pid is None:
                self._worker.stop()
                # The start is never cancelled, or quick typing would kill each new process before it is ready.
                await asyncio.to_thread(self._worker.call, prepare, timeout=_START_SECONDS)
            if cancelled.is_set():
                raise NoResult("it was cancelled")
            timeout = job.seconds * _OVERTIME_FACTOR + _OVERTIME_SECONDS
            return await asyncio.to_thread(
                self._worker.call, perform, function, job, arguments, timeout=timeout, cancelled=cancelled
            )
