"""The path on which a program first fails, and what it tells about where an edit can help."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from qdebug.checks.assertions.verdicts import Finding
from qdebug.language.gates.gate import Gate
from qdebug.language.program.statements import Named
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.recording import Check, GapMark, PathStep, Recording, TakenOutcome, qubits_of
from qdebug.runtime.explorer import NEGLIGIBLE


@dataclass(eq=False, slots=True)
class PassedGap:
    """A gap that the path passes before its failure, at each of `positions`.

    `live` are the qubits that can affect the failure from there. `stirred` are those that the statement before it
    acts on, or None if it starts a block or follows declarations.
    """

    mark: GapMark
    positions: list[int]
    live: frozenset[int]
    stirred: set[int] | None = None


class FailingPath:
    """The path with these `outcomes`, on which the assertions in `failed` fail.

    `failure` is the position in `steps` of the first of them, or the end if what fails is no assertion. `goal` is the
    position of the first failing `assert-eq`.
    """

    def __init__(
        self, outline: Outline, recording: Recording, outcomes: Mapping[int, int], failed: Sequence[Finding] = ()
    ) -> None:
        self.outcomes, self.failed = outcomes, failed
        self.steps: list[PathStep] = recording.path(outcomes)
        self.fails_by_chance = bool(failed) and failed[0].failure_probability < 1 - NEGLIGIBLE
        self._targets = (failed and failed[0].judgement.claim.involved) or range(recording.qubit_count())
        # Resets before the first gate do nothing, so the program counts as starting after them.
        opening = takewhile(_may_precede_start, self.steps)
        self._start = max((k + 1 for k, step in enumerate(opening) if isinstance(step, TakenOutcome)), default=0)
        self.is_unitary = not any(isinstance(step, TakenOutcome) for step in self.steps[self._start :])
        checks = {step.time: position for position, step in enumerate(self.steps) if isinstance(step, Check)}
        self.failure = checks.get(failed[0].time, len(self.steps)) if failed else len(self.steps)
        # A later failure may be on another path.
        equalities = (each for each in (failed if self.is_unitary else failed[:1]) if each.judgement.claim.goal)
        self.goal = next((checks[each.time] for each in equalities if each.time in checks), None)
        self.positions: dict[Slot, list[int]] = defaultdict(list)
        for position, step in enumerate(self.steps):
            if isinstance(step, GapMark):
                self.positions[step.gap].append(position)
        self.sites = [site for site in self._sites() if outline.is_editable(site.mark.block) and site.live]

    @cached_property
    def partners(self) -> dict[int, Counter[int]]:
        """For each qubit, how often it shares a gate with each other one."""
        found: dict[int, Counter[int]] = defaultdict(Counter)
        for gate in (step for step in self.steps if isinstance(step, Gate)):
            for qubit in gate.qubits:
                found[qubit].update(other for other in gate.qubits if other != qubit)
        return found

    def starts(self, slot: Slot) -> list[int]:
        """The positions at which the slot's statements run next."""
        gaps = {Slot(slot.block, index, index) for index in (slot.start, slot.stop)}
        marks = {k: self.steps[k] for gap in gaps for k in self.positions.get(gap, ())}
        return sorted(k for k, mark in marks.items() if isinstance(mark, GapMark) and mark.starts(slot))

    def passage(self, slot: Slot) -> list[PathStep] | None:
        """The steps of a slot's statements, the first time that they run; None if they are not all passed."""
        ends = [self.positions.get(Slot(slot.block, index, index)) for index in (slot.start, slot.stop)]
        if not ends[0] or not ends[1]:
            return None
        first, last = sorted((ends[0][0], ends[1][0]))
        return self.steps[first:last]

    def touched(self, slot: Slot | None) -> set[int]:
        """The qubits of a slot's `passage`."""
        return {qubit for step in (slot and self.passage(slot)) or () for qubit in qubits_of(step)}

    def _sites(self) -> list[PassedGap]:
        sites: dict[Slot, PassedGap] = {}
        live = frozenset(self._targets)
        for position in reversed(range(self._start, self.failure)):
            step = self.steps[position]
            if isinstance(step, GapMark):
                sites[step.gap] = PassedGap(step, self.positions[step.gap], live)
            elif isinstance(step, TakenOutcome) or (isinstance(step, Gate) and not live.isdisjoint(step.qubits)):
                live = live if live.issuperset(qubits_of(step)) else live.union(qubits_of(step))
        for (block, index, _), site in sites.items():
            if site.positions[0] == self._start:
                continue
            if index and isinstance(block.body[index - 1], Named):
                # New names can be used from here on; it is enough to try them after the last declaration in a row.
                site.stirred = set() if index < len(block.body) and isinstance(block.body[index], Named) else None
            elif index and (steps := self.passage(Slot(block, index - 1, index))) is not None:
                site.stirred = {qubit for step in steps for qubit in qubits_of(step)}
        return sorted(sites.values(), key=lambda site: site.positions[0])


def _may_precede_start(step: PathStep) -> bool:
    return isinstance(step, GapMark) or (isinstance(step, TakenOutcome) and step.is_reset)
