"""What a campaign of `morph` finds, as plain data. Its store holds `TrialOutcome`s and `Reduction`s."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

# The statuses that are findings.
FAULTS = ("divergence", "crash", "hang")


@dataclass(frozen=True, slots=True)
class TrialOutcome:
    """`status` is `agreed`, `refused`, `undecided` or one of `FAULTS`.

    `signature` is the exception without the names and numbers of one program. Outcomes with the same status and
    signature are alike.
    """

    status: str
    message: str = ""
    signature: str = ""

    @property
    def is_fatal(self) -> bool:
        """Whether the trial's process crashed or had to be killed."""
        return self.status in ("crash", "hang") and not self.signature

    def is_like(self, other: TrialOutcome) -> bool:
        return (self.status, self.signature) == (other.status, other.signature)


@dataclass(frozen=True, slots=True)
class Reduction:
    """A pair cut down to what its fault needs. Reductions with one `cause` are one finding."""

    outcome: TrialOutcome
    cause: str = ""
    lane: str = ""
    relations: list[str] = field(default_factory=list)
    ways: list[str] = field(default_factory=list)
    gates: list[str] = field(default_factory=list)
    qubits: int = 0
    minimal: bool = False
    script: str = ""


@dataclass(frozen=True, slots=True)
class MorphFinding:
    """One fault. `pairs` are the numbers of the pairs that showed it, and `files` the user's programs among them."""

    reduction: Reduction
    reproducer: Path
    pairs: list[int]
    files: list[str]


@dataclass(frozen=True, slots=True)
class SkippedPairs:
    """Pairs on one SDK that were refused, or left undecided, for one reason."""

    sdk: str
    message: str
    pairs: list[int]


@dataclass(frozen=True, slots=True)
class Campaign:
    """`statuses` counts the pairs, and `applied` the relations on each SDK. `resumed` pairs came from the store."""

    pairs: int
    seed: int
    versions: dict[str, str]
    statuses: dict[str, int]
    applied: dict[str, dict[str, int]]
    findings: list[MorphFinding]
    refusals: list[SkippedPairs]
    undecided: list[SkippedPairs]
    resumed: int
