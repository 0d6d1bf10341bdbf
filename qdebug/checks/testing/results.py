"""The results of tests, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from qdebug.checks.diagnosis.cause import Cause
from qdebug.checks.results import BAD_INPUT, FINDING, OK, UNDECIDED, Hit, worst_exit_code
from qdebug.language.source.diagnostics import Diagnostic, QdebugError
from qdebug.language.source.text import Span

Status = Literal["pass", "fail", "error", "skip"]
Actual = float | str | list[str] | None


@dataclass(slots=True)
class Checked:
    """One expectation, judged. `chance` is how often a correct program would fail it, where that is known."""

    span: Span
    kind: str
    status: Status
    actual: Actual = None
    message: str = ""
    notes: list[str] = field(default_factory=list)
    chance: float | None = None
    cone: list[int] = field(default_factory=list)
    included_cone: dict[str, list[int]] = field(default_factory=dict)
    causes: list[Cause] = field(default_factory=list)


@dataclass(slots=True)
class TestResult:
    """One run of one test. `counts` are the outcomes judged: numbers of shots, or exact probabilities.

    `seed` is None where nothing was sampled. `skipped` is the reason for a skip.
    """

    path: str
    name: str
    line: int = 1
    runtime: str = ""
    seed: int | None = None
    seed_was_random: bool = False
    shots: int | None = None
    counts: dict[str, float] = field(default_factory=dict)
    expectations: list[Checked] = field(default_factory=list)
    assertions: list[Hit] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    skipped: str = ""
    seconds: float = 0.0
    error_exit_code: int = OK

    def add_error(self, error: QdebugError) -> None:
        self.errors += [each for each in error.diagnostics if each.severity == "error" and each not in self.errors]
        self.error_exit_code = worst_exit_code([self.error_exit_code, error.exit_code])

    @property
    def exit_code(self) -> int:
        verdicts = {"pass": OK, "fail": FINDING, "undecided": UNDECIDED}
        codes = [verdicts[hit.verdict] for hit in self.assertions]
        codes += [FINDING for each in self.expectations if each.status == "fail"]
        return worst_exit_code([self.error_exit_code, *codes])

    @property
    def status(self) -> Status:
        """A test that could not be decided is an error."""
        statuses: dict[int, Status] = {FINDING: "fail", BAD_INPUT: "error", UNDECIDED: "error"}
        return statuses.get(self.exit_code, "skip" if self.skipped else "pass")
