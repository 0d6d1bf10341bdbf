"""Finding the order of wires at one end of two circuits, from the order at the other end."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from qdebug.engines.equivalence.blocks import gather, origins
from qdebug.engines.equivalence.problem import TOLERANCE, Problem
from qdebug.engines.equivalence.proof import Prover
from qdebug.engines.equivalence.sweep import Sweep
from qdebug.engines.interface import EngineContext
from qdebug.language.gates.gate import inverse_of, wires_of

_IMPROVED_WIRES = 10


def exact_initial_order(problem: Problem, context: EngineContext) -> Mapping[int, int] | None:
    """Where each wire of the first circuit starts in the second, if their gates cancel back from the final order."""
    first, second = inverse_of(problem.first), inverse_of(problem.second)
    order = Prover(Problem(first, second, problem.final, problem.final), context).reached_order()
    return None if order is None else {**problem.final, **order}


def likely_initial_order(problem: Problem, context: EngineContext) -> Mapping[int, int]:
    """The exact one, or else a guess from the circuits' swaps. A narrow guess is improved while more gates cancel."""
    if found := exact_initial_order(problem, context):
        return found
    blocks = gather(problem.first), gather(problem.second)
    ours, theirs = map(origins, blocks)
    guess = {ours.get(wire, wire): theirs.get(end, end) for wire, end in problem.final.items()}
    if guess.keys() != problem.final.keys():
        return problem.initial
    wires = sorted(wires_of(problem.second).union(guess.values()))

    def uncancelled(order: Mapping[int, int]) -> int:
        return Sweep(replace(problem, initial=order), blocks, TOLERANCE, context).uncancelled

    while len(wires) <= _IMPROVED_WIRES:
        swaps = ({one: other, other: one} for one, other in combinations(wires, 2))
        best = min(
            [guess, *({wire: swap.get(to, to) for wire, to in guess.items()} for swap in swaps)], key=uncancelled
        )
        if best is guess:
            break
        guess = best
    return guess
