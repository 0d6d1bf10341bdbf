"""The result of a test: that of a check, with expectations beside its assertions."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from qdebug.checks.results import BAD_INPUT, FINDING, UNDECIDED, CheckResult, Hit

Status = Literal["pass", "fail", "error", "skip"]


@dataclass(slots=True, kw_only=True)
class TestResult(CheckResult):
    """One run of one test. `counts` are the outcomes judged: numbers of shots, or exact probabilities.

    `seed` is None where nothing was sampled. `skipped` is the reason for a skip. An expectation that an error kept
    from being judged is undecided.
    """

    name: str
    line: int = 1
    runtime: str = ""
    seed_was_random: bool = False
    shots: int | None = None
    counts: dict[str, float] = field(default_factory=dict)
    expectations: list[Hit] = field(default_factory=list)
    skipped: str = ""
    seconds: float = 0.0

    @property
    def hits(self) -> list[Hit]:
        return self.expectations + self.assertions

    @property
    def status(self) -> Status:
        """A test that could not be decided is an error."""
        statuses: dict[int, Status] = {FINDING: "fail", BAD_INPUT: "error", UNDECIDED: "error"}
        return statuses.get(self.exit_code, "skip" if self.skipped else "pass")
