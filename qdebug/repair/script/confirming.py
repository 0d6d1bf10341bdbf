"""A failing script as it is, and what its edited versions are held to."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from qdebug.checks.check import check_program
from qdebug.checks.results import CheckResult
from qdebug.checks.scripts import check_script
from qdebug.language.program.program import all_statements
from qdebug.language.source.diagnostics import LimitError, QdebugError
from qdebug.language.source.files import read_source
from qdebug.language.source.python import places_behind
from qdebug.language.source.text import Source
from qdebug.repair.script.context import WatchedFile
from qdebug.repair.script.sandbox import REFUSAL
from qdebug.repair.script.tree import ScriptTree
from qdebug.repair.script.trials import Rehearsal, Stage, Texts, Trial, by_filename
from qdebug.repair.script.verdicts import ScriptVerdicts, verdicts_of
from qdebug.repair.script.watching import reporting
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.scripts.results import ScriptRun
from qdebug.sdks.scripts.script import Script

# An edit must also pass with these, in case the script draws its problem at random.
_OTHER_SEEDS = (1, 2, 3)
_MOST_FILES = 8


def checked(run: ScriptRun, settings: RunSettings) -> CheckResult:
    """As by `check`, without diagnoses."""
    return check_script(run, lambda program: check_program(program, settings.options(program), most_diagnoses=0))


class Baseline:
    """`files` are the script and the user's modules that have a part in its circuits, as they are on disk.

    Edits are rehearsed only as far as the first assertion that fails, where that shows the same failure; `rehearsed`
    are the verdicts of the script itself up to there. Raises `LimitError` if it does not fail when it is run again,
    or if that takes more than `seconds`.
    """

    def __init__(self, script: Script, run: ScriptRun, settings: RunSettings, seconds: float | None = None) -> None:
        self.run, self.settings, self.stage = run, settings, Stage(script, settings, seconds)
        self.files = _files_of(script, run, settings)
        # What the user should know about how far the repairs were run.
        self.caveats: list[str] = []
        self._whole = verdicts_of(run, settings)
        self._problem = ""
        self._deadline = time.monotonic() + (seconds or math.inf)
        self._stop_after: int | None = None
        self._last_allowed: int | None = None
        if not self._find_stop():
            # It may draw its problem at random, and reruns draw it with a seed.
            self.run = self._whole_run({})
            self._whole = verdicts_of(self.run, settings)
            if not self._whole.failures or not self._find_stop():
                reason = f": {self._problem}" if self._problem else ""
                raise LimitError("not-repeatable", f"it does not fail in the same way when it is run again{reason}")

    @property
    def is_partial(self) -> bool:
        """Whether the script makes claims that rehearsals do not get to."""
        return not self.rehearsed.keeps(self._whole.claims)

    def _find_stop(self) -> bool:
        count = math.ceil(sum(self._whole.claims.values()))
        for stop in dict.fromkeys([*(1 << k for k in range(count.bit_length())), count, None]):
            if self._rehearses_failure(stop or None):
                return True
            if time.monotonic() > self._deadline:
                raise LimitError("script-timeout", "it takes too long to run again")
        return False

    def _rehearses_failure(self, stop_after: int | None) -> bool:
        # The first rehearsal in a process also pays for imports.
        first, second = self._trials([Rehearsal({}, stop_after)] * 2)
        verdicts, self._problem = second.verdicts, second.problem
        if not verdicts or not verdicts.failures or verdicts.failure != self._whole.failure:
            return False
        if not self._whole.keeps(verdicts.claims):
            return False
        self._stop_after, self.rehearsed = stop_after, verdicts
        self.stage.allow_for(replace(second, seconds=second.seconds + first.seconds / 3))
        return True

    def rehearse_whole(self) -> None:
        """From now on, rehearsals go on to the last assertion."""
        if self.is_partial:
            self.stage.patience = None
            if self._rehearses_failure(None):
                self._rehearses_failure(self._trials([Rehearsal({})])[0].assertions or None)

    def rehearse(self, versions: Sequence[Texts], seconds: float) -> list[ScriptVerdicts | None]:
        """As many as there is time for. None for one that raises, hangs or changes what is claimed."""
        rehearsals = [Rehearsal(self._all(texts), self._stop_after, self.rehearsed.claims) for texts in versions]
        return [trial.verdicts for trial in self.stage.rehearse(rehearsals, seconds)]

    def watched(self, texts: Texts) -> dict[Source, WatchedFile]:
        sources = [replace(each, text=texts[each]) if each in texts else each for each in self.files]
        copies = {
            each: reporting(source.text, k) for k, (each, source) in enumerate(zip(self.files, sources, strict=True))
        }
        watcher = self._trials([Rehearsal(by_filename(copies), self._stop_after, is_watched=True)])[0].watcher
        if watcher is None:
            return {}
        return {self.files[k]: WatchedFile(ScriptTree(source), watcher, k) for k, source in enumerate(sources)}

    def confirms(self, texts: Texts) -> bool:
        """Whether `check` passes on a whole run of the edited script, which makes all the claims that it made."""
        others = self._trials([Rehearsal(self._all(texts), self._stop_after, seed=seed) for seed in _OTHER_SEEDS])
        if not all(trial.passes for trial in others):
            return False
        run = self._whole_run(texts)
        try:
            return verdicts_of(run, self.settings).keeps(self._whole.claims) and checked(run, self.settings).ok
        except QdebugError:
            return False

    def _whole_run(self, texts: Texts) -> ScriptRun:
        """If the script needs what the sandbox refuses, it is run as far as its last assertion before that."""
        run = self.stage.run(texts, self._last_allowed)
        if self._last_allowed or not run.error or REFUSAL not in run.error.diagnostics[0].message:
            return run
        made = self._trials([Rehearsal(self._all(texts), is_watched=True)])[0].assertions
        if not made:
            return run
        self._last_allowed, span = made, run.error.diagnostics[0].span
        what = f"line {span.line}" if span else "the rest"
        self.caveats.append(f"reruns ended at the last assertion, since {what} reaches outside the script")
        return self.stage.run(texts, made)

    def _trials(self, rehearsals: Sequence[Rehearsal]) -> list[Trial]:
        return self.stage.rehearse(rehearsals, math.inf)

    def _all(self, texts: Texts) -> dict[str, str]:
        """Also the files that are not edited, since an earlier rehearsal may have edited them."""
        return by_filename({each: texts.get(each, each.text) for each in self.files})


def _files_of(script: Script, run: ScriptRun, settings: RunSettings) -> list[Source]:
    """Only modules in or below the script's own folder are edited."""
    assert script.source.path
    home = script.source.path.resolve()
    found: dict[Path, Source] = {home: script.source}
    listings = filter(None, (circuit.own_listing for circuit in run.judged))
    places = [place for listing in listings for place in listing.places.values()]
    if replay := run.failed_contract():
        places += (statement.span for statement in all_statements(replay.statements))
    for source in dict.fromkeys(span.source for place in places for span in places_behind(place)):
        if source.path and source.path.resolve().is_relative_to(home.parent) and source.path.suffix == ".py":
            found.setdefault(source.path.resolve(), source)
    kept = list(found.values())[:_MOST_FILES]
    return [replace(read_source(each.path, settings.limits), name=each.name) for each in kept if each.path]
