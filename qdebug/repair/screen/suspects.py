"""Where to look first in a program that is too wide to hold as a vector."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from qdebug.checks.assertions.verdicts import Judgement
from qdebug.engines.interface import BeyondEngine
from qdebug.language.gates.gate import Gate
from qdebug.repair.failing_path import FailingPath
from qdebug.runtime.backend import likeliest
from qdebug.runtime.options import Options
from qdebug.runtime.state import QuantumState

_SEEDS, _PARTNERS = 2, 2


def neighbourhoods(path: FailingPath, options: Options) -> Iterator[tuple[set[int], set[int]]]:
    """A few qubits that are wrong, and those with the qubits near them. An error spreads, so the first to act lead."""
    wrong = _suspects(path.failed[0].judgement, options)
    touched = [qubit for step in path.steps if isinstance(step, Gate) for qubit in step.qubits]
    joined = [qubit for step in path.steps if isinstance(step, Gate) and step.controls for qubit in step.qubits]
    seeds = [
        qubit for qubit in dict.fromkeys([*sorted(wrong.difference(touched)), *joined, *touched]) if qubit in wrong
    ]
    # Then those that they may have caught it from.
    seeds = list(dict.fromkeys([*seeds, *(other for qubit in seeds for other in path.partners[qubit])]))
    for first in range(0, len(seeds), _SEEDS):
        chosen = set(seeds[first : first + _SEEDS])
        near = {qubit + shift for qubit in chosen for shift in (-1, 0, 1)}
        yield chosen, near.union(other for qubit in near for other, _ in path.partners[qubit].most_common(_PARTNERS))


def _suspects(failure: Judgement, options: Options) -> set[int]:
    """The targets that are visibly wrong; all of them if none stands out."""
    assert failure.history
    state, claim = QuantumState(options, failure.history.outcomes.copy()), failure.claim
    state.choose = likeliest
    for event in failure.history.events():
        state.push(event)
    with suppress(BeyondEngine):
        return set(claim.wrong_qubits(state.engine_for(claim.targets)) or claim.targets)
    return set(claim.targets)
