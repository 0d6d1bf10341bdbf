"""Clusters crashes by their message, once what belongs to a single program is taken out of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from qdebug.campaigns.triage.results import CrashCluster, RecordResult, RunVerdict

_MAX_LENGTH = 300
_PARTICULARS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\n|\s+", " "),
        (r"(?<!\w)(['\"])[^'\"]*\1(?!\w)", "'…'"),
        # Stripping the quotes from a message's ends can leave half a pair.
        (r"^[\w.$]+'(?!\w)|(?<!\w)'[\w.$]+$", "'…'"),
        (r"\{[^{}]*\}", "{…}"),
        (r"\[(?!Errno)(?:[^\[\]]|\[[^\[\]]*\])*\]", "[…]"),
        (r"(?<=[\w ])\((?:[^()]|\([^()]*\))*\)", "(…)"),
        (r"\b0x[0-9a-fA-F]+", "ADDRESS"),
        (r"(?<![\w:/])(?:/[\w.@+-]+){2,}", "PATH"),
        (r"\b([A-Za-z]+_)[0-9a-f]{6,}\b", r"\1ID"),
        (r"(?<![A-Za-z\d])(?<!QASM )-?\d+(?:\.\d+)*(?:e[-+]?\d+)?", "N"),
        (r"\bN(?: N)+\b", "N"),
    )
]


def normalise(message: str) -> str:
    """Names in quotes, collections, arguments, addresses, paths and numbers become placeholders."""
    # Qiskit wraps its messages in quotes, which QCross strips and MorphQ keeps.
    message = message.strip("'\"")
    for pattern, replacement in _PARTICULARS:
        message = pattern.sub(replacement, message)
    return " ".join(message.split())[:_MAX_LENGTH] or "(no message)"


def cluster_crashes(records: Sequence[RecordResult]) -> list[CrashCluster]:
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
