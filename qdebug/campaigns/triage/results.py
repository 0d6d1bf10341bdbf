"""What triage found, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Verdict = Literal["platform", "harness", "false-alarm", "unreadable", "clean"]
Status = Literal["consistent", "inconsistent", "crash", "unreadable"]

# In order of precedence.
VERDICTS: tuple[Verdict, ...] = ("platform", "harness", "false-alarm", "unreadable", "clean")
STATUSES: tuple[Status, ...] = ("consistent", "inconsistent", "crash", "unreadable")


@dataclass(slots=True)
class ProgramLine:
    """A line of a run's program, and the kind of gate on it, if that is what matters."""

    line: int
    text: str
    gate: str | None = None


@dataclass(slots=True)
class Bar:
    """Shots on one outcome."""

    bits: str
    expected: float
    recorded: float


@dataclass(slots=True)
class Histogram:
    """The outcomes of one circuit that matter most; `omitted` counts the others."""

    bars: list[Bar]
    omitted: int


@dataclass(slots=True)
class Explanation:
    """A change to a program after which its counts fit.

    `change` names an edit. It applies to all gates of the kinds in `gates`, or with `line` to those on that line.
    `order` is for bits that were permuted. `explained` holds the shots that it expects on each histogram's bars.
    `inputs` has the values of the bound parameters that it puts in doubt, under their names in an export.
    """

    change: str
    description: str
    gates: list[str] = field(default_factory=list)
    line: int | None = None
    order: list[int] | None = None
    places: list[ProgramLine] = field(default_factory=list)
    explained: list[list[float]] = field(default_factory=list)
    inputs: dict[str, float] = field(default_factory=dict)


@dataclass(slots=True)
class RunVerdict:
    """The verdict on one run. `evidence` says why in a sentence, and `explanations` come best first."""

    name: str
    sdk: str
    path: str
    status: Status
    evidence: str
    is_followup: bool = False
    p_value: float | None = None
    exception: str | None = None
    histograms: list[Histogram] = field(default_factory=list)
    explanations: list[Explanation] = field(default_factory=list)
    # The run whose program this one is made from, unless it is meant to have its qubits elsewhere.
    original: str | None = None
    exportable: bool = False

    @property
    def gate_library(self) -> str | None:
        """The package that defines the run's gates, if not its SDK. Cirq and PyQuil programs are read only with it."""
        return None if self.sdk == "qiskit" else "bloqs"


@dataclass(slots=True)
class HarnessFault:
    """A fault of the harness in one run. `cause` is the same for all faults of one kind."""

    run: str
    cause: str
    description: str
    place: ProgramLine | None = None


@dataclass(slots=True)
class Damage:
    """A file of a record that could not be used, and why."""

    path: str
    reason: str
    line: int | None = None


@dataclass(slots=True)
class Flag:
    """A divergence that the harness reported."""

    name: str
    p_value: float


@dataclass(slots=True)
class RecordResult:
    """The verdict on one record. The store holds these."""

    id: str
    folder: str
    verdict: Verdict
    summary: str
    relations: list[str] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    runs: list[RunVerdict] = field(default_factory=list)
    harness_faults: list[HarnessFault] = field(default_factory=list)
    damage: list[Damage] = field(default_factory=list)


@dataclass(slots=True)
class TriageFinding:
    """The records that share a cause, as positions in `Triage.records`. The first is the clearest, in `run`."""

    verdict: Verdict
    title: str
    records: list[int]
    run: str
    unflagged: int
    sdk: str | None = None
    gate: str | None = None
    place: ProgramLine | None = None
    library: str | None = None


@dataclass(slots=True)
class CrashCluster:
    """Crashes with one normalised `message`. `relations` counts the crashed follow-ups that had each relation."""

    message: str
    count: int
    example: str
    runs: dict[str, int]
    relations: dict[str, int]
    records: list[int]


@dataclass(slots=True)
class Triage:
    records: list[RecordResult]
    findings: list[TriageFinding]
    crash_clusters: list[CrashCluster]

    @property
    def verdicts(self) -> dict[Verdict, int]:
        return {verdict: sum(record.verdict == verdict for record in self.records) for verdict in VERDICTS}

    @property
    def statuses(self) -> dict[Status, int]:
        every = [run.status for record in self.records for run in record.runs]
        return {status: every.count(status) for status in STATUSES}
