"""Cuts a failing pair down until no gate, qubit or relation can go, and names the cause."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

from qdebug.campaigns.morph import shrinking
from qdebug.campaigns.morph.cases import Case, gate_kind, gate_text
from qdebug.campaigns.morph.results import FAULTS, Reduction, TrialOutcome
from qdebug.campaigns.morph.script import script
from qdebug.campaigns.morph.trial import run_trial
from qdebug.campaigns.workers import JobFailure, isolated_calls
from qdebug.language.source.prose import listed
from qdebug.sdks.writing.names import comment_text

# Counts, not seconds, bound the work, so that the result does not depend on the machine.
_TRIALS = 1500
# A trial that ends its process or runs out of time costs a new process, and perhaps the whole timeout.
_FATAL_TRIALS = {"crash": 40, "hang": 16}
# Anything larger may just be slow.
_LARGEST_HANG = (8, 30)
STARTING_SECONDS = 120
_DISTRIBUTIONS = {"qiskit": "qiskit", "cirq": "cirq-core", "pyquil": "pyquil"}
_COMPANIONS = {"qiskit_aer": "qiskit-aer", "qasm3": "qiskit-qasm3-import", "circuit_from_qasm": "ply"}


@dataclass(frozen=True, slots=True)
class ReductionJob:
    """`timeout` is for each trial. It is None where they may run in the reducer's own process."""

    case: Case
    timeout: float | None = None


def reduce_pair(job: ReductionJob) -> Reduction:
    """Only its `outcome` is filled if the pair shows no fault this time."""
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
    """Of the SDKs and their companions: all, or those that a script imports."""
    found = {}
    for word, distribution in (_DISTRIBUTIONS | _COMPANIONS).items():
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
        not reducer.is_spent,
        _reproducer(case, outcome, timeout if outcome.status == "hang" else None),
    )


def _cause(case: Case, outcome: TrialOutcome) -> str:
    """An exception is known by its origin and its words; any other fault by the relations and gates that it needs."""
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
    return "".join(f"# {comment_text(line)}\n" for line in header) + code


class _Reducer:
    def __init__(self, case: Case, outcome: TrialOutcome, trial: Callable[[Case], TrialOutcome]) -> None:
        self.case, self.outcome, self._trial = case, outcome, trial
        self._known = {case.fingerprint(): outcome}
        self._fatal = 0

    @property
    def is_spent(self) -> bool:
        return len(self._known) > _TRIALS or self._fatal > _FATAL_TRIALS.get(self.outcome.status, _TRIALS)

    def run(self) -> None:
        before = None
        while before != self.case.fingerprint():
            before = self.case.fingerprint()
            self._exhaust(shrinking.with_fewer_relations)
            self._drop_gates()
            self._exhaust(shrinking.with_fewer_qubits)
            self._exhaust(shrinking.with_plainer_relations)
            self._exhaust(shrinking.with_plainer_gates)
            self._drop_gates()
            self._spell_out()
            if self.outcome.status == "divergence":
                self._exhaust(shrinking.with_a_plainer_last_gate)
            self._blame_one_sdk()

    def _outcome_of(self, case: Case) -> TrialOutcome:
        key = case.fingerprint()
        if key not in self._known and not self.is_spent:
            self._known[key] = self._trial(case)
            self._fatal += self._known[key].is_fatal
        return self._known.get(key, TrialOutcome("undecided"))

    def _take(self, case: Case) -> bool:
        """Moves on to a pair if it fails as this one does."""
        outcome = self._outcome_of(case)
        if outcome.is_like(self.outcome):
            self.case, self.outcome = case, outcome
        return self.case is case

    def _exhaust(self, candidates: Callable[[Case], Iterator[Case]]) -> None:
        while any(map(self._take, candidates(self.case))):
            pass

    def _drop_gates(self) -> None:
        """Runs of gates, of ever shorter length, from the end: the later gates cannot have set the fault up."""
        for field in ("gates", "block"):
            length = len(getattr(self.case, field))
            while length:
                for end in range(len(getattr(self.case, field)), 0, -length):
                    gates = getattr(self.case, field)
                    self._take(shrinking.with_gates(self.case, field, gates[: max(0, end - length)] + gates[end:]))
                length //= 2

    def _spell_out(self) -> None:
        best = self.case, self.outcome
        for candidate in shrinking.spelt_out(self.case):
            if self._take(candidate):
                self._drop_gates()
                if shrinking.size(self.case) < shrinking.size(best[0]):
                    return
                self.case, self.outcome = best

    def _blame_one_sdk(self) -> None:
        """The fault may show in other words there, as when one SDK writes what neither can read."""
        for candidate in shrinking.within_one_sdk(self.case):
            if (outcome := self._outcome_of(candidate)).status == self.outcome.status:
                self.case, self.outcome = candidate, outcome
                return
