"""A round of the search for a failure that no screen can score, such as an `expect` line."""

from __future__ import annotations

from collections.abc import Iterator

from qdebug.repair.budget import Budget
from qdebug.repair.failing_path import FailingPath, Site
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.propose.candidates import Candidate
from qdebug.repair.propose.insertions import Tier
from qdebug.repair.propose.proposer import Proposer
from qdebug.repair.propose.ranking import Ranker
from qdebug.repair.recording import Recording
from qdebug.runtime.explorer import Explorer, Path
from qdebug.runtime.options import Options

_MOST_PATHS = 32


class UnscreenedRound:
    """Offers every plain edit, the likeliest first, and leaves it to verification to find those that work."""

    is_wide = False

    def __init__(self, outline: Outline, budget: Budget) -> None:
        recording = Recording(outline, budget, ())
        self._parts: list[tuple[Proposer, Ranker, list[Site]]] = []
        seen: set[Slot] = set()
        # It is not known which paths are to blame, so each statement is edited on some path that runs it.
        for outcomes in _some_paths(outline, budget.options):
            path = FailingPath(outline, recording, outcomes)
            if sites := [site for site in path.sites if site.mark.gap not in seen]:
                seen.update(site.mark.gap for site in sites)
                self._parts.append((Proposer(outline, path), Ranker(outline, path, budget), sites))

    def mending(self) -> Iterator[list[Candidate]]:
        for tier in (Tier.ONE_QUBIT, Tier.SEVERAL_QUBITS):
            found = []
            for proposer, ranker, sites in self._parts:
                found += ranker.ranked(each for site in sites for each in proposer.of_tier(site, tier))
            yield sorted(found, key=lambda each: each.cost)

    def steps(self) -> list[Candidate]:
        return []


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
