"""The server's handle on one worker process."""

from __future__ import annotations

import asyncio
import os
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from qdebug_lsp.simulation.job import LENGTH, Job, framed, too_slow, unpack_result

T = TypeVar("T")
# A job watches its own time. These are for one that is stuck in native code, and has to be killed.
_OVERTIME_FACTOR, _OVERTIME_SECONDS, _SECONDS_TO_STOP = 1.5, 5.0, 0.5
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class NoResult(Exception):
    """The message says why, for the user."""


class Worker:
    """The process starts with the first job, and again after it was killed. Jobs take turns."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._turn = asyncio.Lock()
        self._serving: set[asyncio.Task[Any]] = set()

    async def run(self, function: Callable[..., T], job: Job, *arguments: object) -> T:
        """`function(job, *arguments)`. Cancelling this stops the work. Raises `NoResult`."""
        abandoned = asyncio.Event()
        serving = asyncio.create_task(self._serve(pickle.dumps((function, job, arguments)), job, abandoned))
        self._serving.add(serving)
        serving.add_done_callback(self._serving.discard)
        try:
            result, reason = await asyncio.shield(serving)
        finally:
            abandoned.set()
        if reason:
            raise NoResult(reason)
        return cast(T, result)

    async def close(self) -> None:
        for serving in self._serving:
            serving.cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)
        await self._kill()

    async def _kill(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate(b"")

    async def _serve(self, request: bytes, job: Job, abandoned: asyncio.Event) -> tuple[object, str | None]:
        async with self._turn:
            try:
                process = await self._started()
                reply = None if abandoned.is_set() else await self._exchange(process, request, job, abandoned)
            except (OSError, EOFError):
                await self._kill()
                return None, "the simulation's process ended, perhaps for lack of memory"
            return (None, too_slow(job.seconds)) if reply is None else unpack_result(reply, job.sources)

    async def _exchange(self, process: Process, request: bytes, job: Job, abandoned: asyncio.Event) -> bytes | None:
        assert process.stdin
        process.stdin.write(framed(request))
        reply, given_up = asyncio.create_task(_receive(process)), asyncio.create_task(abandoned.wait())
        try:
            patience = job.seconds * _OVERTIME_FACTOR + _OVERTIME_SECONDS
            await asyncio.wait((reply, given_up), timeout=patience, return_when=asyncio.FIRST_COMPLETED)
            if reply.done():
                return reply.result()
            process.stdin.write(framed(b""))
            await asyncio.wait_for(reply, _SECONDS_TO_STOP)
        except TimeoutError:
            await self._kill()
        finally:
            reply.cancel()
            given_up.cancel()
        return None

    async def _started(self) -> Process:
        if self._process is None or self._process.returncode is not None:
            # -P keeps the current folder, which may be the workspace, off the module path.
            command = sys.executable, "-P", "-m", "qdebug_lsp.simulation.child"
            self._process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, env=os.environ | _ONE_THREAD
            )
            await _receive(self._process)
        return self._process


async def _receive(process: Process) -> bytes:
    assert process.stdout
    return await process.stdout.readexactly(LENGTH.unpack(await process.stdout.readexactly(LENGTH.size))[0])
