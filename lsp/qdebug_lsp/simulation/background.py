"""Starts and stops simulations, and awaits them from the server's event loop.

A result belongs to one reading of the text, so it is never shown on another.
"""

from __future__ import annotations

import asyncio
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from qdebug.language.source.diagnostics import Diagnostic
from qdebug.runtime.workers.worker import Worker, WorkerError
from qdebug_lsp.settings import EditorSettings
from qdebug_lsp.simulation import questions, verdicts
from qdebug_lsp.simulation.job import SimulationJob, perform, prepare, too_slow, unpack_result
from qdebug_lsp.simulation.questions import Proposal
from qdebug_lsp.workspace import TranslationUnit, Workspace

_Result = TypeVar("_Result")
# A job watches its own time. These are for one that is stuck in native code, and has to be killed.
_OVERTIME_FACTOR, _OVERTIME_SECONDS = 1.5, 5.0
_START_SECONDS = 120
# Someone is waiting for the answer to a question, so it gets less time than a check.
_QUESTION_SHARE = 0.3


class NoResult(Exception):
    """The message says why, for the user."""


class JobQueue:
    """Jobs take turns in one worker process."""

    def __init__(self) -> None:
        self._worker = Worker()
        self._turn = asyncio.Lock()
        self._serving: set[asyncio.Task[bytes]] = set()

    async def run(self, function: Callable[..., _Result], job: SimulationJob, *arguments: object) -> _Result:
        """Calls `function(job, *arguments)` in the worker. Cancelling this stops the work. Raises `NoResult`."""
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
        return cast(_Result, result)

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


@dataclass(eq=False)
class BackgroundResults:
    """What is known so far of one unit."""

    checked: verdicts.CheckedProgram | None = None
    lints: list[Diagnostic] = field(default_factory=list)
    search: asyncio.Task[list[Proposal]] | None = None
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)


class BackgroundRuns:
    """Keeps each open program checked.

    `changed` is called whenever a result arrives. Questions have their own worker, so as not to wait for checks.
    """

    def __init__(self, workspace: Workspace, changed: Callable[[], None]) -> None:
        self._workspace, self._changed = workspace, changed
        self._results: dict[TranslationUnit, BackgroundResults] = {}
        self._checks, self._questions = JobQueue(), JobQueue()

    @property
    def _settings(self) -> EditorSettings:
        return self._workspace.settings

    def results(self, unit: TranslationUnit) -> BackgroundResults:
        return self._results.get(unit) or BackgroundResults()

    def follow(self, units: list[TranslationUnit]) -> None:
        """Starts on the units that are new, and stops work on all others."""
        for unit in [each for each in self._results if each not in units]:
            for task in self._results.pop(unit).tasks:
                task.cancel()
        for unit in units:
            if unit not in self._results and unit.can_run and self._settings.check:
                results = self._results[unit] = BackgroundResults()
                results.tasks.add(asyncio.create_task(self._check(unit, results)))

    async def ask(self, unit: TranslationUnit, function: Callable[..., _Result], *arguments: object) -> _Result:
        """Runs a question in a worker. Raises `NoResult` if that fails or if the text changes meanwhile."""
        self.follow(self._workspace.roots())
        if unit not in self._results:
            raise NoResult("the program has errors" if self._settings.check else "qdebug.check.enabled is off")
        task = asyncio.create_task(self._questions.run(function, self._job(unit, _QUESTION_SHARE), *arguments))
        tasks = self._results[unit].tasks
        tasks.add(task)
        try:
            return await _result_of(task)
        finally:
            tasks.discard(task)
            task.cancel()

    async def repairs(self, unit: TranslationUnit) -> list[Proposal]:
        """The search starts when it is first asked for, and goes on if the editor stops waiting."""
        if not (results := self._results.get(unit)):
            return []
        if results.search is None:
            results.search = asyncio.create_task(self._search(unit))
            results.tasks.add(results.search)
        try:
            return await _result_of(results.search)
        except NoResult:
            return []

    async def close(self) -> None:
        self.follow([])
        await self._checks.close()
        await self._questions.close()

    def _job(self, unit: TranslationUnit, share: float = 1) -> SimulationJob:
        return SimulationJob(unit.sources, unit.include_dirs, unit.settings, self._settings.time_limit * share)

    async def _check(self, unit: TranslationUnit, results: BackgroundResults) -> None:
        await asyncio.sleep(self._settings.delay / 1000)
        try:
            results.checked = await self._checks.run(verdicts.check, self._job(unit))
        except NoResult as reason:
            results.checked = verdicts.undecided(unit.program, str(reason))
        self._changed()
        with suppress(NoResult):
            results.lints = await self._checks.run(verdicts.lint, self._job(unit))
            self._changed()

    async def _search(self, unit: TranslationUnit) -> list[Proposal]:
        with suppress(NoResult):
            return await self._checks.run(questions.repairs, self._job(unit))
        return []


async def _result_of(task: asyncio.Task[_Result]) -> _Result:
    await asyncio.wait([task])
    if task.cancelled():
        raise NoResult("the text has changed")
    return task.result()
