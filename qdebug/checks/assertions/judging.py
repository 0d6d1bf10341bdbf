"""The verdict of one assertion at one point of one path."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

from qdebug.checks.assertions.expected import Expected, ExpectedVector, expected_state
from qdebug.checks.assertions.kets import describe_state, format_ket, largest_first
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine
from qdebug.language.program.statements import Assertion
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import listed, rounded
from qdebug.runtime.history import History
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.reading import CallNeeded
from qdebug.runtime.state import is_pure
from qdebug.runtime.trace import Event

Verdict = Literal["pass", "fail", "undecided"]

SIMILARITY_TOLERANCE = 1e-9
_NOTED_QUBITS = 6


@dataclass(slots=True)
class Claim:
    """An assertion with its expressions worked out. `sources` are the events that they read, and its guard."""

    assertion: Assertion
    targets: list[int]
    names: str
    sources: tuple[Event, ...]
    expected: Expected | None = None
    threshold: float = 1.0


@dataclass(slots=True)
class Judgement:
    """`message` says what is wrong, or why that cannot be told; `found` describes the state of a failure."""

    claim: Claim
    verdict: Verdict
    message: str = ""
    found: str = ""
    similarity: float | None = None
    notes: list[str] = field(default_factory=list)
    history: History | None = None


def judge(run: Execution, assertion: Assertion, describe: bool = True) -> Judgement:
    """Judges an assertion in the scope of the statement that is next. Without `describe`, `found` stays empty."""
    claim = make_claim(run, assertion)
    try:
        engine = run.state.engine_for(claim.targets)
        judgement = _JUDGES[assertion.kind](run, engine, claim)
    except BeyondEngine as refusal:
        return Judgement(claim, "undecided", refusal.diagnostics[0].message)
    if judgement.verdict == "fail":
        judgement.history = run.history
        judgement.found = describe_state(engine, claim.targets) if describe else ""
    return judgement


def make_claim(run: Execution, assertion: Assertion) -> Claim:
    reader = run.reader
    reader.reads = []
    try:
        groups = [reader.qubits(target) for target in assertion.targets]
        targets = [qubit for group in groups for qubit in group.indices]
        run.require_distinct(targets, assertion)
        threshold = 1.0 if assertion.threshold is None else reader.real(assertion.threshold)
        expected = expected_state(run, assertion, targets) if assertion.expected else None
    except CallNeeded as needed:
        message = "an assertion cannot call a subroutine; keep the result in a variable first"
        raise InputError("side-effect", message, needed.node.span) from None
    if not 0 <= threshold <= 1:
        raise InputError("invalid-threshold", f"a similarity is from 0 to 1, not {threshold:g}", assertion.span)
    if len(targets) < (2 if assertion.kind == "ent" else 1):
        raise InputError("too-few-targets", f"`assert-{assertion.kind}` needs more qubits than this", assertion.span)
    guard = run.guard
    sources = (*reader.take_reads(), *([guard] if guard else []))
    return Claim(assertion, targets, run.qubits.names(targets), sources, expected, threshold)


def _too_close(claim: Claim, engine: Engine, similarity: float | None = None) -> Judgement:
    message = f"the simulation's error, up to {engine.error:.1e}, could change this verdict; try --engine dense"
    return Judgement(claim, "undecided", message, similarity=similarity)


def _judge_superposition(run: Execution, engine: Engine, claim: Claim) -> Judgement:
    bound, doubtful = math.sqrt(IMPOSSIBLE), False
    for qubit in (qubit for qubit in claim.targets if qubit in run.state.touched):
        one = engine.probability({qubit: 1})
        rarer = math.sqrt(max(0.0, one if one < 0.5 else engine.probability({qubit: 0})))
        if rarer > bound + engine.error:
            return Judgement(claim, "pass")
        doubtful |= rarer > bound - engine.error
    if doubtful:
        return _too_close(claim, engine)
    return Judgement(claim, "fail", f"measuring {claim.names} has only one outcome")


def _judge_entanglement(run: Execution, engine: Engine, claim: Claim) -> Judgement:
    groups = engine.product_groups(claim.targets)
    if len(groups) == 1:
        mixed = len(claim.targets) <= _NOTED_QUBITS and not is_pure(engine, claim.targets)
        note = "these qubits are entangled with others too, and may be correlated only through those"
        return Judgement(claim, "pass", notes=[note] if mixed else [])
    apart = min(groups, key=len)
    excluded = set(apart)
    rest = [qubit for qubit in claim.targets if qubit not in excluded]
    message = f"{run.qubits.names(apart)} {'is' if len(apart) == 1 else 'are'} not entangled with "
    notes = []
    if 2 < len(groups) < len(claim.targets):
        notes.append("the independent groups are " + listed([f"({run.qubits.names(group)})" for group in groups]))
    return Judgement(claim, "fail", message + run.qubits.names(rest), notes=notes)


def _judge_equality(_: Execution, engine: Engine, claim: Claim) -> Judgement:
    assert claim.expected is not None
    similarity = math.sqrt(min(1.0, max(0.0, claim.expected.fidelity(engine, claim.targets))))
    # Errors of the expected and of the simulated state add up as angles.
    allowed = math.acos(claim.threshold - SIMILARITY_TOLERANCE) + claim.expected.slack
    angle = math.acos(similarity)
    if engine.error and abs(angle - allowed) <= 2 * engine.error:
        return _too_close(claim, engine, similarity)
    wants_equal = claim.assertion.kind == "eq"
    if (angle <= allowed) == wants_equal:
        return Judgement(claim, "pass", similarity=similarity)
    shown = rounded(similarity) if similarity > 1e-7 else "0"
    if not wants_equal:
        message = f"{claim.names} should differ from this state, but the similarity is {shown}"
        return Judgement(claim, "fail", message, similarity=similarity)
    bound = "" if claim.threshold == 1 else f", below {claim.threshold:g}"
    message = f"the state of {claim.names} is not the expected one: the similarity is {shown}{bound}"
    notes = []
    if isinstance(claim.expected, ExpectedVector):
        terms = largest_first(list(claim.expected.amplitudes.items()))
        notes.append(f"expected {format_ket(terms, len(claim.targets))}")
        if _matches_reversed(engine, claim, allowed):
            notes.append("it would hold with the targets reversed: the first target is the rightmost bit")
    return Judgement(claim, "fail", message, similarity=similarity, notes=notes)


def _matches_reversed(engine: Engine, claim: Claim, allowed: float) -> bool:
    assert claim.expected is not None
    return claim.expected.fidelity(engine, claim.targets[::-1]) >= math.cos(allowed) ** 2


_JUDGES = {"sup": _judge_superposition, "ent": _judge_entanglement, "eq": _judge_equality, "ineq": _judge_equality}
