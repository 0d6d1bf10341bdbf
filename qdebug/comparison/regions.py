"""Where two runs of steps stop agreeing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qdebug.comparison import vectors
from qdebug.comparison.following import advanced
from qdebug.comparison.layouts import Layout, inverse, reordered
from qdebug.comparison.steps import Step
from qdebug.comparison.vectors import Vector
from qdebug.runtime.trace import GateEvent

# A region longer than this is worth narrowing. On fewer qubits, too many gates could mend any fault.
_SHORT_REGION, _NARROWED_QUBITS, _MENDED_QUBITS = 8, 4, 3


@dataclass(frozen=True, slots=True)
class Run:
    steps: Sequence[Step]
    places: dict[int, int]


def product_state(factors: Sequence[Vector]) -> Vector:
    state = vectors.basis_state(0)
    for factor in factors:
        state = np.outer(factor, state).reshape(-1)
    return state


def random_qubits(count: int, seed: int) -> list[Vector]:
    """Distinct states, well away from |0> and |1>."""
    random = np.random.default_rng(seed)
    tilts, turns = random.uniform(0.5, 1.1, count), random.uniform(0, 2 * np.pi, count)
    return [np.array([np.cos(t), np.sin(t) * np.exp(1j * p)]) for t, p in zip(tilts, turns, strict=True)]


def regions(first: Run, second: Run, start: Vector, layout: Layout, same_layout: bool) -> tuple[range, range]:
    """The steps of each that lie between their last common state and their common ending. One may be empty."""
    one, other = _last_agreement(first, second, start, same_layout)
    if (one, other) == (len(first.steps), len(second.steps)):
        one = other = _common_length(first, second, 0, 0, range(len(layout)))
    ends = [Run(run.steps[at:][::-1], run.places) for run, at in ((first, one), (second, other))]
    common = _common_length(ends[0], ends[1], 0, 0, layout)
    finals = [advanced(start, run.steps, run.places) for run in (first, second)]
    return (
        _narrowed(first, range(one, len(first.steps) - common), finals[0], reordered(finals[1], layout)),
        _narrowed(second, range(other, len(second.steps) - common), finals[1], reordered(finals[0], inverse(layout))),
    )


def _last_agreement(first: Run, second: Run, start: Vector, same_layout: bool) -> tuple[int, int]:
    """How many steps of each lead to the last state that both pass through, in any order of qubits."""
    one, other = (_fingerprints(run, start, same_layout) for run in (first, second))
    order = np.argsort(other[:, 0])
    lows, highs = (np.searchsorted(other[order, 0], one[:, 0] + margin) for margin in (-1e-7, 1e-7))
    best = (0, 0)
    for place, (low, high) in enumerate(zip(lows, highs, strict=True)):
        near = order[low:high]
        equal = near[np.abs(other[near] - one[place]).max(axis=1) < 1e-7]
        if len(equal) and place + equal.max() > sum(best):
            best = place, int(equal.max())
    # Steps that left the state as it was may still be where the programs differ.
    early = [_start_of_rest(prints, place) for prints, place in zip((one, other), best, strict=True)]
    same = min(_common_length(first, second, early[0], early[1], None), best[0] - early[0], best[1] - early[1])
    return early[0] + same, early[1] + same


def _start_of_rest(prints: np.ndarray, place: int) -> int:
    while place and np.abs(prints[place] - prints[place - 1]).max() < 1e-7:
        place -= 1
    return place


def _fingerprints(run: Run, state: Vector, same_layout: bool) -> np.ndarray:
    """Overlaps with product states. With one factor repeated, they do not depend on the order of the qubits."""
    width = vectors.width_of(state)
    factors = (random_qubits(width, seed) if same_layout else random_qubits(1, seed) * width for seed in (1, 2, 3))
    probes = np.array([product_state(each) for each in factors]) * len(state) ** 0.5
    found = [probes @ state]
    for step in run.steps:
        state = advanced(state, [step], run.places)
        found.append(probes @ state)
    return np.abs(found)


def _common_length(first: Run, second: Run, one: int, other: int, layout: Sequence[int] | None) -> int:
    """How many steps from there on are the same operations; given a layout, also on the same qubits."""
    length = 0
    for a, b in zip(first.steps[one:], second.steps[other:], strict=False):
        ours, theirs = ([run.places[q] for q in step.event.qubits] for run, step in ((first, a), (second, b)))
        if _shape(a) != _shape(b) or (layout is not None and [layout[place] for place in ours] != theirs):
            break
        length += 1
    return length


def _shape(step: Step) -> object:
    if not isinstance(step.event, GateEvent):
        return step.event.is_reset, step.outcome and step.outcome.value
    return list(step.event.gate.condition.values()), np.round(step.event.gate.unitary.matrix, 9).tolist()


def _narrowed(run: Run, region: range, actual: Vector, wanted: Vector) -> range:
    """The part of a region where one other gate on the same operands would give the wanted final state.

    Both states are run backwards. Where their overlap on a gate's operands has singular values that sum to 1,
    a gate on those operands turns one into the other.
    """
    if len(region) <= _SHORT_REGION or vectors.width_of(actual) < _NARROWED_QUBITS:
        return region
    mending = []
    for place in reversed(range(region.start, len(run.steps))):
        event = run.steps[place].event
        if not isinstance(event, GateEvent):
            break
        gate = event.gate.on(run.places)
        if place in region and len(gate.qubits) <= _MENDED_QUBITS:
            overlap = vectors.rows(actual, gate.qubits) @ vectors.rows(wanted, gate.qubits).conj().T
            if np.linalg.svd(overlap, compute_uv=False).sum() > 1 - 1e-13 * len(run.steps) - 1e-12:
                mending.append(place)
        actual, wanted = (vectors.after(state, [gate.inverse()]) for state in (actual, wanted))
    return range(mending[-1], mending[0] + 1) if mending else region
