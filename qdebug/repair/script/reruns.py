"""Running a failing script again with edits, and holding each edited version to the claims that the script made.

A rehearsal is a quick run in a process that many share. An edit that passes there is confirmed by a run of its own.
"""

from __future__ import annotations

import math
import os
import pickle
import signal
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, NoReturn

from qdebug.checks.assertions.verdicts import Verdict
from qdebug.checks.check import check_program
from qdebug.checks.results import CheckResult
from qdebug.checks.scripts import check_script
from qdebug.language.program.program import all_statements
from qdebug.language.source.diagnostics import LimitError, QdebugError
from qdebug.language.source.files import read_source
from qdebug.language.source.python import places_behind
from qdebug.language.source.python_syntax import as_python_reads
from qdebug.language.source.text import Source
from qdebug.repair.script.sandbox import REFUSAL, Sandbox, limit_memory, seed_randomness
from qdebug.repair.script.verdicts import ScriptVerdicts, effect_of, verdicts_of
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.script.watching import ValueWatcher, reporting, watching
from qdebug.repair.text.edits import Draft
from qdebug.repair.text.python import ScriptTree
from qdebug.repair.verify.verifier import ClaimCounts, keeps_claims
from qdebug.runtime.workers import serving
from qdebug.sdks.following.places import leave_out_variables
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.scripts.process import ScriptProcess
from qdebug.sdks.scripts.results import ScriptRun
from qdebug.sdks.scripts.script import Script, filename_of

# An edit must also pass with these seeds, in case the script draws its problem at random.
_OTHER_SEEDS = (1, 2, 3)
_MOST_FILES = 8

Texts = Mapping[Source, str]
# An edited script that takes this many times as long as the original, and this much more, is taken to be endless.
_SLOWER, _SPARE_SECONDS = 6, 0.15
_START_SECONDS = 20


def checked(run: ScriptRun, settings: RunSettings) -> CheckResult:
    """The result that `check` would give, without diagnoses."""
    return check_script(run, lambda program: check_program(program, settings.options(program), most_diagnoses=0))


class Baseline:
    """A failing script as it is, by which its edited versions are judged.

    `files` are the script and the user's modules that have a part in its circuits, as they are on disk.
    Edits are rehearsed only as far as the first assertion that fails, where that shows the same failure; `rehearsed`
    are the verdicts of the script itself up to there. Raises `LimitError` if it does not fail when it is run again,
    or if that takes more than `seconds`.
    """

    def __init__(self, script: Script, run: ScriptRun, settings: RunSettings, seconds: float | None = None) -> None:
        self.run, self.settings, self.rerunner = run, settings, Rerunner(script, settings, seconds)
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
        return not keeps_claims(self.rehearsed.claims, self._whole.claims)

    def _find_stop(self) -> bool:
        """Finds a small number of assertions after which a rehearsal shows the failure. False if none does."""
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
        if not keeps_claims(self._whole.claims, verdicts.claims):
            return False
        self._stop_after, self.rehearsed = stop_after, verdicts
        self.rerunner.allow_for(replace(second, seconds=second.seconds + first.seconds / 3))
        return True

    def rehearse_whole(self) -> None:
        """From now on, rehearsals go on to the last assertion."""
        if self.is_partial:
            self.rerunner.patience = None
            if self._rehearses_failure(None):
                self._rehearses_failure(self._trials([Rehearsal({})])[0].assertions or None)

    def rehearse(self, versions: Sequence[Texts], seconds: float) -> list[ScriptVerdicts | None]:
        """The verdicts of as many versions as there is time for. None if one raises, hangs or changes a claim."""
        rehearsals = [Rehearsal(self._all_texts(texts), self._stop_after, self.rehearsed.claims) for texts in versions]
        return [trial.verdicts for trial in self.rerunner.rehearse(rehearsals, seconds)]

    def watched(self, draft: Draft) -> list[WatchedFile]:
        """Each file of a draft, with the values that it had in one run. Empty if that run ended its process."""
        copies = {file: reporting(source.text, k) for k, (file, source) in enumerate(draft.sources.items())}
        watcher = self._trials([Rehearsal(_by_filename(copies), self._stop_after, is_watched=True)])[0].watcher
        if watcher is None:
            return []
        return [WatchedFile(ScriptTree(source), watcher, k) for k, source in enumerate(draft.sources.values())]

    def confirms(self, texts: Texts) -> bool:
        """Whether `check` passes on a whole run of the edited script, which makes all the claims that it made."""
        others = self._trials([Rehearsal(self._all_texts(texts), self._stop_after, seed=seed) for seed in _OTHER_SEEDS])
        if not all(trial.passes for trial in others):
            return False
        run = self._whole_run(texts)
        # The digest of a wide function is of a sample, but a circuit that failed cannot pass unless the claim changed.
        if not _contracts(self.run, "fail").isdisjoint(_contracts(run, "pass")):
            return False
        try:
            made = verdicts_of(run, self.settings).claims
            return keeps_claims(made, self._whole.claims) and checked(run, self.settings).ok
        except QdebugError:
            return False

    def _whole_run(self, texts: Texts) -> ScriptRun:
        """If the script needs what the sandbox refuses, it is run as far as its last assertion before that."""
        run = self.rerunner.run(texts, self._last_allowed)
        if self._last_allowed or not run.error or REFUSAL not in run.error.diagnostics[0].message:
            return run
        made = self._trials([Rehearsal(self._all_texts(texts), is_watched=True)])[0].assertions
        if not made:
            return run
        self._last_allowed, span = made, run.error.diagnostics[0].span
        what = f"line {span.line}" if span else "the rest"
        self.caveats.append(f"reruns ended at the last assertion, since {what} reaches outside the script")
        return self.rerunner.run(texts, made)

    def _trials(self, rehearsals: Sequence[Rehearsal]) -> list[Trial]:
        return self.rerunner.rehearse(rehearsals, math.inf)

    def _all_texts(self, texts: Texts) -> dict[str, str]:
        """The files that are not edited are given too, since an earlier rehearsal may have edited them."""
        return _by_filename({each: texts.get(each, each.text) for each in self.files})


def _contracts(run: ScriptRun, verdict: Verdict) -> set[tuple[bytes, bytes]]:
    """The digests of each `verify` that had this verdict."""
    return {(each.specified, each.verified) for each in run.results if each.verdict == verdict}


def _files_of(script: Script, run: ScriptRun, settings: RunSettings) -> list[Source]:
    """The files that may be edited: the script, and the modules in or below its folder that build its circuits."""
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


@dataclass(frozen=True, slots=True)
class Rehearsal:
    """One quick run of `texts`, which are by file name.

    The script ends after `stop_after` assertions, and must make the `required` claims.
    """

    texts: dict[str, str]
    stop_after: int | None = None
    required: ClaimCounts | None = None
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


def _by_filename(texts: Texts) -> dict[str, str]:
    return {filename_of(source): as_python_reads(text) for source, text in texts.items()}


class Rerunner:
    """Runs a script in a sandbox, under the guard that submits no job. `runs` counts the runs.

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
        """Runs as many as there is time for, and at least one. If one ends its process, the rest go on in another."""
        trials: list[Trial] = []
        deadline = time.monotonic() + seconds
        while len(trials) < len(rehearsals) and (not trials or time.monotonic() < deadline):
            left = deadline - time.monotonic()
            with tempfile.TemporaryDirectory(prefix="qdebug-") as name:
                replies = Path(name, "replies")
                replies.touch()
                batch = _RehearsalBatch(rehearsals[len(trials) :], replies, left, self.patience, self._settings)
                longest = left + 10 * self.patience + _START_SECONDS if self.patience and left < 1e6 else self._seconds
                self._script.run(captures_output=True, seconds=longest, prepare=batch.run)
                with replies.open("rb") as stream:
                    answers = [pickle.loads(message) for message in serving.messages(stream)]
            trials += filter(None, answers) if answers and answers[-1] is None else [*answers, Trial()]
        self.runs += len(trials)
        return trials

    def run(self, texts: Texts, stop_after: int | None = None) -> ScriptRun:
        """Runs edited texts in a process of their own, as `check` would."""
        self.runs += 1
        return self._script.run(
            edits=texts,
            captures_output=True,
            seconds=self._seconds,
            stop_after=stop_after,
            prepare=_enclose,
        )


def _enclose(process: ScriptProcess) -> Sandbox:
    sandbox = Sandbox(process.folder)
    sandbox.install()
    seed_randomness(0)
    return sandbox


class _RehearsalTooSlow(BaseException):
    """Ends a rehearsal. Few scripts catch what is not an `Exception`."""


@dataclass(slots=True)
class _RehearsalBatch:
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
            sandbox = _enclose(process)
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

    def _verdicts(self, run: ScriptRun, required: ClaimCounts | None) -> ScriptVerdicts | None:
        """Each effect is judged once, since many edits leave the circuits as they were or as another edit does."""
        effect = effect_of(run)
        if effect not in self._judged:
            self._judged[effect] = verdicts_of(run, self.settings)
        verdicts = self._judged[effect]
        if required is None:
            return verdicts
        return replace(verdicts, claims={}) if keeps_claims(verdicts.claims, required) else None


@contextmanager
def _timer(seconds: float | None) -> Iterator[None]:
    """Counts CPU time, so that a busy machine rejects no edit. Without such timers, the batch's own limit serves."""
    if seconds is None or not hasattr(signal, "setitimer"):
        yield
        return

    def expire(*_: object) -> None:
        raise _RehearsalTooSlow

    signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
