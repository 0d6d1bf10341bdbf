"""Proving two circuits equal or different, by the cheapest method that can, and finding the order of their wires."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations

from qdebug.engines.equivalence.factors import IN, MOST_LEGS, OUT, ROUNDING
from qdebug.engines.equivalence.final_phases import is_erased, without_last_phases
from qdebug.engines.equivalence.locating import ResidueTrack, WrittenDifference, is_unseen_from_zero, witness_of
from qdebug.engines.equivalence.problem import (
    MOST_ERROR,
    MOST_LOCAL_ERROR,
    TOLERANCE,
    Equivalence,
    PartingPlace,
    Problem,
    Side,
    Witness,
)
from qdebug.engines.equivalence.residue import EndDifference, TooWide, gap_of
from qdebug.engines.equivalence.simulation import DenseComparison, by_overlap, by_single_wires, by_tableau
from qdebug.engines.equivalence.sweep import Meeting, Sweep, SweptBlock, blocks_of, origins, without_swaps
from qdebug.engines.interface import EngineContext, hurried
from qdebug.language.gates.gate import Gate, inverse_of, wires_of

# State vectors are the first resort below this many updates of an amplitude, and the last one below the second.
_QUICK_DENSE, _SLOW_DENSE = 1 << 24, 1 << 33
_SEARCH_SECONDS = 1.0
_SHORT_MIDDLE = 5

_IMPROVED_WIRES = 10


def prove(problem: Problem, context: EngineContext | None = None) -> Equivalence:
    """Decides a problem. It never guesses: what no method can prove is `undecided`."""
    return Prover(problem, context or EngineContext()).result()


class Prover:
    """Works on one problem.

    `result` gives the verdict with its place, and `verdict` saves the work of finding the place.
    """

    def __init__(self, problem: Problem, context: EngineContext) -> None:
        self._given, self._problem, self._context = problem, _trimmed(problem), context

    def result(self) -> Equivalence:
        found = self.verdict()
        if found.verdict == "equal":
            return found
        if found.verdict == "different" and (order := self._other_order()):
            return replace(found, order=order, places=self._written_places() or self._last_swaps(order))
        return replace(found, places=self.places())

    def verdict(self) -> Equivalence:
        problem, context = self._problem, self._context
        if found := by_tableau(problem, context):
            return found
        if found := self._equal_by_sweep():
            return found
        dense = DenseComparison(problem, self._sides, context)
        if problem.discarded:
            found = by_single_wires(problem, self._sides, hurried(context, _SEARCH_SECONDS))
            return found or Equivalence("undecided", reason=self._why_undecided(dense.width))
        if dense.fits and dense.work <= _QUICK_DENSE:
            return dense.result()
        is_different = bool(self._gap and self._gap.least > TOLERANCE)
        is_seen = is_different and (not problem.measured or self._is_erased is False)
        if is_seen and not problem.clean:
            return Equivalence("different", "cancellation", witness=self._witness)
        if is_different and problem.clean and self._witness and not self._witness.before_measurement:
            return Equivalence("different", "cancellation", witness=self._witness)
        if self._is_unseen_from_zero(_SEARCH_SECONDS):
            return Equivalence("equal", "cancellation", phases_only=self._meeting[0] is not problem)
        if not problem.inputs and (found := by_overlap(problem, self._sides, hurried(context, _SEARCH_SECONDS))):
            return found
        if found := by_single_wires(problem, self._sides, hurried(context, _SEARCH_SECONDS)):
            return found
        if dense.fits and dense.work <= _SLOW_DENSE:
            return dense.result()
        if is_different and not problem.clean and self._witness and self._gap and self._gap.error < TOLERANCE:
            return Equivalence("different", "cancellation", witness=self._witness, may_be_erased=True)
        return Equivalence("undecided", reason=self._why_undecided(dense.width))

    def distance(self) -> float | None:
        """Uses cancellation alone. It gives 0 for equal circuits, how far apart others are on some input, or None."""
        if self._equal_by_sweep() or self._is_unseen_from_zero(_SEARCH_SECONDS / 20):
            return 0.0
        return self._gap.least if self._gap and self._gap.least > TOLERANCE else None

    def _equal_by_sweep(self) -> Equivalence | None:
        gap, (problem, _) = self._gap, self._meeting
        if gap is None:
            return None
        if gap.largest <= TOLERANCE + gap.noise and gap.most <= MOST_ERROR:
            return Equivalence("equal", "cancellation", error=gap.most, phases_only=problem is not self._problem)
        if problem.measured and gap.error <= MOST_ERROR / 2 and gap.largest > TOLERANCE + gap.noise and self._is_erased:
            return Equivalence("equal", "cancellation", error=2 * gap.error, phases_only=True)
        return None

    def _is_unseen_from_zero(self, seconds: float) -> bool:
        track = None if self._problem.inputs else self._first_track
        if track is None or track.narrowest is None:
            return False
        return is_unseen_from_zero(track.narrowest.residue, self._before_residue, hurried(self._context, seconds))

    def _why_undecided(self, width: int) -> str:
        if self._gap is None:
            cause = f"their gates do not cancel within {MOST_LEGS // 2} qubits at a time"
        elif self._gap.least > TOLERANCE and not self._problem.clean:
            cause = "their gates differ, though perhaps only by phases that the final measurements erase"
        elif self._gap.least > TOLERANCE:
            cause = "their gates differ, though perhaps not on the states that can reach them"
        else:
            cause = f"many small differences add up to as much as {self._gap.most:.2g}"
        return f"{cause}, and states of {width} qubits are too large to compare"

    @cached_property
    def _blocks(self) -> tuple[list[SweptBlock], list[SweptBlock]]:
        return blocks_of(self._problem.first), blocks_of(self._problem.second)

    @cached_property
    def _sides(self) -> tuple[Side, Side]:
        first, second = map(without_swaps, self._problem.sides, self._blocks)
        return first, second

    @cached_property
    def _meeting(self) -> tuple[Problem, Meeting]:
        """The problem that was swept, which may lack some phases before the measurements, and the best result.

        Approximations are allowed only where the circuits do not cancel without them, since each adds to the error.
        """
        problem, context = self._problem, self._context
        exact = Sweep(problem, self._blocks, ROUNDING, context).best()
        if exact.met and (exact.order is not None or gap_of(exact).least > 10 * MOST_LOCAL_ERROR):
            return problem, exact
        meeting = Sweep(problem, self._blocks, TOLERANCE, context).best()
        if meeting.met or exact.met:
            return problem, meeting if meeting.met else exact
        for other in without_last_phases(problem):
            if (
                found := Sweep(other, (blocks_of(other.first), blocks_of(other.second)), TOLERANCE, context).best()
            ).met:
                return other, found
        return problem, meeting

    def reached_order(self) -> Mapping[int, int] | None:
        """Where the wires of the first circuit end in the second, if all their gates cancel."""
        order = self._meeting[1].order
        return order if order is not None and order.keys() == self._problem.final.keys() else None

    @cached_property
    def _gap(self) -> EndDifference | None:
        _, meeting = self._meeting
        return gap_of(meeting) if meeting.met else None

    @cached_property
    def _is_erased(self) -> bool | None:
        problem, meeting = self._meeting
        assert self._gap
        if self.reached_order() not in (None, problem.final):
            return False
        with suppress(TooWide):
            if not wires_of(problem.first) <= problem.final.keys() and self._gap.residue(OUT).leaks:
                return False
            residue, behind = self._gap.residue(IN), meeting.behind[IN]
            track = None if meeting.is_at_end else self._first_track
            if track and track.narrowest:
                residue, behind = track.narrowest.residue, track.behind(track.narrowest)
            return is_erased(problem, residue, [index for index in range(len(problem.first)) if index not in behind])
        return None

    def _track(self, side: int) -> ResidueTrack | None:
        problem, meeting = self._meeting
        with suppress(TooWide):
            if self._gap and self._gap.forward:
                return ResidueTrack(
                    (problem.first, problem.second)[side], self._gap.residue(side), meeting.behind[side]
                )
        return None

    @cached_property
    def _first_track(self) -> ResidueTrack | None:
        return self._track(IN)

    @cached_property
    def _before_residue(self) -> list[Gate]:
        track = self._first_track
        assert track and track.narrowest
        return [self._meeting[0].first[index] for index in sorted(track.behind(track.narrowest))]

    @cached_property
    def _witness(self) -> Witness | None:
        track, (problem, _) = self._first_track, self._meeting
        if track is None or self._gap is None:
            return None
        if track.narrowest is None:
            return Witness(similarity=strength) if (strength := self._gap.residue(IN).strength) < 1 - 1e-9 else None
        return witness_of(
            problem, track.narrowest.residue, self._before_residue, hurried(self._context, _SEARCH_SECONDS / 2)
        )

    def _other_order(self) -> Mapping[int, int] | None:
        order = self.reached_order()
        if order is None or order == self._problem.final:
            return None
        moved = replace(self._problem, final=order)
        if Prover(moved, self._context).verdict().verdict != "equal":
            return None
        return {**self._given.final, **order}

    @cached_property
    def _written(self) -> WrittenDifference:
        return WrittenDifference(self._given)

    def _written_places(self) -> tuple[PartingPlace, PartingPlace] | None:
        """Circuits that are written alike but for a few gates part at those."""
        is_short = 0 < max(map(len, self._written.left)) <= _SHORT_MIDDLE
        return self._written.places(_SHORT_MIDDLE) if is_short else None

    def _last_swaps(self, order: Mapping[int, int]) -> tuple[PartingPlace, PartingPlace]:
        """In each circuit, the last block on a wire that ends elsewhere, if it is a swap."""
        moved = {wire: end for wire, end in order.items() if self._given.final[wire] != end}
        places = []
        for blocks, wires in zip(self._blocks, (set(moved), set(moved.values())), strict=True):
            on_them = (block for block in reversed(blocks) if len(block.wires) > 1 and wires.intersection(block.wires))
            last = next(on_them, None)
            places.append(PartingPlace(tuple(last.gates[-1:]) if last and last.separate else ()))
        return places[0], places[1]

    def places(self) -> tuple[PartingPlace, PartingPlace]:
        """Where the circuits part, or where they stop cancelling."""
        written = self._written_places()
        if written and max(len(place.gates) for place in written) == 1:
            return written
        places = [track.place() if track else PartingPlace() for track in (self._first_track, self._track(OUT))]
        if not any(place.edit for place in places):
            if written:
                return written
            if any(self._written.left) and self._written.alike >= max(_SHORT_MIDDLE, len(self._given.first) // 10):
                return self._written.places(1)
        first, second = (
            place if place.gates else PartingPlace(stuck)
            for place, stuck in zip(places, self._meeting[1].stuck, strict=True)
        )
        return first, second


def _trimmed(problem: Problem) -> Problem:
    """Leaves out the wires that nothing touches. A clean wire that only one circuit touches becomes its ancilla."""
    ours, theirs = wires_of(problem.first), wires_of(problem.second)
    kept = []
    for wire, start in problem.initial.items():
        is_idle_there = start not in theirs and start == problem.final[wire]
        is_unused = wire not in ours and is_idle_there
        is_ancilla = wire in problem.clean and wire not in problem.discarded and (wire not in ours or is_idle_there)
        if not is_unused and not is_ancilla:
            kept.append(wire)
    initial, final = ({wire: order[wire] for wire in kept} for order in (problem.initial, problem.final))
    sets = (wires.intersection(kept) for wires in (problem.clean, problem.measured, problem.discarded))
    return Problem(problem.first, problem.second, initial, final, *sets)


def exact_initial_order(problem: Problem, context: EngineContext) -> Mapping[int, int] | None:
    """Where each wire of the first circuit starts in the second, if their gates cancel back from the final order."""
    first, second = inverse_of(problem.first), inverse_of(problem.second)
    order = Prover(Problem(first, second, problem.final, problem.final), context).reached_order()
    return None if order is None else {**problem.final, **order}


def likely_initial_order(problem: Problem, context: EngineContext) -> Mapping[int, int]:
    """The exact one, or else a guess from the circuits' swaps. A narrow guess is improved while more gates cancel."""
    if found := exact_initial_order(problem, context):
        return found
    blocks = blocks_of(problem.first), blocks_of(problem.second)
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
