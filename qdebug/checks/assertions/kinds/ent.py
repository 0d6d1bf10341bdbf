"""`assert-ent`: no split of the targets leaves the two groups uncorrelated."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from qdebug.checks.assertions.claim import Askable, Claim, Score, StateClaim
from qdebug.checks.assertions.gauge import Gauge, StateGauge, StateReading
from qdebug.checks.assertions.verdicts import Judgement, Verdict
from qdebug.engines.interface import PRODUCT_DISTANCE, BeyondEngine, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Wires
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.prose import listed
from qdebug.runtime.backend import is_pure, likeliest
from qdebug.runtime.history import History
from qdebug.runtime.interpreter.execution import Execution

if TYPE_CHECKING:
    from qdebug.checks.assertions.formulas.quantities import PauliExpectation
    from qdebug.checks.assertions.witness import Link
    from qdebug.checks.devices.experiments import Experiment, Figure
    from qdebug.checks.devices.sites import SiteCase
    from qdebug.checks.diagnosis.cause import Cause
    from qdebug.checks.diagnosis.cone import Cone
    from qdebug.checks.noise.gauges import Mean

# Up to this many targets, a pass says if they are entangled with others too.
_NOTED_QUBITS = 6
_CORRELATED, _ENTANGLED = 1e-8, 1e-9
# With noise, every split of up to this many targets is looked at. More need a witness.
_WIDEST_SPLIT = 7


class Entanglement(StateClaim):
    """With `one_side`, the claim is only about the split between those targets and the others."""

    is_blind_to_paulis = True
    one_side: frozenset[int] | None = None

    def judge_state(self, engine: Engine) -> Judgement:
        groups = engine.product_groups(self.targets)
        apart = self._uncorrelated_side(groups)
        if apart is None and self.condition and engine.error > PRODUCT_DISTANCE:
            return self.too_close(engine)
        if apart is None:
            mixed = len(self.targets) <= _NOTED_QUBITS and not is_pure(engine, self.targets)
            note = "these qubits are entangled with others too, and may be correlated only through those"
            return Judgement(self, "pass", notes=[note] if mixed else [])
        names = self.names_of
        side = [qubit for qubit in self.targets if qubit in apart]
        rest = [qubit for qubit in self.targets if qubit not in apart]
        message = f"{names(side)} {'is' if len(side) == 1 else 'are'} not entangled with {names(rest)}"
        notes = []
        if 2 < len(groups) < len(self.targets):
            notes.append("the independent groups are " + listed([f"({names(group)})" for group in groups]))
        return Judgement(self, "fail", message, notes=notes)

    def _uncorrelated_side(self, groups: list[list[int]]) -> frozenset[int] | None:
        side = self.one_side
        if side is None:
            smallest = min(groups, key=len)
            return frozenset(smallest) if len(groups) > 1 else None
        return side if all(side.issuperset(group) or side.isdisjoint(group) for group in groups) else None

    def causes(self, history: History, cone: Cone) -> list[Cause]:
        # Imported here, so that a check that passes does not load the analyses.
        from qdebug.checks.diagnosis.diagnose import missing_interactions

        return missing_interactions(history, self.targets, cone, self.assertion.span)

    @property
    def gauge_class(self) -> type[Gauge]:
        return _NegativityGauge if len(self.targets) <= _WIDEST_SPLIT else _WitnessGauge

    def experiment(self, case: SiteCase) -> Experiment:
        """A witness for the state that the program should make, since counts in one basis show only correlation."""
        from qdebug.checks.assertions.witness import find_witness
        from qdebug.checks.devices.experiments import Experiment, Unmeasurable, all_of, pauli_sum

        states = case.ideal_states
        links = find_witness(max(states, key=lambda state: round(state[0], 9))[1], self.targets)
        if links is None:
            raise Unmeasurable(
                f"no witness was found for {self.names}, and correlation is not enough; if they are entangled only "
                "together with other qubits, assert on all of those"
            )
        ideals = [sum(share * _value(link.observable, engine) for share, engine in states) for link in links]
        if min(ideals) <= _CORRELATED:
            raise Unmeasurable("the state depends on earlier outcomes; assert inside an `if` for each of them")

        def rule(figures: Sequence[Figure]) -> Judgement:
            judgements = []
            for figure, link, ideal in zip(figures, links, ideals, strict=True):
                names = self.names_of([qubit for qubit in self.targets if qubit in link.qubits])
                failure = f"the counts do not certify that {names} are entangled"
                judgements.append(figure.exceeds(0.0, ideal, f"the witness for {names}", failure))
            return all_of(judgements)

        return Experiment([pauli_sum(link.observable.terms) for link in links], rule)

    def score_states(self, wires: Wires, states: Matrix, detailed: bool) -> Score:
        apart = (self._count_groups(wires, states) - 1) / (len(self.targets) - 1)
        return Score(np.where(apart > 1e-9, 0.5 + apart / 2, 0.0), np.zeros(len(apart)))

    def _count_groups(self, wires: Wires, states: Matrix) -> Reals:
        """The number of independent groups among the targets, in each column.

        Measured in random bases, two qubits of one group are linked by pairs that depend on each other while all
        other targets read 0.
        """
        turned, random = states.copy(), np.random.default_rng(1)
        for qubit in self.targets:
            wires.apply(turned, standard_gate("u", qubit, parameters=random.uniform(0.6, 2.4, 3).tolist()))
        count = len(self.targets)
        bits = 1 << np.arange(count)
        parts = wires.split(turned, self.targets)[np.append(bits[:, None] | bits, 0)]
        logs = np.log(np.maximum((np.abs(parts) ** 2).sum(axis=1), 1e-300)).T
        pairs = logs[:, :-1].reshape(-1, count, count)
        singles = pairs.diagonal(axis1=1, axis2=2)
        crossed = pairs + logs[:, -1:, None] - singles[:, :, None] - singles[:, None, :]
        linked = (np.abs(crossed) > _CORRELATED) | np.eye(count, dtype=bool)
        for _ in range(count.bit_length()):
            linked = linked @ linked
        return np.asarray((1 / linked.sum(axis=2)).sum(axis=1))

    def wrong_qubits(self, engine: Engine) -> list[int]:
        largest = max(engine.product_groups(self.targets), key=len)
        return sorted(set(self.targets).difference(largest))

    def is_kept_by(self, gate: Gate) -> bool:
        return len(gate.qubits) == 1


class _NegativityGauge(StateGauge):
    """Reads the density matrix of a few targets, which must have a negativity across every split."""

    measure = "least negativity"
    keeps_ideal_failure = True

    def read_state(self, run: Execution, state: Askable) -> StateReading:
        engine = self.engine_of(state)
        return StateReading({None: engine.reduced_state(self.claim.targets)}, doubt=2 * engine.error)

    def value(self, mean: Mean) -> float:
        from qdebug.checks.assertions.witness import negativities

        return max(0.0, min(negativity for _, negativity in negativities(mean[None], self.claim.targets)))

    def interval(self, mean: Mean) -> tuple[float, float]:
        return mean.negativity_interval(self.value(mean), len(self.claim.targets))

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        from qdebug.checks.assertions.witness import uncertified_side

        claim = self.claim
        if not mean.is_exact:
            return Judgement(claim, "pass") if self.interval(mean)[0] > _ENTANGLED else self.too_close()
        if (side := uncertified_side(mean[None], claim.targets)) is None:
            return Judgement(claim, "pass")
        rest = [qubit for qubit in claim.targets if qubit not in side]
        message = f"with noise, no entanglement of {claim.names_of(side)} with {claim.names_of(rest)} can be certified"
        return Judgement(claim, "fail", message, "their negativity is 0; correlation is not enough")


class _WitnessGauge(StateGauge):
    """Reads the observables of a witness for the ideal state, all of which must stay positive."""

    measure = "weakest expectation of the witness"
    # What is not entangled without noise has no witness, and so can never be certified.
    keeps_ideal_failure = True

    def __init__(self, claim: Claim, run: Execution) -> None:
        super().__init__(claim, run)
        links = _ideal_witness(run, claim.targets) or []
        self._observables = [link.observable for link in links]
        if links and not run.has_measured:
            self.ideal = min(link.ideal for link in links)

    def read_state(self, run: Execution, state: Askable) -> StateReading:
        from qdebug.checks.assertions.formulas.quantities import Inquiry

        if not self._observables:
            message = f"no witness was found that could certify the entanglement of {self.claim.names} under noise"
            raise BeyondEngine("beyond-engine", message)
        values = [each.estimate(Inquiry.of(run, state)).value for each in self._observables]
        return StateReading(dict(enumerate(values)), doubt=2 * self.engine_of(state).error)

    def value(self, mean: Mean) -> float:
        return float(min(mean.values.values()))

    def narrowed(self, mean: Mean) -> Self:
        weakest = copy.copy(self)
        weakest._observables = [self._observables[min(range(len(self._observables)), key=mean.__getitem__)]]
        return weakest

    def interval(self, mean: Mean) -> tuple[float, float]:
        count = len(self._observables)
        ends = [mean.interval(place, *each.bounds, among=count) for place, each in enumerate(self._observables)]
        return min(low for low, _ in ends), min(high for _, high in ends)

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        if self.interval(mean)[0] > _ENTANGLED:
            return Judgement(self.claim, "pass")
        message = f"with noise, the entanglement of {self.claim.names} is not certified: its witness is not positive"
        return Judgement(self.claim, "undecided", message)


def _ideal_witness(run: Execution, targets: list[int]) -> list[Link] | None:
    """A witness for the likeliest run without noise. It is sound whatever state it was made for."""
    from qdebug.checks.assertions.witness import find_witness

    for engine in ("stabilizer", run.options.engine):
        ideal = Execution(run.program.without_channels(), replace(run.options, engine=engine, noise=None))
        ideal.backend.choose = likeliest
        with suppress(QdebugError):
            while ideal.statement is not None and ideal.time < run.time:
                ideal.step()
            return find_witness(ideal.state.engine_for(targets), targets)
    return None


def _value(observable: PauliExpectation, engine: Engine) -> float:
    return sum(weight * (engine.expectation(pauli) if pauli else 1.0) for pauli, weight in observable.terms)


KIND = Entanglement
