"""One round of the search: the single edits that may mend a failing program, or bring it nearer."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress, dropwhile, repeat, zip_longest

from qdebug.checks.assertions.survey import Survey
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Wires
from qdebug.language.qasm.assertions.contract import ContractBlocks
from qdebug.repair.budget import Budget
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.propose.candidates import ARBITRARY, Candidate
from qdebug.repair.propose.proposer import Proposer, Tier
from qdebug.repair.propose.ranking import Ranker, spread
from qdebug.repair.recording import Check, FailingPath, GapMark, PassedGap, Recording, TakenOutcome, qubits_of
from qdebug.repair.screen.angles import with_angles_solved
from qdebug.repair.screen.batch import BatchScreen
from qdebug.repair.screen.sweep import OverlapSweep, is_sweepable
from qdebug.repair.verify.verifier import surveyed
from qdebug.runtime.explorer import Explorer, Path
from qdebug.runtime.options import Options

# Vectors of up to this many qubits are swept, and up to the second number simulated for each edit.
_SWEPT_QUBITS, _TRIED_QUBITS = 18, 14
# Up to this size, in sites times steps times amplitudes, trying every edit in full is quick.
_SMALL = 300_000
_MOST_RANKED = 400
_FEWEST_FINALISTS, _MOST_FINALISTS, _FINALIST_AMPLITUDES = 10, 120, 1 << 16
_IDLE = 0.3
# An edit that costs less than this is not worth comparing with every gate on several qubits.
_CONVINCING = 1.15
_STEPS = 12
# More than any distance, so that the loss of a step that mends the first failure is negative.
_MENDS_FIRST = 1e6
# How much nearer a step must bring the program to be worth a unit of cost more.
_COST_IN_DISTANCE = 0.08
# A contract is screened on its counterexample and this many other inputs.
_OTHER_INPUTS = 15
_REPLAYED_QUBITS, _BRANCHING_SHARE = 8, 0.05

_MOST_PATHS = 32
_SIMULATED_QUBITS = 14
_PROBES_AT_ONCE = 400


def round_for(outline: Outline, survey: Survey, budget: Budget, is_hopeless: Callable[[Candidate], bool]) -> Round:
    """The round for a program that fails in this survey. It is screened if a screen can see what fails."""
    failed = [finding for finding in survey.findings if finding.verdict == "fail"]
    first = failed[0].judgement if failed else None
    if first and first.claim.assertion.find(ContractBlocks) and (replay := first.claim.replay(_OTHER_INPUTS)):
        replayed = surveyed(replay, budget.options)
        return round_for(outline.of_replay(replay, first.claim.assertion), replayed, budget, is_hopeless)
    # A claim on measured bits has no targets, and a wide screen has nothing else to start from.
    if first and first.history and (first.claim.targets or first.history.outcomes):
        screened = ScreenedRound(outline, survey, budget)
        if (first.claim.targets or not screened.is_wide) and screened.sees_failure():
            return screened
    return UnscreenedRound(outline, budget, is_hopeless)


class ScreenedRound:
    """A round for a failure that a screen can score. What it offers has still to be verified."""

    def __init__(self, outline: Outline, survey: Survey, budget: Budget) -> None:
        self._budget = budget
        failed = [finding for finding in survey.findings if finding.verdict == "fail"]
        assert failed[0].judgement.history
        outcomes = failed[0].judgement.history.all_outcomes(budget.options)
        recording = Recording(outline, budget, survey.findings)
        self._path = path = FailingPath(recording, outcomes, failed)
        self._proposer = Proposer(path)
        self._ranker = Ranker(path, budget)
        used = {qubit for step in path.steps for qubit in qubits_of(step)}
        everything = recording.qubit_count()
        self._wires = Wires(range(everything) if everything <= _TRIED_QUBITS or not path.is_unitary else used)
        self._screen = BatchScreen(recording, self._wires, path.outcomes, len(path.steps), budget)
        gates = [step for step in path.steps if isinstance(step, Gate) and step.unitary.name != "input"]
        branching = sum(gate.unitary.images is None for gate in gates)
        self._is_reversible_replay = bool(outline.program.replayed) and branching < _BRANCHING_SHARE * len(gates)
        self._unscreened: list[Candidate] = []
        self._tried: dict[tuple[PassedGap, Tier], list[Candidate]] = {}
        self._swept = [site for site in path.sites if is_sweepable(site, path)]

    @property
    def is_wide(self) -> bool:
        path, width = self._path, len(self._wires.axes)
        # A contract's inputs are a few basis states, which reversible logic keeps few.
        if self._is_reversible_replay and width > _REPLAYED_QUBITS:
            return True
        goal = None if path.goal is None else path.steps[path.goal]
        is_exact = path.is_unitary and isinstance(goal, Check) and len(goal.claim.targets) == width
        return width > (_SWEPT_QUBITS if is_exact else _TRIED_QUBITS + 1)

    def sees_failure(self) -> bool:
        """Whether a screen finds that the program fails. It does not for a kind of assertion that has no score."""
        return self._path.goal is not None or self.is_wide or not self._screen.passes([self._screen.no_edit])[0]

    def mending(self) -> Iterator[list[Candidate]]:
        """Lists of edits that may mend everything, best first. A later list is for when the others gave nothing."""
        if self.is_wide:
            # The sparse engine is slow to import, and most programs are narrow.
            from qdebug.repair.screen.wide import WideRound

            yield from WideRound(self._proposer, self._ranker, self._budget).mending(len(self._wires.axes))
            return
        swept = set(self._swept)
        others = [site for site in self._path.sites if site not in swept]
        found = self._passing(self._sweep(complete=True))
        for tier in Tier:
            found += (each for each in self._try_sites(others, tier) if each.loss == 0)
            ranked = self._weighed(self._ranker.ranked(sorted(found, key=lambda each: each.cost)[:_MOST_RANKED]))
            if tier is not Tier.ONE_QUBIT or (ranked and ranked[0].cost < _CONVINCING):
                yield spread([*ranked, *self._ranker.ranked(self._unscreened)])
                found, self._unscreened = [], []

    def steps(self) -> list[Candidate]:
        """Edits that bring the program nearer without breaking an assertion before its first failure, best first."""
        if self.is_wide:
            return []
        path = self._path
        small = len(path.sites) * len(path.steps) * self._wires.size <= _SMALL
        found = [] if small else self._sweep(complete=False)
        swept = set() if small or path.goal != path.failure else set(self._swept)
        for tier in (Tier.ONE_QUBIT, Tier.SEVERAL_QUBITS):
            found += self._try_sites([site for site in path.sites if site not in swept], tier)
        scores = self._screen.scores([self._screen.no_edit, *found])
        distances, passed = scores.distance, scores.passed
        nearer = []
        for candidate, distance, count in zip(found, distances[1:].tolist(), passed[1:].tolist(), strict=True):
            if count > passed[0] or (count == passed[0] and distance < distances[0] - 1e-7):
                candidate.loss = distance - _MENDS_FIRST if count > passed[0] else distance
                if distance > 0 and candidate.cost < ARBITRARY + 1:
                    nearer.append(candidate)
        # An edit that mends the first failure may well be right though it brings later ones no nearer.
        mending = sorted(compress(found, passed[1:] > passed[0]), key=lambda each: each.cost)
        chosen = dict.fromkeys([*sorted(nearer, key=_step_promise)[: 5 * _STEPS], *mending[: 10 * _STEPS]])
        ranked = self._weighed(self._ranker.ranked(chosen))
        nearest, plainest = (
            _varied(sorted(ranked, key=_step_promise)),
            _varied(each for each in ranked if each.loss < 0),
        )
        return list(dict.fromkeys(filter(None, chain(*zip_longest(plainest, nearest)))))[:_STEPS]

    def _weighed(self, ranked: list[Candidate]) -> list[Candidate]:
        """People do not write gates that do nothing: an edit that wakes some is likelier than one that adds some."""
        finalists = ranked[: max(_FEWEST_FINALISTS, min(_MOST_FINALISTS, _FINALIST_AMPLITUDES // self._wires.size))]
        if not finalists or len(self._wires.axes) > _TRIED_QUBITS + 2:
            return ranked
        (before, _), *after = self._screen.idle_statements([self._screen.no_edit, *finalists])
        changes = [
            _IDLE * (math.copysign(math.log2(1 + abs(count - before)), count - before) + (3 if is_idle else 0))
            for count, is_idle in after
        ]
        for candidate, change in zip(ranked, chain(changes, repeat(max(changes))), strict=False):
            candidate.cost += change
        return sorted(ranked, key=lambda each: each.cost)

    def _sweep(self, complete: bool) -> list[Candidate]:
        if not self._swept:
            return []
        sweep = OverlapSweep(self._proposer, self._swept, self._wires, self._budget, complete)
        found = sweep.candidates()
        if complete:
            self._unscreened += sweep.unscreened
        return found

    def _passing(self, candidates: list[Candidate]) -> list[Candidate]:
        """The candidates that pass the other assertions, and on other paths, too."""
        candidates.sort(key=lambda each: each.cost)
        only_one = self._path.is_unitary and sum(isinstance(step, Check) for step in self._path.steps) == 1
        if not candidates or (only_one and self._allowed < 1e-3) or len(self._wires.axes) > _TRIED_QUBITS + 2:
            return candidates
        found: list[Candidate] = []
        share = max(32, (1 << 17) // self._wires.size)
        for first in range(0, len(candidates), share):
            chosen = candidates[first : first + share]
            found += compress(chosen, self._screen.passes(chosen))
            if len(found) >= min(share, _MOST_RANKED):
                break
        return found

    @cached_property
    def _allowed(self) -> float:
        claims = (step.claim for step in self._path.steps if isinstance(step, Check))
        return min((claim.allowed_loss for claim in claims if claim.allowed_loss), default=0.0)

    def _try_sites(self, sites: Sequence[PassedGap], tier: Tier) -> list[Candidate]:
        """Every edit at these sites, with a loss of 0 if it passes."""
        fresh = {site: self._propose(site, tier) for site in sites if (site, tier) not in self._tried}
        homes = {candidate.slot: site for site, found in fresh.items() for candidate in found}
        self._tried |= {(site, tier): [] for site in fresh}
        proposed = list(chain.from_iterable(fresh.values()))
        ready = with_angles_solved(
            proposed, self._screen.losses, self._allowed, lambda each: len(homes[each.slot].positions)
        )
        for candidate, passes in zip(ready, self._screen.passes(ready), strict=True):
            candidate.loss = float(not passes)
            self._tried[homes[candidate.slot], tier].append(candidate)
        return [each for site in sites for each in self._tried[site, tier]]

    def _propose(self, site: PassedGap, tier: Tier) -> list[Candidate]:
        proposer, found = self._proposer, []
        for candidate in proposer.of_tier(site, tier):
            self._budget.spend(60)
            if not proposer.is_screenable(candidate) or len(self._wires.axes) > _TRIED_QUBITS:
                self._unscreened.append(candidate)
            elif self._allowed or not candidate.start:
                found.append(candidate)
        return found


def _step_promise(candidate: Candidate) -> float:
    return candidate.loss + candidate.cost * _COST_IN_DISTANCE


def _varied(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Steps that differ only in their operands go behind the first of each other kind."""
    seen: Counter[object] = Counter()
    keyed = []
    for candidate in candidates:
        key = candidate.kind, re.sub(r"\d+", "#", "".join(candidate.texts)).partition(",")[0]
        keyed.append((seen[key], candidate))
        seen[key] += 1
    return [candidate for _, candidate in sorted(keyed, key=lambda row: row[0])]


class UnscreenedRound:
    """A round for a failure that no screen can score, such as an `expect` line.

    It offers every plain edit, the likeliest first, and leaves it to verification to find those that work.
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
        paths = [FailingPath(recording, outcomes) for outcomes in _some_paths(outline, budget.options)]
        for path in paths:
            if sites := [site for site in path.sites if site.mark.gap not in seen and _is_suspect(outline, site)]:
                seen.update(site.mark.gap for site in sites)
                self._parts.append((Proposer(path), Ranker(path, budget), sites))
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
                for candidate in proposer.of_tier(site, tier, among=self._qubits)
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


Round = ScreenedRound | UnscreenedRound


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
    """Gathers the outcomes of a program's first few paths."""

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
