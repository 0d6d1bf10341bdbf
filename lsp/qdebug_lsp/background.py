"""When simulations run. A result belongs to one unit, so it can never be shown on other text."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from qdebug.source.diagnostics import Diagnostic
from qdebug_lsp.settings import Settings
from qdebug_lsp.simulation import verdicts
from qdebug_lsp.simulation.job import Job
from qdebug_lsp.simulation.worker import NoResult, Worker
from qdebug_lsp.workspace import Unit, Workspace


@dataclass(eq=False)
class Results:
    """What is known so far of one unit."""

    checked: verdicts.Checked | None = None
    lints: list[Diagnostic] = field(default_factory=list)
    tasks: list[asyncio.Task[None]] = field(default_factory=list)


class Background:
    """`changed` is called whenever a result arrives."""

    def __init__(self, workspace: Workspace, changed: Callable[[], None]) -> None:
        self._workspace, self._changed = workspace, changed
        self._results: dict[Unit, Results] = {}
        self._checker = Worker()

    @property
    def _settings(self) -> Settings:
        return self._workspace.settings

    def results(self, unit: Unit) -> Results:
        return self._results.get(unit) or Results()

    def follow(self, units: list[Unit]) -> None:
        """Starts on the units that are new, and stops work on all others."""
        for unit in [each for each in self._results if each not in units]:
            for task in self._results.pop(unit).tasks:
                task.cancel()
        for unit in units:
            if unit not in self._results and unit.can_run and self._settings.check:
                results = self._results[unit] = Results()
                results.tasks.append(asyncio.create_task(self._check(unit, results)))

    async def close(self) -> None:
        self.follow([])
        await self._checker.close()

    def _job(self, unit: Unit, seconds: float) -> Job:
        return Job(unit.sources, unit.include_dirs, self._settings, min(seconds, self._settings.time_limit))

    async def _check(self, unit: Unit, results: Results) -> None:
        await asyncio.sleep(self._settings.delay / 1000)
        try:
            results.checked = await self._checker.run(verdicts.check, self._job(unit, self._settings.time_limit))
        except NoResult as reason:
            results.checked = verdicts.undecided(unit.program, str(reason))
        self._changed()
