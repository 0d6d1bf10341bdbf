"""A round of the search for a failure that no screen can score, such as an `expect` line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import dropwhile

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Wires
from qdebug.repair.budget import Budget
from qdebug.repair.failing_path import FailingPath, PassedGap
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.propose.candidates import Candidate
from qdebug.repair.propose.insertions import Tier
from qdebug.repair.propose.proposer import Proposer
from qdebug.repair.propose.ranking import Ranker
from qdebug.repair.recording import GapMark, Recording, TakenOutcome
from qdebug.repair.screen.batch import BatchScreen
from qdebug.runtime.explorer import Explorer, Path
from qdebug.runtime.options import Options

_MOST_PATHS = 32
_SIMULATED_QUBITS = 14
_PROBES_AT_ONCE = 400


class UnscreenedRound:
    """Offers every plain edit, the likeliest first, and leaves it to verification to find those that work.

    `is_hopeless` says of an edit that it fails, and so does every edit with the same measurement results.
    """

    is_wide = False

    def __init__(self, outline: Outline, budget: Budget, is_hopeless: Callable[[Candidate], bool]) -> None:
        self._is_hopeless = is_hopeless
        self._qubits = (outline.suspects.qubits or None) if outline.suspects else None
        recording = Recording(outline, budget, ())
        self._parts: list[tuple[Proposer, Ranker, list[PassedGap]]] = []
        seen: set[Slot] = set()
        # It is not known which paths are to blame, so each statement is edited on some path that runs it.
        paths = [FailingPath(outline, recording, outcomes) for outcomes in _some_paths(outline, budget.options)]
        for path in paths:
            if sites := [site for site in path.sites if site.mark.gap not in seen and _is_suspect(outline, site)]:
                seen.update(site.mark.gap for site in sites)
                self._parts.append((Proposer(outline, path), Ranker(outline, path, budget), sites))
        self._measured = _finally_measured(paths) if recording.qubit_count() <= _SIMULATED_QUBITS else []
        self._screen = BatchScreen(recording, Wires(range(recording.qubit_count())), {}, 0, budget)
        later = (step for path in paths for step in path.steps[len(recording.root.steps) :])
        self._after_measuring = {step.gap for step in later if isinstance(step, GapMark)}

    def mending(self) -> Iterator[list[Candidate]]:
        hopeless: dict[bytes, bool] = {}
        for tier in (Tier.ONE_QUBIT, Tier.SEVERAL_QUBITS):
            rankers = {
                candidate: ranker
                for proposer, ranker, sites in self._parts
                for site in sites
                for candidate in proposer.of_tier(site, tier, self._qubits)
            }
            outcomes, probed = self._outcomes(list(rankers)), len(hopeless)
            kept: dict[Ranker, list[Candidate]] = defaultdict(list)
            for candidate in sorted(rankers, key=lambda each: each.cost):
                key = outcomes.get(candidate)
                if key and key not in hopeless:
                    hopeless[key] = self._is_hopeless(candidate)
                if not key or not hopeless[key]:
                    kept[rankers[candidate]].append(candidate)
                if len(hopeless) == probed + _PROBES_AT_ONCE:
                    yield _ranked(kept)
                    kept, probed = defaultdict(list), len(hopeless)
            yield _ranked(kept)

    def _outcomes(self, candidates: list[Candidate]) -> dict[Candidate, bytes]:
        """Keys that are equal for edits with the same measurement results, where a batch can tell."""
        known = []
        for candidate in candidates if self._measured else ():
            block, start, stop = candidate.slot
            is_early = self._after_measuring.isdisjoint({Slot(block, start, start), Slot(block, stop, stop)})
            if is_early and not candidate.start and self._parts[0][0].is_screenable(candidate):
                known.append(candidate)
        return dict(zip(known, self._screen.outcomes(known, self._measured), strict=True))

    def steps(self) -> list[Candidate]:
        return []


def _is_suspect(outline: Outline, site: PassedGap) -> bool:
    block, start, _ = site.mark.gap
    beside = block.body[max(start - 1, 0) : start + 1]
    return not (outline.suspects and outline.suspects.statements) or not outline.suspects.statements.isdisjoint(beside)


def _ranked(candidates: dict[Ranker, list[Candidate]]) -> list[Candidate]:
    ranked = (each for ranker, own in candidates.items() for each in ranker.ranked(own))
    return sorted(ranked, key=lambda each: each.cost)


def _finally_measured(paths: list[FailingPath]) -> list[int]:
    """The qubits that are measured, if nothing else happens to any qubit from the first measurement on."""
    measured = set()
    for path in paths:
        for step in dropwhile(lambda each: not isinstance(each, TakenOutcome), path.steps):
            if isinstance(step, Gate) or (isinstance(step, TakenOutcome) and step.is_reset):
                return []
            if isinstance(step, TakenOutcome):
                measured.add(step.qubit)
    return sorted(measured)


class _PathCollector(Explorer):
    def __init__(self, outline: Outline, options: Options) -> None:
        super().__init__(outline.program, options)
        self.outcomes: list[dict[int, int]] = []

    def follow(self, path: Path) -> None:
        super().follow(path)
        self.outcomes.append(path.execution.history.all_outcomes(self.options))
        self.stopped = len(self.outcomes) == _MOST_PATHS


def _some_paths(outline: Outline, options: Options) -> list[dict[int, int]]:
    collector = _PathCollector(outline, options)
    collector.explore()
    return collector.outcomes
