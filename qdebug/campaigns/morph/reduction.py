"""Cuts a failing pair down until no gate, qubit or relation can go, and names the cause."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version

from qdebug.campaigns.morph.cases import MORPHINGS, Case, Relation
from qdebug.campaigns.morph.results import FAULTS, Reduction, TrialOutcome
from qdebug.campaigns.morph.script import script
from qdebug.campaigns.morph.trial import STARTING_SECONDS, run_trial
from qdebug.campaigns.workers import JobFailure, call_in
from qdebug.comparison.reproducers import comments, shortened
from qdebug.language.gates import table
from qdebug.language.gates.gate import Gate, inverse_of
from qdebug.language.gates.table import BASES, gate_head, gate_text, standard_gate
from qdebug.language.source.prose import listed
from qdebug.runtime.circuit import Apply
from qdebug.runtime.workers.worker import Worker
from qdebug.sdks.registry import SDKS
from qdebug.sdks.writing.decomposition import expand, named_inverse, synthesise

# Counts, not seconds, bound the work, so that the result does not depend on the machine.
_TRIALS = 1500
# A trial that ends its process or runs out of time costs a new process, and perhaps the whole timeout.
_FATAL_TRIALS = {"crash": 40, "hang": 16}
# Anything larger may just be slow.
_LARGEST_HANG = (8, 30)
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
    with Worker() as worker:

        def guarded(case: Case) -> TrialOutcome:
            # The SDK is imported first, so that this does not count towards a hang.
            call_in(worker, load_sdks, case, STARTING_SECONDS)
            return _as_outcome(call_in(worker, run_trial, case, timeout))

        return _reduced(job.case, guarded, timeout)


def load_sdks(case: Case) -> None:
    """Runs the imports of the pair's script."""
    exec(script(case).partition("\n\n")[0], {})


def installed_versions(code: str | None = None) -> dict[str, str]:
    """The versions of the SDKs and their companion packages, or only of those that `code` imports."""
    found = {}
    for word, distribution in _DISTRIBUTIONS.items():
        if code is None or word in code.partition("\n\n")[0]:
            with suppress(PackageNotFoundError):
                found[distribution] = version(distribution)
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
    reducer = _PairReducer(case, outcome, trial)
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
        [gate_text(gate, "q[{}]".format) for gate in case.gates + case.block],
        case.width,
        not reducer.is_out_of_trials,
        _reproducer(case, outcome, timeout if outcome.status == "hang" else None),
    )


def _cause(case: Case, outcome: TrialOutcome) -> str:
    """A key that is equal for one fault: an exception's origin and message, or else the relations and gate kinds."""
    if outcome.status == "crash" and not outcome.is_fatal:
        return f"{case.sdk}: {outcome.signature}"
    gates = case.gates + case.block
    kinds = sorted({_kind(gate) for gate in gates if not _prepares(gate)})
    return f"{case.sdk}: {outcome.status}: {', '.join(sorted(map(str, case.relations)))}: {', '.join(kinds)}"


def _kind(gate: Gate) -> str:
    """Stored causes hold these words."""
    name = gate.unitary.written_name if gate.unitary.standard else "unitary"
    return gate_head(name, gate.controls, gate.negated, gate.unitary.powers)


def _reproducer(case: Case, outcome: TrialOutcome, patience: float | None) -> str:
    code = script(case, patience)
    header = (
        f"A {outcome.status} on {case.lane}: {outcome.message}",
        f"Relations: {listed([str(relation) for relation in case.relations]) or 'none'}",
        f"Seen with: {' '.join(f'{name}=={number}' for name, number in installed_versions(code).items())}",
        "Written by qdebug morph. It exits with 0 once the fault is gone.",
    )
    return comments(header) + code


class _PairReducer:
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
            self._shrink_by(_with_fewer_relations)
            self._drop_gates()
            self._shrink_by(_with_fewer_qubits)
            self._shrink_by(_with_plainer_relations)
            self._shrink_by(_with_plainer_gates)
            self._drop_gates()
            self._spell_out()
            if self.outcome.status == "divergence":
                self._shrink_by(_with_a_plainer_last_gate)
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
        for candidate in _spelt_out(self.case):
            if self._adopt(candidate):
                self._drop_gates()
                if _size(self.case) < _size(best[0]):
                    return
                self.case, self.outcome = best

    def _blame_one_sdk(self) -> None:
        """Tries each of two SDKs alone. The message may differ there, as when one writes what neither can read."""
        for candidate in _within_one_sdk(self.case):
            if (outcome := self._outcome_of(candidate)).status == self.outcome.status:
                self.case, self.outcome = candidate, outcome
                return


# Smaller and plainer versions of a pair, for the reducer to try

# A fault that many gates show is pinned on the first of these that shows it, so that its reductions meet.
_PLAIN_BASES = ("x", "h", "s", "p", "rx", "ry", "u", "swap")
_PLAIN_ANGLES = (0.0, 1.0, -1.0, 7.0)


def _with_fewer_relations(case: Case) -> Iterator[Case]:
    for relation in case.relations:
        others = tuple(other for other in case.relations if other != relation)
        yield replace(case, relations=others, block=() if relation.name == "null-effect" else case.block)
    if case.block:
        others = tuple(other for other in case.relations if other.name != "null-effect")
        inverse = inverse_of(case.block)
        for gates in (case.block, inverse):
            yield replace(case, relations=others, block=(), gates=(*case.gates, *gates))


def _with_plainer_relations(case: Case) -> Iterator[Case]:
    for place, relation in enumerate(case.relations):
        ways = list(MORPHINGS[case.sdk].ways[relation.name])
        plainer = [Relation(relation.name, way) for way in ways[: ways.index(relation.way)]]
        if name := relation.way_in(case.sdk).plainer:
            plainer.insert(0, Relation(name))
        for other in plainer:
            if other not in case.relations:
                yield replace(case, relations=(*case.relations[:place], other, *case.relations[place + 1 :]))
    if case.seed:
        yield replace(case, seed=0)


def _within_one_sdk(case: Case) -> Iterator[Case]:
    """For a pair that goes through two SDKs, a version for each SDK alone."""
    if case.has("cirq-qiskit"):
        kept = tuple(relation for relation in case.relations if relation.name not in ("cirq-qiskit", "qasm2"))
        yield replace(case, relations=tuple(sorted((*kept, Relation("qasm2")), key=lambda each: each.kind.stage)))
        for sdk, name in (("cirq", "qasm2-import"), ("cirq", "qasm2"), ("qiskit", "qasm2")):
            yield replace(case, sdk=sdk, relations=(Relation(name),), block=())


def _with_fewer_qubits(case: Case) -> Iterator[Case]:
    used = {qubit for gate in case.gates + case.block for qubit in gate.qubits}
    idle = [qubit for qubit in range(case.width) if qubit not in used]
    if case.is_wide and idle and used:
        # A narrow pair starts in |0…0>, so it may need a state that shows what the wide one did for any input.
        narrow = case.on({qubit: place for place, qubit in enumerate(sorted(used))})
        start = [standard_gate("ry", qubit, parameters=[1.0]) for qubit in range(narrow.width)]
        yield from (narrow, replace(narrow, gates=(*start, *narrow.gates)))
    for dropped in idle[: case.width - 1]:
        places = {qubit: qubit - (qubit > dropped) for qubit in range(case.width)}
        gates, block = (tuple(gate.on(places) for gate in group) for group in (case.gates, case.block))
        yield replace(case, width=case.width - 1, gates=gates, block=block)


def _with_plainer_gates(case: Case) -> Iterator[Case]:
    yield from (replace(case, gates=gates) for gates in _with_one_plainer(case.gates))
    yield from (replace(case, block=block) for block in _with_one_plainer(case.block))


def _with_one_plainer(gates: tuple[Gate, ...]) -> Iterator[tuple[Gate, ...]]:
    for place, gate in enumerate(gates):
        for other in _plainer(gate):
            if _rank(other) < _rank(gate):
                yield *gates[:place], other, *gates[place + 1 :]


def _with_a_plainer_last_gate(case: Case) -> Iterator[Case]:
    """Keeps only the last gate, or a plainer one, after a fresh superposition. The old state may hide a plain fault."""
    for gate in case.gates[-1:]:
        start = [standard_gate("h", qubit) for qubit in gate.qubits]
        if not all(map(_prepares, case.gates[:-1])):
            yield replace(case, gates=(*start, gate))
        for other in _plainer(gate):
            if _rank(other)[:3] < _rank(gate)[:3] and not _prepares(other):
                yield replace(case, gates=(*start, other))


def _spelt_out(case: Case) -> Iterator[Case]:
    """Replaces one gate by its parts, since the fault may need only one of them."""
    for place, gate in enumerate(case.gates):
        if parts := _parts(gate):
            yield replace(
                case,
                gates=(*case.gates[:place], *(each for part in parts for each in part.gates), *case.gates[place + 1 :]),
            )


def _parts(gate: Gate) -> list[Apply]:
    unitary = gate.unitary
    if unitary.standard and not unitary.powers:
        return [] if unitary.name in (*_PLAIN_BASES, "gphase") else expand(Apply.of(gate))
    if unitary.standard and unitary.powers == (-1,) and (inverse := named_inverse(Apply.of(gate.inverse()))):
        return [inverse]
    steps = synthesise(unitary.matrix) if 0 < len(gate.targets) <= 2 else []
    return [step.on(gate.targets).under(gate.controls, gate.negated) for step in steps]


def _size(case: Case) -> tuple[int, list[tuple[int, ...]]]:
    """A key that sorts pairs by their gates, the fewest and plainest first."""
    gates = case.gates + case.block
    return len(gates), sorted(map(_rank, gates), reverse=True)


def _prepares(gate: Gate) -> bool:
    """Whether the gate is of a kind that the reducer keeps only to prepare the state on which a fault shows."""
    return gate.unitary.name in ("x", "h", "ry") and not (gate.controls or gate.unitary.powers)


def _plainer(gate: Gate) -> Iterator[Gate]:
    unitary, angles = gate.unitary, gate.unitary.parameters
    yield from (standard_gate(name, qubit) for name in ("x", "h") for qubit in gate.qubits)
    yield from (standard_gate("ry", qubit, parameters=[1.0]) for qubit in gate.qubits)
    for control in gate.controls:
        controls, negated = (tuple(q for q in group if q != control) for group in (gate.controls, gate.negated))
        yield replace(gate, controls=controls, negated=negated)
    yield replace(gate, negated=())
    powers = unitary.powers if unitary.standard else ()
    for base in _PLAIN_BASES:
        spec = BASES[base]
        # The last operands stay targets, and the others may become controls.
        if (split := len(gate.qubits) - spec.targets) >= 0:
            for values in dict.fromkeys(
                (*given, 1.0, 1.0, 1.0)[: len(spec.parameters)] for given in ((), (-1.0,), angles)
            ):
                for exponents in dict.fromkeys(((), powers, (-1,))):
                    raised = table.unitary(base, values).raised(exponents)
                    yield Gate(raised, gate.qubits[split:], gate.qubits[:split], gate.negated)
        if spec.targets == 1 and not spec.parameters:
            yield from (Gate(table.unitary(base, ()).inverse, (qubit,)) for qubit in gate.targets)
    if unitary.standard:
        yield replace(gate, unitary=table.unitary(unitary.name, angles))
        for place, angle in enumerate(angles):
            for value in (*_PLAIN_ANGLES, float(round(angle)), round(angle, 1)):
                changed = table.unitary(unitary.name, (*angles[:place], value, *angles[place + 1 :]))
                yield replace(gate, unitary=changed.raised(powers))


def _rank(gate: Gate) -> tuple[int, ...]:
    unitary = gate.unitary
    base = _PLAIN_BASES.index(unitary.name) if unitary.standard and unitary.name in _PLAIN_BASES else len(_PLAIN_BASES)
    angles = sum(map(_angle_rank, unitary.parameters))
    return not _prepares(gate), len(gate.qubits), base, len(gate.negated), len(unitary.powers), angles


def _angle_rank(angle: float) -> int:
    if angle in _PLAIN_ANGLES:
        return _PLAIN_ANGLES.index(angle)
    is_short = angle == round(angle, 1) or math.isclose(angle / math.pi * 4, round(angle / math.pi * 4), abs_tol=1e-14)
    return len(_PLAIN_ANGLES) + (angle != round(angle)) + (not is_short)
