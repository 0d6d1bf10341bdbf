"""The verdict of one assertion at one point of one path."""

from __future__ import annotations

from qdebug.checks.assertions.claim import Claim, Unjudged
from qdebug.checks.assertions.kinds import claim_class
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.statements import Assertion
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import listed
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.reading import CallNeeded
from qdebug.runtime.trace import Collapse, Detour

# Why an assertion has no state to be judged on, by the way in which its gate runs.
WHY_UNJUDGED: dict[Detour, str] = {
    "inverse": "its gate runs backwards, under `inv` or a negative power",
    "fraction": "its gate runs under a fractional power, which has no steps to stop between",
    "high power": "its gate runs under a power that is too high to run round by round",
}


def judge(run: Execution, assertion: Assertion, explain: bool = True) -> Judgement | None:
    """Judges the assertion that is next. None if its gate is under controls that cannot hold here."""
    return judge_claim(run, make_claim(run, assertion), explain)


def judge_question(run: Execution, assertion: Assertion, explain: bool = True) -> Judgement:
    """Judges an assertion that is no part of the program, on the whole state and with the names now in scope."""
    judgement = judge_claim(run, _read(run, assertion), explain)
    assert judgement is not None
    return judgement


def judge_claim(run: Execution, claim: Claim, explain: bool) -> Judgement | None:
    if claim.condition and not claim.heeds_condition:
        return Judgement(claim, "undecided", f"`{claim.assertion.form.keyword}` cannot be judged under a control")
    try:
        judgement = claim.judge(run, explain)
    except BeyondEngine as refusal:
        return Judgement(claim, "undecided", refusal.diagnostics[0].message)
    if judgement and judgement.verdict == "fail":
        judgement.history = run.history
        if claim.assertion.failure:
            judgement.message, judgement.found = claim.assertion.failure, _bits_read(claim)
    return judgement


def _bits_read(claim: Claim) -> str:
    """The bits that the assertion reads. In a loop, they tell one turn from another."""
    bits = dict.fromkeys(each.bit for each in claim.sources if isinstance(each, Collapse) and each.bit)
    return f"it reads {listed([f'{name}[{index}]' for name, index in bits])}" if bits else ""


def make_claim(run: Execution, assertion: Assertion) -> Claim:
    """The claim of the assertion that is next, under the modifiers of the calls that lead to it."""
    frame = run.frame
    if frame.inverted:
        return unjudged(assertion, "inverse")
    claim = _read(run, assertion)
    claim.condition = {qubit: int(qubit not in frame.negated) for qubit in frame.controls}
    if run.program.sdk:
        from qdebug.sdks.registry import is_big_endian

        if is_big_endian(run.program):
            claim.show_big_endian()
    return claim


def unjudged(assertion: Assertion, detour: Detour) -> Unjudged:
    return Unjudged(assertion, f"this cannot be judged: {WHY_UNJUDGED[detour]}")


def _read(run: Execution, assertion: Assertion) -> Claim:
    run.reader.reads = []
    try:
        claim = claim_class(assertion.kind).read(run, assertion)
    except CallNeeded as needed:
        message = "an assertion cannot call a subroutine; keep the result in a variable first"
        raise InputError("side-effect", message, needed.node.span) from None
    claim.sources = run.reader.take_reads()
    if run.guard:
        claim.sources += (run.guard,)
    return claim
