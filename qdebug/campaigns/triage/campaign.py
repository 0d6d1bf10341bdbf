"""Triage of many records."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path

from qdebug.campaigns.journal import open_journal
from qdebug.campaigns.triage.crashes import cluster_crashes
from qdebug.campaigns.triage.discovery import Bundle, Entry, load
from qdebug.campaigns.triage.findings import gather_findings, rank_explanations
from qdebug.campaigns.triage.judge import judge
from qdebug.campaigns.triage.results import Damage, RecordResult, Triage
from qdebug.campaigns.workers import JobFailure, Workers


def triage(
    entries: Sequence[Entry], workers: Workers, store: Path | None = None, advance: Callable[[], None] = lambda: None
) -> Triage:
    """Judges each record, in the order given. Those that `store` already holds are taken from there."""
    results: dict[int, RecordResult] = {}
    sent: list[tuple[int, str]] = []
    with open_journal(store, "triage", "name a new file with --store") if store else nullcontext() as journal:

        def unjudged() -> Iterator[Bundle]:
            for position, bundle in enumerate(map(load, entries)):
                fingerprint = bundle.fingerprint() if journal else ""
                if journal and (stored := journal.get(fingerprint, RecordResult)):
                    results[position] = stored
                    advance()
                else:
                    sent.append((position, fingerprint))
                    yield bundle

        with closing(workers.as_completed(judge, unjudged())) as finished:
            for job, result in finished:
                position, fingerprint = sent[job]
                if isinstance(result, JobFailure):
                    result = _undecided(entries[position], result)
                elif journal:
                    journal.add(fingerprint, result)
                results[position] = result
                advance()
    records = [results[position] for position in range(len(entries))]
    rank_explanations(records)
    return Triage(records, gather_findings(records), cluster_crashes(records))


def _undecided(entry: Entry, failure: JobFailure) -> RecordResult:
    reason = f"triage of {entry.id} failed: {failure.message}"
    summary = f"Undecided, because {reason}."
    return RecordResult(entry.id, str(entry.folder), "unreadable", summary, damage=[Damage(str(entry.folder), reason)])
