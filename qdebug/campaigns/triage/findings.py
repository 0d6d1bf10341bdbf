"""Gathers the records that share a cause into one finding."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from qdebug.campaigns.triage.harness_checks import CAUSES
from qdebug.campaigns.triage.hypotheses import describe
from qdebug.campaigns.triage.results import (
    VERDICTS,
    Explanation,
    ProgramLine,
    RecordResult,
    RunVerdict,
    TriageFinding,
    Verdict,
)
from qdebug.sdks.registry import SDKS


@dataclass(frozen=True, slots=True)
class _Cause:
    verdict: Verdict
    title: str
    sdk: str | None = None
    gate: str | None = None
    known: bool = True
    library: str | None = None


@dataclass(frozen=True, slots=True)
class _Sighting:
    """`rivals` counts the other changes and lines that could be to blame."""

    cause: _Cause
    run: str
    place: ProgramLine | None = None
    rivals: int = 0


def rank_explanations(records: Sequence[RecordResult]) -> None:
    """One run's counts often fit several changes. Puts first the one that also explains most other runs of its SDK."""
    runs = [run for record in records for run in record.runs if run.explanations]
    support = Counter(
        cause for run in runs for cause in {cause for each in run.explanations for cause in _causes(run, each)}
    )
    for run in runs:
        run.explanations.sort(key=lambda each: -min(support[cause] for cause in _causes(run, each)))


def gather_findings(records: Sequence[RecordResult]) -> list[TriageFinding]:
    """Platform faults first, explained before unexplained, and then by the number of records."""
    groups: dict[_Cause, dict[int, _Sighting]] = {}
    for position, record in enumerate(records):
        for sighting in _sightings(record):
            groups.setdefault(sighting.cause, {}).setdefault(position, sighting)
    causes = sorted(groups, key=lambda cause: (VERDICTS.index(cause.verdict), not cause.known, -len(groups[cause])))
    return [_finding(cause, groups[cause], records) for cause in causes]


def _finding(cause: _Cause, seen: dict[int, _Sighting], records: Sequence[RecordResult]) -> TriageFinding:
    members = sorted(seen, key=lambda position: seen[position].rivals)
    clearest, unflagged = seen[members[0]], sum(not records[position].flags for position in members)
    return TriageFinding(
        cause.verdict,
        cause.title,
        members,
        clearest.run,
        unflagged,
        cause.sdk,
        cause.gate,
        clearest.place,
        cause.library,
    )


def _causes(run: RunVerdict, explanation: Explanation) -> list[_Cause]:
    gates: Sequence[str | None] = explanation.gates or [None]
    sdk, causes = SDKS[run.sdk].title, []
    for gate in gates:
        title, library = f"{sdk}'s counts fit {describe(explanation.change, gate)}", run.gate_library if gate else None
        if library:
            title += f"; {library} defines that gate, not {sdk}"
        causes.append(_Cause("platform", title, run.sdk, gate, library=library))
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
            yield _Sighting(_Cause("platform", title, run.sdk, known=False), run.name)
    for fault in record.harness_faults:
        yield _Sighting(_Cause("harness", CAUSES[fault.cause]), fault.run, fault.place)
