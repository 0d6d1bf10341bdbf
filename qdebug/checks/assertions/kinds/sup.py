"""`assert-sup`: measuring the targets has more than one outcome."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from qdebug.checks.assertions.claim import Askable, Score, StateClaim
from qdebug.checks.assertions.gauge import Gauge, StateGauge, StateReading
from qdebug.checks.assertions.verdicts import Judgement, Verdict
from qdebug.engines.interface import IMPOSSIBLE, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Wires, weights
from qdebug.language.gates.matrices import Matrix
from qdebug.runtime.interpreter.execution import Execution

if TYPE_CHECKING:
    from qdebug.checks.devices.experiments import Experiment, Figure
    from qdebug.checks.devices.sites import SiteCase
    from qdebug.checks.noise.gauges import Mean


class Superposition(StateClaim):
    is_blind_to_paulis = True
    # Targets that nothing has acted on are |0>, and a wide register may have thousands.
    _untouched: frozenset[int] = frozenset()

    def judge(self, run: Execution, explain: bool) -> Judgement | None:
        touched = run.state.touched
        self._untouched = frozenset(qubit for qubit in self.targets if qubit not in touched)
        return super().judge(run, explain)

    @property
    def letters(self) -> str:
        return "Z" * len(self.involved)

    def judge_state(self, engine: Engine) -> Judgement:
        bound, doubtful = math.sqrt(IMPOSSIBLE), False
        for qubit in (qubit for qubit in self.targets if qubit not in self._untouched):
            one = engine.probability({qubit: 1})
            rarer = math.sqrt(max(0.0, one if one < 0.5 else engine.probability({qubit: 0})))
            if rarer > bound + engine.error:
                return Judgement(self, "pass")
            doubtful |= rarer > bound - engine.error
        if doubtful:
            return self.too_close(engine)
        return Judgement(self, "fail", f"measuring {self.names} has only one outcome")

    @property
    def gauge_class(self) -> type[Gauge]:
        return _SpreadGauge

    def experiment(self, case: SiteCase) -> Experiment:
        """The qubit that should vary most must read each value more often than noise could make it."""
        from qdebug.checks.devices.experiments import Experiment, all_of, frequency

        ones = {q: sum(share * each.probability({q: 1}) for share, each in case.ideal_states) for q in self.targets}
        qubit = min(self.targets, key=lambda each: round(abs(ones[each] - 0.5), 9))
        name = self.qubits.name(qubit)

        def rule(figures: Sequence[Figure]) -> Judgement:
            judgements = []
            for bit, (figure, ideal) in enumerate(zip(figures, (1 - ones[qubit], ones[qubit]), strict=True)):
                share, floor = f"the share of shots in which {name} reads {bit}", figure.noise_floor(0.0, ideal)
                judgements.append(
                    figure.exceeds(floor, ideal, share, f"{name} reads {bit} no more than noise explains")
                )
            return all_of(judgements)

        return Experiment([frequency([qubit], lambda bit: bit == 0), frequency([qubit], lambda bit: bit == 1)], rule)

    def score_states(self, wires: Wires, states: Matrix, detailed: bool) -> Score:
        ones = np.array([weights(wires.part(states, {qubit: 1})) for qubit in self.targets])
        varies = np.minimum(ones, 1 - ones).max(axis=0) > IMPOSSIBLE
        return Score(np.where(varies, 0.0, 1.0), np.zeros(len(varies)))

    def is_kept_by(self, gate: Gate) -> bool:
        targets = set(self.targets)
        permutes = gate.unitary.images is not None and targets.issuperset(gate.qubits)
        return permutes or gate.unitary.is_diagonal or targets.isdisjoint(gate.targets)


class _SpreadGauge(StateGauge):
    """Reads how often each target is 1. A bit flip gives a second outcome, so it must hold without noise too."""

    measure = "probability of a qubit's rarer outcome"

    def read_state(self, run: Execution, state: Askable) -> StateReading:
        engine = self.engine_of(state)
        return StateReading({q: engine.probability({q: 1}) for q in self.claim.targets}, doubt=2 * engine.error)

    def value(self, mean: Mean) -> float:
        return max(0.0, *(min(one, 1 - one) for one in mean.values.values()))

    def interval(self, mean: Mean) -> tuple[float, float]:
        ends = [mean.interval(qubit, among=len(self.claim.targets)) for qubit in self.claim.targets]
        return max(min(low, 1 - high) for low, high in ends), max(min(0.5, high, 1 - low) for low, high in ends)

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        claim, is_spread = self.claim, self.value(mean) > IMPOSSIBLE
        if ideal == "fail" or (mean.is_exact and not is_spread):
            but = ", but for noise and earlier measurements" if is_spread else ""
            return Judgement(claim, "fail", f"measuring {claim.names} has only one outcome{but}")
        if ideal != "pass":
            return Judgement(claim, "undecided", "no noiseless run shows that more than noise makes the outcomes vary")
        return Judgement(claim, "pass") if is_spread else self.too_close()


KIND = Superposition
