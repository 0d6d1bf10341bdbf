"""Triage of many records: each is judged alone, and then those that share a cause become one finding."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from qdebug.campaigns.crash_messages import normalise
from qdebug.campaigns.store import open_store, run_unless_stored
from qdebug.campaigns.triage.discovery import Entry, load
from qdebug.campaigns.triage.harness_checks import CAUSES
from qdebug.campaigns.triage.hypotheses import describe
from qdebug.campaigns.triage.judge import judge
from qdebug.campaigns.triage.results import (
    VERDICTS,
    CrashCluster,
    Damage,
    Explanation,
    ProgramLine,
    RecordResult,
    RunVerdict,
    Triage,
    TriageFinding,
    Verdict,
)
from qdebug.campaigns.workers import JobFailure, Workers
from qdebug.sdks.registry import SDKS


def triage(
    entries: Sequence[Entry], workers: Workers, store: Path | None = None, advance: Callable[[], None] = lambda: None
) -> Triage:
    """Judges each record, in the order given. Those that `store` already holds are taken from there."""
    jobs = ((bundle.fingerprint() if store else "", bundle) for bundle in map(load, entries))
    with open_store(store, "triage", "name a new file with --store") if store else nullcontext() as opened:
        results = run_unless_stored(judge, RecordResult, jobs, workers, opened, advance)
    records = [
        _undecided(entry, result) if isinstance(result, JobFailure) else result
        for entry, result in zip(entries, results, strict=True)
    ]
    _rank_explanations(records)
    return Triage(records, _gather_findings(records), _cluster_crashes(records))


def _undecided(entry: Entry, failure: JobFailure) -> RecordResult:
    reason = f"triage of {entry.id} failed: {failure.message}"
    summary = f"Undecided, because {reason}."
    return RecordResult(entry.id, str(entry.folder), "unreadable", summary, damage=[Damage(str(entry.folder), reason)])


@dataclass(frozen=True, slots=True)
class _FaultCause:
    """What the records of one finding share. It is `known` if a simple change explains it."""

    verdict: Verdict
    title: str
    sdk: str | None = None
    gate: str | None = None
    known: bool = True
    library: str | None = None


@dataclass(frozen=True, slots=True)
class _Sighting:
    """One cause in one run. `rivals` counts the other changes and lines that could be to blame."""

    cause: _FaultCause
    run: str
    place: ProgramLine | None = None
    rivals: int = 0


def _rank_explanations(records: Sequence[RecordResult]) -> None:
    """One run's counts often fit several changes. Puts first the one that also explains most other runs of its SDK."""
    runs = [run for record in records for run in record.runs if run.explanations]
    support = Counter(
        cause for run in runs for cause in {cause for each in run.explanations for cause in _causes(run, each)}
    )
    for run in runs:
        run.explanations.sort(key=lambda each: -min(support[cause] for cause in _causes(run, each)))


def _gather_findings(records: Sequence[RecordResult]) -> list[TriageFinding]:
    """Platform faults come first, explained ones before the others, and then those with more records."""
    groups: dict[_FaultCause, dict[int, _Sighting]] = {}
    for position, record in enumerate(records):
        for sighting in _sightings(record):
            groups.setdefault(sighting.cause, {}).setdefault(position, sighting)
    causes = sorted(groups, key=lambda cause: (VERDICTS.index(cause.verdict), not cause.known, -len(groups[cause])))
    return [_finding(cause, groups[cause], records) for cause in causes]


def _finding(cause: _FaultCause, seen: dict[int, _Sighting], records: Sequence[RecordResult]) -> TriageFinding:
    members = sorted(seen, key=lambda position: seen[position].rivals)
    clearest, unflagged = seen[members[0]], sum(not records[position].flags for position in members)
    run, place = clearest.run, clearest.place
    return TriageFinding(
        cause.verdict, cause.title, members, run, unflagged, cause.sdk, cause.gate, place, cause.library
    )


def _causes(run: RunVerdict, explanation: Explanation) -> list[_FaultCause]:
    gates: Sequence[str | None] = explanation.gates or [None]
    sdk, causes = SDKS[run.sdk].title, []
    for gate in gates:
        title, library = f"{sdk}'s counts fit {describe(explanation.change, gate)}", run.gate_library if gate else None
        if library:
            title += f"; {library} defines that gate, not {sdk}"
        causes.append(_FaultCause("platform", title, run.sdk, gate, library=library))
    return causes


def _sightings(record: RecordResult) -> Iterator[_Sighting]:
    for run in record.runs:
        if run.explanations:
            best = run.explanations[0]
            for cause in _causes(run, best):
                place = next(place for place in best.places if place.gate == cause.gate)
                yield _Sighting(cause, run.name, place, len(run.explanations) + len(best.places) - 2)
        elif run.status == "inconsistent":
            title = f"{SDKS[run.sdk].title}'s counts contradict their program, and no simple change explains them"
            yield _Sighting(_FaultCause("platform", title, run.sdk, known=False), run.name)
    for fault in record.harness_faults:
        yield _Sighting(_FaultCause("harness", CAUSES[fault.cause]), fault.run, fault.place)


def _cluster_crashes(records: Sequence[RecordResult]) -> list[CrashCluster]:
    """Groups the crashes by their normalised message, the largest cluster first."""
    groups: dict[str, list[tuple[int, RunVerdict]]] = {}
    for position, record in enumerate(records):
        for run in record.runs:
            if run.exception is not None:
                groups.setdefault(normalise(run.exception), []).append((position, run))
    clusters = [
        CrashCluster(
            message,
            len(crashes),
            crashes[0][1].exception or "",
            dict(Counter(run.name for _, run in crashes).most_common()),
            dict(Counter(name for k, run in crashes if run.is_followup for name in records[k].relations).most_common()),
            sorted({position for position, _ in crashes}),
        )
        for message, crashes in groups.items()
    ]
    return sorted(clusters, key=lambda cluster: (-cluster.count, cluster.message))
