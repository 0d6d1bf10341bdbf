"""Where to look first in a program that is too wide to hold as a vector."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from qdebug.checks.assertions.expected import ExpectedCircuit, ExpectedVector
from qdebug.checks.assertions.judging import Claim, Judgement
from qdebug.engines.interface import BeyondEngine, Engine
from qdebug.language.gates.gate import Gate
from qdebug.repair.failing_path import Course
from qdebug.runtime.backend import likeliest
from qdebug.runtime.options import Options
from qdebug.runtime.state import QuantumState

_WRONG = 1e-6
_SEEDS, _PARTNERS = 2, 2


def neighbourhoods(course: Course, options: Options) -> Iterator[tuple[set[int], set[int]]]:
    """A few qubits that are wrong, and those with the qubits near them. An error spreads, so the first to act lead."""
    wrong = _suspects(course.judgement, options)
    touched = [qubit for step in course.steps if isinstance(step, Gate) for qubit in step.qubits]
    joined = [qubit for step in course.steps if isinstance(step, Gate) and step.controls for qubit in step.qubits]
    seeds = [
        qubit for qubit in dict.fromkeys([*sorted(wrong.difference(touched)), *joined, *touched]) if qubit in wrong
    ]
    # Then those that they may have caught it from.
    seeds = list(dict.fromkeys([*seeds, *(other for qubit in seeds for other in course.partners[qubit])]))
    for first in range(0, len(seeds), _SEEDS):
        chosen = set(seeds[first : first + _SEEDS])
        near = {qubit + shift for qubit in chosen for shift in (-1, 0, 1)}
        yield chosen, near.union(other for qubit in near for other, _ in course.partners[qubit].most_common(_PARTNERS))


def _suspects(failure: Judgement, options: Options) -> set[int]:
    """The targets that are visibly wrong; all of them if none stands out."""
    assert failure.history
    state, claim = QuantumState(options, failure.history.outcomes.copy()), failure.claim
    state.choose = likeliest
    for event in failure.history.events():
        state.push(event)
    with suppress(BeyondEngine):
        return _wrong_qubits(state.engine_for(claim.targets), claim) or set(claim.targets)
    return set(claim.targets)


def _wrong_qubits(engine: Engine, claim: Claim) -> set[int]:
    if claim.assertion.kind == "ent":
        largest = max(engine.product_groups(claim.targets), key=len)
        return set(claim.targets) - set(largest)
    if isinstance(claim.expected, ExpectedCircuit):
        undone = engine.copy()
        undone.apply([gate.with_target().inverse() for gate in reversed(claim.expected.gates) if gate.qubits])
        return {qubit for qubit in claim.targets if undone.probability({qubit: 1}) > _WRONG}
    if not isinstance(claim.expected, ExpectedVector):
        return set()
    terms = claim.expected.amplitudes.items()
    ones = [sum(abs(value) ** 2 for index, value in terms if index >> k & 1) for k in range(len(claim.targets))]
    return {q for q, one in zip(claim.targets, ones, strict=True) if abs(engine.probability({q: 1}) - one) > _WRONG}
