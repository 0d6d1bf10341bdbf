"""Cuts a failing pair down until no gate, qubit or relation can go, and names the cause."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version

from qdebug.campaigns.morph import shrinking
from qdebug.campaigns.morph.cases import MORPHINGS, Case, gate_kind, gate_text
from qdebug.campaigns.morph.results import FAULTS, Reduction, TrialOutcome
from qdebug.campaigns.morph.script import script
from qdebug.campaigns.morph.trial import run_trial
from qdebug.campaigns.workers import JobFailure, isolated_calls
from qdebug.comparison.reproducers import comments, shortened
from qdebug.language.source.prose import listed
from qdebug.sdks.registry import SDKS

# Counts, not seconds, bound the work, so that the result does not depend on the machine.
_TRIALS = 1500
# A trial that ends its process or runs out of time costs a new process, and perhaps the whole timeout.
_FATAL_TRIALS = {"crash": 40, "hang": 16}
# Anything larger may just be slow.
_LARGEST_HANG = (8, 30)
STARTING_SECONDS = 120
# Each under a word that a script's imports have if it uses them. Their order is part of the store's keys.
_DISTRIBUTIONS = {
    **{name: SDKS[name].distribution for name in MORPHINGS},
    **{word: name for morphing in MORPHINGS.values() for word, name in morphing.companions.items()},
}


@dataclass(frozen=True, slots=True)
class ReductionJob:
    """`timeout` is for each trial. It is None where they may run in the reducer's own process."""

    case: Case
    timeout: float | None = None


def reduce_pair(job: ReductionJob) -> Reduction:
    """Reduces a failing pair. If it shows no fault this time, the result has only an `outcome`."""
    if job.timeout is None:
        return _reduced(job.case, run_trial, None)
    timeout = job.timeout
    with isolated_calls() as call:

        def guarded(case: Case) -> TrialOutcome:
            # The SDK is imported first, so that this does not count towards a hang.
            call(load_sdks, case, STARTING_SECONDS)
            return _as_outcome(call(run_trial, case, timeout))

        return _reduced(job.case, guarded, timeout)


def load_sdks(case: Case) -> None:
    exec(script(case).partition("\n\n")[0], {})


def installed_versions(code: str | None = None) -> dict[str, str]:
    """The versions of the SDKs and their companion packages, or only of those that `code` imports."""
    found = {}
    for word, distribution in _DISTRIBUTIONS.items():
        if code is None or word in code.partition("\n\n")[0]:
            try:
                found[distribution] = version(distribution)
            except PackageNotFoundError:
                continue
    return found


def _as_outcome(result: TrialOutcome | JobFailure) -> TrialOutcome:
    if isinstance(result, TrialOutcome):
        return result
    if result.kind == "timeout":
        return TrialOutcome("hang", "it does not finish in time")
    if result.kind == "crash":
        return TrialOutcome("crash", result.message.replace("its worker", "the"))
    return TrialOutcome("undecided", f"the trial failed: {result.message}", "failed")


def _reduced(case: Case, trial: Callable[[Case], TrialOutcome], timeout: float | None) -> Reduction:
    outcome = trial(case)
    if outcome.status not in FAULTS:
        return Reduction(outcome)
    reducer = _Reducer(case, outcome, trial)
    reducer.run()
    case, outcome = reducer.case, reducer.outcome
    if outcome.status == "hang" and (case.width > _LARGEST_HANG[0] or len(case.gates) > _LARGEST_HANG[1]):
        return Reduction(TrialOutcome("undecided", "it ran out of time, but may only be slow; raise --timeout", "slow"))
    return Reduction(
        outcome,
        _cause(case, outcome),
        case.lane,
        [relation.name for relation in case.relations],
        [relation.way for relation in case.relations],
        [gate_text(gate) for gate in case.gates + case.block],
        case.width,
        not reducer.is_out_of_trials,
        _reproducer(case, outcome, timeout if outcome.status == "hang" else None),
    )


def _cause(case: Case, outcome: TrialOutcome) -> str:
    """A key that is equal for one fault: an exception's origin and message, or else the relations and gate kinds."""
    if outcome.status == "crash" and not outcome.is_fatal:
        return f"{case.sdk}: {outcome.signature}"
    gates = case.gates + case.block
    kinds = sorted({gate_kind(gate) for gate in gates if not shrinking.prepares(gate)})
    return f"{case.sdk}: {outcome.status}: {', '.join(sorted(map(str, case.relations)))}: {', '.join(kinds)}"


def _reproducer(case: Case, outcome: TrialOutcome, patience: float | None) -> str:
    code = script(case, patience)
    header = (
        f"A {outcome.status} on {case.lane}: {outcome.message}",
        f"Relations: {listed([str(relation) for relation in case.relations]) or 'none'}",
        f"Seen with: {' '.join(f'{name}=={number}' for name, number in installed_versions(code).items())}",
        "Written by qdebug morph. It exits with 0 once the fault is gone.",
    )
    return comments(header) + code


class _Reducer:
    def __init__(self, case: Case, outcome: TrialOutcome, trial: Callable[[Case], TrialOutcome]) -> None:
        self.case, self.outcome, self._trial = case, outcome, trial
        self._known = {case.fingerprint(): outcome}
        self._fatal = 0

    @property
    def is_out_of_trials(self) -> bool:
        return len(self._known) > _TRIALS or self._fatal > _FATAL_TRIALS.get(self.outcome.status, _TRIALS)

    def run(self) -> None:
        before = None
        while before != self.case.fingerprint():
            before = self.case.fingerprint()
            self._shrink_by(shrinking.with_fewer_relations)
            self._drop_gates()
            self._shrink_by(shrinking.with_fewer_qubits)
            self._shrink_by(shrinking.with_plainer_relations)
            self._shrink_by(shrinking.with_plainer_gates)
            self._drop_gates()
            self._spell_out()
            if self.outcome.status == "divergence":
                self._shrink_by(shrinking.with_a_plainer_last_gate)
            self._blame_one_sdk()

    def _outcome_of(self, case: Case) -> TrialOutcome:
        key = case.fingerprint()
        if key not in self._known and not self.is_out_of_trials:
            self._known[key] = self._trial(case)
            self._fatal += self._known[key].is_fatal
        return self._known.get(key, TrialOutcome("undecided"))

    def _adopt(self, case: Case) -> bool:
        """Makes this pair the current one if it fails in the same way, and says whether it did."""
        outcome = self._outcome_of(case)
        if outcome.is_like(self.outcome):
            self.case, self.outcome = case, outcome
        return self.case is case

    def _shrink_by(self, candidates: Callable[[Case], Iterator[Case]]) -> None:
        while any(map(self._adopt, candidates(self.case))):
            pass

    def _drop_gates(self) -> None:
        gates, block = self.case.gates, self.case.block
        shortened(gates, lambda kept: self._adopt(replace(self.case, gates=tuple(kept))), len(gates))
        shortened(block, lambda kept: self._adopt(replace(self.case, block=tuple(kept))), len(block))

    def _spell_out(self) -> None:
        best = self.case, self.outcome
        for candidate in shrinking.spelt_out(self.case):
            if self._adopt(candidate):
                self._drop_gates()
                if shrinking.size(self.case) < shrinking.size(best[0]):
                    return
                self.case, self.outcome = best

    def _blame_one_sdk(self) -> None:
        """Tries each of two SDKs alone. The message may differ there, as when one writes what neither can read."""
        for candidate in shrinking.within_one_sdk(self.case):
            if (outcome := self._outcome_of(candidate)).status == self.outcome.status:
                self.case, self.outcome = candidate, outcome
                return
