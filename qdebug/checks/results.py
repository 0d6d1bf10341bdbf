"""The results of a check, as plain data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from qdebug.checks.assertions.verdicts import Judgement, Verdict
from qdebug.checks.diagnosis.cause import Cause
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import Diagnostic, QdebugError
from qdebug.language.source.text import Span

if TYPE_CHECKING:
    from qdebug.checks.devices.check import DeviceRun
    from qdebug.checks.noise.budget import LineLoss
    from qdebug.checks.noise.check import NoiseEffect
    from qdebug.language.source.advice import SettingNames

OK, FINDING, BAD_INPUT, UNDECIDED = 0, 1, 2, 3
EXIT_CODES = {"pass": OK, "fail": FINDING, "undecided": UNDECIDED}
# The code of the error that a check gets when it judged no assertion.
NOTHING_CHECKED = "nothing-checked"
# What an expectation found: a number, an outcome, or names of gates.
Value = float | str | list[str] | None
_Item = TypeVar("_Item")


def worst_exit_code(codes: Iterable[int]) -> int:
    """Bad input outranks a finding, and a finding outranks undecided."""
    return max(codes, key=(OK, UNDECIDED, FINDING, BAD_INPUT).index, default=OK)


def first_few(items: Iterable[_Item], place: Callable[[_Item], Span], most: int) -> list[_Item]:
    """The first `most` items, of which at most three stand at one place: a loop must not crowd out the rest."""
    seen = Counter[Span]()
    chosen: list[_Item] = []
    for item in items:
        seen[place(item)] += 1
        if seen[place(item)] <= 3 and len(chosen) < most:
            chosen.append(item)
    return chosen


class Measured(NamedTuple):
    """A chance outcome on the path that failed. `ordinal` counts the measurements and resets before it."""

    span: Span
    ordinal: int
    qubit: str
    bit: str | None
    is_reset: bool
    value: int

    @property
    def line(self) -> int:
        return self.span.line


class Lead(NamedTuple):
    """One edit at `line` of the file `path`, after which every assertion passes."""

    line: int
    description: str
    path: str


@dataclass(slots=True)
class Hit:
    """One execution of an assertion, merged over measurement paths; or one expectation of a test.

    `calls` has the name and the site of each call that leads to it, outermost first. On failure, `cone` has the lines
    of the checked file that can affect the targets and `included_cone` those of other files; `outcomes` are those of
    one failing path. `failure_probability` is `estimated` where paths were sampled. A program's first failure has a
    `lead` if a repair was quick to find. An expectation has the `value` found and, where that is known, the
    `chance` that a correct program fails it.
    """

    span: Span
    kind: str
    verdict: Verdict
    calls: list[tuple[str, Span]] = field(default_factory=list)
    message: str = ""
    found: str = ""
    notes: list[str] = field(default_factory=list)
    similarity: float | None = None
    failure_probability: float = 0.0
    estimated: bool = False
    cone: list[int] = field(default_factory=list)
    included_cone: dict[str, list[int]] = field(default_factory=dict)
    # Where the cone has lines of a listing, which the user has not seen: its operations, to show in their place.
    cone_operations: list[Span] | None = None
    causes: list[Cause] = field(default_factory=list)
    outcomes: list[Measured] = field(default_factory=list)
    lead: Lead | None = None
    # For a script's first failure: the statements that best explain it, the likeliest first.
    suspects: list[Span] = field(default_factory=list)
    value: Value = None
    chance: float | None = None
    # For a contract that fails on a basis state: the value of each register there.
    counterexample: dict[str, int] | None = None
    # In a script, the name that selects the circuit in which it was judged.
    circuit: str | None = None
    # On a device, how many shots of each circuit would decide it.
    shots_needed: int | None = None
    noise: NoiseEffect | None = None
    # The largest loss comes first.
    noise_budget: list[LineLoss] = field(default_factory=list)

    @classmethod
    def of(cls, judgement: Judgement, calls: list[tuple[str, Span]]) -> Hit:
        assertion = judgement.claim.assertion
        hit = cls(assertion.span, assertion.kind, judgement.verdict, calls, judgement.message, judgement.found)
        hit.notes, hit.similarity, hit.value = judgement.notes, judgement.similarity, judgement.value
        hit.counterexample = judgement.counterexample
        return hit

    def take_diagnosis(self, other: Hit) -> None:
        """Takes the cone and the causes of the same failure in a noiseless simulation."""
        self.cone, self.included_cone, self.cone_operations = other.cone, other.included_cone, other.cone_operations
        self.causes = other.causes

    @property
    def line(self) -> int:
        return self.span.line

    @property
    def stack(self) -> list[int]:
        return [site.line for _, site in self.calls]

    def spelt(self, spelling: SettingNames) -> Hit:
        """A copy whose advice names settings as a front end does."""
        return replace(self, message=spelling.text(self.message), notes=list(map(spelling.text, self.notes)))


@dataclass(slots=True, repr=False)
class CheckResult:
    """One file's result. `covered` is the probability of the measurement paths that were followed to their end.

    `seed` is set when some paths were sampled. `qdebug.check` supplies the two renderings, for `print` and notebooks.
    """

    path: str
    errors: list[Diagnostic] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    assertions: list[Hit] = field(default_factory=list)
    paths: int = 0
    covered: float = 1.0
    seed: int | None = None
    error_exit_code: int = OK
    # Whether one path stood for many runs, with their outcomes kept as symbols.
    has_open_outcomes: bool = False
    device: DeviceRun | None = None
    is_noisy: bool = False
    # How many noisy runs were sampled, where the mixed state was out of reach.
    noise_shots: int = 0
    render_text: Callable[[CheckResult], str] = field(default=repr, repr=False, compare=False)
    render_html: Callable[[CheckResult], str] | None = field(default=None, repr=False, compare=False)

    def add_error(self, error: QdebugError) -> None:
        self.errors += [each for each in error.diagnostics if each.severity == "error" and each not in self.errors]
        self.warnings += [each for each in error.diagnostics if each.severity == "warning"]
        self.error_exit_code = worst_exit_code([self.error_exit_code, error.exit_code])

    def spelt(self, spelling: SettingNames) -> CheckResult:
        """A copy whose advice names settings as a front end does."""
        return replace(
            self,
            errors=list(map(spelling.diagnostic, self.errors)),
            warnings=list(map(spelling.diagnostic, self.warnings)),
            assertions=[hit.spelt(spelling) for hit in self.assertions],
        )

    @property
    def hits(self) -> list[Hit]:
        return self.assertions

    @property
    def failures(self) -> list[Hit]:
        return [hit for hit in self.hits if hit.verdict == "fail"]

    @property
    def checked_nothing(self) -> bool:
        """Whether it is undecided because the whole check judged no assertion."""
        return any(error.code == NOTHING_CHECKED for error in self.errors)

    @property
    def exit_code(self) -> int:
        return worst_exit_code([self.error_exit_code, *(EXIT_CODES[hit.verdict] for hit in self.hits)])

    @property
    def ok(self) -> bool:
        """Whether every assertion passed, and nothing was left undecided or unchecked."""
        return self.exit_code == OK

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        """The report that `qdebug check` prints."""
        return self.render_text(self)

    def __repr__(self) -> str:
        verdicts = Counter(hit.verdict for hit in self.hits)
        parts = [f"{count} {verdict}" for verdict, count in verdicts.items()] + [each.code for each in self.errors]
        return f"<{type(self).__name__}: {', '.join(parts) or 'no assertions'}>"

    def _repr_html_(self) -> str | None:
        return self.render_html(self) if self.render_html else None


@dataclass(slots=True, repr=False)
class Verification(CheckResult):
    """The result of `qdebug.verify`, which has one assertion.

    After a failure, `replay` is the circuit on the input that shows it, as a program for `qdebug.Session`.
    In a script, `specified` and `verified` are digests of the specification and of the circuit. By them, repair sees
    which of the two an edit has changed.
    """

    replay: Program | None = field(default=None, repr=False, compare=False)
    specified: bytes = field(default=b"", repr=False, compare=False)
    verified: bytes = field(default=b"", repr=False, compare=False)

    @property
    def verdict(self) -> Verdict:
        return self.assertions[0].verdict

    @property
    def counterexample(self) -> dict[str, int] | None:
        """The value of each register that is an input, if some basis state shows the fault."""
        return self.assertions[0].counterexample
