"""Searches for a simple change to a program after which counts that contradict it fit. No known bug is listed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from qdebug.campaigns.triage.circuits import RecordedCircuit, RecordedGate
from qdebug.campaigns.triage.outcomes import BitWeights, cost, distribution, find_order, fit, log_likelihood
from qdebug.campaigns.triage.results import Explanation
from qdebug.language.gates.mistakes import (
    Delete,
    GateEdit,
    Invert,
    ReorderAngles,
    ReorderOperands,
    ScaleAngles,
    backwards,
)
from qdebug.language.source.diagnostics import LimitError

# An explanation must fit well, not merely escape contradiction.
_PLAUSIBLE = 1e-3
# Explanations whose log-likelihood is within this of the best are as good as the best.
_TIE = 5.0
# The simulation that one search may do, in the units of `cost`: some thousands of small circuits.
_BUDGET = 1 << 29
PERMUTED = "bits-permuted"

# An explanation, with the distribution of each circuit once that change is made.
Candidate = tuple[Explanation, list[BitWeights]]


@dataclass(frozen=True, slots=True)
class _Hypothesis:
    """A kind of mistake, and the edit that it is for a given gate. A `paired` one is tried on two kinds at once."""

    phrase: str
    edit_of: Callable[[RecordedGate], GateEdit]
    paired: bool = False

    def apply(self, step: RecordedGate) -> RecordedGate | None:
        edit = self.edit_of(step)
        if isinstance(edit, Delete):
            return None
        if isinstance(edit, Invert):
            return step.inverse()
        return replace(step, qubits=edit.operands(step.qubits), parameters=edit.angles(step.parameters))


# The more specific come first, and win a tie: many faults look like a dropped gate on some state.
EDITS = {
    "operands-reversed": _Hypothesis(
        "with its operands reversed", lambda step: ReorderOperands(backwards(len(step.qubits))), paired=True
    ),
    "bound-parameters-zeroed": _Hypothesis(
        "with its bound parameters at 0", lambda step: ScaleAngles(0, step.late), paired=True
    ),
    "parameters-zeroed": _Hypothesis("with its parameters at 0", lambda _: ScaleAngles(0)),
    "parameters-reversed": _Hypothesis(
        "with its parameters reversed", lambda step: ReorderAngles(backwards(len(step.parameters)))
    ),
    "inverted": _Hypothesis("inverted", lambda _: Invert()),
    "dropped": _Hypothesis("dropped", lambda _: Delete()),
}


@dataclass(frozen=True, slots=True)
class Explanations:
    """The explanations that fit best, each with its distributions, and how many changes were tried."""

    found: list[Candidate]
    tried: int
    complete: bool


def search(
    circuits: Sequence[RecordedCircuit], expected: Sequence[BitWeights], counts: Sequence[BitWeights]
) -> Explanations:
    """Tries single changes, and only if none fits, the less simple ones."""
    found = _reordered(expected, counts, _backwards)
    affordable, tried = _BUDGET // sum(map(cost, circuits)), 0
    complete = True
    for stage in (_single_changes(circuits), _paired_changes(circuits)):
        for candidate in stage:
            if tried >= affordable:
                complete = False
                break
            tried += 1
            changed = [distribution(circuit) for circuit in apply(candidate, circuits)]
            if all(map(_plausible, changed, counts)):
                found.append((candidate, changed))
        if found:
            return Explanations(_best(found, counts), tried, complete)
    return Explanations(_reordered(expected, counts, _any_order), tried, complete)


def apply(explanation: Explanation, circuits: Sequence[RecordedCircuit]) -> list[RecordedCircuit]:
    """The circuits as the explanation says that they were run."""
    if explanation.order is not None:
        return [replace(each, readout=tuple(each.readout[bit] for bit in explanation.order)) for each in circuits]
    edit = EDITS[explanation.change].apply
    edited = [[edit(step) if _concerns(explanation, step) else step for step in each.steps] for each in circuits]
    return [replace(each, steps=tuple(filter(None, steps))) for each, steps in zip(circuits, edited, strict=True)]


def changed_steps(explanation: Explanation, circuits: Sequence[RecordedCircuit]) -> list[RecordedGate]:
    """The gates that the explanation changes, one for each line."""
    steps = (step for circuit in circuits for step in circuit.steps if _concerns(explanation, step))
    return list({step.line: step for step in steps if EDITS[explanation.change].apply(step) != step}.values())


def doubted_inputs(explanation: Explanation, circuits: Sequence[RecordedCircuit]) -> dict[str, float]:
    """The parameters that the explanation says were lost in binding."""
    if explanation.change != "bound-parameters-zeroed":
        return {}
    steps = changed_steps(explanation, circuits)
    return {step.input_name(k): step.parameters[k] for step in steps for k in step.late}


def describe(change: str, gate: str | None) -> str:
    return f"{gate} {EDITS[change].phrase}" if gate else "the bits in another order"


def _concerns(explanation: Explanation, step: RecordedGate) -> bool:
    return step.kind in explanation.gates and explanation.line in (None, step.line)


def _plausible(expected: BitWeights, counts: BitWeights) -> bool:
    return bool(expected.at(counts.keys).all()) and fit(expected, counts).p_value >= _PLAUSIBLE


def _lines(change: str, circuits: Sequence[RecordedCircuit]) -> dict[str, list[int]]:
    """For each kind of gate that the change alters, the lines where it does."""
    lines: dict[str, list[int]] = {}
    for step in (step for circuit in circuits for step in circuit.steps):
        if EDITS[change].apply(step) != step and step.line not in lines.setdefault(step.kind, []):
            lines[step.kind].append(step.line)
    return lines


def _single_changes(circuits: Sequence[RecordedCircuit]) -> Iterator[Explanation]:
    """Changes every gate of a kind, as a platform's fault would, and then only the gates of one line."""
    altered = {change: _lines(change, circuits) for change in EDITS}
    for change, kinds in altered.items():
        yield from (Explanation(change, describe(change, kind), [kind]) for kind in kinds)
    for change, kinds in altered.items():
        for kind, lines in kinds.items():
            for line in lines if len(lines) > 1 else ():
                yield Explanation(change, f"{describe(change, kind)}, at line {line} only", [kind], line)


def _paired_changes(circuits: Sequence[RecordedCircuit]) -> Iterator[Explanation]:
    for change in (name for name, edit in EDITS.items() if edit.paired):
        for kinds in combinations(sorted(_lines(change, circuits)), 2):
            yield Explanation(change, " and ".join(describe(change, kind) for kind in kinds), list(kinds))


def _reordered(
    expected: Sequence[BitWeights],
    counts: Sequence[BitWeights],
    propose: Callable[[BitWeights, BitWeights], list[int] | None],
) -> list[Candidate]:
    order = propose(expected[0], counts[0]) if len(expected) == 1 else None
    if order is None or not _plausible(changed := expected[0].select(order), counts[0]):
        return []
    moves = ", ".join(f"{old} to {new}" for new, old in enumerate(order) if old != new)
    description = "the bits in reverse order" if order == sorted(order, reverse=True) else f"the bits moved ({moves})"
    return [(Explanation(PERMUTED, description, order=order), [changed])]


def _backwards(expected: BitWeights, counts: BitWeights) -> list[int]:
    return list(reversed(range(expected.width)))


def _any_order(expected: BitWeights, counts: BitWeights) -> list[int] | None:
    # Among so many orders, one fits an outcome or two by luck.
    if len(counts.keys) < 3:
        return None
    try:
        return find_order(expected, counts, _plausible)
    except LimitError:
        return None


def _best(found: list[Candidate], counts: Sequence[BitWeights]) -> list[Candidate]:
    scores = [sum(map(log_likelihood, changed, counts)) for _, changed in found]
    return [each for each, score in zip(found, scores, strict=True) if score >= max(scores) - _TIE]
