"""A campaign of `morph`: try every pair, reduce those that fail, merge them by cause, and check each script.

Its folder holds the store and the scripts. No file there is ever replaced or removed.
"""

from __future__ import annotations

import hashlib
import itertools
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, TypeVar

from qdebug.campaigns.morph.cases import Case
from qdebug.campaigns.morph.plan import Plan
from qdebug.campaigns.morph.reduction import ReductionJob, installed_versions, reduce_pair
from qdebug.campaigns.morph.results import FAULTS, Campaign, MorphFinding, Reduction, SkippedPairs, TrialOutcome
from qdebug.campaigns.morph.trial import STARTING_SECONDS, check_script, run_trial
from qdebug.campaigns.store import JobStore, open_store, run_unless_stored
from qdebug.campaigns.workers import JobFailure, Workers
from qdebug.language.source.files import make_folder, write_atomically

Item = TypeVar("Item")
Result = TypeVar("Result")

STORE = "morph-store.jsonl"
_STATUSES = ("agreed", *FAULTS, "refused", "undecided")
# A reduction is many trials, and may take as long as this many that hang.
_TIMEOUTS_PER_REDUCTION = 25


class JobCounter(Protocol):
    def expect(self, amount: int) -> None: ...

    def advance(self, amount: int = 1) -> None: ...


def run_campaign(plan: Plan, workers: Workers, folder: Path, progress: JobCounter) -> Campaign:
    """Runs the plan, skipping what the folder's store already holds. The result does not depend on `workers`."""
    plan.check()
    make_folder(folder)
    with open_store(folder / STORE, "morph", "name another folder with --out") as store:
        return _CampaignRun(plan, workers, folder, store, progress).campaign()


@dataclass(slots=True)
class _CampaignRun:
    plan: Plan
    workers: Workers
    folder: Path
    store: JobStore
    progress: JobCounter
    versions: dict[str, str] = field(default_factory=installed_versions)
    outcomes: dict[int, TrialOutcome] = field(default_factory=dict)
    sdks: dict[int, str] = field(default_factory=dict)
    applied: Counter[tuple[str, str]] = field(default_factory=Counter)

    def campaign(self) -> Campaign:
        lost = self._try_pairs()
        resumed = self.store.resumed
        findings = self._findings(self._reduce(lost))
        statuses = Counter(outcome.status for outcome in self.outcomes.values())
        applied: dict[str, dict[str, int]] = {}
        for (sdk, name), times in sorted(self.applied.items()):
            applied.setdefault(sdk, {})[name] = times
        return Campaign(
            self.plan.count,
            self.plan.seed,
            self.versions,
            {status: statuses[status] for status in _STATUSES},
            applied,
            findings,
            self._tallies("refused"),
            self._tallies("undecided"),
            resumed,
        )

    def _each(
        self,
        function: Callable[[Item], Result],
        kind: type[Result],
        jobs: Iterable[tuple[str, Item]],
        count: int,
        timeout: float,
    ) -> list[Result | JobFailure]:
        """Runs each job unless the store has its result, and stores new results. A job's name identifies its input."""
        if not count:
            return []

        def key(name: str) -> str:
            # The function's name is part of the key, and so of the store's format.
            return hashlib.sha256(repr((function.__name__, name, self.versions)).encode()).hexdigest()[:32]

        self.progress.expect(count)
        keyed, workers = ((key(name), item) for name, item in jobs), replace(self.workers, timeout=timeout)
        return run_unless_stored(function, kind, keyed, workers, self.store, self.progress.advance)

    def _try_pairs(self) -> list[int]:
        """Tries every pair, and returns those whose worker crashed or hung. The cause is found later."""

        def cases() -> Iterator[tuple[str, Case]]:
            for index in range(self.plan.count):
                case = self.plan.case(index)
                self.sdks[index] = case.sdk
                self.applied.update((case.sdk, relation.name) for relation in case.relations)
                yield case.fingerprint(), case

        results = self._each(run_trial, TrialOutcome, cases(), self.plan.count, self.workers.timeout)
        self.outcomes = {index: result for index, result in enumerate(results) if isinstance(result, TrialOutcome)}
        return [index for index in range(self.plan.count) if index not in self.outcomes]

    def _reduce(self, lost: list[int]) -> dict[int, Reduction]:
        """Reduces each pair that has a fault. Pairs that raise the same exception share the first one's reduction."""
        # A pair that lost its worker may turn out to be the first with its exception, so those come first.
        found = self._reductions(lost, guarded=True)
        self.outcomes |= {index: reduction.outcome for index, reduction in found.items()}
        leaders: dict[int, int] = {}
        firsts: dict[tuple[str, str], int] = {}
        for index, outcome in sorted(self.outcomes.items()):
            if outcome.status in FAULTS:
                is_exception = outcome.status == "crash" and not outcome.is_fatal
                leaders[index] = (
                    firsts.setdefault((self.sdks[index], outcome.signature), index) if is_exception else index
                )
        found |= self._reductions(sorted(set(leaders.values()) - set(found)), guarded=False)
        for index, leader in leaders.items():
            if (outcome := found[leader].outcome).status not in FAULTS:
                flaky = TrialOutcome("undecided", f"this did not come again: {self.outcomes[leader].message}", "flaky")
                self.outcomes[index] = outcome if outcome.status == "undecided" else flaky
        return {index: found[leader] for index, leader in leaders.items() if found[leader].cause}

    def _reductions(self, indices: list[int], guarded: bool) -> dict[int, Reduction]:
        timeout = self.workers.timeout
        jobs = (ReductionJob(self.plan.case(index), timeout if guarded else None) for index in indices)
        named = ((f"{job.case.fingerprint()} {job.timeout}", job) for job in jobs)
        trial_seconds = timeout + STARTING_SECONDS if guarded else timeout
        patience = trial_seconds * _TIMEOUTS_PER_REDUCTION
        results = dict(zip(indices, self._each(reduce_pair, Reduction, named, len(indices), patience), strict=True))
        found = {index: result for index, result in results.items() if isinstance(result, Reduction)}
        failed = {index: result for index, result in results.items() if isinstance(result, JobFailure)}
        if failed and not guarded:
            return found | self._reductions(list(failed), guarded=True)
        for index, failure in failed.items():
            found[index] = Reduction(TrialOutcome("undecided", f"its reduction failed: {failure.message}", "unreduced"))
        return found

    def _findings(self, reductions: dict[int, Reduction]) -> list[MorphFinding]:
        causes: dict[str, list[int]] = {}
        for index, reduction in sorted(reductions.items()):
            causes.setdefault(reduction.cause, []).append(index)
        best = [min((reductions[index] for index in pairs), key=_bulk) for pairs in causes.values()]
        timeout = self.workers.timeout
        jobs = ((each.script, (each, timeout)) for each in best)
        checks = self._each(check_script, TrialOutcome, jobs, len(best), timeout + 2 * STARTING_SECONDS)
        findings = []
        for reduction, pairs, check in zip(best, causes.values(), checks, strict=True):
            if isinstance(check, JobFailure):
                check = TrialOutcome("undecided", f"its script could not be checked: {check.message}", "unchecked")
            if check.status == "undecided":
                self.outcomes |= dict.fromkeys(pairs, check)
                continue
            files = sorted({program.name for program in map(self.plan.program, pairs) if program})
            findings.append(MorphFinding(reduction, _save_script(self.folder, reduction), pairs, files))
        return sorted(findings, key=lambda each: (FAULTS.index(each.reduction.outcome.status), each.reduction.cause))

    def _tallies(self, status: str) -> list[SkippedPairs]:
        """Groups the pairs with this status by SDK and reason, the largest group first."""
        groups: dict[tuple[str, str], SkippedPairs] = {}
        for index, outcome in sorted(self.outcomes.items()):
            if outcome.status == status:
                sdk = self.sdks[index]
                groups.setdefault((sdk, outcome.signature), SkippedPairs(sdk, outcome.message, [])).pairs.append(index)
        return sorted(groups.values(), key=lambda tally: -len(tally.pairs))


def _bulk(reduction: Reduction) -> tuple[int, int, int]:
    return len(reduction.relations), len(reduction.gates), len(reduction.script)


def _save_script(folder: Path, reduction: Reduction) -> Path:
    """Saves the script under a name made from its text. A different file of that name is left alone."""
    text = reduction.script.encode()
    words = re.sub(r"[^a-z0-9]+", "-", " ".join([reduction.outcome.status, reduction.lane, *reduction.relations]))
    stem = f"{words}-{hashlib.sha256(text).hexdigest()[:8]}"
    for number in itertools.count(1):
        path = folder / (f"{stem}.py" if number == 1 else f"{stem}-{number}.py")
        if not os.path.lexists(path):
            write_atomically(path, text)
        with suppress(OSError):
            if path.is_file() and path.read_bytes() == text:
                break
    return path
