"""`assert-sup`: measuring the targets has more than one outcome."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from qdebug.checks.assertions.claim import Score, StateClaim
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.engines.interface import IMPOSSIBLE, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Wires, weights
from qdebug.language.gates.matrices import Matrix
from qdebug.runtime.interpreter.execution import Execution

if TYPE_CHECKING:
    from qdebug.checks.devices.experiments import Experiment
    from qdebug.checks.devices.rulings import CountsRuling, Figure
    from qdebug.checks.devices.sites import SiteCase


class Superposition(StateClaim):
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

    def experiment(self, case: SiteCase) -> Experiment:
        """The qubit that should vary most must read each value more often than noise could make it."""
        from qdebug.checks.devices.experiments import Experiment, frequency
        from qdebug.checks.devices.rulings import all_of, exceeds, noise_floor

        ones = {q: sum(share * each.probability({q: 1}) for share, each in case.ideal_states) for q in self.targets}
        qubit = min(self.targets, key=lambda each: round(abs(ones[each] - 0.5), 9))
        name = self.qubits.name(qubit)

        def rule(figures: Sequence[Figure]) -> CountsRuling:
            rulings = []
            for bit, (figure, ideal) in enumerate(zip(figures, (1 - ones[qubit], ones[qubit]), strict=True)):
                share, floor = f"the share of shots in which {name} reads {bit}", noise_floor(figure, 0.0, ideal)
                rulings.append(exceeds(figure, floor, ideal, share, f"{name} reads {bit} no more than noise explains"))
            return all_of(rulings)

        return Experiment([frequency([qubit], lambda bit: bit == 0), frequency([qubit], lambda bit: bit == 1)], rule)

    def score_states(self, wires: Wires, states: Matrix, detailed: bool) -> Score:
        ones = np.array([weights(wires.part(states, {qubit: 1})) for qubit in self.targets])
        varies = np.minimum(ones, 1 - ones).max(axis=0) > IMPOSSIBLE
        return Score(np.where(varies, 0.0, 1.0), np.zeros(len(varies)))

    def is_kept_by(self, gate: Gate) -> bool:
        targets = set(self.targets)
        permutes = gate.unitary.images is not None and targets.issuperset(gate.qubits)
        return permutes or gate.unitary.is_diagonal or targets.isdisjoint(gate.targets)


KIND = Superposition
