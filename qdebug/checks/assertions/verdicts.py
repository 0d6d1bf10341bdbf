"""What judging gives: a judgement on one measurement path, and a finding over all of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from qdebug.language.program.statements import Assertion
from qdebug.runtime.history import History
from qdebug.runtime.interpreter.execution import Time
from qdebug.runtime.trace import Frame

if TYPE_CHECKING:
    from qdebug.checks.assertions.claim import Claim

Verdict = Literal["pass", "fail", "undecided"]
# One execution of an assertion, which is the same on all paths that reach it.
Occurrence = tuple[Time, Assertion]


def severity(verdict: Verdict) -> int:
    """A key for sorting verdicts, from the best to the worst."""
    return ("pass", "undecided", "fail").index(verdict)


@dataclass(slots=True, eq=False, repr=False)
class Judgement:
    """The verdict on a claim, whether from a state, a mean over noisy runs, or a device's counts.

    `message` says what is wrong, or why that cannot be told. A failure has its `history`, and says what was `found`.
    `margin` is how far the claim is from failing, in its own measure; of two passes, the smaller is the closer one.
    `value` is the number that was compared, if there is one. `loss` falls smoothly as a failure gets nearer to passing.
    """

    claim: Claim
    verdict: Verdict
    message: str = ""
    found: str = ""
    similarity: float | None = None
    notes: list[str] = field(default_factory=list)
    history: History | None = None
    # The same failure under symbolic outcomes, if only that knows the XOR of measurements that made it.
    traced: History | None = None
    margin: float = 0.0
    counterexample: dict[str, int] | None = None
    value: float | None = None
    loss: float = 0.0
    # On a device, the factor on the number of shots that would decide an undecided claim.
    growth: float | None = None

    @property
    def is_about_bits(self) -> bool:
        """Whether its claim is a test that asks nothing of the state."""
        claim = self.claim
        return not claim.targets and claim.asserted_test(claim.assertion) is not None


class Share(NamedTuple):
    """The judgement of a fraction of a path's runs. It is None where the assertion's controls cannot hold."""

    judgement: Judgement | None
    fraction: float = 1.0
    is_estimate: bool = False


class Finding:
    """One execution of an assertion, which must hold on every path that reaches it.

    `judgement` is that of the first path with the worst verdict, and `closest` the one with the least margin. A kind
    that speaks of all paths together gathers what it needs in `add`, and gives its verdict in `conclude`; if it
    fails there, it is diagnosed along `history`, which is that of the first path.
    """

    def __init__(self, time: Time, frame: Frame, first: Judgement, history: History | None = None) -> None:
        self.time, self.frame, self.history = time, frame, history
        self.judgement = self.closest = first
        self.failure_probability = 0.0
        self.estimated = False
        # The probability of the paths that were not followed, and could have come here.
        self.unfollowed = 0.0

    @property
    def assertion(self) -> Assertion:
        return self.judgement.claim.assertion

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @property
    def similarity(self) -> float | None:
        """The worst over all paths."""
        return self.closest.similarity

    def add(self, judgement: Judgement, probability: float) -> None:
        """Takes the judgement of one path, the first included."""
        adds_a_note = judgement.verdict == self.verdict == "pass" and judgement.notes and not self.judgement.notes
        is_closer = judgement.verdict == self.verdict == "pass" and judgement.margin < self.judgement.margin
        has_closer_value = is_closer and judgement.value is not None
        if severity(judgement.verdict) > severity(self.verdict) or adds_a_note or has_closer_value:
            self.judgement = judgement
        if judgement.similarity is not None and (self.similarity is None or judgement.margin < self.closest.margin):
            self.closest = judgement
        if judgement.verdict == "fail":
            self.failure_probability += probability

    def conclude(self, doubt: str | None) -> None:
        """Called after the last path. `doubt` says why some that could have come here were not followed, if so."""
        self.estimated |= doubt is not None
        if doubt is not None and self.verdict == "pass":
            self.judgement = Judgement(self.judgement.claim, "undecided", doubt)
