"""`assert-sup`: measuring the targets has more than one outcome."""

from __future__ import annotations

import math

import numpy as np

from qdebug.checks.assertions.claim import Score, StateClaim
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.engines.interface import IMPOSSIBLE, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Wires, weights
from qdebug.language.gates.matrices import Matrix
from qdebug.runtime.interpreter import Execution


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

    def score_states(self, wires: Wires, states: Matrix, detailed: bool) -> Score:
        ones = np.array([weights(wires.part(states, {qubit: 1})) for qubit in self.targets])
        varies = np.minimum(ones, 1 - ones).max(axis=0) > IMPOSSIBLE
        return Score(np.where(varies, 0.0, 1.0), np.zeros(len(varies)))

    def is_kept_by(self, gate: Gate) -> bool:
        targets = set(self.targets)
        permutes = gate.unitary.images is not None and targets.issuperset(gate.qubits)
        return permutes or gate.unitary.is_diagonal or targets.isdisjoint(gate.targets)


KIND = Superposition
