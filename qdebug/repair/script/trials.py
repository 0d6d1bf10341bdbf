"""Running edited texts of a script: many as rehearsals in one process, and the few that pass as `check` runs them."""

from __future__ import annotations

import os
import pickle
import signal
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, NoReturn

from qdebug.language.source.text import LINE_END, Source
from qdebug.repair.script.sandbox import Sandbox, limit_memory, seed_randomness
from qdebug.repair.script.verdicts import Claims, ScriptVerdicts, effect_of, verdicts_of
from qdebug.repair.script.watching import ValueWatcher, watching
from qdebug.runtime.workers import serving
from qdebug.sdks.following.places import leave_out_variables
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.scripts.process import ScriptProcess
from qdebug.sdks.scripts.results import ScriptRun
from qdebug.sdks.scripts.script import Script

Texts = Mapping[Source, str]
# An edited script that takes this many times as long as the original, and this much more, is taken to be endless.
_SLOWER, _SPARE_SECONDS = 6, 0.15
_START_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Rehearsal:
    """`texts` are by file name. The script ends after `stop_after` assertions, and must make the `required` claims."""

    texts: dict[str, str]
    stop_after: int | None = None
    required: Claims | None = None
    seed: int = 0
    is_watched: bool = False


@dataclass(slots=True)
class Trial:
    """What a rehearsal showed. `verdicts` is None if the script raised, hung, or changed what it claims."""

    verdicts: ScriptVerdicts | None = None
    assertions: int = 0
    seconds: float = 0.0
    watcher: ValueWatcher | None = None
    problem: str = ""

    @property
    def passes(self) -> bool:
        return self.verdicts is not None and self.verdicts.all_pass


def by_filename(texts: Texts) -> dict[str, str]:
    return {str(source.path.absolute()): _as_python_reads(text) for source, text in texts.items() if source.path}


def _as_python_reads(text: str) -> str:
    return LINE_END.sub("\n", text).removesuffix("\n") + "\n"


class Stage:
    """Each run is in a sandbox, under the guard that submits no job. `runs` counts them.

    `seconds` replaces the usual limit on one run of the script.
    """

    def __init__(self, script: Script, settings: RunSettings, seconds: float | None = None) -> None:
        self._seconds = seconds
        self._script, self._settings = script, settings
        self.runs = 0
        # The time that a rehearsal may take, once that of the original is known.
        self.patience: float | None = None

    def allow_for(self, original: Trial) -> None:
        self.patience = _SLOWER * original.seconds + _SPARE_SECONDS

    def rehearse(self, rehearsals: Sequence[Rehearsal], seconds: float) -> list[Trial]:
        """Those that there is time for, and at least one. One that ends its process is lost, and the rest go on."""
        trials: list[Trial] = []
        deadline = time.monotonic() + seconds
        while len(trials) < len(rehearsals) and (not trials or time.monotonic() < deadline):
            left = deadline - time.monotonic()
            with tempfile.TemporaryDirectory(prefix="qdebug-") as name:
                replies = Path(name, "replies")
                replies.touch()
                batch = _Batch(rehearsals[len(trials) :], replies, left, self.patience, self._settings)
                longest = left + 10 * self.patience + _START_SECONDS if self.patience and left < 1e6 else self._seconds
                self._script.run(captures_output=True, seconds=longest, prepare=batch.run)
                with replies.open("rb") as stream:
                    answers = [pickle.loads(message) for message in serving.messages(stream)]
            trials += filter(None, answers) if answers and answers[-1] is None else [*answers, Trial()]
        self.runs += len(trials)
        return trials

    def run(self, texts: Texts, stop_after: int | None = None) -> ScriptRun:
        """In a process of its own, as `check` would run it."""
        self.runs += 1
        edits = {source: _as_python_reads(text) for source, text in texts.items()}
        return self._script.run(
            edits=edits,
            captures_output=True,
            seconds=self._seconds,
            stop_after=stop_after,
            prepare=partial(_enclose, seed=0),
        )


def _enclose(process: ScriptProcess, seed: int) -> Sandbox:
    sandbox = Sandbox(process.folder)
    sandbox.install()
    seed_randomness(seed)
    return sandbox


class _TooSlow(BaseException):
    pass


@dataclass(slots=True)
class _Batch:
    """Runs in the script's process, in place of the script. Its last reply is None."""

    rehearsals: Sequence[Rehearsal]
    replies: Path
    seconds: float
    patience: float | None
    settings: RunSettings
    _judged: dict[bytes, ScriptVerdicts] = field(default_factory=dict)

    def run(self, process: ScriptProcess) -> NoReturn:
        deadline = time.monotonic() + self.seconds
        stream = self.replies.open("ab")
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            warnings.simplefilter("ignore")
            sandbox = _enclose(process, 0)
            limit_memory()
            leave_out_variables()
            for rehearsal in self.rehearsals:
                sandbox.reset()
                self._rehearse(process, rehearsal, stream)
                if time.monotonic() > deadline:
                    break
            serving.send(stream, pickle.dumps(None))
        finally:
            os._exit(0)

    def _rehearse(self, process: ScriptProcess, rehearsal: Rehearsal, stream: IO[bytes]) -> None:
        trial, start = Trial(), time.process_time()

        def judge(run: ScriptRun) -> None:
            trial.assertions, run.limits = process.assertions_made, self.settings.limits
            trial.problem = run.error.diagnostics[0].message if run.error else ""
            if not rehearsal.is_watched and (run.judged or run.results):
                trial.verdicts = self._verdicts(run, rehearsal.required)

        def reply() -> None:
            trial.seconds = time.process_time() - start
            serving.send(stream, pickle.dumps(trial))

        def on_stop(run: ScriptRun) -> NoReturn:
            judge(run)
            reply()
            serving.send(stream, pickle.dumps(None))
            os._exit(0)

        seed_randomness(rehearsal.seed)
        watch = watching() if rehearsal.is_watched else nullcontext()
        try:
            with _timer(None if rehearsal.is_watched else self.patience), watch as watcher:
                trial.watcher = watcher
                judge(process.rehearse(rehearsal.texts, rehearsal.stop_after, on_stop))
        # An edited script may raise anything, and native code panics with what is no `Exception`.
        except BaseException as error:
            trial.problem = f"{type(error).__name__}: {error}"
        reply()

    def _verdicts(self, run: ScriptRun, required: Claims | None) -> ScriptVerdicts | None:
        """Many edits leave the circuits as they were, or as another edit does."""
        effect = effect_of(run)
        if effect not in self._judged:
            self._judged[effect] = verdicts_of(run, self.settings)
        verdicts = self._judged[effect]
        if required is None:
            return verdicts
        return replace(verdicts, claims={}) if verdicts.keeps(required) else None


@contextmanager
def _timer(seconds: float | None) -> Iterator[None]:
    """Counts CPU time, so that a busy machine rejects no edit. Without such timers, the batch's own limit serves."""
    if seconds is None or not hasattr(signal, "setitimer"):
        yield
        return

    def expire(*_: object) -> None:
        raise _TooSlow

    signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
